"""Evidence from the words of a label's name and description. names.c works it out."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import POINTER, c_int, c_void_p, pointer

import numpy as np
from scipy import sparse

from tailwise.methods import _checks as check
from tailwise.methods.pooled.evidence import Source
from tailwise.methods.pooled.kernels import Sums, feature_names, kernel, side_by_side
from tailwise.methods.pooled.query import QUERY, Query
from tailwise.methods.pooled.shortlist import PAIRS
from tailwise.methods.pooled.spelling import SPELLING, Dictionary, Kind, Spelling
from tailwise.methods.stages import Part
from tailwise.native import FLOATS, INTS, SIZE, Matrix, Struct, fields
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.matching import LEAD, Names, alphabetical, name_words
from tailwise.text.terms import counted, folded_words, present

#: A name with this idf mass is half as telling as the rarest.
_TELLING_MASS = 4


def fit_names(texts: Sequence[str], Y: sparse.csr_array, labels: LabelTexts, rule: int) -> Part:
    """The lexicon, and for each word of each name, how many of the label's positives have it."""
    names = name_words(labels, rule)[: Y.shape[1]]
    columns = alphabetical(names)
    by_word = present(counted((folded_words(text, rule) for text in texts), columns))
    of_label, word = counted(names, columns).nonzero()
    together = np.zeros(len(word), np.float32)
    if len(word):
        together[:] = (Y.T.tocsr() @ by_word)[of_label, word]
    return Lexicon.of(texts, rule).group() | {"together": together}


def check_names(part: Part, labels: LabelTexts, n_labels: int, rule: int) -> None:
    Lexicon.from_group(part, rule)
    words = sum(len(set(name)) for name in name_words(labels, rule)[:n_labels])
    check.require(np.all(check.values(part, "together", words) >= 0), "a count is negative")


class NameIndex(Struct):
    """`Names` in names.h."""

    _fields_ = [
        *fields(Matrix, "words phrases labels_by_word words_by_gram labels_by_pair"),
        *fields(Dictionary, "word_ids stem_ids pair_ids gram_ids"),
        ("n_texts", SIZE),
        *fields(INTS, "phrase_starts stem_of"),
        *fields(FLOATS, "phrase_mass frequency idf together hits telling"),
    ]

    def __init__(self, part: Part, labels: LabelTexts, rule: int) -> None:
        lexicon = Lexicon.from_group(part, rule)
        self.names = names = Names(labels, lexicon)
        together = np.pad(part["together"], (0, names.shares.nnz - len(part["together"])))
        super().__init__(
            words=Matrix(names.shares),
            phrases=Matrix(names.phrase_shares),
            labels_by_word=Matrix(names.shares.T.tocsr()),
            words_by_gram=Matrix(names.gram_shares.T.tocsr()),
            labels_by_pair=Matrix(names.pair_shares.T.tocsr()),
            word_ids=Dictionary(Kind.WORD, names.columns),
            stem_ids=Dictionary(Kind.WORD_START, names.stems),
            pair_ids=Dictionary(Kind.WORD_PAIR, names.pairs),
            gram_ids=Dictionary(Kind.RUN, names.grams),
            n_texts=lexicon.n_texts,
            phrase_starts=names.phrase_starts,
            stem_of=names.stem_of[names.shares.indices],
            phrase_mass=names.phrase_mass,
            frequency=names.frequency,
            idf=lexicon.idf(names.frequency)[names.shares.indices],
            together=together,
            hits=np.bincount(names.shares.indices, together, len(names.columns)),
            telling=names.mass / (names.mass + _TELLING_MASS),
        )


class Match(Struct):
    """`Match` in names.h: a query's row, matched with all names."""

    _fields_ = [
        ("index", POINTER(NameIndex)),
        *fields(Sums, "times letters lead_letters votes stems pairs grams own_words spelled"),
        ("places", INTS),
    ]

    def __init__(self, index: NameIndex, query: Query) -> None:
        self.query, self.names, n_words = query, index.names, len(index.names.columns)
        lengths = map(len, (self.names.stems, self.names.pairs, self.names.grams))
        sums = map(Sums, (*lengths, n_words, len(self.names.mass)))
        super().__init__(
            pointer(index), *side_by_side(n_words, 4), *sums, np.zeros(n_words, np.int32)
        )

    def read(self, row: Spelling) -> None:
        if _match_row(self.query, self, row):
            raise MemoryError("Pooled has no room to match a row with the labels' names.")

    def of_text(self) -> Source:
        names = feature_names("names", "features_of_text")
        return Source(names, lambda pairs, out: _describe_text(self.query, self, pairs, LEAD, out))

    def of_positives(self) -> Source:
        names = feature_names("names", "features_of_positives")
        return Source(names, lambda pairs, out: _describe_positives(self.query, self, pairs, out))


_ROW = QUERY, POINTER(Match)
_match_row = kernel("names", "match_row", c_int, *_ROW, SPELLING)
_describe_text = kernel("names", "describe_text", None, *_ROW, PAIRS, SIZE, c_void_p)
_describe_positives = kernel("names", "describe_positives", None, *_ROW, PAIRS, c_void_p)
