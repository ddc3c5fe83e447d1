"""The estimator: its settings, its stages, and scoring."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tailwise.base import checks as check
from tailwise.base import label_text, linear
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.folds import with_known_words
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.holdout import held_out_folds
from tailwise.data.weighting import unit_rows
from tailwise.errors import TailwiseError
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.methods.reranker.candidates import N_FEATURES, Retriever
from tailwise.methods.reranker.trees import check_trees, fit_trees, logits
from tailwise.ranking import Block
from tailwise.text.lexicon import Lexicon
from tailwise.text.matching import Names
from tailwise.utils.blocks import slices, thread_map

_FOLDS = 5
_CENTROIDS_PER_PART = 2048
#: The trees see a wrong label with this chance, divided by its rank in its frequency bucket.
_NEGATIVE_RATE = 0.5
#: Labels that are not candidates score within 2 of this, and all candidates score higher.
_NOT_A_CANDIDATE = -100


class Reranker(Estimator):
    """Makes a shortlist of labels, and orders it with decision trees that also use label names.

    Boosted trees order candidate labels by centroids, names, counts and BR's score.

    A candidate's score is its log-odds. The other labels score about -100, in the order of their
    retrieval scores. The defaults were chosen on validation rows of Gutenberg and EUR-Lex titles,
    where `br=False` lost 5 and 10 points of nDCG@5, but less than 1 point of tail P@1.

    Args:
        shortlist: The number of candidates from each frequency bucket (0, 1, 2 to 4, 5 to 16, ...).
        br: Whether to use BR's score, which takes most of the time of a fit.
        C: The weight of BR's loss against the regulariser.
        held_out_rows: About how many rows the trees learn from, in whole fifths of all rows. Each
            fifth costs another fit of BR.
        trees, leaves: The number of trees, and the largest number of leaves in each.
    """

    shortlist: int = setting(40, at_least=1, at_most=4096)
    br: bool = setting(True)
    C: float = setting(1.0, above=0)
    held_out_rows: int = setting(20_000, at_least=1)
    trees: int = setting(200, at_least=1, at_most=MOST_REPEATS)
    leaves: int = setting(31, at_least=2, at_most=4096)

    name = "reranker"
    title = "Re-ranker"
    needs_label_text = True
    uses_blas = False
    search_space = {"leaves": (7, 15, 31, 63), "trees": (50, 100, 200, 400), "C": (0.3, 1.0, 3.0)}

    def stages(self) -> list[Stage]:
        of_br = {"C": self.C if self.br else None}
        of_pairs = {"shortlist": self.shortlist, "held_out_rows": self.held_out_rows}
        check_linear = partial(linear.check_parts, self)
        check_of_br = check_linear if self.br else partial(check.count, expected=0)
        check_of_trees = partial(check_trees, N_FEATURES)
        return [
            label_text.lexicon_stage(self),
            Stage("centroids", _centroid_tasks, _centroid_cost, {}, check_linear),
            Stage("classifiers", self._br_tasks, self._br_cost, of_br, check_of_br),
            Stage("pairs", self._pair_tasks, self._pair_cost, of_pairs),
            Stage("trees", lambda _: [self._fit_trees], self._tree_cost, check=check_of_trees),
        ]

    def _br_tasks(self, train: Rows) -> list[Task]:
        if not self.br:
            return []
        problem = Problem(train.X, C=self.C)
        return linear.label_tasks(problem, train.Y, np.flatnonzero(train.label_counts))

    def _n_folds(self, n_rows: int) -> int:
        return max(1, min(_FOLDS, round(_FOLDS * self.held_out_rows / n_rows)))

    def _pair_tasks(self, train: Rows) -> list[Task]:
        if len(train) < 2:
            raise TailwiseError(f"{self.title} holds rows out, so it cannot learn from 1 sample.")
        folds = held_out_folds(train, [len(train) // _FOLDS] * self._n_folds(len(train)))
        return [partial(self._pairs, train, fold) for fold in folds]

    def _pairs(self, train: Rows, fold: np.ndarray) -> Part:
        """Sample the candidates of a fold's rows, with centroids and BR fitted on the other rows.

        Labels that only the fold has stand in for those without a training row.
        """
        others = train.take(np.setdiff1d(np.arange(len(train)), fold))
        rest, new = with_known_words(others, train.take(fold), self.schema_)
        if self.columns_.weighting.kind != "raw":
            rest, new = (replace(rows, X=unit_rows(rows.X)) for rows in (rest, new))
        parts = ((task() for task in make(rest)) for make in (_centroid_tasks, self._br_tasks))
        retriever = self._retriever(rest.label_counts, self.columns_.seen, *parts)
        batch, rng, found = Batch.of(new), np.random.default_rng(fold[0]), []
        for rows in retriever.row_slices(len(new)):
            _, labels, ranks, features = retriever(batch.rows(rows))
            is_true = np.take_along_axis(new.Y[rows].toarray(), labels, 1) > 0
            kept = is_true | (rng.random(labels.shape) < _NEGATIVE_RATE / ranks)
            found.append((features[kept], is_true[kept]))
        X, y = map(np.concatenate, zip(*found, strict=True))
        return {"X": X, "y": y}

    def _fit_trees(self) -> Part:
        X, y = (np.concatenate([part[key] for part in self.parts_["pairs"]]) for key in "Xy")
        sizes = {"max_iter": self.trees, "max_leaf_nodes": self.leaves}
        seed = self.random_state % 2**32
        return fit_trees(X, y, **sizes, l2_regularization=10, max_features=0.3, random_state=seed)

    def _retriever(
        self, counts: np.ndarray, known: np.ndarray, *parts: Iterable[Part]
    ) -> Retriever:
        """`parts` are those of the centroids, and those of the classifiers."""
        texts, word_rule = self.columns_.texts, self.schema_.word_rule
        names = Names(texts, Lexicon.from_group(self.parts_["lexicon"][0], word_rule))
        centroids, classifiers = map(linear.classifiers_in, parts)
        counts = np.pad(counts, (0, len(texts) - len(counts)))
        return Retriever(names, counts, known, centroids, classifiers, self.shortlist)

    def prepare(self) -> tuple[Retriever, Part]:
        parts = self.parts_["centroids"], self.parts_["classifiers"]
        return self._retriever(self.counts, self.columns_.known, *parts), self.parts_["trees"][0]

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        retriever, trees = self.prepared

        def score(rows: slice) -> Block:
            retrieval_scores, listed, ranks, features = retriever(test.rows(rows))
            row, at = np.nonzero(np.isin(listed, labels))
            # Correct the log-odds for the wrong labels that the training sample left out.
            odds = logits(trees, features[row, at]) + np.log(_NEGATIVE_RATE / ranks[at])
            scores, cells = np.arctan(retrieval_scores), (row, listed[row, at])
            reranked = odds.clip(_NOT_A_CANDIDATE + 4) + scores[cells] / 100  # This breaks ties.
            scores += _NOT_A_CANDIDATE
            scores[cells] = reranked
            return Block(rows.start, labels, scores.take(labels, axis=1))

        return thread_map(score, retriever.row_slices(test.X.n_rows), self.threads)

    def _br_cost(self, size: Size) -> Cost:
        return linear.fit_cost(size, size.labels) if self.br else Cost(0)

    def _pair_cost(self, size: Size) -> Cost:
        folds, br = self._n_folds(size.rows), self._br_cost(size)
        ranking = self.ranking_cost(replace(size, test_rows=size.rows // _FOLDS))
        seconds = folds * (br.seconds + _centroid_cost(size).seconds + ranking.seconds)
        return Cost(seconds, br.megabytes + ranking.megabytes, folds)

    def _tree_cost(self, size: Size) -> Cost:
        rows = size.rows * self._n_folds(size.rows) / _FOLDS
        return Cost(1 + rows * self.trees * 1.5e-6, 100 + rows * 1e-2, serial=True)

    def ranking_cost(self, size: Size) -> Cost:
        per_row = size.labels * (size.nonzeros / size.rows + 100) * 2e-10 + self.trees * 4e-6
        kept = _centroid_cost(size).kept_megabytes + self._br_cost(size).kept_megabytes
        return Cost(size.test_rows * per_row, 300 + 2 * kept)


def _centroid_tasks(train: Rows) -> list[Task]:
    rows_of_label, seen = train.Y.T.tocsr(), np.flatnonzero(train.label_counts)

    def fit(labels: np.ndarray) -> Part:
        centroids = unit_rows(rows_of_label[labels] @ train.X)
        return {"labels": labels, **Weights.without_bias(centroids).part()}

    return [partial(fit, seen[block]) for block in slices(len(seen), _CENTROIDS_PER_PART)]


def _centroid_cost(size: Size) -> Cost:
    entries = size.positives * size.nonzeros / size.rows
    kept = size.labels * size.features_per_label * 8e-6
    return Cost(entries * 3e-8, kept, kept_megabytes=kept)
