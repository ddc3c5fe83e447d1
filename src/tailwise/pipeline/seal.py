"""Keep the files with fixed names current, or take them away.

Tables, figures and the page have no key in their names. So the last job of a run writes a seal:
a key of all that went into them, and their checksums. While it holds, they are current.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tailwise.errors import DamagedFile
from tailwise.pipeline.job import checksum
from tailwise.pipeline.records import read_record, write_record


def write_seal(shown: Sequence[str], key: str, seal: str) -> None:
    write_record(seal, {"key": key, "checksums": _checksums(shown)})


def seal_holds(seal: Path, shown: Sequence[str], key: str) -> bool:
    with suppress(OSError, DamagedFile):
        sealed, found = read_record(seal), _checksums(shown)
        return bool(sealed["key"] == key and sealed["checksums"].items() <= found.items())
    return False


def _checksums(shown: Sequence[str]) -> dict[str, str | None]:
    return {
        file.relative_to(path.parent).as_posix(): checksum(file)
        for path in map(Path, shown)
        for file in (path, *path.rglob("[!.]*"))
        if file.is_file()
    }
