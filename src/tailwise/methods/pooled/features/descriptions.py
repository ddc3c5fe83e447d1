"""Features from how well a query matches the phrases of a label's description and its synonyms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, smooth_sqrt
from tailwise.methods.pooled.buffers import Candidates
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.sparse_rows import erase, scatter
from tailwise.text.hashing import TermCounts
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

NAMES = FeatureNames()
N_PHRASES = NAMES.add("descriptions/phrases")
#: The largest share of a phrase's idf that the query has; the largest product of that share and
#: the idf that is found; and the idf that is found in all phrases together.
BEST_SHARE = NAMES.add("descriptions/best share")
BEST_IDF = NAMES.add("descriptions/best mass")
FOUND_IDF = NAMES.add("descriptions/found mass")


class Phrases(NamedTuple):
    #: (n_phrases, n_words): each word's share of the phrase's `total_idf`.
    shares: Csr
    total_idf: np.ndarray
    #: (n_labels + 1,): each label's first phrase.
    starts: np.ndarray


@lean_kernel
def compute(
    phrases: Phrases,
    words: TermCounts,
    word_counts: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """`words` are those of the queries. `word_counts` is a scratch array of zeros, (n_words,)."""
    shares, starts = phrases.shares, phrases.starts
    for query in range(n_queries):
        scatter(word_counts, words, query)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            first, end = starts[candidates.labels[at]], starts[candidates.labels[at] + 1]
            best_share = best_idf = found = f32(0)
            for phrase in range(first, end):
                share = f32(0)
                for entry in range(shares.indptr[phrase], shares.indptr[phrase + 1]):
                    share += shares.data[entry] * min(word_counts[shares.indices[entry]], f32(1))
                idf = share * phrases.total_idf[phrase]
                best_share, best_idf = max(best_share, share), max(best_idf, share * idf)
                found += idf
            out[N_PHRASES, at], out[FOUND_IDF, at] = end - first, found
            out[BEST_SHARE, at], out[BEST_IDF, at] = best_share, best_idf
        erase(word_counts, words, query)
    for at in range(candidates.indptr[n_queries]):
        out[N_PHRASES, at] = log(f32(1) + out[N_PHRASES, at])
        out[FOUND_IDF, at] = log(f32(1) + out[FOUND_IDF, at])
        out[BEST_IDF, at] = smooth_sqrt(out[BEST_IDF, at])


GROUP = FeatureGroup(compute, NAMES, n_for_unseen=len(NAMES))
