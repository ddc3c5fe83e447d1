"""Prediction rules: reorder a ranking of probabilities to suit another metric than precision.

A rule sees only the labels in the ranking, so give it a deep one, such as `top_k(X, 100)`.
"""

from __future__ import annotations

from ctypes import c_int
from numbers import Integral
from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.native import DOUBLES, INTS, LONGS, SIZE, function
from tailwise.propensity.models import as_propensities, is_number
from tailwise.ranking import Ranking

_MACRO_F, _COVERAGE = 0, 1
_TOLERANCE = 1e-6
_MOST_SWEEPS = 100

_sweep = function(
    "tailwise.propensity._ascent",
    "sweep",
    *(None, INTS, DOUBLES, LONGS, SIZE, LONGS, SIZE, LONGS, SIZE, DOUBLES, DOUBLES, c_int),
)


def plug_in(ranking: Ranking, propensities: Any) -> Ranking:
    """Rank by probability over propensity, which maximises the expected PSP@k for every k."""
    _require_probabilities(ranking)
    chances = _chances(ranking)
    propensities = as_propensities(propensities)
    if ranking.label_set[-1] >= len(propensities):
        raise TailwiseError(
            f"The ranking has label {ranking.label_set[-1]}, "
            f"but there are only {len(propensities)} propensities."
        )
    scores = (chances / propensities[ranking.labels]).astype(np.float32)
    scores[ranking.scores <= ranking.floor] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")
    labels, scores = (np.take_along_axis(each, order, 1) for each in (ranking.labels, scores))
    return Ranking(labels, scores, ranking.label_set)


def optimise_macro_f(ranking: Ranking, k: int = 5, beta: float = 1.0, seed: int = 0) -> Ranking:
    """Put first the `k` labels a row that locally maximise the expected macro-F of all rows."""
    if not (is_number(beta) and beta > 0):
        raise TailwiseError(f"beta must be a number above 0, not {beta!r}.")
    return _ascend(ranking, k, _MACRO_F, beta, seed)


def optimise_coverage(ranking: Ranking, k: int = 5, seed: int = 0) -> Ranking:
    """Put first the `k` labels a row that locally maximise the expected coverage of all rows."""
    return _ascend(ranking, k, _COVERAGE, 1.0, seed)


def _ascend(ranking: Ranking, k: int, objective: int, beta: float, seed: int) -> Ranking:
    _require_probabilities(ranking)
    ranking = ranking.without(ranking.scores <= ranking.floor)  # The candidates must come first.
    # A certain hit could not be taken out of a label's chance of staying uncovered again.
    chances = np.minimum(_chances(ranking), 1 - 1e-9)
    if not isinstance(k, Integral) or k < 1:
        raise TailwiseError(f"k must be a whole number above 0, not {k!r}.")
    labels = np.ascontiguousarray(ranking.labels, np.int32)
    n_rows, depth = labels.shape
    k, width = min(k, depth), int(labels.max(initial=0)) + 1

    def by_label(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[:, : values.shape[1]].ravel(), values.ravel(), width)

    scored = ranking.scored.astype(np.int64)
    if objective == _MACRO_F:
        predicted = by_label(np.arange(k) < scored[:, None])
        totals = np.column_stack(
            [by_label(chances[:, :k]), beta**2 * by_label(chances) + predicted]
        )
    else:
        missed = by_label(np.log1p(-chances[:, :k]))
        totals = np.column_stack([missed, np.exp(missed)])
    totals = totals.astype(np.float64)

    def value() -> float:
        first, second = totals.T
        each = (
            (1 + beta**2) * first / np.maximum(second, 1e-9) if objective == _MACRO_F else -second
        )
        return float(each.sum() / len(ranking.label_set))

    chosen = np.tile(np.arange(k, dtype=np.int64), (n_rows, 1))
    rng = np.random.default_rng(seed)
    for _ in range(_MOST_SWEEPS):
        before, order = value(), rng.permutation(n_rows)
        _sweep(
            labels, chances, scored, depth, order, n_rows, chosen, k, totals, np.empty(k), objective
        )
        if value() - before < _TOLERANCE:
            break
    return _chosen_first(ranking, chosen)


def _chosen_first(ranking: Ranking, chosen: np.ndarray) -> Ranking:
    """The chosen columns and then the rest, each part in its old order. Scores count down."""
    passed_over = np.ones(ranking.labels.shape, bool)
    np.put_along_axis(passed_over, chosen, False, 1)
    labels = np.take_along_axis(ranking.labels, np.argsort(passed_over, kind="stable"), 1)
    countdown = np.arange(labels.shape[1], 0, -1, dtype=np.float32)
    scores = np.where(ranking.scores > ranking.floor, countdown, -np.inf)
    return Ranking(labels, scores, ranking.label_set)


def _require_probabilities(ranking: Ranking) -> None:
    if not isinstance(ranking, Ranking):
        raise TailwiseError(
            "Prediction rules take a Ranking. Make one from a matrix of probabilities with "
            "tailwise.ranking.rank_scores(matrix, probabilities=True)."
        )
    if not ranking.probabilities:
        raise TailwiseError(
            "Prediction rules need probabilities, and this ranking's scores are not. "
            "Use a probabilistic method, such as pooled, or br with the logistic loss."
        )


def _chances(ranking: Ranking) -> np.ndarray:
    """The ranking's probabilities, with 0 for labels without a score."""
    chances = np.where(ranking.scores <= ranking.floor, 0, ranking.scores)
    bad = chances[~((chances >= 0) & (chances <= 1))]
    if bad.size:
        raise TailwiseError(f"Prediction rules need probabilities, but one score is {bad[0]:g}.")
    return np.ascontiguousarray(chances, np.float64)
