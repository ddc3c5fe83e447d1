"""The hidden file that a download grows in. It outlives a killed run, so as to be resumed."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def unfinished(target: Path, resume: bool) -> Iterator[IO[bytes]]:
    """Yield a file to append to, and rename it to `target` if the block succeeds.

    With `resume`, it holds what earlier blocks left in it.
    """
    path = target.with_name(f".{target.name}.unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _open_alone(path) as out:
        out.seek(path.stat().st_size if resume else out.truncate(0))
        try:
            yield out
        except BaseException:
            if not (resume and path.stat().st_size):
                path.unlink()
            raise
        os.fsync(out.fileno())
        path.replace(target)


@contextmanager
def _open_alone(path: Path) -> Iterator[IO[bytes]]:
    """Wait for any other writer, who may rename or delete the file before letting go of it."""
    while True:
        with path.open("ab") as out:
            fcntl.flock(out, fcntl.LOCK_EX)
            try:
                still_there = os.path.samestat(path.stat(), os.fstat(out.fileno()))
            except FileNotFoundError:
                continue
            if still_there:
                yield out
                return
