"""What a model stores of the training rows: the rows, their sums by label, and two regressions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import linalg, sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import Weighting
from tailwise.methods.pooled.buffers import LabelSums, Ridge, SparseRows
from tailwise.methods.pooled.retrieval.centroids import MIN_SQUARED_LENGTH
from tailwise.methods.pooled.retrieval.neighbours import reweight
from tailwise.utils.blocks import BLOCK_CELLS, row_slices, slices
from tailwise.utils.csr import Csr, read_only

#: The first regression reads this many of the most frequent features.
RIDGE_FEATURES, _FEATURE_PENALTY = 2048, 2.0
#: The second reads the head labels: the more frequent half of the labels, but at most this many.
_HEAD_LABELS, _HEAD_PENALTY = 512, 20.0
#: The number of parts that `index_tasks` makes. Those for text come after them.
N_INDEX_PARTS = 4


def reweighted(X: sparse.csr_array, idf: np.ndarray | None) -> sparse.csr_array:
    """Apply the kernel `reweight` to a matrix. Without `idf`, rows are only scaled to length 1."""
    data, original = np.empty(X.nnz, np.float32), np.empty(X.nnz, np.float32)
    out = SparseRows(np.zeros(X.shape[0] + 1, np.uint32), np.empty(X.nnz, np.uint32), data)
    reweight(Csr.of(X), _idf_or_empty(idf), out, original)
    return sparse.csr_array((data, X.indices, X.indptr), X.shape)


def shuffled_order(n_rows: int) -> np.ndarray:
    """Return the index's order of rows, in which the first rows are a random sample."""
    return np.random.default_rng(0).permutation(n_rows)


def shuffled(train: Rows) -> Rows:
    return train.take(shuffled_order(len(train)))


def index_tasks(train: Rows, with_idf: bool, with_regressions: bool = True) -> list[Task]:
    """Return a task for each part. Without regressions, their two parts hold only a bias."""
    train = shuffled(train)
    idf = Weighting.fit("tfidf", train.X).idf if with_idf else None
    X, Y = reweighted(train.X, idf), train.Y
    n_heads = min(_HEAD_LABELS, int(np.count_nonzero(train.label_counts)) // 2)
    return [
        lambda: {"X": train.X, "Y": Y, "idf": idf},
        partial(_label_sums, X, Y),
        partial(_fit_ridge, X, RIDGE_FEATURES * with_regressions, Y, _FEATURE_PENALTY),
        partial(_fit_ridge, Y, n_heads * with_regressions, Y, _HEAD_PENALTY),
    ]


def _label_sums(X: sparse.csr_array, Y: sparse.csr_array) -> Part:
    """Sum each feature over each label's positives, and count the positives that have it."""
    # One complex product gives both on the same entries, even where a sum cancels to zero.
    both = sparse.csr_array((X.data + np.complex64(1j), X.indices, X.indptr), X.shape).T.tocsr() @ Y
    both.sort_indices()  # Otherwise SciPy might later sort the sums without the counts.
    sums = sparse.csr_array((both.data.real.copy(), both.indices, both.indptr), both.shape)
    return {"sums": sums, "together": both.data.imag.copy()}


def _fit_ridge(X: sparse.csr_array, n_columns: int, Y: sparse.csr_array, penalty: float) -> Part:
    """Regress the labels on the `n_columns` most frequent columns of X and a bias; see `Ridge`."""
    frequency = np.bincount(X.indices, minlength=X.shape[1])
    columns = np.sort(np.argsort(-frequency, kind="stable")[:n_columns])
    bias = sparse.csr_array(np.ones((X.shape[0], 1), np.float32))
    A = sparse.hstack([X[:, columns], bias], format="csr")
    gram = penalty * np.eye(A.shape[1])
    for rows in row_slices(*A.shape):
        block = A[rows].astype(np.float64)
        # BLAS overtakes the sparse product once a twentieth of the cells are filled.
        if block.nnz > 0.05 * block.shape[0] * block.shape[1]:
            dense = block.toarray()
            gram += dense.T @ dense
        else:
            gram += (block.T @ block).toarray()
    inverse = np.ascontiguousarray(linalg.inv(gram), np.float32)
    return {"columns": columns, "inverse": inverse, "sums": Y.T.tocsr() @ A}


def check_index(parts: Sequence[Part], counts: np.ndarray, width: int) -> int:
    """Check the stored parts, and return the number of training rows."""
    rows, sums, linear, transfer = parts
    X = check.matrix(rows, "X", check.training_labels(rows, "Y", counts).shape[0], width)
    if rows["idf"] is not None:
        check.values(rows, "idf", width, dtype=np.float64)
    by_feature = check.matrix(sums, "sums", width, len(counts))
    check.require(X.has_canonical_format and by_feature.has_canonical_format, "ids do not ascend")
    check.require(np.all(check.values(sums, "together", by_feature.nnz) >= 1), "a count is under 1")
    for ridge, n_columns in ((linear, width), (transfer, len(counts))):
        n_inputs = len(check.ids(ridge, "columns", None, below=n_columns, ascending=True)) + 1
        check.values(ridge, "inverse", n_inputs, n_inputs)
        check.matrix(ridge, "sums", len(counts), n_inputs)
    return int(X.shape[0])


class Index:
    """The stored parts in the form that kernels need. A kernel takes the attributes by name.

    `n_labels` may exceed the number of labels that training had.
    """

    def __init__(self, parts: Sequence[Part], n_labels: int = 0) -> None:
        rows, sums, linear, transfer = parts[:N_INDEX_PARTS]
        self.train, self.idf = Rows(rows["X"], rows["Y"]), _idf_or_empty(rows["idf"])
        X, Y = reweighted(self.train.X, self.idf), self.train.Y
        self.n_rows, self.n_labels = X.shape[0], max(n_labels, Y.shape[1])
        self.counts = np.pad(self.train.label_counts, (0, self.n_labels - Y.shape[1]))
        #: The reweighted training rows, their transpose, and their labels.
        self.X, self.X_by_feature, self.Y = map(Csr.of, (X, X.T.tocsr(), Y))

        squares = _squares_by_column(sums["sums"])
        inverse_lengths = np.where(squares > MIN_SQUARED_LENGTH, squares, np.inf) ** -0.5
        by_feature = Csr.of(sums["sums"])._replace(n_columns=self.n_labels)
        n_both = read_only(sums["together"], np.float32)
        self.label_sums = LabelSums(by_feature, n_both, squares, inverse_lengths.astype(np.float32))

        self.linear, self.transfer = _ridge(linear, X.shape[1]), _ridge(transfer, self.n_labels)
        head_weights = linear["sums"][transfer["columns"]] @ linear["inverse"]
        self.head_weights = read_only(head_weights.T, np.float32)

        weighting = Weighting.fit("tfidf", Y)
        #: (n_labels, n_rows): the transpose of Y's tf-idf, which lists each label's positives.
        self.Y_by_label, self.label_idf = Csr.of(weighting.apply(Y).T.tocsr()), weighting.idf
        #: Each row's mean cosine to all rows.
        self.hubness = read_only(X @ X.mean(axis=0), np.float32)

    @cached_property
    def original_by_feature(self) -> Csr:
        """`X_by_feature` without the reweighting."""
        return self.X_by_feature.with_data(reweighted(self.train.X, None).T.tocsr().data)


def _idf_or_empty(idf: np.ndarray | None) -> np.ndarray:
    return read_only(np.empty(0) if idf is None else idf, np.float64)


def _ridge(part: Part, n_columns: int) -> Ridge:
    columns, input_of = part["columns"].astype(np.uint32), np.full(n_columns, -1, np.int32)
    input_of[columns] = np.arange(len(columns))
    return Ridge(columns, input_of, read_only(part["inverse"], np.float32), Csr.of(part["sums"]))


def _squares_by_column(matrix: sparse.csr_array) -> np.ndarray:
    """Sum each column's squares a block at a time, since the matrix can fill most of the memory."""
    squares = np.zeros(matrix.shape[1])
    for block in slices(matrix.nnz, BLOCK_CELLS):
        squares += np.bincount(matrix.indices[block], matrix.data[block] ** 2, len(squares))
    return squares
