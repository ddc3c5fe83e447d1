"""Evidence from a pretrained encoder's vectors of rows and names."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.features.similarity import ENCODER, VOTERS, group
from tailwise.text.encoder import on_grid
from tailwise.utils.csr import Csr

_PENALTY = 1.0


class Encoded(NamedTuple):
    """The vectors of some queries, and their cosines. Each array has a row for each query."""

    vectors: np.ndarray
    to_names: np.ndarray
    #: Those of the vector that the regression makes of the query's.
    mapped_to_names: np.ndarray
    to_rows: np.ndarray


def fit_vectors(rows: np.ndarray, labels: np.ndarray, Y: sparse.csr_array) -> Part:
    """The rows' vectors, and a ridge regression from them to the mean of their labels' vectors."""
    labels = labels[: Y.shape[1]]
    centres = {"row_centre": _mean(rows), "label_centre": _mean(labels[np.unique(Y.indices)])}
    inputs = _centred(rows, centres["row_centre"]).astype(np.float64)
    inverse = linalg.inv(inputs.T @ inputs + _PENALTY * np.eye(inputs.shape[1]))
    mapping = inverse @ (inputs.T @ on_grid(Y @ _centred(labels, centres["label_centre"])))
    arrays = {"inverse": inverse, "mapping": mapping}
    return centres | {"rows": rows.astype(np.float16)} | {x: arrays[x].copy("C") for x in arrays}


def check_vectors(part: Part, n_rows: int, length: int) -> None:
    check.values(part, "rows", n_rows, length, dtype=np.float16)
    for key in ("row_centre", "label_centre"):
        check.values(part, key, length)
    for key in ("inverse", "mapping"):
        check.values(part, key, length, length, dtype=np.float64)


class VectorIndex:
    """Vectors less their mean, since each encoder has its own cosine for unrelated texts."""

    def __init__(self, part: Part, labels: np.ndarray, Y: sparse.csr_array) -> None:
        self.part = part
        self.rows = _centred(part["rows"], part["row_centre"])
        self.labels = _centred(labels, part["label_centre"])
        self.sums = Y.T.tocsr() @ self.rows

    def compare(self, vectors: np.ndarray, own_labels: sparse.csr_array | None) -> Encoded:
        """Take a block of rows at once, which BLAS is far quicker at. Left-out rows have labels."""
        rows = _centred(vectors, self.part["row_centre"])
        to_names, mapped_to_names = (
            rows @ self.labels.T,
            self._mapped(rows, own_labels) @ self.labels.T,
        )
        return Encoded(rows, to_names, mapped_to_names, rows @ self.rows.T)

    def _mapped(self, rows: np.ndarray, own_labels: sparse.csr_array | None) -> np.ndarray:
        rows = rows.astype(np.float64)
        predicted = rows @ self.part["mapping"]
        if own_labels is not None:
            leverage = np.sum((rows @ self.part["inverse"]) * rows, axis=1, keepdims=True)
            own = on_grid(own_labels @ self.labels[: own_labels.shape[1]])
            predicted = (predicted - leverage * own) / (1 - leverage)
        return on_grid(predicted)


class VectorReader:
    """One thread's comparison of a batch of queries with the vectors of the labels and rows."""

    def __init__(self, index: VectorIndex, local: SparseRows, priorities: np.ndarray) -> None:
        self._index, self._local, self._priorities = index, local, priorities
        size, n_rows = len(priorities), len(index.rows)
        #: What the encoder adds to the priorities.
        self.priorities = np.zeros_like(priorities)
        self._to_rows = np.zeros((size, n_rows), np.float32)
        # The cosines to the rows take the form of a search, in which each query has its own term.
        steps, columns = np.arange(size + 1, dtype=np.uint32), np.tile(np.arange(n_rows), size)
        terms = SparseRows(steps, steps, np.ones(size, np.float32))
        postings = Csr.from_arrays(steps * n_rows, columns, self._to_rows.ravel(), n_rows)
        of_names = {"encoder/name": 0, "encoder/mapped name": 1, "encoder/suggested name": 2}
        of_centroids = {"encoder/centroid": 0, "encoder/name of centroid": 1}
        self.groups = [
            FeatureGroup(self._compare_names, of_names, n_without_positives=len(of_names)),
            FeatureGroup(self._compare_centroids, of_centroids),
            group(ENCODER, terms, postings, SparseRows.empty(size, VOTERS), VOTERS),
        ]

    def read(self, encoded: Encoded) -> None:
        """Add to the queries' priorities."""
        self._encoded, (size, n_labels) = encoded, encoded.to_names.shape
        cosines = (encoded.to_names + encoded.mapped_to_names).clip(0) / 2
        self.priorities[:size, :n_labels], self._to_rows[:size] = cosines**2, encoded.to_rows
        self._priorities[:size] += self.priorities[:size]

    def _compare_names(self, candidates: Candidates, out: np.ndarray, size: int) -> None:
        """The suggested name is the sum of the other labels' names, by their local ridge scores."""
        encoded, local, names = self._encoded, self._local, self._index.labels
        for query, (start, end) in enumerate(pairwise(candidates.indptr[: size + 1].tolist())):
            labels, voted = candidates.labels[start:end], slice(*local.indptr[query : query + 2])
            votes = np.zeros(len(names), np.float32)
            votes[local.indices[voted]] = local.data[voted].clip(0)
            voters, own = np.flatnonzero(votes > 0), names[labels]
            others = np.einsum("i,ij->j", votes[voters], names[voters]) - votes[labels, None] * own
            cosines = encoded.to_names[query, labels], encoded.mapped_to_names[query, labels]
            out[:, start:end] = *cosines, _cosines(others, own)

    def _compare_centroids(self, candidates: Candidates, out: np.ndarray, size: int) -> None:
        for query, (start, end) in enumerate(pairwise(candidates.indptr[: size + 1].tolist())):
            labels, vector = candidates.labels[start:end], self._encoded.vectors[query]
            centroids = self._index.sums[labels] - candidates.own[start:end, None] * vector
            units = np.broadcast_to(vector, centroids.shape), self._index.labels[labels]
            out[:, start:end] = [_cosines(centroids, each) for each in units]


def _mean(vectors: np.ndarray) -> np.ndarray:
    """The mean of the vectors that are not those of a blank text."""
    total = vectors.sum(axis=0, dtype=np.float64)
    return (total / max(vectors.any(axis=1).sum(), 1)).astype(np.float32)


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return on_grid((vectors - centre) * vectors.any(axis=1, keepdims=True))


def _cosines(vectors: np.ndarray, units: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.einsum("ij,ij->i", vectors, units) / (lengths + 1e-2)
