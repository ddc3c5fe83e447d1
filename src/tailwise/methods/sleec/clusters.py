"""Spherical k-means, with which SLEEC cuts the rows into clusters."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.base.neighbours import links
from tailwise.data.weighting import unit_rows
from tailwise.utils.blocks import row_slices

_ROUNDS = 30


def cluster_centres(X: sparse.csr_array, count: int, rng: np.random.Generator) -> sparse.csr_array:
    """At most `count` centres of length 1, each of which is the nearest to some row."""
    X = unit_rows(X)
    homes = rng.permutation(X.shape[0]) % count
    for _ in range(_ROUNDS):
        centres = unit_rows(links(homes[:, None], 1, count).to_scipy().T.tocsr() @ X)
        previous, homes = homes, nearest_centre(X, centres)
        if np.array_equal(homes, previous):
            break
    return centres[np.unique(homes)]


def nearest_centre(X: sparse.csr_array, centres: sparse.csr_array) -> np.ndarray:
    """The centre with the largest cosine to each row; of equal ones, the first."""
    return nearest_column(X, centres.T.toarray(order="C"))


def nearest_column(X: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """As `nearest_centre`, for centres that are a dense (n_features, n_centres) array."""
    homes = np.empty(X.shape[0], np.intp)
    for rows in row_slices(X.shape[0], columns.shape[1]):
        homes[rows] = (X[rows] @ columns).argmax(axis=1)
    return homes
