"""A scorer for choosing settings with scikit-learn's searches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from tailwise.base.inputs import label_matrix
from tailwise.data.dataset import Rows, as_features
from tailwise.data.lists import from_lists
from tailwise.errors import TailwiseError
from tailwise.metrics.hits import hit_matrix


@dataclass(frozen=True)
class _TailScorer:
    k: int

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        while isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        y = from_lists(y, estimator.schema_.label_names)[0]
        rows = Rows(as_features(X), label_matrix(y))
        ranking = estimator.top_k(X, self.k, "tail")
        return float(hit_matrix(rows.Y, ranking.suggested).sum(axis=1).mean() / self.k)


def tail_scorer(k: int = 5) -> _TailScorer:
    """A `scoring=` for scikit-learn's searches: P@k, from 0 to 1, within the tail.

    The tail is that of each fold's own training rows. The estimator is a tailwise method, alone or
    at the end of a `Pipeline`.
    """
    if k < 1:
        raise TailwiseError(f"k must be at least 1, not {k}.")
    return _TailScorer(k)
