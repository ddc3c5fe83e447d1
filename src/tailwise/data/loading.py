"""Read a catalogue's data set from the files that were fetched for it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tailwise.data.entries import XC_SPLITS, Entry, Files, Source, entry_of, group_of, paths
from tailwise.data.verify import BadFile, check_counts
from tailwise.errors import TailwiseError, file_error, unknown_name

if TYPE_CHECKING:
    from tailwise.data.dataset import Dataset
    from tailwise.data.ratings import Ratings


def load(name: str, split: str, files: Files) -> Dataset:
    """Read one split from the files that `fetch` found, and check its shape."""
    entry = entry_of(name)
    if entry.kind != "labels":
        raise TailwiseError(f"{entry.title} holds ratings, not rows with features and labels.")
    if split not in entry.splits:
        raise unknown_name(f"{name} split", split, entry.splits)
    found = paths(name, group_of(split), files)
    try:
        dataset = _read(entry, split, found)
        check_counts(dataset, _expected(entry, split))
    except BadFile as error:
        raise file_error(found[0], f"not {entry.title}: {error}. {entry.note}".strip()) from None
    schema = replace(dataset.schema, tail_fraction=entry.tail_fraction)
    return replace(dataset, schema=schema, synthetic=entry.synthetic)


def load_ratings(name: str, files: Files) -> Ratings:
    """Read a set of ratings from the files that `fetch` found."""
    from tailwise.data.ratings import read_coat, read_yahoo

    entry = entry_of(name)
    if entry.kind != "ratings":
        raise TailwiseError(f"{entry.title} holds rows with features and labels, not ratings.")
    read = {"rating-lines": read_yahoo, "rating-matrix": read_coat}[entry.format]
    return read(*paths(name, "default", files))


def _expected(entry: Entry, split: str) -> dict[str, int]:
    """Return the counts that a split must have. Only the default shape is known."""
    if split in entry.special_splits:
        return {}
    # Which letters make a word depends a little on Python's version of Unicode.
    return {x: count for x, count in entry.shape.items() if x != "features" or not entry.is_corpus}


def _read(entry: Entry, split: str, found: list[Path]) -> Dataset:
    from tailwise.data import read
    from tailwise.data.archive import read_archive

    if entry.is_corpus:
        from tailwise.data.corpora import read_corpus

        return read_corpus(entry, split, found)
    if members := entry.files.get(found[0].name, Source()).members:
        return read_archive(found[0], members, {})
    if split != "default":
        return read.read_xc_splits(found[0], found[1], found[2], XC_SPLITS.index(split))
    if entry.format == "citeulike":
        return read.read_citeulike(*found)
    return read.read_dataset(*found)
