"""BM25 with each label's text as a document, and the row as the query."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.text.lexicon import Lexicon
from tailwise.text.terms import counted, folded_words, grams, numbered, present
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

#: So few queries read the weights of their own terms, rather than those of every document.
_FEW_QUERIES = 512


class Queries(NamedTuple):
    """Which texts have which terms, held both ways."""

    by_text: sparse.csr_array
    by_term: Csr


class Documents:
    """Texts with their terms weighted. Only the first `settled` count towards the mean length."""

    def __init__(
        self,
        texts: Sequence[str],
        settled: int,
        lexicon: Lexicon,
        k1: float,
        b: float,
        *,
        letters: bool,
    ) -> None:
        self._letters, self._rule = letters, lexicon.rule
        terms = map(self.words_of, texts)
        if letters:
            terms = map(_runs_of_letters, terms)
        counts, self._columns = numbered(terms)
        lengths = counts.sum(axis=1)
        usual = lengths[:settled].sum() / max(np.count_nonzero(lengths[:settled]), 1)
        damping = np.repeat(k1 * (1 - b + b * lengths / max(usual, 1)), np.diff(counts.indptr))
        idf = lexicon.idf(lexicon.frequency(self._columns, letters=letters))
        weights = idf[counts.indices] * counts.data * (k1 + 1) / (counts.data + damping)
        parts = weights.astype(np.float32), counts.indices, counts.indptr
        self._weights = sparse.csr_array(parts, counts.shape)
        self._by_term = Csr.of(self._weights.T.tocsr())

    def words_of(self, text: str) -> list[str]:
        return folded_words(text, self._rule)

    def queries(self, texts: Sequence[str]) -> Queries:
        return self.queries_of_words(map(self.words_of, texts))

    def queries_of_words(self, lists: Iterable[list[str]]) -> Queries:
        """A term counts once, however often a list of words has it."""
        if not self._letters:
            found = counted(lists, self._columns)
        else:
            words, spelled = numbered(lists)
            found = words @ counted(map(grams, spelled), self._columns)
        by_text = present(found).sorted_indices()  # So that both ways add terms in one order.
        return Queries(by_text, Csr.of(by_text.T.tocsr()))

    def scores(self, queries: Queries, documents: np.ndarray) -> np.ndarray:
        """A row for each query, and a column for each of these documents."""
        if queries.by_text.shape[0] > _FEW_QUERIES or 8 * len(documents) < self._weights.shape[0]:
            return dense_product(Csr.of(self._weights[documents]), queries.by_term).T
        return dense_product(Csr.of(queries.by_text), self._by_term).take(documents, axis=1)


def _runs_of_letters(words: list[str]) -> list[str]:
    return [gram for word in words for gram in grams(word)]
