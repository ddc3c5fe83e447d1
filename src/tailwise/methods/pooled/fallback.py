"""Probabilities for the labels that miss a row's shortlist, from their priority and count."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from tailwise.methods.pooled.arithmetic import f32, sigmoid
from tailwise.utils.kernels import lean_kernel

#: Without evidence, a label is as likely as its share of the rows, and priority helps a little.
#: The terms are: 1, log count, priority, priority × log count.
_PRIOR_MEAN = np.array([0.0, 1.0, 1.0, 0.0])
_PRIOR_PRECISION = np.array([0.1, 1.0, 0.1, 1.0])
#: A priority is squashed to between -1 and 1, and this one to a half.
_HALF_PRIORITY = 0.25


def fit_fallback(
    priority: np.ndarray, counts: np.ndarray, truth: np.ndarray, weight: np.ndarray, n_rows: int
) -> np.ndarray:
    """The four coefficients of a logistic model on a weighted sample of pairs."""
    from scipy.optimize import minimize  # Slow to import, and only one task needs it.

    size, score = np.log(counts, dtype=np.float64), priority / (np.abs(priority) + _HALF_PRIORITY)
    terms = np.column_stack([np.ones(len(size)), size, score, score * size])
    centre = _PRIOR_MEAN - [np.log(n_rows + 1), 0, 0, 0]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, pull = terms @ coefficients, _PRIOR_PRECISION * (coefficients - centre)
        value = weight @ (np.logaddexp(0, logits) - truth * logits)
        slope = (weight * (expit(logits) - truth)) @ terms
        return value + pull @ (coefficients - centre) / 2, slope + pull

    return minimize(loss, centre, jac=True, method="L-BFGS-B").x.astype(np.float32)


@lean_kernel
def apply_fallback(
    coefficients: np.ndarray,
    log_counts: np.ndarray,
    factors: np.ndarray,
    priorities: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, (n_queries, n_labels), with the probabilities times each label's factor."""
    bias, of_size, of_score, of_both = coefficients
    for query in range(len(out)):
        for label in range(out.shape[1]):
            priority, size = priorities[query, label], log_counts[label]
            score = priority / (abs(priority) + f32(_HALF_PRIORITY))
            logit = score * (of_score + of_both * size) + (bias + of_size * size)
            out[query, label] = factors[label] * sigmoid(logit)
