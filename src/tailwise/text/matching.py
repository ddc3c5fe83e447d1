"""The terms of the labels' names and descriptions, by which rows are matched with them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from tailwise.data.words import without_markup
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.terms import counted, folded_words, grams, numbered, present

#: A row's *lead* is this many of its first words, which are often its title.
LEAD = 12
#: Words that begin with the same so many letters count as forms of one word.
STEM = 5
_PHRASE_END = re.compile(r"[;|\n]|\.\s")


def name_words(texts: LabelTexts, rule: int) -> list[list[str]]:
    """The words of each label's name. A label without a name goes by its description."""
    both = zip(texts.names, texts.descriptions, strict=True)
    return [folded_words(name or description, rule) for name, description in both]


def alphabetical(lists: Iterable[Iterable[str]]) -> dict[str, int]:
    """A column for each term. More labels leave this order alone, and with it each sum's bits."""
    return {term: at for at, term in enumerate(sorted(set(chain.from_iterable(lists))))}


class Names:
    """The words of all labels, arranged for look-up."""

    def __init__(self, texts: LabelTexts, lexicon: Lexicon) -> None:
        self.rule = rule = lexicon.rule
        names = name_words(texts, rule)
        both = zip(texts.names, texts.descriptions, strict=True)
        phrases = [_phrases(description, rule) if name else [] for name, description in both]
        self.columns = alphabetical(chain(names, *phrases))
        self.frequency = lexicon.frequency(self.columns)
        idf = lexicon.idf(self.frequency)
        #: Labels × words: each word's share of the idf *mass* of the name.
        words = present(counted(names, self.columns))
        self.shares, self.mass = _shares(words, idf), words @ idf

        in_names = np.bincount(words.indices, minlength=len(self.columns)) > 0
        spelled = [grams(x) if used else [] for x, used in zip(self.columns, in_names, strict=True)]
        self.grams = alphabetical(spelled)
        rarity = lexicon.idf(lexicon.frequency(self.grams, letters=True))
        #: Words × runs of letters, likewise.
        self.gram_shares = _shares(present(counted(spelled, self.grams)), rarity)
        stems, self.stems = numbered([word[:STEM]] for word in self.columns)
        self.stem_of = stems.indices

        pairs = list(map(_word_pairs, names))
        self.pairs = alphabetical(pairs)
        #: Labels × pairs of adjacent words, in even shares.
        evenly = np.ones(len(self.pairs), np.float32)
        self.pair_shares = _shares(present(counted(pairs, self.pairs)), evenly)

        #: A description is a list of phrases, such as synonyms or sentences.
        self.phrase_starts = np.append(0, np.cumsum(list(map(len, phrases))))
        of_phrases = present(counted(chain(*phrases), self.columns))
        self.phrase_shares, self.phrase_mass = _shares(of_phrases, idf), of_phrases @ idf


def _word_pairs(words: list[str]) -> list[str]:
    return list(map(" ".join, pairwise(words)))


def _phrases(description: str, rule: int) -> list[list[str]]:
    if rule >= 3:  # An entity's semicolon ends no phrase.
        description = without_markup(description)
    phrases = (folded_words(phrase, rule) for phrase in _PHRASE_END.split(description))
    return list(filter(None, phrases))


def _shares(ones: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Each entry's share of the weight of its row."""
    values = weights[ones.indices] / np.repeat(ones @ weights, np.diff(ones.indptr))
    return sparse.csr_array((values.astype(np.float32), ones.indices, ones.indptr), ones.shape)
