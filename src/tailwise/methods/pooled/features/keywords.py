"""How precisely and completely single features of a query point to a label."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Candidates, LabelSums, Queries, Workspace
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.rows import fill, mark_candidates
from tailwise.utils.kernels import kernel

NAMES = FeatureNames()
#: The roots of: the best precision; the best and the summed precision × recall; and the recall,
#: weighted by the query's squared values.
PRECISE_KEYWORD = NAMES.add("linear/precise keyword")
KEYWORD = NAMES.add("linear/keyword")
ALL_KEYWORDS = NAMES.add("linear/all keywords")
RECALL = NAMES.add("linear/recall")


@kernel
def compute(
    index: LabelSums,
    postings: np.ndarray,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """`postings` is the `indptr` of the training rows by feature."""
    terms, labels, candidate_of = queries.searched, index.sums.indices, work.candidate_of
    for feature in range(len(out)):
        fill(out[feature], 0, len(candidates.labels), f32(0))
    for query in range(queries.size):
        mark_candidates(candidate_of, candidates, query, True)
        for term in range(terms.indptr[query], terms.indptr[query + 1]):
            feature, weight = terms.indices[term], terms.data[term] * terms.data[term]
            n_rows = np.int64(postings[feature + 1]) - postings[feature] - (queries.first_row >= 0)
            rarity = f32(1) / f32(n_rows + 1)
            hits, n_hits = work.order, np.uint64(0)
            for entry in range(index.sums.indptr[feature], index.sums.indptr[feature + 1]):
                hits[n_hits] = entry  # It stays only if it is a candidate's. This needs no branch.
                n_hits += np.uint64(candidate_of[labels[entry]] >= 0)
            for hit in range(n_hits):
                at = np.uint32(candidate_of[labels[hits[hit]]])
                together = index.together[hits[hit]] - candidates.own[at]
                precision, recall = together * rarity, together / candidates.counts[at]
                out[PRECISE_KEYWORD, at] = max(out[PRECISE_KEYWORD, at], precision)
                out[KEYWORD, at] = max(out[KEYWORD, at], precision * recall)
                out[ALL_KEYWORDS, at] += precision * recall
                out[RECALL, at] += weight * recall
        mark_candidates(candidate_of, candidates, query, False)
    for feature in range(len(out)):
        for at in range(len(candidates.labels)):
            out[feature, at] = math.sqrt(out[feature, at])
