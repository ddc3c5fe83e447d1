"""The jobs that store one split as prepared `data`, with the `status` that planning needs."""

from __future__ import annotations

from dataclasses import asdict, replace

import numpy as np

from tailwise.base.stages import Size
from tailwise.data import loading
from tailwise.data.dataset import Dataset
from tailwise.data.entries import CATALOGUE
from tailwise.data.formats.options import check_options
from tailwise.data.label_text import with_label_text, without_label_text
from tailwise.data.ratings import Ratings, simulate_ratings
from tailwise.data.read import describe_reading, read_dataset
from tailwise.data.split import split_labels
from tailwise.data.synthetic import make_shaped
from tailwise.errors import TailwiseError
from tailwise.pipeline import Config
from tailwise.pipeline.records import read_record, write_record
from tailwise.text.label_sets import unseen_labels
from tailwise.text.labels import LabelTexts
from tailwise.text.pretrained import estimated_tokens
from tailwise.text.shards import digest_of, texts_to_encode
from tailwise.utils.files import sha256


def prepare_own(own: Config, data: str, status: str) -> str:
    """Read a user's files, and say how they were read."""
    others = {key: own[key] for key in own.keys() - {"split_seed", "options", "synthetic"}}
    dataset = read_dataset(seed=own.get("split_seed", 0), **others, **own.get("options", {}))
    _store(replace(dataset, synthetic=own.get("synthetic", False)), {}, data, status)
    origin = "" if own.get("test") else ", which were held out of the same file"
    return f"{describe_reading(dataset)}\nThe test has {len(dataset.test):,} more rows{origin}."


def prepare_listed(
    dataset: str,
    split: str,
    found: str,
    data: str,
    status: str,
    label_text: str | bool | None = None,
    options: Config | None = None,
) -> str:
    """`label_text`, read with `options`, takes the place of the set's own. False takes it away."""
    files = read_record(found)
    if CATALOGUE[dataset].kind == "ratings":
        _store(loading.load_ratings(dataset, files), files, data, status)
        return ""
    loaded = loading.load(dataset, split, files)
    schema = replace(loaded.schema, options=loaded.schema.options | check_options(options or {}))
    loaded = replace(loaded, schema=schema)
    loaded = (
        without_label_text(loaded) if label_text is False else with_label_text(loaded, label_text)
    )
    _store(loaded, files, data, status)
    return describe_reading(loaded) if loaded.schema.vocabulary_notes else ""


def prepare_generated(shape: str | Config, data: str, status: str) -> None:
    """Synthetic data of a named shape, or simulated ratings of a size."""
    made = make_shaped(shape) if isinstance(shape, str) else simulate_ratings(**shape)
    _store(made, {}, data, status)


def _store(content: Dataset | Ratings, files: Config, data: str, status: str) -> None:
    if isinstance(content, Ratings):
        (users, items), count = content.chosen.shape, content.chosen.nnz
        summary = {"size": asdict(Size(users, items, items, count, count, users))}
    else:
        summary = _summary(content)
    content.save(data)
    origins = {name: {key: files[name][key] for key in ("sha256", "origin")} for name in files}
    write_record(status, summary | {"sha256": sha256(data), "files": origins})


def _summary(data: Dataset) -> Config:
    X, Y = data.train.X, data.train.Y
    if len(data.train) < 3 or len(data.test) == 0:
        raise TailwiseError(
            f"A run needs at least 3 training rows and 1 test row, but there are "
            f"{len(data.train)} and {len(data.test)}."
        )
    split = split_labels(data.train.label_counts)
    named = int(LabelTexts.of(data.schema).given.sum())
    characters = sum(map(len, data.train.texts or ()))
    size = Size(X.shape[0], X.shape[1], Y.shape[1], X.nnz, Y.nnz, len(data.test), named, characters)
    seen = len(split.head) + len(split.tail)
    summary = {"size": asdict(size), "seen_labels": seen, "text": data.schema.text}
    by_count = np.unique(data.train.label_counts, return_counts=True)
    summary["labels_by_count"] = [each.tolist() for each in by_count]
    summary["unseen_labels"] = len(unseen_labels(data))
    return summary | {"texts": _encodable(data) if named and data.train.texts else None}


def _encodable(data: Dataset) -> Config:
    texts = texts_to_encode(data)
    tokens = sum(map(estimated_tokens, texts))
    return {"sha256": digest_of(texts), "count": len(texts), "tokens": tokens}
