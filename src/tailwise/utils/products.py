"""Products of a sparse matrix with dense panels, and with another sparse matrix.

A *panel* is a float32 array with 32 columns, so that each of its rows is one vector of lanes.
Every sum adds its terms in the order of the sparse row's entries.
"""

from __future__ import annotations

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import CACHE_LINE, LANES, Lanes, load, prefetch, store, zeros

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


@kernel
def multiply_panel(X: Csr, panel: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = X @ panel`."""
    for row in range(X.n_rows):
        store(out, row, row_times_panel(X, row, panel, zeros(LANES), straight_ahead(X, row)))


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
            factor, inner = left.data[at], left.indices[at]
            for other in range(right.indptr[inner], right.indptr[inner + 1]):
                sums[right.indices[other]] += factor * right.data[other]
