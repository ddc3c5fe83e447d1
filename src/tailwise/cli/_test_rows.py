"""Read the labelled rows on which a command judges saved models."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tailwise.base.assessment import training_rows
from tailwise.base.columns import Batch
from tailwise.base.method import Method
from tailwise.cli import _shared
from tailwise.data.dataset import Dataset
from tailwise.data.filtering import with_filter
from tailwise.data.read import read_test_like
from tailwise.errors import file_error


def add_arguments(parser: _shared.Flags, *, required: bool = False) -> None:
    parser.add_argument("--test", required=required, metavar="FILE", help="Rows with true labels.")
    parser.add_argument("--test-labels", metavar="FILE", help="Their labels, if they are apart.")
    parser.add_argument(
        "--keep-training-rows",
        action="store_true",
        help="Judge a model on rows that it was fitted on too, though they flatter it.",
    )


def read_for(
    models: Sequence[tuple[str, Method]], arguments: Namespace, filter_pairs: str | None = None
) -> list[Dataset]:
    """The rows in the columns of each model, less those that any of them was fitted on.

    The `models` come with their paths.
    """
    path, options = arguments.test, _shared.reader_options(arguments)
    found, fitted = [], []
    for name, model in models:
        like = model.schema_, model.n_features_in_, model.label_counts_
        data = read_test_like(path, *like, arguments.test_labels, **options)
        found.append(with_filter(data, filter_pairs))
        if len(data.test) != len(found[0].test):
            raise file_error(path, "the two models read different rows of it. Set `where`.")
        if not arguments.keep_training_rows:
            fitted.append(_training_rows(name, model, data, path))
    if not np.any(fitted):
        return found
    if not (kept := np.flatnonzero(~np.any(fitted, axis=0))).size:
        raise file_error(
            path,
            "a model was fitted on all of its rows, so they cannot show how good it is. Give rows "
            "that are new to it, or add --keep-training-rows.",
        )
    return [_with_rows(data, kept) for data in found]


def _with_rows(data: Dataset, kept: np.ndarray) -> Dataset:
    filtered = None if data.filtered is None else data.filtered[kept]
    return replace(data, test=data.test.take(kept), filtered=filtered)


def _training_rows(name: str, model: Method, data: Dataset, path: str) -> np.ndarray:
    fitted = training_rows(model, Batch.of(data.test))
    if model.columns_.row_hashes is None:
        _shared.note(f"{name} did not record its training rows. Make sure that these are new.")
    elif fitted.any() and not fitted.all():
        _shared.note(
            f"{path}: {name} was fitted on {fitted.sum():,} of its {len(fitted):,} rows, so those "
            "are left out."
        )
    return fitted
