"""Tell a file's format from what is in it, and from its name only where that is not enough."""

from __future__ import annotations

import re
from pathlib import Path

from tailwise.data.formats import source, xc
from tailwise.data.formats.companions import CITEULIKE, beside
from tailwise.errors import file_error

_MAGIC = {b"PK\x03\x04": "npz", b"PK\x05\x06": "npz", b"\x93NUMPY": "npz"}
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a pickle, which is unsafe to load. Use scipy.sparse.save_npz",
    rb"PAR1": "a Parquet file. Save it as CSV or JSON Lines",
    rb"\x89HDF": "an HDF5 file. Save it as .npz",
    rb"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or use gzip, bzip2 or xz",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not data. Download the file again",
    rb"\s*<\?xml": "XML. If it names an ARFF file's labels, give the ARFF file",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}


def detect(path: Path, encoding: str | None = None) -> str:
    start = next(source.blocks(path, 512), b"")
    name = source.plain_name(path).lower()
    for magic, format in _MAGIC.items():
        if start.startswith(magic):
            return format
    if re.match(rb"MATLAB \d\.\d MAT-file", start) or start[124:128] == b"\x00\x01IM":
        return "mat"
    for magic, what in _FOREIGN.items():
        if re.match(magic, start):
            raise file_error(path, f"this is {what}.")
    if name in CITEULIKE and all(beside(path, each) for each in CITEULIKE):
        return "citeulike"
    return _text_format(source.first_lines(path, encoding), Path(name).suffix)


def _text_format(top: list[str], suffix: str) -> str:
    lines = [line.strip() for line in top if line.strip()]
    lines = [line for line in lines if not line.startswith(("#", "%", "//"))]
    if any(re.match(r"(?i)@(relation|attribute)\s", line) for line in lines[:20]):
        return "arff"
    untitled = [line for line in lines[:5] if re.search(r'[{\[",;\t]', line)]
    if untitled and re.match(r'\[?\s*\{\s*("|$)|\[$', untitled[0]):
        return "jsonl"
    if suffix in (".arff", ".jsonl", ".ndjson", ".json"):
        return "arff" if suffix == ".arff" else "jsonl"
    return "xc" if _is_sparse_text(top, suffix in (".csv", ".tsv", ".tab")) else "csv"


def _is_sparse_text(top: list[str], named_as_table: bool) -> bool:
    """Whether the lines look like XC text or its kin, even if some are faulty."""
    start = xc.data_start(top)
    title, rows = (
        [text[:200] for line in part if (text := line.partition("#")[0].strip(" \t,;"))][:20]
        for part in (top[:start], top[start:])
    )
    with_pairs, numeric = sum(map(_has_pairs, rows)), sum(map(_is_numeric, rows))
    if named_as_table:
        return with_pairs > 0 and numeric == len(rows)
    if title and not with_pairs and (not rows or re.search("[,;\t]", title[-1])):
        return False  # The title is the header of a table.
    return 2 * sum(_has_pairs(row) or _is_numeric(row) for row in rows) >= len(rows)


def _is_numeric(row: str) -> bool:
    return bool(re.fullmatch(r"[-+.,;:\s\deE]*", row))


def _has_pairs(row: str) -> bool:
    tokens = row.split()[1:] or [row]
    pairs = sum(bool(re.match(r"-?\w+:\S", token)) for token in tokens)
    return 2 * pairs >= len(tokens) or (":" in row and _is_numeric(row))
