"""Tasks, scoring and costs for methods whose parts are one-vs-rest linear classifiers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.linear import DEFAULT_PRUNE, SOLVERS, Problem, Weights
from tailwise.methods import _checks as check
from tailwise.methods._settings import setting
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Part, Size, Task
from tailwise.ranking import Block
from tailwise.ranking.top import among, distinct
from tailwise.utils.blocks import row_slices, slices, thread_map

LABELS_PER_PART = 256


def solver_setting() -> Any:
    return setting("block", choices=SOLVERS, searchable=False)


def label_tasks(
    problem: Problem,
    Y: sparse.csr_array,
    labels: np.ndarray,
    *,
    prune: float = DEFAULT_PRUNE,
    absolute: bool = False,
) -> list[Task]:
    """Tasks that solve the columns `labels` of `Y`."""
    rows_of_label = Y.T.tocsr()

    def fit(ids: np.ndarray) -> Part:
        weights = problem.solve(rows_of_label[ids], prune=prune, absolute=absolute)
        return {"labels": ids, **weights.part()}

    # The slow, frequent labels come first, and labels with the same rows meet in one task.
    counts = np.diff(rows_of_label.indptr)[labels]
    first_rows = np.append(rows_of_label.indices, 0)[rows_of_label.indptr[labels]]
    ordered = labels[np.lexsort((first_rows, -counts))]
    return [partial(fit, np.sort(ordered[part])) for part in slices(len(labels), LABELS_PER_PART)]


def checked_labels(method: Method, part: Part, n_labels: int | None = None) -> np.ndarray:
    """The labels of a part that `label_tasks` made, once its arrays are found sound."""
    labels = check.ids(part, "labels", None, below=n_labels or len(method.counts), ascending=True)
    check.matrix(part, "weights", len(labels), method.width)
    check.values(part, "bias", len(labels))
    return labels


def check_parts(method: Method, parts: Sequence[Part]) -> None:
    """There must be one sound classifier for each label with a positive."""
    blocks = (checked_labels(method, part) for part in parts)
    check.each_once(blocks, np.flatnonzero(method.counts))


def classifiers(parts: Iterable[Part]) -> Iterator[tuple[np.ndarray, Weights]]:
    return ((part["labels"], Weights.from_part(part)) for part in parts)


def score_blocks(
    parts: Iterable[Part], X: sparse.csr_array, labels: np.ndarray, threads: int = 1
) -> Iterator[Block]:
    """The decision values of `labels`, with only a few parts in memory at a time."""
    ascending, row_blocks = distinct(labels), row_slices(X.shape[0], LABELS_PER_PART)
    pieces = [(rows.start, X[rows] if len(row_blocks) > 1 else X) for rows in row_blocks]

    def score(part: Part, which: np.ndarray, first: int, rows: sparse.csr_array) -> Block:
        return Block(first, part["labels"][which], Weights.from_part(part).scores(rows, which))

    def jobs() -> Iterator[partial[Block]]:
        for part in parts:
            which = np.flatnonzero(among(part["labels"], ascending))
            if which.size:
                yield from (partial(score, part, which, *piece) for piece in pieces)

    return thread_map(lambda job: job(), jobs(), threads)


def fit_cost(size: Size, n_labels: int, loss: str = "squared_hinge", solver: str = "block") -> Cost:
    """The cost of `label_tasks` for `n_labels` labels."""
    per_label = size.nonzeros * 1e-9 + size.rows * (3e-8 if loss == "logistic" else 1e-8)
    megabytes = (size.rows * 320 + size.features * 1250 + size.nonzeros * 36) / 1e6
    if solver == "liblinear":
        per_label, megabytes = per_label * 40, megabytes + size.nonzeros * 40 / 1e6
    # A label keeps about two weights for each non-zero of its positive rows.
    weights = min(size.features, 2 * size.positives / size.labels * size.nonzeros / size.rows)
    tasks = max(1, -(-n_labels // LABELS_PER_PART))
    return Cost(n_labels * per_label, megabytes, tasks, n_labels * weights * 8 / 1e6)


def ranking_cost(size: Size, n_labels: int) -> Cost:
    """The cost of `score_blocks` on the test rows, and of ranking the scores."""
    per_pair = size.nonzeros / size.rows * 6e-11 + 2e-9
    return Cost(size.test_rows * n_labels * per_pair, 200 + size.features * 1e-3)
