"""Turn a table's label cells into lists of names, without guessing where the cells are unclear."""

from __future__ import annotations

import ast
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from tailwise.data.formats.options import Options
from tailwise.data.formats.records import Records
from tailwise.data.formats.source import shown
from tailwise.errors import file_error

#: From the least to the most likely to be part of a name.
_SEPARATORS = "|\t\n;, "
_TRUTH = {"": False, "false": False, "no": False, "true": True, "yes": True}
#: How R, spreadsheets and databases write a missing value.
_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "\\N")
_LIST = re.compile(r"""(?s)[\[({]\s*(u?["'].*["']|[\d\s,]*+)[\s,]*[\])}]""")
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d+""")


def indicator(records: Records, column: str) -> np.ndarray | None:
    """The column as truth values, if it is one of 0 and 1. An empty cell is false."""
    cells = ["" if cell in (None, ...) else str(cell).strip() for cell in records.column(column)]
    meaning = {cell: _flag(cell) for cell in set(cells)}
    odd = [row for row, cell in enumerate(cells) if meaning[cell] is None]
    if 2 * len(odd) > len(cells) - cells.count(""):
        return None
    if odd:
        cause = (
            f"the column {shown(column)} is mostly 0 and 1, but has {shown(cells[odd[0]])}. "
            "If it is not a label, set `label_column`."
        )
        raise file_error(records.path, cause, records.lines[odd[0]])
    return np.array([meaning[cell] for cell in cells], bool)


def _flag(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _TRUTH.get(cell.lower())


def split_cells(
    records: Records, columns: list[str], options: Options
) -> tuple[list[list[str]], str]:
    """Each row's label names, and the separator that parted them."""
    parsed = [
        [_cell(records, cell, line) for cell, line in zip(cells, records.lines, strict=True)]
        for cells in map(records.column, columns)
    ]
    texts = {
        cell: line
        for cells in parsed
        for cell, line in zip(cells[::-1], records.lines[::-1], strict=True)
        if isinstance(cell, str) and cell
    }
    separator = _separator(records, texts, options)
    parted = {text: _split(text, separator) for text in ("", *texts)}
    rows = [
        [name for cell in cells for name in (cell if isinstance(cell, list) else parted[cell])]
        for cells in zip(*parsed, strict=True)
    ]
    if options.label_separator is None:
        known = (options.like and options.like.label_names) or ()
        _refuse_missing_marks(records, texts, rows, known)
    size = len(rows[0])
    if size > 2 and all(len(row) == size and set(row) <= {"0", "1"} for row in rows):
        rows = [[str(at) for at, flag in enumerate(row) if flag == "1"] for row in rows]
    return rows, separator


def _refuse_missing_marks(
    records: Records, texts: dict[str, int], rows: list[list[str]], known: Collection[str]
) -> None:
    for mark in _MISSING:
        if (
            mark in texts
            and mark not in known
            and not any(mark in row for row in rows if len(row) > 1)
        ):
            cause = (
                f"{mark!r} may mean that the row has no labels. If so, empty the cell; "
                "to keep it as a label, set `label_separator`."
            )
            raise file_error(records.path, cause, texts[mark])


def _cell(records: Records, cell: Any, line: int) -> str | list[str]:
    """Names that are already apart, or text that may hold several."""
    if cell is None or cell is ... or cell != cell:
        return []
    if isinstance(cell, str):
        cell = cell.strip()
        listed = _literal(cell) if cell[:1] in "[({" else None
        if listed is None:
            return _name(records, cell, line)
        cell = listed
    names = [_name(records, each, line) for each in (cell if isinstance(cell, list) else [cell])]
    return [name for name in names if name]


def _literal(cell: str) -> list[Any] | None:
    """The items of a list that Python, NumPy or JSON printed into the cell."""
    if not _LIST.fullmatch(re.sub(r"\s+", " ", cell)):
        return None
    try:
        items = json.loads(cell)
        return items if isinstance(items, list) else None
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(item) for item in _ITEM.findall(cell)]
    except (ValueError, SyntaxError):
        return None


def _name(records: Records, value: Any, line: int) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float):
        raise file_error(records.path, f"{shown(str(value))} is not a label's name.", line)
    name = unicodedata.normalize("NFC", str(value)).strip()
    if not name.isascii() and re.search("[\ud800-\udfff]", name):
        raise file_error(records.path, f"the label {shown(name)} is not valid Unicode.", line)
    # pandas turns a column of ids that has gaps into 3.0, 17.0, ...
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name


def _split(cell: str, separator: str) -> list[str]:
    pieces = cell.split(None if separator == " " else separator) if separator else [cell]
    return [name for piece in pieces if (name := piece.strip())]


def _separator(records: Records, cells: dict[str, int], options: Options) -> str:
    if options.label_separator is not None:
        return options.label_separator
    present = [each for each in _SEPARATORS if any(each in cell for cell in cells)]
    earlier = options.earlier("label_separator")
    # Spaces also pad other separators, so they count only when there is no other.
    occurs = (
        present == [" "] if earlier == " " else any(earlier in cell for cell in cells if earlier)
    )
    if earlier == "" or occurs:
        return str(earlier)
    if options.like and (known := set(options.like.label_names or ())):
        # In a later file, the right way to part a cell is the one that gives known names.
        hits = {
            each: sum(name in known for cell in cells for name in _split(cell, each))
            for each in ("", *present)
        }
        best = max(hits, key=hits.__getitem__)
        if hits[best] or not set(present) - {",", " "}:
            return best
    if not present:
        return ""
    first, *others = present
    doubt = _doubt(cells, first, others)
    if doubt is None:
        return first if first != " " or _all_ids(cells) else ""
    example = min((cell for cell in cells if doubt in cell), key=cells.__getitem__)
    words = {" ": "space", "\t": "tab", "\n": "newline"}
    choices = [words.get(each, repr(each)) for each in dict.fromkeys((first, doubt))]
    cause = (
        f"it is unclear what parts the labels in {shown(example)}. Set `label_separator` to "
        f"{' or '.join(choices)}, or to none if each cell is one label."
    )
    raise file_error(records.path, cause, cells[example])


def _doubt(cells: Collection[str], first: str, others: list[str]) -> str | None:
    """A character that may or may not be a separator, if `first` cannot be trusted."""
    if _all_ids(cells) and first in " ,":
        return None
    if first == " ":
        return first if _shares_pieces(cells, first) else None
    if first == "," and _like_places(cells):
        return first
    names = {name for cell in cells for name in _split(cell, first)}
    uses = {each: sum(each in cell for cell in cells) for each in (first, *others)}
    for other in (each for each in others if each != " "):
        pieces = {piece for name in names if other in name for piece in _split(name, other)}
        # "Food, drink" may be a name, but not so surely if "Food" is a label too.
        if 2 * len(pieces & names) >= max(1, len(pieces)) or uses[other] > 2 * uses[first]:
            return other
    return None


def _like_places(cells: Collection[str]) -> bool:
    """Whether cells are like "Lyon, France": pairs whose pieces never move or stand alone."""
    rows = [_split(cell, ",") for cell in cells]
    places = {(name, at, len(row)) for row in rows for at, name in enumerate(row)}
    return (
        max(map(len, rows)) == 2
        and len({name for name, *_ in places}) == len(places)
        and any(", " in cell for cell in cells)
    )


def _all_ids(cells: Collection[str]) -> bool:
    return all(re.fullmatch(r"[0-9,\s]*", cell) for cell in cells)


def _shares_pieces(cells: Collection[str], separator: str) -> bool:
    uses = Counter(name for cell in cells for name in set(_split(cell, separator)))
    return max(uses.values()) > 1
