"""CSV, TSV and Excel sheets as people save them: with titles, comments and empty rows."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from tailwise.data.formats import limits, source
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.errors import TailwiseError, file_error

DELIMITERS = "\t,;|"
_HEADER_WITHIN = 40
_Row = tuple[int, list[str]]


def from_csv(path: Path, text: str, expected: Collection[str] | None, delimiters: str) -> Table:
    """A table whose header has the most `expected` names. If those are None, it has no header."""
    old_limit = csv.field_size_limit(limits.LINE_BYTES)
    try:
        if hint := re.match(r'"?sep=([^"\n])"?[,;]*(?=\n)', text):  # Excel's own way to say it.
            text, delimiters = text[hint.end() :], hint[1]
        _, above, delimiter = find_header(text, expected, delimiters)
        rows = _rows(path, text.split("\n", above)[-1], delimiter, above + 1)
    finally:
        csv.field_size_limit(old_limit)
    return _table(path, rows, expected is not None, delimiter)


def from_excel(path: Path, expected: Collection[str] | None, name: str | None) -> Table:
    with source.parsing(path, "workbook"):
        import openpyxl

        book = openpyxl.load_workbook(source.read_bytes(path), read_only=True, data_only=True)
        chosen = [sheet for sheet in book.worksheets if name in (None, sheet.title)]
        sheets = list(filter(None, (list(_sheet_rows(path, sheet)) for sheet in chosen)))
    headers = [_best_header([row for _, row in rows[:_HEADER_WITHIN]], expected) for rows in sheets]
    # Of several sheets, one that alone has two of the expected names is the data.
    likely = [at for at, header in enumerate(headers) if header[0] > 1 or len(sheets) == 1]
    if not chosen or (sheets and len(likely) != 1):
        raise file_error(path, f"set `sheet` to one of its sheets: {', '.join(book.sheetnames)}.")
    rows, above = (sheets[likely[0]], -headers[likely[0]][2]) if sheets else ([], 0)
    return _table(path, rows[above:], expected is not None, None)


def find_header(
    text: str, expected: Collection[str] | None, delimiters: str
) -> tuple[int, int, str]:
    """The header's number of expected names, the number of lines above it, and the delimiter."""
    top = [line[:100_000] for line in islice(io.StringIO(text[: 2**22]), _HEADER_WITHIN)]
    found = {
        each: _best_header(
            [next(csv.reader([line], delimiter=each, skipinitialspace=True)) for line in top],
            expected,
        )
        for each in delimiters
    }
    delimiter = max(found, key=found.__getitem__)
    return found[delimiter][0], -found[delimiter][2], delimiter


def _best_header(rows: list[list[str]], expected: Collection[str] | None) -> tuple[int, int, int]:
    """Its number of expected names, the number of rows as wide as it, and minus its place."""
    if expected is None:
        return 0, max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0), 0
    widest, found = 0, []
    for at, row in enumerate(rows):
        cells = [cell for cell in row if cell.strip()]
        known = sum(name in expected for name in {plain(cell) for cell in cells if len(cell) < 200})
        if not cells or (row[0].startswith("#") and known < 2):
            continue
        # A title is narrower than the header, unless the header is known by all its names or two.
        if len(cells) > widest or known > 1 or known == len(cells) == widest:
            agreeing = sum(len(each) == len(row) for each in rows[at:])
            found.append((known, agreeing if known or len(row) > 1 else 0, -at))
        if known and len(cells) > 1:
            break
        widest = max(widest, len(cells))
    return max(found, default=(0, 0, 0))


def _sheet_rows(path: Path, sheet: Any) -> Iterator[_Row]:
    sheet.reset_dimensions()  # Or every row would be as wide as the sheet claims to be.
    size, cells = path.stat().st_size, 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.check_expansion(path, size, 8 * (cells := cells + len(row) + 1))
        if any(texts := list(map(text_of, row))):
            yield line, texts


def _rows(path: Path, text: str, delimiter: str, first_line: int) -> list[_Row]:
    def parsed(quoting: Any) -> Iterator[_Row]:
        dialect = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True}
        reader, line = csv.reader(io.StringIO(text), strict=True, **dialect), first_line
        try:
            for row in reader:
                if row:
                    yield line, row
                line = first_line + reader.line_num
        except csv.Error:
            cause = 'a quote is not closed, or one inside a quoted cell is not doubled ("").'
            raise file_error(path, cause, line) from None

    if delimiter != " ":
        text = re.sub(rf'" ++(?=[{re.escape(delimiter)}\n])', '"', text)
    # Many tools write TSV without quoting. Then a quote may seem to join lines or fields.
    unquoted = list(parsed(csv.QUOTE_NONE)) if delimiter == "\t" and '"' in text else []
    even = len({len(row) for _, row in unquoted if not row[0].startswith("#")}) == 1
    try:
        rows = list(parsed(csv.QUOTE_MINIMAL))
    except TailwiseError:
        if not even:
            raise
        return unquoted
    return unquoted if even and len(unquoted) != len(rows) else rows


def _table(path: Path, rows: list[_Row], has_header: bool, delimiter: str | None) -> Table:
    """A row of a workbook, which has no `delimiter`, leaves out its last empty cells."""
    top = rows.pop(0)[1] if has_header and rows else None
    titles = [cell.strip() for cell in top or ()]
    while titles and not titles[-1]:
        titles.pop()
    if not has_header and rows:
        widths = Counter(len(row) for _, row in rows[:_HEADER_WITHIN] if "".join(row).strip())
        width = max(widths, key=lambda width: (widths[width] * bool(delimiter), width), default=1)
        titles = [str(at + 1) for at in range(width)]
    width, kept = len(titles), []
    limits.check_expansion(path, path.stat().st_size, width * len(rows))
    for line, row in rows:
        if row == top or (width > 1 and not "".join(row).strip()):  # Joined files repeat a header.
            continue
        if width == 1:
            kept.append((line, [(delimiter or " ").join(row)]))
        elif (len(row) >= width or not delimiter) and not "".join(row[width:]).strip():
            kept.append((line, row[:width] + [""] * (width - len(row))))
        elif not (row[0].startswith("# ") or (row[0].startswith("#") and len(row) == 1)):
            cause = f"the row has {len(row)} cells, but the header has {width}."
            if len(row) > width and delimiter:
                cause += f" Put quotes around a cell that holds {delimiter!r}, or set `delimiter`."
            raise file_error(path, cause, line)
    if has_header and kept and width > 1:
        _refuse_summaries(path, kept[0], kept[-1])
    format = {None: "xlsx", "\t": "tsv"}.get(delimiter, "csv")
    columns = zip(*(row for _, row in kept), strict=True)
    return Table(path, format, titles, list(columns), [line for line, _ in kept], delimiter)


def _refuse_summaries(path: Path, first: _Row, last: _Row) -> None:
    """Spreadsheets may have units below the header and totals at the end."""
    if all(re.fullmatch(r"-+|\(\S{1,9}\)|\[\w{1,9}\]|", cell.strip()) for cell in first[1]):
        raise file_error(path, "this row looks like units, not data. Remove it.", first[0])
    title, *rest = (cell.strip() for cell in last[1])
    if re.fullmatch(r"(?i)(grand )?totals?:?", title) and not re.search(r"[^\W\d]", "".join(rest)):
        raise file_error(path, "this row looks like totals, not data. Remove it.", last[0])
