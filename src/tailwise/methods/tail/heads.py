"""The head classifiers, and their scores as features (Eq. 5)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.holdout import fold_numbers
from tailwise.linear import Problem, Weights
from tailwise.linear.by_feature import ByFeature
from tailwise.linear.kernel import LANES
from tailwise.base.linear import classifiers, label_tasks
from tailwise.methods._room import room
from tailwise.base.stages import Part, Task
from tailwise.methods.tail import kernels
from tailwise.methods.tail.neighbours import NONE
from tailwise.methods.tail.samples import Samples
from tailwise.native import Matrix
from tailwise.utils.blocks import slices

#: The `fold` of a part whose classifiers saw every training row. Other parts left their fold out.
ALL_ROWS = -1
#: Head classifiers beyond this size are read again whenever they are needed.
KEPT_BYTES = 600 << 20
#: The most scores of all heads for all training rows that a fit holds.
TABLE_CELLS = 1 << 25
#: A score in that table takes under this share of the time that a score on its own does.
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
    """The parts of the heads stage, read once and kept in memory as far as they fit.

    With each row's fold, these are the classifiers that left one out; else those that saw all rows.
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

    def _holding(self, heads: np.ndarray) -> Iterator[Part]:
        for index, labels in self._labels.items():
            if np.isin(labels, heads).any():
                yield self._kept.get(index) or self._parts[index]

    def scores(self, X: sparse.csr_array, heads: np.ndarray) -> np.ndarray:
        """Decision values, `heads` (which ascend) × rows."""
        table = np.full((len(heads), X.shape[0]), np.nan, np.float32)
        for part in self._holding(heads):
            weights, wanted = (
                Weights.from_part(part),
                np.flatnonzero(np.isin(part["labels"], heads)),
            )
            # A narrow block stays in the cache while it is transposed.
            for which in (wanted[block] for block in slices(len(wanted), LANES)):
                table[np.searchsorted(heads, part["labels"][which])] = weights.scores(X, which).T
        return table

    def by_feature(self, width: int) -> ByFeature | None:
        """All of them, if there are any, in the layout that suits a few rows."""
        if not self.ids.size:
            return None
        return ByFeature(lambda: classifiers(self._holding(self.ids)), width, room())

    def expect(self, train: sparse.csr_array, n_scores: int) -> None:
        """Score all rows now, if that is quicker than `n_scores` from `sample_scores` would be."""
        cells = len(self.ids) * train.shape[0]
        if self._fold_of_row is None and 0 < cells <= min(TABLE_CELLS, n_scores / _TABLE_COST):
            self._table = self.scores(train, self.ids)

    def sample_scores(self, X: Matrix, samples: Samples, neighbours: np.ndarray) -> np.ndarray:
        """For each sampled row of each label, the scores of that label's `neighbours`."""
        if self._table is not None:
            starts = np.searchsorted(self.ids, neighbours) * X.rows
            cells = np.repeat(starts, samples.sizes, axis=0) + samples.rows[:, None]
            present = np.repeat(neighbours != NONE, samples.sizes, axis=0)
            return np.where(present, self._table.take(cells), np.float32(0))
        k, wanted = neighbours.shape[1], neighbours.ravel()
        slots = np.argsort(wanted, kind="stable")
        scores = np.zeros((len(samples.rows), k), np.float32)
        vector = np.zeros(X.width, np.float32)
        fold_of = None if self._fold_of_row is None else self._fold_of_row[samples.rows]
        for part in self._holding(wanted):
            weights = Weights.from_part(part)
            here = slots[np.isin(wanted[slots], part["labels"])]
            uses = len(here), np.searchsorted(part["labels"], wanted[here]), here
            found = scores if fold_of is None else scores.copy()
            model = Matrix(weights.matrix), weights.bias
            kernels.score_samples(X, *model, *uses, k, samples.starts, samples.rows, vector, found)
            if fold_of is not None:
                np.copyto(scores, found, where=(fold_of == part["fold"])[:, None])
        return scores
