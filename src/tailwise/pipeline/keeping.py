"""Keep a user's files safe in a run's folder. Snakemake removes whatever has an output's name."""

from __future__ import annotations

import functools
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tailwise.errors import DamagedFile, file_error
from tailwise.pipeline.manifests import Manifests, checksum
from tailwise.pipeline.records import read_record
from tailwise.utils.files import keep_aside

FITS = "models/", "rankings/"
#: What lies here may be in service, and the rows that it was fitted on may be gone.
FINAL = "final/"
#: The folders whose files only programs read. People open, and may edit, the others.
_INTERNAL = "work/", *FITS


def is_shown(name: str) -> bool:
    return not name.startswith((*_INTERNAL, "../"))


def is_as_written(manifests: Manifests, name: str) -> bool:
    """Whether a file is there just as a job wrote it, in this release or an earlier one."""
    found = checksum(manifests.folder / name)
    written = manifests.of(name).get("sha256"), earlier_checksums(manifests.folder).get(name)
    return found is not None and found in written


def clear(manifests: Manifests, name: str, inputs: Collection[str] = ()) -> None:
    """Remove a file if it is a run's own. Move any other, and a final model, to `kept/`."""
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
    """Those of the tables and figures in a folder that a release without manifests wrote."""
    found: dict[str, str] = {}
    for record in folder.glob("work/editions/*/seal"):
        with suppress(OSError, DamagedFile):
            found |= read_record(record)["checksums"]
    return found
