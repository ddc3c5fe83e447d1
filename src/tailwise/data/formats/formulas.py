"""Keep a spreadsheet from running a text in a CSV file as a formula."""

from __future__ import annotations

import re

#: A leading apostrophe is guarded too, so that taking one off always gives back the original.
_RISKY_START = re.compile(r"[\t\r]|\s*[=+\-@']")


def guarded(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet might take for a formula."""
    return f"'{text}" if _RISKY_START.match(text) else text


def unguarded(text: str) -> str:
    """Take off the apostrophe that `guarded` added, if it added one."""
    return text[1:] if text.startswith("'") and _RISKY_START.match(text, 1) else text
