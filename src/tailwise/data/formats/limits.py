"""The largest input that is read. Each limit is well above the largest public data sets."""

from __future__ import annotations

from tailwise.errors import file_error
from tailwise.utils.files import PathLike

MOST = {"rows": 100_000_000, "features": 100_000_000, "labels": 50_000_000, "entries": 2**31 - 1}
#: Rows and labels cost memory even when empty, so past this many, one in 100 must have an entry.
MOST_EMPTY = 5_000_000
LINE_BYTES = 32 * 2**20
#: A file may expand to `FREE_BYTES`, or to `EXPANSION` times its size if that is more.
FREE_BYTES, EXPANSION = 32 * 2**20, 500


def check_count(path: PathLike, what: str, count: int, line: int | None = None) -> None:
    if count > MOST[what]:
        raise file_error(path, f"{count:,} {what} are over the limit of {MOST[what]:,}.", line)


def check_filled(path: PathLike, what: str, count: int, entries: int) -> None:
    """Refuse a huge number of rows or labels that are nearly all empty."""
    check_count(path, what, count)
    if count > max(MOST_EMPTY, 100 * entries):
        cause = f"{count:,} {what} with {entries:,} entries are over the limit for empty {what}."
        raise file_error(path, cause)


def most_expanded(packed: int) -> int:
    return max(FREE_BYTES, EXPANSION * packed)


def check_expansion(path: PathLike, packed: int, expanded: int) -> None:
    """Refuse a decompression bomb, given its packed and expanded sizes in bytes."""
    if expanded > most_expanded(packed):
        cause = f"it expands to over {EXPANSION} times its size, which is the limit."
        raise file_error(path, f"{cause} If it is real data, store it uncompressed or sparse.")
