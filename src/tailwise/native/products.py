"""The dense product of two sparse matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.native.library import FLOATS, MATRIX, Matrix, function

_add_product = function("tailwise.native._products", "add_product", None, MATRIX, MATRIX, FLOATS)


def dense_product(left: Any, right: Matrix) -> np.ndarray:
    """`(left @ right).toarray()` for a CSR matrix `left`, without the sparse product between."""
    if left.shape[1] != right.rows:
        raise ValueError(f"{left.shape[1]} columns do not fit {right.rows} rows.")
    out = np.zeros((left.shape[0], right.width), np.float32)
    _add_product(Matrix(left), right, out)
    return out
