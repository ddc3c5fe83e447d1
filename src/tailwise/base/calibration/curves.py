"""From a pair's score to the probability that the row has the label.

The logit rises along straight pieces with the score, and is shifted by the row's best score and by
the label's number of training rows. Each kind of label has one such curve for a row's leaders and
one for the rest: a rare label that beats all others is right more often than its score says.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from tailwise.base.calibration.pairs import KINDS, MARGIN, Pairs

N_CURVES = 2 * len(KINDS)
#: The terms that follow the pieces: a constant, the row's best score, and the label's rows.
SHIFTS = 3
#: The pieces meet at these quantiles of all scores, and at these of the scores of true labels.
_OF_ALL, _OF_HITS = (0, 0.1, 0.4, 0.7), (0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)
#: The precision of the prior on a common curve's coefficients, and on each curve's distance from
#: them. So a curve with few pairs stays near the common one.
_COMMON_PRIOR, _OWN_PRIOR = 0.05, 5.0
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Curves:
    #: The ascending scores at which the pieces meet. Beyond the ends, a curve is flat.
    knots: np.ndarray
    #: A row for each curve: the rise of each piece, and then the shifts.
    coefficients: np.ndarray

    @classmethod
    def fit(cls, pairs: Pairs, hits: np.ndarray) -> Curves:
        """Fit on a flat list of scored pairs, and whether each is true."""
        scores = pairs.score.astype(np.float64)
        of_hits = np.quantile(scores[hits], _OF_HITS) if hits.any() else scores[:0]
        knots = np.unique(np.append(np.quantile(scores, _OF_ALL), of_hits))
        terms, curve = _terms(knots, pairs), _curve(pairs)
        common = _regression(terms, hits, np.zeros(terms.shape[1]), _COMMON_PRIOR)
        own = (curve == at for at in range(N_CURVES))
        return cls(
            knots, np.stack([_regression(terms[x], hits[x], common, _OWN_PRIOR) for x in own])
        )

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        """A probability for each pair; 0 where the method gave no score."""
        scored = pairs.take(pairs.scored)
        logits = (_terms(self.knots, scored) * self.coefficients[_curve(scored)]).sum(axis=1)
        found = np.zeros(pairs.scored.shape, np.float32)
        found[pairs.scored] = expit(logits).clip(MARGIN, 1 - MARGIN)
        return found


def _curve(pairs: Pairs) -> np.ndarray:
    return np.asarray(2 * pairs.kind + pairs.leads)


def _terms(knots: np.ndarray, pairs: Pairs) -> np.ndarray:
    terms = np.empty((len(pairs.score), len(knots) - 1 + SHIFTS))
    pieces = (pairs.score[:, None] - knots[:-1]) / (knots[1:] - knots[:-1])
    terms[:, :-SHIFTS] = np.minimum(np.maximum(pieces, 0.0), 1.0)  # Starts sooner than `clip`.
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
    """Logistic regression with a Gaussian prior and no falling piece, by Newton's method."""
    from scipy.optimize import lsq_linear  # Slow to import, and predictions do without it.

    lowest = np.append(np.zeros(len(centre) - SHIFTS), np.full(SHIFTS, -np.inf))
    # The constant is all but free, so that each curve is right on average.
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
