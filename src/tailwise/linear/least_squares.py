"""Products and regressions with many dense columns, for the embedding methods.

A *panel* is 32 columns of a dense float32 matrix, which the kernels process together. Threads take
pieces whose bounds are fixed, so the number of threads cannot change any result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np
from scipy import sparse

from tailwise.errors import overflowed
from tailwise.linear import panel_solvers
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES, aligned_zeros
from tailwise.utils.products import multiply_panel

_ROWS_PER_PIECE = 2048
#: Multiplying this many rows by all vectors takes about as long as copying the wanted ones.
_ROWS_OF_A_COPY = 4
_TOLERANCE = 1e-3
#: Each order of the rows is a copy of the features, so later epochs reuse these.
_ROW_ORDERS = 4


def product(A: Csr | sparse.sparray | np.ndarray, B: np.ndarray, threads: int = 1) -> np.ndarray:
    """A @ B in float32. If `A` is sparse, a row's result does not depend on the other rows."""
    B = np.asarray(B, np.float32)
    if isinstance(A, np.ndarray):
        out = np.empty((len(A), B.shape[1]), np.float32)
        pieces = slices(len(A), _ROWS_PER_PIECE)
        list(thread_map(lambda rows: np.matmul(A[rows], B, out=out[rows]), pieces, threads))
        return out
    matrix = A if isinstance(A, Csr) else Csr.of(A.tocsr())
    n_rows, n_entries = matrix.n_rows, len(matrix.data)
    if n_entries < len(B):  # Few rows meet few rows of B, so only those are copied into panels.
        B = B[matrix.indices]
        matrix = Csr.from_arrays(matrix.indptr, np.arange(n_entries), matrix.data, n_entries)

    def multiply(columns: slice) -> np.ndarray:
        panel, result = _panels(B[:, columns], n_rows)
        multiply_panel(matrix, panel, result)
        return result

    return _by_panel(multiply, (n_rows, B.shape[1]), threads)


def label_products(
    rows: np.ndarray, vectors: np.ndarray, labels: np.ndarray, threads: int
) -> Iterator[Block]:
    """Yield the dot products of dense `rows` with the `vectors` of `labels`. Where that is quicker
    than selecting them, the blocks hold all labels."""
    if 2 * len(labels) > len(vectors) or len(rows) <= _ROWS_OF_A_COPY:
        labels, wanted = np.arange(len(vectors)), vectors.T
    else:
        wanted = vectors[labels].T

    def score(some: slice) -> Block:
        return Block(some.start, labels, rows[some] @ wanted)

    return thread_map(score, row_slices(len(rows), len(labels)), threads)


def gram(A: np.ndarray, threads: int = 1) -> np.ndarray:
    """AᵀA, summed in float64."""
    pieces = thread_map(lambda rows: A[rows].T @ A[rows], slices(len(A), _ROWS_PER_PIECE), threads)
    return sum(pieces, np.zeros((A.shape[1], A.shape[1])))


def ridge(
    X: sparse.csr_array,
    targets: np.ndarray,
    penalty: float | np.ndarray,
    steps: int,
    start: np.ndarray | None = None,
    threads: int = 1,
) -> np.ndarray:
    """The W that minimises ‖targets − XW‖² + penalty·‖W‖², with one penalty or one per column.

    Conjugate gradients go from `start` until the residual falls a thousandfold, or for `steps`.
    """
    matrix, n_features = Csr.of(X), X.shape[1]
    squares = np.bincount(X.indices, X.data**2, n_features).astype(np.float32)
    if not np.isfinite(squares).all():  # The kernel would quietly leave W as it is.
        raise overflowed("The regression")
    penalties = np.append(np.broadcast_to(penalty, targets.shape[1]), np.ones(LANES))

    def solve(columns: slice) -> np.ndarray:
        first = n_features if start is None else start[:, columns]
        wanted, W, *scratch = _panels(targets[:, columns], first, *[n_features] * 3)
        own = penalties[columns.start :][:LANES].astype(np.float32)
        panel_solvers.conjugate_gradients(
            matrix, squares, own, int(steps), _TOLERANCE, wanted, W, *scratch
        )
        return W

    return _by_panel(solve, (n_features, targets.shape[1]), threads)


def sparse_output_ridge(
    X: sparse.csr_array, penalty: float, l1_penalty: float, epochs: int, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """A solver that maps targets to the W of least ‖targets − XW‖² + penalty·‖W‖² + l1·‖XW‖₁."""
    squares = np.asarray(X.multiply(X).sum(axis=1), np.float32)
    filled = np.flatnonzero(squares > 1e-20).astype(np.int32)
    orders = [rng.permutation(filled) for _ in range(min(epochs, _ROW_ORDERS))]
    sweeps = [(Csr.of(X[order]), order, squares[order]) for order in orders]
    # Steps shrink through the second half: full ones would leave W fitted to the last few rows.
    taper = np.linspace(2, 0, epochs * len(filled), endpoint=False, dtype=np.float32)
    steps = np.minimum(1, taper).reshape(epochs, len(filled))

    def solve(targets: np.ndarray) -> np.ndarray:
        def solve_panel(columns: slice) -> np.ndarray:
            wanted, W, duals = _panels(targets[:, columns], X.shape[1], X.shape[0])
            for sweep, shares in zip(cycle(sweeps), steps):
                panel_solvers.sparse_output_sweep(
                    *sweep, shares, float(penalty), l1_penalty / 2, wanted, W, duals
                )
            return W

        return _by_panel(solve_panel, (X.shape[1], targets.shape[1]), 1)

    return solve


def _by_panel(
    compute: Callable[[slice], np.ndarray], shape: tuple[int, int], threads: int
) -> np.ndarray:
    """Build a matrix of this `shape` from the panel that `compute` gives for each 32 columns."""
    out = np.empty(shape, np.float32)

    def fill(columns: slice) -> None:
        out[:, columns] = compute(columns)[:, : columns.stop - columns.start]

    list(thread_map(fill, slices(shape[1], LANES), threads))
    return out


def _panels(*contents: np.ndarray | int) -> list[np.ndarray]:
    """A panel for each array of up to LANES columns, and a panel of zeros for each length.

    They start on cache lines, and share one allocation so that NumPy gives them huge pages.
    """
    ends = np.cumsum([each if isinstance(each, int) else len(each) for each in contents])
    panels = np.split(aligned_zeros(ends[-1], LANES), ends[:-1])
    for panel, content in zip(panels, contents, strict=True):
        if not isinstance(content, int):
            panel[:, : content.shape[1]] = content
    return panels
