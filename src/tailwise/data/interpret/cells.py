"""Read one cell of a table as a label's name, as a printed list, or as yes or no."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import re
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, number, text_of

NAME_KEYS = ("uri", "id", "label", "name")
_TRUTH = {"": 0, "false": 0, "no": 0, "true": 1, "yes": 1}
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"(?:u|np\.\w+\()?({_QUOTED}|-?\d++\.?\d*+(?:e[-+]?\d+)?|True|False|None|nan)\)?"
_ITEMS = re.compile(rf"(?:[\s,]*+{_ITEM}(?![\w.]))*+[\s,]*")
_BRACKETED_URI = re.compile(r"<([A-Za-z][\w+.-]*:[^<>\s]+)>")
_BRACKETS = re.compile(r"(?s)\[(.*)\]|\{(.*)\}|(?:c|set|list)?\((.*)\)|character\(0\)()")


def name_of(cell: Any) -> str:
    return unicodedata.normalize("NFC", text_of(cell))


def folded(name: str) -> str:
    """A name without the differences of letter case, character width and a final full stop."""
    return unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".")


def label_key(name: str) -> str:
    """Return the key by which labels are matched, which for `<URI>` is the URI alone."""
    return uri[1] if name.startswith("<") and (uri := _BRACKETED_URI.fullmatch(name)) else name


def name_in(item: dict[str, Any]) -> Any:
    """Return the label that an object names, as in Annif's JSON, or else the object itself."""
    names = (item.get(key) for key in NAME_KEYS)
    return next((name for name in names if name is not None), item)


def listed(cell: str) -> Any:
    """Parse a list or object as Python, NumPy, R or JSON print it. Other text is returned as is."""
    if re.fullmatch(r"(<[^<>\s]+> ?){2,}", cell):  # As Annif and Stack Exchange list them.
        return re.findall("<[^>]+>", cell)
    if not (brackets := _BRACKETS.fullmatch(cell)):
        return cell
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        if _ITEMS.fullmatch(inside := brackets[brackets.lastindex or 0]):
            items = (item for item in re.findall(_ITEM, inside) if item not in ("None", "nan"))
            return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
        return ast.literal_eval(cell)
    return cell


def flags(cells: Collection[str]) -> dict[str, bool]:
    """Map the cells that mean yes or no to booleans. -1 means no only if no cell is 0."""
    for marks in ({"": False, "x": True}, {"": False, "y": True, "n": False}):
        if all(cell.lower() in marks for cell in cells):
            return {cell: marks[cell.lower()] for cell in cells}
    values = {cell: _TRUTH.get(cell.lower(), number(cell.replace(",", "."))) for cell in cells}
    no = 0 if any(value == 0 for cell, value in values.items() if cell) else -1
    return {cell: value == 1 for cell, value in values.items() if value in (0, 1, no)}


@functools.lru_cache(1024)
def weight_of(cell: str) -> float | None:
    """1 for yes, 0 for no, or else the number in the cell."""
    return flags([cell]).get(cell, number(cell))


def is_flag(table: Table, name: str) -> bool:
    """Whether a column holds yes, no and nothing else."""
    meaning = flags(cells := set(map(text_of, table.column(name))))
    return len(meaning) == len(cells) and len(set(meaning.values())) == 2


def flag_columns(table: Table, names: Sequence[str], share: float = 0) -> np.ndarray | None:
    """Return the columns as a (n_rows, n_columns) boolean array, or None if they are not yes/no.

    If more than a `share` of the columns are mostly yes and no, any other cell is an error.
    """
    columns = [list(map(text_of, table.column(name))) for name in names]
    meaning = flags({cell for column in columns for cell in column})
    odd = [[row for row, cell in enumerate(column) if cell not in meaning] for column in columns]
    if not any(odd):
        return np.array([[meaning[cell] for cell in column] for column in columns]).T
    filled = (len(column) - column.count("") for column in columns)
    if sum(2 * len(rows) < n for rows, n in zip(odd, filled, strict=True)) > share * len(names):
        at, row = next((at, rows[0]) for at, rows in enumerate(odd) if rows)
        cause = f"the columns are mostly 0 and 1, but {names[at]!r} has {shown(columns[at][row])}."
        raise table.error(row, f"{cause} Set `label_column`, or `label_form` if they hold ids.")
    return None
