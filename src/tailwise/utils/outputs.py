"""Check a path that a user names for an output, so that writing it loses nothing.

An output may take the place of an empty file or of an earlier output of its kind, and may go to a
device. A file's content says which kind it is, never its name.
"""

from __future__ import annotations

import bz2
import csv
import gzip
import json
import lzma
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from tailwise.errors import file_error
from tailwise.utils.files import PathLike

#: Matplotlib's `metadata` for a plot, by which it is known again.
PLOT_METADATA = {"Creator": "tailwise reliability plot"}

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_PREDICTION_COLUMNS = {"row", "rank", "label", "name", "score", "id"}
_AUDIT_COLUMNS = ["id", "label", "name", "problem", "probability"]
_SAMPLE_BYTES = 2**20


def check_output(path: PathLike, kind: str, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another's file.

    `kind` is "predictions", "audit", "plot", Snakemake's "report", or a store's, such as "model".
    """
    output = Path(path)
    if output.is_dir():
        raise file_error(path, "is a folder; name a file.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not output.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise file_error(path, f"cannot be written, as {folder} is not a writable folder.")
    if not output.is_file():
        return
    if any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise file_error(path, "is also an input, which writing it would destroy.")
    if kind and output.stat().st_size and not _is_of_kind(output, kind):
        what = (
            "an audit as tailwise wrote it"
            if kind == "audit"
            else f"a {kind} file that tailwise wrote"
        )
        raise file_error(
            path,
            f"exists and is not {what}, so it was left as it is. "
            "Choose another name, or remove it first.",
        )


def _is_of_kind(path: Path, kind: str) -> bool:
    try:
        if kind == "predictions":
            return _holds_predictions(path)
        if kind == "audit":
            return _is_untouched_audit(path)
        if kind == "report":
            return _is_snakemakes_report(path)
        if kind == "plot":
            return PLOT_METADATA["Creator"].encode() in path.read_bytes()
        with zipfile.ZipFile(path) as store:
            return bool(json.loads(store.read("manifest.json"))["tailwise"] == kind)
    except Exception:  # Whatever cannot be read as ours is not ours.
        return False


def _is_snakemakes_report(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            page = archive.read(f"{path.stem}/report.html")
    else:
        page = path.read_bytes()
    return b"<title>Snakemake Report</title>" in page


def _open_text(path: Path) -> IO[str]:
    with path.open("rb") as stream:
        opener = _DECOMPRESSORS.get(stream.read(2), open)
    text: IO[str] = opener(path, "rt", encoding="utf-8-sig")
    return text


def _is_untouched_audit(path: Path) -> bool:
    """A further column, with a title or without, is somebody's review."""
    with _open_text(path) as stream:
        header = stream.readline().rstrip("\n")
        delimiter = "\t" if "\t" in header else ","
        return header.split(delimiter) == _AUDIT_COLUMNS and all(
            problem in ("missing", "wrong") and 0 <= float(probability) <= 1
            for _, _, _, problem, probability in csv.reader(stream, delimiter=delimiter)
        )


def _holds_predictions(path: Path) -> bool:
    with _open_text(path) as stream:
        lines = stream.readlines(_SAMPLE_BYTES)
    if not lines:  # No rows, compressed.
        return True
    if (titles := re.split("[,\t]", lines[0].strip()))[:2] == ["row", "rank"]:
        return set(titles) <= _PREDICTION_COLUMNS
    if lines[0] == "[\n":  # A JSON array, with a row on each line.
        return all(_is_answer(json.loads(x.rstrip(",\n"))) for x in lines[1:] if x.strip("]\n"))
    if lines[0].startswith("{"):
        return all(_is_answer(json.loads(line)) for line in lines)
    return bool(re.fullmatch(r"\d+ \d+( # labels by id)?\n", lines[0])) and _are_ranked(lines[1:])


def _is_answer(line: dict[str, Any]) -> bool:
    return line.keys() <= {"id", "labels"} and all(
        {"label", "score"} <= label.keys() for label in line["labels"]
    )


def _are_ranked(lines: list[str]) -> bool:
    """Features and true labels come as `id:value` too, but not as fractions with the best first."""
    pairs = [[pair.rpartition(":") for pair in line.split()] for line in lines]
    rows = [[float(score) for _, _, score in row] for row in pairs]
    written_as_ours = all(colon and not score.isdigit() for row in pairs for _, colon, score in row)
    best_first = all(row == sorted(row, reverse=True) for row in rows)
    return written_as_ours and best_first and {score for row in rows for score in row} != {1.0}
