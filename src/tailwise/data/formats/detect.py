"""Detect a file's format from its content, and from its name only where that is not enough."""

from __future__ import annotations

import re
from pathlib import Path

from tailwise.data.formats import source, xc
from tailwise.data.formats.companions import CITEULIKE, beside, named_as_table, suffix
from tailwise.data.formats.options import Options
from tailwise.errors import file_error

#: The first bytes of the binary formats that are read, and then of formats that are not.
_BINARY = {
    rb"(?s)PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)": "xlsx",
    rb"(?s)PK\x03\x04.{26}[^\0]*?\.npy|\x93NUMPY": "npz",
    rb"(?s)MATLAB \d\.\d MAT-file|.{124}\x00[\x01\x02]IM": "mat",
    rb"PAR1\x15": "parquet",
}
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a pickle, which is unsafe to load. Use scipy.sparse.save_npz",
    rb"PK[\x03\x05][\x04\x06]": "a zip archive. Unpack it, or save a sheet as .xlsx or CSV",
    rb"\x89HDF": "an HDF5 file. Save it as .npz",
    rb"ARROW1|\xff{4}": "an Arrow file. Save it as Parquet",
    rb"\xd0\xcf\x11\xe0": "an old or locked workbook. Save it as .xlsx",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or use gzip, bzip2 or xz",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not data. Download the file again",
    rb"\s*<\?xml": "XML. If it names an ARFF file's labels, give the ARFF file",
    rb"%%MatrixMarket": "a Matrix Market file. Use scipy.sparse.save_npz",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}
#: A negative number or a fraction, perhaps with a decimal comma.
_NO_IDS = re.compile(r"-\d|\.\d*[1-9eE]|\d,\d+[;\s]+\d|\d[;\s]+\d+,\d")


def detect(path: Path, options: Options) -> str:
    """Return one of `options.FORMATS`. Text that looks like no other format is taken for CSV."""
    if options.format:
        return options.format
    start = next(source.blocks(path, 512), b"")
    for magic, format in _BINARY.items():
        if re.match(magic, start):
            return format
    for magic, what in _FOREIGN.items():
        if re.match(magic, start):
            raise file_error(path, f"this is {what}.")
    if path.name.startswith(CITEULIKE) and all(beside(path, each) for each in CITEULIKE):
        return "citeulike"
    top = source.first_lines(path)
    lines = [text for line in top if (text := line.strip()) and not re.match("#|%|//", text)]
    if any(re.match(r"(?i)@(relation|attribute)\s", line) for line in lines[:20]):
        return "arff"
    untitled = [line for line in lines[:5] if re.search(r'[{\[",;\t]', line)]
    if untitled and re.match(r'\[?\s*\{\s*("|$)|\[$', untitled[0]):
        return "jsonl"
    if suffix(path) in (".arff", ".jsonl", ".ndjson", ".json"):
        return "arff" if suffix(path) == ".arff" else "jsonl"
    by_number = (options.lasting("label_column") or "").isdecimal() and options.delimiter != " "
    if lines and re.search(r"(^|\s)__label__", lines[0]) and not by_number:
        return "fasttext"
    return _numbers_format(top, named_as_table(path)) or "csv"


def _numbers_format(top: list[str], is_table: bool) -> str | None:
    """Return `xc` if most lines look like XC text, `dense` for a matrix, and otherwise None."""
    start = xc.data_start(top)
    title, rows = (
        [text[:200] for line in part if (text := line.partition("#")[0].strip(" \t,;"))][:20]
        for part in (top[:start], top[start:])
    )
    with_pairs, numeric = sum(map(_has_pairs, rows)), sum(map(_is_numeric, rows))
    if is_table:
        return "xc" if with_pairs and numeric == len(rows) else None
    if title and not with_pairs and (not rows or re.search("[,;\t]", title[-1])):
        return None  # The title is the header of a table.
    if numeric == len(rows) and not with_pairs and any(map(_NO_IDS.search, rows)):
        return "dense"
    fitting = sum(_has_pairs(row) or _is_numeric(row) for row in rows)
    return "xc" if 2 * fitting >= len(rows) else None


def _is_numeric(row: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)(?!.*::)[-+.,;:\s\deE]*", row))


def _has_pairs(row: str) -> bool:
    tokens = row.split()[1:] or [row]
    pairs = sum(bool(re.match(r"-?\w+:[^\s/:]", token)) for token in tokens)
    return 2 * pairs >= len(tokens) or (":" in row and _is_numeric(row))
