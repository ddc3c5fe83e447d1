"""Leave out the columns that no training row uses.

Files may declare millions of features or labels and use only a few, as hashed features do. Such
rows are *narrowed* to the columns in use, so that no method's time or memory depends on the
declared width.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from tailwise.base.stages import Size
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

#: Columns are narrowed if most of them, and more than this many, are empty.
FEW_EMPTY = 10_000
#: Features that training never saw still add to a row's length, so they move to spare columns.
SPARE_FEATURES = 1024


def narrowed(size: Size) -> Size:
    """Return the size with its features and labels capped at what narrowing would leave."""
    features, labels = _widest(size.nonzeros), _widest(size.positives)
    return replace(size, features=min(size.features, features), labels=min(size.labels, labels))


def _widest(used: int) -> int:
    """Return the largest width that is not narrowed when `used` columns are in use."""
    return used + max(used, FEW_EMPTY)


def columns_to_keep(matrix: sparse.csr_array) -> np.ndarray | None:
    """The ascending ids of the columns in use, or None if the matrix is left as it is."""
    if (width := matrix.shape[1]) <= FEW_EMPTY:
        return None
    in_use = np.zeros(width, bool)
    in_use[matrix.indices] = True
    return np.flatnonzero(in_use) if width > _widest(int(np.count_nonzero(in_use))) else None


def narrow_labels(Y: sparse.csr_array, kept: np.ndarray | None) -> sparse.csr_array:
    if kept is None:
        return Y
    places = np.searchsorted(kept, Y.indices).astype(np.int32)
    return sparse.csr_array((Y.data, places, Y.indptr), (Y.shape[0], len(kept)))


def narrow_features(X: sparse.csr_array, kept: np.ndarray | None) -> sparse.csr_array:
    return X if kept is None else narrow_csr(Csr.of(X), kept).to_scipy().copy()


def narrow_csr(X: Csr, kept: np.ndarray) -> Csr:
    """Keep the `kept` features, and move each row's other features to the spare columns.

    If a row has more of them than there are spare columns, the last column gets the norm of the
    rest.
    """
    indptr, indices = np.zeros(X.n_rows + 1, np.int32), np.empty(len(X.data), np.int32)
    data, places = np.empty(len(X.data), np.float32), kept.searchsorted(X.indices)
    is_known = kept.take(places, mode="clip") == X.indices if len(kept) else places < 0
    _narrow(X, places, is_known, len(kept), indptr, indices, data)
    used = slice(indptr[-1])
    return Csr.from_arrays(indptr, indices[used], data[used], len(kept) + SPARE_FEATURES)


@lean_kernel
def _narrow(
    X: Csr,
    places: np.ndarray,
    is_known: np.ndarray,
    n_kept: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    end, last = 0, n_kept + SPARE_FEATURES - 1
    for row in range(X.n_rows):
        entries, spare, squares = range(X.indptr[row], X.indptr[row + 1]), n_kept, 0.0
        for at in entries:
            if is_known[at]:
                indices[end], data[end], end = places[at], X.data[at], end + 1
        for at in entries:
            if not is_known[at]:
                if spare < last:
                    indices[end], data[end], end = spare, X.data[at], end + 1
                else:
                    squares += np.float64(X.data[at]) ** 2
                spare += 1
        if spare > last:
            indices[end], data[end], end = last, np.sqrt(squares), end + 1
        indptr[row + 1] = end
