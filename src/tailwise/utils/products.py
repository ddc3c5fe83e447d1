"""Products of a sparse matrix with dense panels, and with another sparse matrix.

A *panel* is a float32 array with 32 columns, so that each of its rows is one vector of lanes.
Every sum adds its terms in the order of the sparse row's entries.
"""

from __future__ import annotations

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, kernel, vectorised
from tailwise.utils.lanes import CACHE_LINE, LANES, Lanes, interleave, load, prefetch, store, zeros

#: A panel with fewer rows stays in the cache anyway. For a longer one, each row is prefetched so
#: many sparse entries before its use.
CACHED_ROWS, ENTRIES_AHEAD = 2048, 48


@inlined
def prefetch_row(panel: np.ndarray, row: int) -> None:
    prefetch(panel, row * LANES)
    prefetch(panel, row * LANES + CACHE_LINE)


@inlined
def row_times_panel(X: Csr, row: int, panel: np.ndarray, sums: Lanes, ahead: int) -> Lanes:
    """`sums + X[row] @ panel`. Unless `ahead` is 0, it meanwhile prefetches the panel's rows for
    as many entries of X from entry `ahead` on."""
    start, end = X.indptr[row], X.indptr[row + 1]
    if ahead and ahead + (end - start) <= len(X.indices):
        for at in range(start, end):
            prefetch_row(panel, X.indices[np.uint64(ahead) + (at - start)])
            sums += X.data[at] * load(panel, X.indices[at])
    else:
        for at in range(start, end):
            sums += X.data[at] * load(panel, X.indices[at])
    return sums


@inlined
def straight_ahead(X: Csr, row: int) -> int:
    """The `ahead` of `row_times_panel`, for rows that are read in their order."""
    return X.indptr[row] + ENTRIES_AHEAD if X.n_columns > CACHED_ROWS else 0


@inlined
def add_outer_product(X: Csr, row: int, amounts: Lanes, panel: np.ndarray) -> None:
    """`panel += outer(X[row], amounts)`."""
    for at in range(X.indptr[row], X.indptr[row + 1]):
        store(panel, X.indices[at], load(panel, X.indices[at]) + X.data[at] * amounts)


@helper
def add_to_column(X: Csr, row: int, factor: float, panel: np.ndarray, column: int) -> None:
    """`panel[:, column] += factor * X[row]`."""
    for at in range(X.indptr[row], X.indptr[row + 1]):
        panel[X.indices[at], np.uint64(column)] += np.float32(factor) * X.data[at]


@helper
def clear_in_column(X: Csr, row: int, panel: np.ndarray, column: int) -> None:
    """Set the cells that `add_to_column` wrote to 0."""
    for at in range(X.indptr[row], X.indptr[row + 1]):
        panel[X.indices[at], np.uint64(column)] = 0


@inlined
def row_times_vector(X: Csr, row: int, vector: np.ndarray) -> np.float32:
    """`X[row] @ vector`."""
    result = np.float32(0)
    for at in range(X.indptr[row], X.indptr[row + 1]):
        result += X.data[at] * vector[X.indices[at]]
    return result


@vectorised
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    """`first @ second`, of two float32 vectors."""
    result = np.float32(0)
    for at in range(len(first)):
        result += first[at] * second[at]
    return result


@inlined
def add_to_vector(X: Csr, row: int, factor: float, vector: np.ndarray) -> None:
    """`vector += factor * X[row]`."""
    for at in range(X.indptr[row], X.indptr[row + 1]):
        vector[X.indices[at]] += np.float32(factor) * X.data[at]


@inlined
def prefetch_entries(X: Csr, row: int) -> None:
    """Ask for the start of a sparse row that lies anywhere in memory."""
    for at in (X.indptr[row] + 0, X.indptr[row] + CACHE_LINE):
        prefetch(X.indices, at)
        prefetch(X.data, at)


@helper
def transpose_square(
    source: np.ndarray, start: int, stride: int, target: np.ndarray, to: int, to_stride: int
) -> None:
    """Transpose the 32 vectors `start`, `start + stride`, … of `source` into the vectors `to`,
    `to + to_stride`, … of `target`. Each of five rounds interleaves the vectors in pairs."""
    for at in range(LANES):
        store(target, to + at * to_stride, load(source, start + at * stride))
    for distance in (16, 8, 4, 2, 1):
        for pair in range(LANES // 2):
            first = to + (pair + (pair & -distance)) * to_stride
            second = first + distance * to_stride
            low, high = interleave(load(target, first), load(target, second))
            store(target, first, low)
            store(target, second, high)


@kernel
def multiply_panel(X: Csr, panel: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = X @ panel`."""
    for row in range(X.n_rows):
        store(out, row, row_times_panel(X, row, panel, zeros(LANES), straight_ahead(X, row)))


@kernel
def squared_norms(X: Csr) -> np.ndarray:
    """Each row's squared length. It is summed as products are, so it equals the row's product
    with its copy to the bit."""
    norms = np.zeros(X.n_rows, np.float32)
    for row in range(X.n_rows):
        for at in range(X.indptr[row], X.indptr[row + 1]):
            norms[row] += X.data[at] * X.data[at]
    return norms


def finite_squared_norms(X: Csr) -> np.ndarray:
    if not np.isfinite(norms := squared_norms(X)).all():
        raise TailwiseError("The features are too large to square. Weight them (unit or tfidf).")
    return norms


def dense_product(left: Csr, right: Csr) -> np.ndarray:
    """`(left @ right).toarray()`, without the sparse product in between."""
    if left.n_columns != right.n_rows:
        raise ValueError(f"{left.n_columns} columns do not fit {right.n_rows} rows.")
    out = np.zeros((left.n_rows, right.n_columns), np.float32)
    _add_product(left, right, out)
    return out


@kernel
def _add_product(left: Csr, right: Csr, out: np.ndarray) -> None:
    for row in range(left.n_rows):
        sums = out[row]
        for at in range(left.indptr[row], left.indptr[row + 1]):
            add_to_vector(right, left.indices[at], left.data[at], sums)
