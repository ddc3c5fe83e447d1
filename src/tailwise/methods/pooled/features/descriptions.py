"""Which words of the phrases of a label's description a query has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.rows import set_row
from tailwise.text.hashing import TermCounts
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

NAMES = FeatureNames()
PHRASES = NAMES.add("descriptions/phrases")
BEST_SHARE = NAMES.add("descriptions/best share")
BEST_MASS = NAMES.add("descriptions/best mass")
FOUND_MASS = NAMES.add("descriptions/found mass")


class Phrases(NamedTuple):
    #: (n_phrases, n_words): each word's share of the phrase's `mass`, the sum of its words' idf.
    shares: Csr
    mass: np.ndarray
    #: (n_labels + 1,): each label's first phrase.
    starts: np.ndarray


@lean_kernel
def compute(
    phrases: Phrases,
    words: TermCounts,
    word_counts: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    """`word_counts` has a zero for each word."""
    shares, starts, counts = phrases.shares, phrases.starts, word_counts
    for query in range(size):
        set_row(counts, words, query, True)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            first, end = starts[candidates.labels[at]], starts[candidates.labels[at] + 1]
            best_share = best_mass = found = f32(0)
            for phrase in range(first, end):
                share = f32(0)
                for entry in range(shares.indptr[phrase], shares.indptr[phrase + 1]):
                    share += shares.data[entry] * min(counts[shares.indices[entry]], f32(1))
                mass = share * phrases.mass[phrase]
                best_share, best_mass = max(best_share, share), max(best_mass, share * mass)
                found += mass
            out[PHRASES, at], out[FOUND_MASS, at] = end - first, found
            out[BEST_SHARE, at], out[BEST_MASS, at] = best_share, best_mass
        set_row(counts, words, query, False)
    for at in range(candidates.indptr[size]):
        out[PHRASES, at] = log(f32(1) + out[PHRASES, at])
        out[FOUND_MASS, at] = log(f32(1) + out[FOUND_MASS, at])
        out[BEST_MASS, at] = root(out[BEST_MASS, at])


GROUP = FeatureGroup(compute, NAMES, n_without_positives=len(NAMES))
