"""The named tuples of arrays that Pooled's kernels share.

A *query* is a row that is being scored. Kernels take a small batch of queries and loop over it, so
no result depends on the other rows of the batch.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES, aligned_zeros


class SparseRows(NamedTuple):
    """A CSR matrix that a kernel fills row by row. Its indices come in any order."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @classmethod
    def empty(cls, n_rows: int, capacity: int) -> SparseRows:
        indptr, indices = np.zeros(n_rows + 1, np.uint32), np.zeros(capacity, np.uint32)
        return cls(indptr, indices, np.zeros(capacity, np.float32))


class LabelSums(NamedTuple):
    """The sum of each label's positives. Scaled to length 1, it is the label's centroid."""

    #: (n_features, n_labels), with ascending indices.
    sums: Csr
    #: For each entry of `sums`, how many of the label's positives have the feature.
    together: np.ndarray
    #: (n_labels,): each sum's squared length in float64, and 1 over its length.
    squared_lengths: np.ndarray
    inverse_lengths: np.ndarray


class Ridge(NamedTuple):
    """A regression of ridge.py. Its inputs are some columns of a matrix, and then a bias."""

    #: The column of each input; and the input of each column, or -1.
    columns: np.ndarray
    input_of: np.ndarray
    #: (n_inputs, n_inputs): (AᵀA + λI)⁻¹.
    inverse: np.ndarray
    #: (n_labels, n_inputs): YᵀA.
    sums: Csr


class Queries(NamedTuple):
    """What is known of a batch of queries. The arrays may have more rows than the batch.

    A training row is *left out* of all that is computed for it. It then looks like a new row, and
    each of its *own* labels has one positive less.
    """

    size: int
    #: The queries are the training rows from this one on, or new rows if it is -1.
    first_row: int
    #: The search budget: how many training rows a search may meet for each feature of a query.
    reach: int
    #: The reweighted features; and those that fit the search budget, rarest first.
    terms: SparseRows
    searched: SparseRows
    #: For each entry of `searched`, its value in the unit row that is not reweighted.
    as_given: np.ndarray
    #: The own labels, each with the squared length of the sum of its other positives.
    own: SparseRows
    #: The nearest training rows and their cosines, best first.
    neighbours: SparseRows
    #: The local ridge regression's scores of the neighbours' labels.
    local: SparseRows
    #: (size, n_labels): the cosine to each label's centroid, and each label's priority.
    centroids: np.ndarray
    priorities: np.ndarray

    @classmethod
    def empty(cls, size: int, n_features: int, n_labels: int, neighbours: int) -> Queries:
        widths = n_features, n_features, n_labels, neighbours, n_labels
        terms, searched, *lists = (SparseRows.empty(size, size * width) for width in widths)
        own, nearest, local = lists
        dense = aligned_zeros(size, n_labels), aligned_zeros(size, n_labels)
        as_given = aligned_zeros(size * n_features)
        return cls(size, -1, 0, terms, searched, as_given, own, nearest, local, *dense)


class Candidates(NamedTuple):
    """The shortlisted labels of a batch: by query, then by band, and then best first."""

    #: (n_queries + 1,) and (n_queries × n_bands + 1,): where each query and each band starts.
    indptr: np.ndarray
    band_starts: np.ndarray
    labels: np.ndarray
    #: In float32: 1 for an own label and else 0; and the label's positives without the query.
    own: np.ndarray
    counts: np.ndarray


class Workspace(NamedTuple):
    """One thread's scratch arrays. A kernel leaves the last three as it found them."""

    #: What selection.py sorts, and the order that it finds.
    keys: np.ndarray
    order: np.ndarray
    #: Float32 numbers, enough for one per training row, feature, label or n-gram.
    values: np.ndarray
    maxima: np.ndarray
    #: The terms of one search.
    terms: SparseRows
    #: Zeros for each feature and for each label, and -1 for each label.
    by_feature: np.ndarray
    by_label: np.ndarray
    candidate_of: np.ndarray

    @classmethod
    def empty(cls, n_features: int, n_labels: int, longest: int) -> Workspace:
        """`longest` is the length of the longest list that is sorted or searched."""
        size = whole_lanes(2 * longest)
        sorting = np.empty(size, np.int64), np.zeros(size, np.uint32)
        numbers = aligned_zeros(size), aligned_zeros(size), SparseRows.empty(1, size)
        zeros = aligned_zeros(n_features), aligned_zeros(n_labels)
        return cls(*sorting, *numbers, *zeros, np.full(n_labels, -1, np.int32))


def whole_lanes(length: int) -> int:
    """The length, rounded up to whole vectors."""
    return -(-length // LANES) * LANES
