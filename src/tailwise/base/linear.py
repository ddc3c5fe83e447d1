"""Training tasks, validation and scoring for methods with a linear classifier for each label."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.method import Method
from tailwise.base.reasons import Pairs, Terms, linear_terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size, Task
from tailwise.linear.block_max import push_best
from tailwise.linear.inverted_index import InvertedIndex, grouped
from tailwise.linear.problem import DEFAULT_PRUNE, SOLVERS, Problem
from tailwise.linear.weights import Weights
from tailwise.ranking import Block
from tailwise.ranking.top import TopK
from tailwise.utils.blocks import cached_row_slices, slices, thread_map
from tailwise.utils.csr import Csr

LABELS_PER_PART = 256
_ROWS_PER_JOB = 256
#: The tiles of labels in each index that is kept in memory. Larger indexes need fewer calls for
#: each text, but more memory while they are built.
_TILES_IN_MEMORY = 8


class LinearEstimator(Estimator):
    """A method whose score is w · x + b, or the sigmoid of that if it `gives_probabilities`."""

    uses_blas = False

    def classifiers(self) -> Iterable[tuple[np.ndarray, Weights]]:
        """Yield the classifiers of all labels, as pieces of label ids and their weights."""
        return classifiers_in(self.parts_["classifiers"])

    def classifier_inputs(self, test: Batch) -> Batch:
        """Transform the rows to what the classifiers take. By default they are unchanged."""
        return test

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        blocks = self._decision_blocks(self.classifier_inputs(test), labels)
        return map(_to_probabilities, blocks) if self.gives_probabilities() else blocks

    def push_scores(self, test: Batch, labels: np.ndarray, tops: Sequence[TopK]) -> None:
        """Use the block-max search, which skips labels that cannot be among the best.

        It fills a single ranking, and compares raw decision values. So it is not used for a
        subclass with its own scores, nor for probabilities, some of which tie at 1.
        """
        is_plain = type(self).score_blocks is LinearEstimator.score_blocks
        if len(tops) > 1 or not is_plain or self.gives_probabilities():
            super().push_scores(test, labels, tops)
            return
        X = self.classifier_inputs(test).X
        jobs = slices(X.n_rows, _ROWS_PER_JOB)
        for index in self.pieces(self._indexes, labels):
            search = partial(push_best, index, X, tops[0])
            list(thread_map(search, jobs, min(self.threads, len(jobs))))

    def _decision_blocks(self, rows: Batch, labels: np.ndarray) -> Iterator[Block]:
        return index_blocks(self.pieces(self._indexes, labels), rows.X, self.threads)

    def _indexes(self, labels: np.ndarray) -> Iterator[InvertedIndex]:
        return grouped(self.classifiers(), labels, _TILES_IN_MEMORY if self.in_memory else 1)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        return linear_terms(self._decision_blocks, self.classifier_inputs(test).X, pairs)

    def ranking_cost(self, size: Size) -> Cost:
        return ranking_cost(size, size.labels)


def index_blocks(
    indexes: Iterable[InvertedIndex], X: Csr, threads: int, width: int | None = None
) -> Iterator[Block]:
    """Yield the decision values of each index in turn.

    If `width` is given, every block has the number of rows that suits that many labels.
    """

    def jobs() -> Iterator[tuple[InvertedIndex, slice]]:
        for index in indexes:
            for rows in cached_row_slices(X.n_rows, width or len(index.labels)):
                yield index, rows

    def score(job: tuple[InvertedIndex, slice]) -> Block:
        index, rows = job
        return Block(rows.start, index.labels, index.scores(X.rows(rows)))

    return thread_map(score, jobs(), min(threads, X.n_rows))


def _to_probabilities(block: Block) -> Block:
    """The sigmoid, in place. This is several times faster than SciPy's `expit`."""
    scores = np.negative(block.scores, out=block.scores)
    with np.errstate(over="ignore", under="ignore"):
        np.exp(scores, out=scores)
        np.reciprocal(np.add(scores, 1, out=scores), out=scores)
    return block


def solver_setting() -> Any:
    return setting("block", choices=SOLVERS, searchable=False)


def label_tasks(
    problem: Problem,
    Y: sparse.csr_array,
    labels: np.ndarray,
    positive_costs: np.ndarray | None = None,
    *,
    prune: float = DEFAULT_PRUNE,
    absolute: bool = False,
) -> list[Task]:
    """Return tasks that fit the columns `labels` of `Y`. `positive_costs` has one per column."""
    rows_of_label = Y.T.tocsr()

    def fit(ids: np.ndarray) -> Part:
        costs = None if positive_costs is None else positive_costs[ids]
        weights = problem.solve(rows_of_label[ids], costs, prune, absolute=absolute)
        return {"labels": ids, **weights.part()}

    # The slow, frequent labels come first, and labels with the same rows meet in one task.
    counts = np.diff(rows_of_label.indptr)[labels]
    first_rows = np.append(rows_of_label.indices, 0)[rows_of_label.indptr[labels]]
    ordered = labels[np.lexsort((first_rows, -counts))]
    return [partial(fit, np.sort(ordered[part])) for part in slices(len(labels), LABELS_PER_PART)]


def checked_labels(method: Method, part: Part, n_labels: int | None = None) -> np.ndarray:
    """Validate a part that `label_tasks` made, and return its labels."""
    labels = check.ids(part, "labels", None, below=n_labels or len(method.counts), ascending=True)
    check.matrix(part, "weights", len(labels), method.width)
    check.values(part, "bias", len(labels))
    return labels


def check_parts(method: Method, parts: Sequence[Part]) -> None:
    """Require exactly one valid classifier for each label that has a training row."""
    check.each_once((checked_labels(method, part) for part in parts), method.columns_.seen)


def classifiers_in(parts: Iterable[Part]) -> Iterator[tuple[np.ndarray, Weights]]:
    return ((part["labels"], Weights.from_part(part)) for part in parts)


def fit_cost(size: Size, n_labels: int, loss: str = "squared_hinge", solver: str = "block") -> Cost:
    """The cost of `label_tasks` for `n_labels` labels."""
    per_label = size.nonzeros * 1e-9 + size.rows * (3e-8 if loss == "logistic" else 1e-8)
    megabytes = (size.rows * 320 + size.features * 1250 + size.nonzeros * 36) / 1e6
    if solver == "liblinear":
        per_label, megabytes = per_label * 40, megabytes + size.nonzeros * 40 / 1e6
    # A label keeps about two weights for each feature of its positive rows.
    weights = min(size.features, 2 * size.features_per_label)
    tasks = max(1, -(-n_labels // LABELS_PER_PART))
    return Cost(n_labels * per_label, megabytes, tasks, n_labels * weights * 8 / 1e6)


def ranking_cost(size: Size, n_labels: int) -> Cost:
    """The cost of scoring the test rows with so many classifiers, and of ranking the scores."""
    per_pair = size.nonzeros / size.rows * 6e-11 + 2e-9
    return Cost(size.test_rows * n_labels * per_pair, 200 + size.features * 1e-3)
