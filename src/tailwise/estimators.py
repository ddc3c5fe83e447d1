"""The methods as scikit-learn estimators, and a scorer for choosing their settings.

Importing scikit-learn takes longer than most jobs of the workflow compute, so the methods do not
import it. Each public class is a method with scikit-learn's base class and input checks mixed in.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tailwise._files import PathLike
from tailwise.data.dataset import Rows, as_features
from tailwise.data.read import read_like
from tailwise.errors import TailwiseError
from tailwise.methods._base import Method, open_model
from tailwise.methods._input import label_matrix
from tailwise.methods._registry import method_class
from tailwise.metrics.hits import hit_matrix


class _Estimator(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _features(self, X: Any, *, fitting: bool) -> sparse.csr_array:
        checks = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}
        return as_features(validate_data(self, X, reset=fitting, **checks))

    def _require_fit(self) -> None:
        check_is_fitted(self)


@functools.cache
def estimator_class(name: str) -> Any:
    """The public class of the method `name`."""
    method = method_class(name)
    members = {"__module__": "tailwise", "__doc__": method.__doc__}
    return type(method.__name__, (_Estimator, method), members)


def load_model(path: PathLike) -> Method:
    """Open a model that `save`, `tailwise fit` or the workflow wrote, as a fitted estimator."""
    method = open_model(path)
    estimator: Method = estimator_class(method.name)()
    vars(estimator).update(vars(method))
    return estimator


def read_for_model(path: PathLike, model: Method, **options: Any) -> Rows:
    """Read a file, with or without labels, into the columns that `model` was trained on."""
    model._require_fit()
    return read_like(path, model.schema_, model.n_features_in_, len(model.label_counts_), **options)


@dataclass(frozen=True)
class _TailScorer:
    k: int

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        while isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        rows = Rows(as_features(X), label_matrix(y))
        ranking = estimator.top_k(X, self.k, "tail")
        return float(hit_matrix(rows.Y, ranking.labels).sum(axis=1).mean() / self.k)


def tail_scorer(k: int = 5) -> _TailScorer:
    """A `scoring=` for scikit-learn's searches: P@k, from 0 to 1, within the tail.

    The tail is that of each fold's own training rows. The estimator is a tailwise method, alone or
    at the end of a `Pipeline`.
    """
    if k < 1:
        raise TailwiseError(f"k must be at least 1, not {k}.")
    return _TailScorer(k)
