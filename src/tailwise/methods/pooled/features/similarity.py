"""What a query's similarity to the training rows says of a label.

The similarity is the cosine of the features, of the leads' n-grams or of an encoder's vectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, log, root
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.methods.pooled.features import FeatureNames
from tailwise.methods.pooled.rows import mark_candidates
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, kernel
from tailwise.utils.lanes import prefetch

_NAMES = FeatureNames()
MEAN = _NAMES.add("mean")
NEAREST = _NAMES.add("nearest")
SECOND_NEAREST = _NAMES.add("second nearest")
BROAD_VOTE = _NAMES.add("broad vote")
SHARP_VOTE = _NAMES.add("sharp vote")
CLOSEST_ROW = _NAMES.add("closest row")

#: A query is compared with at most so many positives of a label.
MOST_POSITIVES = 64
#: So many training rows vote by their leads, or by their vectors.
VOTERS = 64


class Similarities(NamedTuple):
    #: (n_queries, n_training_rows), padded with zeros to whole vectors.
    to_rows: np.ndarray
    #: The most similar rows, best first.
    voters: SparseRows
    #: For each candidate, `compute` writes its most similar positive here.
    nearest: np.ndarray


def names(group: str) -> list[str]:
    return [f"{group}/{name}" for name in _NAMES]


@kernel
def compute(
    labels: Csr,
    positives: Csr,
    similar: Similarities,
    first_row: int,
    candidate_of: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
) -> None:
    """The votes weigh each voter by the 2nd and the 10th power of its relative similarity."""
    voters, broad, sharp = similar.voters, out[BROAD_VOTE], out[SHARP_VOTE]
    for query in range(len(candidates.indptr) - 1):
        start, end = candidates.indptr[query], candidates.indptr[query + 1]
        first, last = voters.indptr[query], voters.indptr[query + 1]
        to_rows, closest = similar.to_rows[query], voters.data[first] if first < last else f32(0)
        for at in range(start, end):
            mean, out[NEAREST, at], out[SECOND_NEAREST, at], similar.nearest[at] = over_positives(
                to_rows, positives, candidates, at, first_row + query
            )
            out[MEAN, at], out[CLOSEST_ROW, at], broad[at], sharp[at] = root(mean), closest, 0, 0

        broad_total = sharp_total = f32(0)
        mark_candidates(candidate_of, candidates, query, True)
        for voter in range(first, last):
            share, row = voters.data[voter] / max(closest, f32(1e-6)), voters.indices[voter]
            second, fourth = share * share, share * share * (share * share)
            tenth = fourth * fourth * second if share > 1e-3 else f32(0)
            broad_total, sharp_total = broad_total + second, sharp_total + tenth
            for entry in range(labels.indptr[row], labels.indptr[row + 1]):
                candidate = candidate_of[labels.indices[entry]]
                if candidate >= 0:
                    broad[candidate] += second
                    sharp[candidate] += tenth
        mark_candidates(candidate_of, candidates, query, False)
        for at in range(np.uint64(start), np.uint64(end)):
            broad[at] = log(broad[at] / max(broad_total, f32(1)) + f32(1e-3))
            sharp[at] = log(sharp[at] / max(sharp_total, f32(1)) + f32(1e-3))


@helper
def over_positives(
    to_rows: np.ndarray, positives: Csr, candidates: Candidates, at: int, own_row: int
) -> tuple[float, float, float, int]:
    """The mean, highest and second similarity to a candidate's positives, and the nearest one.

    `own_row` is passed over if the candidate is an own label.
    """
    ahead = candidates.labels[at + 4] if at + 4 < len(candidates.labels) else candidates.labels[at]
    prefetch(positives.indices, positives.indptr[ahead])
    total, first, second, nearest, n_seen = f32(0), f32(-1), f32(-1), 0, 0
    label, skipped = candidates.labels[at], own_row if candidates.own[at] else -1
    for entry in range(positives.indptr[label], positives.indptr[label + 1]):
        row = positives.indices[entry]
        if row != skipped:
            value = to_rows[row]
            nearest += (value > first) * (row - nearest)
            total, first, second = total + value, max(first, value), max(second, min(first, value))
            n_seen += 1
            if n_seen == MOST_POSITIVES:
                break
    return total / f32(n_seen), first, second if n_seen > 1 else f32(0), nearest
