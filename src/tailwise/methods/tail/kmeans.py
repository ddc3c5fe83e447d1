"""k-means on sparse rows. A centre is known only by its members, and built when it is needed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.utils import products
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, helper, inlined
from tailwise.utils.lanes import Lanes, aligned_zeros, get_lane, load_like, prefetch, zeros
from tailwise.utils.splitmix import random_bits

_MOST_ITERATIONS = 100
#: Distances are computed to so many centres at a time. The narrow table fits the cache better.
_NARROW, _WIDE = 4, 16


class Workspace(NamedTuple):
    """The training rows, and one thread's buffers for samples of up to `n_sampled` of them."""

    X: Csr
    squared_norms: np.ndarray
    #: Some centres, as (n_features, 4) or (n_features, 16). It is flat, and all 0 between uses.
    table: np.ndarray
    #: (16, n_sampled) and (16,): the squared distances to those centres, and their squared lengths.
    distances: np.ndarray
    centre_lengths: np.ndarray
    #: (n_sampled,): each row's squared distance to its centre, its last cluster, and their sizes.
    nearest: np.ndarray
    last_clusters: np.ndarray
    sizes: np.ndarray

    @classmethod
    def allocate(cls, X: Csr, squared_norms: np.ndarray, n_sampled: int) -> Workspace:
        floats = (np.empty(shape, np.float32) for shape in ((_WIDE, n_sampled), _WIDE, n_sampled))
        table = aligned_zeros(X.n_columns * _WIDE)
        return cls(X, squared_norms, table, *floats, *np.empty((2, n_sampled), np.uint32))


@inlined
def squared_distance(row_length: Scalar, centre_length: Scalar, dot: Scalar) -> Scalar:
    return max(row_length + centre_length - np.float32(2) * dot, np.float32(0))


@helper
def kmeans(
    work: Workspace, rows: np.ndarray, clusters: np.ndarray, n_centres: int, random: np.ndarray
) -> None:
    """Lloyd's algorithm from k-means++ seeds. It writes the cluster of each of `rows`, which are
    at least as many as the centres, and leaves no cluster empty."""
    for at in range(len(rows)):
        clusters[at] = 0
    if n_centres == 1:
        return
    _seed(work, rows, clusters, n_centres, random)
    _refill_empty_clusters(work, clusters, n_centres)
    for _ in range(_MOST_ITERATIONS):
        for at in range(len(rows)):
            work.last_clusters[at], work.nearest[at] = clusters[at], np.inf
        for first in range(0, n_centres, _WIDE):
            for lane in range(measure_distances(work, rows, work.last_clusters, first, n_centres)):
                distances = work.distances[lane]
                for at in range(len(rows)):
                    is_nearer = distances[at] < work.nearest[at]
                    clusters[at] = first + lane if is_nearer else np.int64(clusters[at])
                    work.nearest[at] = min(work.nearest[at], distances[at])
        _refill_empty_clusters(work, clusters, n_centres)
        has_moved = False
        for at in range(len(rows)):
            has_moved |= clusters[at] != work.last_clusters[at]
        if not has_moved:
            return


@helper
def measure_distances(
    work: Workspace, rows: np.ndarray, clusters: np.ndarray, first: int, n_centres: int
) -> int:
    """Fill `work.distances` and `work.centre_lengths` for up to 16 centres from `first` on, and
    return their number. `work.sizes` must hold the clusters' sizes."""
    count = min(n_centres - first, _WIDE)
    if count <= _NARROW:
        _dots_with_centres(work, rows, clusters, first, count, zeros(_NARROW), _NARROW)
    else:
        _dots_with_centres(work, rows, clusters, first, count, zeros(_WIDE), _WIDE)
    for lane in range(count):
        # A mean's squared length is the mean of its dot products with its members.
        cells, summed = work.distances[lane], 0.0
        for at in range(len(rows)):
            summed += cells[at] if clusters[at] == first + lane else 0
        length = work.centre_lengths[lane] = np.float32(summed / work.sizes[first + lane])
        for at in range(len(rows)):
            cells[at] = squared_distance(work.squared_norms[rows[at]], length, cells[at])
    return count


@inlined
def _dots_with_centres(
    work: Workspace,
    rows: np.ndarray,
    clusters: np.ndarray,
    first: int,
    count: int,
    no_dots: Lanes,
    width: int,
) -> None:
    """Build `count` centres in `work.table`, and put the rows' dot products with them in
    `work.distances`. `no_dots` is a vector of `width` zeros."""
    X, table, n_written = work.X, work.table, 0
    for at in range(len(rows)):
        prefetch_sample(X, rows, at)
        lane = clusters[at] - first
        if 0 <= lane < count:
            share = np.float32(1) / np.float32(work.sizes[clusters[at]])
            for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
                table[np.uint64(X.indices[entry] * width + lane)] += share * X.data[entry]
                n_written += 1
    for at in range(len(rows) - 1, -1, -1):  # The last rows are still in the cache.
        dots = no_dots
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            dots += X.data[entry] * load_like(table, X.indices[entry], dots)
        for lane in range(width):
            work.distances[lane, at] = get_lane(dots, lane)
    if 16 * n_written > X.n_columns * width:  # Clearing all is quicker than finding the cells.
        for cell in range(X.n_columns * width):
            table[cell] = 0
        return
    for at in range(len(rows)):
        lane = clusters[at] - first
        if 0 <= lane < count:
            for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
                table[np.uint64(X.indices[entry] * width + lane)] = 0


@inlined
def prefetch_sample(X: Csr, rows: np.ndarray, at: int) -> None:
    """Prefetch the rows that come after `rows[at]`, which may lie anywhere in memory."""
    prefetch(X.indptr, rows[min(at + 8, len(rows) - 1)])
    products.prefetch_entries(X, rows[min(at + 4, len(rows) - 1)])


@helper
def count_members(work: Workspace, clusters: np.ndarray, n_centres: int) -> None:
    for centre in range(n_centres):
        work.sizes[centre] = 0
    for at in range(len(clusters)):
        work.sizes[clusters[at]] += 1


@inlined
def _seed(
    work: Workspace, rows: np.ndarray, clusters: np.ndarray, n_centres: int, random: np.ndarray
) -> None:
    """k-means++: draw each seed in proportion to its squared distance from the earlier ones."""
    X, norms, nearest = work.X, work.squared_norms, work.nearest
    seed = rows[random_bits(random) % np.uint64(len(rows))]
    for centre in range(n_centres):
        summed = 0.0
        products.add_to_vector(X, seed, 1.0, work.table)
        for at in range(len(rows)):
            dot = products.row_times_vector(X, rows[at], work.table)
            distance = squared_distance(norms[rows[at]], norms[seed], dot)
            if centre == 0 or distance < nearest[at]:
                nearest[at], clusters[at] = distance, centre
            summed += nearest[at]
        products.add_to_vector(X, seed, -1.0, work.table)
        if centre + 1 < n_centres:
            left, drawn = (random_bits(random) >> np.uint64(11)) * 2.0**-53 * summed, 0
            while drawn < len(rows) - 1 and left >= nearest[drawn]:
                left, drawn = left - nearest[drawn], drawn + 1
            seed = rows[drawn]


@helper
def _refill_empty_clusters(work: Workspace, clusters: np.ndarray, n_centres: int) -> None:
    """Give each empty cluster the row farthest from its centre, of those that are not alone."""
    count_members(work, clusters, n_centres)
    for centre in range(n_centres):
        if not work.sizes[centre]:
            far = -1
            for at in range(len(clusters)):
                is_farther = far < 0 or work.nearest[at] > work.nearest[far]
                if is_farther and work.sizes[clusters[at]] > 1:
                    far = at
            work.sizes[clusters[far]] -= 1
            clusters[far], work.sizes[centre] = centre, 1
