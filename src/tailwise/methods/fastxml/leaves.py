"""The scores that a tree's leaves give to the labels."""

from __future__ import annotations

import numpy as np
from scipy import sparse


def leaf_scores(
    leaf_of_row: np.ndarray,
    n_nodes: int,
    Y: sparse.csr_array,
    weights: np.ndarray,
    most: int | None,
) -> sparse.csr_array:
    """Nodes × labels: the mean of the weighted labels of each leaf's training rows. A leaf keeps
    its `most` largest scores, with ties to the lower label."""
    rows, leaves = np.arange(len(leaf_of_row), dtype=np.int32), leaf_of_row.astype(np.int32)
    ones = np.ones(len(rows), np.float32)
    means = sparse.csr_array((ones, (leaves, rows)), (n_nodes, len(rows))) @ Y
    sizes = np.bincount(leaves, minlength=n_nodes).astype(np.float32)
    means.data *= weights[means.indices]
    means.data /= np.repeat(sizes, np.diff(means.indptr))
    if most is not None:
        # Positive floats are in the order of their bits, so one integer key holds both rules.
        keys = (means.data.view(np.int32).astype(np.int64) << 32) - means.indices
        for leaf in np.flatnonzero(np.diff(means.indptr) > most):
            span = slice(means.indptr[leaf], means.indptr[leaf + 1])
            means.data[span][np.argpartition(keys[span], -most)[:-most]] = 0
        means.eliminate_zeros()
    return means
