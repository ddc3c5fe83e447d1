"""Tell the files that a run wrote under fixed names from a user's files beside them.

Snakemake removes a rule's outputs, folders and all, before it runs the rule. So jobs write their
folders in `work/.made/`, and the files are copied from there into `tables/`, `figures/` and
`hits/`. A record of checksums says which files are a run's own. Any other that has one of their
names is moved to `kept/` first.
"""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tailwise.errors import DamagedFile, file_error
from tailwise.pipeline.job import checksum
from tailwise.pipeline.records import read_record, write_record
from tailwise.utils.files import atomic, keep_aside, remove

_RECORDS = Path("work", ".written")
#: Snakemake leaves this in a folder that is a rule's output, when the job ends.
_STAMP = ".snakemake_timestamp"


def files_in(outputs: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """The files of these outputs, each with the path that it has in the run's folder."""
    for output in map(Path, outputs):
        for file in filter(Path.is_file, (output, *output.rglob("[!.]*"))):
            yield file.relative_to(output.parent).as_posix(), file


def deliver(folder: Path, rule: str, outputs: Iterable[str]) -> None:
    """Record a finished job's files, and copy those of its folders to where users find them."""
    ours, files = _recorded(folder), dict(files_in(outputs))
    checksums = {name: checksum(file) for name, file in files.items()}
    write_record(folder / _RECORDS / rule, {"checksums": checksums})
    for name, file in files.items():
        if (place := folder / name) == file:
            continue
        if place.exists() and (name, checksum(place)) not in {*ours, (name, checksums[name])}:
            keep_aside(place, folder)
        with atomic(place) as partial:
            shutil.copyfile(file, partial)


def withdraw(folder: Path, outputs: Sequence[str], inputs: Collection[str]) -> None:
    """Remove what a run wrote under fixed names, and keep aside whatever else has those names."""
    ours, paths = _recorded(folder), list(map(Path, outputs))
    folders = [folder / path.name for path in paths if path.parent != folder]
    places = {folder / name for name, _ in ours} | {x for x in paths if x.parent == folder}
    if not ours:
        places |= {file for each in folders for file in _unrecorded(each)}
    there = sorted(place for place in places if place.exists())
    read = {Path(each).resolve() for each in inputs}
    for place in (place for place in there if place.resolve() in read):
        raise file_error(place, "is an input, but the run writes a file of this name. Move it.")
    for place in there:
        if (place.relative_to(folder).as_posix(), checksum(place)) in ours:
            place.unlink()
        else:
            keep_aside(place, folder)
    remove(folder / _RECORDS, *(path for path in paths if path.parent != folder))
    for each in folders:
        (each / _STAMP).unlink(missing_ok=True)
        remove_empty(each)


def remove_empty(folder: Path) -> None:
    """Remove the folders in `folder` that hold no file, and then itself if it holds none."""
    for each in sorted([folder, *folder.rglob("*")], reverse=True):
        with suppress(OSError):
            each.rmdir()


def _recorded(folder: Path) -> set[tuple[str, str]]:
    """Each file's path and checksum. The seal of a finished run is such a record too."""
    found: set[tuple[str, str]] = set()
    for record in (*folder.glob(f"{_RECORDS}/[!.]*"), *folder.glob("work/editions/*/seal")):
        with suppress(OSError, DamagedFile):
            found |= read_record(record)["checksums"].items()
    return found


def _unrecorded(folder: Path) -> list[Path]:
    """The files that were here when a job last had this folder as its output."""
    if not (stamp := folder / _STAMP).exists():
        return []
    files = filter(Path.is_file, folder.rglob("[!.]*"))
    return [file for file in files if file.stat().st_mtime <= stamp.stat().st_mtime]
