"""Estimate the probability that a suspect is an error, by comparing the suspects with decoys.

This is learning from positive and unlabelled data: the decoys are known errors, and the suspects
are unlabelled. Even a certain error may be a suspect rather than a decoy, so the model P(decoy |
features) = c σ(z) has an upper bound c below 1. The remainder are the errors among the suspects, so
P(error | suspect, features) = σ(z + log(1 − c)).
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit, log_expit

#: The model is fitted on a sample of at most this many suspects and decoys.
MOST_PAIRS = 100_000
#: The Gaussian prior's precision for the weight of a score, of another feature, and of a product.
_SCORE_PRIOR, _FEATURE_PRIOR, _PRODUCT_PRIOR = 0.1, 3.0, 30.0
#: The first features are scores, of any scale. The others are of the order of 1, and are divided by
#: at least this spread. A nearly constant one would otherwise be magnified, and could hide errors.
_N_SCORES, _LEAST_SPREAD = 2, 0.2
#: The prior on the logit of c: errors are about a thirtieth of the decoys, within a factor of 3.
_BOUND_MEAN, _BOUND_PRIOR = np.log(30), 4.0
_MOST_STEPS = 50


def error_logits(suspects: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """Return each suspect's log odds of being an error. z is quadratic in the features."""
    features = _standardised(np.vstack([suspects, decoys]))
    chosen = np.random.default_rng(0).permutation(len(features))[:MOST_PAIRS]
    first, second = np.triu_indices(features.shape[1])
    terms = features[chosen][:, first] * features[chosen][:, second]
    prior = np.where(first == 0, _FEATURE_PRIOR, _PRODUCT_PRIOR)
    prior[0], prior[1 : 1 + _N_SCORES] = 0.01, _SCORE_PRIOR  # The intercept is barely penalised.
    weights = _fit(terms, chosen >= len(suspects), np.append(prior, _BOUND_PRIOR))
    form = np.zeros((features.shape[1],) * 2, np.float32)
    form[first, second], features = weights[:-1], features[: len(suspects)]
    return np.asarray(np.einsum("ij,ij->i", features @ form, features) + log_expit(-weights[-1]))


def _standardised(features: np.ndarray) -> np.ndarray:
    """Return a column of ones, followed by the features with outliers clipped, standardised."""
    out = np.ones((len(features), 1 + features.shape[1]), np.float32, order="F")
    for at, values in enumerate(features.T, 1):
        finite = values[np.isfinite(values)]
        values = values.clip(*np.quantile(finite, (0.001, 0.999)) if finite.size else (0, 0))
        spread = values.std() + (1e-6 if at <= _N_SCORES else _LEAST_SPREAD)
        out[:, at] = (values - values.mean()) / spread
    return out


def _fit(terms: np.ndarray, is_decoy: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the MAP estimate of the terms' weights, followed by logit(c), by Fisher scoring."""
    centre = np.append(np.zeros(terms.shape[1]), _BOUND_MEAN)

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, each pair's z, and its log odds of being a decoy."""
        z = terms @ weights[:-1].astype(np.float32)
        odds = weights[-1] - np.logaddexp(0, np.logaddexp(0, weights[-1]) - z)
        loss = np.logaddexp(0, odds).sum() - odds[is_decoy].sum()
        return float(loss + prior @ (weights - centre) ** 2 / 2), z, odds

    weights, (loss, z, odds) = centre, evaluate(centre)
    for _ in range(_MOST_STEPS):
        p, right = expit(odds), expit(-z - log_expit(-weights[-1])).astype(np.float32)
        by_bound = 1 - right * np.float32(expit(weights[-1]))
        jacobian = np.column_stack([terms * right[:, None], by_bound])  # Of the log odds.
        slope = (p - is_decoy).astype(np.float32) @ jacobian + prior * (weights - centre)
        jacobian *= np.sqrt(p * (1 - p))[:, None]
        step = -np.linalg.solve(jacobian.T @ jacobian + np.diag(prior), slope)
        if -slope @ step < 0.05:
            break
        step /= max(1, abs(step[-1]))  # If c jumped to 1, its gradient would vanish there.
        while (after := evaluate(weights + step))[0] > loss:
            step /= 2
        weights, (loss, z, odds) = weights + step, after
    return weights
