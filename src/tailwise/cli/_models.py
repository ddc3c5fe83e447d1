"""Open a saved model, and turn a command's flags into a request and into rows to test it on."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tailwise.base.assessment import training_rows
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.label_sets import label_ids
from tailwise.base.loading import open_model
from tailwise.base.suggestions import Request, check_request
from tailwise.cli import _shared
from tailwise.data.dataset import Dataset
from tailwise.data.filtering import with_filter
from tailwise.data.read import read_test_like
from tailwise.errors import TailwiseError, file_error


def open_with_threads(path: str, threads: int) -> Estimator:
    model = open_model(path).set_params(n_jobs=threads)
    model.check_settings()
    return model


def request_for(model: Estimator, arguments: Namespace) -> Request:
    """Return what the flags ask for, after checking that the model can give it."""
    if arguments.k < 1:
        raise TailwiseError(f"--k must be at least 1, not {arguments.k}.")
    request = Request(arguments.k, arguments.labels, arguments.threshold, arguments.rule)
    check_request(model, request)
    label_ids(model, request.labels)  # Refuses labels that the method cannot rank.
    if arguments.precision is None and not arguments.best_f1:
        return request
    if request.rule:
        raise TailwiseError(
            "`rule` changes which labels are suggested, so a threshold cannot be chosen for it. "
            "Set `threshold` yourself, and check the result with `tailwise rules`."
        )
    threshold, precision, recall = model.threshold_for(arguments.precision, *request[:2])
    _shared.note(
        f"Threshold {threshold:.4g}: on the validation rows, precision {precision:.3f} and "
        f"recall {recall:.3f}."
    )
    return request._replace(threshold=threshold)


def read_test_rows(
    models: Sequence[tuple[str, Estimator]], arguments: Namespace, filter_pairs: str | None = None
) -> list[Dataset]:
    """Read --test into the columns of each model, without the rows that any was trained on.

    Each of the `models` comes with its path, for messages.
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


def _training_rows(name: str, model: Estimator, data: Dataset, path: str) -> np.ndarray:
    fitted = training_rows(model, Batch.of(data.test))
    if model.columns_.row_hashes is None:
        _shared.note(f"{name} did not record its training rows. Make sure that these are new.")
    elif fitted.any() and not fitted.all():
        _shared.note(
            f"{path}: {name} was fitted on {fitted.sum():,} of its {len(fitted):,} rows, so those "
            "are left out."
        )
    return fitted
