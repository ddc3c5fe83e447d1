"""Read CSV, TSV and JSON Lines into rows of named cells, as spreadsheets and scripts write them."""

from __future__ import annotations

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tailwise.data.formats import limits
from tailwise.errors import file_error

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 40
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\ufeff\x1e]++|(?:#|//).*)*+")
_TITLE = re.compile(r'(?:[^"{}\[\]\n]*+\n)*+')
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Records:
    path: Path
    #: The names of the columns, as `plain` gives them.
    header: list[str]
    rows: list[Any]
    lines: list[int]
    format: str
    #: The same names as they were written.
    written: list[str]

    def column(self, name: str) -> list[Any]:
        """A column's cells. A key that a JSON object lacks gives `...`."""
        if self.format == "jsonl":
            return [row.get(name, ...) for row in self.rows]
        if self.header.count(name) > 1:
            raise file_error(self.path, f"two columns are named {name!r}.")
        at = self.header.index(name)
        return [row[at] for row in self.rows]


def plain(name: str) -> str:
    """A column's name without the differences of case and spacing that do not matter."""
    return "_".join(re.split(r"[\s_-]+", unicodedata.normalize("NFC", name).lower().strip()))


def read_delimited(
    path: Path, text: str, expected: Collection[str], delimiter: str | None, has_header: bool = True
) -> Records:
    """A table whose header is the line near the top with the most `expected` names."""
    first_line = 1
    if hint := re.match(r'"?sep=([^"\n])"?[,;]*\n', text):  # Excel's own way to say it.
        text, delimiter, first_line = text[hint.end() :], delimiter or hint[1], 2
    old_limit = csv.field_size_limit(limits.LINE_BYTES)
    try:
        line, delimiter = _find_header(text, expected, delimiter or _DELIMITERS, has_header)
        rows = _rows(path, text.split("\n", line)[-1], delimiter, first_line + line)
    finally:
        csv.field_size_limit(old_limit)
    if not rows:
        raise file_error(path, "it holds no rows.")
    top = rows.pop(0)[1] if has_header else rows[0][1]
    header = [plain(cell) if has_header else str(at) for at, cell in enumerate(top, 1)]
    while has_header and header and not header[-1]:
        header.pop()
    fitted = [
        (number, cells)
        for number, row in rows
        if not (has_header and row == top)  # Joined files repeat their header.
        and (cells := _fitted(path, number, row, len(header), delimiter)) is not None
    ]
    written = [cell.strip() for cell in top[: len(header)]] if has_header else header
    if not fitted:
        raise file_error(path, "it holds no rows.")
    if has_header and len(header) > 1:
        _refuse_summaries(path, fitted[0], fitted[-1])
    format = "tsv" if delimiter == "\t" else "csv"
    return Records(
        path, header, [row for _, row in fitted], [at for at, _ in fitted], format, written
    )


def read_json(path: Path, text: str) -> Records:
    """Objects one after another, or in one array."""
    at = _skip(text, _skip(text, 0, _TITLE))
    in_array = text.startswith("[", at)
    at = _skip(text, at + in_array)
    decoder = json.JSONDecoder(strict=False)
    rows, lines = [], []
    header: dict[str, str] = {}
    line, counted = 1, 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "a number is too long or the nesting too deep")
            raise file_error(path, f"this is not valid JSON: {cause}.", line) from None
        if not isinstance(row, dict):
            raise file_error(path, "each row must be a JSON object, in { }.", line)
        header |= {key: plain(key) for key in row if key not in header}
        rows.append({header[key]: value for key, value in row.items()})
        lines.append(line)
        at = _skip(text, at)
    if in_array and text[at:].strip() != "]":
        raise file_error(path, "the JSON array is cut short, or something follows it.", line)
    if not rows:
        raise file_error(path, "it holds no rows.")
    titles = {name: key for key, name in header.items()}
    return Records(path, list(titles), rows, lines, "jsonl", list(titles.values()))


def _skip(text: str, at: int, what: re.Pattern[str] = _BETWEEN_OBJECTS) -> int:
    match = what.match(text, at)
    return match.end() if match else at


def _find_header(
    text: str, expected: Collection[str], delimiters: str, has_header: bool
) -> tuple[int, str]:
    """How many lines come before the header, and the delimiter."""
    top = [line[:100_000] for line in islice(io.StringIO(text[: 2**22]), _HEADER_WITHIN)]
    best, found = (-1, 0, 0), (0, delimiters[0])
    for delimiter in delimiters:
        rows = [
            next(csv.reader([each], delimiter=delimiter, skipinitialspace=True)) for each in top
        ]
        for line, known in islice(_possible_headers(rows, expected), None if has_header else 1):
            width = len(rows[line])
            agreeing = sum(len(row) == width for row in rows[line:]) if known or width > 1 else 0
            if (known, agreeing, -line) > best:
                best, found = (known, agreeing, -line), (line, delimiter)
    return found


def _possible_headers(
    rows: list[list[str]], expected: Collection[str]
) -> Iterator[tuple[int, int]]:
    """The rows that only titles precede, and how many expected names each has."""
    widest = 0
    for line, row in enumerate(rows):
        cells = [cell for cell in row if cell.strip()]
        known = len({plain(cell) for cell in cells if len(cell) < 200}.intersection(expected))
        if not cells or (_is_comment(row) and known < 2):
            continue
        # A title is narrower than the header, unless the header is known by all its names or two.
        if len(cells) > widest or known > 1 or known == len(cells) == widest:
            yield line, known
        if known and len(cells) > 1:
            return
        widest = max(widest, len(cells))


def _rows(path: Path, text: str, delimiter: str, first_line: int) -> list[_Row]:
    if delimiter != " ":
        text = re.sub(rf'" ++(?=[{re.escape(delimiter)}\n])', '"', text)
    rows: list[_Row] = []
    problem = None
    try:
        rows.extend(_parsed(text, delimiter, first_line, csv.QUOTE_MINIMAL))
    except _BadQuotes as error:
        problem = error
    if delimiter == "\t" and '"' in text:
        # Many tools write TSV without quoting. Then a quote may seem to join lines or fields.
        unquoted = list(_parsed(text, delimiter, first_line, csv.QUOTE_NONE))
        even = len({len(row) for _, row in unquoted if not _is_comment(row)}) == 1
        if even and (problem or len(unquoted) != len(rows)):
            return unquoted
    if problem:
        cause = 'a quote is not closed, or one inside a quoted cell is not doubled ("").'
        raise file_error(path, cause, problem.args[0])
    return rows


class _BadQuotes(Exception):
    pass


def _parsed(text: str, delimiter: str, first_line: int, quoting: Any) -> Iterator[_Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    line = first_line
    try:
        for row in reader:
            if row:
                yield line, row
            line = first_line + reader.line_num
    except csv.Error:
        raise _BadQuotes(line) from None


def _is_comment(row: list[str]) -> bool:
    return bool(row) and row[0].startswith("#")


def _fitted(path: Path, line: int, row: list[str], width: int, delimiter: str) -> list[str] | None:
    """The row's cells, or None if it is blank or a comment."""
    if width == 1:
        return [delimiter.join(row)]
    if not "".join(row).strip():
        return None
    if len(row) >= width and not "".join(row[width:]).strip():
        return row
    if _is_comment(row) and (len(row) == 1 or row[0].startswith("# ")):
        return None
    cause = f"the row has {len(row)} cells, but the header has {width}."
    if len(row) > width:
        cause += f" Put quotes around a cell that holds {delimiter!r}, or set `delimiter`."
    raise file_error(path, cause, line)


def _refuse_summaries(path: Path, first: _Row, last: _Row) -> None:
    """Spreadsheets may have units below the header and totals at the end."""
    if all(re.fullmatch(r"-+|\(\S{1,9}\)|\[\w{1,9}\]|", cell.strip()) for cell in first[1]):
        raise file_error(
            path, "this row looks like units or a rule, not data. Remove it.", first[0]
        )
    title, *rest = (cell.strip() for cell in last[1])
    if re.fullmatch(r"(?i)(grand )?totals?:?", title) and not re.search(r"[^\W\d]", "".join(rest)):
        raise file_error(path, "this row looks like totals, not data. Remove it.", last[0])
