"""One half-round of low-rank matrix completion by alternating least squares."""

from __future__ import annotations

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, inlined, kernel
from tailwise.utils.lanes import load_like, store, total, zeros

#: The rows of both factors are whole vectors of this width.
WIDTH = 16


@inlined
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    sums = zeros(WIDTH)
    for at in range(len(first) // WIDTH):
        sums += load_like(first, at, sums) * load_like(second, at, sums)
    return np.float32(total(sums))


@inlined
def _combine(out: np.ndarray, own: Scalar, factor: Scalar, other: np.ndarray) -> None:
    """`out[:] = own * out + factor * other`."""
    like = zeros(WIDTH)
    for at in range(len(out) // WIDTH):
        store(out, at, own * load_like(out, at, like) + factor * load_like(other, at, like))


@kernel
def refit_rows(M: Csr, U: np.ndarray, V: np.ndarray, penalty: float, steps: int) -> float:
    """For each row i, lower Σⱼ (Mᵢⱼ − uᵢ·vⱼ)² + penalty·‖uᵢ‖² over the stored entries of `M`, by
    `steps` of conjugate gradients. Returns the squared error that `U` had before."""
    workspace, squared_error = np.zeros((3, U.shape[1]), np.float32), 0.0
    residual, direction, image = workspace[0], workspace[1], workspace[2]
    for row in range(M.n_rows):
        u, entries = U[row], range(M.indptr[row], M.indptr[row + 1])
        _combine(residual, 0.0, -penalty, u)
        for at in entries:
            error = M.data[at] - _dot(u, V[M.indices[at]])
            squared_error += error * error
            _combine(residual, 1.0, error, V[M.indices[at]])
        _combine(direction, 0.0, 1.0, residual)
        norm = _dot(residual, residual)
        for _ in range(steps):
            _combine(image, 0.0, penalty, direction)
            for at in entries:
                _combine(image, 1.0, _dot(direction, V[M.indices[at]]), V[M.indices[at]])
            curvature = _dot(direction, image)
            if not (norm > 1e-20 and curvature > 0):
                break
            _combine(u, 1.0, norm / curvature, direction)
            _combine(residual, 1.0, -norm / curvature, image)
            last_norm, norm = norm, _dot(residual, residual)
            _combine(direction, norm / last_norm, 1.0, residual)
    return squared_error
