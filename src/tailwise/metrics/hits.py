"""Find which of the ranked labels are true."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.ranking import NO_LABEL


def hit_matrix(truth: sparse.csr_array, ranked: np.ndarray) -> np.ndarray:
    """Return whether each of the `ranked` label ids (rows × depth) is true for its row.

    `truth` is a canonical CSR matrix, as `as_labels` returns. For a `Ranking`, pass its `suggested`
    labels, so that its empty places count as misses.
    """
    width = np.int64(max(truth.shape[1], ranked.max(initial=0) + 1))
    row_starts = np.arange(truth.shape[0], dtype=np.int64) * width
    true_cells = np.repeat(row_starts, np.diff(truth.indptr)) + truth.indices
    if true_cells.size == 0:
        return np.zeros(ranked.shape, bool)
    cells = row_starts[:, None] + ranked
    nearest = np.minimum(np.searchsorted(true_cells, cells), true_cells.size - 1)
    return np.asarray((true_cells[nearest] == cells) & (ranked != NO_LABEL))
