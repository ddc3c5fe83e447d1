"""Turn scores into rankings a block at a time, without holding rows × labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from tailwise.errors import TailwiseError
from tailwise.ranking.heap import heap_push, heap_sort
from tailwise.ranking.ranking import DEFAULT_DEPTH, NO_LABEL, Block, Ranking, distinct
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import Scalar, helper, inlined, kernel
from tailwise.utils.lanes import LANES, load, lowest_bit, to_bits
from tailwise.utils.memory import require_memory
from tailwise.utils.sparse import checked


class NanScores(TailwiseError):
    def __init__(self, message: str = "The scores hold NaN, which cannot be ranked.") -> None:
        super().__init__(message)


class TopK:
    """Collects each row's `depth` best labels. Each pair of a row and a label may come once.

    `label_set` ascends. If blocks number the labels in another way, `id_of` gives the id in the set
    for each of their numbers, or -1. Labels outside the set are passed over.
    """

    def __init__(
        self, n_rows: int, label_set: np.ndarray, depth: int, id_of: np.ndarray | None = None
    ) -> None:
        if depth < 1 or label_set.size == 0:
            raise TailwiseError("A ranking needs at least one label and a k of at least 1.")
        self._label_set, self.id_of = read_only(label_set, np.int32), id_of
        shape = n_rows, min(depth, label_set.size)
        what = f"Ranking {shape[1]:,} labels for each of {n_rows:,} rows"
        require_memory(8 * n_rows * shape[1], what, "Lower k.")
        #: Each row's heap, (n_rows, depth).
        self.scores, self.ids = np.empty(shape, np.float32), np.empty(shape, np.int32)
        self.scores.fill(-np.inf)
        self.ids.fill(NO_LABEL)
        #: Whether `finish` found a score of +inf.
        self.has_infinity = False

    def add(self, block: Block) -> None:
        first, scores = block.first_row, read_only(block.scores, np.float32)
        if first + len(scores) > len(self.ids) or scores.shape[1:] != block.labels.shape:
            raise ValueError(f"A block of shape {scores.shape} does not fit its rows and labels.")
        labels, id_of = block.labels, self.id_of
        if id_of is None:
            labels, id_of = np.arange(len(labels)), self._within_set(labels)
        labels, id_of = read_only(labels, np.int32), read_only(id_of, np.int32)
        if _push_block(scores, labels, id_of, self.scores, self.ids, first):
            raise NanScores

    def add_sparse(self, scores: sparse.csr_array) -> None:
        """Add the stored entries of a matrix of all rows, stored zeros included."""
        if scores.shape[0] != len(self.ids):
            raise ValueError(f"Scores of {scores.shape[0]} rows do not fit {len(self.ids)}.")
        if np.isnan(scores.data).any():
            raise NanScores
        wanted = np.where(np.isin(scores.indices, self._label_set), scores.data, -np.inf)
        _push_entries(Csr.of(scores).with_data(wanted), self.scores, self.ids)

    def _within_set(self, labels: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self._label_set, labels.astype(np.int32))
        return np.where(self._label_set.take(places, mode="clip") == labels, labels, NO_LABEL)

    def finish(self, *, probabilities: bool = False, floor: float = -np.inf) -> Ranking:
        """The ranking. Call this once, after the last block."""
        self.has_infinity = _sort_and_pad(self.scores, self.ids, self._label_set)
        return Ranking(self.ids, self.scores, self._label_set, probabilities, floor)


@inlined
def push(scores: np.ndarray, ids: np.ndarray, score: Scalar, id: Scalar) -> bool:
    """Push a label on a row's heap, unless it is -1. Returns whether its score is NaN instead."""
    if id != NO_LABEL and score > -np.inf:
        heap_push(scores, ids, score, id)
    return bool(id != NO_LABEL and score != score)


@kernel
def _push_block(
    block: np.ndarray,
    labels: np.ndarray,
    id_of: np.ndarray,
    heap_scores: np.ndarray,
    heap_ids: np.ndarray,
    first_row: int,
) -> bool:
    """Returns whether a wanted score is NaN."""
    has_nan = False
    for row in range(len(block)):
        scores, ids = heap_scores[first_row + row], heap_ids[first_row + row]
        has_nan |= push_row(scores, ids, block[row], labels, id_of)
    return has_nan


@helper
def push_row(
    scores: np.ndarray, ids: np.ndarray, given: np.ndarray, labels: np.ndarray, id_of: np.ndarray
) -> bool:
    """`push` the `labels` with the `given` scores."""
    has_nan, n_vectors = False, len(labels) // LANES
    for vector in range(n_vectors):  # Most vectors hold nothing that is good enough.
        lanes = to_bits(~(load(given, vector) < scores[0]))
        while lanes:
            at, lanes = vector * LANES + lowest_bit(lanes), lanes & (lanes - 1)
            has_nan |= push(scores, ids, given[at], id_of[labels[at]])
    for at in range(n_vectors * LANES, len(labels)):
        has_nan |= push(scores, ids, given[at], id_of[labels[at]])
    return has_nan


@kernel
def _push_entries(matrix: Csr, heap_scores: np.ndarray, heap_ids: np.ndarray) -> None:
    for row in range(matrix.n_rows):
        scores, ids = heap_scores[row], heap_ids[row]
        for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
            push(scores, ids, matrix.data[at], np.int32(matrix.indices[at]))


@kernel
def _sort_and_pad(heap_scores: np.ndarray, heap_ids: np.ndarray, label_set: np.ndarray) -> bool:
    """Sort each heap, and fill its empty places with the lowest unused ids of the set. Returns
    whether any score is +inf."""
    has_infinity, depth = False, heap_ids.shape[1]
    used_in = np.full(depth, -1)  # The last row to use each of the first ids of the set.
    for row in range(len(heap_ids)):
        ids, unused = heap_ids[row], 0
        heap_sort(heap_scores[row], ids)
        has_infinity |= heap_scores[row, 0] == np.inf
        for place in range(depth if ids[depth - 1] == NO_LABEL else 0):
            if ids[place] == NO_LABEL:
                while used_in[unused] == row:
                    unused += 1
                ids[place], unused = label_set[unused], unused + 1
            elif ids[place] <= label_set[depth - 1]:
                used_in[bisect(label_set, 0, depth, ids[place])] = row
    return has_infinity


@inlined
def bisect(ascending: np.ndarray, start: int, end: int, value: int) -> np.int64:
    """The first place from `start` on that holds at least `value`, or `end`."""
    low, high = np.int64(start), np.int64(end)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


def rank_scores(
    scores: Any,
    k: int = DEFAULT_DEPTH,
    labels: np.ndarray | None = None,
    *,
    probabilities: bool = False,
) -> Ranking:
    """Rank the `labels` (by default all) by a rows × labels matrix of scores.

    In a sparse matrix, a label that is not stored ranks below every stored one, even a negative.
    """
    scores = (
        sparse.csr_array(checked(scores, "scores"))
        if sparse.issparse(scores)
        else np.asarray(scores)
    )
    top = TopK(
        scores.shape[0], np.arange(scores.shape[1]) if labels is None else distinct(labels), k
    )
    if sparse.issparse(scores):
        if not scores.has_canonical_format:
            scores = scores.copy()
            scores.sum_duplicates()
        top.add_sparse(_within_float32(scores))
    else:
        top.add(Block(0, np.arange(scores.shape[1]), _float32_in_order(scores)))
    return top.finish(probabilities=probabilities)


def _within_float32(scores: sparse.csr_array) -> sparse.csr_array:
    data = _float32_in_order(scores.data)
    return sparse.csr_array((data, scores.indices, scores.indptr), scores.shape)


def _float32_in_order(values: np.ndarray) -> np.ndarray:
    """`values` as float32, with distinct ones moved apart where rounding would tie them."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    if np.array_equal(rounded, values) or np.isnan(values).any():
        return rounded
    levels, position = np.unique(values, return_inverse=True)
    largest = np.finfo(np.float32).max
    bits = np.clip(levels, -largest / 2, largest / 2).astype(np.float32).view(np.int32)
    # Number the floats in order, make the numbers rise strictly, and turn them back.
    steps = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) - np.arange(len(bits))
    steps = np.minimum.accumulate(steps[::-1])[::-1] + np.arange(len(bits))
    spread = np.sign(steps) * np.abs(steps).astype(np.int32).view(np.float32)
    spread = np.where(np.isinf(levels), levels, spread)
    return np.asarray(spread.astype(np.float32)[position].reshape(values.shape))
