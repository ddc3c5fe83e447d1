"""What the model keeps of the training rows: the rows themselves, and sums over each label."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.weighting import Weighting, unit_rows
from tailwise.methods import _checks as check
from tailwise.methods.pooled.ridge import fit_ridge
from tailwise.methods.stages import Part, Task
from tailwise.native import DOUBLES, FLOATS, INTS, Matrix, Struct, fields
from tailwise.utils.blocks import BLOCK_CELLS, slices

#: The ridge regressions read this many of the most frequent features, and of the head labels.
RIDGE_FEATURES = 2048
HEAD_LABELS = 512
#: The parts of the index that need no text come first.
PLAIN_PARTS = 4
_FEATURE_PENALTY = 2.0
_HEAD_PENALTY = 20.0


def reweighted(X: sparse.csr_array, idf: np.ndarray | None) -> sparse.csr_array:
    """Unit rows of signed square roots times `idf`; without `idf`, just unit rows."""
    if idf is None:
        return unit_rows(X)
    roots = np.sign(X.data) * np.sqrt(np.abs(X.data))
    return Weighting("tfidf", idf).apply(sparse.csr_array((roots, X.indices, X.indptr), X.shape))


def inverse_root(squares: np.ndarray) -> np.ndarray:
    return np.where(squares > 1e-4, np.maximum(squares, 1e-4) ** -0.5, 0).astype(np.float32)


def shuffled(train: Rows) -> Rows:
    """The index's order, in which the first rows, and first positives, are a fair sample."""
    return train.take(np.random.default_rng(0).permutation(len(train)))


def index_tasks(train: Rows, reweight: bool) -> list[Task]:
    train = shuffled(train)
    idf = Weighting.fit("tfidf", train.X).idf if reweight else None
    X, Y = reweighted(train.X, idf), train.Y
    heads = min(HEAD_LABELS, int(np.count_nonzero(train.label_counts)) // 2)
    return [
        lambda: {"X": train.X, "Y": Y, "idf": idf},
        partial(_label_sums, X, Y),
        partial(fit_ridge, X, RIDGE_FEATURES, Y, _FEATURE_PENALTY),
        partial(fit_ridge, Y, heads, Y, _HEAD_PENALTY),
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


class IndexView(Struct):
    """`Index` in query.h."""

    _fields_ = [
        *fields(Matrix, "rows rows_by_feature labels positives sums linear_sums head_sums"),
        *fields(FLOATS, "given together"),
        *fields(DOUBLES, "idf label_idf squared_lengths"),
        *fields(FLOATS, "inverse_lengths hubness linear_inverse linear_head_weights head_inverse"),
        *fields(INTS, "input_of head_of heads counts"),
    ]


class Index:
    """The stored parts, arranged for look-up. Of `n_labels`, the last may be new to training."""

    def __init__(self, parts: Sequence[Part], n_labels: int = 0) -> None:
        rows, sums, linear, heads = parts[:PLAIN_PARTS]
        self.train, self.idf = Rows(rows["X"], rows["Y"]), rows["idf"]
        X, Y = reweighted(self.train.X, self.idf), self.train.Y
        self.counts, self.n_labels = self.train.label_counts, max(n_labels, Y.shape[1])
        label_weighting = Weighting.fit("tfidf", Y)
        squared_lengths = _squares_by_column(sums["sums"])
        new_labels = 0, self.n_labels - len(self.counts)
        self.view = IndexView(
            rows=Matrix(X),
            rows_by_feature=Matrix(X.T.tocsr()),
            given=unit_rows(self.train.X).T.tocsr().data,
            hubness=X @ X.mean(axis=0),
            labels=Matrix(Y),
            label_idf=label_weighting.idf,
            positives=Matrix(label_weighting.apply(Y).T.tocsr()),
            counts=np.pad(self.counts, new_labels),
            sums=Matrix(sums["sums"]),
            together=sums["together"],
            squared_lengths=squared_lengths,
            inverse_lengths=np.pad(inverse_root(squared_lengths), new_labels),
            input_of=_places(linear["columns"], X.shape[1]),
            linear_sums=Matrix(linear["sums"]),
            linear_inverse=linear["inverse"],
            linear_head_weights=(linear["sums"][heads["columns"]] @ linear["inverse"]).T,
            heads=heads["columns"],
            head_of=_places(heads["columns"], Y.shape[1]),
            head_sums=Matrix(heads["sums"]),
            head_inverse=heads["inverse"],
        )
        if self.idf is not None:
            self.view.idf = self.idf


def _squares_by_column(matrix: sparse.csr_array) -> np.ndarray:
    """A piece at a time, since the sums by label can be most of the memory."""
    squares = np.zeros(matrix.shape[1])
    for piece in slices(matrix.nnz, BLOCK_CELLS):
        squares += np.bincount(matrix.indices[piece], matrix.data[piece] ** 2, len(squares))
    return squares


def _places(ids: np.ndarray, length: int) -> np.ndarray:
    places = np.full(length, -1, np.int32)
    places[ids] = np.arange(len(ids))
    return places
