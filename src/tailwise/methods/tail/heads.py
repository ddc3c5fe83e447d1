"""The head classifiers, and their scores as features (Eq. 5)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base.linear import classifiers_in, label_tasks
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.data.holdout import fold_numbers
from tailwise.linear.inverted_index import InvertedIndex, grouped
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.methods.tail.algorithm import Samples
from tailwise.methods.tail.kmeans import prefetch_sample
from tailwise.ranking import NO_LABEL
from tailwise.utils.blocks import cached_row_slices
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel
from tailwise.utils.products import add_to_vector, row_times_vector

#: The `fold` of a part whose classifiers saw every training row. Other parts left their fold out.
ALL_ROWS = -1
#: Head classifiers beyond this size are read again whenever they are needed.
KEPT_BYTES = 600 << 20
#: The most scores of all heads for all training rows that a fit holds.
TABLE_CELLS = 1 << 25
#: Computing a score for that table takes under this share of the time of a single score.
_TABLE_COST = 0.25


def head_tasks(
    train: Rows, heads: np.ndarray, folds: int, problem: Callable[[sparse.csr_array], Problem]
) -> list[Task]:
    """Tasks that fit `heads` on all rows, and again without each of the `folds`."""

    def tagged(task: Task, fold: int) -> Part:
        return task() | {"fold": fold}

    tasks: list[Task] = []
    fold_of_row = fold_numbers(train, folds) if folds else None
    for fold in range(ALL_ROWS, folds) if len(heads) else ():
        rows = train if fold == ALL_ROWS else train.take(np.flatnonzero(fold_of_row != fold))
        tasks += [
            partial(tagged, each, fold) for each in label_tasks(problem(rows.X), rows.Y, heads)
        ]
    return tasks


class HeadClassifiers:
    """The parts of the `heads` stage, read once and kept in memory as far as they fit.

    With `fold_of_row`, these are the cross-fitted classifiers, each of which left out one fold.
    Otherwise they are those that saw all rows.
    """

    def __init__(self, parts: Sequence[Part], fold_of_row: np.ndarray | None = None) -> None:
        self._parts, self._fold_of_row = parts, fold_of_row
        self._labels: dict[int, np.ndarray] = {}
        self._kept: dict[int, Part] = {}
        self._table: np.ndarray | None = None
        left = KEPT_BYTES
        for index, part in enumerate(parts):
            if (part["fold"] == ALL_ROWS) == (fold_of_row is None):
                self._labels[index] = part["labels"]
                left -= 8 * part["weights"].nnz
                if left >= 0:
                    self._kept[index] = part
        self.ids = np.unique(np.concatenate([np.empty(0, np.int32), *self._labels.values()]))

    def _parts_with(self, heads: np.ndarray) -> Iterator[Part]:
        for index, labels in self._labels.items():
            if np.isin(labels, heads).any():
                yield self._kept.get(index) or self._parts[index]

    def indexes(self, heads: np.ndarray) -> Iterator[InvertedIndex]:
        return grouped(classifiers_in(self._parts_with(heads)), heads)

    def weights(self, head: int) -> Weights:
        (part,) = self._parts_with(np.array([head]))
        return Weights.from_part(part).take(np.flatnonzero(part["labels"] == head))

    def precompute(self, train: Csr, n_scores: int) -> None:
        """Score all training rows by all heads now, if that is faster than computing the `n_scores`
        that `sample_scores` will be asked for one by one."""
        cells = len(self.ids) * train.n_rows
        if self._fold_of_row is None and 0 < cells <= min(TABLE_CELLS, n_scores / _TABLE_COST):
            self._table = np.empty((len(self.ids), train.n_rows), np.float32)
            for index in self.indexes(self.ids):
                places = np.searchsorted(self.ids, index.labels)
                for rows in cached_row_slices(train.n_rows, len(places)):
                    self._table[places, rows] = index.scores(train.rows(rows)).T

    def sample_scores(self, X: Csr, samples: Samples, neighbours: np.ndarray) -> np.ndarray:
        """For each sampled row of each label, the scores of that label's `neighbours`, or 0 for a
        missing one: (n_sampled, k)."""
        sizes, k, wanted = np.diff(samples.starts), neighbours.shape[1], neighbours.ravel()
        if self._table is not None:
            starts = np.searchsorted(self.ids, neighbours) * X.n_rows
            cells = np.repeat(starts, sizes, axis=0) + samples.rows[:, None]
            present = np.repeat(neighbours != NO_LABEL, sizes, axis=0)
            return np.where(present, self._table.take(cells), np.float32(0))
        scores, by_head = np.zeros((len(samples.rows), k), np.float32), np.argsort(wanted)
        fold_of = None if self._fold_of_row is None else self._fold_of_row[samples.rows]
        for part in self._parts_with(wanted):
            slots = by_head[np.isin(wanted[by_head], part["labels"])]
            heads = np.searchsorted(part["labels"], wanted[slots])
            found = scores if fold_of is None else scores.copy()
            _score_samples(X, Csr.of(part["weights"]), part["bias"], heads, slots, samples, found)
            if fold_of is not None:
                np.copyto(scores, found, where=(fold_of == part["fold"])[:, None])
        return scores


@kernel
def _score_samples(
    X: Csr,
    weights: Csr,
    bias: np.ndarray,
    heads: np.ndarray,
    slots: np.ndarray,
    samples: Samples,
    scores: np.ndarray,
) -> None:
    """Score each label's sample by its own neighbours, and by no other head. Row `heads[i]` of
    `weights` is the neighbour in `slots[i]` = label · k + place. Equal heads are adjacent."""
    vector = np.zeros(X.n_columns, np.float32)
    for use in range(len(heads)):
        head, (label, place) = heads[use], divmod(slots[use], scores.shape[1])
        if use == 0 or heads[use - 1] != head:
            add_to_vector(weights, head, 1.0, vector)
        for at in range(samples.starts[label], samples.starts[label + 1]):
            prefetch_sample(X, samples.rows, at)
            scores[at, place] = row_times_vector(X, samples.rows[at], vector) + bias[head]
        if use + 1 == len(heads) or heads[use + 1] != head:
            add_to_vector(weights, head, -1.0, vector)
