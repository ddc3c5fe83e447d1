"""Find the files of a catalogue's data set in a mirror, among earlier downloads or on the web."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tailwise.data.entries import Entry, Files, Source, entry_of, folder_of
from tailwise.data.verify import BadFile, verify
from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.utils.files import PathLike, keep_aside


def fetch(
    name: str, group: str, mirror: PathLike | None, folder: PathLike, addresses: Sequence[str] = ()
) -> Files:
    """Find and verify the files of a group of splits, such as `default` or the ten of `xc`.

    Each is used in place from `<mirror>/<name>/`, or else from `folder`, or else is downloaded into
    `folder`. `addresses` are web folders laid out like the mirror, which replace the pinned ones.
    """
    entry = entry_of(name)
    if group not in entry.forms:
        raise unknown_name(f"group of {name} splits", group, entry.forms)
    present = _present(name, mirror)
    form = entry.complete_form(group, present)
    if form is None and entry.user_supplied:
        raise TailwiseError(f"{entry.title} is never downloaded. {how_to_supply(name, mirror)}")
    found = {}
    for file in form or entry.forms[group][0]:
        try:
            if file in present:
                found[file] = _from_mirror(entry, file, present[file])
            else:
                found[file] = _from_web(name, file, Path(folder, file).absolute(), addresses)
        except TailwiseError as error:
            raise TailwiseError(f"{error} {how_to_supply(name, mirror, group)}") from None
    return found


def in_mirror(name: str, mirror: PathLike | None) -> list[Path]:
    """List the data set's files that the mirror holds, without checking them."""
    return list(_present(name, mirror).values())


def _present(name: str, mirror: PathLike | None) -> dict[str, Path]:
    if not mirror:
        return {}
    names = {file for forms in entry_of(name).forms.values() for form in forms for file in form}
    paths = {file: _mirror_folder(name, mirror) / file for file in sorted(names)}
    return {x: path for x, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113 (never raises)


def how_to_supply(name: str, mirror: PathLike | None, group: str = "default") -> str:
    """Tell the user which files to put into which folder of a mirror."""
    entry = entry_of(name)
    first, *others = (" and ".join(form) for form in entry.forms[group])
    files = f"{first} (or {', or '.join(others)})" if others else first
    unset = f"DIR/{folder_of(name)}/ and set TAILWISE_DATA=DIR"
    place = f"{_mirror_folder(name, mirror)}/" if mirror else unset
    return f"To supply {entry.title}, put {files} in {place}. {entry.note}".strip()


def _mirror_folder(name: str, mirror: PathLike) -> Path:
    return Path(mirror, folder_of(name)).expanduser().absolute()


def _from_mirror(entry: Entry, file: str, path: Path) -> dict[str, str]:
    try:
        digest = _verify(entry, file, path)
    except (TailwiseError, OSError) as error:
        raise file_error(path, f"the mirror's copy cannot be used: {error}.") from None
    return {"path": str(path), "sha256": digest, "origin": "mirror"}


def _from_web(name: str, file: str, path: Path, bases: Sequence[str]) -> dict[str, str]:
    from tailwise.data.download import download

    entry = entry_of(name)
    source = entry.files.get(file, Source())
    check = partial(_verify, entry, file)
    if path.is_file():
        with suppress(BadFile):
            return {"path": str(path), "sha256": check(path), "origin": "earlier download"}
        keep_aside(path, path.parent)
    addresses = [
        f"{base.rstrip('/')}/{folder_of(name)}/{file}" for base in bases
    ] or source.addresses
    if not addresses:
        raise TailwiseError(f"{file} is not in the mirror, and has no address.")
    try:
        origin, digest = download(addresses, path, check, source)
    except (BadFile, OSError) as error:
        raise TailwiseError(f"Could not download {file}. {error}.") from None
    return {"path": str(path), "sha256": digest, "origin": origin}


def _verify(entry: Entry, file: str, path: Path) -> str:
    """Check that `path` is the entry's `file`, and return its SHA-256."""
    source = entry.files.get(file, Source())
    digest = verify(path, source.size, source.sha256, source.git_blob)
    if source.members:
        from tailwise.data.archive import read_archive

        read_archive(path, source.members, {**entry.shape, **source.counts})
    elif entry.is_corpus and file.endswith((".tar.gz", ".zip")):
        from tailwise.data.corpora import check_archive

        check_archive(entry, path)
    return digest
