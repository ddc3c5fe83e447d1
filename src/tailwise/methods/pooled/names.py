"""What a model keeps of the rows' words and leads, and how it reads the text of queries."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tailwise.data.weighting import Weighting
from tailwise.methods import _checks as check
from tailwise.methods.pooled.arrays import Candidates, Queries, Workspace, whole_lanes
from tailwise.methods.pooled.features import FeatureGroup, descriptions, letters, words
from tailwise.methods.pooled.name_matching import LEAD, Matches, NameIndex, Postings, match_names
from tailwise.methods.pooled.title_matching import compare_leads
from tailwise.methods.stages import Part
from tailwise.text.hashing import LINE, NGRAM, STEM, WORD, WORD_PAIR, Lines, TermTable
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.matching import Names, name_lines
from tailwise.text.terms import (
    as_lines,
    folded_lines,
    folded_words,
    from_lines,
    grams,
    numbered,
    present,
)
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.lanes import aligned_zeros

#: A name with this idf mass is half as telling as the rarest.
_TELLING_MASS = 4


def fit_names(texts: Sequence[str], Y: sparse.csr_array, labels: LabelTexts, rule: int) -> Part:
    """The lexicon, and for each word of each name, how many of the label's positives have it."""
    lexicon = Lexicon.of(texts, rule)
    names = Names(labels.first(Y.shape[1]), lexicon)
    by_word = names.words.present(Lines(folded_lines(texts, rule)).hashes(WORD))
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
    leads = (folded_words(text, rule)[:LEAD] for text in texts)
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
        together = np.pad(of_names["together"], (0, names.shares.nnz - len(of_names["together"])))
        hits = np.bincount(names.shares.indices, together, names.words.n_terms).astype(np.float32)
        by_word = hits, names.frequency, names.idf, names.stem_of
        self.name_index = NameIndex(Csr.of(names.shares), together, *by_word, lexicon.n_texts)
        inverted = (Csr.of(each.T.tocsr()) for each in (names.ngram_shares, names.shares))
        self.postings = Postings(*inverted, telling=names.mass / (names.mass + _TELLING_MASS))
        self.pairs, phrases = Csr.of(names.pair_shares), Csr.of(names.phrase_shares)
        self.phrases = descriptions.Phrases(phrases, names.phrase_mass, names.phrase_starts)
        self.lead_ngrams = TermTable(
            Lines(of_titles["grams"].tobytes().decode()).hashes(LINE).hashes
        )
        self.leads = Csr.of(of_titles["rows_by_gram"]), read_only(of_titles["idf"], np.float64)
        #: The length of the longest list of terms that a kernel may make.
        self.longest = max(names.words.n_terms, self.lead_ngrams.n_terms)


class WordReader:
    """One thread's matches of a batch of queries with the labels' names and the rows' leads."""

    def __init__(self, index: WordIndex, batch_size: int, work: Workspace) -> None:
        self._index, self._work, names = index, work, index.names
        n_labels, n_words = names.shares.shape
        widths = n_words, n_words, n_words, n_labels
        self.matches = Matches(*(aligned_zeros(batch_size, whole_lanes(x)) for x in widths))
        self._counts = aligned_zeros(n_words), aligned_zeros(max(n_words, names.pairs.n_terms))

    def read(self, texts: Sequence[str], queries: Queries, lead_cosines: np.ndarray) -> None:
        """Add to the queries' priorities, and write their `lead_cosines` to the training rows."""
        index, names, work = self._index, self._index.names, self._work
        lines, self._queries = Lines(folded_lines(texts, names.rule)), queries
        self._terms = words.QueryWords(
            names.words.count(lines.hashes(WORD)),
            names.stems.count(lines.hashes(STEM)),
            names.pairs.count(lines.hashes(WORD_PAIR)),
            queries.first_row >= 0,
            *self._counts,
        )
        ngrams = lines.hashes(NGRAM)
        of_names = index.name_index.words, index.postings, names.ngrams.count(ngrams)
        match_names(*of_names, queries.local, work, self.matches, queries.priorities)
        compare_leads(*index.leads, index.lead_ngrams.count(ngrams), queries, work, lead_cosines)

    def groups(self) -> list[FeatureGroup]:
        names = descriptions.NAMES + letters.NAMES + words.NAMES
        n_without_positives = len(names) - len(words.NAMES) + words.N_WITHOUT_POSITIVES
        return [FeatureGroup(names, self._compute, n_without_positives)]

    def _compute(self, candidates: Candidates, out: np.ndarray) -> None:
        index, terms, matches, work = self._index, self._terms, self.matches, self._work
        descriptions.compute(index.phrases, terms.words, terms.word_counts, candidates, out)
        out, local, own = out[len(descriptions.NAMES) :], self._queries.local, self._queries.own
        letters.compute(index.name_index, terms, matches, local, work.by_label, candidates, out)
        out, names = out[len(letters.NAMES) :], (index.name_index, index.pairs)
        words.compute(*names, terms, matches.priorities, own, work.order, candidates, out)
