"""The jobs that store one split as prepared `data`, with a `summary` of its size and files."""

from __future__ import annotations

from dataclasses import asdict, replace

from tailwise.base.stages import Size
from tailwise.data import loading
from tailwise.data.dataset import Dataset
from tailwise.data.entries import CATALOGUE, group_of
from tailwise.data.formats.options import check_options
from tailwise.data.label_text import with_label_text, without_label_text
from tailwise.data.ratings import Ratings, simulate_ratings
from tailwise.data.read import describe_reading, read_dataset
from tailwise.data.synthetic import make_shaped
from tailwise.errors import TailwiseError
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.downloading import files_of
from tailwise.pipeline.records import read_record, write_record
from tailwise.text.labels import LabelTexts


def prepare_own(own: Config, data: str, summary: str) -> str:
    """Read a user's files, and say how they were read."""
    others = {key: own[key] for key in own.keys() - {"split_seed", "options", "synthetic"}}
    dataset = read_dataset(seed=own.get("split_seed", 0), **others, **own.get("options", {}))
    _store(replace(dataset, synthetic=own.get("synthetic", False)), {}, data, summary)
    origin = "" if own.get("test") else ", which were held out of the same file"
    return f"{describe_reading(dataset)}\nThe test has {len(dataset.test):,} more rows{origin}."


def prepare_listed(
    dataset: str,
    split: str,
    found: str,
    sources: Config,
    data: str,
    summary: str,
    label_text: str | bool | None,
    options: Config,
) -> str:
    """Read a catalogue data set, whose files the record `found` describes.

    `label_text` is a file, read with `options`, that replaces the set's own label text. False
    removes that text.
    """
    origins = read_record(found)
    files = files_of(dataset, group_of(split), sources, found)  # They may have moved since.
    for name in files.keys() & origins:
        files[name]["origin"] = origins[name]["origin"]
    if CATALOGUE[dataset].kind == "ratings":
        _store(loading.load_ratings(dataset, files), files, data, summary)
        return ""
    loaded = loading.load(dataset, split, files)
    schema = replace(loaded.schema, options=loaded.schema.options | check_options(options))
    loaded = replace(loaded, schema=schema)
    loaded = (
        without_label_text(loaded) if label_text is False else with_label_text(loaded, label_text)
    )
    _store(loaded, files, data, summary)
    return describe_reading(loaded) if loaded.schema.vocabulary_notes else ""


def prepare_generated(shape: str | Config, data: str, summary: str) -> None:
    """Synthetic data of a named shape, or simulated ratings of a size."""
    made = make_shaped(shape) if isinstance(shape, str) else simulate_ratings(**shape)
    _store(made, {}, data, summary)


def _store(content: Dataset | Ratings, files: Config, data: str, summary: str) -> None:
    """Write the prepared `data`, and a `summary` of its size and of where its `files` came from."""
    origins = {name: {key: files[name][key] for key in ("sha256", "origin")} for name in files}
    write_record(summary, {"size": asdict(_size(content)), "files": origins})
    content.save(data)


def _size(data: Dataset | Ratings) -> Size:
    if isinstance(data, Ratings):
        (users, items), count = data.chosen.shape, data.chosen.nnz
        return Size(users, items, items, count, count, users)
    X, Y = data.train.X, data.train.Y
    if len(data.train) < 3 or len(data.test) == 0:
        raise TailwiseError(
            f"A run needs at least 3 training rows and 1 test row, but there are "
            f"{len(data.train)} and {len(data.test)}."
        )
    named = int(LabelTexts.of(data.schema).given.sum())
    characters = sum(map(len, data.train.texts or ()))
    return Size(X.shape[0], X.shape[1], Y.shape[1], X.nnz, Y.nnz, len(data.test), named, characters)
