"""What the model keeps of the training rows: the rows themselves, and sums over each label."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import Weighting
from tailwise.methods.pooled.arrays import LabelSums, Ridge, SparseRows
from tailwise.methods.pooled.centroids import SHORTEST
from tailwise.methods.pooled.neighbours import reweight
from tailwise.methods.pooled.ridge import fit_ridge
from tailwise.utils.blocks import BLOCK_CELLS, slices
from tailwise.utils.csr import Csr, read_only

#: The ridge regressions read this many of the most frequent features, and of the head labels.
RIDGE_FEATURES = 2048
HEAD_LABELS = 512
#: The parts of the index that need no text come first.
PLAIN_PARTS = 4
_FEATURE_PENALTY = 2.0
_HEAD_PENALTY = 20.0


def reweighted(X: sparse.csr_array, idf: np.ndarray | None) -> sparse.csr_array:
    """Unit rows of signed square roots times `idf`; without `idf`, just unit rows."""
    data, as_given = np.empty(X.nnz, np.float32), np.empty(X.nnz, np.float32)
    out = SparseRows(np.zeros(X.shape[0] + 1, np.uint32), np.empty(X.nnz, np.uint32), data)
    reweight(Csr.of(X), _idf_or_empty(idf), out, as_given)
    return sparse.csr_array((data, X.indices, X.indptr), X.shape)


def shuffled_order(n_rows: int) -> np.ndarray:
    """The index's order, in which the first rows, and first positives, are a fair sample."""
    return np.random.default_rng(0).permutation(n_rows)


def shuffled(train: Rows) -> Rows:
    return train.take(shuffled_order(len(train)))


def index_tasks(train: Rows, reweights: bool, regresses: bool = True) -> list[Task]:
    """Unless it `regresses`, the two regressions have only a bias."""
    train = shuffled(train)
    idf = Weighting.fit("tfidf", train.X).idf if reweights else None
    X, Y = reweighted(train.X, idf), train.Y
    heads = min(HEAD_LABELS, int(np.count_nonzero(train.label_counts)) // 2)
    return [
        lambda: {"X": train.X, "Y": Y, "idf": idf},
        partial(_label_sums, X, Y),
        partial(fit_ridge, X, RIDGE_FEATURES * regresses, Y, _FEATURE_PENALTY),
        partial(fit_ridge, Y, heads * regresses, Y, _HEAD_PENALTY),
    ]


def _label_sums(X: sparse.csr_array, Y: sparse.csr_array) -> Part:
    """For each feature and label: its sum over the positives, and how many of them have it."""
    # One complex product gives both on the same entries, even where a sum cancels to zero.
    both = sparse.csr_array((X.data + np.complex64(1j), X.indices, X.indptr), X.shape).T.tocsr() @ Y
    both.sort_indices()  # Or SciPy may sort the sums later, and leave the counts behind.
    sums = sparse.csr_array((both.data.real.copy(), both.indices, both.indptr), both.shape)
    return {"sums": sums, "together": both.data.imag.copy()}


def check_index(parts: Sequence[Part], counts: np.ndarray, width: int) -> None:
    rows, sums, linear, heads = parts
    X = check.matrix(rows, "X", check.training_labels(rows, "Y", counts).shape[0], width)
    if rows["idf"] is not None:
        check.values(rows, "idf", width, dtype=np.float64)
    by_feature = check.matrix(sums, "sums", width, len(counts))
    check.require(X.has_canonical_format and by_feature.has_canonical_format, "ids do not ascend")
    check.require(np.all(check.values(sums, "together", by_feature.nnz) >= 1), "a count is under 1")
    for ridge, choices in ((linear, width), (heads, len(counts))):
        inputs = len(check.ids(ridge, "columns", None, below=choices, ascending=True)) + 1
        check.values(ridge, "inverse", inputs, inputs)
        check.matrix(ridge, "sums", len(counts), inputs)


class Index:
    """The stored parts, arranged for the kernels, which take its attributes by their names.

    Of the `n_labels`, the last may be new to training.
    """

    def __init__(self, parts: Sequence[Part], n_labels: int = 0) -> None:
        rows, sums, linear, heads = parts[:PLAIN_PARTS]
        self.train, self.idf = Rows(rows["X"], rows["Y"]), _idf_or_empty(rows["idf"])
        X, Y = reweighted(self.train.X, self.idf), self.train.Y
        self.n_labels = n_labels = max(n_labels, Y.shape[1])
        self.counts = np.pad(self.train.label_counts, (0, n_labels - Y.shape[1]))
        self.rows, self.rows_by_feature, self.labels = map(Csr.of, (X, X.T.tocsr(), Y))

        squares = _squares_by_column(sums["sums"])
        inverse_lengths = (np.where(squares > SHORTEST, squares, np.inf) ** -0.5).astype(np.float32)
        together = read_only(sums["together"], np.float32)
        by_feature = Csr.of(sums["sums"])._replace(n_columns=n_labels)
        self.label_sums = LabelSums(by_feature, together, squares, inverse_lengths)

        self.linear, self.transfer = _ridge(linear, X.shape[1]), _ridge(heads, n_labels)
        head_weights = linear["sums"][heads["columns"]] @ linear["inverse"]
        self.head_weights = read_only(head_weights.T, np.float32)

        weighting = Weighting.fit("tfidf", Y)
        #: (n_labels, n_rows): the training rows' labels times their idf, of length 1 by row.
        self.positives, self.label_idf = Csr.of(weighting.apply(Y).T.tocsr()), weighting.idf
        #: Each row's mean cosine to all rows.
        self.hubness, self.n_rows = read_only(X @ X.mean(axis=0), np.float32), X.shape[0]

    @cached_property
    def as_given_by_feature(self) -> Csr:
        return self.rows_by_feature.with_data(reweighted(self.train.X, None).T.tocsr().data)


def _idf_or_empty(idf: np.ndarray | None) -> np.ndarray:
    return read_only(np.empty(0) if idf is None else idf, np.float64)


def _ridge(part: Part, n_columns: int) -> Ridge:
    columns, input_of = part["columns"].astype(np.uint32), np.full(n_columns, -1, np.int32)
    input_of[columns] = np.arange(len(columns))
    return Ridge(columns, input_of, read_only(part["inverse"], np.float32), Csr.of(part["sums"]))


def _squares_by_column(matrix: sparse.csr_array) -> np.ndarray:
    """A piece at a time, since the sums by label can be most of the memory."""
    squares = np.zeros(matrix.shape[1])
    for piece in slices(matrix.nnz, BLOCK_CELLS):
        squares += np.bincount(matrix.indices[piece], matrix.data[piece] ** 2, len(squares))
    return squares
