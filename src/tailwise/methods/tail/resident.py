"""A whole model in memory and by feature, so that a few rows read only what concerns them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tailwise.methods._room import has_room
from tailwise.methods.stages import Part
from tailwise.methods.tail.basis import Centres, TrainingRows
from tailwise.methods.tail.classifiers import Classifiers
from tailwise.methods.tail.heads import HeadClassifiers
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, thread_map


class Resident:
    """Gives the scores of `scoring.score_blocks`. Raises MemoryError if it would be too large."""

    def __init__(self, parts: Sequence[Part], heads: HeadClassifiers, by_members: bool) -> None:
        train = parts[0]["rows"]
        fitted = Classifiers.joined([Classifiers(**part) for part in parts[1:]])
        # Centres have at most all their members' entries.
        if not (by_members or has_room(np.diff(train.indptr)[fitted.members.indices].sum())):
            raise MemoryError
        self._basis = TrainingRows(train) if by_members else Centres(train, fitted.members)
        self._heads = heads.by_feature(train.shape[1])
        ids = np.sort(self._heads.ids) if self._heads else np.empty(0, np.int32)
        self._head_places = self._heads.places(ids) if self._heads else ids
        self._model = self._basis.express(fitted).model(np.arange(len(fitted.labels)), ids)
        self._places = np.zeros(fitted.labels.max() + 1, np.intp)
        self._places[fitted.labels] = np.arange(len(fitted.labels))

    def score_blocks(
        self, X: sparse.csr_array, labels: np.ndarray, threads: int
    ) -> Iterator[Block]:
        def score(rows: slice) -> Block:
            some = X[rows]
            heads = self._heads.scores(some) if self._heads else np.empty((some.shape[0], 0), "f4")
            scores = self._basis.scores(self._model, some, heads.T[self._head_places])
            return Block(rows.start, labels, scores.take(self._places[labels], axis=1))

        return thread_map(score, row_slices(X.shape[0], self._model.labels), threads)
