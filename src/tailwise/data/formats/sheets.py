"""CSV, TSV and Excel sheets as people save them: with titles, comments and empty rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.errors import file_error

DELIMITERS = "\t,;|"
_HEADER_WITHIN = 40
#: How a workbook stores a control character, such as a carriage return.
_ESCAPED = re.compile("_x(00[01][0-9A-F])_")


class Header(NamedTuple):
    """How likely a row is to be the header. The fields are compared in order, and greater wins."""

    #: How many of its cells are expected column names.
    known_names: int = 0
    #: How many rows from this one on have its number of cells.
    rows_as_wide: int = 0
    #: Its row number, negated so that the earlier row wins a tie.
    minus_place: int = 0


def from_csv(path: Path, text: str, expected: Collection[str] | None, delimiters: str) -> Table:
    """Read a table whose header is the row with the most `expected` names.

    If `expected` is None, the table has no header. `delimiters` are the characters to try.
    """
    import pandas as pd

    if not text.strip():
        raise file_error(path, "it holds no rows.")
    if hint := re.match(r'"?sep=([^"\n])"?[,;]*(?=\n)', text):  # Excel's own way to say it.
        text, delimiters = text[hint.end() :], hint[1]
    header, delimiter = find_header(text, expected, delimiters)
    above = -header.minus_place
    text = text.split("\n", above)[-1].rstrip("\n") + "\n"
    first = re.match(_record(delimiter), text)
    # In a table of one column, a comma is part of the text.
    sep = "\x1f" if first and delimiter not in first[0] else delimiter
    quoted = not (sep == "\t" and _lacks_quoting(text))
    top = _cells(first[0], sep) if first and quoted else text[: text.index("\n")].split(sep)
    width = len(top) if expected is None else _filled_width(top)
    records = dict(_whole_records(path, text, above + 1, sep, width, quoted))
    with source.parsing(path, "table"):
        cells = pd.read_csv(
            io.BytesIO(b"".join(records.values())),
            sep=sep,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            names=range(width),
            usecols=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=sep != " ",
            skip_blank_lines=False,
        ).set_axis(list(records))
    return _table(path, cells, expected is not None, delimiter)


def from_excel(path: Path, expected: Collection[str] | None, name: str | None) -> Table:
    """Read the sheet with this `name`, or else the only one that looks like data."""
    import pandas as pd

    with source.parsing(path, "workbook"):
        import openpyxl  # noqa: F401  pandas would not say which extra brings it.

        book = pd.ExcelFile(source.read_bytes(path), engine="openpyxl")
        sheets = [_sheet(path, book, x) for x in book.sheet_names if name in (None, x)]
    filled = [cells for cells in sheets if not cells.empty] or sheets[:1]
    headers = [_best_header(x[:_HEADER_WITHIN].to_numpy().tolist(), expected) for x in filled]
    # Of several sheets, one that alone has two of the expected names is the data.
    likely = [at for at, x in enumerate(headers) if x.known_names > 1 or len(filled) == 1]
    if len(likely) != 1:
        raise file_error(path, f"set `sheet` to one of its sheets: {', '.join(book.sheet_names)}.")
    cells = filled[likely[0]].iloc[-headers[likely[0]].minus_place :]
    return _table(path, cells, expected is not None, None)


def find_header(text: str, expected: Collection[str] | None, delimiters: str) -> tuple[Header, str]:
    """The likeliest header among the first lines, and its delimiter."""
    top = [line[:100_000] for line in text[: 2**22].split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]]

    def header(delimiter: str) -> Header:
        rows = [next(csv.reader([x], delimiter=delimiter, skipinitialspace=True)) for x in top]
        return _best_header(rows, expected)

    return header(delimiter := max(delimiters, key=header)), delimiter


def _best_header(rows: list[list[str]], expected: Collection[str] | None) -> Header:
    """Find the likeliest header, or if `expected` is None, the first row of data."""
    widest, found = 0, []
    for at, row in enumerate(rows):
        cells = [cell for cell in row if cell.strip()]
        known = len({plain(cell) for cell in cells if len(cell) < 200}.intersection(expected or ()))
        as_wide = sum(len(each) == len(row) for each in rows[at:]) if known or row[1:] else 0
        is_remark = not cells or (row[0].startswith("#") and known < 2)
        if expected is None and _starts_with_title(rows[at:]):
            continue
        if expected is None and (row[1:] or not is_remark):
            return Header(0, as_wide, -at)
        if is_remark:
            continue
        # A header must be wider than any title above it, unless two or all its names are known.
        if len(cells) > widest or known > 1 or known == len(cells) == widest:
            found.append(Header(known, as_wide, -at))
        if known and len(cells) > 1:
            break
        widest = max(widest, len(cells))
    return max(found, default=Header())


def _starts_with_title(rows: list[list[str]]) -> bool:
    """Whether a lone cell and a blank line stand above rows that all have several cells."""
    widths = [len(row) for row in rows]
    return widths[:2] == [1, 0] and min(filter(None, widths[2:]), default=0) > 1


def _sheet(path: Path, book: Any, name: str) -> Any:
    """A sheet's cells as text. pandas fills the whole rectangle, so its size is checked first."""
    sheet, size, width = book.book[name], path.stat().st_size, 0
    if not 1 < (sheet.max_row or 0) * (sheet.max_column or 0) < limits.FREE_BYTES // 8:
        sheet.reset_dimensions()  # It claims no size, or perhaps more than it has.
        for height, row in enumerate(sheet.values, 1):
            limits.check_expansion(path, size, 8 * height * (width := max(width, len(row), 1)))

    def text(cell: Any) -> str:
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), str(cell)).replace("\r\n", "\n")

    cells = book.parse(name, header=None, dtype=object, na_filter=False)
    # pandas gives NaN for a formula's error.
    return cells.map(lambda x: text(x) if x == x else "#N/A").set_axis(cells.index + 1)


def _cell(sep: str, quoted: bool = True) -> str:
    """The pattern of a cell of RFC 4180, with any spaces around its quotes."""
    bare, pad = rf"[^{re.escape(sep)}\n]*+", " *+" * (sep != " ")
    return rf'(?:{pad}"(?:[^"]++|"")*+"{pad}|(?!{pad}"){bare})' if quoted else bare


def _record(sep: str, repeats: str = "*+", quoted: bool = True) -> str:
    """The pattern of a record with so many `repeats` of further cells, and any empty ones after."""
    cell, sep = _cell(sep, quoted), re.escape(sep)
    return rf'{cell}(?:{sep}{cell}){repeats}(?:[{sep} ]|"")*+\n'


def _cells(record: str, sep: str) -> list[str]:
    return re.findall(rf"({_cell(sep)})[{re.escape(sep)}\n]", record)


def _filled_width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip(' "')), default=1)


def _lacks_quoting(text: str) -> bool:
    """Whether this is TSV without quoting, in which a quote is an ordinary character."""
    record = _record("\t")
    if (text[0] == '"' or '""' in text) and re.fullmatch(f"(?:{record})*+", text):
        return False
    lines = [f"{line}\n" for line in text.split("\n") if line.strip() and line[0] != "#"]
    is_record = re.compile(record).fullmatch
    return len({line.count("\t") for line in lines}) == 1 and not all(map(is_record, lines))


def _whole_records(
    path: Path, text: str, line: int, sep: str, width: int, quoted: bool
) -> Iterator[tuple[int, bytes]]:
    """Yield each record with its line number, after checking that it has `width` cells.

    pandas would silently pad a short record, and join two records at a stray quote.
    """
    whole = re.compile(_record(sep, f"{{{width - 1}}}", quoted))
    remark = re.compile(rf"(?:[{re.escape(sep)} \t]*|# .*|#[^{re.escape(sep)}\n]*)\n")
    at, first = 0, line
    while at < len(text):
        if match := whole.match(text, at):
            yield line, match[0].encode()
        elif not (match := remark.match(text, at)):
            cause = 'a quote is not closed, or one inside a quoted cell is not doubled ("").'
            if record := re.match(_record(sep), text[at:]):
                count = len(_cells(record[0], sep))
                cause = f"the row has {count} cells, but line {first} has {width}."
                if count > width:
                    cause += f" Put quotes around a cell that holds {sep!r}, or set `delimiter`."
            raise file_error(path, cause, line)
        at, line = match.end(), line + match[0].count("\n")


def _table(path: Path, cells: Any, has_header: bool, delimiter: str | None) -> Table:
    """Take the rows under the header, without empty ones unless there is only one column."""
    format = {None: "xlsx", "\t": "tsv"}.get(delimiter, "csv")
    titles = [str(at + 1) for at in range(cells.shape[1])]
    if has_header and not cells.empty:
        titles = [cell.strip() for cell in cells.iloc[0]]
        cells = cells[(cells != cells.iloc[0]).any(axis=1)]  # Joined files repeat the header.
    table = Table(path, format, cells.set_axis(titles, axis=1), delimiter)
    for row, untitled in enumerate(zip(*table.columns[_filled_width(titles) :], strict=True)):
        if any(map(text_of, untitled)):
            raise table.error(row, "the row has a cell beyond the header's last title.")
    if len(titles) > 1:
        rows = zip(*table.columns, strict=True)
        table = table.without(np.array([not any(map(str.strip, row)) for row in rows]))
        _refuse_summaries(table)
    return table


def _refuse_summaries(table: Table) -> None:
    """Spreadsheets may have units below the header and totals at the end."""
    first, last = ([cell.strip() for cell in table.frame.iloc[at]] for at in (0, -1))
    if all(re.fullmatch(r"-+|\(\S{1,9}\)|\[\w{1,9}\]|", cell) for cell in first):
        raise table.error(0, "this row looks like units, not data. Remove it.")
    if re.fullmatch(r"(?i)(grand )?totals?:?\n[\W\d]*", "\n".join(last)):
        raise table.error(-1, "this row looks like totals, not data. Remove it.")
