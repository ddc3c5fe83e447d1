"""The named tuples of arrays that Pooled's kernels share.

A kernel loops over a small batch of queries and treats each alone, so no result depends on the
other rows of the batch. Its last argument is the number of queries, since the buffers are allocated
once and may have room for more.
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
    def empty(cls, n_rows: int, width: int) -> SparseRows:
        """Allocate room for `width` entries in each row."""
        indptr, indices = np.zeros(n_rows + 1, np.uint32), np.zeros(n_rows * width, np.uint32)
        return cls(indptr, indices, np.zeros(n_rows * width, np.float32))


class LabelSums(NamedTuple):
    """The sum of each label's positives. Scaled to length 1, it is the label's centroid."""

    #: (n_features, n_labels), with ascending indices.
    sums: Csr
    #: For each entry of `sums`, how many of the label's positives have the feature.
    cooccurrences: np.ndarray
    #: For each label that training had: the sum's squared length in float64, and 1 over its length.
    squared_lengths: np.ndarray
    inverse_lengths: np.ndarray


class Ridge(NamedTuple):
    """A ridge regression from the inputs A, which are some columns of a matrix and a bias, to Y.

    A label's weights, (AᵀA + λI)⁻¹ Aᵀy, are never stored. The inverse is shared by all labels and
    Aᵀy is sparse, so scoring applies the inverse to the query and then takes one sparse product for
    each candidate.
    """

    #: The column of each input; and the input of each column, or -1.
    columns: np.ndarray
    input_of: np.ndarray
    #: (n_inputs, n_inputs): (AᵀA + λI)⁻¹.
    inverse: np.ndarray
    #: (n_labels, n_inputs): YᵀA.
    sums: Csr


class Queries(NamedTuple):
    """What the kernels have computed so far for a batch of queries."""

    #: (n_queries,): the training row that each query is, or -1 for a new row.
    left_out_rows: np.ndarray
    #: (n_queries,): how many entries of an inverted index each search should visit at most.
    max_postings: np.ndarray
    #: The query's reweighted features; and those of them that are searched for, rarest first.
    terms: SparseRows
    searched: SparseRows
    #: The values of those two without the reweighting, scaled to length 1.
    original_terms: np.ndarray
    original_searched: np.ndarray
    #: A left-out row's labels, each with the squared length of the sum of its other positives.
    true_labels: SparseRows
    #: The nearest training rows and their cosines, best first.
    neighbours: SparseRows
    #: The local ridge regression's scores of the neighbours' labels.
    local_scores: SparseRows
    #: The head labels with a positive score, and the other labels of `local_scores`.
    predicted: SparseRows

    @classmethod
    def empty(cls, n_queries: int, n_features: int, n_labels: int, n_neighbours: int) -> Queries:
        widths = n_features, n_features, n_labels, n_neighbours, n_labels, n_labels
        terms, searched, *others = (SparseRows.empty(n_queries, width) for width in widths)
        left_out_rows, max_postings = np.zeros((2, n_queries), np.int64)
        originals = np.empty((2, n_queries * n_features), np.float32)
        return cls(left_out_rows, max_postings, terms, searched, *originals, *others)


class Candidates(NamedTuple):
    """The candidate labels of a batch: by query, then by bucket, and then best first."""

    #: (n_queries + 1,) and (n_queries × n_buckets + 1,): where each query and each bucket starts.
    indptr: np.ndarray
    bucket_starts: np.ndarray
    labels: np.ndarray
    #: In float32: 1 for a label of a left-out row, else 0; and the label's count without that row.
    is_true: np.ndarray
    counts: np.ndarray


class Workspace(NamedTuple):
    """One thread's scratch arrays. The first four are longer than any list that a kernel makes."""

    #: The int64 keys that selection.py sorts, and the order that it finds.
    keys: np.ndarray
    order: np.ndarray
    #: Float32 numbers for any use.
    values: np.ndarray
    more_values: np.ndarray
    #: Zeros for each feature, zeros for each label, and -1 for each label. A kernel that writes
    #: into these three must restore them.
    by_feature: np.ndarray
    by_label: np.ndarray
    candidate_of: np.ndarray

    @classmethod
    def empty(cls, n_features: int, n_labels: int, longest: int) -> Workspace:
        size = padded_length(longest) + LANES
        keys, order = np.empty(size, np.int64), np.zeros(size, np.uint32)
        values, more, by_feature, by_label = map(aligned_zeros, (size, size, n_features, n_labels))
        return cls(keys, order, values, more, by_feature, by_label, np.full(n_labels, -1, np.int32))


def padded_length(length: int) -> int:
    """Round a length up to a whole number of SIMD vectors."""
    return -(-length // LANES) * LANES
