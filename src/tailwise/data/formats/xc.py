"""XC text, LibSVM multi-label, and text files of one matrix: features, labels or scores."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tailwise.data.formats import limits, source
from tailwise.data.formats.content import Columns, Content, csr
from tailwise.data.formats.lines import (
    BLANK,
    ENDS_IN_SPACE,
    ONE_SPACE,
    SPACED_IDS,
    Lines,
    parse_lines,
)
from tailwise.data.formats.options import Options
from tailwise.errors import file_error

_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+(\d{1,30}))?[\s,;]*(#.*)?")
_PAIR = re.compile(r"(^|[\s,;])\d+:[-+.\w]")
_TITLE_LINES = 20


@dataclass(frozen=True)
class Header:
    """The numbers of `rows features labels` or `rows columns`."""

    line: int
    rows: int
    widths: list[int]


def read_xc(path: Path, options: Options) -> Content:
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
    spaced = lines.where(SPACED_IDS)
    if spaced.any() and " " not in (options.label_separator, options.earlier("label_separator")):
        cause = (
            "a feature lacks its value, or spaces part the labels. "
            "If they do, set `label_separator` to space."
        )
        raise file_error(path, cause, int(lines.numbers[spaced.argmax()]))
    lines = lines.without_blanks(_not_rows(lines, header))
    n_features, n_labels = header.widths if header else (None, None)
    features = _columns(lines, lines.values, lines.ids, lines.pair_counts, n_features)
    labels = _columns(lines, _ones(lines.bare), lines.bare, lines.bare_counts, n_labels)
    return Content(features, labels, format="xc" if header else "libsvm")


def parse_file(
    path: Path, options: Options, dtype: type = np.float32
) -> tuple[Lines, Header | None]:
    """A file's rows, blank lines among them, and its header if it has one."""
    blocks = source.whole_lines(path, options.encoding)
    *top, rest = next(blocks, b"").split(b"\n", 5000)
    start = data_start([line[:2000].decode(errors="replace") for line in top])
    first = next((at for at in range(start, len(top)) if _has_content(top[at])), None)
    match = None if first is None else _HEADER.fullmatch(top[first].decode(errors="replace"))
    if match and first is not None and options.format != "libsvm":
        rows, *widths = (int(number) for number in match.groups()[:3] if number)
        limits.check_count(path, "rows", rows, first + 1)
        for what, width in zip(("features", "labels"), widths, strict=False):
            limits.check_count(path, what, width, first + 1)
    body = itertools.chain([b"\n".join([*top[start:], rest])], blocks)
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
    # With no header to vouch for it, a line that has a pair is a damaged row, not a title.
    if not titles or any(_PAIR.search(top[at]) or top[at].lstrip()[0].isdigit() for at in titles):
        return 0
    after = range(titles[-1] + 1, len(top))
    return next((at for at in after if top[at].strip()), 0)


def one_matrix(lines: Lines, header: Header | None) -> Columns:
    """The matrix of a file of pairs alone, or of ids alone, each of which has the value 1."""
    if header:
        lines = lines.without_blanks(_not_rows(lines, header))
    width = header.widths[-1] if header else None
    if lines.ids.size:
        columns = _columns(lines, lines.values, lines.ids, lines.pair_counts, width)
    elif _is_dense(lines):
        width = int(lines.bare_counts.max())
        ids = np.arange(lines.bare.size) % width
        values = lines.bare.astype(np.float32)
        if header and header.widths[-1] != width:
            cause = f"the header says {header.widths[-1]} columns, but the rows have {width}."
            raise file_error(lines.path, cause, header.line)
        columns = replace(_columns(lines, values, ids, lines.bare_counts, width), base=None)
    else:
        columns = _columns(lines, _ones(lines.bare), lines.bare, lines.bare_counts, width)
    return columns if header else replace(columns, blank=lines.where(BLANK))


def from_base(columns: Columns, noun: str, base: int | None) -> Columns:
    """Count written ids from `base`, and check them against the header and the limits."""
    if columns.base is None:
        return columns
    base, ids = base or 0, columns.matrix.indices
    low, high = (int(ids.min()), int(ids.max())) if ids.size else (base, base - 1)
    width = columns.stated_width if columns.stated_width is not None else high + 1 - base
    if low < base:
        columns.refuse(ids < base, noun, f"is out of range: `{noun}_base` says ids start at 1.")
    if high - base >= width:
        cause = f"is out of range: the header says that there are {width} {noun}s."
        if low > 0 and high == width:
            cause += f" If ids start at 1, set `{noun}_base` to 1."
        columns.refuse(ids - base >= width, noun, cause)
    most = limits.MOST[f"{noun}s"]
    if high - base >= most:
        columns.refuse(ids - base >= most, noun, f"is out of range: the limit is {most:,}.")
    ids -= base
    matrix = csr(columns.matrix.data, ids, np.diff(columns.matrix.indptr), width)
    return replace(columns, matrix=matrix, base=base)


def _columns(
    lines: Lines, values: np.ndarray, ids: np.ndarray, counts: np.ndarray, width: int | None
) -> Columns:
    matrix = csr(values, ids, counts, max(width or 0, int(ids.max(initial=-1)) + 1))
    return Columns(lines.path, matrix, None, width, base=0, lines=lines.numbers)


def _ones(ids: np.ndarray) -> np.ndarray:
    return np.ones(ids.size, np.float32)


def _has_content(line: bytes) -> bool:
    return bool(line.partition(b"#")[0].strip())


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
    # Writers give an empty row the one space that parts labels from features.
    padding = blank & ~lines.where(ONE_SPACE)
    if header is None:
        return blank if lines.where(ENDS_IN_SPACE | BLANK).all() else padding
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
    """Whether the lines are a table of numbers, which as lists of ids would repeat themselves."""
    counts = lines.bare_counts[lines.bare_counts > 0]
    if not counts.size or counts[0] < 2 or np.any(counts != counts[0]):
        return False
    table = lines.bare.reshape(-1, counts[0])
    if table.max() <= 1:
        return bool(np.any(np.diff(table) <= 0))
    return bool(counts[0] > 3 and np.all(np.any(np.diff(np.sort(table)) == 0, axis=1)))
