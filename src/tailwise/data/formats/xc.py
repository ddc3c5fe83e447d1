"""XC text, which is the Extreme Classification Repository's format, and its relatives.

Those are LibSVM multi-label, and text files with one matrix of features, labels or scores.
"""

from __future__ import annotations

import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.line_flags import BLANK, ONE_SPACE, SPACED_END, SPACED_IDS
from tailwise.data.formats.lines import Lines, parse_lines
from tailwise.data.formats.options import Options
from tailwise.errors import file_error

_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+(\d{1,30}))?[\s,;]*(#.*)?")
_PAIR = re.compile(r"(^|[\s,;])\d+:[-+.\w]")
_TITLE_LINES = 20


class Header(NamedTuple):
    """The numbers of `rows features labels` or `rows columns`."""

    line: int
    rows: int
    widths: list[int]


def read_xc(path: Path, options: Options) -> Content:
    """Read features and labels, or one `matrix` if the file has only pairs or only ids."""
    lines, header = parse_file(path, options)
    if not lines.ids.size and header is None and options.format != "libsvm":
        format = "dense" if _is_dense(lines) else "ids"
        return Content(matrix=one_matrix(lines, None), format=format)
    if header and len(header.widths) == 1:
        if lines.ids.size and lines.bare.size:
            cause = "the rows have labels, so the header must be `rows features labels`."
            raise file_error(path, cause, header.line)
        return Content(matrix=one_matrix(lines, header), format="xc")
    if header is None and (not lines.bare.size or _start_with_counts(lines)):
        return Content(matrix=one_matrix(lines, None), format="libsvm")
    if options.lasting("label_separator") != " ":
        cause = "a feature lacks its value, or spaces separate the labels."
        lines.refuse(
            lines.where(SPACED_IDS), f"{cause} If they do, set `label_separator` to space."
        )
    lines = lines.rows(~_not_rows(lines, header))
    n_features, n_labels = header.widths if header else (None, None)
    features = _columns(lines, n_features, pairs=True)
    labels = _columns(lines, n_labels, pairs=False)
    return Content(features, labels, format="xc" if header else "libsvm")


def parse_file(
    path: Path, options: Options, dtype: type = np.float32
) -> tuple[Lines, Header | None]:
    """A file's rows, blank lines among them, and its header if it has one."""
    blocks = source.whole_lines(path)
    *top, rest = next(blocks, "").split("\n", 5000)
    start = data_start([line[:2000] for line in top])
    first = next((at for at in range(start, len(top)) if top[at].partition("#")[0].strip()), None)
    if (
        first is not None
        and options.format != "libsvm"
        and (match := _HEADER.fullmatch(top[first]))
    ):
        for what, count in zip(("rows", "features", "labels"), match.groups(0), strict=False):
            limits.check_count(path, what, int(count), first + 1)
    body = itertools.chain(["\n".join([*top[start:], rest])], blocks)
    lines = parse_lines(path, body, start + 1, dtype)
    return (lines, None) if options.format == "libsvm" else _take_header(lines)


def data_start(top: list[str]) -> int:
    """How many of a file's first lines are a title, with any blank lines and comments in it."""
    titles: list[int] = []
    for at, line in enumerate(top):
        text = line.partition("#")[0]
        if _HEADER.fullmatch(text) and titles:
            return at
        if len(titles) == _TITLE_LINES or re.fullmatch(r"[-+\s,;]*\d[-+.:,;\s\deE]*", text):
            break
        if text.strip():
            titles.append(at)
    # If no header follows, a line that has a pair is a damaged row and not a title.
    if not titles or any(_PAIR.search(top[at]) or top[at].lstrip()[0].isdigit() for at in titles):
        return 0
    after = range(titles[-1] + 1, len(top))
    return next((at for at in after if top[at].strip()), 0)


def one_matrix(lines: Lines, header: Header | None) -> Columns:
    """The matrix of a file of pairs alone, or of ids alone, each of which has the value 1."""
    if header:
        lines = lines.rows(~_not_rows(lines, header))
    width = header.widths[-1] if header else None
    if not lines.ids.size and _is_dense(lines):
        found = int(lines.bare_counts.max())
        if header and width != found:
            cause = f"the header says {width} columns, but the rows have {found}."
            raise file_error(lines.path, cause, header.line)
        ids = np.arange(lines.bare.size) % found
        matrix = csr(lines.bare.astype(np.float32), ids, lines.bare_counts, found)
        columns = Columns(lines.path, matrix, stated_width=found, lines=lines.numbers)
    else:
        columns = _columns(lines, width, pairs=bool(lines.ids.size))
    return columns if header else replace(columns, blank=lines.where(BLANK))


def _columns(lines: Lines, width: int | None, *, pairs: bool) -> Columns:
    """The lines' pairs, or else their bare ids, each with the value 1."""
    ids, counts = (lines.ids, lines.pair_counts) if pairs else (lines.bare, lines.bare_counts)
    values = lines.values if pairs else np.ones(ids.size, np.float32)
    matrix = csr(values, ids, counts, max(width or 0, int(ids.max(initial=-1)) + 1))
    return Columns(lines.path, matrix, None, width, base=0, lines=lines.numbers)


def _take_header(lines: Lines) -> tuple[Lines, Header | None]:
    """Tell a header from a first row that has two or three labels and no features."""
    filled = np.flatnonzero(~lines.where(BLANK))
    if not filled.size:
        return lines, None
    row = int(filled[0])
    if lines.pair_counts[row] or lines.bare_counts[row] not in (2, 3):
        return lines, None
    rows, *widths = lines.bare[: lines.bare_counts[row]].tolist()
    rest = lines.after(row)
    spaced = lines.flags[row] & SPACED_IDS
    certain = spaced and (rest.ids.size or not rest.where(SPACED_IDS).any())
    fits = (
        max(1, filled.size - 1) <= rows <= len(rest)
        and rest.bare.max(initial=-1) < widths[-1]
        and rest.ids.max(initial=-1) < widths[0]
        and (len(widths) == 1 or rest.ids.size)
    )
    if certain or fits:
        return rest, Header(int(lines.numbers[row]), rows, widths)
    return lines, None


def _not_rows(lines: Lines, header: Header | None) -> np.ndarray:
    """Which blank lines are padding rather than rows with no features and no labels."""
    blank = lines.where(BLANK)
    # Tools write an empty row as the one space that separates labels from features.
    padding = blank & ~lines.where(ONE_SPACE)
    if header is None:
        return blank if lines.where(SPACED_END | BLANK).all() else padding
    at_end = np.arange(len(lines)) >= header.rows
    for extra in (blank, padding, blank & at_end):
        if len(lines) - extra.sum() == header.rows:
            return extra
    filled = len(lines) - int(blank.sum())
    blanks = f" and {blank.sum()} blank lines" if blank.any() else ""
    cause = f"the header says {header.rows} rows, but the file has {filled}{blanks}."
    raise file_error(lines.path, cause, header.line)


def _start_with_counts(lines: Lines) -> bool:
    """Whether each line starts with its number of pairs, as in LDA-C, rather than a label."""
    filled = ~lines.where(BLANK)
    return bool(
        np.all(lines.bare_counts[filled] == 1)
        and np.array_equal(lines.bare, lines.pair_counts[filled])
        and np.unique(lines.bare).size >= 10
    )


def _is_dense(lines: Lines) -> bool:
    """Whether the lines are a dense matrix. Read as lists of ids, its rows would have repeats."""
    counts = lines.bare_counts[lines.bare_counts > 0]
    if not counts.size or counts[0] < 2 or np.any(counts != counts[0]):
        return False
    table = lines.bare.reshape(-1, counts[0])
    if table.max() <= 1:
        return bool(np.any(np.diff(table) <= 0))
    return bool(counts[0] > 3 and np.all(np.any(np.diff(np.sort(table)) == 0, axis=1)))
