"""Parse predictions in text without a header, as fastText, omikuji and TREC runs write them."""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path
from typing import Any

from tailwise.data.formats import sheets, source
from tailwise.data.formats.options import Options
from tailwise.data.formats.table import Table, number
from tailwise.errors import file_error

#: A comment after the header `rows labels`. It says that numbers are label ids, and not columns.
BY_ID = "# labels by id"

_LONG = "query", "label", "score"
_SCORE = r"[-+]?(?:[\d.]++(?:[eE][-+]?\d+)?|inf|nan)"
_HEADER = re.compile(r"(\d+)\s+\d+(\s*#.*)?")
_TREC = re.compile(rf"(\S+)\s+(?:Q0|0(?=.*[a-df-z]))\s+(\S+)\s+\d+\s+({_SCORE})\s+\S+$")
_FASTTEXT = re.compile(rf"\s*__label__(\S+)(?: +({_SCORE})(?!\S))?")
_OMIKUJI = re.compile(r"(\d+) (-?\d+\.\d+)(?:\t(?=\d+ )|$)")
_NAMED = re.compile(rf"\s*+(.+?):({_SCORE})(?:[\s,]+|$)")
_LIST = re.compile(r"(\[.*\]),?$")
#: A label that is not a plain number, before its score.
_NAME = re.compile(r"(?:[^\d\s,;:][^\s,;]{0,200}|(?<![^\s,;])0\d+):[-+.\d]")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d[-+\deE]*")


def read(path: Path, n_rows: int, n_labels: int, options: Options) -> Table | None:
    """Return the file as a table if its first lines have one of these forms, and otherwise None."""
    top = [line.strip() for line in next(source.whole_lines(path), "").split("\n")]
    rows = [x for x in top if x and not (_HEADER.fullmatch(x) or x.startswith("# "))][:50]
    paired = sum(bool(re.search(rf":{_SCORE}[\s,]*$", row[-100:])) for row in rows)
    if top[0].endswith(BY_ID) or (2 * paired > len(rows) and any(map(_NAME.search, rows))):
        return _read_lines(path, _NAMED, n_rows, options)
    for entry in (_FASTTEXT, _TREC, _OMIKUJI, _LIST):
        if rows and all(map(entry.match, rows)) and (entry is not _LIST or rows[1:]):
            return _read_lines(path, entry, n_rows, options)
    if re.match(r"\[\s*\[", "".join(rows[:2])):
        with source.parsing(path, "JSON array"):
            lists = json.loads(source.read_text(path, options))
        return Table.of(path, "jsonl", {"labels": lists}, range(1, len(lists) + 1))
    for delimiter in (x for x in "\t;, " if _is_long_table(rows, x, n_labels)):
        table = sheets.from_csv(path, source.read_text(path, options), None, delimiter)
        return Table.of(
            path, table.format, dict(zip(_LONG, table.columns, strict=False)), table.lines
        )
    return None


def _is_long_table(rows: list[str], delimiter: str, n_labels: int) -> bool:
    """Whether lines are each a row's id, a label and a score, and not a header or a matrix."""
    split = csv.reader((row[:2000] for row in rows), delimiter=delimiter, skipinitialspace=True)
    lines = [cells for line in split if (cells := list(filter(None, map(str.strip, line))))]
    if {len(cells) for cells in lines} != {3} or not re.fullmatch(r"[-+.,\deE]+", lines[0][2]):
        return False
    keys = [cell for cells in lines for cell in cells[:2]]
    has_words = number(lines[0][1]) is None or (number(keys[0]) is None and "." in lines[0][2])
    has_keys = has_words or (n_labels > 3 and "".join(keys).isdecimal())
    return has_keys and any(_FRACTION.fullmatch(cells[2]) for cells in lines)


def _read_lines(path: Path, entry: re.Pattern[str], n_rows: int, options: Options) -> Table:
    """Parse a line of entries for each row, after an optional header. TREC has one entry a line."""
    numbered = enumerate(source.read_text(path, options).split("\n")[:-1], 1)
    lines = {at: line.strip() for at, line in numbered if not line.startswith("# ")}
    if header := _HEADER.fullmatch(lines[min(lines)]):
        del lines[min(lines)]
        if int(header[1]) != n_rows:
            raise file_error(path, f"its header says {header[1]} rows, but the data has {n_rows}.")
    kept = [x for row, x in enumerate(lines) if lines[x] or (row < n_rows and entry is not _TREC)]
    rows = [_entries(path, lines[at], at, entry) for at in kept]
    if entry is _TREC:
        columns = zip(*(row[0] for row in rows), strict=True)
        return Table.of(path, "lines", dict(zip(_LONG, columns, strict=True)), kept)
    cells = [row[0][0] if row and entry is _LIST else row for row in rows]
    return Table.of(path, "lines", {"labels": cells}, kept)


def _entries(path: Path, text: str, line: int, entry: re.Pattern[str]) -> list[Any]:
    found, at = [], 0
    while at < len(text):
        if not (match := entry.match(text, at)):
            cause = f"expected a label and its score at {source.shown(text[at:])}."
            raise file_error(path, cause, line)
        found.append(match.groups(...))
        at = match.end()
    return found
