"""What a query's similarity to the training rows says of a label.

One kernel serves five similarities. Each is the cosine of some of the query's terms to the rows.
"""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, i64, log, root
from tailwise.methods.pooled.arrays import Candidates, SparseRows, Workspace
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.rows import mark_candidates, search
from tailwise.methods.pooled.selection import preselect, write_best
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, lean_kernel
from tailwise.utils.lanes import prefetch

N_ROWS = 9
MEAN, ROOT_OF_MEAN, NEAREST, SECOND, BROAD, SHARP, CLOSEST, HUBNESS, N_LABELS = range(N_ROWS)

_VOTED = {
    "mean": ROOT_OF_MEAN,
    "nearest": NEAREST,
    "second nearest": SECOND,
    "broad vote": BROAD,
    "sharp vote": SHARP,
}
#: By the reweighted features, and by the features as they were given.
GEOMETRY = {f"geometry/{name}": row for name, row in _VOTED.items()}
GEOMETRY |= {"geometry/hubness of nearest": HUBNESS, "geometry/labels of nearest": N_LABELS}
AS_GIVEN = {"geometry/mean as given": ROOT_OF_MEAN, "geometry/nearest as given": NEAREST}
#: By the query's predicted labels and the rows' true labels.
AGREEMENT = {
    "head_labels/mean agreement": MEAN,
    "head_labels/best agreement": NEAREST,
    "head_labels/second agreement": SECOND,
}
#: By the n-grams of the leads, and by an encoder's vectors.
TITLES = {f"titles/{name}": row for name, row in (_VOTED | {"closest row": CLOSEST}).items()}
ENCODER = {f"encoder/{name}": row for name, row in (_VOTED | {"closest row": CLOSEST}).items()}

#: A query is compared with at most so many positives of a label.
MOST_POSITIVES = 64
#: So many training rows vote by their leads, or by their vectors.
VOTERS = 64


def group(
    names: dict[str, int],
    terms: SparseRows,
    postings: Csr,
    voters: SparseRows | None = None,
    k: int = 0,
) -> FeatureGroup:
    """The similarity is the product of `terms`, (size, n_terms), and `postings`, (n_terms, n_rows).

    `voters` are the rows that vote, best first. With `k`, the kernel first finds so many of them.
    """
    arguments = {"terms": terms, "postings": postings, "voters": voters or SparseRows.empty(0, 0)}
    return FeatureGroup(compute, names, arguments=arguments | {"k": k}, n_rows=N_ROWS)


@lean_kernel
def compute(
    terms: SparseRows,
    postings: Csr,
    voters: SparseRows,
    k: int,
    labels: Csr,
    positives: Csr,
    hubness: np.ndarray,
    own_rows: np.ndarray,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    """Summarise the similarities to each candidate's first positives, and let the voters vote."""
    to_rows, rows, has_voters = work.values, positives.indices, len(voters.data) > 0
    for query in range(size):
        start, end = np.uint64(candidates.indptr[query]), np.uint64(candidates.indptr[query + 1])
        for at in range(start, end):
            prefetch(rows, positives.indptr[candidates.labels[at]])
        n_vectors = search(to_rows, terms, query, postings, own_rows[query])
        for at in range(start, end):
            first = positives.indptr[candidates.labels[at]]
            count = min(i64(candidates.counts[at]), MOST_POSITIVES)
            # If the query is among these positives, it has -1, and one more is taken.
            has_own = candidates.own[at] > 0 and own_rows[query] <= rows[first + count - 1]
            total, best, second, nearest = f32(has_own), f32(-1), f32(-1), np.uint32(0)
            for entry in range(np.uint64(first), np.uint64(first + count + has_own)):
                value = to_rows[rows[entry]]
                nearest = rows[entry] if value > best else nearest
                total, best, second = total + value, max(best, value), max(second, min(best, value))
            out[MEAN, at], out[NEAREST, at] = total / f32(count), best
            out[SECOND, at], work.order[at - start] = second if count > 1 else f32(0), nearest
        if has_voters and not k:  # Only the geometry has these two features.
            for at in range(start, end):
                row = work.order[at - start]
                out[HUBNESS, at] = root(hubness[row])
                out[N_LABELS, at] = log(f32(1 + labels.indptr[row + 1] - labels.indptr[row]))
        if k:
            write_best(work, preselect(to_rows, n_vectors, k, work), k, voters, query)
        if has_voters:
            _vote(labels, voters, query, work, candidates, out)
    for at in range(candidates.indptr[size]):
        out[ROOT_OF_MEAN, at] = root(out[MEAN, at])


@helper
def _vote(
    labels: Csr,
    voters: SparseRows,
    query: int,
    work: Workspace,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """A voter weighs the 2nd or the 10th power of its similarity, relative to the closest one's."""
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
        for entry in range(labels.indptr[row], labels.indptr[row + 1]):
            candidate = work.candidate_of[labels.indices[entry]]
            if candidate >= 0:
                broad[candidate] += second
                sharp[candidate] += tenth
    mark_candidates(work.candidate_of, candidates, query, False)
    for at in range(start, end):
        broad[at] = log(broad[at] / max(broad_total, f32(1)) + f32(1e-3))
        sharp[at] = log(sharp[at] / max(sharp_total, f32(1)) + f32(1e-3))
