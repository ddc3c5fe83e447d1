"""A scorer for choosing settings with scikit-learn's searches."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from tailwise.base.inputs import label_matrix
from tailwise.data.dataset import Rows, as_features
from tailwise.data.lists import from_lists
from tailwise.errors import TailwiseError
from tailwise.metrics.hits import hit_matrix


def tail_scorer(k: int = 5) -> Callable[[Any, Any, Any], float]:
    """A `scoring=` for scikit-learn's searches: P@k, from 0 to 1, within the tail.

    The tail is that of each fold's own training rows. The estimator is a tailwise method, alone or
    at the end of a `Pipeline`.
    """
    if k < 1:
        raise TailwiseError(f"k must be at least 1, not {k}.")
    return partial(_tail_precision, k=k)


def _tail_precision(estimator: Any, X: Any, y: Any, k: int) -> float:
    while isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        estimator = estimator[-1]
    rows = Rows(as_features(X), label_matrix(from_lists(y, estimator.schema_.label_names)[0]))
    ranking = estimator.top_k(X, k, "tail")
    return float(hit_matrix(rows.Y, ranking.suggested).sum(axis=1).mean() / k)
