"""Evidence from dual encoders and from BR, both trained on the terms of the rows' text.

These models know their training rows by heart, and no formula leaves a row out of them. So each is
trained once for each fold of the rows that the combiner learns from, without that fold. Such a row
is described by the models that did not see it, and a new row by the mean of all.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base import linear
from tailwise.base.label_text import check_terms, fit_terms, term_weighting
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.linear.inverted_index import InvertedIndex
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.methods.dual_encoder.embedding import Encoders, check_encoder
from tailwise.methods.dual_encoder.training import Recipe, train
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr

if TYPE_CHECKING:
    from tailwise.methods.pooled.method import Pooled

#: The row at place i of the index is in fold i modulo this.
FOLDS = 3
RECIPE = Recipe(dimensions=64, epochs=3, batch=512, learning_rate=0.8, scale=14, rarity=0.15)
#: BR is solved roughly, since the combiner needs no more.
_C, _TOLERANCE, _PRUNE = 1.0, 1.0, 0.02


def cross_fitting_tasks(method: Pooled, rows: Rows) -> list[Task]:
    """The terms, each fold's encoder, and blocks of classifiers. Rows are in the index's order."""
    of_terms, n_pooled = fit_terms(method, rows), min(method.pooled_rows, len(rows))
    terms = term_weighting(method, of_terms)
    X, tasks = terms.matrix(rows.texts or ()), list[Task]([lambda: of_terms])
    folds = [np.arange(fold, n_pooled, FOLDS) for fold in range(FOLDS)]
    if method.dual_encoder:
        labels = terms.matrix(method.columns_.texts.sentences[: len(method.counts)])
        for seed, fold in enumerate(folds):
            others, rng = _other_rows(fold, len(rows)), np.random.default_rng(seed)
            tasks.append(partial(train, X, rows.Y, labels, others, RECIPE, rng))
    words, rows_of_label = X[:, : terms.n_word_terms].sorted_indices(), rows.Y.T.tocsr()
    for block in label_blocks(method):
        tasks.append(partial(_fit_classifiers, words, rows_of_label[block], folds, terms.n_terms))
    return tasks


def _other_rows(fold: np.ndarray, n_rows: int) -> np.ndarray:
    """A lone row stays. Left out, it has no label to be a candidate, so it teaches nothing."""
    return np.delete(np.arange(n_rows), fold if n_rows > 1 else [])


def _least_count(method: Pooled) -> int:
    """The labels with so many positives get a classifier. A tie at the limit gets none."""
    return int(np.sort(method.counts)[::-1][method.classifiers :].max(initial=0)) + 1


def label_blocks(method: Pooled) -> list[np.ndarray]:
    """The labels that get a classifier, most frequent first, in a block for each task."""
    n_labels = int(np.count_nonzero(method.counts >= _least_count(method)))
    labels = np.argsort(-method.counts, kind="stable")[:n_labels]
    return [labels[block] for block in slices(n_labels, linear.LABELS_PER_PART)]


def _fit_classifiers(
    X: sparse.csr_array, positives: sparse.csr_array, folds: Sequence[np.ndarray], n_terms: int
) -> Part:
    """The mean of the folds' classifiers, and the scores of each fold's rows without it."""
    held_out, fitted = np.empty((sum(map(len, folds)), positives.shape[0]), np.float16), []
    for fold in folds:
        others = _other_rows(fold, X.shape[0])
        problem = Problem(X[others], C=_C, tolerance=_TOLERANCE)
        fitted.append(problem.solve(positives[:, others], prune=_PRUNE))
        held_out[fold] = InvertedIndex(fitted[-1]).scores(Csr.of(X[fold]))
    mean = reduce(add, (each.matrix for each in fitted)) * np.float32(1 / len(folds))
    mean.resize(len(fitted[0]), n_terms)
    return Weights(mean, np.mean([x.bias for x in fitted], axis=0)).part() | {"held_out": held_out}


def count_parts(method: Pooled) -> int:
    return 1 + FOLDS * method.dual_encoder + len(label_blocks(method))


def check_cross_fitting(method: Pooled, parts: Sequence[Part], n_rows: int) -> None:
    n_terms, n_pooled = check_terms(parts[0]), min(method.pooled_rows, n_rows)
    parts, n_encoders, blocks = parts[1:], FOLDS * method.dual_encoder, label_blocks(method)
    for part in parts[:n_encoders]:
        check_encoder(part, n_terms, len(method.counts), RECIPE.dimensions)
    for part, block in zip(parts[n_encoders:], blocks, strict=True):
        check.matrix(part, "weights", len(block), n_terms)
        check.values(part, "bias", len(block))
        check.values(part, "held_out", n_pooled, len(block), dtype=np.float16)


class CrossFitted:
    """The stored models, arranged for scoring so many labels."""

    def __init__(self, method: Pooled, stored: Sequence[Part], n_labels: int) -> None:
        (of_terms, *parts), n_encoders = stored, FOLDS * method.dual_encoder
        self._terms, self._blocks = term_weighting(method, of_terms), parts[n_encoders:]
        self.encoders = self.classifiers = None
        if n_encoders:
            labels = self._terms.matrix(method.columns_.texts.sentences[:n_labels])
            self.encoders = Encoders(parts[:n_encoders], labels)
        if self._blocks:
            self.classifiers = InvertedIndex(*map(Weights.from_part, self._blocks))
            #: The labels with at least `least_count` positives, and the place of each among those.
            self.classified = np.concatenate(label_blocks(method))
            self.least_count = _least_count(method)
            self.classifier_of = np.zeros(n_labels, np.int32)
            self.classifier_of[self.classified] = self.classifiers.labels

    def apply(self, texts: Sequence[str], first_row: int) -> dict[str, np.ndarray]:
        """The vectors and decision values of new rows, or of training rows from `first_row` on."""
        X, found = self._terms.transform(texts), {}
        if self.encoders:
            found["vectors"] = self.encoders.encode(X)
        if self.classifiers and first_row < 0:
            found["decisions"] = self.classifiers.scores(X)
        elif self.classifiers:
            rows = slice(first_row, first_row + len(texts))
            found["decisions"] = np.hstack([block["held_out"][rows] for block in self._blocks])
        return found
