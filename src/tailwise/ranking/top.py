"""Turn scores into rankings a block at a time, without holding rows × labels."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_int
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.errors import TailwiseError
from tailwise.native import FLOATS, INTS, MATRIX, SIZE, Matrix, array, function
from tailwise.ranking.ranking import DEFAULT_DEPTH, Ranking
from tailwise.utils.memory import require_memory
from tailwise.utils.sparse import checked

_load, _HEAPS = partial(function, "tailwise.ranking._heaps"), (FLOATS, INTS, SIZE)
_offer = _load("offer", c_int, FLOATS, SIZE, SIZE, INTS, INTS, SIZE, *_HEAPS)
_offer_sparse = _load("offer_sparse", None, MATRIX, *_HEAPS)
_finish = _load("finish", None, *_HEAPS, SIZE, INTS, array(np.bool_))
_NAN = "The scores hold NaN, which cannot be ranked."


def distinct(ids: Any) -> np.ndarray:
    """`np.unique`, which takes seconds for millions of ids even if they already ascend."""
    ids = np.ravel(ids)
    return ids if (ids[:-1] < ids[1:]).all() else np.unique(ids)


def among(ids: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """`np.isin`, without a pass over all that ascend."""
    if not ascending.size:
        return np.zeros(len(ids), bool)
    places = np.searchsorted(ascending, ids.astype(ascending.dtype))
    return np.asarray(ascending.take(places, mode="clip") == ids)


class Block(NamedTuple):
    """Dense `scores` of the `labels` for consecutive rows, from `first_row` on."""

    first_row: int
    labels: np.ndarray
    scores: np.ndarray


class TopK:
    """Collects each row's `depth` best labels of `label_set`. Offer each (row, label) once."""

    def __init__(self, n_rows: int, label_set: np.ndarray, depth: int) -> None:
        self._label_set = distinct(label_set).astype(np.int32)
        if depth < 1 or self._label_set.size == 0:
            raise TailwiseError("A ranking needs at least one label and a k of at least 1.")
        self.depth = min(depth, self._label_set.size)
        what = f"Ranking {self.depth:,} labels for each of {n_rows:,} rows"
        require_memory(8 * n_rows * self.depth, what, "Lower k.")
        self._scores = np.full((n_rows, self.depth), -np.inf, np.float32)
        self._ids = np.full((n_rows, self.depth), -1, np.int32)

    def heaps(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The scores and ids of these rows, for a kernel that offers labels by heap.h."""
        return self._scores[rows], self._ids[rows]

    def put(self, row: int, ids: Sequence[int], scores: Sequence[float]) -> None:
        """Give a row that was offered nothing yet its best labels, best first."""
        first = self.depth - len(ids)  # Worst first, they are a heap.
        self._ids[row, first:], self._scores[row, first:] = ids[::-1], scores[::-1]

    def add(self, block: Block) -> None:
        """Offer a block. Its labels outside the label set are passed over."""
        self.add_columns(block, among(block.labels, self._label_set))

    def add_columns(self, block: Block, wanted: np.ndarray | None = None) -> None:
        """Offer a block's `wanted` columns, or all. Their labels must be in the label set."""
        scores = np.ascontiguousarray(block.scores, np.float32)
        rows = slice(block.first_row, block.first_row + len(scores))
        if scores.shape != (len(self._scores[rows]), len(block.labels)):
            raise ValueError(f"A block of shape {scores.shape} does not fit its rows and labels.")
        columns, ids = np.arange(len(block.labels), dtype=np.int32), block.labels.astype(np.int32)
        if wanted is not None:
            columns, ids = columns[wanted], ids[wanted]
        if _offer(scores, *scores.shape, columns, ids, len(ids), *self.heaps(rows), self.depth):
            raise TailwiseError(_NAN)

    def add_sparse(self, scores: sparse.csr_array) -> None:
        """Offer the stored entries of a matrix of all rows, stored zeros included."""
        if scores.shape[0] != len(self._scores):
            raise ValueError(f"Scores of {scores.shape[0]} rows do not fit {len(self._scores)}.")
        if np.isnan(scores.data).any():
            raise TailwiseError(_NAN)
        offered = Matrix(scores)
        offered.values = np.where(np.isin(scores.indices, self._label_set), scores.data, -np.inf)
        _offer_sparse(offered, self._scores, self._ids, self.depth)

    def finish(self, *, probabilities: bool = False, floor: float = -np.inf) -> Ranking:
        """The ranking. Call this once, after the last block."""
        taken = np.empty(self.depth, bool)
        _finish(self._scores, self._ids, self.depth, len(self._ids), self._label_set, taken)
        return Ranking(self._ids, self._scores, self._label_set, probabilities, floor)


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
    top = TopK(scores.shape[0], np.arange(scores.shape[1]) if labels is None else labels, k)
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
