"""A text's vector is the weighted sum of its terms' vectors, scaled to length 1."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, lean_kernel
from tailwise.utils.lanes import CACHE_LINE, prefetch, to_float32
from tailwise.utils.products import dot

#: A term's vector is prefetched this many terms before its use.
_AHEAD = 6
#: A sum with a smaller squared length counts as zero.
_MIN_SQUARED_LENGTH = 1e-12


class Encoders:
    """Several trained encoders. A text's vector is the concatenation of theirs."""

    def __init__(self, parts: Sequence[Part], label_inputs: sparse.csr_array) -> None:
        self._tables = [part["table"] for part in parts]
        added = [(0, label_inputs.shape[0] - len(parts[0]["lengths"])), (0, 0)]
        #: For each label: the vector of its text, and the sum of its positives' vectors. That sum
        #: is kept as a direction, the centroid, and as a length for each encoder.
        self.labels = self.encode(Csr.of(label_inputs))
        self.centroids = np.pad(np.hstack([x["centroids"] for x in parts], dtype=np.float32), added)
        self.lengths = np.pad(np.column_stack([part["lengths"] for part in parts]), added)

    def encode(self, X: Csr) -> np.ndarray:
        return np.concatenate([embed(X, table)[0] for table in self._tables], axis=1)


def check_encoder(part: Part, n_inputs: int, n_labels: int, dimensions: int) -> None:
    check.values(part, "table", n_inputs, dimensions, dtype=np.float16)
    check.values(part, "centroids", n_labels, dimensions, dtype=np.float16)
    check.values(part, "lengths", n_labels)


def embed(X: Csr, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`X @ table` with each row scaled to length 1, and the factors that did so.

    The table holds float32 numbers while it is trained, and float16 numbers once it is stored.
    """
    if X.n_columns > len(table):
        raise ValueError(f"{X.n_columns} terms do not fit {len(table)} vectors.")
    vectors = np.zeros((X.n_rows, table.shape[1]), np.float32)
    factors = np.empty(X.n_rows, np.float32)
    _embed(X, table.view(np.uint16) if table.dtype == np.float16 else table, vectors, factors)
    return vectors, factors


@inlined
def prefetch_term(X: Csr, entry: int, table: np.ndarray) -> None:
    """Prefetch the vector of a term that comes soon after this entry, one cache line at a time."""
    term = X.indices[min(entry + _AHEAD, len(X.indices) - 1)]
    for column in range(0, table.shape[1], CACHE_LINE * 4 // table.itemsize):
        prefetch(table, term * table.shape[1] + column)


@lean_kernel
def _embed(X: Csr, table: np.ndarray, vectors: np.ndarray, factors: np.ndarray) -> None:
    for row in range(X.n_rows):
        vector = vectors[row]
        for at in range(X.indptr[row], X.indptr[row + 1]):
            prefetch_term(X, at, table)
            weight, of_term = X.data[at], table[X.indices[at]]
            for column in range(len(vector)):
                vector[column] += weight * to_float32(of_term[column])
        square = dot(vector, vector)
        factors[row] = 1 / math.sqrt(square) if square > _MIN_SQUARED_LENGTH else 0
        for column in range(len(vector)):
            vector[column] *= factors[row]
