"""Tf-idf of the terms at the start of a text, in which earlier terms weigh more.

The columns are first the word terms (words, their first five letters and pairs of adjacent words),
and then character 4-grams. A term's weight is its idf times sqrt(count / (1 + position / 4)), where
the position is that of the first word with the term. Each of the two groups is then scaled to
length 1. The vocabulary has the commonest terms that occur in at least two texts, and prefers those
that occur in both a row and a label.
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

#: Only this many words of a text are read.
MOST_WORDS = 64
#: The squared weight of a term is halved at this position, and is a third at twice the position.
_HALVED_AT = 4
#: The most terms of each group, and the most texts from which they are chosen.
MOST_TERMS = {"words": 150_000, "ngrams": 50_000}
_MOST_TEXTS = 100_000
#: A term that both rows and labels have is kept as if this many more texts had it.
_SHARED_BONUS = 10
#: With this many texts at a time, `transform` needs only some tens of megabytes.
TEXTS_PER_BLOCK = 4096


class TermWeighting:
    """Turns texts into tf-idf rows, with the vocabulary that `fit` has stored.

    Unless the texts are `ordered`, they are bags of words. All words are then read, their positions
    do not matter, and there are no word pairs.
    """

    def __init__(self, stored: Group, word_rule: int, ordered: bool) -> None:
        self._word_rule, self._ordered = word_rule, ordered
        self._tables = [TermTable(stored[group]) for group in MOST_TERMS]
        self._idf = read_only(stored["idf"], np.float32)
        self.n_terms, self.n_word_terms = len(self._idf), self._tables[0].n_terms

    @staticmethod
    def fit(rows: Sequence[str], labels: Sequence[str], word_rule: int, ordered: bool) -> Group:
        """Choose the vocabulary from these texts, and return its hashes and idf for storing."""
        samples = (texts[:: len(texts) // _MOST_TEXTS + 1] for texts in (rows, labels))
        of_rows, of_labels = (_hashes(texts, word_rule, ordered) for texts in samples)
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
        """Return a row for each of a block of texts. Its indices come in any order."""
        hashes = _hashes(texts, self._word_rule, self._ordered)
        words, ngrams = map(TermTable.count, self._tables, hashes)
        out = TermCounts.empty(len(texts), int(words.indptr[-1] + ngrams.indptr[-1]))
        _weigh((words, ngrams), self.n_word_terms, self._idf, self._ordered / _HALVED_AT, out)
        return Csr.from_arrays(out.indptr, out.indices, out.data, self.n_terms)

    def matrix(self, texts: Sequence[str]) -> sparse.csr_array:
        """Do the same for any number of texts, a block at a time."""
        blocks = slices(len(texts), TEXTS_PER_BLOCK)
        return sparse.vstack([self.transform(texts[x]).to_scipy() for x in blocks], format="csr")


def _hashes(texts: Sequence[str], word_rule: int, ordered: bool) -> tuple[Hashes, Hashes]:
    if not ordered:
        lines = Lines(folded_lines(texts, word_rule))
        return lines.hashes(WORD | STEM), lines.hashes(NGRAM)
    lines = Lines.of_words(first_words(texts, word_rule, MOST_WORDS))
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
                value = idf[term] * math.sqrt(counts.data[at] / (1 + decay * counts.positions[at]))
                out.indices[end], out.data[end] = term, value
                end, square = end + 1, square + value * value
            for at in range(start, end):
                out.data[at] /= math.sqrt(square)
        out.indptr[row + 1] = end
