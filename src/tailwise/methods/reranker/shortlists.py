"""Shortlist labels for each row, and describe each pair of a row and a label by a few numbers."""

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
from tailwise.text.terms import LEAD, folded_lines
from tailwise.utils.blocks import row_slices
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

N_FEATURES = 29
#: The counts at which a new band of labels begins.
_BANDS = 1, 2, 5, 17, 65

_Pieces = Iterable[tuple[np.ndarray, Weights]]


class Shortlists(NamedTuple):
    #: (n_rows, n_labels): the fixed formula by which labels are shortlisted.
    priorities: np.ndarray
    #: (n_rows, n_shortlisted), band after band, and each label's place in its band, from 1.
    labels: np.ndarray
    places: np.ndarray
    #: (n_rows, n_shortlisted, N_FEATURES).
    features: np.ndarray


class Shortlister:
    """Takes the `size` best `known` labels from each band. `counts` has one for each name."""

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
        band = np.digitize(counts[known], _BANDS)
        self._bands = [known[band == each] for each in np.unique(band)]
        shares = names.shares, names.shares @ names.ngram_shares, names.phrase_shares
        self._by_word, self._by_ngram, self._phrases = (Csr.of(x.T.tocsr()) for x in shares)

    def row_slices(self, n_rows: int) -> list[slice]:
        shortlisted = sum(min(self._size, len(band)) for band in self._bands)
        width = 8 * len(self._counts) + self._phrases.n_columns + N_FEATURES * shortlisted
        return row_slices(n_rows, width)

    def __call__(self, rows: Batch) -> Shortlists:
        texts = folded_lines(rows.texts or (), self._names.rule).split("\n")[:-1]
        words = [text.split() for text in texts]
        scores = [*self._linear_scores(rows), *self._name_shares(words)]
        cosine, margin, _, lead_letters, _, letters, synonym = scores
        priorities = cosine + margin / 4 + (lead_letters**2 + letters**2 + synonym**2) / 6
        bands = [self._best(priorities, band) for band in self._bands]
        labels, sizes = np.hstack(bands), [band.shape[1] for band in bands]
        own = np.dstack([np.take_along_axis(x, labels, 1) for x in (*scores, priorities)])
        best_of_band = np.maximum.reduceat(own, np.cumsum([0, *sizes[:-1]]), axis=1)
        # A label that is added later must not change the score of one with a training row.
        best = own.max(1, keepdims=True, where=self._counts[labels, None] > 0, initial=-1)
        places = np.concatenate([np.arange(1, size + 1) for size in sizes])
        of_labels = self._counts, self._names.mass, np.diff(self._names.shares.indptr)
        of_rows = np.array(list(map(len, words)))[:, None]
        plain = np.broadcast_arrays(*(x[labels] for x in of_labels), of_rows, places)
        gaps = own - best_of_band.repeat(sizes, axis=1), own - best
        features = np.concatenate([own, *gaps, np.dstack(plain)], axis=2, dtype=np.float32)
        return Shortlists(priorities, labels, places, features)

    def _linear_scores(self, rows: Batch) -> Iterator[np.ndarray]:
        """The cosine and BR's score. A label without a row has those of a certain negative."""
        for indexes, X, none in zip(
            self._indexes, (rows.unit_rows().X, rows.X), (0, -1), strict=True
        ):
            scores = np.full((X.n_rows, len(self._counts)), none, np.float32)
            for index in indexes:
                scores[:, index.labels] = index.scores(X)
            yield scores

    def _name_shares(self, words: Sequence[list[str]]) -> Iterator[np.ndarray]:
        """The share of each name's words and n-grams in the lead, the same in the whole row, and
        the largest share of the words of any synonym."""
        names = self._names
        for most in (LEAD, None):
            lines = Lines.of_words(each[:most] for each in words)
            present = Csr.of(names.words.present(lines.hashes(WORD)))
            yield dense_product(present, self._by_word)
            yield dense_product(Csr.of(names.ngrams.present(lines.hashes(NGRAM))), self._by_ngram)
        best = np.zeros((len(words), len(self._counts)), np.float32)
        (described,) = np.nonzero(np.diff(names.phrase_starts))
        shares = dense_product(present, self._phrases)
        best[:, described] = np.maximum.reduceat(shares, names.phrase_starts[described], axis=1)
        yield best

    def _best(self, priorities: np.ndarray, band: np.ndarray) -> np.ndarray:
        top = TopK(len(priorities), band, self._size)
        top.add(Block(0, band, priorities.take(band, axis=1)))
        return top.finish().labels
