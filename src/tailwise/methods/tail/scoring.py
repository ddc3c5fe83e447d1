"""Stream over a model's parts, computing each head's scores once for many of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise._blocks import slices, thread_map
from tailwise.methods.stages import Part
from tailwise.methods.tail import kernels
from tailwise.methods.tail.classifiers import Classifiers
from tailwise.methods.tail.heads import HeadClassifiers
from tailwise.methods.tail.neighbours import NONE
from tailwise.native import Matrix
from tailwise.ranking import Block

#: Centres are rebuilt for each pass over this many rows, so it should be far above a sample's size.
ROWS_PER_PASS = 20_000
#: Parts share one table of head scores while it, and their centres' members, stay under this size.
SHARED_CELLS = 1 << 26
#: A block this narrow is still in the cache when it is ranked.
_LABELS_PER_BLOCK = 64

_Wanted = tuple[Classifiers, np.ndarray]


def score_blocks(
    parts: Sequence[Part],
    classifiers: HeadClassifiers,
    X: sparse.csr_array,
    labels: np.ndarray,
    threads: int,
) -> Iterator[Block]:
    """Decision values of `labels`. The first of the `parts` holds the training rows."""
    train = Matrix(parts[0]["rows"])

    def score(
        first: int, rows: kernels.Points, heads: np.ndarray, table: np.ndarray, wanted: _Wanted
    ) -> Block:
        part, which = wanted
        return Block(first, part.labels[which], part.scores(which, rows, train, heads, table))

    for run, heads in _runs(parts, labels, min(X.shape[0], ROWS_PER_PASS)):
        for rows in slices(X.shape[0], ROWS_PER_PASS):
            block = X[rows]
            shared = rows.start, kernels.Points(block), heads, classifiers.scores(block, heads)
            yield from thread_map(partial(score, *shared), run, threads)
            del shared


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
        run += [(part, which[block]) for block in slices(len(which), _LABELS_PER_BLOCK)]
        heads, members = np.union1d(heads, own), members + part.members.nnz
    if run:
        yield run, heads
