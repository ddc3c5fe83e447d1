"""Match the text of queries with the names of all labels, which adds to their priorities."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, u32
from tailwise.methods.pooled.arrays import SparseRows, Workspace
from tailwise.methods.pooled.rows import fill, list_entries, prefetch_row, set_row
from tailwise.text.hashing import TermCounts
from tailwise.text.terms import LEAD
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, lean_kernel
from tailwise.utils.lanes import LANES, load, lowest_bit, to_bits
from tailwise.utils.products import add_to_vector

#: A word adds no priority unless the query has more than this share of its n-grams.
_FAINT = 0.35


class Postings(NamedTuple):
    """The inverted indexes that lead from a query's n-grams to words, and from those to labels."""

    words_by_ngram: Csr
    labels_by_word: Csr
    #: (n_labels, n_words): each word's share of a name's mass, the sum of its words' idf.
    names: Csr
    #: (n_labels,): how telling a name is, from 0 to 1. It grows with the mass.
    telling: np.ndarray


class Matches(NamedTuple):
    """Each array has a row for each query, and is padded with zeros to whole vectors."""

    #: By word: the share of its n-grams that the query has, and that its lead has.
    letters: np.ndarray
    lead_letters: np.ndarray
    #: By word: the sum of the positive local ridge scores of the labels whose names have it.
    votes: np.ndarray
    #: By label: the priority that its name gives it.
    priorities: np.ndarray


@inlined
def cubed(share: float) -> float:
    """Any long row has some n-grams of any word. Only nearly all of them mean the word."""
    return share * share * share


@lean_kernel
def match_names(
    postings: Postings,
    ngrams: TermCounts,
    local: SparseRows,
    work: Workspace,
    matches: Matches,
    priorities: np.ndarray,
    size: int,
) -> None:
    """Fill `matches`, and add their priorities to the queries' `priorities`."""
    names, found, keys, related = postings.names, work.order, work.keys, work.values
    for query in range(size):
        letters, lead = matches.letters[query], matches.lead_letters[query]
        _match_letters(postings.words_by_ngram, ngrams, query, letters, lead)

        spelled = matches.priorities[query]  # At first, how much of each name the query spells.
        fill(spelled, 0, len(spelled), f32(0))
        for at in range(_above(letters, f32(_FAINT), found)):
            word = found[at]
            both = cubed(letters[word]) + (cubed(lead[word]) if lead[word] > _FAINT else f32(0))
            add_to_vector(postings.labels_by_word, word, both / f32(2), spelled)

        votes = matches.votes[query]
        fill(votes, 0, len(votes), f32(0))
        start, end = i64(local.indptr[query]), i64(local.indptr[query + 1])
        for key in keys[: list_entries(names, local.indices, start, end, keys)]:
            votes[names.indices[u32(key)]] += max(local.data[key >> 32], f32(0))

        # A name is related as far as the neighbours' other labels have its words.
        n_spelled = _above(spelled, f32(0), found)
        fill(related, 0, n_spelled, f32(0))
        for key in keys[: list_entries(names, found, 0, n_spelled, keys)]:
            at, entry = u32(key >> 32), u32(key)
            related[at] += names.data[entry] * votes[names.indices[entry]]
        set_row(work.by_label, local, query, True)
        for at in range(n_spelled):
            label = found[at]
            support = min(max(related[at] - max(work.by_label[label], f32(0)), f32(0)), f32(1))
            spelled[label] *= postings.telling[label] * (f32(2) * spelled[label] + support)
            priorities[query, label] += spelled[label]
        set_row(work.by_label, local, query, False)


@helper
def _match_letters(
    words: Csr, ngrams: TermCounts, query: int, letters: np.ndarray, lead_letters: np.ndarray
) -> None:
    """The n-grams come in order of first appearance, so those of the lead come first."""
    at, end = i64(ngrams.indptr[query]), ngrams.indptr[query + 1]
    for ahead in range(at, end):
        prefetch_row(words, ngrams.indices[ahead], 1)
    fill(lead_letters, 0, len(lead_letters), f32(0))
    while at < end and ngrams.places[at] <= LEAD:
        add_to_vector(words, ngrams.indices[at], f32(1), lead_letters)
        at += 1
    for word in range(len(letters)):
        letters[word] = lead_letters[word]
    for later in range(at, end):
        add_to_vector(words, ngrams.indices[later], f32(1), letters)


@helper
def _above(values: np.ndarray, threshold: float, out: np.ndarray) -> int:
    """List the places of the values above a threshold, and return their number."""
    size = 0
    for vector in range(len(values) // LANES):
        lanes = to_bits(load(values, vector) > threshold)
        while lanes:
            out[size] = vector * LANES + lowest_bit(lanes)
            size, lanes = size + 1, lanes & (lanes - 1)
    return size
