"""Scores that go by label name: long or wide CSV, JSON Lines, or lines of name:score."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.formats import source, xc
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.records import Records, plain, read_delimited, read_json
from tailwise.data.formats.source import shown
from tailwise.errors import file_error

_LONG = ("row", "label", "score")
_NAMED_PAIR = re.compile(r"\s*(.+?):([-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|inf|nan))(?:[\s,]+|$)")
#: A row, a label's name, its score, and the line they are on.
_Entry = tuple[int, str, Any, int]


def guarded(name: str) -> str:
    """The name, after an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@'")) or name[:1] in "\t\r" else name


def has_names(path: Path, format: str) -> bool:
    if format != "xc":
        return True
    top = source.first_lines(path)
    rows = [line.partition("#")[0] for line in top[xc.data_start(top) :]]
    return any(re.search(r"[^\d\s,;:][^\s,;:]*:[-+.\d]", row[:300]) for row in rows[:50])


def read_named(path: Path, format: str, n_rows: int, names: list[str]) -> Columns:
    text = source.read_text(path)
    column = {guarded(name): at for at, name in enumerate(names)}
    column |= {name: at for at, name in enumerate(names) if name not in column}
    if format == "jsonl":
        column |= {name: at for at, name in enumerate(names)}
        rows, entries = _from_json(read_json(path, text))
    elif format == "xc" or _is_pairs(text):
        rows, entries = _from_pairs(path, text, n_rows)
    else:
        records = read_delimited(path, text, {*_LONG, *map(plain, names)}, None)
        is_long = set(_LONG) <= set(records.header)
        rows, entries = _from_long(records, n_rows) if is_long else _from_wide(records, column)
    places, ids, cells = [], [], []
    for row, name, score, line in entries:
        at = column.get(name, column.get(unicodedata.normalize("NFC", name).strip()))
        if at is None:
            raise file_error(path, f"{shown(name)} is not one of the data's labels.", line)
        places.append(row)
        ids.append(at)
        cells.append((score, line))
    # A spreadsheet may write decimal commas, but then it writes no decimal points.
    comma = "" if any("." in str(cell) for cell, _ in cells) else ","
    scores = [_score(path, cell, line, comma) for cell, line in cells]
    order = np.argsort(places, kind="stable")
    counts = np.bincount(np.array(places, int), minlength=rows)
    matrix = csr(np.array(scores, float)[order], np.array(ids, int)[order], counts, len(names))
    return Columns(path, matrix, names)


def _score(path: Path, cell: Any, line: int, comma: str) -> float:
    try:
        score = float(str(cell).replace(comma or ".", "."))
    except ValueError:
        score = math.nan
    if math.isnan(score):
        raise file_error(path, f"the score {shown(str(cell))} is not a number.", line)
    return score


def _is_pairs(text: str) -> bool:
    return bool(re.match(r"\s*+(\d++ \d++\s++)?.*:[-+.\deE]+ *\n", text[:100_000]))


def _from_pairs(path: Path, text: str, n_rows: int) -> tuple[int, Iterator[_Entry]]:
    lines = list(enumerate(text.split("\n")[:-1], 1))
    if lines and (header := re.fullmatch(r"\s*(\d{1,18})\s+\d+\s*", lines[0][1])):
        del lines[0]
        if int(header[1]) != n_rows:
            raise file_error(
                path, f"the header says {header[1]} rows, but the data has {n_rows}.", 1
            )
    while len(lines) > n_rows and not lines[-1][1].strip():
        lines.pop()

    def entries() -> Iterator[_Entry]:
        for row, (number, line) in enumerate(lines):
            at, line = 0, line.strip()
            while at < len(line):
                if not (pair := _NAMED_PAIR.match(line, at)):
                    raise file_error(path, f"expected label:score at {shown(line[at:])}.", number)
                yield row, pair[1], pair[2], number
                at = pair.end()

    return len(lines), entries()


def _from_long(records: Records, n_rows: int) -> tuple[int, Iterator[_Entry]]:
    cells, names, scores = map(records.column, _LONG)
    rows = []
    for cell, line in zip(cells, records.lines, strict=True):
        if not re.fullmatch(r"\s*[0-9]{1,9}(\.0*)?\s*", cell) or float(cell) > n_rows:
            raise file_error(records.path, f"{shown(cell)} is not one of the {n_rows} rows.", line)
        rows.append(int(float(cell)))
    low, high = min(rows), max(rows)
    if low > 1 or high - low + 1 != n_rows:
        cause = (
            f"its rows run from {low} to {high}, but the data has {n_rows}. "
            "Give a row without scores a line with an empty label."
        )
        raise file_error(records.path, cause)
    entries = zip((row - low for row in rows), names, scores, records.lines, strict=True)
    return n_rows, (entry for entry in entries if (entry[1] + entry[2]).strip())


def _from_wide(records: Records, known: dict[str, int]) -> tuple[int, Iterator[_Entry]]:
    titles = [title.strip() for title in records.written]
    first = 0 if titles and titles[0] in known else 1  # A leading column of row ids.
    if not titles[first:] or titles[first] not in known:
        cause = "expected the columns row, label and score, or a column for each label."
        raise file_error(records.path, cause)
    return len(records.rows), (
        (row, title, cell, line)
        for row, (cells, line) in enumerate(zip(records.rows, records.lines, strict=True))
        for title, cell in zip(titles[first:], cells[first:], strict=False)
        if cell.strip()
    )


def _from_json(records: Records) -> tuple[int, Iterator[_Entry]]:
    def entries() -> Iterator[_Entry]:
        for row, (record, line) in enumerate(zip(records.rows, records.lines, strict=True)):
            names, scores = record.get("labels"), record.get("scores")
            if isinstance(scores, dict):
                names, scores = list(scores), list(scores.values())
            if not (
                isinstance(names, list) and isinstance(scores, list) and len(names) == len(scores)
            ):
                cause = "expected `labels` and `scores`, two lists of the same length."
                raise file_error(records.path, cause, line)
            for name, score in zip(names, scores, strict=True):
                yield row, str(name), score, line

    return len(records.rows), entries()
