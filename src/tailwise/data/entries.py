"""What the catalogue knows of each data set, from catalogue.yaml and $TAILWISE_CATALOGUE."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

import yaml

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.data.verify import COUNTS
from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.utils.files import PathLike

#: What `fetch` found: for each file's name, its `path`, `sha256` and `origin`.
Files = dict[str, dict[str, str]]

XC_SPLITS = tuple(f"xc{number}" for number in range(1, 11))

#: The formats of `tailwise.data.corpora`, each with the splits that it has besides the default.
_CORPORA = {
    "tib-sid": ("dev", "with-dev"),
    "gutenberg": (),
    "eurlex-titles": ("thesaurus",),
    "eurlex57k": ("dev", "with-dev"),
    "xc-titles": (),
}
_LABEL_SETS = "frequent", "few-shot", "unseen"
#: The kind of data that each format holds. The first format of a kind is its default.
_KINDS = {
    "train-test": "labels",  # Two files of any type that `read_dataset` reads.
    "citeulike": "labels",  # CiteULike's three files.
    **dict.fromkeys(_CORPORA, "labels"),
    "rating-lines": "ratings",  # The layout of Yahoo! R3.
    "rating-matrix": "ratings",  # The layout of Coat.
}


@dataclass(frozen=True)
class Source:
    """Where one file can be downloaded, and how it is checked."""

    addresses: Sequence[str] = ()
    size: int | None = None
    sha256: str | None = None
    git_blob: str | None = None
    #: For a `.tar.gz` of SciPy matrices: the paths of the four, and counts to check (see `COUNTS`).
    members: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)

    @property
    def has_checksum(self) -> bool:
        """Whether any wrong byte would be noticed. An archive carries gzip's own checksum."""
        return bool(self.sha256 or self.git_blob or self.members)


@dataclass(frozen=True)
class Entry:
    """One data set of the catalogue. The fields are the keys of its entry in a YAML file."""

    #: What reports call the data set, and whom they credit for it.
    title: str
    credit: str
    #: For each group of splits (`default`, `xc` or `thesaurus`), alternative lists of file names,
    #: with training before test. Any complete list in the mirror is used, or else the first list
    #: is downloaded. `xc` lists the data file and the two files of the ten splits' row numbers.
    forms: Mapping[str, Sequence[Sequence[str]]]
    files: Mapping[str, Source] = field(default_factory=dict)
    #: How the `default` files are read, unless they are an archive with `members`: see `_KINDS`.
    format: str = "train-test"
    #: Whether the files are taken from the mirror only, and never downloaded.
    user_supplied: bool = False
    #: The share of the labels that form the tail.
    tail_fraction: float = 0.5
    #: The constants A and B of the JPV propensity model.
    jpv: tuple[float, float] = (USUAL_A, USUAL_B)
    #: The numbers of `training rows`, `test rows`, `features` and `labels`. Data of another shape
    #: is refused.
    shape: Mapping[str, int] = field(default_factory=dict)
    #: For a corpus of raw text: the SHA-256 of its `labels` and of its `texts`, from whichever
    #: files they were read. An error about either shows the checksum that was found.
    content: Mapping[str, str] = field(default_factory=dict)
    #: The training rows' non-zero features and positive labels, or 0 if unknown. They serve to
    #: estimate a run's cost before any download, and never to refuse a file.
    nonzeros: int = 0
    positives: int = 0
    #: The data set whose files it shares, and whose folder holds them.
    files_of: str = ""
    #: For a corpus: keep only the counts of so many of its commonest words, and no text.
    words: int = 0
    #: Further label sets that every method ranks: any of `_LABEL_SETS`.
    label_sets: Sequence[str] = ()
    #: Advice that is added to errors about the files.
    note: str = ""
    #: Whether the data is generated, so that reports say so.
    synthetic: bool = False

    def __post_init__(self) -> None:
        if self.format not in _KINDS:
            raise unknown_name("format", self.format, _KINDS)
        for counts in (self.shape, *(source.counts for source in self.files.values())):
            for what in counts.keys() - COUNTS.keys():
                raise unknown_name("count", what, COUNTS)
        for what in self.content.keys() - {"labels", "texts"}:
            raise unknown_name("content", what, ["labels", "texts"])
        for labels in set(self.label_sets) - set(_LABEL_SETS):
            raise unknown_name("label set", labels, _LABEL_SETS)

    @property
    def kind(self) -> str:
        """`labels`, or `ratings` for the bias-controlled experiment."""
        return _KINDS[self.format]

    @property
    def is_corpus(self) -> bool:
        return self.format in _CORPORA

    @property
    def has_text(self) -> bool:
        """Whether it is a corpus that keeps its rows' and its labels' text."""
        return self.is_corpus and not self.words

    @property
    def splits(self) -> tuple[str, ...]:
        return ("default", *self.resplits, *self.special_splits)

    @property
    def resplits(self) -> tuple[str, ...]:
        """Further random splits of the same rows, over which results may be averaged."""
        return XC_SPLITS if "xc" in self.forms else ()

    @property
    def special_splits(self) -> tuple[str, ...]:
        """Splits that each serve a purpose of their own, and are no repeats of the default."""
        return _CORPORA.get(self.format, ())

    def complete_form(self, group: str, present: Container[str]) -> Sequence[str] | None:
        """Return the group's first list of files that are all present, if there is one.

        A corpus prefers its last list, since the derived tables are much quicker to read.
        """
        forms = self.forms[group][:: -1 if self.is_corpus else 1]
        return next((form for form in forms if all(file in present for file in form)), None)


def read_catalogue(
    path: PathLike, replaced: Mapping[str, Entry] = MappingProxyType({})
) -> dict[str, Entry]:
    """Read a YAML file of entries.

    An entry may give a `kind`, `labels` (the default) or `ratings`, and leave out its `format`. It
    then has the format of the `replaced` entry of the same name and kind, or else the kind's
    default.
    """

    def entry(name: str, keys: dict[str, Any]) -> Entry:
        kind = keys.pop("kind", "labels")
        formats = [format for format in _KINDS if _KINDS[format] == kind]
        if not formats:
            raise unknown_name("kind", kind, set(_KINDS.values()))
        inherits = name in replaced and replaced[name].kind == kind
        keys.setdefault("format", replaced[name].format if inherits else formats[0])
        files = {file: Source(**known) for file, known in keys.pop("files", {}).items()}
        return Entry(files=files, jpv=tuple(keys.pop("jpv", Entry.jpv)), **keys)

    try:
        entries = yaml.safe_load(Path(path).read_text(encoding="utf-8"))
        return {name: entry(name, keys) for name, keys in entries.items()}
    except (OSError, yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise file_error(path, f"cannot be read as a catalogue ({error}).") from None


CATALOGUE = read_catalogue(Path(__file__).with_name("catalogue.yaml"))
if _more := os.environ.get("TAILWISE_CATALOGUE"):
    CATALOGUE |= read_catalogue(_more, CATALOGUE)


def entry_of(name: str) -> Entry:
    if name not in CATALOGUE:
        raise unknown_name("data set", name, CATALOGUE)
    return CATALOGUE[name]


def folder_of(name: str) -> str:
    """The name of its files' folder, in a mirror and among the downloads."""
    return entry_of(name).files_of or name


def paths(name: str, group: str, files: Files) -> list[Path]:
    """The paths of fetched files in the catalogue's order, with training before test."""
    form = entry_of(name).complete_form(group, files)
    if form is None:
        raise TailwiseError(f"The {group} files of {name} are not among {', '.join(files)}.")
    return [Path(files[file]["path"]) for file in form]


def group_of(split: str) -> str:
    """The group of files that a split is read from."""
    return "xc" if split in XC_SPLITS else split if split == "thesaurus" else "default"
