"""Keep text as text in CSV, Markdown and matplotlib, and word lists and numbers."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Apostrophes count too, so that taking one off again always gives the original.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_MARKDOWN = {character: f"\\{character}" for character in "\\`*_[]|$~#"} | {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
}


def as_markdown(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_MARKDOWN))


def as_plot_text(text: str) -> str:
    """Text that matplotlib draws as it is, and not as a formula."""
    return _one_line(text).replace("$", r"\$")


def as_csv(lines: Iterable[Sequence[object]]) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running any text as a formula."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerows([guarded(value) for value in line] for line in lines)
    return stream.getvalue()


def guarded(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _one_line(value)
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """A text of a CSV file, without the apostrophe that `as_csv` put before it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]+", " ", text)


def listed(items: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *most, last = list(items) or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def counted(number: float, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,.0f} {noun}{'s' * (number != 1)}"


def signed(value: float, digits: int = 2) -> str:
    return f"{round(value, digits) + 0.0:+.{digits}f}".replace("-", "−")
