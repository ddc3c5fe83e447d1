"""Some features also come as the gap to the best of the leading candidates."""

from __future__ import annotations

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Candidates
from tailwise.utils.kernels import kernel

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
    "encoder/name",
    "encoder/mapped name",
    "encoder/centroid",
)
#: So many of the first candidates of each band lead it.
LEADERS = 6


def names(features: list[str]) -> list[str]:
    return [f"{name}, behind its {scope}" for name in features for scope in ("band", "row")]


@kernel
def compute(
    matrix: np.ndarray, features: np.ndarray, candidates: Candidates, out: np.ndarray
) -> None:
    """The two gaps of each of these rows of the candidate feature matrix."""
    indptr, band_starts = candidates.indptr, candidates.band_starts
    n_bands = (len(band_starts) - 1) // (len(indptr) - 1)
    for at in range(len(features)):
        values, in_band, in_row = matrix[features[at]], out[2 * at], out[2 * at + 1]
        for query in range(len(indptr) - 1):
            best_of_row = f32(-np.inf)
            for band in range(query * n_bands, (query + 1) * n_bands):
                start, end = np.uint64(band_starts[band]), np.uint64(band_starts[band + 1])
                best = f32(-np.inf)
                for leader in range(start, min(end, start + np.uint64(LEADERS))):
                    best = max(best, values[leader])
                for candidate in range(start, end):
                    in_band[candidate] = values[candidate] - best
                best_of_row = max(best_of_row, best)
            for candidate in range(np.uint64(indptr[query]), np.uint64(indptr[query + 1])):
                in_row[candidate] = values[candidate] - best_of_row
