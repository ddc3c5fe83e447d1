"""From a config to jobs: the study, the plan of each data set, and the runner of one job."""

from typing import Any

#: Settings, or any other record of plain values.
Config = dict[str, Any]
