"""Some features also come as the gap to the best of the leading candidates."""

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
#: So many of the first candidates of each band lead it.
LEADERS = 6


@lean_kernel
def compute(
    features: np.ndarray, rows: np.ndarray, starts: np.ndarray, n_bands: int, size: int
) -> None:
    """Write the two gaps of these `rows` to the last rows. `starts` are those of the bands."""
    out = features[len(features) - 2 * len(rows) :]
    for at in range(len(rows)):
        values, in_band, in_row = features[rows[at]], out[2 * at], out[2 * at + 1]
        for first in range(0, size * n_bands, n_bands):
            best_of_row = f32(-np.inf)
            for band in range(first, first + n_bands):
                start, end, best = (
                    np.uint64(starts[band]),
                    np.uint64(starts[band + 1]),
                    f32(-np.inf),
                )
                for leader in range(start, min(end, start + np.uint64(LEADERS))):
                    best = max(best, values[leader])
                for candidate in range(start, end):
                    in_band[candidate] = values[candidate] - best
                best_of_row = max(best_of_row, best)
            for candidate in range(np.uint64(starts[first]), np.uint64(starts[first + n_bands])):
                in_row[candidate] = values[candidate] - best_of_row
