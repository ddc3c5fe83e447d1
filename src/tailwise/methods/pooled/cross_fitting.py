"""The dual encoders and the one-vs-rest classifiers that Pooled trains on the rows' text.

These models overfit their training rows, and no formula can leave a row out of them. So they are
cross-fitted: the rows that the re-ranker learns from are divided into folds, and each model is
trained once without each fold. Such a row gets its features from the models that did not see it,
and a new row gets the mean of all.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base import linear
from tailwise.base.label_text import check_terms, fit_terms, term_weighting
from tailwise.base.method import Method
from tailwise.base.stages import Part, Task
from tailwise.data.dataset import Rows
from tailwise.linear.inverted_index import InvertedIndex
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.methods.dual_encoder.embedding import Encoders, check_encoder
from tailwise.methods.dual_encoder.training import TrainingSettings, train
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr

#: Row i of the index is in fold i modulo this.
N_FOLDS = 3
ENCODER_SETTINGS = TrainingSettings(
    dimensions=64, epochs=3, batch=512, learning_rate=0.8, scale=14, rarity=0.15
)
#: The classifiers are solved only roughly, since the re-ranker needs no more.
_C, _TOLERANCE, _PRUNE = 1.0, 1.0, 0.02


class CrossFitting:
    """Says which models a fit has, and makes and checks their parts.

    The parts are the vocabulary of terms, an encoder for each fold, and blocks of classifiers.
    """

    def __init__(self, method: Method, encoders: bool, classifiers: int, pooled_rows: int) -> None:
        self.method, self.n_encoders, self._pooled_rows = method, N_FOLDS * encoders, pooled_rows
        labels = np.argsort(-method.counts, kind="stable")
        #: A label with this many positives gets a classifier. Labels that tie at the limit do not.
        self.min_count = int(method.counts[labels[classifiers:]].max(initial=0)) + 1
        #: Those labels, most frequent first; and the same divided among the tasks.
        self.classified = labels = labels[: np.count_nonzero(method.counts >= self.min_count)]
        self._blocks = [labels[block] for block in slices(len(labels), linear.LABELS_PER_PART)]
        self.n_parts = 1 + self.n_encoders + len(self._blocks)

    def tasks(self, rows: Rows) -> list[Task]:
        """Return a task for each part. The rows must be in the index's order."""
        method, vocabulary = self.method, fit_terms(self.method, rows)
        terms = term_weighting(method, vocabulary)
        X, tasks = terms.matrix(rows.texts or ()), list[Task]([lambda: vocabulary])
        n_pooled = min(self._pooled_rows, len(rows))
        folds = [np.arange(fold, n_pooled, N_FOLDS) for fold in range(N_FOLDS)]
        if self.n_encoders:
            labels = terms.matrix(method.columns_.texts.sentences[: len(method.counts)])
            for seed, fold in enumerate(folds):
                others, rng = _other_rows(fold, len(rows)), np.random.default_rng(seed)
                tasks.append(partial(train, X, rows.Y, labels, others, ENCODER_SETTINGS, rng))
        words, positives = X[:, : terms.n_word_terms].sorted_indices(), rows.Y.T.tocsr()
        for block in self._blocks:
            tasks.append(partial(_fit_classifiers, words, positives[block], folds, terms.n_terms))
        return tasks

    def check(self, parts: Sequence[Part], n_rows: int) -> None:
        n_terms, n_pooled = check_terms(parts[0]), min(self._pooled_rows, n_rows)
        for part in parts[1 : 1 + self.n_encoders]:
            check_encoder(part, n_terms, len(self.method.counts), ENCODER_SETTINGS.dimensions)
        for part, block in zip(parts[1 + self.n_encoders :], self._blocks, strict=True):
            check.matrix(part, "weights", len(block), n_terms)
            check.values(part, "bias", len(block))
            check.values(part, "held_out", n_pooled, len(block), dtype=np.float16)


def _other_rows(fold: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the rows outside a fold. A single row is kept: left out, it has no candidates."""
    return np.delete(np.arange(n_rows), fold if n_rows > 1 else [])


def _fit_classifiers(
    X: sparse.csr_array, positives: sparse.csr_array, folds: Sequence[np.ndarray], n_terms: int
) -> Part:
    """Return the mean of the folds' classifiers, and each row's out-of-fold decision values."""
    held_out, fitted = np.empty((sum(map(len, folds)), positives.shape[0]), np.float16), []
    for fold in folds:
        others = _other_rows(fold, X.shape[0])
        problem = Problem(X[others], C=_C, tolerance=_TOLERANCE)
        fitted.append(problem.solve(positives[:, others], prune=_PRUNE))
        held_out[fold] = InvertedIndex(fitted[-1]).scores(Csr.of(X[fold]))
    mean = reduce(add, (each.matrix for each in fitted)) * np.float32(1 / len(folds))
    mean.resize(len(fitted[0]), n_terms)
    return Weights(mean, np.mean([x.bias for x in fitted], axis=0)).part() | {"held_out": held_out}


class CrossFittedModels:
    """The stored models, ready to score the first `n_labels` labels."""

    def __init__(self, fitting: CrossFitting, parts: Sequence[Part], n_labels: int) -> None:
        self._terms = term_weighting(fitting.method, parts[0])
        self._blocks = parts[1 + fitting.n_encoders :]
        self.encoders = self.classifiers = None
        if fitting.n_encoders:
            labels = self._terms.matrix(fitting.method.columns_.texts.sentences[:n_labels])
            self.encoders = Encoders(list(parts[1 : 1 + fitting.n_encoders]), labels)
        if self._blocks:
            self.classifiers = InvertedIndex(*map(Weights.from_part, self._blocks))
            self.classified, self.min_count = fitting.classified, fitting.min_count
            #: For a label that has a classifier, its position in `classified`.
            self.classifier_of = np.zeros(n_labels, np.int32)
            self.classifier_of[self.classified] = self.classifiers.labels

    @cached_property
    def _held_out(self) -> list[np.ndarray]:
        """The out-of-fold decision values. Only training reads them, so they load on first use."""
        return [block["held_out"] for block in self._blocks]

    def apply(self, texts: Sequence[str], first_row: int) -> dict[str, np.ndarray]:
        """Return the vectors and decision values of the training rows from `first_row` on.

        If `first_row` is -1, the texts are those of new rows.
        """
        X, outputs = self._terms.transform(texts), {}
        if self.encoders:
            outputs["vectors"] = self.encoders.encode(X)
        if self.classifiers and first_row < 0:
            outputs["decisions"] = self.classifiers.scores(X)
        elif self.classifiers:
            rows = slice(first_row, first_row + len(texts))
            outputs["decisions"] = np.hstack([block[rows] for block in self._held_out])
        return outputs
