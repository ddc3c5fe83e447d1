"""BM25 with each label's text as a document, and the row as the query."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.text.lexicon import Lexicon
from tailwise.text.terms import (
    binarised,
    count_terms,
    folded_words,
    ngrams,
    ngrams_of_words,
    numbered,
)
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

#: Up to this many queries, it is quicker to look up their terms than to read every document.
_FEW_QUERIES = 512


class Queries(NamedTuple):
    """Which queries have which terms: a matrix of ones, and its transpose."""

    by_text: sparse.csr_array
    by_term: Csr


class Documents:
    """The BM25 weights of the terms of some texts. Terms are words, or n-grams if `letters` is set.

    Only the first `n_fitted` texts count towards the mean length, so that labels which are added
    after a fit change no other score.
    """

    def __init__(
        self,
        texts: Sequence[str],
        n_fitted: int,
        lexicon: Lexicon,
        k1: float,
        b: float,
        *,
        letters: bool,
    ) -> None:
        self._by_ngrams, self._word_rule = letters, lexicon.word_rule
        words = map(self.words_of, texts)
        counts, self._columns = numbered(map(ngrams_of_words, words) if letters else words)
        lengths = counts.sum(axis=1)
        mean = lengths[:n_fitted].sum() / max(np.count_nonzero(lengths[:n_fitted]), 1)
        damping = np.repeat(k1 * (1 - b + b * lengths / max(mean, 1)), np.diff(counts.indptr))
        idf = lexicon.idf(lexicon.frequency(self._columns, of_ngrams=letters))
        weights = idf[counts.indices] * counts.data * (k1 + 1) / (counts.data + damping)
        parts = weights.astype(np.float32), counts.indices, counts.indptr
        self._weights = sparse.csr_array(parts, counts.shape)
        self._by_term = Csr.of(self._weights.T.tocsr())

    def words_of(self, text: str) -> list[str]:
        return folded_words(text, self._word_rule)

    def queries(self, texts: Sequence[str]) -> Queries:
        return self.queries_of_words(map(self.words_of, texts))

    def queries_of_words(self, lists: Iterable[list[str]]) -> Queries:
        """Make a query of each list of words. A term counts once, however often it occurs."""
        if not self._by_ngrams:
            found = count_terms(lists, self._columns)
        else:
            words, distinct = numbered(lists)
            found = words @ count_terms(map(ngrams, distinct), self._columns)
        by_text = binarised(found).sorted_indices()  # Both products must add in the same order.
        return Queries(by_text, Csr.of(by_text.T.tocsr()))

    def scores(self, queries: Queries, documents: np.ndarray) -> np.ndarray:
        """Return the scores of these documents, of shape (n_queries, n_documents)."""
        if queries.by_text.shape[0] > _FEW_QUERIES or 8 * len(documents) < self._weights.shape[0]:
            return dense_product(Csr.of(self._weights[documents]), queries.by_term).T
        return dense_product(Csr.of(queries.by_text), self._by_term).take(documents, axis=1)
