"""Read data sets from files of any supported format. docs/formats.md describes the formats."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise._files import PathLike
from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.formats import align, citeulike, splits
from tailwise.data.formats.companions import companions
from tailwise.data.formats.content import Content
from tailwise.data.formats.load import checked, load
from tailwise.data.formats.options import OPTIONS, Options, check_options
from tailwise.data.split import split_rows
from tailwise.errors import TailwiseError, file_error

__all__ = [
    "OPTIONS",
    "companions",
    "describe_reading",
    "read_citeulike",
    "read_dataset",
    "read_like",
    "read_training",
    "read_truth",
    "read_xc_splits",
]


def read_dataset(
    train: PathLike,
    test: PathLike | None = None,
    *,
    train_labels: PathLike | None = None,
    test_labels: PathLike | None = None,
    test_share: float = 0.2,
    seed: int = 0,
    label_text: PathLike | None = None,
    filter_pairs: PathLike | None = None,
    **options: Any,
) -> Dataset:
    """Read training and test rows over the same columns.

    Without `test`, a file's own test part is used, or else a random `test_share` of its rows.
    `train_labels` and `test_labels` name the label files of a feature and label pair.
    `options` settle what cannot be detected; `OPTIONS` lists them.
    """
    dataset = _parts(train, test, train_labels, test_labels, test_share, seed, options)
    if label_text is not None or filter_pairs is not None:
        raise TailwiseError("`label_text` and `filter_pairs` are not read yet.")
    return dataset


def describe_reading(dataset: Dataset) -> str:
    """How the data set's files were read."""
    return "\n".join(f"{name}: {value!r}" for name, value in dataset.schema.options.items())


def _parts(
    train: PathLike,
    test: PathLike | None,
    train_labels: PathLike | None,
    test_labels: PathLike | None,
    test_share: float,
    seed: int,
    options: dict[str, Any],
) -> Dataset:
    given = check_options(options)
    first = _complete(load(train, train_labels, Options(**given)))
    if test is not None:
        second = load(test, test_labels, _second_options(first, given))
        return join_parts(first, _complete(second.test or second), given)
    if test_labels is not None:
        raise TailwiseError("`test_labels` needs `test`, the file of the same rows' features.")
    if first.test:
        return join_parts(first, _complete(first.test), given)
    if not 0 < test_share < 1:
        raise TailwiseError(f"The test share must be above 0 and below 1, not {test_share}.")
    kept, held_out = split_rows(first.any_columns.rows, test_share, seed)
    return join_parts(first.take(kept), first.take(held_out), given)


def read_truth(
    train: PathLike,
    test: PathLike,
    *,
    train_labels: PathLike | None = None,
    test_labels: PathLike | None = None,
    **options: Any,
) -> Dataset:
    """The labels of `read_dataset`, which is all that evaluation needs. `X` has no columns.

    Either file may hold labels alone.
    """
    given = check_options(options)
    first = _labelled(load(train, train_labels, Options(**given), for_labels=True))
    # After a training file with both, a lone matrix is more likely features that lack labels.
    apart = not (first.features and first.labels and first.features.path == first.labels.path)
    second = load(test, test_labels, _second_options(first, given), for_labels=apart)
    second = _labelled(second.test or second)
    return join_parts(replace(first, features=None), replace(second, features=None), given)


def read_training(
    path: PathLike, labels: PathLike | None = None, **options: Any
) -> tuple[Rows, Schema]:
    """All rows of a file, or its training part if it has two, and what their columns mean."""
    given = check_options(options)
    return training_rows(_complete(load(path, labels, Options(**given))), None, given)


def read_like(
    path: PathLike,
    schema: Schema,
    n_features: int,
    n_labels: int,
    labels: PathLike | None = None,
    **options: Any,
) -> Rows:
    """Later rows for a model, labelled or not: all of a file, or its test part if it has two.

    Features that training never saw are dropped. Labels that it never saw make `Y` wider.
    """
    lasting = {k: v for k, v in schema.options.items() if k in ("feature_base", "label_base")}
    chosen = Options(**lasting | check_options(options), like=schema)
    content = load(path, labels, chosen)
    content = _with_features(content.test or content)
    return _rows_like(content, schema, n_features, n_labels, chosen)[0]


def read_xc_splits(data: PathLike, train_ids: PathLike, test_ids: PathLike, column: int) -> Dataset:
    """One of the XC repository's splits: `column`, counted from 0, of its two files of rows."""
    content = _complete(load(data, None, Options()))
    train, test = splits.read_split(
        Path(train_ids), Path(test_ids), column, content.any_columns.rows
    )
    return join_parts(content.take(train), content.take(test), {})


def read_citeulike(mult: PathLike, tag_item: PathLike, tags: PathLike) -> Dataset:
    """CiteULike's articles and tags. It has no split of its own, so every fifth row is for test."""
    content = checked(citeulike.read_files(Path(mult), Path(tag_item), Path(tags)), Options())
    fifth = np.arange(content.any_columns.rows) % 5 == 4
    return join_parts(content.take(np.flatnonzero(~fifth)), content.take(np.flatnonzero(fifth)), {})


def training_rows(
    train: Content, test: Content | None, given: dict[str, Any]
) -> tuple[Rows, Schema]:
    """The rows of `train` and their schema. `test` has a say only in the base and width of ids."""
    options = Options(**given)
    schema = Schema(label_base=options.label_base or 0, options=train.found | given)
    n_features = n_labels = 0
    if train.features:
        names, base, n_features = align.feature_space(
            train.features, test.features if test else None, options
        )
        text = names is not None and not train.features.stated
        schema = replace(schema, feature_names=names, feature_base=base, text=text)
        if train.features.stated:
            schema.options["feature_count"] = n_features
    if train.labels:
        names, n_labels = align.label_space(train.labels, options)
        schema = replace(schema, label_names=names)
    return _rows_like(train, schema, n_features, n_labels, options)[0], schema


def join_parts(train: Content, test: Content, given: dict[str, Any]) -> Dataset:
    """A data set of two parts whose columns are lined up."""
    first, schema = training_rows(train, test, given)
    second, names = _rows_like(test, schema, first.X.shape[1], first.Y.shape[1], Options(**given))
    first.Y.resize(len(first), second.Y.shape[1])
    return Dataset(first, second, replace(schema, label_names=names))


def _rows_like(
    content: Content, schema: Schema, n_features: int, n_labels: int, options: Options
) -> tuple[Rows, list[str] | None]:
    X, Y = (sparse.csr_array((content.any_columns.rows, n)) for n in (n_features, n_labels))
    names = schema.label_names
    if content.features:
        X = align.features_like(content.features, schema, n_features, options)
    if content.labels:
        Y, names = align.labels_like(content.labels, schema, n_labels)
    return Rows(as_features(X), as_labels(Y), content.ids, content.texts), names


def _second_options(first: Content, given: dict[str, Any]) -> Options:
    features, labels = (part.names if part else None for part in (first.features, first.labels))
    like = Schema(label_names=labels, feature_names=features, options=first.found | given)
    return Options(**given, like=like)


def _complete(content: Content) -> Content:
    return _labelled(_with_features(content))


def _with_features(content: Content) -> Content:
    if content.features is None:
        cause = "it holds labels but no features. Give the feature file, and this as its labels."
        raise file_error(content.any_columns.path, cause)
    return content


def _labelled(content: Content) -> Content:
    if content.labels is None:
        raise file_error(content.any_columns.path, f"no labels were found. {content.advice}")
    return content
