"""From rows to their candidates' features. Training and scoring both go this one way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled import neighbours
from tailwise.methods.pooled.arrays import Candidates, Queries, SparseRows, Workspace, whole_lanes
from tailwise.methods.pooled.candidates import Bands, select_candidates
from tailwise.methods.pooled.centroids import compare_with_centroids
from tailwise.methods.pooled.features import (
    FeatureGroup,
    agreement,
    context,
    geometry,
    keywords,
    regressions,
    similarity,
)
from tailwise.methods.pooled.features.matrix import FeatureMatrix
from tailwise.methods.pooled.features.similarity import VOTERS, Similarities
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.local_ridge import LocalWorkspace, regress_locally
from tailwise.methods.pooled.names import WordReader
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.methods.pooled.vectors import Encoded, VectorReader
from tailwise.utils.blocks import BLOCK_CELLS, slices
from tailwise.utils.csr import Csr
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
        self._index, self._text, self._reach = index, text, search.reach or _UNLIMITED
        (n_rows, n_features), n_labels = index.train.X.shape, index.n_labels
        self.seen_bands = Bands.by_count(index.counts, search.depth)
        self.unseen_bands = Bands.single(unseen, index.counts, _DEEPER * search.depth)
        most = self.seen_bands.most_candidates
        longest = max(
            n_rows, n_features, n_labels, text.words.longest if text and text.words else 0
        )
        self._size = size = min(max(_BATCH_CELLS // max(longest, 32 * most), 2), 32)
        self._k = k = min(search.neighbours, n_rows)
        self._n_close = min(search.neighbours, context.CLOSE_ROWS)
        self.queries = Queries.empty(size, n_features, n_labels, k)
        self._work = Workspace.empty(n_features, n_labels, longest)
        self._local_work = LocalWorkspace.empty(index.rows, n_labels, k)
        self._predicted = aligned_zeros(size, len(index.transfer.columns))

        def similarities(n_voters: int) -> Similarities:
            to_rows, nearest = aligned_zeros(size, whole_lanes(n_rows)), np.zeros(size * most, "u4")
            return Similarities(to_rows, SparseRows.empty(size, size * n_voters), nearest)

        self._cosines = similarities(k)
        groups = [
            FeatureGroup(context.NAMES, self._context, context.N_WITHOUT_POSITIVES),
            FeatureGroup(similarity.names("geometry")[:-1] + geometry.NAMES, self._geometry),
            FeatureGroup(keywords.NAMES, self._keywords),
            FeatureGroup(regressions.NAMES + agreement.NAMES, self._regressions),
        ]
        self._words = self._vectors = None
        if text and text.words:
            self._words, self._leads = (
                WordReader(text.words, size, self._work),
                similarities(VOTERS),
            )
            titles = FeatureGroup(similarity.names("titles"), partial(self._vote, self._leads))
            groups += *self._words.groups(), titles
        if text and text.vectors:
            self._vectors, self._encoded = VectorReader(text.vectors), similarities(VOTERS)
            encoder = FeatureGroup(similarity.names("encoder"), partial(self._vote, self._encoded))
            groups += *self._vectors.groups(), encoder
        self.seen = FeatureMatrix(groups, size * most, has_positives=True)
        capacity = size * self.unseen_bands.most_candidates
        self.unseen = FeatureMatrix(groups, capacity, has_positives=False)

    def batches(
        self, X: Csr, texts: Sequence[str] | None, vectors: np.ndarray | None, first_row: int = -1
    ) -> Iterator[slice]:
        """Make each batch of a block the queries in turn, and yield its rows.

        The block has new rows, or else the training rows from `first_row` on.
        """
        encoded, is_new = None, first_row < 0
        if self._text and self._text.vectors and vectors is not None:
            own = None if is_new else self._index.train.Y[first_row : first_row + X.n_rows]
            encoded = self._text.vectors.compare(vectors, own)
        for rows in slices(X.n_rows, self._size):
            self._set_queries(X.rows(rows), -1 if is_new else first_row + rows.start)
            if self._words:
                of_rows = texts[rows] if texts else [""] * self.queries.size
                self._words.read(of_rows, self.queries, self._leads.to_rows)
            if self._vectors and encoded:
                self._vectors.read(Encoded(*(each[rows] for each in encoded)), self.queries)
                self._encoded.to_rows[: self.queries.size, : len(self._index.train)] = (
                    encoded.to_rows[rows]
                )
            yield rows

    def seen_candidates(self) -> Candidates:
        return select_candidates(self.seen_bands, self.queries.priorities, self.queries, self._work)

    def unseen_candidates(self) -> Candidates:
        priorities = self._vectors.priorities if self._vectors else None
        if self._words:
            by_name = self._words.matches.priorities
            priorities = (
                by_name
                if priorities is None
                else priorities + by_name[: len(priorities), : priorities.shape[1]]
            )
        assert priorities is not None
        return select_candidates(self.unseen_bands, priorities, self.queries, self._work)

    def _set_queries(self, X: Csr, first_row: int) -> None:
        index, work, (cosines, found, _) = self._index, self._work, self._cosines
        if X.n_columns != index.rows.n_columns:
            raise ValueError(f"The rows have {X.n_columns} features, not {index.rows.n_columns}.")
        self.queries = queries = Queries(X.n_rows, first_row, self._reach, *self.queries[3:])
        neighbours.reweight(X, index.idf, queries.terms)
        neighbours.search_rows(X, index.rows_by_feature, queries, work, cosines)
        neighbours.find_nearest(cosines, X.n_rows, first_row, self._k, work, found)
        neighbours.complete_cosines(index.rows, found, queries, work)
        training = index.rows, index.labels
        regress_locally(*training, queries.neighbours, X.n_rows, self._local_work, queries.local)
        compare_with_centroids(index.sums, index.labels, queries)

    def _context(self, candidates: Candidates, out: np.ndarray) -> None:
        context.compute(self._n_close, self.queries, candidates, out)

    def _geometry(self, candidates: Candidates, out: np.ndarray) -> None:
        cosines = Similarities(
            self._cosines.to_rows, self.queries.neighbours, self._cosines.nearest
        )
        self._similarity(cosines, candidates, out)
        out = out[similarity.CLOSEST_ROW :]  # The context has that feature, so it is overwritten.
        geometry.compute(
            self._index.geometry, cosines.nearest, self.queries, self._work, candidates, out
        )

    def _keywords(self, candidates: Candidates, out: np.ndarray) -> None:
        sums, postings = self._index.sums, self._index.rows_by_feature.indptr
        keywords.compute(sums, postings, self.queries, self._work, candidates, out)

    def _regressions(self, candidates: Candidates, out: np.ndarray) -> None:
        index, batch = self._index, (self._predicted, self.queries, self._work, candidates)
        ridges = index.linear, index.transfer, index.head_weights, index.rows.n_rows
        regressions.compute(*ridges, *batch, out)
        agreement.compute(index.agreement, *batch, out[len(regressions.NAMES) :])

    def _vote(self, similar: Similarities, candidates: Candidates, out: np.ndarray) -> None:
        size, first_row = self.queries.size, self.queries.first_row
        neighbours.find_nearest(
            similar.to_rows, size, first_row, VOTERS, self._work, similar.voters
        )
        self._similarity(similar, candidates, out)

    def _similarity(self, similar: Similarities, candidates: Candidates, out: np.ndarray) -> None:
        training, first_row = (self._index.labels, self._index.positives), self.queries.first_row
        similarity.compute(*training, similar, first_row, self._work.candidate_of, candidates, out)


def row_blocks(n_rows: int, index: Index) -> list[slice]:
    width = max(len(index.train), index.n_labels)
    return slices(n_rows, min(ROWS_PER_BLOCK, max(16, BLOCK_CELLS // width)))
