"""Write files so that a reader sees the whole new file or none of it."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and rename it to `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # A device or pipe, such as /dev/stdout, must not be replaced.
        return
    target = Path(os.path.realpath(target))
    with scratch_beside(target) as partial:
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        except OSError as error:
            if error.errno and error.filename in (None, str(partial)):
                raise OSError(error.errno, error.strerror, str(path)) from error
            raise


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """Yield an unused hidden path beside `target`, for a file or a folder, and then remove it.

    Its name holds this machine and process, so the next call can clear up after a killed one.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    machine = f"{zlib.crc32(platform.node().encode()):08x}"
    for left in target.parent.glob(f".{machine}-*-*.partial*"):
        with suppress(OSError, ValueError):  # Another user's, or not of our making.
            if not _is_running(int(left.name.split("-")[1])):
                remove(left)
    name = f".{machine}-{os.getpid()}-{uuid.uuid4().hex[:12]}.partial{target.suffix}"
    try:
        yield target.with_name(name)
    finally:
        remove(target.with_name(name))


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)  # Signal 0 only asks.
    except ProcessLookupError:
        return False
    return True


def remove(*paths: Path) -> None:
    """Remove files and folders, if they are there."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def keep_aside(path: Path, folder: Path, why: str = "is not as tailwise wrote it") -> None:
    """Move a file that is in the way, and may be the user's, to `kept/` in a folder above it."""
    first = folder / "kept" / path.relative_to(folder)
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
    kept = next(each for each in chain([first], numbered) if not os.path.lexists(each))
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, kept)
    print(f"warning: {path} {why}, and was moved to {kept}.", file=sys.stderr)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: PathLike, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def sha256(path: PathLike) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
