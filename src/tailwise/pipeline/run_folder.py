"""Clean up a run's folder without losing any file of the user's.

Snakemake deletes whatever has the name of an output, so such a file is first moved to `kept/`.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tailwise.errors import DamagedFile, file_error
from tailwise.pipeline.job import FAILURES, LEASES
from tailwise.pipeline.manifests import Manifests, checksum
from tailwise.pipeline.records import read_record
from tailwise.utils.files import keep_aside, remove

FITS = "models/", "rankings/"
#: A model here may be in service, and the rows that it was fitted on may be gone.
FINAL = "final/"
#: The folders whose files only programs read.
_INTERNAL = "work/", *FITS
_HALF_WRITTEN = r"\.([0-9a-f]{8}-\d+-)?[0-9a-f]{12}\.partial(\..*)?"


def take_over(folder: Path, *, keep_failures: bool) -> None:
    """Stop the jobs that a killed run left behind, and then remove their half-written files.

    Only files with the names that jobs give them are removed, as any other may be the user's.
    """
    remove(*_matching(folder / LEASES, r"[0-9a-f]{12}"))
    if not keep_failures:
        remove(*_matching(folder / FAILURES, r".+\.failure"))
    remove(*_matching(folder, _HALF_WRITTEN))


def _matching(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.rglob("*") if re.fullmatch(pattern, path.name)]


def is_user_facing(name: str) -> bool:
    """Whether a file, named from the run's folder, is one that people open and may edit."""
    return not name.startswith((*_INTERNAL, "../"))


def is_as_written(manifests: Manifests, name: str) -> bool:
    """Whether a file is there just as a job wrote it, in this release or an earlier one."""
    found = checksum(manifests.folder / name)
    written = manifests.of(name).get("sha256"), earlier_checksums(manifests.folder).get(name)
    return found is not None and found in written


def clear(manifests: Manifests, name: str, inputs: Collection[str] = ()) -> None:
    """Delete a file that is as a job wrote it. Move any other, and a final model, to `kept/`."""
    path = manifests.folder / name
    if path.resolve() in {Path(each).resolve() for each in inputs}:
        raise file_error(path, "is an input, but the run writes a file of this name. Move it.")
    if name.startswith(FINAL) and name.endswith(".model") and path.exists():
        keep_aside(path, manifests.folder, "is about to be replaced")
    elif is_as_written(manifests, name):
        path.unlink()
    elif path.exists():
        keep_aside(path, manifests.folder)


@functools.cache
def earlier_checksums(folder: Path) -> dict[str, str]:
    """The checksums of the tables and figures, in a folder of a release that had no manifests."""
    found: dict[str, str] = {}
    for record in folder.glob("work/editions/*/seal"):
        with suppress(OSError, DamagedFile):
            found |= read_record(record)["checksums"]
    return found
