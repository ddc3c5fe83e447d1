"""What a model keeps of the rows' words and leads, and how it reads the text of queries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.data.weighting import Weighting
from tailwise.methods.pooled.arrays import SparseRows, whole_lanes
from tailwise.methods.pooled.features import descriptions, similarity
from tailwise.methods.pooled.features.names import GROUP, NameIndex, QueryWords
from tailwise.methods.pooled.features.similarity import TITLES, VOTERS
from tailwise.methods.pooled.name_matching import Matches, Postings, match_names
from tailwise.methods.pooled.search_terms import select_lead_terms
from tailwise.text.hashing import LINE, NGRAM, STEM, WORD, WORD_PAIR, Lines, TermCounts, TermTable
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.matching import Names, name_lines
from tailwise.text.terms import (
    LEAD,
    as_lines,
    first_words,
    folded_lines,
    from_lines,
    grams,
    numbered,
    present,
)
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import aligned_zeros

#: A name with this idf mass is half as telling as the rarest.
_TELLING_MASS = 4


def fit_names(texts: Sequence[str], Y: sparse.csr_array, labels: LabelTexts, rule: int) -> Part:
    """The lexicon, and for each word of each name, how many of the label's positives have it."""
    lines = folded_lines(texts, rule)
    lexicon = Lexicon.of_lines(lines, rule)
    names = Names(labels.first(Y.shape[1]), lexicon)
    by_word = names.words.present(Lines(lines).hashes(WORD))
    together = np.zeros(names.shares.nnz, np.float32)
    if len(together):
        together[:] = (Y.T.tocsr() @ by_word)[names.shares.nonzero()]
    return lexicon.group() | {"together": together}


def check_names(part: Part, labels: LabelTexts, n_labels: int, rule: int) -> None:
    Lexicon.from_group(part, rule)
    names = name_lines(labels.first(n_labels), rule).split("\n")
    n_words = sum(len(set(name.split())) for name in names)
    check.require(np.all(check.values(part, "together", n_words) >= 0), "a count is negative")


def fit_titles(texts: Sequence[str], rule: int) -> Part:
    """The n-grams of the rows' leads, as tf-idf."""
    leads = first_words(texts, rule, LEAD)
    counts, columns = numbered([gram for word in lead for gram in grams(word)] for lead in leads)
    weighting = Weighting.fit("tfidf", counts)
    rows_by_gram = weighting.apply(present(counts)).T.tocsr()
    return {"grams": as_lines(columns), "idf": weighting.idf, "rows_by_gram": rows_by_gram}


def check_titles(part: Part, n_rows: int) -> None:
    width = len(from_lines(part["grams"]))
    check.values(part, "idf", width, dtype=np.float64)
    check.matrix(part, "rows_by_gram", width, n_rows)


class WordIndex:
    """The two stored parts and the labels' text, arranged for look-up."""

    def __init__(self, of_names: Part, of_titles: Part, labels: LabelTexts, rule: int) -> None:
        lexicon = Lexicon.from_group(of_names, rule)
        self.names = names = Names(labels, lexicon)
        shares, phrases = Csr.of(names.shares), Csr.of(names.phrase_shares)
        by_ngram, by_word, by_pair = (
            Csr.of(each.T.tocsr()) for each in (names.ngram_shares, names.shares, names.pair_shares)
        )
        self.postings = Postings(
            by_ngram, by_word, shares, names.mass / (names.mass + _TELLING_MASS)
        )
        together = np.pad(of_names["together"], (0, names.shares.nnz - len(of_names["together"])))
        hits = np.bincount(names.shares.indices, together, names.words.n_terms).astype(np.float32)
        of_words = hits, names.frequency, names.idf, names.stem_of
        self.name_index = NameIndex(shares, together, *of_words, lexicon.n_texts, by_pair)
        self.phrases = descriptions.Phrases(phrases, names.phrase_mass, names.phrase_starts)
        self.lead_table = TermTable(
            Lines(of_titles["grams"].tobytes().decode()).hashes(LINE).hashes
        )
        self.rows_by_ngram = Csr.of(of_titles["rows_by_gram"])
        self.lead_idf = read_only(of_titles["idf"], np.float64)
        #: The length of the longest list that a kernel may make.
        self.longest = max(names.shares.nnz, self.lead_table.n_terms, names.words.n_terms)


class WordReader:
    """One thread's matches of a batch of queries with the labels' names and the rows' leads."""

    def __init__(self, index: WordIndex, shared: Mapping[str, Any]) -> None:
        names, size, self._rule = index.names, len(shared["priorities"]), index.names.rule
        tables = names.words, names.stems, names.pairs, names.ngrams, index.lead_table
        counts = [TermCounts.empty(size, size * table.n_terms) for table in tables]
        self._tables = list(zip((WORD, STEM, WORD_PAIR, NGRAM, NGRAM), tables, counts, strict=True))
        words, stems, pairs, ngrams, lead_ngrams = counts
        n_labels, n_words = names.shares.shape
        widths = n_words, n_words, n_words, n_labels
        self.matches = Matches(*(aligned_zeros(size, whole_lanes(width)) for width in widths))
        query_words = QueryWords(words, stems, pairs, *np.zeros((3, n_words), np.float32))
        leads, voters = (SparseRows.empty(size, x) for x in (index.lead_table.n_terms, VOTERS))
        own = vars(index) | query_words._asdict() | {"query_words": query_words, "leads": leads}
        own |= {"matches": self.matches, "ngrams": ngrams, "lead_ngrams": lead_ngrams}
        self._steps = [bind(step, {**shared, **own}) for step in (match_names, select_lead_terms)]
        self.groups = [group._replace(arguments=own) for group in (GROUP, descriptions.GROUP)]
        self.groups.append(similarity.group(TITLES, leads, index.rows_by_ngram, voters, VOTERS))

    def read(self, texts: Sequence[str]) -> None:
        """Match the queries' texts, and add to their priorities."""
        lines = Lines(folded_lines(texts, self._rule))
        hashes = {kind: lines.hashes(kind) for kind in (WORD, STEM, WORD_PAIR, NGRAM)}
        for kind, table, counts in self._tables:
            table.count(hashes[kind], counts)
        for step in self._steps:
            step(len(texts))
