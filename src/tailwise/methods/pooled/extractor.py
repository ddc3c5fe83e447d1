"""The steps from rows to their candidates' features. Training and prediction share this code."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tailwise.methods.pooled.buffers import Queries, Workspace, padded_length
from tailwise.methods.pooled.encoder_index import Encoded, EncoderFeatures
from tailwise.methods.pooled.features import context, label_sums, regressions, similarity
from tailwise.methods.pooled.features.cross_fitted import CrossFittedFeatures
from tailwise.methods.pooled.features.similarity import AGREEMENT, GEOMETRY, ORIGINAL
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.retrieval.candidates import Buckets
from tailwise.methods.pooled.retrieval.centroids import score_all_labels
from tailwise.methods.pooled.retrieval.local_ridge import LocalWorkspace, local_ridge
from tailwise.methods.pooled.retrieval.neighbours import find_neighbours, reweight
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.methods.pooled.word_index import WordFeatures
from tailwise.utils.blocks import BLOCK_CELLS, slices
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import aligned_zeros

#: A block of rows is a task for one thread. It is cut into batches, whose dense arrays have about
#: `_BATCH_CELLS` cells and therefore stay in the cache.
ROWS_PER_BLOCK, _BATCH_CELLS = 128, 1 << 19
#: Unseen labels get this many times a bucket's candidates, since their retrieval is less exact.
_UNSEEN_FACTOR = 4
_UNLIMITED = 2**31

_Item = TypeVar("_Item")


class Retrieval(NamedTuple):
    """The index, and the settings of `Pooled` with which it is searched."""

    index: Index  # type: ignore[assignment]
    text: TextIndex | None
    neighbours: int
    shortlist: int
    reach: int | None

    def row_blocks(self, n_rows: int) -> list[slice]:
        """Cut the queries into blocks whose dense products with all rows fit in memory."""
        width = max(self.index.n_rows, self.index.n_labels)
        return slices(n_rows, min(ROWS_PER_BLOCK, max(16, BLOCK_CELLS // width)))


class FeatureExtractor:
    """Retrieves the candidates of batches of rows. It holds one thread's buffers.

    `batches` computes the `retrieval_scores` of a batch. The shortlist `seen` can then select from
    the labels with a positive. The shortlist `unseen` selects from the given labels by text alone.
    """

    def __init__(self, retrieval: Retrieval, unseen_labels: np.ndarray) -> None:
        index, text = self._index, self._text = retrieval.index, retrieval.text
        (n_rows, n_features), n_labels = index.train.X.shape, index.n_labels
        width = max(n_features, n_labels, 512 * retrieval.shortlist)
        n_neighbours = min(retrieval.neighbours, n_rows)
        self._batch_size = min(max(_BATCH_CELLS // width, 2), 32)
        longest = max(n_rows, width, text.words.longest if text and text.words else 0)
        work = Workspace.empty(n_features, n_labels, longest)
        self.queries = queries = Queries.empty(self._batch_size, n_features, n_labels, n_neighbours)
        #: (batch_size, n_labels), padded with zeros to whole SIMD vectors.
        self.retrieval_scores = aligned_zeros(self._batch_size, padded_length(n_labels))
        # `bind` gives a kernel each of these that it has a parameter of the same name for.
        shared = {
            **vars(index),
            **queries._asdict(),
            "queries": queries,
            "k": n_neighbours,
            "n_for_density": min(retrieval.neighbours, context.DENSITY_NEIGHBOURS),
            "reach": retrieval.reach or _UNLIMITED,
            "retrieval_scores": self.retrieval_scores,
            "work": work,
            "by_label": work.by_label,
            "solver": LocalWorkspace.empty(index.X, n_labels, n_neighbours),
        }
        self._steps = [bind(x, shared) for x in (find_neighbours, local_ridge, score_all_labels)]

        groups = [context.GROUP, label_sums.GROUP]
        searched, neighbours = queries.searched, queries.neighbours
        groups.append(similarity.group(GEOMETRY, searched, index.X_by_feature, neighbours))
        if not (text and text.replaces_regressions):
            original = searched._replace(data=queries.original_searched)
            groups.append(similarity.group(ORIGINAL, original, index.original_by_feature))
            groups += regressions.GROUPS
            groups.append(similarity.group(AGREEMENT, queries.predicted, index.Y_by_label))
        self._words = self._cross_fitted = self._encoder = None
        text_scores = self.retrieval_scores
        if text and text.words:
            self._words = WordFeatures(text.words, shared)
            groups, text_scores = groups + self._words.groups, self._words.matches.scores
        if text and text.models:
            self._cross_fitted = CrossFittedFeatures(text.models, shared)
            groups += self._cross_fitted.groups
        if text and text.vectors:
            self._encoder = EncoderFeatures(text.vectors, shared)
            groups, text_scores = groups + self._encoder.groups, self._encoder.scores

        buckets = Buckets.by_count(index.counts, retrieval.shortlist)
        self.seen = Shortlist(buckets, groups, shared, unseen=False)
        buckets = Buckets.single(unseen_labels, index.counts, _UNSEEN_FACTOR * retrieval.shortlist)
        by_text = shared | {"retrieval_scores": text_scores}
        self.unseen = Shortlist(buckets, groups, by_text, unseen=True)

    def batches(
        self, X: Csr, texts: Sequence[str] | None, vectors: np.ndarray | None, first_row: int = -1
    ) -> Iterator[slice]:
        """Compute `queries` and `retrieval_scores` for each batch of a block, and yield its rows.

        The block holds the training rows from `first_row` on, or new rows if that is -1. `vectors`
        are the rows' vectors from a pretrained encoder, if the model has one.
        """
        index, text, queries, is_new = self._index, self._text, self.queries, first_row < 0
        if X.n_columns != index.X.n_columns:
            raise ValueError(f"The rows have {X.n_columns} features, not {index.X.n_columns}.")
        texts, encoded = texts or [""] * X.n_rows, None
        if text and text.vectors and vectors is not None:
            Y = None if is_new else index.train.Y[first_row : first_row + X.n_rows]
            encoded = text.vectors.compare(vectors, Y)
        outputs = text.models.apply(texts, first_row) if text and text.models else {}
        for rows in slices(X.n_rows, self._batch_size):
            size = rows.stop - rows.start
            left_out = -1 if is_new else first_row + np.arange(rows.start, rows.stop)
            queries.left_out_rows[:size] = left_out
            reweight(X.rows(rows), index.idf, queries.terms, queries.original_terms)
            for step in self._steps:
                step(size)
            if self._words:
                self._words.set_batch(texts[rows])
            if self._cross_fitted:
                self._cross_fitted.set_batch(outputs, rows)
            if self._encoder and encoded:
                self._encoder.set_batch(Encoded(*(each[rows] for each in encoded)))
                if self._words:  # Unseen labels are retrieved by the sum of both text scores.
                    self._encoder.scores[:size] += self._words.matches.scores[:size]
            yield rows


class ObjectPool(Generic[_Item]):
    """Lends each object to one thread at a time. It has no lock that a fork could inherit."""

    def __init__(self, make: Callable[[], _Item]) -> None:
        self._make, self._idle = make, [make()]

    @contextmanager
    def borrow(self) -> Iterator[_Item]:
        """An object that was in use during an error is dropped, since its state is unknown."""
        try:
            item = self._idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self._idle.append(item)
