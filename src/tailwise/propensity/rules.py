"""Prediction rules, which reorder a ranking by probability to suit a metric other than precision.

They can choose only among the labels in the ranking, so pass a deep one, such as `top_k(X, 100)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.metrics.checks import check_count, check_positive, checked_propensities
from tailwise.ranking import Ranking


def plug_in(ranking: Ranking, propensities: Any) -> Ranking:
    """Rank by probability over propensity, which maximises the expected PSP@k for every k."""
    _require_probabilities(ranking)
    probabilities = _probabilities(ranking)
    propensities = checked_propensities(propensities, len(np.atleast_1d(propensities)))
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
    """Move to the front of each row the `k` labels that maximise the expected macro-Fβ.

    Block coordinate ascent finds a local optimum for all rows together. It visits the rows in a
    random order that `seed` fixes, and stops when a sweep gains under 10⁻⁶, or after 100 sweeps.
    The scores of the result only give the order.
    """
    check_positive("beta", beta)
    return _optimise(ranking, k, beta, seed)


def optimise_coverage(ranking: Ranking, k: int = 5, seed: int = 0) -> Ranking:
    """Like `optimise_macro_f`, but for the expected number of labels that get a hit."""
    return _optimise(ranking, k, None, seed)


def _optimise(ranking: Ranking, k: int, beta: float | None, seed: int) -> Ranking:
    """Rank the chosen labels first and then the rest, each part in its original order.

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
            "tailwise.rank_scores(matrix, probabilities=True)."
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
