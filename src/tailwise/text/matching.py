"""The idf-weighted terms of the labels' names and descriptions, for matching them with rows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import compress

import numpy as np
from scipy import sparse

from tailwise.data.words import without_markup
from tailwise.text.hashing import LINE, NGRAM, STEM, WORD, WORD_PAIR, Lines, TermTable
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.terms import folded_lines

_PHRASE_END = re.compile(r"[;|\n]|\.\s")


def name_lines(texts: LabelTexts, word_rule: int) -> str:
    """Return a line of words for each label: its name or, if it has none, its description."""
    both = zip(texts.names, texts.descriptions, strict=True)
    return folded_lines([name or description for name, description in both], word_rule)


class Names:
    """The words, stems, word pairs and character n-grams of all labels' text.

    Words are numbered alphabetically. Adding labels keeps that order, so a sum over a name's words
    is rounded in the same way afterwards.
    """

    def __init__(self, texts: LabelTexts, lexicon: Lexicon) -> None:
        self.word_rule = word_rule = lexicon.word_rule
        name_text, (phrase_text, label_of_phrase) = (
            name_lines(texts, word_rule),
            _phrases(texts, word_rule),
        )
        words = sorted({*name_text.split(), *phrase_text.split()})
        names, vocabulary = Lines(name_text), _lines(words)
        self.words = TermTable(vocabulary.hashes(WORD).hashes)
        self.frequency = lexicon.frequency(words)
        self.idf = lexicon.idf(self.frequency)
        #: (n_labels, n_words): each word's share of the total idf of the name's words.
        self.shares, self.total_idf = _shares(self.words.present(names.hashes(WORD)), self.idf)

        stems, pairs = vocabulary.hashes(STEM), names.hashes(WORD_PAIR)
        self.stems, self.pairs = TermTable.of_distinct(stems), TermTable.of_distinct(pairs)
        self.stem_of = self.stems.count(stems).indices
        #: (n_labels, n_pairs): the pairs of adjacent words of a name, in equal shares.
        self.pair_shares, _ = _shares(self.pairs.present(pairs), np.ones(self.pairs.n_terms))

        in_names = np.bincount(self.shares.indices, minlength=len(words)) > 0
        name_words = (word if used else "" for word, used in zip(words, in_names, strict=True))
        ngrams = _lines(name_words).hashes(NGRAM)
        self.ngrams = TermTable.of_distinct(ngrams)
        known = self.ngrams.present(_lines(lexicon.ngrams).hashes(LINE))
        frequency = np.fromiter(lexicon.ngrams.values(), np.float64) @ known
        idf = lexicon.idf(np.minimum(frequency, lexicon.n_texts).astype(np.float32))
        #: (n_words, n_ngrams): each n-gram's share of the idf of a word that is in a name.
        self.ngram_shares, _ = _shares(self.ngrams.present(ngrams), idf)

        phrases = self.words.present(Lines(phrase_text).hashes(WORD))
        kept = np.flatnonzero(np.diff(phrases.indptr))
        #: (n_phrases, n_words): as `shares`, for the descriptions' synonyms and sentences.
        self.phrase_shares, self.phrase_idf = _shares(phrases[kept], self.idf)
        #: (n_labels + 1,): each label's first phrase.
        self.phrase_starts = np.searchsorted(label_of_phrase[kept], np.arange(len(texts) + 1))


def _lines(terms: Iterable[str]) -> Lines:
    return Lines("\n".join([*terms, ""]))


def _phrases(texts: LabelTexts, word_rule: int) -> tuple[str, np.ndarray]:
    """Split the named labels' descriptions into phrases. Return a line and a label for each."""
    phrases, labels = list[str](), list[int]()
    for label in compress(range(len(texts)), texts.descriptions):
        if texts.names[label]:
            text = texts.descriptions[label]
            # The semicolon of an HTML entity must not end a phrase.
            found = _PHRASE_END.split(without_markup(text) if word_rule >= 3 else text)
            phrases += found
            labels += [label] * len(found)
    return folded_lines(phrases, word_rule), np.array(labels, np.int64)


def _shares(ones: sparse.csr_array, weights: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Return each entry's share of the total weight of its row, and those totals."""
    totals = ones @ weights
    shares = (weights[ones.indices] / np.repeat(totals, np.diff(ones.indptr))).astype(np.float32)
    return sparse.csr_array((shares, ones.indices, ones.indptr), ones.shape), totals
