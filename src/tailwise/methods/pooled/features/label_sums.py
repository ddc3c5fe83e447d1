"""Features from the sums over a label's positives: its centroid, and its keywords."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, root, u32
from tailwise.methods.pooled.arrays import Candidates, LabelSums, Queries, Workspace
from tailwise.methods.pooled.centroids import SHORTEST
from tailwise.methods.pooled.features import FeatureGroup, FeatureNames
from tailwise.methods.pooled.rows import fill, mark_candidates, set_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel

NAMES = FeatureNames()
#: The cosine to the centroid, and the mean cosine of two positives.
CENTROID = NAMES.add("geometry/centroid")
COHESION = NAMES.add("geometry/cohesion")
#: How well single features point to the label. These are the roots of the best precision, of the
#: best and the summed precision × recall, and of the recall weighted by the query's squared values.
PRECISE_KEYWORD = NAMES.add("linear/precise keyword")
KEYWORD = NAMES.add("linear/keyword")
ALL_KEYWORDS = NAMES.add("linear/all keywords")
RECALL = NAMES.add("linear/recall")


@lean_kernel
def compute(
    label_sums: LabelSums,
    rows_by_feature: Csr,
    queries: Queries,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    index, postings = label_sums, rows_by_feature.indptr
    terms, sums, candidate_of, hits = queries.searched, index.sums, work.candidate_of, work.order
    for row in range(len(out)):
        fill(out[row], 0, i64(candidates.indptr[size]), f32(0))
    for query in range(size):
        mark_candidates(candidate_of, candidates, query, True)
        for term in range(terms.indptr[query], terms.indptr[query + 1]):
            feature, value, n_hits = terms.indices[term], terms.data[term], np.uint64(0)
            n_rows = f32(postings[feature + 1] - postings[feature]) - f32(queries.rows[query] >= 0)
            for entry in range(sums.indptr[feature], sums.indptr[feature + 1]):
                hits[n_hits] = entry  # It stays only if it is a candidate's. This needs no branch.
                n_hits += np.uint64(candidate_of[sums.indices[entry]] >= 0)
            for entry in hits[:n_hits]:
                at = u32(candidate_of[sums.indices[entry]])
                out[CENTROID, at] += value * (sums.data[entry] - candidates.own[at] * value)
                together = index.together[entry] - candidates.own[at]
                precision, recall = together / (n_rows + f32(1)), together / candidates.counts[at]
                out[PRECISE_KEYWORD, at] = max(out[PRECISE_KEYWORD, at], precision)
                out[KEYWORD, at] = max(out[KEYWORD, at], precision * recall)
                out[ALL_KEYWORDS, at] += precision * recall
                out[RECALL, at] += value * value * recall
        mark_candidates(candidate_of, candidates, query, False)

        set_row(work.by_label, queries.own, query, True)
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label, count = candidates.labels[at], np.float64(candidates.counts[at])
            square = work.by_label[label] if candidates.own[at] else index.squared_lengths[label]
            out[CENTROID, at] *= f32(1) / math.sqrt(f32(square)) if square > SHORTEST else f32(0)
            out[COHESION, at] = root(f32((square - count) / max(count * count - count, 1.0)))
        set_row(work.by_label, queries.own, query, False)
    for row in range(PRECISE_KEYWORD, RECALL + 1):
        for at in range(candidates.indptr[size]):
            out[row, at] = math.sqrt(out[row, at])


GROUP = FeatureGroup(compute, NAMES)
