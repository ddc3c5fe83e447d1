"""Ridge regression to every label at once, with exact leave-one-out and no stored weights.

A label's weights are (AᵀA + λI)⁻¹ Aᵀy. The inverse is shared by all labels and Aᵀy is sparse, so
scoring applies the inverse to the row instead, and pays one sparse product per shortlisted label.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from tailwise.base.stages import Part
from tailwise.utils.blocks import row_slices


def most_frequent(matrix: sparse.csr_array, size: int) -> np.ndarray:
    """The `size` columns with the most entries, ascending."""
    entries = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.sort(np.argsort(-entries, kind="stable")[:size])


def with_bias(matrix: sparse.csr_array) -> sparse.csr_array:
    ones = sparse.csr_array(np.ones((matrix.shape[0], 1), np.float32))
    return sparse.hstack([matrix, ones], format="csr")


def fit_ridge(inputs: sparse.csr_array, size: int, Y: sparse.csr_array, penalty: float) -> Part:
    """Regress the labels on a bias and the `size` most frequent columns of `inputs`."""
    columns = most_frequent(inputs, size)
    A = with_bias(inputs[:, columns])
    gram = penalty * np.eye(A.shape[1])
    for rows in row_slices(*A.shape):
        block = A[rows].astype(np.float64)
        # BLAS overtakes the sparse product once a twentieth of the cells are filled.
        if block.nnz > 0.05 * block.shape[0] * block.shape[1]:
            dense = block.toarray()
            gram += dense.T @ dense
        else:
            gram += (block.T @ block).toarray()
    inverse = np.ascontiguousarray(linalg.inv(gram), np.float32)
    return {"columns": columns, "inverse": inverse, "sums": Y.T.tocsr() @ A}
