"""The errors that users can mend. The command line prints them without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path


class TailwiseError(ValueError):
    """Bad input or a bad setting. The message names the cause and, where it can, the cure."""


class DamagedFile(TailwiseError):
    """A stored file that is cut short, fails a checksum or holds arrays that make no sense."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = Path(path), cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def file_error(path: str | PathLike[str], cause: str, line: int | None = None) -> TailwiseError:
    """An error that names a file and, if known, a line counted from 1."""
    place = f"{path}" if line is None else f"{path}, line {line}"
    return TailwiseError(f"{place}: {cause}")


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> TailwiseError:
    """An error for a misspelt name that lists the valid ones."""
    names = sorted(valid)
    folded = {each.casefold(): each for each in names}
    close = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    return TailwiseError(f"Unknown {kind} {name!r}.{hint} Valid names: {', '.join(names)}.")


def overflowed(who: str) -> TailwiseError:
    """An error for arithmetic that left the range of float32."""
    return TailwiseError(
        f"{who} overflowed: the features or a setting are too large or too small. "
        "Weight the features (unit or tfidf), and keep costs and penalties near 1."
    )


def describe(error: BaseException) -> str:
    """One readable line for an error that the user, the disk or the memory caused."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    return str(error)
