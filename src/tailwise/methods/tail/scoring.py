"""Stream over a model's parts, computing each head's scores once for many of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base.stages import Part
from tailwise.methods.tail import kernels
from tailwise.methods.tail.basis import TrainingRows
from tailwise.methods.tail.classifiers import Classifiers
from tailwise.methods.tail.heads import HeadClassifiers
from tailwise.methods.tail.neighbours import NONE
from tailwise.native import Matrix
from tailwise.ranking import Block
from tailwise.utils.blocks import slices, thread_map

#: Centres are rebuilt for each pass over this many rows, so it should be far above a sample's size.
ROWS_PER_PASS = 20_000
#: Parts share one table of head scores while it, and their centres' members, stay under this size.
SHARED_CELLS = 1 << 26
#: A block this narrow, or this low, is still in the cache when it is ranked.
_LABELS_PER_BLOCK = _ROWS_PER_BLOCK = 64

_Wanted = tuple[Classifiers, np.ndarray]
#: From the number of a pass's first row, its rows and their head scores to its blocks.
_Scorer = Callable[[int, sparse.csr_array, np.ndarray], Iterator[Block]]


def score_blocks(
    parts: Sequence[Part],
    classifiers: HeadClassifiers,
    X: sparse.csr_array,
    labels: np.ndarray,
    threads: int,
    by_members: bool,
) -> Iterator[Block]:
    """Decision values of `labels`. The first of the `parts` holds the training rows."""
    train = parts[0]["rows"]
    scorer = (
        partial(_by_members, TrainingRows(train)) if by_members else partial(_by_centres, train)
    )
    for run, heads in _runs(parts, labels, min(X.shape[0], ROWS_PER_PASS)):
        score = scorer(run, heads, threads)
        for rows in slices(X.shape[0], ROWS_PER_PASS):
            block = X[rows]
            yield from score(rows.start, block, classifiers.scores(block, heads))


def _by_centres(
    train: sparse.csr_array, run: list[_Wanted], heads: np.ndarray, threads: int
) -> _Scorer:
    """Takes a few labels at a time, with all rows."""
    matrix = Matrix(train)
    blocks = [
        (part, which[some]) for part, which in run for some in slices(len(which), _LABELS_PER_BLOCK)
    ]

    def score_pass(first: int, X: sparse.csr_array, table: np.ndarray) -> Iterator[Block]:
        points = kernels.Points(X)

        def score(wanted: _Wanted) -> Block:
            part, which = wanted
            scores = part.scores(which, points, matrix, heads, table)
            return Block(first, part.labels[which], scores)

        return thread_map(score, blocks, threads)

    return score_pass


def _by_members(
    basis: TrainingRows, run: list[_Wanted], heads: np.ndarray, threads: int
) -> _Scorer:
    """Takes a few rows at a time, with all labels."""
    fitted = basis.express(Classifiers.joined([part for part, _ in run]))
    labels = np.concatenate([part.labels[which] for part, which in run])
    model = fitted.model(np.flatnonzero(np.isin(fitted.labels, labels)), heads)

    def score_pass(first: int, X: sparse.csr_array, table: np.ndarray) -> Iterator[Block]:
        def score(rows: slice) -> Block:
            return Block(first + rows.start, labels, basis.scores(model, X[rows], table[:, rows]))

        return thread_map(score, slices(X.shape[0], _ROWS_PER_BLOCK), threads)

    return score_pass


def _runs(
    parts: Sequence[Part], labels: np.ndarray, n_rows: int
) -> Iterator[tuple[list[_Wanted], np.ndarray]]:
    """Runs of parts, with the positions of the `labels` in each, and the heads that a run uses."""
    run: list[_Wanted] = []
    heads, members = np.empty(0, np.int32), 0
    for index in range(1, len(parts)):
        part = Classifiers(**parts[index])
        which = np.flatnonzero(np.isin(part.labels, labels))
        if not which.size:
            continue
        own = np.setdiff1d(part.neighbours[which], NONE)
        if run and len(np.union1d(heads, own)) * n_rows + members > SHARED_CELLS:
            yield run, heads
            run, heads, members = [], own, 0
        run.append((part, which))
        heads, members = np.union1d(heads, own), members + part.members.nnz
    if run:
        yield run, heads
