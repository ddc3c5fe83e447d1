"""Tf-idf of the terms at the start of a text, in which earlier terms weigh more.

The columns are first the *word terms* (words, their stems and pairs of adjacent words), and then
character n-grams. Each of the two groups has length 1 in a row.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tailwise.text.hashing import NGRAM, STEM, WORD, WORD_PAIR, Hashes, Lines, TermCounts, TermTable
from tailwise.text.terms import first_words, folded_lines
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import lean_kernel
from tailwise.utils.store import Group

#: So many words of a text are read.
MOST_WORDS = 64
#: The squared weight of a term is halved after so many words, and a third after twice as many.
HALVED_AFTER = 4
#: The most terms of each group, and the most texts from which they are chosen.
MOST_TERMS = {"words": 150_000, "ngrams": 50_000}
_MOST_TEXTS = 100_000
#: A term that both rows and labels have is kept as if so many more texts had it.
_SHARED_BONUS = 10
#: So many texts at a time keep `transform` to some tens of megabytes.
TEXTS_PER_BLOCK = 4096


class TermWeighting:
    """Unless rows are `ordered`, they are bags of words: all are read, alike and without pairs."""

    def __init__(self, stored: Group, rule: int, ordered: bool) -> None:
        self._rule, self._ordered = rule, ordered
        self._tables = [TermTable(stored[group]) for group in MOST_TERMS]
        self._idf = read_only(stored["idf"], np.float32)
        self.n_terms, self.n_word_terms = len(self._idf), self._tables[0].n_terms

    @staticmethod
    def fit(rows: Sequence[str], labels: Sequence[str], rule: int, ordered: bool) -> Group:
        """Keep the commonest of the terms that two or more of these texts have."""
        samples = (texts[:: len(texts) // _MOST_TEXTS + 1] for texts in (rows, labels))
        of_rows, of_labels = (_hashes(texts, rule, ordered) for texts in samples)
        stored, idf = {}, []
        for (group, most), *both in zip(MOST_TERMS.items(), of_rows, of_labels, strict=True):
            hashes, counts = np.unique(np.concatenate([x.hashes for x in both]), return_counts=True)
            table = TermTable(hashes := hashes[counts > 1])
            in_rows, in_labels = (_document_frequency(table, each) for each in both)
            merit = in_rows + in_labels + _SHARED_BONUS * (in_rows * in_labels > 0)
            kept = np.argsort(-merit, kind="stable")[: min(most, np.count_nonzero(merit > 1))]
            stored[group] = hashes[kept]
            idf.append(np.log(len(both[0].indptr) / (1 + in_rows[kept])) + 0.1)
        return stored | {"idf": np.concatenate(idf, dtype=np.float32)}

    def transform(self, texts: Sequence[str]) -> Csr:
        """A row for each of some texts. Its indices come in any order."""
        hashes = _hashes(texts, self._rule, self._ordered)
        words, ngrams = map(TermTable.count, self._tables, hashes)
        out = TermCounts.empty(len(texts), int(words.indptr[-1] + ngrams.indptr[-1]))
        _weigh((words, ngrams), self.n_word_terms, self._idf, self._ordered / HALVED_AFTER, out)
        return Csr.from_arrays(out.indptr, out.indices, out.data, self.n_terms)

    def matrix(self, texts: Sequence[str]) -> sparse.csr_array:
        """The same for any number of texts."""
        blocks = slices(len(texts), TEXTS_PER_BLOCK)
        return sparse.vstack([self.transform(texts[x]).to_scipy() for x in blocks], format="csr")


def _hashes(texts: Sequence[str], rule: int, ordered: bool) -> tuple[Hashes, Hashes]:
    if not ordered:
        lines = Lines(folded_lines(texts, rule))
        return lines.hashes(WORD | STEM), lines.hashes(NGRAM)
    lines = Lines.of_words(first_words(texts, rule, MOST_WORDS))
    return lines.hashes(WORD | STEM | WORD_PAIR), lines.hashes(NGRAM)


def _document_frequency(table: TermTable, terms: Hashes) -> np.ndarray:
    indptr, indices, _, _ = table.count(terms)
    return np.bincount(indices[: indptr[-1]], minlength=table.n_terms)


@lean_kernel
def _weigh(
    groups: tuple[TermCounts, TermCounts],
    n_word_terms: int,
    idf: np.ndarray,
    decay: float,
    out: TermCounts,
) -> None:
    end = 0
    for row in range(len(out.indptr) - 1):
        for number, counts in enumerate(groups):
            start, square = end, 0.0
            for at in range(counts.indptr[row], counts.indptr[row + 1]):
                term = counts.indices[at] + number * n_word_terms
                value = idf[term] * math.sqrt(counts.data[at] / (1 + decay * counts.places[at]))
                out.indices[end], out.data[end] = term, value
                end, square = end + 1, square + value * value
            for at in range(start, end):
                out.data[at] /= math.sqrt(square)
        out.indptr[row + 1] = end
