"""Fit a method without one fold of its rows, to get out-of-fold scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tailwise.base.fitting import fit
from tailwise.base.method import Method
from tailwise.data.dataset import Rows, Schema, as_features
from tailwise.data.split import fraction_for_part


def fit_without(method: Method, rows: Rows, fold: np.ndarray) -> tuple[Method, Rows, Rows]:
    """Fit a copy of `method` without `fold`. Return it, its training rows and the fold's rows.

    `training.begin` must have been called on `method` with all `rows`.
    """
    train, held_out = rows.take(np.setdiff1d(np.arange(len(rows)), fold)), rows.take(fold)
    train, held_out = with_known_words(train, held_out, method.schema_)
    fraction = fraction_for_part(method.counts, method.label_split.fraction, train.label_counts)
    model = method.with_best_params().with_params(verbose=False, tail_fraction=fraction)
    fit(model, train, method.schema_)
    return model, train, held_out


def with_known_words(train: Rows, held_out: Rows, schema: Schema) -> Iterator[Rows]:
    """Yield both sets of rows without the words that reading `train` alone would have dropped.

    The held-out rows then lose their unknown words, just as a new text does.
    """
    in_rows = np.bincount(train.X.indices, minlength=train.X.shape[1]) if schema.text else None
    for rows in (train, held_out):
        if in_rows is not None:
            X = rows.X.copy()
            X.data *= in_rows[X.indices] >= (schema.options.get("min_word_rows") or 1)
            rows = replace(rows, X=as_features(X))
        yield rows
