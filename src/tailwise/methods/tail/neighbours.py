"""Which head labels lend their scores to a label (Eq. 4)."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.ranking.top import TopK

#: In place of a neighbour that a label does not have.
NONE = -1


class HeadGraph:
    """Finds the `heads` that share most rows with a label.

    Ties go to the more `frequent` head or to the more `rare`, and then to the lower id. With
    `fill`, heads that share no row take the places that are left, in that same order.
    """

    def __init__(self, Y: sparse.csr_array, heads: np.ndarray, ties: str, fill: bool) -> None:
        counts = np.bincount(Y.indices, minlength=Y.shape[1])[heads]
        self._heads = heads[np.argsort(-counts if ties == "frequent" else counts, kind="stable")]
        self._heads_of_row = Y[:, self._heads]
        self._fill = fill

    def nearest(self, labels: np.ndarray, positives: sparse.csr_array, k: int) -> np.ndarray:
        """Head ids, labels × k, nearest first. `positives` is labels × rows."""
        found = np.full((len(labels), k), NONE, np.int32)
        if k == 0 or len(self._heads) == 0:
            return found
        # One more than k, since a head label finds itself.
        top = TopK(len(labels), np.arange(len(self._heads)), k + 1)
        top.add_sparse(positives @ self._heads_of_row)
        ranking = top.finish()
        heads = self._heads[ranking.labels]
        valid = (heads != labels[:, None]) & (self._fill | (ranking.scores > 0))
        first_valid = np.argsort(~valid, axis=1, kind="stable")[:, :k]
        kept = np.take_along_axis(np.where(valid, heads, NONE), first_valid, axis=1)
        found[:, : kept.shape[1]] = kept
        return found
