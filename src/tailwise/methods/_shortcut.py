"""A way to each row's best labels that does not go through the scores of all labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods._columns import Row
from tailwise.ranking import TopK
from tailwise.utils.blocks import slices, thread_map

if TYPE_CHECKING:
    from tailwise.methods._label_sets import LabelSet
    from tailwise.methods.contract import Method

#: Labels in the user's ids, best first with ties to the lower id, and their float32 scores.
Best = tuple[list[int], list[float]]
ROWS_PER_TASK = 256


class Shortcut:
    """Ranks as the method's `score_blocks` would. Calls take the settled method for its settings.

    Threads share it, and BLAS is not held to one thread for it. It raises if a score overflows.
    """

    def best(self, method: Method, row: Row, labels: LabelSet, k: int) -> Best:
        """A row's `k` best of `labels.known`, which is not empty; or all, if there are fewer."""
        raise NotImplementedError

    def pays(self, test: Rows, known: np.ndarray) -> bool:
        """Whether `offer` is quicker for these rows and labels than `score_blocks`."""
        return True

    def pays_at(self, test: Rows, known: np.ndarray, depth: int) -> bool:
        """The same, for a shortcut that is quicker if fewer labels are wanted."""
        return self.pays(test, known)

    def offer(self, method: Method, test: Rows, tops: Sequence[tuple[LabelSet, TopK]]) -> None:
        """Give the empty heaps of each label set the best labels of all rows."""
        X, tasks = test.X, slices(len(test), ROWS_PER_TASK)

        def offer(rows: slice) -> None:
            for at in range(rows.start, rows.stop):
                own = slice(X.indptr[at], X.indptr[at + 1])
                text = test.texts[at] if method.reads_text and test.texts else None
                row = Row(X.indices[own], X.data[own], text)
                for labels, top in tops:
                    top.put(at, *self.best(method, row, labels, top.depth))

        list(thread_map(offer, tasks, min(method.threads, len(tasks))))


def shortcut_of(method: Method) -> Shortcut | None:
    """A settled method's own shortcut, or else its table."""
    return method.shortcut() if goes_with_scores(method, "shortcut") else method.table


def goes_with_scores(method: Method, hook: str) -> bool:
    """A subclass that scores in its own way does not inherit a hook that stands for the scores."""
    kind: type = type(method)
    return hook in _beside_score_blocks(kind)


@cache
def _beside_score_blocks(kind: type) -> frozenset[str]:
    return frozenset(vars(next(each for each in kind.__mro__ if "score_blocks" in vars(each))))
