"""Which words of a label's name a query has, and how much such words have meant in training.

A name's *mass* is the sum of its words' idf, and most features are shares of that mass.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.name_matching import LEAD, NameIndex
from tailwise.methods.pooled.rows import prefetch_row, set_row
from tailwise.text.hashing import TermCounts
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel

NAMES = FeatureNames()
PRIORITY = NAMES.add("names/priority")
WORDS = NAMES.add("names/words")
MASS = NAMES.add("names/mass")
SHARE = NAMES.add("names/share")
FOUND_MASS = NAMES.add("names/found mass")
RAREST_FOUND = NAMES.add("names/rarest found")
RAREST_MISSING = NAMES.add("names/rarest missing")
REPEATS = NAMES.add("names/repeats")
SHARE_IN_LEAD = NAMES.add("names/share in lead")
EARLINESS = NAMES.add("names/earliness")
WORD_PAIRS = NAMES.add("names/word pairs")
PROMISE = NAMES.add("names/promise")
BEST_PROMISE = NAMES.add("names/best promise")
PRECISION = NAMES.add("names/precision")
RECALL = NAMES.add("names/recall")
USUAL_BUT_MISSING = NAMES.add("names/usual but missing")
#: The features before this one need no positive of the label.
N_WITHOUT_POSITIVES = PRECISION


class QueryWords(NamedTuple):
    """The terms of a batch of queries that occur in the labels' text."""

    words: TermCounts
    stems: TermCounts
    pairs: TermCounts
    is_left_out: bool
    #: Zeros, in which a kernel spreads out one query's counts of words, and of stems or pairs.
    word_counts: np.ndarray
    other_counts: np.ndarray


@inlined
def idf_without_row(index: NameIndex, word: int) -> float:
    """The idf of a word that a left-out row has."""
    return log(f32(index.n_rows + 1) / (index.frequency[word] - f32(0.5)))


@kernel
def compute(
    index: NameIndex,
    pairs: Csr,
    terms: QueryWords,
    priorities: np.ndarray,
    own: SparseRows,
    places: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """`pairs` has the shares of each name's word pairs. `places` is scratch for each word."""
    names, counts, pair_counts = index.words, terms.word_counts, terms.other_counts
    for query in range(len(candidates.indptr) - 1):
        set_row(counts, terms.words, query, 1)
        set_row(pair_counts, terms.pairs, query, 1)
        for at in range(terms.words.indptr[query], terms.words.indptr[query + 1]):
            places[terms.words.indices[at]] = terms.words.places[at]
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            prefetch_row(names, candidates.labels[at], 1)

        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label, is_own = candidates.labels[at], candidates.own[at]
            mass = found = rarest_found = rarest_missing = repeats = in_lead = earliness = 0.0
            promise = best_promise = precision = recall = usual_but_missing = word_pairs = 0.0
            for entry in range(names.indptr[label], names.indptr[label + 1]):
                word, together = names.indices[entry], index.together[entry]
                idf = index.idf[word]
                if not counts[word]:
                    mass, rarest_missing = mass + idf, max(rarest_missing, float(idf))
                    usual_but_missing += idf * together
                    continue
                # The promise is how often a row with the word has another label whose name has it.
                frequency, others = index.frequency[word], index.hits[word] - together + is_own
                if terms.is_left_out:
                    idf, frequency = idf_without_row(index, word), frequency - f32(1)
                    others -= f32(_names_with(names, word, own, query))
                of_word = math.sqrt((max(others, f32(0)) + 0.1) / (frequency + 2))
                promise, best_promise = promise + idf * of_word, max(best_promise, of_word)
                mass, found, rarest_found = mass + idf, found + idf, max(rarest_found, float(idf))
                repeats += idf * log(f32(1) + counts[word])
                in_lead += idf * (places[word] <= LEAD)
                earliness += idf * math.log(2) / log(f32(places[word] + 1))
                precision = max(precision, (together - is_own) / (frequency + 1.0))
                recall += idf * (together - is_own)
            if found:
                for entry in range(pairs.indptr[label], pairs.indptr[label + 1]):
                    word_pairs += pairs.data[entry] * (pair_counts[pairs.indices[entry]] > 0)

            scale = 1 / mass if mass else 0.0
            out[PRIORITY, at], out[MASS, at] = priorities[query, label], mass
            out[WORDS, at] = names.indptr[label + 1] - names.indptr[label]
            out[SHARE, at], out[FOUND_MASS, at] = found * scale, found
            out[RAREST_FOUND, at], out[RAREST_MISSING, at] = rarest_found, rarest_missing
            out[REPEATS, at], out[SHARE_IN_LEAD, at] = repeats * scale, in_lead * scale
            out[EARLINESS, at], out[WORD_PAIRS, at] = earliness * scale, word_pairs
            out[PROMISE, at], out[BEST_PROMISE, at] = promise * scale, best_promise
            out[PRECISION, at], per_positive = math.sqrt(precision), scale / candidates.counts[at]
            out[RECALL, at] = (recall + usual_but_missing) * per_positive
            out[USUAL_BUT_MISSING, at] = usual_but_missing * per_positive
        set_row(counts, terms.words, query, 0)
        set_row(pair_counts, terms.pairs, query, 0)
    for at in range(len(candidates.labels)):
        out[PRIORITY, at], out[FOUND_MASS, at] = root(out[PRIORITY, at]), root(out[FOUND_MASS, at])
        out[WORDS, at], out[MASS, at] = log(f32(1) + out[WORDS, at]), log(f32(1) + out[MASS, at])


@inlined
def _names_with(names: Csr, word: int, own: SparseRows, query: int) -> int:
    """How many of a query's own labels have the word in their names."""
    count = 0
    for at in range(own.indptr[query], own.indptr[query + 1]):
        for entry in range(names.indptr[own.indices[at]], names.indptr[own.indices[at] + 1]):
            count += names.indices[entry] == word
    return count
