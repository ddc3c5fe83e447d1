"""Calibration curves, which map a score to the probability that the row has the label.

The logit is a non-decreasing, piecewise linear function of the score, shifted by the row's best
score and by the label's number of training rows. Head, tail and unseen labels each have one curve
for the labels in a row's top five and one for the rest, because a rare label that beats all others
is right more often than its score suggests.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from tailwise.base.calibration.pairs import KINDS, MARGIN, PairFeatures

N_CURVES = 2 * len(KINDS)
#: The terms that shift a curve: an intercept, the row's best score and the label's number of rows.
SHIFTS = 3
#: The pieces meet at these quantiles of all scores, and at these of the scores of true labels.
_OF_ALL, _OF_HITS = (0, 0.1, 0.4, 0.7), (0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)
#: The precision of the Gaussian prior on the coefficients of a curve fitted on all pairs, and on
#: each other curve's distance from them. A curve with few pairs thus stays near the common one.
_COMMON_PRIOR, _OWN_PRIOR = 0.05, 5.0
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Curves:
    #: The ascending scores at which the pieces meet. Beyond the ends, a curve is flat.
    knots: np.ndarray
    #: A row for each curve: the rise of each piece, and then the shifts.
    coefficients: np.ndarray

    @classmethod
    def fit(cls, pairs: PairFeatures, hits: np.ndarray) -> Curves:
        """Fit the curves on one-dimensional `pairs`, where `hits` marks the true labels."""
        scores = pairs.score.astype(np.float64)
        of_hits = np.quantile(scores[hits], _OF_HITS) if hits.any() else scores[:0]
        knots = np.unique(np.append(np.quantile(scores, _OF_ALL), of_hits))
        terms, curve = _design_matrix(knots, pairs), _curve_index(pairs)
        common = _regression(terms, hits, np.zeros(terms.shape[1]), _COMMON_PRIOR)
        own = (curve == at for at in range(N_CURVES))
        return cls(
            knots, np.stack([_regression(terms[x], hits[x], common, _OWN_PRIOR) for x in own])
        )

    def probabilities(self, pairs: PairFeatures) -> np.ndarray:
        """Return each pair's probability, or 0 where the method gave no score."""
        scored = pairs.take(pairs.scored)
        logits = (_design_matrix(self.knots, scored) * self.coefficients[_curve_index(scored)]).sum(
            axis=1
        )
        found = np.zeros(pairs.scored.shape, np.float32)
        found[pairs.scored] = expit(logits).clip(MARGIN, 1 - MARGIN)
        return found


def _curve_index(pairs: PairFeatures) -> np.ndarray:
    return np.asarray(2 * pairs.kind + pairs.in_top_five)


def _design_matrix(knots: np.ndarray, pairs: PairFeatures) -> np.ndarray:
    terms = np.empty((len(pairs.score), len(knots) - 1 + SHIFTS))
    pieces = (pairs.score[:, None] - knots[:-1]) / (knots[1:] - knots[:-1])
    terms[:, :-SHIFTS] = np.minimum(np.maximum(pieces, 0.0), 1.0)  # Less overhead than `clip`.
    terms[:, -3] = 1
    terms[:, -2] = np.interp(pairs.best, knots, _even_steps(len(knots)))
    terms[:, -1] = np.log1p(pairs.positives)
    return terms


@cache
def _even_steps(count: int) -> np.ndarray:
    return np.linspace(-2, 2, count)


def _regression(
    terms: np.ndarray, hits: np.ndarray, centre: np.ndarray, prior: float
) -> np.ndarray:
    """Fit a logistic regression by Newton's method, with a Gaussian prior around `centre`.

    The coefficients of the pieces are constrained to be non-negative, so that the curve never
    falls.
    """
    from scipy.optimize import lsq_linear  # Slow to import, and predictions do without it.

    lowest = np.append(np.zeros(len(centre) - SHIFTS), np.full(SHIFTS, -np.inf))
    # The intercept is barely penalised, so that each curve is right on average.
    precision = np.full(len(centre), prior, np.float64)
    precision[-SHIFTS] = _COMMON_PRIOR

    def loss(weights: np.ndarray) -> float:
        logits, pull = terms @ weights, precision @ (weights - centre) ** 2 / 2
        return float(np.logaddexp(0, logits).sum() - logits[hits].sum() + pull)

    weights, now = centre, loss(centre)
    for _ in range(_NEWTON_STEPS):
        expected = expit(terms @ weights)
        slope = (expected - hits) @ terms + precision * (weights - centre)
        root = np.linalg.cholesky((terms.T * (expected - expected**2)) @ terms + np.diag(precision))
        bounds = lowest - weights, np.inf
        step = lsq_linear(root.T, -np.linalg.solve(root, slope), bounds, method="bvls").x
        if -slope @ step < 1e-6:
            break
        while (then := loss(weights + step)) > now:
            step /= 2
        weights, now = np.maximum(weights + step, lowest), then
    return weights
