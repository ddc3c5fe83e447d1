"""Check a file, or the data read from it, against what the catalogue knows."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tailwise.errors import TailwiseError
from tailwise.utils.files import sha256

if TYPE_CHECKING:
    from tailwise.data.dataset import Dataset

COUNTS: dict[str, Callable[[Dataset], int]] = {
    "training rows": lambda data: len(data.train),
    "test rows": lambda data: len(data.test),
    "features": lambda data: data.train.X.shape[1],
    "labels": lambda data: data.train.Y.shape[1],
    "training non-zeros": lambda data: data.train.X.nnz,
    "training positives": lambda data: data.train.Y.nnz,
}

_PAGE_OPENINGS = (b"<!doctype html", b"<html", b"<head", b"<body", b"<!--", b"<?xml")


class BadFile(TailwiseError):
    """A file cannot be fetched or trusted. The message is a clause, which callers complete."""


class Interrupted(BadFile):
    """A temporary failure, after which a download is tried again."""

    #: The seconds that the server asked us to wait before that try.
    retry_after = 0.0


def verify(
    path: Path, size: int | None = None, checksum: str | None = None, git_blob: str | None = None
) -> str:
    """Check a file's size, SHA-256 and git blob id where they are given, and return its SHA-256.

    An empty file, an HTML page and a Git LFS pointer are always refused.
    """
    found = path.stat().st_size
    with path.open("rb") as stream:
        opening = stream.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if opening.startswith(_PAGE_OPENINGS) and sha256(path) != checksum:  # It may be pinned XML.
        raise BadFile("it is an HTML page, not data")
    if opening.startswith(b"version https://git-lfs"):
        raise BadFile("it is a Git LFS pointer, not data")
    if found == 0:
        raise Interrupted("it is empty")
    if size is not None and found < size:
        raise Interrupted(f"it is cut short, at {found:,} of {size:,} bytes")
    digest = sha256(path)
    if checksum not in (None, digest):
        raise BadFile(f"its checksum is wrong (SHA-256 {digest}, expected {checksum})")
    if git_blob is not None and (blob := git_blob_id(path)) != git_blob:
        raise BadFile(f"its checksum is wrong (git blob id {blob}, expected {git_blob})")
    if size not in (None, found):
        raise BadFile(f"it has more than the {size:,} bytes expected")
    return digest


def git_blob_id(path: Path) -> str:
    """What `git hash-object` prints for the file."""
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: start).hexdigest()


def check_counts(dataset: Dataset, expected: Mapping[str, int]) -> None:
    """Raise `BadFile` unless the data set has the `expected` counts, whose keys are of `COUNTS`."""
    for what, count in expected.items():
        if (found := COUNTS[what](dataset)) != count:
            raise BadFile(f"it has {found:,} {what}, not {count:,}")
