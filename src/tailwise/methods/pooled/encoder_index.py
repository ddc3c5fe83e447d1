"""What a model stores of a pretrained encoder's vectors, and the features that they give."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.methods.pooled.buffers import Candidates, SparseRows
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.features.similarity import ENCODER, N_VOTERS, group
from tailwise.text.encoder import on_grid
from tailwise.utils.csr import Csr

_PENALTY = 1.0


class Encoded(NamedTuple):
    """The vectors of some queries, and their cosines. Each array has a row for each query."""

    vectors: np.ndarray
    to_names: np.ndarray
    #: The cosines to the names after the ridge regression has mapped the query's vector.
    mapped_to_names: np.ndarray
    to_rows: np.ndarray


def fit_vectors(rows: np.ndarray, labels: np.ndarray, Y: sparse.csr_array) -> Part:
    """Store the rows' vectors, and regress the mean vector of a row's labels on them."""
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


class EncoderIndex:
    """The stored vectors, centred, since encoders give even unrelated texts a cosine above 0."""

    def __init__(self, part: Part, labels: np.ndarray, Y: sparse.csr_array) -> None:
        self.part = part
        self.rows = _centred(part["rows"], part["row_centre"])
        self.labels = _centred(labels, part["label_centre"])
        self.sums = Y.T.tocsr() @ self.rows

    def compare(self, vectors: np.ndarray, Y: sparse.csr_array | None) -> Encoded:
        """Compare a whole block of queries at once. Left-out rows come with their labels, `Y`."""
        rows = _centred(vectors, self.part["row_centre"])
        mapped = self._mapped(rows, Y)
        return Encoded(rows, rows @ self.labels.T, mapped @ self.labels.T, rows @ self.rows.T)

    def _mapped(self, rows: np.ndarray, Y: sparse.csr_array | None) -> np.ndarray:
        rows = rows.astype(np.float64)
        predicted = rows @ self.part["mapping"]
        if Y is not None:
            leverage = np.sum((rows @ self.part["inverse"]) * rows, axis=1, keepdims=True)
            targets = on_grid(Y @ self.labels[: Y.shape[1]])
            predicted = (predicted - leverage * targets) / (1 - leverage)
        return on_grid(predicted)


class EncoderFeatures:
    """One thread's comparison of a batch of queries with the vectors of the labels and rows."""

    def __init__(self, index: EncoderIndex, shared: Mapping[str, Any]) -> None:
        self._index, self._local = index, shared["local_scores"]
        self._retrieval_scores = scores = shared["retrieval_scores"]
        size, n_rows = len(scores), len(index.rows)
        #: What the encoder adds to the retrieval scores.
        self.scores = np.zeros_like(scores)
        self._to_rows = np.zeros((size, n_rows), np.float32)
        # The similarity kernel needs a sparse product, so write the cosines as identity × cosines.
        steps, columns = np.arange(size + 1, dtype=np.uint32), np.tile(np.arange(n_rows), size)
        terms = SparseRows(steps, steps, np.ones(size, np.float32))
        postings = Csr.from_arrays(steps * n_rows, columns, self._to_rows.ravel(), n_rows)
        of_names = {"encoder/name": 0, "encoder/mapped name": 1, "encoder/suggested name": 2}
        of_centroids = {"encoder/centroid": 0, "encoder/name of centroid": 1}
        self.groups = [
            FeatureGroup(self._compare_names, of_names, n_for_unseen=len(of_names)),
            FeatureGroup(self._compare_centroids, of_centroids),
            group(ENCODER, terms, postings, SparseRows.empty(size, N_VOTERS), N_VOTERS),
        ]

    def set_batch(self, encoded: Encoded) -> None:
        """Load a batch of queries, and add to their retrieval scores."""
        self._encoded, (size, n_labels) = encoded, encoded.to_names.shape
        cosines = (encoded.to_names + encoded.mapped_to_names).clip(0) / 2
        self.scores[:size, :n_labels], self._to_rows[:size] = cosines**2, encoded.to_rows
        self._retrieval_scores[:size] += self.scores[:size]

    def _compare_names(self, candidates: Candidates, out: np.ndarray, n: int) -> None:
        """The suggested name is the sum of the other labels' vectors, weighted by local score."""
        encoded, local, names = self._encoded, self._local, self._index.labels
        for query, (start, end) in enumerate(pairwise(candidates.indptr[: n + 1].tolist())):
            labels, voted = candidates.labels[start:end], slice(*local.indptr[query : query + 2])
            votes = np.zeros(len(names), np.float32)
            votes[local.indices[voted]] = local.data[voted].clip(0)
            voters, own = np.flatnonzero(votes > 0), names[labels]
            others = np.einsum("i,ij->j", votes[voters], names[voters]) - votes[labels, None] * own
            cosines = encoded.to_names[query, labels], encoded.mapped_to_names[query, labels]
            out[:, start:end] = *cosines, _cosines(others, own)

    def _compare_centroids(self, candidates: Candidates, out: np.ndarray, n: int) -> None:
        for query, (start, end) in enumerate(pairwise(candidates.indptr[: n + 1].tolist())):
            labels, vector = candidates.labels[start:end], self._encoded.vectors[query]
            centroids = self._index.sums[labels] - candidates.is_true[start:end, None] * vector
            units = np.broadcast_to(vector, centroids.shape), self._index.labels[labels]
            out[:, start:end] = [_cosines(centroids, each) for each in units]


def _mean(vectors: np.ndarray) -> np.ndarray:
    """Return the mean vector, ignoring the zeros that blank texts have."""
    total = vectors.sum(axis=0, dtype=np.float64)
    return (total / max(vectors.any(axis=1).sum(), 1)).astype(np.float32)


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return on_grid((vectors - centre) * vectors.any(axis=1, keepdims=True))


def _cosines(vectors: np.ndarray, units: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.einsum("ij,ij->i", vectors, units) / (lengths + 1e-2)
