"""SLEEC's embedding: low-rank matrix completion by alternating least squares."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.linear.least_squares import product
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, inlined, kernel
from tailwise.utils.lanes import load_like, store, total, zeros

#: The kernel takes so many columns at a time, so the factors are padded with columns of zeros.
_WIDTH = 16
_GRADIENT_STEPS = 3
_POWER_STEPS = 2
_EXTRA_COLUMNS = 10
_ROWS_PER_PIECE = 512
#: As in the authors' code, it stops at this root-mean-square error or at this gain in a round.
_SMALL_ERROR, _SMALL_GAIN = 1e-3, 1e-4


def complete(
    M: sparse.csr_array,
    rank: int,
    penalty: float,
    rounds: int,
    rng: np.random.Generator,
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """U and V that lower Σ (M_ij − u_i·v_j)² + penalty·(‖U‖² + ‖V‖²) over M's stored entries."""
    rank = min(rank, *M.shape)
    Mt = M.T.tocsr()
    padding = ((0, 0), (0, -rank % _WIDTH))
    U, V = (np.pad(np.ascontiguousarray(each), padding) for each in _start(M, Mt, rank, rng))
    previous = np.inf
    for _ in range(rounds):
        _refit(Mt, V, U, penalty, threads)
        error = np.sqrt(_refit(M, U, V, penalty, threads) / max(1, M.nnz))
        if error < _SMALL_ERROR or previous - error < _SMALL_GAIN:
            break
        previous = error
    return U[:, :rank], V[:, :rank]


def _start(
    M: sparse.csr_array, Mt: sparse.csr_array, rank: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """P·√Σ and Q·√Σ, from a randomised singular value decomposition M ≈ P·Σ·Qᵀ."""
    basis = product(M, rng.standard_normal((M.shape[1], rank + _EXTRA_COLUMNS), np.float32))
    for _ in range(_POWER_STEPS):
        basis = product(M, product(Mt, np.linalg.qr(basis).Q))
    basis = np.linalg.qr(basis).Q
    right, values, left = np.linalg.svd(product(Mt, basis), full_matrices=False)
    roots = np.sqrt(values[:rank])
    return basis @ left[:rank].T * roots, right[:, :rank] * roots


def _refit(
    M: sparse.csr_array, U: np.ndarray, V: np.ndarray, penalty: float, threads: int
) -> float:
    """Improve `U` in place, and return the squared error that it had before."""
    matrix = Csr.of(M)

    def refit(rows: slice) -> float:
        return _refit_rows(matrix.rows(rows), U[rows], V, float(penalty))

    return sum(thread_map(refit, slices(len(U), _ROWS_PER_PIECE), threads))


@kernel
def _refit_rows(M: Csr, U: np.ndarray, V: np.ndarray, penalty: float) -> float:
    """For each row i, lower Σⱼ (Mᵢⱼ − uᵢ·vⱼ)² + penalty·‖uᵢ‖² over the stored entries of `M`, by
    a few steps of conjugate gradients. Returns the squared error that `U` had before."""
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
        for _ in range(_GRADIENT_STEPS):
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


@inlined
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    sums = zeros(_WIDTH)
    for at in range(len(first) // _WIDTH):
        sums += load_like(first, at, sums) * load_like(second, at, sums)
    return np.float32(total(sums))


@inlined
def _combine(out: np.ndarray, own: Scalar, factor: Scalar, other: np.ndarray) -> None:
    """`out[:] = own * out + factor * other`."""
    like = zeros(_WIDTH)
    for at in range(len(out) // _WIDTH):
        store(out, at, own * load_like(out, at, like) + factor * load_like(other, at, like))
