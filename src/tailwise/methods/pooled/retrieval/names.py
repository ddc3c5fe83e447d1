"""Match the text of queries with the names of all labels, which adds to their retrieval scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, u32
from tailwise.methods.pooled.buffers import SparseRows, Workspace
from tailwise.methods.pooled.sparse_rows import erase, fill, list_entries, prefetch_row, scatter
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import OPENING_WORDS
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, lean_kernel
from tailwise.utils.lanes import LANES, load, lowest_bit, to_bits
from tailwise.utils.products import add_to_vector

#: A word of a name matches only if the query has more than this share of its character n-grams.
_MIN_SHARE = 0.35


class NamePostings(NamedTuple):
    """The inverted indexes from character n-grams to words, and from words to labels."""

    words_by_ngram: Csr
    labels_by_word: Csr
    #: (n_labels, n_words): each word's share of the total idf of a name.
    names: Csr
    #: (n_labels,): from 0 to 1. It grows with the name's total idf.
    specificity: np.ndarray


class NameMatches(NamedTuple):
    """Each array has a row for each query, and is padded with zeros to whole SIMD vectors."""

    #: For each word: the share of its n-grams that the query has, and that its opening has.
    ngram_shares: np.ndarray
    opening_shares: np.ndarray
    #: For each word: the sum of the positive local ridge scores of the labels whose names have it.
    votes: np.ndarray
    #: For each label: what its name adds to its retrieval score.
    scores: np.ndarray


@inlined
def cubed(share: float) -> float:
    """Discount a partial match, since a long row has some of the n-grams of almost any word."""
    return share * share * share


@lean_kernel
def match_names(
    postings: NamePostings,
    ngrams: TermCounts,
    local_scores: SparseRows,
    work: Workspace,
    matches: NameMatches,
    retrieval_scores: np.ndarray,
    n_queries: int,
) -> None:
    """Fill `matches` from the queries' `ngrams`, and add its scores to `retrieval_scores`."""
    names, found, keys, related = postings.names, work.order, work.keys, work.values
    for query in range(n_queries):
        shares, opening = matches.ngram_shares[query], matches.opening_shares[query]
        _match_ngrams(postings.words_by_ngram, ngrams, query, shares, opening)

        scores = matches.scores[query]  # At first, how much of each name the query has.
        fill(scores, 0, len(scores), f32(0))
        for at in range(_positions_above(shares, f32(_MIN_SHARE), found)):
            word = found[at]
            bonus = cubed(opening[word]) if opening[word] > _MIN_SHARE else f32(0)
            match = (cubed(shares[word]) + bonus) / f32(2)
            add_to_vector(postings.labels_by_word, word, match, scores)

        votes = matches.votes[query]
        fill(votes, 0, len(votes), f32(0))
        start, end = i64(local_scores.indptr[query]), i64(local_scores.indptr[query + 1])
        for key in keys[: list_entries(names, local_scores.indices, start, end, keys)]:
            votes[names.indices[u32(key)]] += max(local_scores.data[key >> 32], f32(0))

        # A matched name counts for more if the neighbours' other labels have its words too.
        n_matched = _positions_above(scores, f32(0), found)
        fill(related, 0, n_matched, f32(0))
        for key in keys[: list_entries(names, found, 0, n_matched, keys)]:
            at, entry = u32(key >> 32), u32(key)
            related[at] += names.data[entry] * votes[names.indices[entry]]
        scatter(work.by_label, local_scores, query)
        for at in range(n_matched):
            label = found[at]
            support = min(max(related[at] - max(work.by_label[label], f32(0)), f32(0)), f32(1))
            scores[label] *= postings.specificity[label] * (f32(2) * scores[label] + support)
            retrieval_scores[query, label] += scores[label]
        erase(work.by_label, local_scores, query)


@helper
def _match_ngrams(
    words: Csr, ngrams: TermCounts, query: int, shares: np.ndarray, opening_shares: np.ndarray
) -> None:
    """Fill both shares. The n-grams are in order of appearance, so the opening's come first."""
    at, end = i64(ngrams.indptr[query]), ngrams.indptr[query + 1]
    for ahead in range(at, end):
        prefetch_row(words, ngrams.indices[ahead], 1)
    fill(opening_shares, 0, len(opening_shares), f32(0))
    while at < end and ngrams.positions[at] <= OPENING_WORDS:
        add_to_vector(words, ngrams.indices[at], f32(1), opening_shares)
        at += 1
    for word in range(len(shares)):
        shares[word] = opening_shares[word]
    for later in range(at, end):
        add_to_vector(words, ngrams.indices[later], f32(1), shares)


@helper
def _positions_above(values: np.ndarray, threshold: float, out: np.ndarray) -> int:
    """List the positions of the values above a threshold in `out`, and return their number."""
    size = 0
    for vector in range(len(values) // LANES):
        lanes = to_bits(load(values, vector) > threshold)
        while lanes:
            out[size] = vector * LANES + lowest_bit(lanes)
            size, lanes = size + 1, lanes & (lanes - 1)
    return size
