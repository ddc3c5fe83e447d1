"""Features from how well a query matches the words of a label's name.

Each word of the name is weighted by its idf, and most features are shares of the name's total idf.
A left-out row counts towards neither the idf nor the frequency of its words.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, smooth_sqrt, u32
from tailwise.methods.pooled.buffers import Candidates, Queries, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.retrieval.names import NameMatches, cubed
from tailwise.methods.pooled.sparse_rows import erase, fill, list_entries, mark_candidates, scatter
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import OPENING_WORDS
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel
from tailwise.utils.lanes import prefetch

NAMES = FeatureNames()
RETRIEVAL_SCORE = NAMES.add("names/priority")
N_WORDS = NAMES.add("names/words")
TOTAL_IDF = NAMES.add("names/mass")
FOUND_IDF = NAMES.add("names/found mass")
RAREST_FOUND = NAMES.add("names/rarest found")
RAREST_MISSING = NAMES.add("names/rarest missing")
WORD_PAIRS = NAMES.add("names/word pairs")
#: A word's reliability is how often a row with the word has another label whose name has it.
BEST_RELIABILITY = NAMES.add("names/best promise")
WORST_WORD = NAMES.add("letters/worst word")
NGRAM_IDF = NAMES.add("letters/mass")
#: A word is related to the degree that the neighbours' other labels have it in their names. It is
#: explained to the degree that it is related or that the query has its character n-grams.
BEST_RELATED = NAMES.add("related/best word")
LEAST_EXPLAINED = NAMES.add("related/least explained")
#: From here on, the features are idf-weighted means over the words of the name.
SHARE = NAMES.add("names/share")
REPEATS = NAMES.add("names/repeats")
SHARE_IN_OPENING = NAMES.add("names/share in lead")
EARLINESS = NAMES.add("names/earliness")
RELIABILITY = NAMES.add("names/promise")
NGRAMS = NAMES.add("letters/share")
NGRAMS_CUBED = NAMES.add("letters/whole words")
OPENING_NGRAMS = NAMES.add("letters/share in lead")
OPENING_NGRAMS_CUBED = NAMES.add("letters/whole words in lead")
STEMS = NAMES.add("letters/stems")
RELATED = NAMES.add("related/share")
EXPLAINED = NAMES.add("related/explained")
#: These three measure how well the words predict the label's positives. The last is a maximum.
RECALL = NAMES.add("names/recall")
RECALL_OF_MISSING = NAMES.add("names/usual but missing")
PRECISION = NAMES.add("names/precision")


class NameStatistics(NamedTuple):
    #: (n_labels, n_words).
    names: Csr
    #: For each entry of `names`, how many of the label's positives have the word.
    cooccurrences: np.ndarray
    #: (n_words,): the sum of `cooccurrences`; the training rows with the word; its idf; its stem.
    hits: np.ndarray
    frequency: np.ndarray
    idf: np.ndarray
    stem_of: np.ndarray
    n_rows: int
    #: (n_pairs, n_labels): the pairs of adjacent words of each name, with weights that sum to 1.
    labels_by_pair: Csr


class QueryWords(NamedTuple):
    """The terms of a batch of queries that occur in the labels' text."""

    words: TermCounts
    stems: TermCounts
    pairs: TermCounts
    #: (n_words,): scratch arrays for one query. A kernel must leave the two counts as zeros.
    word_counts: np.ndarray
    stem_counts: np.ndarray
    positions: np.ndarray


@lean_kernel
def compute(
    stats: NameStatistics,
    text: QueryWords,
    matches: NameMatches,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    names, one, zero = stats.names, f32(1), f32(0)
    for row in range(len(out)):
        fill(out[row], 0, i64(candidates.indptr[n_queries]), zero)
    for query in range(n_queries):
        start, end = i64(candidates.indptr[query]), i64(candidates.indptr[query + 1])
        scatter(text.word_counts, text.words, query)
        scatter(text.stem_counts, text.stems, query)
        scatter(work.by_label, queries.local_scores, query)
        for at in range(text.words.indptr[query], text.words.indptr[query + 1]):
            text.positions[text.words.indices[at]] = text.words.positions[at]
        for at in range(start, end):
            out[RETRIEVAL_SCORE, at] = matches.scores[query, candidates.labels[at]]
        # There is a key for each word of each candidate's name.
        keys = work.keys[: list_entries(names, candidates.labels, start, end, work.keys)]
        for key in keys:
            word = names.indices[u32(key)]
            prefetch(matches.ngram_shares[query], word)
            prefetch(matches.votes[query], word)
            prefetch(stats.cooccurrences, u32(key))

        for key in keys:
            at, entry = u32(key >> 32), u32(key)
            word, n_both = names.indices[entry], stats.cooccurrences[entry]
            idf, true = stats.idf[word], candidates.is_true[at]
            if text.word_counts[word]:
                frequency, other_hits = stats.frequency[word], stats.hits[word] - n_both + true
                if queries.left_out_rows[query] >= 0:
                    frequency -= one
                    idf = log(f32(stats.n_rows + 1) / (frequency + f32(0.5)))
                    other_hits -= _count_names_with(names, word, queries.true_labels, query)
                reliability = math.sqrt((max(other_hits, zero) + f32(0.1)) / (frequency + f32(2)))
                out[SHARE, at] += idf
                out[RAREST_FOUND, at] = max(out[RAREST_FOUND, at], idf)
                out[REPEATS, at] += idf * log(one + text.word_counts[word])
                out[SHARE_IN_OPENING, at] += idf if text.positions[word] <= OPENING_WORDS else zero
                out[EARLINESS, at] += idf * log(f32(2)) / log(one + text.positions[word])
                out[RELIABILITY, at] += idf * reliability
                out[BEST_RELIABILITY, at] = max(out[BEST_RELIABILITY, at], reliability)
                out[PRECISION, at] = max(out[PRECISION, at], (n_both - true) / (frequency + one))
                out[RECALL, at] += idf * (n_both - true)
            else:
                out[RAREST_MISSING, at] = max(out[RAREST_MISSING, at], idf)
                out[RECALL_OF_MISSING, at] += idf * n_both
            ngram_share = matches.ngram_shares[query, word]
            if ngram_share:
                opening_share = matches.opening_shares[query, word]
                out[NGRAMS, at] += idf * ngram_share
                out[NGRAMS_CUBED, at] += idf * cubed(ngram_share)
                out[OPENING_NGRAMS, at] += idf * opening_share
                out[OPENING_NGRAMS_CUBED, at] += idf * cubed(opening_share)
                out[STEMS, at] += idf * log(one + text.stem_counts[stats.stem_of[word]])
            votes = matches.votes[query, word] - max(work.by_label[candidates.labels[at]], zero)
            related = math.sqrt(min(max(votes, f32(1e-4)), one))
            unexplained = (one - cubed(ngram_share)) * (one - related)
            out[N_WORDS, at] += one
            out[TOTAL_IDF, at] += idf
            out[WORST_WORD, at] = max(out[WORST_WORD, at], one - ngram_share)
            out[RELATED, at] += idf * related
            out[BEST_RELATED, at] = max(out[BEST_RELATED, at], idf * related)
            out[EXPLAINED, at] += idf * (one - unexplained)
            out[LEAST_EXPLAINED, at] = max(out[LEAST_EXPLAINED, at], unexplained)
        erase(text.word_counts, text.words, query)
        erase(text.stem_counts, text.stems, query)
        erase(work.by_label, queries.local_scores, query)

        by_pair = stats.labels_by_pair
        mark_candidates(work.candidate_of, candidates, query, True)
        for pair in text.pairs.indices[text.pairs.indptr[query] : text.pairs.indptr[query + 1]]:
            for posting in range(by_pair.indptr[pair], by_pair.indptr[pair + 1]):
                candidate = work.candidate_of[by_pair.indices[posting]]
                if candidate >= 0:
                    out[WORD_PAIRS, candidate] += by_pair.data[posting]
        mark_candidates(work.candidate_of, candidates, query, False)
    _normalise(out, candidates.counts, candidates.indptr[n_queries])


@helper
def _normalise(out: np.ndarray, counts: np.ndarray, n_candidates: int) -> None:
    """Turn the sums into means, square roots and logarithms."""
    for at in range(n_candidates):
        out[FOUND_IDF, at] = smooth_sqrt(out[SHARE, at])
        out[NGRAM_IDF, at] = smooth_sqrt(out[NGRAMS_CUBED, at])
        out[RECALL, at] = (out[RECALL, at] + out[RECALL_OF_MISSING, at]) / counts[at]
        out[RECALL_OF_MISSING, at] /= counts[at]
    for row in range(SHARE, PRECISION):
        for at in range(n_candidates):
            out[row, at] /= max(out[TOTAL_IDF, at], f32(1e-30))
    for at in range(n_candidates):
        out[N_WORDS, at] = log(f32(1) + out[N_WORDS, at])
        out[TOTAL_IDF, at] = log(f32(1) + out[TOTAL_IDF, at])
        out[RETRIEVAL_SCORE, at] = smooth_sqrt(out[RETRIEVAL_SCORE, at])
        out[PRECISION, at] = math.sqrt(out[PRECISION, at])


@helper
def _count_names_with(names: Csr, word: int, labels: SparseRows, query: int) -> float:
    """Count the labels in `labels[query]` whose names have the word."""
    count = 0
    for label in labels.indices[labels.indptr[query] : labels.indptr[query + 1]]:
        for entry in range(names.indptr[label], names.indptr[label + 1]):
            count += names.indices[entry] == word
    return f32(count)


GROUP = FeatureGroup(compute, NAMES, n_for_unseen=RECALL)
