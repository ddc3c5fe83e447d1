"""SLEEC's embedding: low-rank factors that fit only the stored entries of a sparse matrix."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.linear.least_squares import product
from tailwise.methods.sleec.row_fits import WIDTH, refit_rows
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.csr import Csr

_GRADIENT_STEPS = 3
_POWER_STEPS = 2
_EXTRA_COLUMNS = 10
_ROWS_PER_PIECE = 512
#: The published stop: a root-mean-square error this small, or a round that gains this little.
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
    # The kernel takes a vector of columns at a time; columns of zeros stay zero.
    padding = ((0, 0), (0, -rank % WIDTH))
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
        return refit_rows(matrix.rows(rows), U[rows], V, float(penalty), _GRADIENT_STEPS)

    return sum(thread_map(refit, slices(len(U), _ROWS_PER_PIECE), threads))
