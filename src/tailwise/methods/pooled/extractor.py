"""From rows to their candidates' features. Training and scoring both go this one way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arrays import Queries, Workspace, whole_lanes
from tailwise.methods.pooled.candidates import Bands
from tailwise.methods.pooled.centroids import compute_priorities
from tailwise.methods.pooled.features import (
    FeatureGroup,
    context,
    label_sums,
    regressions,
    similarity,
    trained,
)
from tailwise.methods.pooled.features.similarity import AGREEMENT, AS_GIVEN, GEOMETRY
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.local_ridge import LocalWorkspace, regress_locally
from tailwise.methods.pooled.names import WordReader
from tailwise.methods.pooled.neighbours import find_neighbours, reweight
from tailwise.methods.pooled.search_terms import select_label_terms
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.methods.pooled.vectors import Encoded, VectorReader
from tailwise.utils.blocks import BLOCK_CELLS, slices
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import aligned_zeros

#: A block is a task for one thread. It is cut into batches, whose dense arrays have about so many
#: cells and therefore stay in the cache.
ROWS_PER_BLOCK, _BATCH_CELLS = 128, 1 << 19
#: A shortlist by text alone is so many times as long as a band's, since its priority is rougher.
_DEEPER = 4
_UNLIMITED = 2**31


class Search(NamedTuple):
    neighbours: int
    #: The most candidates of one band.
    depth: int
    #: The search budget for each feature of a query, or None for no limit.
    reach: int | None


class FeatureExtractor:
    """One thread's workspace, and the order of the steps.

    There are two shortlists, each with a candidate feature matrix. `seen` is that of the labels
    with a positive. `unseen` is that of some labels that compete by their text alone.
    """

    def __init__(
        self, index: Index, text: TextIndex | None, search: Search, unseen: np.ndarray
    ) -> None:
        self._index, self._vector_index = index, text and text.vectors
        self._models = text and text.models
        (n_rows, n_features), n_labels = index.train.X.shape, index.n_labels
        width, k = max(n_features, n_labels, 512 * search.depth), min(search.neighbours, n_rows)
        self._size = size = min(max(_BATCH_CELLS // width, 2), 32)
        longest = max(n_rows, width, text.words.longest if text and text.words else 0)
        work = Workspace.empty(n_features, n_labels, longest)
        self.queries = queries = Queries.empty(size, n_features, n_labels, k)
        #: (size, n_labels), padded with zeros to whole vectors.
        self.priorities = by_text = aligned_zeros(size, whole_lanes(n_labels))
        # A kernel gets those of these that it has a parameter for.
        shared = vars(index) | {
            "k": k,
            "n_close": min(search.neighbours, context.CLOSE_ROWS),
            "reach": search.reach or _UNLIMITED,
            "queries": queries,
            "own_rows": queries.rows,
            "own": queries.own,
            "local": queries.local,
            "priorities": self.priorities,
            "work": work,
            "by_label": work.by_label,
            "local_work": LocalWorkspace.empty(index.rows, n_labels, k),
        }
        steps = find_neighbours, regress_locally, compute_priorities
        self._steps = [bind(step, shared) for step in steps]

        as_given = queries.searched._replace(data=queries.searched_as_given)
        groups = [
            context.GROUP,
            label_sums.GROUP,
            similarity.group(GEOMETRY, queries.searched, index.rows_by_feature, queries.neighbours),
        ]
        if not (text and text.replaces_regressions):
            groups += [
                similarity.group(AS_GIVEN, as_given, index.as_given_by_feature),
                regressions.LINEAR,
                regressions.TRANSFER,
                FeatureGroup(select_label_terms),
                similarity.group(AGREEMENT, queries.predicted, index.positives),
            ]
        self._words = self._trained = self._vectors = None
        if text and text.words:
            self._words = WordReader(text.words, shared)
            groups, by_text = groups + self._words.groups, self._words.matches.priorities
        if self._models:
            self._trained = trained.ModelReader(self._models, shared)
            groups += self._trained.groups
        if text and text.vectors:
            self._vectors = VectorReader(text.vectors, queries.local, self.priorities)
            groups, by_text = groups + self._vectors.groups, self._vectors.priorities
        bands = Bands.by_count(index.counts, search.depth)
        self.seen = Shortlist(bands, self.priorities, groups, shared, by_text=False)
        bands = Bands.single(unseen, index.counts, _DEEPER * search.depth)
        self.unseen = Shortlist(bands, by_text, groups, shared, by_text=True)

    def batches(
        self, X: Csr, texts: Sequence[str] | None, vectors: np.ndarray | None, first_row: int = -1
    ) -> Iterator[slice]:
        """Set the queries and their priorities to each batch of a block, and yield its rows.

        The block has new rows, or else the training rows from `first_row` on.
        """
        index, queries, encoded, is_new = self._index, self.queries, None, first_row < 0
        if X.n_columns != index.rows.n_columns:
            raise ValueError(f"The rows have {X.n_columns} features, not {index.rows.n_columns}.")
        if self._vector_index and vectors is not None:
            own = None if is_new else index.train.Y[first_row : first_row + X.n_rows]
            encoded = self._vector_index.compare(vectors, own)
        texts = texts or [""] * X.n_rows
        of_models = self._models.apply(texts, first_row) if self._models else {}
        for rows in slices(X.n_rows, self._size):
            size = rows.stop - rows.start
            queries.rows[:size] = -1 if is_new else first_row + np.arange(rows.start, rows.stop)
            reweight(X.rows(rows), index.idf, queries.terms, queries.terms_as_given)
            for step in self._steps:
                step(size)
            if self._words:
                self._words.read(texts[rows])
            if self._trained:
                self._trained.read(of_models, rows)
            if self._vectors and encoded:
                self._vectors.read(Encoded(*(each[rows] for each in encoded)))
                if self._words:
                    self._vectors.priorities[:size] += self._words.matches.priorities[:size]
            yield rows


def row_blocks(n_rows: int, index: Index) -> list[slice]:
    width = max(index.n_rows, index.n_labels)
    return slices(n_rows, min(ROWS_PER_BLOCK, max(16, BLOCK_CELLS // width)))
