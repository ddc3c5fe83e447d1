"""Retrieve candidate labels for each row, and describe each candidate by 29 features.

A row and a label have seven scores: the cosine to the label's centroid; BR's decision value; the
idf-weighted share of the name's words, and of their character n-grams, in the row's first 12 words;
the same two in the whole row; and the largest share of the words of any synonym or phrase of the
description. A fixed formula makes a retrieval score of them.

The features are those eight scores; the difference of each to the best in the candidate's frequency
bucket, and to the best of all candidates with a training row; the label's count; the name's total
idf and number of words; the row's number of words; and the candidate's rank in its bucket.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tailwise.base.columns import Batch
from tailwise.linear.inverted_index import grouped
from tailwise.linear.weights import Weights
from tailwise.ranking import Block
from tailwise.ranking.top import TopK
from tailwise.text.hashing import NGRAM, WORD, Lines
from tailwise.text.matching import Names
from tailwise.text.terms import OPENING_WORDS, folded_lines
from tailwise.utils.blocks import row_slices
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

N_FEATURES = 29
#: The counts at which a new frequency bucket begins.
_BUCKETS = 1, 2, 5, 17, 65

_Pieces = Iterable[tuple[np.ndarray, Weights]]


class Candidates(NamedTuple):
    #: (n_rows, n_labels).
    retrieval_scores: np.ndarray
    #: (n_rows, n_candidates), bucket after bucket, and each label's rank in its bucket, from 1.
    labels: np.ndarray
    ranks: np.ndarray
    #: (n_rows, n_candidates, N_FEATURES).
    features: np.ndarray


class Retriever:
    """Retrieves the `size` best `known` labels of each bucket. `counts` has one for each name."""

    def __init__(
        self,
        names: Names,
        counts: np.ndarray,
        known: np.ndarray,
        centroids: _Pieces,
        classifiers: _Pieces,
        size: int,
    ) -> None:
        self._names, self._counts, self._size = names, counts, size
        self._indexes = [list(grouped(pieces, known)) for pieces in (centroids, classifiers)]
        bucket = np.digitize(counts[known], _BUCKETS)
        self._buckets = [known[bucket == each] for each in np.unique(bucket)]
        shares = names.shares, names.shares @ names.ngram_shares, names.phrase_shares
        self._by_word, self._by_ngram, self._phrases = (Csr.of(x.T.tocsr()) for x in shares)

    def row_slices(self, n_rows: int) -> list[slice]:
        n_candidates = sum(min(self._size, len(bucket)) for bucket in self._buckets)
        width = 8 * len(self._counts) + self._phrases.n_columns + N_FEATURES * n_candidates
        return row_slices(n_rows, width)

    def __call__(self, rows: Batch) -> Candidates:
        texts = folded_lines(rows.texts or (), self._names.word_rule).split("\n")[:-1]
        words = [text.split() for text in texts]
        scores = [*self._linear_scores(rows), *self._name_shares(words)]
        cosine, margin, _, opening, _, whole, synonym = scores
        retrieval = cosine + margin / 4 + (opening**2 + whole**2 + synonym**2) / 6
        buckets = [self._best(retrieval, bucket) for bucket in self._buckets]
        labels, sizes = np.hstack(buckets), [bucket.shape[1] for bucket in buckets]
        own = np.dstack([np.take_along_axis(x, labels, 1) for x in (*scores, retrieval)])
        best_of_bucket = np.maximum.reduceat(own, np.cumsum([0, *sizes[:-1]]), axis=1)
        # A label that is added later must not change the score of one with a training row.
        best = own.max(1, keepdims=True, where=self._counts[labels, None] > 0, initial=-1)
        ranks = np.concatenate([np.arange(1, size + 1) for size in sizes])
        of_labels = self._counts, self._names.total_idf, np.diff(self._names.shares.indptr)
        of_rows = np.array(list(map(len, words)))[:, None]
        plain = np.broadcast_arrays(*(x[labels] for x in of_labels), of_rows, ranks)
        gaps = own - best_of_bucket.repeat(sizes, axis=1), own - best
        features = np.concatenate([own, *gaps, np.dstack(plain)], axis=2, dtype=np.float32)
        return Candidates(retrieval, labels, ranks, features)

    def _linear_scores(self, rows: Batch) -> Iterator[np.ndarray]:
        """Yield the cosines and BR's scores. A label without a training row gets 0 and -1."""
        inputs = rows.unit_rows().X, rows.X
        for indexes, X, default in zip(self._indexes, inputs, (0, -1), strict=True):
            scores = np.full((X.n_rows, len(self._counts)), default, np.float32)
            for index in indexes:
                scores[:, index.labels] = index.scores(X)
            yield scores

    def _name_shares(self, words: Sequence[list[str]]) -> Iterator[np.ndarray]:
        """Yield the five scores that come from the labels' text, each (n_rows, n_labels)."""
        names = self._names
        for most in (OPENING_WORDS, None):
            lines = Lines.of_words(each[:most] for each in words)
            present = Csr.of(names.words.present(lines.hashes(WORD)))
            yield dense_product(present, self._by_word)
            yield dense_product(Csr.of(names.ngrams.present(lines.hashes(NGRAM))), self._by_ngram)
        best = np.zeros((len(words), len(self._counts)), np.float32)
        (described,) = np.nonzero(np.diff(names.phrase_starts))
        shares = dense_product(present, self._phrases)
        best[:, described] = np.maximum.reduceat(shares, names.phrase_starts[described], axis=1)
        yield best

    def _best(self, retrieval: np.ndarray, bucket: np.ndarray) -> np.ndarray:
        top = TopK(len(retrieval), bucket, self._size)
        top.add(Block(0, bucket, retrieval.take(bucket, axis=1)))
        return top.finish().labels
