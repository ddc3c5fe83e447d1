"""Score one row or many, on any number of threads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods._columns import Columns, Row
from tailwise.methods._shortcut import Best, Shortcut
from tailwise.methods.pooled.answers import Answers, Asked, Unseen
from tailwise.methods.pooled.combiner import SEEN, UNSEEN, combiners
from tailwise.methods.pooled.examiner import Examination, each_row, row_blocks
from tailwise.methods.pooled.layers import Layers
from tailwise.methods.pooled.vectors import Encoded
from tailwise.methods.stages import Part
from tailwise.ranking import Block, TopK
from tailwise.utils.blocks import one_blas_thread, thread_map

if TYPE_CHECKING:
    from tailwise.methods._label_sets import LabelSet
    from tailwise.methods.contract import Method


class Scorer(Shortcut):
    def __init__(self, examination: Examination, parts: Sequence[Part], columns: Columns) -> None:
        self._index, self._text = examination.index, examination.text
        self._columns, self._encoder = columns, self._text.encoder if self._text else None
        of_kind, unseen = combiners(parts), None
        if self._text and len(columns.unseen):
            rate = rate_of_unseen(self._index.counts, len(columns.unseen))
            layers = Layers(of_kind[UNSEEN], np.log(rate / self._text.stand_in_count))
            unseen = Unseen(columns.unseen, layers, rate)
        fallback = parts[0]["fallback"]
        self._new = partial(Answers, examination, Layers(of_kind[SEEN]), fallback, unseen)
        #: A thread takes one of these while it works. There is no lock for a fork to inherit.
        self._idle = [self._new()]

    def best(self, method: Method, row: Row, labels: LabelSet, k: int) -> Best:
        asked, encoded = self._asked(labels), None
        if self._encoder:
            (encoded,) = self._encoded(self._encoder.encode_rows([row.text or ""]))
        answers = self._take()
        answers.take_up(row, encoded, asked.with_unseen)
        best = answers.best(asked, k)
        self._idle.append(answers)
        return best

    def offer(self, method: Method, test: Rows, tops: Sequence[tuple[LabelSet, TopK]]) -> None:
        wanted = [(self._asked(labels), top) for labels, top in tops]
        vectors, with_unseen = self._vectors(test), any(asked.with_unseen for asked, _ in wanted)

        def offer(block: slice) -> None:
            for at, answers in enumerate(
                self._each(test, block, vectors, with_unseen), block.start
            ):
                for asked, top in wanted:
                    top.put(at, *answers.best(asked, top.depth))

        blocks = row_blocks(len(test), self._index)
        with one_blas_thread():
            list(thread_map(offer, blocks, min(method.threads, len(blocks))))

    def score_blocks(self, test: Rows, labels: np.ndarray, threads: int) -> Iterator[Block]:
        vectors, ids = self._vectors(test), labels.astype(np.int32)
        with_unseen = bool(np.isin(self._columns.unseen, labels).any())

        def score(block: slice) -> Block:
            scores = np.empty((block.stop - block.start, len(labels)), np.float32)
            for at, answers in enumerate(self._each(test, block, vectors, with_unseen)):
                answers.scores(ids, scores[at])
            return Block(block.start, labels, scores)

        return thread_map(score, row_blocks(len(test), self._index), threads)

    def _each(
        self, test: Rows, block: slice, vectors: np.ndarray | None, with_unseen: bool
    ) -> Iterator[Answers]:
        """The answers for each row in turn, which last until the next."""
        encoded, answers = [] if vectors is None else self._encoded(vectors[block]), self._take()
        for at, row in enumerate(each_row(test, block)):
            answers.take_up(row, encoded[at] if encoded else None, with_unseen)
            yield answers
        self._idle.append(answers)

    def _take(self) -> Answers:
        try:
            return self._idle.pop()
        except IndexError:
            return self._new()

    def _asked(self, labels: LabelSet) -> Asked:
        known, declared = labels.known, self._columns.declared
        return labels.prepared.get(lambda: Asked(self._index, known, declared(known)))

    def _vectors(self, test: Rows) -> np.ndarray | None:
        return self._encoder.encode_rows(list(test.texts or ())) if self._encoder else None

    def _encoded(self, vectors: np.ndarray) -> list[Encoded]:
        assert self._text and self._text.vectors
        return self._text.vectors.compare(vectors, None)


def rate_of_unseen(counts: np.ndarray, n_unseen: int) -> float:
    """The positives that an unseen label would have among as many rows as training had.

    By Good and Turing's estimate, all unseen labels together have as many as the labels with one.
    """
    return min(1, (int(np.count_nonzero(counts == 1)) + 1) / n_unseen)
