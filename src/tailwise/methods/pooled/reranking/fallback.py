"""A logistic model of retrieval score and count, for the labels that are not candidates."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from tailwise.methods.pooled.arithmetic import f32, sigmoid
from tailwise.utils.kernels import lean_kernel

#: The terms are 1, log count, score, and score × log count. The Gaussian prior says that a label is
#: as likely as its share of the rows, and that a higher retrieval score helps a little.
_PRIOR_MEAN = np.array([0.0, 1.0, 1.0, 0.0])
_PRIOR_PRECISION = np.array([0.1, 1.0, 0.1, 1.0])
#: Retrieval scores are squashed to between -1 and 1, and this one becomes a half.
_HALF_SCORE = 0.25


def fit_fallback(
    scores: np.ndarray, counts: np.ndarray, truth: np.ndarray, weight: np.ndarray, n_rows: int
) -> np.ndarray:
    """Return the four coefficients, fitted on a weighted sample of pairs of a row and a label."""
    from scipy.optimize import minimize  # Slow to import, and only one task needs it.

    log_counts, scores = np.log(counts, dtype=np.float64), scores / (np.abs(scores) + _HALF_SCORE)
    terms = np.column_stack([np.ones(len(scores)), log_counts, scores, scores * log_counts])
    centre = _PRIOR_MEAN - [np.log(n_rows + 1), 0, 0, 0]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, penalty = terms @ coefficients, _PRIOR_PRECISION * (coefficients - centre)
        value = weight @ (np.logaddexp(0, logits) - truth * logits)
        gradient = (weight * (expit(logits) - truth)) @ terms
        return value + penalty @ (coefficients - centre) / 2, gradient + penalty

    return minimize(loss, centre, jac=True, method="L-BFGS-B").x.astype(np.float32)


@lean_kernel
def apply_fallback(
    coefficients: np.ndarray,
    log_counts: np.ndarray,
    factors: np.ndarray,
    retrieval_scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, (n_queries, n_labels), with the probabilities times each label's factor."""
    bias, of_count, of_score, of_both = coefficients
    for query in range(len(out)):
        for label in range(out.shape[1]):
            score, log_count = retrieval_scores[query, label], log_counts[label]
            score = score / (abs(score) + f32(_HALF_SCORE))
            logit = score * (of_score + of_both * log_count) + (bias + of_count * log_count)
            out[query, label] = factors[label] * sigmoid(logit)
