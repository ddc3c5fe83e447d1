"""Features from the words of a label's name.

A name's *mass* is the sum of its words' idf, and most features are shares of that mass. A left-out
row counts towards neither the idf nor the frequency of its words.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, root, u32
from tailwise.methods.pooled.arrays import Candidates, Queries, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.name_matching import Matches, cubed
from tailwise.methods.pooled.rows import fill, list_entries, mark_candidates, set_row
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import LEAD
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel
from tailwise.utils.lanes import prefetch

NAMES = FeatureNames()
PRIORITY = NAMES.add("names/priority")
WORDS = NAMES.add("names/words")
MASS = NAMES.add("names/mass")
FOUND_MASS = NAMES.add("names/found mass")
RAREST_FOUND = NAMES.add("names/rarest found")
RAREST_MISSING = NAMES.add("names/rarest missing")
WORD_PAIRS = NAMES.add("names/word pairs")
#: A word's promise is how often a row with it has another label whose name has it.
BEST_PROMISE = NAMES.add("names/best promise")
WORST_WORD = NAMES.add("letters/worst word")
LETTER_MASS = NAMES.add("letters/mass")
#: A word is related as far as the neighbours' other labels have it in their names. It is explained
#: as far as it is related or the query has its letters.
BEST_RELATED = NAMES.add("related/best word")
LEAST_EXPLAINED = NAMES.add("related/least explained")
#: From here on, the features are sums of idf that are divided by the mass in the end.
SHARE = NAMES.add("names/share")
REPEATS = NAMES.add("names/repeats")
SHARE_IN_LEAD = NAMES.add("names/share in lead")
EARLINESS = NAMES.add("names/earliness")
PROMISE = NAMES.add("names/promise")
LETTERS = NAMES.add("letters/share")
WHOLE_WORDS = NAMES.add("letters/whole words")
LETTERS_IN_LEAD = NAMES.add("letters/share in lead")
WHOLE_WORDS_IN_LEAD = NAMES.add("letters/whole words in lead")
STEMS = NAMES.add("letters/stems")
RELATED = NAMES.add("related/share")
EXPLAINED = NAMES.add("related/explained")
#: These three tell how well the words have pointed to the label's positives. The last is no share.
RECALL = NAMES.add("names/recall")
USUAL_BUT_MISSING = NAMES.add("names/usual but missing")
PRECISION = NAMES.add("names/precision")


class NameIndex(NamedTuple):
    #: (n_labels, n_words).
    names: Csr
    #: For each entry of `names`, how many of the label's positives have the word.
    together: np.ndarray
    #: (n_words,): the sum of `together`; the training rows with the word; its idf; its stem.
    hits: np.ndarray
    frequency: np.ndarray
    idf: np.ndarray
    stem_of: np.ndarray
    n_rows: int
    #: (n_pairs, n_labels): the pairs of adjacent words of each name, in even shares.
    labels_by_pair: Csr


class QueryWords(NamedTuple):
    """The terms of a batch of queries that occur in the labels' text."""

    words: TermCounts
    stems: TermCounts
    pairs: TermCounts
    #: (n_words,): here a kernel spreads out one query's counts, which it erases again, and places.
    word_counts: np.ndarray
    stem_counts: np.ndarray
    places: np.ndarray


@lean_kernel
def compute(
    name_index: NameIndex,
    query_words: QueryWords,
    matches: Matches,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    index, terms = name_index, query_words
    names, by_pair, one, zero = index.names, index.labels_by_pair, f32(1), f32(0)
    for row in range(len(out)):
        fill(out[row], 0, i64(candidates.indptr[size]), zero)
    for query in range(size):
        start, end = i64(candidates.indptr[query]), i64(candidates.indptr[query + 1])
        set_row(terms.word_counts, terms.words, query, True)
        set_row(terms.stem_counts, terms.stems, query, True)
        set_row(work.by_label, queries.local, query, True)
        for at in range(terms.words.indptr[query], terms.words.indptr[query + 1]):
            terms.places[terms.words.indices[at]] = terms.words.places[at]
        for at in range(start, end):
            out[PRIORITY, at] = matches.priorities[query, candidates.labels[at]]
        keys = work.keys[: list_entries(names, candidates.labels, start, end, work.keys)]
        for key in keys:
            word = names.indices[u32(key)]
            prefetch(matches.letters[query], word)
            prefetch(matches.votes[query], word)
            prefetch(index.together, u32(key))

        for key in keys:
            at, word = u32(key >> 32), names.indices[u32(key)]
            idf, together, own = index.idf[word], index.together[u32(key)], candidates.own[at]
            if terms.word_counts[word]:
                frequency, others = index.frequency[word], index.hits[word] - together + own
                if queries.rows[query] >= 0:
                    frequency -= one
                    idf = log(f32(index.n_rows + 1) / (frequency + f32(0.5)))
                    others -= _names_with(names, word, queries.own, query)
                promise = math.sqrt((max(others, zero) + f32(0.1)) / (frequency + f32(2)))
                out[SHARE, at] += idf
                out[RAREST_FOUND, at] = max(out[RAREST_FOUND, at], idf)
                out[REPEATS, at] += idf * log(one + terms.word_counts[word])
                out[SHARE_IN_LEAD, at] += idf if terms.places[word] <= LEAD else zero
                out[EARLINESS, at] += idf * log(f32(2)) / log(one + terms.places[word])
                out[PROMISE, at] += idf * promise
                out[BEST_PROMISE, at] = max(out[BEST_PROMISE, at], promise)
                out[PRECISION, at] = max(out[PRECISION, at], (together - own) / (frequency + one))
                out[RECALL, at] += idf * (together - own)
            else:
                out[RAREST_MISSING, at] = max(out[RAREST_MISSING, at], idf)
                out[USUAL_BUT_MISSING, at] += idf * together
            letters = matches.letters[query, word]
            if letters:
                lead = matches.lead_letters[query, word]
                out[LETTERS, at] += idf * letters
                out[WHOLE_WORDS, at] += idf * cubed(letters)
                out[LETTERS_IN_LEAD, at] += idf * lead
                out[WHOLE_WORDS_IN_LEAD, at] += idf * cubed(lead)
                out[STEMS, at] += idf * log(one + terms.stem_counts[index.stem_of[word]])
            votes = matches.votes[query, word] - max(work.by_label[candidates.labels[at]], zero)
            related = math.sqrt(min(max(votes, f32(1e-4)), one))
            missing = (one - cubed(letters)) * (one - related)
            out[WORDS, at] += one
            out[MASS, at] += idf
            out[WORST_WORD, at] = max(out[WORST_WORD, at], one - letters)
            out[RELATED, at] += idf * related
            out[BEST_RELATED, at] = max(out[BEST_RELATED, at], idf * related)
            out[EXPLAINED, at] += idf * (one - missing)
            out[LEAST_EXPLAINED, at] = max(out[LEAST_EXPLAINED, at], missing)
        set_row(terms.word_counts, terms.words, query, False)
        set_row(terms.stem_counts, terms.stems, query, False)
        set_row(work.by_label, queries.local, query, False)

        mark_candidates(work.candidate_of, candidates, query, True)
        for pair in terms.pairs.indices[terms.pairs.indptr[query] : terms.pairs.indptr[query + 1]]:
            for entry in range(by_pair.indptr[pair], by_pair.indptr[pair + 1]):
                candidate = work.candidate_of[by_pair.indices[entry]]
                if candidate >= 0:
                    out[WORD_PAIRS, candidate] += by_pair.data[entry]
        mark_candidates(work.candidate_of, candidates, query, False)
    _finish(out, candidates.counts, candidates.indptr[size])


@helper
def _finish(out: np.ndarray, counts: np.ndarray, n_candidates: int) -> None:
    """Turn the sums into shares, roots and logarithms."""
    for at in range(n_candidates):
        out[FOUND_MASS, at], out[LETTER_MASS, at] = root(out[SHARE, at]), root(out[WHOLE_WORDS, at])
        out[RECALL, at] = (out[RECALL, at] + out[USUAL_BUT_MISSING, at]) / counts[at]
        out[USUAL_BUT_MISSING, at] /= counts[at]
    for row in range(SHARE, PRECISION):
        for at in range(n_candidates):
            out[row, at] /= max(out[MASS, at], f32(1e-30))
    for at in range(n_candidates):
        out[WORDS, at], out[MASS, at] = log(f32(1) + out[WORDS, at]), log(f32(1) + out[MASS, at])
        out[PRIORITY, at], out[PRECISION, at] = (
            root(out[PRIORITY, at]),
            math.sqrt(out[PRECISION, at]),
        )


@helper
def _names_with(names: Csr, word: int, own: SparseRows, query: int) -> float:
    """How many of a query's own labels have the word in their names."""
    count = 0
    for at in range(own.indptr[query], own.indptr[query + 1]):
        for entry in range(names.indptr[own.indices[at]], names.indptr[own.indices[at] + 1]):
            count += names.indices[entry] == word
    return f32(count)


GROUP = FeatureGroup(compute, NAMES, n_without_positives=RECALL)
