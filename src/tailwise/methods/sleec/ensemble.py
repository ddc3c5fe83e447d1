"""Search SLEEC's ensemble: in each learner, the embedding of the cluster that a row falls into."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from tailwise.base.neighbours import nearest
from tailwise.base.stages import Part
from tailwise.linear.least_squares import product
from tailwise.methods.sleec.clusters import nearest_column
from tailwise.utils.csr import Csr


class Embedding:
    """One cluster's rows, as vectors whose largest dot product with a query is the nearest's.

    BLAS rounds a row differently in each batch. In float64 that stays far below the float32 in
    which neighbours are compared.
    """

    def __init__(self, part: Part, distance: str) -> None:
        self._features, self._V = part["features"], part["V"]
        stored = part["embedded"].astype(np.float64)
        self.n_rows = len(stored)
        lengths = np.linalg.norm(stored, axis=1, keepdims=True)
        if distance == "cosine":
            self._stored = stored / np.where(lengths > 0, lengths, 1)
        else:  # The nearest z has the largest q·z − ‖z‖²/2.
            self._stored = np.hstack([stored, -(lengths**2) / 2])

    def nearest(self, X: sparse.csr_array, count: int, threads: int) -> np.ndarray:
        queries = np.ones((X.shape[0], self._stored.shape[1]))
        queries[:, : self._V.shape[1]] = product(X[:, self._features], self._V, threads)
        return nearest(queries, self._stored, count, threads)[0]


def voters(
    X: sparse.csr_array,
    centres: Iterable[np.ndarray],
    embeddings: Iterable[Embedding],
    neighbours: int,
    threads: int,
) -> Csr:
    """A one for each of a row's `neighbours` in each learner, among the rows of all clusters.

    `centres` has an array (n_features, n_clusters) for each learner, and `embeddings` has those of
    all clusters, one learner after another.
    """
    homes, n_clusters = [], 0
    for of_learner in centres:
        homes.append(n_clusters + nearest_column(X, of_learner))
        n_clusters += of_learner.shape[1]
    home_of_row, pairs, first = np.column_stack(homes), [], 0
    for cluster, embedding in enumerate(embeddings):
        if (rows := np.nonzero(home_of_row == cluster)[0]).size:
            found = first + embedding.nearest(X[rows], neighbours, threads)
            pairs.append(np.stack([rows.repeat(found.shape[1]), found.ravel()], dtype=np.int32))
        first += embedding.n_rows
    cells = np.hstack(pairs)
    ones = np.ones(cells.shape[1], np.float32)
    return Csr.of(sparse.csr_array((ones, tuple(cells)), (X.shape[0], first)))
