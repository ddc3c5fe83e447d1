"""The step of one row's dual variables: a projection onto two simplices of equal mass."""

from __future__ import annotations

import numpy as np

from tailwise.utils.kernels import helper, kernel


@kernel
def project(values: np.ndarray, n_first: int, most: float, workspace: np.ndarray) -> None:
    """Replace the first `n_first` of `values` by the nearest z ≥ 0, and the others by the nearest
    u ≥ 0, such that Σ z = Σ u ≤ `most`. Neither side is empty.

    Each side becomes max(value − threshold, 0). As the common mass grows, the values come in
    largest first and both thresholds fall. The best mass is that at which they sum to 0.
    """
    for at in range(len(values)):
        workspace[at] = values[at]
    z, u = workspace[:n_first], workspace[n_first : len(values)]
    _sort_descending(z)
    _sort_descending(u)
    n_z, n_u, sum_z, sum_u = 1, 1, z[0], u[0]
    while True:
        mass = max(0.0, min(most, (sum_z * n_u + sum_u * n_z) / (n_z + n_u)))
        # The mass at which each side's next value comes in.
        next_z = sum_z - n_z * z[n_z] if n_z < len(z) else np.inf
        next_u = sum_u - n_u * u[n_u] if n_u < len(u) else np.inf
        if not mass > min(next_z, next_u):
            break
        if next_u < next_z:
            sum_u, n_u = sum_u + u[n_u], n_u + 1
        else:
            sum_z, n_z = sum_z + z[n_z], n_z + 1
    for at in range(len(values)):
        threshold = (sum_z - mass) / n_z if at < n_first else (sum_u - mass) / n_u
        values[at] = max(0.0, values[at] - threshold)


@helper
def _sort_descending(values: np.ndarray) -> None:
    """Shell sort. `np.sort` would allocate, and take seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = gap // 4 + 1
        for end in range(gap, len(values)):
            value, at = values[end], end
            while at >= gap and values[at - gap] < value:
                values[at], at = values[at - gap], at - gap
            values[at] = value
