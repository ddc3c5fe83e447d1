"""What the workflow's rules need: settings, the plan of fits, and each job as a plain function."""

from typing import Any

#: Settings, or any other record of plain values.
Config = dict[str, Any]
