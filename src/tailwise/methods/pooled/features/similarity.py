"""Features from a query's similarity to a label's positives, and from the nearest rows' votes.

One kernel serves five kinds of similarity. Each is a cosine between the query and a training row.
"""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, smooth_sqrt
from tailwise.methods.pooled.buffers import Candidates, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.selection import preselect, write_top_k
from tailwise.methods.pooled.sparse_rows import mark_candidates, search
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel
from tailwise.utils.lanes import prefetch

_N_ROWS = 9
MEAN, ROOT_OF_MEAN, NEAREST, SECOND, BROAD, SHARP, CLOSEST, HUBNESS, N_LABELS = range(_N_ROWS)

_COMMON = {
    "mean": ROOT_OF_MEAN,
    "nearest": NEAREST,
    "second nearest": SECOND,
    "broad vote": BROAD,
    "sharp vote": SHARP,
}
#: The similarity of the reweighted features, and of the features without the reweighting.
GEOMETRY = {f"geometry/{name}": row for name, row in _COMMON.items()}
GEOMETRY |= {"geometry/hubness of nearest": HUBNESS, "geometry/labels of nearest": N_LABELS}
ORIGINAL = {"geometry/mean as given": ROOT_OF_MEAN, "geometry/nearest as given": NEAREST}
#: The similarity of the query's predicted labels to a row's true labels.
AGREEMENT = {
    "head_labels/mean agreement": MEAN,
    "head_labels/best agreement": NEAREST,
    "head_labels/second agreement": SECOND,
}
#: The similarity of the openings' character n-grams, and of a pretrained encoder's vectors.
TITLES = {f"titles/{name}": row for name, row in (_COMMON | {"closest row": CLOSEST}).items()}
ENCODER = {f"encoder/{name}": row for name, row in (_COMMON | {"closest row": CLOSEST}).items()}

#: A query is compared with at most this many positives of a label.
_MAX_POSITIVES = 64
#: The number of training rows that vote for `TITLES` and for `ENCODER`.
N_VOTERS = 64


def group(
    names: dict[str, int],
    terms: SparseRows,
    postings: Csr,
    voters: SparseRows | None = None,
    k: int = 0,
) -> FeatureGroup:
    """Describe the similarity `terms @ postings`, of shapes (n_queries, n) and (n, n_rows).

    `voters` are the training rows that vote for their labels, best first. If `k` is given, the
    kernel fills them with the `k` most similar rows.
    """
    arguments = {"terms": terms, "postings": postings, "voters": voters or SparseRows.empty(0, 0)}
    return FeatureGroup(compute, names, arguments=arguments | {"k": k}, n_rows=_N_ROWS)


@lean_kernel
def compute(
    terms: SparseRows,
    postings: Csr,
    voters: SparseRows,
    k: int,
    Y: Csr,
    Y_by_label: Csr,
    hubness: np.ndarray,
    left_out_rows: np.ndarray,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """Summarise the similarities to each candidate's first positives, and count the votes."""
    similarities, positives, has_voters = work.values, Y_by_label.indices, len(voters.data) > 0
    for query in range(n_queries):
        start, end = np.uint64(candidates.indptr[query]), np.uint64(candidates.indptr[query + 1])
        for at in range(start, end):
            prefetch(positives, Y_by_label.indptr[candidates.labels[at]])
        left_out = left_out_rows[query]
        n_vectors = search(similarities, terms, query, postings, left_out)
        for at in range(start, end):
            first = Y_by_label.indptr[candidates.labels[at]]
            count = min(i64(candidates.counts[at]), _MAX_POSITIVES)
            # If the query is among these positives, take one more, and make up for the query's -1.
            has_query = candidates.is_true[at] > 0 and left_out <= positives[first + count - 1]
            total, best, second, nearest = f32(has_query), f32(-1), f32(-1), np.uint32(0)
            for entry in range(np.uint64(first), np.uint64(first + count + has_query)):
                value = similarities[positives[entry]]
                nearest = positives[entry] if value > best else nearest
                total, best, second = total + value, max(best, value), max(second, min(best, value))
            out[MEAN, at], out[NEAREST, at] = total / f32(count), best
            out[SECOND, at], work.order[at - start] = second if count > 1 else f32(0), nearest
        if has_voters and not k:  # Only `GEOMETRY` has these two features.
            for at in range(start, end):
                row = work.order[at - start]
                out[HUBNESS, at] = smooth_sqrt(hubness[row])
                out[N_LABELS, at] = log(f32(1 + Y.indptr[row + 1] - Y.indptr[row]))
        if k:
            write_top_k(work, preselect(similarities, n_vectors, k, work), k, voters, query)
        if has_voters:
            _vote(Y, voters, query, work, candidates, out)
    for at in range(candidates.indptr[n_queries]):
        out[ROOT_OF_MEAN, at] = smooth_sqrt(out[MEAN, at])


@helper
def _vote(
    Y: Csr, voters: SparseRows, query: int, work: Workspace, candidates: Candidates, out: np.ndarray
) -> None:
    """Weight each voter by its similarity squared (broad), and to the tenth power (sharp)."""
    first, last = voters.indptr[query], voters.indptr[query + 1]
    start, end = np.uint64(candidates.indptr[query]), np.uint64(candidates.indptr[query + 1])
    closest, broad, sharp = voters.data[first] if first < last else f32(0), out[BROAD], out[SHARP]
    for at in range(start, end):
        broad[at], sharp[at], out[CLOSEST, at] = 0, 0, closest
    broad_total = sharp_total = f32(0)
    mark_candidates(work.candidate_of, candidates, query, True)
    for voter in range(first, last):
        share, row = voters.data[voter] / max(closest, f32(1e-6)), voters.indices[voter]
        second, fourth = share * share, share * share * (share * share)
        tenth = fourth * fourth * second if share > 1e-3 else f32(0)
        broad_total, sharp_total = broad_total + second, sharp_total + tenth
        for entry in range(Y.indptr[row], Y.indptr[row + 1]):
            candidate = work.candidate_of[Y.indices[entry]]
            if candidate >= 0:
                broad[candidate] += second
                sharp[candidate] += tenth
    mark_candidates(work.candidate_of, candidates, query, False)
    for at in range(start, end):
        broad[at] = log(broad[at] / max(broad_total, f32(1)) + f32(1e-3))
        sharp[at] = log(sharp[at] / max(sharp_total, f32(1)) + f32(1e-3))
