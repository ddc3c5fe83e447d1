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
from tailwise.pipeline.written import files_in


def write_seal(shown: Sequence[str], key: str, seal: str) -> None:
    write_record(seal, {"key": key, "checksums": _checksums(shown)})


def seal_holds(seal: Path, folder: Path, shown: Sequence[str], key: str) -> bool:
    with suppress(OSError, DamagedFile):
        sealed, found = read_record(seal), _checksums(shown)
        delivered = all(checksum(folder / name) == x for name, x in sealed["checksums"].items())
        return sealed["key"] == key and sealed["checksums"].items() <= found.items() and delivered
    return False


def _checksums(shown: Sequence[str]) -> dict[str, str | None]:
    return {name: checksum(file) for name, file in files_in(shown)}
