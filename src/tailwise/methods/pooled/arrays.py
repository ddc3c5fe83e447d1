"""The named tuples of arrays that Pooled's kernels share.

A *query* is a row that is being scored. Kernels loop over a small batch of them, so no result
depends on the other rows of the batch. A kernel's last argument, `size`, is the number of queries,
and the arrays may have room for more. The extractor binds the other arguments by their names.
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
        """With room for `width` entries in each row."""
        indptr, indices = np.zeros(n_rows + 1, np.uint32), np.zeros(n_rows * width, np.uint32)
        return cls(indptr, indices, np.zeros(n_rows * width, np.float32))


class LabelSums(NamedTuple):
    """The sum of each label's positives. Scaled to length 1, it is the label's centroid."""

    #: (n_features, n_labels), with ascending indices.
    sums: Csr
    #: For each entry of `sums`, how many of the label's positives have the feature.
    together: np.ndarray
    #: For each label that training had: the sum's squared length in float64, and 1 over its length.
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
    """What is known of a batch of queries.

    A training row is *left out* of all that is computed for it. It then looks like a new row, and
    each of its *own* labels has one positive less.
    """

    #: (size,): which training row each query is, or -1 for a new row.
    rows: np.ndarray
    #: (size,): the search budget, which is how many training rows each search should meet.
    budgets: np.ndarray
    #: The reweighted features; and those that fit the search budget, rarest first.
    terms: SparseRows
    searched: SparseRows
    #: The values of those two in the unit rows that are not reweighted.
    terms_as_given: np.ndarray
    searched_as_given: np.ndarray
    #: The own labels, each with the squared length of the sum of its other positives.
    own: SparseRows
    #: The nearest training rows and their cosines, best first.
    neighbours: SparseRows
    #: The local ridge regression's scores of the neighbours' labels.
    local: SparseRows
    #: The predicted labels: head labels above 0, and the other labels of `local`.
    predicted: SparseRows

    @classmethod
    def empty(cls, size: int, n_features: int, n_labels: int, neighbours: int) -> Queries:
        widths = n_features, n_features, n_labels, neighbours, n_labels, n_labels
        terms, searched, *lists = (SparseRows.empty(size, width) for width in widths)
        rows, budgets = np.zeros((2, size), np.int64)
        of_terms, of_searched = np.empty((2, size * n_features), np.float32)
        return cls(rows, budgets, terms, searched, of_terms, of_searched, *lists)


class Candidates(NamedTuple):
    """The shortlisted labels of a batch: by query, then by band, and then best first."""

    #: (size + 1,) and (size × n_bands + 1,): where each query and each of its bands start.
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
    #: Float32 numbers. These four arrays are longer than any list that a kernel makes.
    values: np.ndarray
    more_values: np.ndarray
    #: Zeros for each feature and for each label, and -1 for each label.
    by_feature: np.ndarray
    by_label: np.ndarray
    candidate_of: np.ndarray

    @classmethod
    def empty(cls, n_features: int, n_labels: int, longest: int) -> Workspace:
        size = whole_lanes(longest) + LANES
        keys, order = np.empty(size, np.int64), np.zeros(size, np.uint32)
        values, more, by_feature, by_label = map(aligned_zeros, (size, size, n_features, n_labels))
        return cls(keys, order, values, more, by_feature, by_label, np.full(n_labels, -1, np.int32))


def whole_lanes(length: int) -> int:
    """The length, rounded up to whole vectors."""
    return -(-length // LANES) * LANES
