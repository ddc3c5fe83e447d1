"""The decision values of tail labels, for 32 rows at a time.

A distance needs a row's dot product with a centre, which is the mean of its dot products with the
centre's members. So a row can be multiplied by either of two sets of vectors, called the *basis*:

- The centres, which are built from their members. This suits short rows, or many training rows.
- All training rows, once for all labels. On long rows this is several times faster.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from tailwise.linear.inverted_index import TILE_LABELS, InvertedIndex
from tailwise.linear.weights import Weights
from tailwise.methods.tail.classifiers import Classifiers
from tailwise.methods.tail.heads import HeadClassifiers
from tailwise.ranking import NO_LABEL, Block
from tailwise.utils.blocks import cached_row_slices, row_slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import LANES, Lanes, aligned_empty, load, maximum, sqrt, store, zeros
from tailwise.utils.products import squared_norms, transpose_square

#: A group of labels ends when its centres have so many members, or are built from so many entries.
_GROUP_ENTRIES = 1 << 24
#: Up to this many training rows, their dot products with a few rows stay in the cache.
_CACHED_ROWS = 16_000
#: Rows with more entries are scored in larger blocks, which keeps an index in the cache for longer.
_LONG_ROW = 64


def training_rows_are_faster(train: sparse.csr_array, n_members: int, n_centres: int) -> bool:
    """Estimate whether the training rows are a faster basis than the centres.

    The two round differently, so the choice depends on the model alone, and never on the rows that
    it scores.
    """
    n_rows, counts = train.shape[0], np.bincount(train.indices)
    # Nanoseconds for one row that is like the training rows.
    products = 2.5 * counts @ np.minimum(counts / n_rows, 1 / 24) + 0.5 * n_rows
    means = n_members * (0.12 if n_rows <= _CACHED_ROWS else 0.3)
    return bool(products + means < 0.3 * n_centres * train.nnz / n_rows)


class Scorer:
    """Scores a group of labels. Its basis is the index `training_rows`, or else their centres."""

    def __init__(
        self,
        fitted: Classifiers,
        train: sparse.csr_array,
        training_rows: InvertedIndex | None,
        heads: HeadClassifiers,
    ) -> None:
        self.labels = fitted.labels.astype(np.int32)
        self._basis = training_rows or basis_of(fitted.centres(train))
        members = fitted.members if training_rows else sparse.eye_array(fitted.members.shape[0])
        used = np.setdiff1d(fitted.neighbours, NO_LABEL)
        self._heads = list(heads.indexes(used))
        column_of = np.zeros(used.max(initial=0) + 1, np.int64)
        column_of[np.hstack([used[:0], *(x.labels for x in self._heads)])] = np.arange(len(used))
        self._n_heads = len(used)
        # For the kernel, members are basis vectors and neighbours are columns of the head scores.
        # A missing neighbour has the weight 0, so any column will do.
        self._model = fitted._replace(
            labels=self.labels,
            per_side=fitted.per_side.astype(np.int64),
            members=Csr.of(members.tocsr()),
            neighbours=column_of[fitted.neighbours],
        )

    def blocks(self, X: Csr, threads: int) -> Iterator[Block]:
        def score(vectors: slice) -> Block:
            rows = slice(vectors.start * LANES, min(vectors.stop * LANES, X.n_rows))
            return Block(rows.start, self.labels, self._scores(X.rows(rows)))

        width = LANES * (len(self._basis.labels) + self._n_heads)
        are_long = len(X.data) > _LONG_ROW * X.n_rows
        jobs = (row_slices if are_long else cached_row_slices)(-(-X.n_rows // LANES), width)
        return thread_map(score, jobs, min(threads, len(jobs)))

    def _scores(self, rows: Csr) -> np.ndarray:
        X = _padded(rows)
        head_scores = np.zeros((X.n_rows, self._n_heads // LANES * LANES + LANES), np.float32)
        if self._heads:
            head_scores[:, : self._n_heads] = np.hstack([each.scores(X) for each in self._heads])
        dots, out = self._basis.scores(X), np.empty((X.n_rows, len(self.labels)), np.float32)
        _decision_values(self._model, squared_norms(X), dots, head_scores, out)
        return out[: rows.n_rows]


def _padded(X: Csr) -> Csr:
    """The rows, followed by empty ones up to a multiple of 32."""
    indptr = X.indptr.take(np.arange(X.n_rows + -X.n_rows % LANES + 1), mode="clip")
    return Csr.from_arrays(indptr, X.indices.view(np.int32), X.data, X.n_columns)


def basis_of(vectors: sparse.csr_array) -> InvertedIndex:
    """An index whose scores are the dot products with the rows of `vectors`."""
    return InvertedIndex(Weights.without_bias(_padded(Csr.of(vectors)).to_scipy()))


def groups(
    blocks: Iterable[Classifiers], train: sparse.csr_array, builds_centres: bool
) -> Iterator[Classifiers]:
    """Join blocks of labels into groups of bounded size. The labels of a group share their head
    scores, but an index of more than a tile of centres would not stay in the cache."""
    group: list[Classifiers] = []
    size, lengths = 0, np.diff(train.indptr)
    for block in blocks:
        n_centres = sum(each.members.shape[0] for each in (*group, block))
        if group and (size > _GROUP_ENTRIES or (builds_centres and n_centres > TILE_LABELS)):
            yield Classifiers.joined(group)
            group, size = [], 0
        group.append(block)
        size += lengths[block.members.indices].sum() if builds_centres else block.members.nnz
    if group:
        yield Classifiers.joined(group)


@kernel
def _decision_values(
    model: Classifiers,
    row_lengths: np.ndarray,
    dots: np.ndarray,
    head_scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, (n_rows, n_labels), from the rows' squared lengths, their `dots` with the basis
    and their `head_scores`. The last two have a multiple of 32 rows and columns.

    Each lane computes one row. So `panel` holds `dots` and `head_scores` transposed for 32 rows,
    followed by two squares for the scores of 32 labels: one by label, and its transpose.
    """
    first_head, square = dots.shape[1], dots.shape[1] + head_scores.shape[1]
    panel = aligned_empty((square + 2 * LANES) * LANES)
    for first_row in range(0, len(out), LANES):
        _transpose_rows(dots, first_row, panel, 0)
        _transpose_rows(head_scores, first_row, panel, first_head)
        lengths, centre = load(row_lengths, first_row // LANES), 0
        for first in range(0, out.shape[1], LANES):
            count = min(LANES, out.shape[1] - first)
            for label in range(first, first + count):
                scores = zeros(LANES) + model.bias[label]
                for j in range(model.neighbours.shape[1]):
                    head = load(panel, first_head + model.neighbours[label, j])
                    scores += model.head_weights[label, j] * head
                for _ in range(2 * model.per_side[label]):
                    distances = _distance(model, centre, lengths, panel)
                    scores += model.centre_weights[centre] * distances
                    centre += 1
                store(panel, square + label - first, scores)
            transpose_square(panel, square, 1, panel, square + LANES, 1)
            _copy_square(panel, square + LANES, out, first_row, first, count)


@inlined
def _distance(model: Classifiers, centre: int, row_lengths: Lanes, dots: np.ndarray) -> Lanes:
    members = model.members
    start, end = members.indptr[centre], members.indptr[centre + 1]
    sums = zeros(LANES)
    for at in range(start, end):
        sums += load(dots, members.indices[at])
    mean = sums * (1 / (end - start))
    return sqrt(maximum(row_lengths + model.centre_lengths[centre] - 2 * mean, 0))


@inlined
def _transpose_rows(table: np.ndarray, first_row: int, panel: np.ndarray, to: int) -> None:
    stride = table.shape[1] // LANES
    for vector in range(stride):
        transpose_square(table, first_row * stride + vector, stride, panel, to + vector * LANES, 1)


@inlined
def _copy_square(
    panel: np.ndarray, start: int, out: np.ndarray, first_row: int, first: int, count: int
) -> None:
    for row in range(LANES):
        if count == LANES:
            store(out[first_row + row], first // LANES, load(panel, start + row))
        else:
            for lane in range(count):
                out[first_row + row, first + lane] = panel[(start + row) * LANES + lane]
