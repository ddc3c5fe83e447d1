"""All that Pooled reads in text: the parts that it keeps, and their evidence on a row."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import addressof
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods import _checks as check
from tailwise.methods import _text
from tailwise.methods.pooled.evidence import Source
from tailwise.methods.pooled.index import PLAIN_PARTS, Index
from tailwise.methods.pooled.names import Match, NameIndex, check_names, fit_names
from tailwise.methods.pooled.query import Query
from tailwise.methods.pooled.shortlist import Priorities
from tailwise.methods.pooled.spelling import Spelling
from tailwise.methods.pooled.titles import TitleIndex, check_titles, fit_titles, of_titles
from tailwise.methods.pooled.vectors import (
    Encoded,
    VectorEvidence,
    VectorIndex,
    check_vectors,
    fit_vectors,
)
from tailwise.methods.stages import Part, Task

if TYPE_CHECKING:
    from tailwise.methods.pooled.method import Pooled

#: This many of the rarest labels with text, and all that are as rare, stand in for unseen ones.
_STAND_INS = 200


def text_tasks(method: Pooled, train: Rows) -> list[Task]:
    """Two tasks for names and two for an encoder, from the training rows in the index's order."""
    texts, labels, tasks = train.texts or (), method.columns_.texts, list[Task]()
    if method.names:
        rule = method.schema_.word_rule
        tasks += [
            partial(fit_names, texts, train.Y, labels, rule),
            partial(fit_titles, texts, rule),
        ]

    def of_rows() -> Part:
        encoder = _text.asked_encoder(method).settled()
        vectors = encoder.encode_rows(texts), encoder.encode_labels(labels.sentences)
        return fit_vectors(*vectors, train.Y)

    if method.encoder:
        tasks += [partial(_text.fit_label_vectors, method), of_rows]
    return tasks


def check_text(method: Pooled, parts: Sequence[Part], n_rows: int) -> None:
    names = method.names and method.reads_text
    check.require(method.reads_text or not method.encoder, "it has an encoder but no text")
    check.count(parts, 2 * (names + bool(method.encoder)))
    if names:
        check_names(parts[0], method.columns_.texts, len(method.counts), method.schema_.word_rule)
        check_titles(parts[1], n_rows)
    if method.encoder:
        check_vectors(parts[-1], n_rows, _text.check_label_vectors(method, parts[-2]))


class TextIndex:
    """The stored parts, arranged for look-up among the labels of `index`."""

    def __init__(self, method: Pooled, index: Index) -> None:
        parts, n_labels = method.parts_["index"][PLAIN_PARTS:], index.n_labels
        counts = method.counts
        able = np.flatnonzero((counts > 0) & method.columns_.texts.given[: len(counts)])
        self.stand_ins = able[counts[able] <= np.sort(counts[able])[:_STAND_INS].max(initial=0)]
        self.stand_in_count = float(counts[self.stand_ins].mean()) if len(able) else 1.0
        self.names = self.titles = self.vectors = self.encoder = None
        if method.names:
            texts = method.columns_.texts.take(np.arange(n_labels))
            self.names = NameIndex(parts[0], texts, method.schema_.word_rule)
            self.titles = TitleIndex(parts[1])
        if method.encoder:
            self.encoder = _text.fitted_encoder(method, parts[-2])
            labels = _text.label_vectors(method, parts[-2])[:n_labels]
            self.vectors = VectorIndex(parts[-1], labels, index.train.Y)


class Reading:
    """The evidence in the text of a query's row. Without an `index`, there is none."""

    def __init__(self, index: TextIndex | None, query: Query) -> None:
        self.priorities = Priorities()
        self._query, self._spelling = query, Spelling()
        self._match = self._titles = self._vectors = None
        #: Features that need no positive of the label, and those that do.
        self.of_text: list[Source] = []
        self.of_positives: list[Source] = []
        if index and index.names:
            self._match, self._titles = Match(index.names, query), index.titles
            self.priorities.match = addressof(self._match)
            self.of_text.append(self._match.of_text())
            self.of_positives += self._match.of_positives(), of_titles(query)
        if index and index.vectors:
            self._vectors = VectorEvidence(index.vectors, query)
            self.priorities.encoded = self._vectors.priority
            self.of_text.append(self._vectors.of_text())
            self.of_positives.append(self._vectors.of_positives())

    def read(self, text: str | None, encoded: Encoded | None) -> None:
        """Call this after the query's `compare`."""
        if self._match and self._titles:
            self._spelling.take_up(text or "", self._match.names.rule)
            self._match.read(self._spelling)
            self._titles.compare(self._query, self._spelling)
        if self._vectors and encoded:
            self._vectors.read(encoded)
