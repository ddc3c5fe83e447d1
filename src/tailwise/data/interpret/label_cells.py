"""Turn a table's label cells into labels, and stop where the result looks like a misreading."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.formats.content import Columns, csr, from_dicts
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, number, text_of
from tailwise.data.interpret import fields, review, separator
from tailwise.data.interpret.cells import (
    NAME_KEYS,
    flags,
    label_key,
    listed,
    name_in,
    name_of,
    weight_of,
)
from tailwise.errors import file_error

#: How people, spreadsheets, databases and languages write a missing value.
_MISSING = re.compile(r"(?i)<?#?n/?a>?|#[\w/]+[!?]|nan|null|none|\\N|\(blank\)|-+|—|\?|-1")
_UNQUOTED_LIST = re.compile(r"[\[({]([^\[\]{}]*)[\])}]")
_WHOLE = re.compile(r"-?\d+(\.0*)?")
_RELEVANCE = re.compile(r"(?s)(.+?)::?(\d*\.?\d+(?:e-?\d+)?)")
_WEIGHTS = ("value", "score", "weight", "relevance", "confidence", "probability")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NESTED = list | tuple | dict | set | bytes
_Rows = list[list[str]]


def read_cells(table: Table, names: list[str], options: Options) -> tuple[Columns, dict[str, Any]]:
    """Return the labels in the named columns, and the options that were detected."""
    known, missing = options.known_labels, options.lasting("missing_label")
    columns = [list(_cells(table, name, known)) for name in names]
    texts: dict[str, int] = {}  # The cells that may need splitting, each with its first line.
    weights: dict[int, dict[str, float]] = {}  # By line, for the rows that give some.
    for line, cells in zip(table.lines, zip(*columns, strict=True), strict=True):
        for cell in cells:
            if isinstance(cell, str) and cell != missing:
                texts.setdefault(cell, line)
            elif isinstance(cell, dict) and cell:
                weights.setdefault(line, {}).update(cell)
    pieces, sep = _split_texts(table, texts, known, options)
    rows: _Rows = [[] for _ in table.lines]
    for column in columns:
        for row, cell in zip(rows, column, strict=True):
            row += pieces.get(cell, ()) if isinstance(cell, str) else cell
    found = set().union(*rows) - {missing}

    # Unless the user has said how to read the cells, look for items that are not labels.
    if options.label_separator is None and options.label_form is None:
        shared = set().union(*(row for row in pieces.values() if len(row) > 1))
        new = found - known - (set() if shared else {"none"})  # A usual name for a last class.
        _refuse_placeholders(table, new, {x: texts[x] for x in texts.keys() - shared})
        if table.format == "lines" and _start_with_ids(rows):
            cause = "each line seems to start with a row's id. Set `label_column` to the labels'"
            raise file_error(table.path, f"{cause} place, or `label_form` if all are labels.")

    # Decide whether the items are names, ids, 0/1 flags or weights.
    form = options.lasting("label_form")
    if not form and (names == ["target_ind"] or options.label_count):
        form = "ids" if all(map(_WHOLE.fullmatch, found)) else None
    if not (form or weights) and found - known and options.label_separator != "":
        form = _form(table, rows, found, later=bool(known))
    decided = {"label_separator": sep, "label_form": form}
    weighted = form in ("relevance", "probabilities")
    fractions = weighted and "." in "".join(found) and None not in map(number, found)
    if form == "flags" or (fractions and not weights):
        return _by_place(table, rows, weighted), decided

    # Take the weights off items such as `3::0.9`, and spell each label in one way.
    pairs = {x: match for x in found if weighted and (match := _RELEVANCE.fullmatch(x))}
    spelt = _spellings({x: pairs[x][1] if x in pairs else x for x in found}, known)
    written = {x: float(match[2]) for x, match in pairs.items()}

    def weighed(row: list[str], line: int) -> dict[str, float]:
        if not (written or weights) and missing is None:
            return dict.fromkeys(map(spelt.__getitem__, row), 1)
        own = weights.get(line, {})
        return {spelt[x]: own.get(x, written.get(x, 1)) for x in row if x != missing}

    labels = from_dicts(table.path, map(weighed, rows, table.lines), table.lines)
    return (_as_ids(labels) if form == "ids" else labels), decided


def _cells(table: Table, name: str, known: set[str]) -> Iterator[str | Collection[str]]:
    """Yield each row's cell as text still to be split, a list of names or a dict of weights."""
    for row, cell in enumerate(table.column(name)):
        if isinstance(cell, str) and (cell := name_of(cell)) not in known:
            cell = listed(cell)
        names = (cell or []) if isinstance(cell, str) else _names(cell)
        text = names if isinstance(names, str) else "".join(names or ())
        if names is None or (not text.isascii() and _SURROGATE.search(text)):
            raise fields.not_understood(table, row, name, "label_column")
        yield names


def _names(cell: Any) -> Collection[str] | None:
    """The labels in a list or an object, or None if it has a part that is not understood."""
    is_map = isinstance(cell, dict) and name_in(cell) is cell
    match list(cell.values()) if is_map else cell:
        case [list() as inner] if all(isinstance(x, str | dict) for x in inner):
            return _names(inner)  # A list of names that is all its wrapper holds.
    if is_map:  # As {"a": 1, "b": 0}.
        pairs = [(name, weight_of(text_of(value))) for name, value in cell.items()]
    else:
        items = cell if isinstance(cell, list | tuple) else [cell]
        if not any(isinstance(x, _NESTED) for x in items):
            return list(filter(None, map(name_of, items)))
        pairs = [_name_and_weight(x) if isinstance(x, dict) else (x, 1) for x in items]
    if any(weight is None or isinstance(name, _NESTED) for name, weight in pairs):
        return None
    return {name_of(name): weight for name, weight in pairs if name_of(name)}


def _name_and_weight(item: dict[str, Any]) -> tuple[Any, float | None]:
    """Read a label's object. The weight is None if an unknown field may say that it is wrong."""
    weight: float | None = 1
    for key, field in item.items():
        if key in NAME_KEYS or not (text := text_of(field)):
            continue
        value = weight_of(text)
        # An object with only an id and nested fields is an annotation record, and not a label.
        nests = isinstance(field, _NESTED) and item.keys() & NAME_KEYS == {"id"}
        if key in _WEIGHTS and value is not None:
            weight = value
        elif nests or (value is not None and value < 1) or review.rejections(key, [text]):
            return item, None
    return name_in(item), weight


def _split_texts(
    table: Table, texts: dict[str, int], known: set[str], options: Options
) -> tuple[dict[str, list[str]], str]:
    """Return the names in each text, and the separator. A list in brackets may lack its quotes."""
    new = [text for text in texts if text not in known]
    for text in new if options.label_separator is None else ():
        if re.match(r"[\[{(]+u?['\"]|\[.*\.\.\.", text):
            cause = f"the list {shown(text)} is cut short. If it is a name, set `label_separator`."
            raise file_error(table.path, cause, texts[text])
    inside = {match[0]: match[1] for match in map(_UNQUOTED_LIST.fullmatch, new) if match}
    several = [text for text, x in inside.items() if re.search(r"[\s,;|]", x) or x in known]
    with_commas = [text for text in several if "," in text]
    sure = (several and len(inside) == len(texts)) or any(text[0] == "[" for text in with_commas)
    stripped = inside if sure and options.label_separator != "" else {}
    bare = {text: stripped.get(text, text) for text in texts}
    if sure and with_commas and options.label_separator in (None, ","):
        cells = (" ".join(text.split()) for text in bare.values())
        rows = (next(csv.reader([cell], skipinitialspace=True)) for cell in cells)
        return {x: list(map(str.strip, row)) for x, row in zip(texts, rows, strict=True)}, ","
    lines = {bare[text]: line for text, line in texts.items()}
    sep = separator.decide(table.path, lines, options, spaced=table.format == "lines")
    return {text: separator.split(bare[text], sep) for text in texts}, sep


def _refuse_placeholders(table: Table, new: set[str], alone: dict[str, int]) -> None:
    """Refuse a mark such as NA, unless it shares a cell with a name and so must be a label."""
    marks = set(filter(_MISSING.fullmatch, new)) if new - {"-1", "0", "1"} else set()
    among_ids = len(new - marks) > 2 and all(map(_WHOLE.fullmatch, new - marks))
    if mark := min(marks if among_ids else marks & alone.keys(), default=None):
        cause = f"{mark!r} may mean that the row has no labels. If so, set `missing_label` to it;"
        cause += " to keep it as a label, set `label_form` to names."
        raise file_error(table.path, cause, alone.get(mark))


def _start_with_ids(rows: _Rows) -> bool:
    """Whether each row starts with an item that occurs nowhere else, as a row's id would."""
    firsts, others = {row[0] for row in rows if row}, [x for row in rows for x in row[1:]]
    return len(others) >= len(firsts) == sum(map(bool, rows)) > 3 and firsts.isdisjoint(others)


def _form(table: Table, rows: _Rows, found: set[str], *, later: bool) -> str | None:
    """Detect `flags` or `relevance`. Return None for names, and raise an error if it is unclear."""
    if len(flags(found)) == len(found) and found.isdisjoint("xXyY"):
        descending = all(len(row) > 1 for row in rows) and any(row[0] > row[1] for row in rows)
        if any(len(set(row)) < len(row) for row in rows) or (descending and not later):
            return "flags"
    if any(re.fullmatch(r"\d+::[\d.e-]+", name) for name in found):
        return "relevance"
    digits = len(found) > 2 and all(re.fullmatch("[01]+", name) for name in found)
    if digits and len({*map(len, found)}) == 1 and re.match("0..", min(found)):
        return "flags"
    weights = all(re.fullmatch(r"(.*:)?[01](\.\d*)?", name) for name in found)
    if not later and (digits or (weights and any(re.search(r"0\.\d*[1-9]", x) for x in found))):
        row = next(at for at, row in enumerate(rows) if row)
        cause = f"{shown(rows[row][0])} may be flags or a weight rather than a label's name."
        raise table.error(
            row, f"{cause} Set `label_form` to flags, relevance, probabilities or names."
        )
    return None


def _by_place(table: Table, rows: _Rows, weighted: bool) -> Columns:
    """Read cells with a flag or a weight for every label, as in `[0, 1, 1]` or `011`."""
    rows = [[*row[0]] if len(row) == 1 else row for row in rows]
    cells, width = {x for row in rows for x in row}, len(next(filter(None, rows), ()))
    meaning: dict[str, Any] = (
        {x: float(x) for x in cells if number(x) is not None} if weighted else flags(cells)
    )
    for at, row in enumerate(rows):
        if row and (len(row) != width or not all(cell in meaning for cell in row)):
            raise table.error(at, f"expected {width} flags of 0 or 1. Or else set `label_form`.")
    values = [meaning[cell] for row in rows for cell in row]
    matrix = csr(
        np.array(values, float), np.arange(len(values)) % (width or 1), list(map(len, rows)), width
    )
    return Columns(table.path, matrix, None, width or None, lines=np.asarray(table.lines))


def _spellings(spelt: dict[str, str], known: set[str]) -> dict[str, str]:
    """Respell the dict's values so that each label has one spelling, as in training if known."""
    # pandas turns a column of ids that has gaps into 3.0, 17.0, ...
    if all(map(_WHOLE.fullmatch, {*spelt.values(), *known})):
        return {name: x if x in known else x.partition(".")[0] for name, x in spelt.items()}
    usual = {label_key(x): x for x in [*sorted(spelt.values()), *known]}
    return {name: x if x in known else usual[label_key(x)] for name, x in spelt.items()}


def _as_ids(labels: Columns) -> Columns:
    names, matrix = labels.names or [], labels.matrix
    is_id = np.array([bool(re.fullmatch("[0-9]{1,9}", name)) for name in names], bool)
    labels.refuse(~is_id[matrix.indices], "label", "is not an id. Set `label_form` to names.")
    ids = np.array(names).astype(int)[matrix.indices]
    matrix = csr(matrix.data, ids, np.diff(matrix.indptr), ids.max(initial=-1) + 1)
    return replace(labels, matrix=matrix, names=None, base=0)
