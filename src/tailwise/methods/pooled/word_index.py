"""What a model stores of the rows' words and openings, and how it matches the text of queries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.data.weighting import Weighting
from tailwise.methods.pooled.buffers import SparseRows, padded_length
from tailwise.methods.pooled.features import descriptions, similarity
from tailwise.methods.pooled.features.names import GROUP, NameStatistics, QueryWords
from tailwise.methods.pooled.features.similarity import N_VOTERS, TITLES
from tailwise.methods.pooled.features.titles import weight_openings
from tailwise.methods.pooled.retrieval.names import NameMatches, NamePostings, match_names
from tailwise.text import terms
from tailwise.text.hashing import LINE, NGRAM, STEM, WORD, WORD_PAIR, Lines, TermCounts, TermTable
from tailwise.text.labels import LabelTexts
from tailwise.text.lexicon import Lexicon
from tailwise.text.matching import Names, name_lines
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import bind
from tailwise.utils.lanes import aligned_zeros

#: A name with this total idf has a specificity of one half.
_HALF_SPECIFIC_IDF = 4


def fit_names(
    texts: Sequence[str], Y: sparse.csr_array, labels: LabelTexts, word_rule: int
) -> Part:
    """Count the rows with each word, and each label's positives with each word of its name."""
    lines = terms.folded_lines(texts, word_rule)
    lexicon = Lexicon.of_lines(lines, word_rule)
    names = Names(labels.first(Y.shape[1]), lexicon)
    words_of_rows = names.words.present(Lines(lines).hashes(WORD))
    cooccurrences = np.zeros(names.shares.nnz, np.float32)
    if len(cooccurrences):
        cooccurrences[:] = (Y.T.tocsr() @ words_of_rows)[names.shares.nonzero()]
    return lexicon.group() | {"together": cooccurrences}


def check_names(part: Part, labels: LabelTexts, word_rule: int) -> None:
    Lexicon.from_group(part, word_rule)
    n_words = sum(len(set(name.split())) for name in name_lines(labels, word_rule).split("\n"))
    check.require(np.all(check.values(part, "together", n_words) >= 0), "a count is negative")


def fit_titles(texts: Sequence[str], word_rule: int) -> Part:
    """Index the rows by the tf-idf of their openings' character n-grams."""
    openings = terms.first_words(texts, word_rule, terms.OPENING_WORDS)
    counts, columns = terms.numbered(map(terms.ngrams_of_words, openings))
    weighting = Weighting.fit("tfidf", counts)
    rows_by_ngram = weighting.apply(terms.binarised(counts)).T.tocsr()
    return {"grams": terms.to_bytes(columns), "idf": weighting.idf, "rows_by_gram": rows_by_ngram}


def check_titles(part: Part, n_rows: int) -> None:
    n_ngrams = len(terms.from_bytes(part["grams"]))
    check.values(part, "idf", n_ngrams, dtype=np.float64)
    check.matrix(part, "rows_by_gram", n_ngrams, n_rows)


class WordIndex:
    """The parts from `fit_names` and `fit_titles`, and the labels' text, as inverted indexes."""

    def __init__(self, of_names: Part, of_titles: Part, labels: LabelTexts, word_rule: int) -> None:
        lexicon = Lexicon.from_group(of_names, word_rule)
        self.names = names = Names(labels, lexicon)
        shares, phrases = Csr.of(names.shares), Csr.of(names.phrase_shares)
        by_ngram, by_word, by_pair = (
            Csr.of(each.T.tocsr()) for each in (names.ngram_shares, names.shares, names.pair_shares)
        )
        specificity = names.total_idf / (names.total_idf + _HALF_SPECIFIC_IDF)
        self.postings = NamePostings(by_ngram, by_word, shares, specificity)
        n_both = np.pad(of_names["together"], (0, names.shares.nnz - len(of_names["together"])))
        hits = np.bincount(names.shares.indices, n_both, names.words.n_terms).astype(np.float32)
        of_words = hits, names.frequency, names.idf, names.stem_of
        self.stats = NameStatistics(shares, n_both, *of_words, lexicon.n_texts, by_pair)
        self.phrases = descriptions.Phrases(phrases, names.phrase_idf, names.phrase_starts)

        ngrams = Lines(of_titles["grams"].tobytes().decode())
        self.opening_ngrams = TermTable(ngrams.hashes(LINE).hashes)
        self.rows_by_ngram = Csr.of(of_titles["rows_by_gram"])
        self.opening_idf = read_only(of_titles["idf"], np.float64)
        #: The length of the longest list that a kernel may make in the workspace.
        self.longest = max(names.shares.nnz, self.opening_ngrams.n_terms, names.words.n_terms)


class WordFeatures:
    """One thread's buffers for matching queries with names and openings, and the feature groups."""

    def __init__(self, index: WordIndex, shared: Mapping[str, Any]) -> None:
        names, size = index.names, len(shared["retrieval_scores"])
        tables = names.words, names.stems, names.pairs, names.ngrams, index.opening_ngrams
        counts = [TermCounts.empty(size, size * table.n_terms) for table in tables]
        self._tables = list(zip((WORD, STEM, WORD_PAIR, NGRAM, NGRAM), tables, counts, strict=True))
        self._word_rule, (words, stems, pairs, ngrams, opening_ngrams) = names.word_rule, counts
        n_labels, n_words = names.shares.shape
        widths = n_words, n_words, n_words, n_labels
        self.matches = NameMatches(*(aligned_zeros(size, padded_length(x)) for x in widths))
        text = QueryWords(words, stems, pairs, *np.zeros((3, n_words), np.float32))
        openings = SparseRows.empty(size, index.opening_ngrams.n_terms)

        of_names = vars(index) | text._asdict() | {"text": text, "matches": self.matches}
        of_openings = {"idf": index.opening_idf, "ngrams": opening_ngrams, "out": openings}
        self._steps = [
            bind(match_names, {**shared, **of_names, "ngrams": ngrams}),
            bind(weight_openings, {**shared, **vars(index), **of_openings}),
        ]
        self.groups = [group._replace(arguments=of_names) for group in (GROUP, descriptions.GROUP)]
        voters = SparseRows.empty(size, N_VOTERS)
        self.groups += [similarity.group(TITLES, openings, index.rows_by_ngram, voters, N_VOTERS)]

    def set_batch(self, texts: Sequence[str]) -> None:
        """Match the texts of a batch of queries, and add to their retrieval scores."""
        lines = Lines(terms.folded_lines(texts, self._word_rule))
        hashes = {kind: lines.hashes(kind) for kind in (WORD, STEM, WORD_PAIR, NGRAM)}
        for kind, table, counts in self._tables:
            table.count(hashes[kind], counts)
        for step in self._steps:
            step(len(texts))
