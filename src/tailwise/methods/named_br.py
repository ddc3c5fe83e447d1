"""Binary Relevance with each label's text as one more training row of that label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base import linear
from tailwise.base.columns import Batch
from tailwise.base.linear import LinearEstimator
from tailwise.base.settings import setting
from tailwise.base.stages import UNSEEN, Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows, as_features
from tailwise.data.words import words
from tailwise.errors import TailwiseError
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.text.terms import count_terms
from tailwise.utils.csr import Csr


class NamedBR(LinearEstimator):
    """BR, with each label's name as one more training example of that label.

    Binary Relevance in which each label's text is one more training row of that label.

    That row is a negative of all other labels, so scores depend a little on which unseen labels the
    vocabulary lists. The feature weighting is fitted on the real rows alone.

    Args:
        C: The weight of the loss against the regulariser.
        name_scale: The factor for the weighted features of the added rows. The default was chosen
            on validation rows of EUR-Lex titles.
    """

    C: float = setting(1.0, above=0)
    name_scale: float = setting(0.5, above=0, at_most=1000)

    name = "named_br"
    title = "BR with names as rows"
    seeded = False
    labels_apart = True
    needs_label_text = True
    takes_new_labels = False
    search_space = {
        "name_scale": (0.1, 0.25, 0.5, 1.0, 2.0, 4.0),
        "C": (0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
    }

    def name_terms(self) -> None:
        return None

    def stages(self) -> list[Stage]:
        def stage(name: str, unseen: bool) -> Stage:
            tasks, cost = partial(self._tasks, unseen), partial(_cost, unseen)
            return Stage(name, tasks, cost, check=partial(self._check, unseen))

        return [stage("classifiers", unseen=False), stage(UNSEEN, unseen=True)]

    def _labels(self, unseen: bool) -> np.ndarray:
        return self.columns_.unseen if unseen else self.columns_.seen

    def _tasks(self, unseen: bool, train: Rows) -> list[Task]:
        named, n_labels = np.flatnonzero(self.columns_.texts.given), self.columns_.n_labels
        X = sparse.vstack([train.X, self.name_scale * self._name_rows(named)])
        known = train.Y.copy()
        known.resize(len(train), n_labels)
        Y = sparse.vstack([known, sparse.eye_array(n_labels, format="csr")[named]], format="csr")
        problem = Problem(as_features(X), "squared_hinge", self.C, 0.1, "block")
        return linear.label_tasks(problem, Y, self._labels(unseen))

    def _name_rows(self, labels: np.ndarray) -> sparse.csr_array:
        """Return the labels' texts as rows, tokenised and weighted as the training rows were."""
        schema, texts = self.schema_, self.columns_.texts.take(labels).sentences
        if schema.feature_names is None:
            raise TailwiseError(
                f"{self.title} needs features that are words, but these have only ids."
            )
        columns = {word: at for at, word in enumerate(schema.feature_names)}
        X = count_terms(map(partial(words, rule=schema.word_rule), texts), columns)
        return self.columns_.for_scoring(Batch(Csr.of(X), texts)).X.to_scipy()

    def _check(self, unseen: bool, parts: Sequence[Part]) -> None:
        blocks = (linear.checked_labels(self, part, self.columns_.n_labels) for part in parts)
        check.each_once(blocks, self._labels(unseen))

    def classifiers(self) -> Iterator[tuple[np.ndarray, Weights]]:
        return linear.classifiers_in(chain(self.parts_["classifiers"], self.parts_.get(UNSEEN, ())))


def _cost(unseen: bool, size: Size) -> Cost:
    """Assume that half of the named labels have no row, since that is not known beforehand."""
    labels = size.named_labels // 2 if unseen else size.labels
    return linear.fit_cost(replace(size, rows=size.rows + size.named_labels), labels)
