"""Prediction rules: reorder a ranking of probabilities to suit another metric than precision.

A rule sees only the labels in the ranking, so give it a deep one, such as `top_k(X, 100)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.propensity.models import as_propensities, check_count, check_positive
from tailwise.ranking import Ranking


def plug_in(ranking: Ranking, propensities: Any) -> Ranking:
    """Rank by probability over propensity, which maximises the expected PSP@k for every k."""
    _require_probabilities(ranking)
    probabilities = _probabilities(ranking)
    propensities = as_propensities(propensities)
    if ranking.label_set[-1] >= len(propensities):
        raise TailwiseError(
            f"The ranking has label {ranking.label_set[-1]}, "
            f"but there are only {len(propensities)} propensities."
        )
    scores = (probabilities / propensities[ranking.labels]).astype(np.float32)
    scores[ranking.scores <= ranking.floor] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")
    labels, scores = (np.take_along_axis(each, order, 1) for each in (ranking.labels, scores))
    return Ranking(labels, scores, ranking.label_set)


def optimise_macro_f(ranking: Ranking, k: int = 5, beta: float = 1.0, seed: int = 0) -> Ranking:
    """Put first the `k` labels a row that locally maximise the expected macro-F of all rows."""
    check_positive("beta", beta)
    return _optimise(ranking, k, beta, seed)


def optimise_coverage(ranking: Ranking, k: int = 5, seed: int = 0) -> Ranking:
    """Put first the `k` labels a row that locally maximise the expected coverage of all rows."""
    return _optimise(ranking, k, None, seed)


def _optimise(ranking: Ranking, k: int, beta: float | None, seed: int) -> Ranking:
    """The chosen labels and then the rest, each part in its old order. Scores count down.

    The objective is macro-Fβ, or coverage if `beta` is None.
    """
    from tailwise.propensity.ascent import ascend  # This imports Numba.

    _require_probabilities(ranking)
    ranking = ranking.without(ranking.scores <= ranking.floor)  # The candidates must come first.
    probabilities = _probabilities(ranking)
    check_count("k", k)
    k, n_labels = min(k, ranking.labels.shape[1]), len(ranking.label_set)
    chosen = ascend(ranking.labels, probabilities, ranking.scored, n_labels, k, beta, seed)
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


def _probabilities(ranking: Ranking) -> np.ndarray:
    """The ranking's scores as float64, rows × depth, with 0 for labels without a score."""
    scores = np.where(ranking.scores <= ranking.floor, 0, ranking.scores)
    bad = scores[~((scores >= 0) & (scores <= 1))]
    if bad.size:
        raise TailwiseError(f"Prediction rules need probabilities, but one score is {bad[0]:g}.")
    return np.ascontiguousarray(scores, np.float64)
