"""Features from the sums over a label's positives: its centroid, and its keywords."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, smooth_sqrt, u32
from tailwise.methods.pooled.buffers import Candidates, LabelSums, Queries, Workspace
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.retrieval.centroids import MIN_SQUARED_LENGTH
from tailwise.methods.pooled.sparse_rows import erase, fill, mark_candidates, scatter
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

NAMES = FeatureNames()
#: The cosine to the centroid, and the mean cosine of two positives.
CENTROID = NAMES.add("geometry/centroid")
COHESION = NAMES.add("geometry/cohesion")
#: How well single terms of the query predict the label. These are the square roots of the best
#: precision, of the best and of the summed precision × recall, and of the recall weighted by the
#: query's squared values.
PRECISE_KEYWORD = NAMES.add("linear/precise keyword")
KEYWORD = NAMES.add("linear/keyword")
ALL_KEYWORDS = NAMES.add("linear/all keywords")
RECALL = NAMES.add("linear/recall")


@lean_kernel
def compute(
    label_sums: LabelSums,
    X_by_feature: Csr,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    terms, sums, postings = queries.searched, label_sums.sums, X_by_feature.indptr
    candidate_of, hits, is_true = work.candidate_of, work.order, candidates.is_true
    for row in range(len(out)):
        fill(out[row], 0, i64(candidates.indptr[n_queries]), f32(0))
    for query in range(n_queries):
        is_left_out = f32(queries.left_out_rows[query] >= 0)
        mark_candidates(candidate_of, candidates, query, True)
        for term in range(terms.indptr[query], terms.indptr[query + 1]):
            feature, value, n_hits = terms.indices[term], terms.data[term], np.uint64(0)
            n_rows = f32(postings[feature + 1] - postings[feature]) - is_left_out
            for entry in range(sums.indptr[feature], sums.indptr[feature + 1]):
                hits[n_hits] = entry  # Unless it is a candidate's, the next entry overwrites it.
                n_hits += np.uint64(candidate_of[sums.indices[entry]] >= 0)
            for entry in hits[:n_hits]:
                at = u32(candidate_of[sums.indices[entry]])
                out[CENTROID, at] += value * (sums.data[entry] - is_true[at] * value)
                n_both = label_sums.cooccurrences[entry] - is_true[at]
                precision, recall = n_both / (n_rows + f32(1)), n_both / candidates.counts[at]
                out[PRECISE_KEYWORD, at] = max(out[PRECISE_KEYWORD, at], precision)
                out[KEYWORD, at] = max(out[KEYWORD, at], precision * recall)
                out[ALL_KEYWORDS, at] += precision * recall
                out[RECALL, at] += value * value * recall
        mark_candidates(candidate_of, candidates, query, False)

        scatter(work.by_label, queries.true_labels, query)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label, count = candidates.labels[at], np.float64(candidates.counts[at])
            square = work.by_label[label] if is_true[at] else label_sums.squared_lengths[label]
            is_nonzero = square > MIN_SQUARED_LENGTH
            out[CENTROID, at] *= f32(1) / math.sqrt(f32(square)) if is_nonzero else f32(0)
            out[COHESION, at] = smooth_sqrt(f32((square - count) / max(count * count - count, 1.0)))
        erase(work.by_label, queries.true_labels, query)
    for row in range(PRECISE_KEYWORD, RECALL + 1):
        for at in range(candidates.indptr[n_queries]):
            out[row, at] = math.sqrt(out[row, at])


GROUP = FeatureGroup(compute, NAMES)
