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
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}
_NUMBERS = re.compile(r"[-+.,;\s\deE]*")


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
    rows = [line.partition("#")[0].strip() for line in top[xc.data_start(top) :]]
    rows = [row[:200] for row in rows if row][:20]
    numeric = sum(map(_is_sparse_row, rows))
    if suffix in (".csv", ".tsv", ".tab"):
        return "xc" if numeric == len(rows) and any(":" in row for row in rows) else "csv"
    return "xc" if 2 * numeric >= len(rows) else "csv"


def _is_sparse_row(row: str) -> bool:
    """Whether this looks like a line of XC text, even a faulty one."""
    if _NUMBERS.fullmatch(row.replace(":", " ")):
        return True
    tokens = row.split()[1:] or [row]
    return 2 * sum(bool(re.match(r"-?\w+:\S", token)) for token in tokens) >= len(tokens)
