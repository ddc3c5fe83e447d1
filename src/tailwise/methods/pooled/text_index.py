"""The parts that a model keeps of text: for matching words, trained models, and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.base import checks as check
from tailwise.base import label_text
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.methods.pooled.cross_fitting import (
    CrossFitted,
    check_cross_fitting,
    count_parts,
    cross_fitting_tasks,
)
from tailwise.methods.pooled.index import PLAIN_PARTS, Index
from tailwise.methods.pooled.names import (
    WordIndex,
    check_names,
    check_titles,
    fit_names,
    fit_titles,
)
from tailwise.methods.pooled.vectors import VectorIndex, check_vectors, fit_vectors

if TYPE_CHECKING:
    from tailwise.methods.pooled.method import Pooled

#: This many of the rarest labels with text, and all that are as rare, are *pseudo-unseen*: they
#: teach the combiner of the labels without a training row.
_PSEUDO_UNSEEN = 200


def text_tasks(method: Pooled, train: Rows) -> list[Task]:
    """Two tasks for names, those of the trained models, and two for a pretrained encoder.

    The training rows come in the index's order.
    """
    texts, labels, tasks = train.texts or (), method.columns_.texts, list[Task]()
    if method.names:
        rule = method.schema_.word_rule
        tasks += [
            partial(fit_names, texts, train.Y, labels, rule),
            partial(fit_titles, texts, rule),
        ]
    if method.cross_fits:
        tasks += cross_fitting_tasks(method, train)

    def of_rows() -> Part:
        encoder = label_text.asked_encoder(method).settled()
        vectors = encoder.encode_rows(texts), encoder.encode_labels(labels.sentences)
        return fit_vectors(*vectors, train.Y)

    if method.encoder:
        tasks += [partial(label_text.fit_label_vectors, method), of_rows]
    return tasks


def check_text(method: Pooled, parts: Sequence[Part], n_rows: int) -> None:
    names = method.names and method.reads_text
    check.require(method.reads_text or not method.encoder, "it has an encoder but no text")
    n_trained = count_parts(method) if method.cross_fits else 0
    check.count(parts, 2 * (names + bool(method.encoder)) + n_trained)
    if names:
        check_names(parts[0], method.columns_.texts, len(method.counts), method.schema_.word_rule)
        check_titles(parts[1], n_rows)
    if n_trained:
        check_cross_fitting(method, parts[2 : 2 + n_trained], n_rows)
    if method.encoder:
        check_vectors(parts[-1], n_rows, label_text.check_label_vectors(method, parts[-2]))


class TextIndex:
    """The stored parts, arranged for look-up among the labels of `index`."""

    def __init__(self, method: Pooled, index: Index) -> None:
        parts, n_labels = method.parts_["index"][PLAIN_PARTS:], index.n_labels
        counts, texts = method.counts, method.columns_.texts
        able = np.flatnonzero((counts > 0) & texts.first(len(counts)).given)
        most = np.sort(counts[able])[:_PSEUDO_UNSEEN].max(initial=0)
        self.pseudo_unseen = able[counts[able] <= most]
        self.pseudo_unseen_count = float(counts[self.pseudo_unseen].mean()) if len(able) else 1.0
        self.words = self.models = self.vectors = self.encoder = None
        if method.names:
            self.words = WordIndex(
                parts[0], parts[1], texts.first(n_labels), method.schema_.word_rule
            )
        if method.cross_fits:
            self.models = CrossFitted(method, parts[2 : 2 + count_parts(method)], n_labels)
        self.replaces_regressions = method.replaces_regressions
        if method.encoder:
            self.encoder = label_text.fitted_encoder(method, parts[-2])
            labels = label_text.label_vectors(method, parts[-2])[:n_labels]
            self.vectors = VectorIndex(parts[-1], labels, index.train.Y)
