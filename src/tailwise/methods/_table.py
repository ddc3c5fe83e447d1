"""A method's linear classifiers, held by feature so that a few rows are scored at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.special import expit

from tailwise.data.dataset import Rows
from tailwise.data.weighting import Weighting
from tailwise.linear import Weights
from tailwise.linear.by_feature import ByFeature, Request
from tailwise.methods._columns import Row
from tailwise.methods._shortcut import ROWS_PER_TASK, Best, Shortcut
from tailwise.ranking import Block, TopK
from tailwise.utils.blocks import row_slices, slices, thread_map

if TYPE_CHECKING:
    from tailwise.methods._label_sets import LabelSet
    from tailwise.methods.contract import Method


class Table(Shortcut):
    """The shortcut of a linear method. It gives dense scores too."""

    def __init__(self, method: Method, most_bytes: float) -> None:
        self._declared = method.columns_.declared
        self._rescaling = Weighting("unit" if method.rescales_rows else "raw")

        def pieces() -> Iterator[tuple[np.ndarray, Weights]]:
            # Ties go to the lower of the user's ids, so the kernel has to know those.
            return ((self._declared(ids), each) for ids, each in method.classifiers())

        self._weights = ByFeature(pieces, method.width, most_bytes)

    def pays(self, test: Rows, known: np.ndarray) -> bool:
        return self._weights.beats_by_label(test.X, len(known))

    def pays_at(self, test: Rows, known: np.ndarray, depth: int) -> bool:
        return self._weights.beats_by_label(test.X, len(known), depth)

    def score_blocks(self, method: Method, test: Rows, known: np.ndarray) -> Iterator[Block]:
        X, places = self._rescaling.apply(test.X), self._weights.places(self._declared(known))

        def score(rows: slice) -> Block:
            scores = self._weights.scores(_some(X, rows)).take(places, axis=1)
            return Block(
                rows.start, known, expit(scores) if method.gives_probabilities() else scores
            )

        return thread_map(score, row_slices(len(test), len(self._weights.ids)), method.threads)

    def offer(self, method: Method, test: Rows, tops: Sequence[tuple[LabelSet, TopK]]) -> None:
        X, logistic = self._rescaling.apply(test.X), method.gives_probabilities()

        def offer(rows: slice) -> None:
            for labels, top in tops:
                self._weights.offer(
                    _some(X, rows), self._request(labels), logistic, top.heaps(rows)
                )

        tasks = slices(len(test), ROWS_PER_TASK)
        list(thread_map(offer, tasks, min(method.threads, len(tasks))))

    def best(self, method: Method, row: Row, labels: LabelSet, k: int) -> Best:
        values, request = self._rescaling.of_row(row.features, row.values), self._request(labels)
        depth = min(k, len(labels.known))
        return self._weights.best(
            row.features, values, request, method.gives_probabilities(), depth
        )

    def _request(self, labels: LabelSet) -> Request:
        return labels.prepared.get(lambda: self._weights.request(self._declared(labels.known)))


def _some(X: sparse.csr_array, rows: slice) -> sparse.csr_array:
    return X if rows.stop - rows.start == X.shape[0] else X[rows]
