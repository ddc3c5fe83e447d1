"""Search SLEEC's ensemble: in each learner, the embedding of the cluster that a row falls into."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tailwise.methods._embedding.clusters import nearest_column
from tailwise.methods._embedding.least_squares import product
from tailwise.methods._embedding.neighbours import nearest
from tailwise.methods.stages import Part
from tailwise.utils.blocks import thread_map


class _Embedding:
    """One cluster's rows, as vectors whose largest dot product with a query is the nearest's.

    BLAS rounds a row differently in each batch. In float64 that stays far below the float32 in
    which neighbours are compared.
    """

    def __init__(self, part: Part, distance: str) -> None:
        self._features, self._V = part["features"], part["V"]
        stored = part["embedded"].astype(np.float64)
        lengths = np.linalg.norm(stored, axis=1, keepdims=True)
        if distance == "cosine":
            self._stored = stored / np.where(lengths > 0, lengths, 1)
        else:  # The nearest z has the largest q·z − ‖z‖²/2.
            self._stored = np.hstack([stored, -(lengths**2) / 2])

    def nearest(self, X: sparse.csr_array, count: int, threads: int) -> np.ndarray:
        queries = np.ones((X.shape[0], self._stored.shape[1]))
        queries[:, : self._V.shape[1]] = product(X[:, self._features], self._V, threads)
        return nearest(queries, self._stored, count, threads)[0]


class Ensemble:
    """With `keep`, all embeddings are held in memory. Without, a search reads those it needs."""

    def __init__(
        self, learners: Sequence[Part], parts: Sequence[Part], distance: str, *, keep: bool
    ) -> None:
        self._parts, self._distance = parts, distance
        self._kept = [_Embedding(part, distance) for part in parts] if keep else None
        self._learners = learners
        self._kept_centres = list(self._centres()) if keep else None
        labels = [part["Y"] for part in parts]
        #: The labels of every cluster's rows, one cluster after another.
        self.Y = sparse.vstack(labels, "csr")
        self._first_rows = np.cumsum([0, *(each.shape[0] for each in labels)])

    def voters(self, X: sparse.csr_array, neighbours: int, threads: int) -> sparse.csr_array:
        """A one for each of a row's `neighbours` in each learner, in the rows of `Y`."""
        homes, first = np.empty((X.shape[0], len(self._learners)), np.intp), 0
        for learner, centres in enumerate(self._kept_centres or self._centres()):
            homes[:, learner] = first + nearest_column(X, centres)
            first += centres.shape[1]
        visited = np.unique(homes)
        each_threads = max(1, threads // len(visited))

        def search(index: int) -> np.ndarray:
            rows = np.flatnonzero((homes == index).any(axis=1))
            found = self._embedding(index).nearest(X[rows], neighbours, each_threads)
            voters = self._first_rows[index] + found.ravel()
            return np.stack([np.repeat(rows, found.shape[1]), voters], dtype=np.int32)

        pairs = np.hstack(list(thread_map(search, visited, threads)))
        ones = np.ones(pairs.shape[1], np.float32)
        return sparse.csr_array((ones, tuple(pairs)), (X.shape[0], self.Y.shape[0]))

    def _centres(self) -> Iterator[np.ndarray]:
        return (learner["centres"].T.toarray(order="C") for learner in self._learners)

    def _embedding(self, index: int) -> _Embedding:
        return self._kept[index] if self._kept else _Embedding(self._parts[index], self._distance)
