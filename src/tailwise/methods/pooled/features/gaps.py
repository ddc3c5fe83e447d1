"""Give some features also relative to the best candidate, in the same bucket and in the query."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.utils.kernels import lean_kernel

RELATIVE = (
    "geometry/centroid",
    "geometry/nearest",
    "geometry/local ridge",
    "linear/ridge",
    "linear/keyword",
    "head_labels/transfer",
    "head_labels/mean agreement",
    "names/priority",
    "names/found mass",
    "names/promise",
    "letters/mass",
    "related/explained",
    "titles/nearest",
    "dual_encoder/name",
    "dual_encoder/centroid",
    "encoder/name",
    "encoder/mapped name",
    "encoder/centroid",
)
#: The best value is sought among this many of the first candidates of each bucket.
TOP_CANDIDATES = 6


@lean_kernel
def compute(
    features: np.ndarray, rows: np.ndarray, starts: np.ndarray, n_buckets: int, n_queries: int
) -> None:
    """Write the two gaps of each of `rows` into the last rows. `starts` are the buckets' starts."""
    out = features[len(features) - 2 * len(rows) :]
    for at in range(len(rows)):
        values, in_bucket, in_query = features[rows[at]], out[2 * at], out[2 * at + 1]
        for first in range(0, n_queries * n_buckets, n_buckets):
            best_of_query = f32(-np.inf)
            for bucket in range(first, first + n_buckets):
                start, end = np.uint64(starts[bucket]), np.uint64(starts[bucket + 1])
                best = f32(-np.inf)
                for candidate in range(start, min(end, start + np.uint64(TOP_CANDIDATES))):
                    best = max(best, values[candidate])
                for candidate in range(start, end):
                    in_bucket[candidate] = values[candidate] - best
                best_of_query = max(best_of_query, best)
            for candidate in range(np.uint64(starts[first]), np.uint64(starts[first + n_buckets])):
                in_query[candidate] = values[candidate] - best_of_query
