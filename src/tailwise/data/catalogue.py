"""The data sets known by name: what they are, how to get their files, and how to read them.

The Snakefile imports this module, so it imports what is slow only where that is used.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from tailwise._files import PathLike
from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.errors import TailwiseError, file_error, unknown_name

if TYPE_CHECKING:
    from tailwise.data.dataset import Dataset

#: What `fetch` found: for each file's name, its `path`, `sha256` and `origin`.
Files = dict[str, dict[str, str]]

_XC_SPLITS = tuple(f"xc{number}" for number in range(1, 11))


@dataclass(frozen=True)
class Source:
    """What is known of one file."""

    addresses: Sequence[str] = ()
    size: int | None = None
    sha256: str | None = None
    git_blob: str | None = None
    #: For an archive: its four matrices, and the counts that stand in for a checksum.
    members: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    title: str
    credit: str
    #: For `default` and perhaps `xc`, the sets of files that can serve. The first is downloaded.
    forms: Mapping[str, Sequence[Sequence[str]]]
    files: Mapping[str, Source] = field(default_factory=dict)
    #: `labels`, or `ratings` for the bias-controlled experiment.
    kind: str = "labels"
    #: Whether the files are taken from the mirror only, and never downloaded.
    user_supplied: bool = False
    tail_fraction: float = 0.5
    #: The constants A and B of the JPV propensity model.
    jpv: tuple[float, float] = (USUAL_A, USUAL_B)
    #: The numbers of training rows, test rows, features and labels.
    shape: Mapping[str, int] = field(default_factory=dict)
    #: Advice for someone who looks for the files.
    note: str = ""
    #: Whether the files are generated stand-ins, as in the tests' catalogue.
    synthetic: bool = False

    @property
    def splits(self) -> tuple[str, ...]:
        return ("default", *(_XC_SPLITS if "xc" in self.forms else ()))


def read_catalogue(path: PathLike) -> dict[str, Entry]:
    def entry(keys: dict[str, Any]) -> Entry:
        files = {name: Source(**known) for name, known in keys.pop("files", {}).items()}
        return Entry(files=files, jpv=tuple(keys.pop("jpv", Entry.jpv)), **keys)

    try:
        entries = yaml.safe_load(Path(path).read_text(encoding="utf-8"))
        return {name: entry(keys) for name, keys in entries.items()}
    except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
        raise file_error(path, f"cannot be read as a catalogue ({error}).") from None


CATALOGUE = read_catalogue(Path(__file__).with_suffix(".yaml"))
if _more := os.environ.get("TAILWISE_CATALOGUE"):
    CATALOGUE |= read_catalogue(_more)


def fetch(
    name: str, group: str, mirror: PathLike | None, folder: PathLike, addresses: Sequence[str] = ()
) -> Files:
    """Find and verify the files of the `default` split, or of the ten `xc` splits.

    Each is used in place from `<mirror>/<name>/`, or else from `folder`, or else is downloaded into
    `folder`. `addresses` are web folders laid out like the mirror, which replace the pinned ones.
    """
    entry = _entry(name)
    if group not in entry.forms:
        raise unknown_name(f"group of {name} splits", group, entry.forms)
    present = {path.name: path for path in in_mirror(name, mirror)}
    form = _complete_form(entry.forms[group], present)
    if form is None and entry.user_supplied:
        raise TailwiseError(f"{entry.title} is never downloaded. {how_to_supply(name, mirror)}")
    found = {}
    for file in form or entry.forms[group][0]:
        try:
            if file in present:
                found[file] = _from_mirror(entry, present[file])
            else:
                found[file] = _from_web(name, Path(folder, file).absolute(), addresses)
        except TailwiseError as error:
            raise TailwiseError(f"{error} {how_to_supply(name, mirror, group)}") from None
    return found


def in_mirror(name: str, mirror: PathLike | None) -> list[Path]:
    """The data set's files that the mirror holds, unverified."""
    if not mirror:
        return []
    names = {file for forms in _entry(name).forms.values() for form in forms for file in form}
    paths = (_mirror_folder(name, mirror) / file for file in sorted(names))
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (never raises)


def how_to_supply(name: str, mirror: PathLike | None, group: str = "default") -> str:
    """Sentences that say which files to put where."""
    entry = _entry(name)
    first, *others = (" and ".join(form) for form in entry.forms[group])
    files = f"{first} (or {', or '.join(others)})" if others else first
    if mirror:
        place = f"{_mirror_folder(name, mirror)}/"
    else:
        place = f"DIR/{name}/ and set TAILWISE_DATA=DIR"
    return f"To supply {entry.title}, put {files} in {place}. {entry.note}".strip()


def paths(name: str, group: str, files: Files) -> list[Path]:
    """The paths of fetched files in the catalogue's order, with training before test."""
    form = _complete_form(_entry(name).forms[group], files)
    if form is None:
        raise TailwiseError(f"The {group} files of {name} are not among {', '.join(files)}.")
    return [Path(files[file]["path"]) for file in form]


def group_of(split: str) -> str:
    """The group of files that a split is read from."""
    return "xc" if split in _XC_SPLITS else "default"


def load(name: str, split: str, files: Files) -> Dataset:
    """Read one split from the files that `fetch` found, and check its shape."""
    entry = _entry(name)
    if entry.kind != "labels":
        raise TailwiseError(f"{entry.title} holds ratings, not rows with features and labels.")
    if split not in entry.splits:
        raise unknown_name(f"{name} split", split, entry.splits)
    found = paths(name, group_of(split), files)
    from tailwise.data.download import BadFile

    try:
        dataset = _read(name, split, found)
        _check_counts(dataset, entry.shape)
    except BadFile as error:
        raise file_error(found[0], f"not {entry.title}: {error}. {entry.note}".strip()) from None
    return replace(dataset, synthetic=entry.synthetic)


def _read(name: str, split: str, found: Sequence[Path]) -> Dataset:
    from tailwise.data import read
    from tailwise.data.archive import read_archive

    if members := CATALOGUE[name].files.get(found[0].name, Source()).members:
        return read_archive(found[0], members)
    if split != "default":
        return read.read_xc_splits(found[0], found[1], found[2], _XC_SPLITS.index(split))
    if name == "citeulike-t":
        return read.read_citeulike(*found)
    return read.read_dataset(*found)


def _entry(name: str) -> Entry:
    if name not in CATALOGUE:
        raise unknown_name("data set", name, CATALOGUE)
    return CATALOGUE[name]


def _mirror_folder(name: str, mirror: PathLike) -> Path:
    return Path(mirror, name).expanduser().absolute()


def _complete_form(
    forms: Sequence[Sequence[str]], present: Mapping[str, Any]
) -> Sequence[str] | None:
    return next((form for form in forms if all(file in present for file in form)), None)


def _from_mirror(entry: Entry, path: Path) -> dict[str, str]:
    try:
        digest = _verify(entry, path.name, path)
    except (TailwiseError, OSError) as error:
        raise file_error(path, f"the mirror's copy cannot be used: {error}.") from None
    return {"path": str(path), "sha256": digest, "origin": "mirror"}


def _from_web(name: str, path: Path, bases: Sequence[str]) -> dict[str, str]:
    from tailwise.data.download import BadFile, download

    entry = CATALOGUE[name]
    source = entry.files.get(path.name, Source())
    check = partial(_verify, entry, path.name)
    if path.is_file():
        with suppress(BadFile):
            return {"path": str(path), "sha256": check(path), "origin": "earlier download"}
        path.unlink()
    addresses = [f"{base.rstrip('/')}/{name}/{path.name}" for base in bases] or source.addresses
    if not addresses:
        raise TailwiseError(f"{path.name} is not in the mirror, and has no address.")
    try:
        origin, digest = download(addresses, path, check, source.size)
    except (BadFile, OSError) as error:
        raise TailwiseError(f"Could not download {path.name}. {error}.") from None
    return {"path": str(path), "sha256": digest, "origin": origin}


def _verify(entry: Entry, file: str, path: Path) -> str:
    """The SHA-256 of `path`, if it passes for the entry's `file`."""
    from tailwise.data.download import verify

    source = entry.files.get(file, Source())
    digest = verify(path, source.size, source.sha256, source.git_blob)
    if source.members:
        from tailwise.data.archive import read_archive

        _check_counts(read_archive(path, source.members), {**entry.shape, **source.counts})
    return digest


def _check_counts(dataset: Dataset, expected: Mapping[str, int]) -> None:
    from tailwise.data.download import BadFile

    found = {
        "training rows": len(dataset.train),
        "test rows": len(dataset.test),
        "features": dataset.train.X.shape[1],
        "labels": dataset.train.Y.shape[1],
        "training non-zeros": dataset.train.X.nnz,
        "training positives": dataset.train.Y.nnz,
    }
    for what, count in expected.items():
        if found[what] != count:
            raise BadFile(f"it has {found[what]:,} {what}, not {count:,}")
