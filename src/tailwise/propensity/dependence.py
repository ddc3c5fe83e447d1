"""Remove labels in ways that one propensity for each label cannot describe."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.utils.blocks import row_slices

#: The chance of keeping a label with propensity p varies by at most this times min(p, 1 − p).
_SPREAD = 0.8


def typicality(train: Rows, test: Rows) -> np.ndarray:
    """Return, for each test positive, the cosine of its row with its label's training centroid."""
    from tailwise.data.weighting import unit_rows  # It loads Numba, which is slow.

    centres = unit_rows(sparse.csr_array(train.Y.T @ unit_rows(train.X)))
    X, (rows, labels) = unit_rows(test.X), test.Y.nonzero()
    blocks = row_slices(len(rows), X.shape[1])
    return np.concatenate([X[rows[x]].multiply(centres[labels[x]]).sum(axis=1) for x in blocks])


def chances_by(trait: np.ndarray, labels: np.ndarray, propensities: np.ndarray) -> np.ndarray:
    """Return each positive's chance of being kept, which rises with its rank by `trait`.

    `trait` and `labels` have an entry for each positive, and `propensities` one for each label.
    Among the positives of a label with propensity p, the chance rises linearly from about p − 0.8d
    to about p + 0.8d, where d = min(p, 1 − p). Its mean is exactly p.
    """
    order = np.lexsort((trait, labels))
    sizes = np.bincount(labels)
    ranks = np.empty(len(labels))
    ranks[order] = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    centred_ranks = (2 * ranks + 1) / sizes[labels] - 1
    p = propensities[labels]
    return np.asarray(p + _SPREAD * np.minimum(p, 1 - p) * centred_ranks)


def kept_together(
    rows: np.ndarray, propensity: float, together: float, rng: np.random.Generator
) -> np.ndarray:
    """Whether each positive is kept, given the row of each.

    In a share `together` of the rows, one draw decides for all the row's labels; elsewhere each has
    its own. Either way a label is kept with the `propensity`.
    """
    joined, shared = rng.random((2, rows.max(initial=0) + 1))
    return np.where(joined[rows] < together, shared[rows], rng.random(len(rows))) < propensity


def corrected_metrics(
    hits: np.ndarray, labels: np.ndarray, k: int, propensity: float
) -> dict[str, np.ndarray]:
    """Estimate three metrics for each row from its numbers of observed hits and labels.

    These are the only estimates that are unbiased if labels go missing independently with the same
    `propensity`. To derive them, write the metric as a polynomial in the labels y, and replace each
    y by y / p.
    """
    absent = 1 - 1 / propensity
    return {
        f"P@{k}": hits / propensity / k,
        f"abandonment@{k}": absent**hits,
        f"recall@{k}-mean": hits / np.maximum(labels, 1) * (1 - absent**labels),
    }
