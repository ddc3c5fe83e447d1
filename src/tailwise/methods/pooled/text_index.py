"""The parts that a model with label text stores after those of `Index`.

They come in this order: two for matching words, those of the cross-fitted models, and two for a
pretrained encoder. Each of the three groups is there only if the settings ask for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tailwise.base import checks as check
from tailwise.base import label_text
from tailwise.base.method import Method
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.methods.pooled.cross_fitting import CrossFittedModels, CrossFitting
from tailwise.methods.pooled.encoder_index import EncoderIndex, check_vectors, fit_vectors
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.word_index import (
    WordIndex,
    check_names,
    check_titles,
    fit_names,
    fit_titles,
)
from tailwise.text.rows import RAW

#: This many of the rarest labels with text, and all that are as rare, are pseudo-unseen. They are
#: described as if they had no positive, and so teach the re-ranker for labels without a row.
_N_PSEUDO_UNSEEN = 200


class TextComponents(NamedTuple):
    """Says which of the three groups a model has, and makes and checks their parts."""

    method: Method
    matches_words: bool
    cross_fitting: CrossFitting | None

    @property
    def replaces_regressions(self) -> bool:
        """Whether the classifiers take the place of the two ridge regressions.

        They do if the features are the words of the same raw text. On the validation rows of four
        such data sets, the regressions added at most about 0.1 points of nDCG@5 or of tail P@1,
        and took about a quarter of the time to score.
        """
        is_same_text = self.method.schema_.text and self.method.columns_.row_text == RAW
        return bool(is_same_text and self.cross_fitting and len(self.cross_fitting.classified))

    def tasks(self, train: Rows) -> list[Task]:
        """Return a task for each part. The rows must be in the index's order."""
        method, texts, tasks = self.method, train.texts or (), list[Task]()
        labels, word_rule = method.columns_.texts, method.schema_.word_rule

        def encode_rows() -> Part:
            encoder = label_text.asked_encoder(method).settled()
            vectors = encoder.encode_rows(texts), encoder.encode_labels(labels.sentences)
            return fit_vectors(*vectors, train.Y)

        if self.matches_words:
            tasks.append(partial(fit_names, texts, train.Y, labels, word_rule))
            tasks.append(partial(fit_titles, texts, word_rule))
        if self.cross_fitting:
            tasks += self.cross_fitting.tasks(train)
        if method.encoder_name():
            tasks += [partial(label_text.fit_label_vectors, method), encode_rows]
        return tasks

    def check(self, parts: Sequence[Part], n_rows: int) -> None:
        method, has_encoder = self.method, bool(self.method.encoder_name())
        check.require(method.reads_text or not has_encoder, "it has an encoder but no text")
        n_cross_fitted = self.cross_fitting.n_parts if self.cross_fitting else 0
        check.count(parts, 2 * (self.matches_words + has_encoder) + n_cross_fitted)
        if self.matches_words:
            labels = method.columns_.texts.first(len(method.counts))
            check_names(parts[0], labels, method.schema_.word_rule)
            check_titles(parts[1], n_rows)
        if self.cross_fitting:
            self.cross_fitting.check(parts[2 : 2 + n_cross_fitted], n_rows)
        if has_encoder:
            dimensions = label_text.check_label_vectors(method, parts[-2])
            check_vectors(parts[-1], n_rows, dimensions)


class TextIndex:
    """The stored parts, ready to score the labels of `index`."""

    def __init__(self, components: TextComponents, parts: Sequence[Part], index: Index) -> None:
        method, n_labels = components.method, index.n_labels
        counts, texts = method.counts, method.columns_.texts
        named = np.flatnonzero((counts > 0) & texts.first(len(counts)).given)
        max_count = np.sort(counts[named])[:_N_PSEUDO_UNSEEN].max(initial=0)
        self.pseudo_unseen = named[counts[named] <= max_count]
        self.pseudo_unseen_count = float(counts[self.pseudo_unseen].mean()) if len(named) else 1.0
        self.replaces_regressions = components.replaces_regressions
        self.words = self.models = self.vectors = self.encoder = None
        if components.matches_words:
            labels, word_rule = texts.first(n_labels), method.schema_.word_rule
            self.words = WordIndex(parts[0], parts[1], labels, word_rule)
        if fitting := components.cross_fitting:
            self.models = CrossFittedModels(fitting, parts[2 : 2 + fitting.n_parts], n_labels)
        if method.encoder_name():
            self.encoder = label_text.fitted_encoder(method, parts[-2])
            vectors = label_text.label_vectors(method, parts[-2])[:n_labels]
            self.vectors = EncoderIndex(parts[-1], vectors, index.train.Y)
