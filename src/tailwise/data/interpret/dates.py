"""Read a column of dates as people write them. An ambiguous date is an error, never a guess."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress

import numpy as np

from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, text_of

_YEAR_LAST = re.compile(r"(\d\d?)([./ -]) ?(\d\d?)[./ -] ?(\d{4})(?!\d)")
#: pandas would complete a date that lacks its year or century.
_HAS_YEAR = re.compile(r"(\d{4}|\d{8})(?!\d)|.*[a-z].*(?<![\d:+])\d{4}\b|\d\d?[./-]\d{4}$", re.I)


def read_dates(table: Table, name: str) -> np.ndarray:
    """Each row's date and time in UTC, as `datetime64[s]`."""
    import pandas as pd

    texts = [text_of(cell).removesuffix(".0") for cell in table.column(name)]
    first, dates = _day_comes_first(table, texts), {}
    for text in dict.fromkeys(texts):
        iso = _YEAR_LAST.sub(r"\4-\3-\1" if first else r"\4-\1-\3", text)
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            if _HAS_YEAR.match(iso):
                dates[text] = pd.Timestamp(iso).as_unit("s").to_datetime64()
        if text not in dates:
            cause = f"{shown(text)} is not a date" if text else "the date is missing"
            raise table.error(texts.index(text), f"in {name!r}, {cause}. Write it as 2024-12-31.")
    return np.array([dates[text] for text in texts], "datetime64[s]")


def _day_comes_first(table: Table, texts: list[str]) -> bool:
    """Whether the day comes before the month. Full stops or a number above 12 settle it."""
    found = {row: match for row, x in enumerate(texts) if (match := _YEAR_LAST.search(x))}
    day_first = [row for row, x in found.items() if int(x[1]) > 12 or x[2] == "."]
    month_first = [row for row, x in found.items() if int(x[3]) > 12]
    unclear = [row for row, x in found.items() if int(x[1]) != int(x[3])]
    if unclear and bool(day_first) == bool(month_first):
        row = max(day_first[0], month_first[0]) if day_first else unclear[0]
        cause = f"it is unclear whether the day or the month comes first in {shown(texts[row])}."
        raise table.error(row, f"{cause} Write the dates as 2024-12-31.")
    return bool(day_first)
