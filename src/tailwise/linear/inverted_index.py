"""Linear classifiers stored by feature, so that a row reads only the weights of its features.

The labels are cut into *tiles* of 8,192. Within a tile, a rare feature has a list of *postings*,
each a label and its weight. A common feature has a *line* instead, which is a dense array with a
weight for every label of the tile.

A label's terms are added in the order of the row's features, and its bias last. So a score depends
neither on the other rows nor on the other labels in the index.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tailwise.linear.weights import Weights
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import helper, inlined, kernel, lean_kernel
from tailwise.utils.lanes import (
    LANES,
    aligned_empty,
    aligned_zeros,
    load,
    odd_vectors,
    prefetch,
    store,
    zeros,
)

#: The labels in a tile. One row's sums for them fit the first-level cache.
TILE_LABELS = 8192
#: `grouped` allows an index about this many weights for each of its tiles.
_TILE_WEIGHTS = 1 << 22
#: A feature's weights are stored densely if more than this share of a tile's labels have one.
_DENSE_SHARE = 1 / 4
_FEATURES_AHEAD = 4


class Tiles(NamedTuple):
    """The arrays of an index. A label's *place* is its position within its tile."""

    #: (n_tiles, n_features + 1, 2): where a feature's postings start, and its line of `dense`.
    #: Line 0 is not used, and stands for a feature that has postings instead.
    features: np.ndarray
    #: (n_lines, a tile's labels and a little more).
    dense: np.ndarray
    #: (n_lines, a tile's vectors): for each vector of 32 weights in `dense`, the largest, or 0.
    block_max: np.ndarray
    #: The postings: the place of a label, ascending for each feature, and its weight.
    places: np.ndarray
    weights: np.ndarray
    #: (n_labels, padded to whole vectors).
    bias: np.ndarray
    n_labels: int
    #: The largest absolute value of a weight or a bias.
    largest: float


class InvertedIndex:
    """An immutable index of the classifiers in `pieces`, whose label ids are `labels`."""

    def __init__(self, *pieces: Weights, labels: np.ndarray | None = None) -> None:
        self.tiles = _make_tiles(pieces)
        ids = np.arange(self.tiles.n_labels) if labels is None else labels
        self.labels = read_only(ids, np.int32)

    def scores(self, X: Csr) -> np.ndarray:
        """Decision values, (n_rows, n_labels)."""
        out = np.empty((X.n_rows, len(self.labels)), np.float32)
        _score(self.tiles, self.checked(X), out)
        return out

    def checked(self, X: Csr) -> Csr:
        if X.n_columns != (n_features := self.tiles.features.shape[1] - 1):
            raise ValueError(f"{X.n_columns} features do not fit {n_features} weights.")
        return X


def grouped(
    pieces: Iterable[tuple[np.ndarray, Weights]], wanted: np.ndarray, n_tiles: int = 1
) -> Iterator[InvertedIndex]:
    """Yield indexes of up to `n_tiles` tiles each, which together hold the `wanted` labels. Each of
    `pieces` is some label ids with their classifiers."""
    labels: list[np.ndarray] = []
    group: list[Weights] = []
    n_labels = n_weights = 0
    for ids, weights, places in _wanted_places(pieces, wanted):
        if n_labels + len(places) > n_tiles * TILE_LABELS or n_weights > n_tiles * _TILE_WEIGHTS:
            yield InvertedIndex(*group, labels=np.concatenate(labels))
            labels, group, n_labels, n_weights = [], [], 0, 0
        labels.append(ids[places])
        group.append(weights if len(places) == len(ids) else weights.take(places))
        n_labels, n_weights = n_labels + len(places), n_weights + group[-1].matrix.nnz
    if n_labels:
        yield InvertedIndex(*group, labels=np.concatenate(labels))


def _wanted_places(
    pieces: Iterable[tuple[np.ndarray, Weights]], wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, Weights, np.ndarray]]:
    """Each piece with the places of its wanted labels, at most a tile's at a time."""
    is_wanted = np.zeros(wanted.max(initial=0) + 2, bool)
    is_wanted[wanted] = True
    for ids, weights in pieces:
        (places,) = np.nonzero(is_wanted.take(ids, mode="clip"))
        for some in slices(len(places), TILE_LABELS):
            yield ids, weights, places[some]


def _make_tiles(pieces: Sequence[Weights]) -> Tiles:
    matrices = [Csr.of(piece.matrix) for piece in pieces]
    *firsts, n_labels = np.cumsum([0, *map(len, pieces)]).tolist()
    sizes = np.array([tile.stop - tile.start for tile in slices(n_labels, TILE_LABELS)], int)
    features = np.zeros((len(sizes), matrices[0].n_columns + 1, 2), np.uint32)
    starts, lines = features.reshape(-1, 2).T
    for matrix, first in zip(matrices, firsts, strict=True):
        _count_by_feature(matrix, first, features)
    is_dense = (features[:, :, 1] > _DENSE_SHARE * sizes[:, None]).ravel()
    lines[is_dense] = 0
    np.cumsum(lines[:-1], out=starts[1:])
    n_lines, n_postings = is_dense.sum() + 1, starts.max(initial=0)
    lines[:] = 0
    lines[is_dense] = np.arange(1, n_lines)
    n_vectors = -(-min(n_labels, TILE_LABELS) // LANES)
    bias = np.concatenate([piece.bias for piece in pieces], dtype=np.float32)
    tiles = Tiles(
        features,
        aligned_zeros(n_lines, odd_vectors(n_vectors * LANES) * LANES),
        aligned_zeros(n_lines, n_vectors + -n_vectors % LANES),
        np.empty(n_postings, np.uint16),
        np.empty(n_postings, np.float32),
        np.pad(bias, (0, -n_labels % LANES)),
        n_labels,
        largest=float(np.abs(bias).max(initial=0)),
    )
    cursors = features.copy()
    largest = [_fill(tiles, *piece, cursors) for piece in zip(matrices, firsts, strict=True)]
    return tiles._replace(largest=max(tiles.largest, *largest))


@lean_kernel
def _count_by_feature(matrix: Csr, first: int, features: np.ndarray) -> None:
    """Add the number of each feature's weights to `features[tile, feature, 1]`. The rows of
    `matrix` are the labels from `first` on."""
    for row in range(matrix.n_rows):
        of_tile = features[(first + row) // TILE_LABELS]
        for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
            of_tile[matrix.indices[at], 1] += 1


@lean_kernel
def _fill(tiles: Tiles, matrix: Csr, first: int, cursors: np.ndarray) -> float:
    """Write the weights of the labels from `first` on, and return the largest absolute value.
    `cursors` starts as a copy of `tiles.features`."""
    largest = np.float32(0)
    for row in range(matrix.n_rows):
        of_tile, place = cursors[(first + row) // TILE_LABELS], (first + row) % TILE_LABELS
        vector = place // LANES
        for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
            feature, weight = matrix.indices[at], matrix.data[at]
            posting, line = of_tile[feature, 0], of_tile[feature, 1]
            largest = max(largest, abs(weight))
            if line:
                tiles.dense[line, place] = weight
                tiles.block_max[line, vector] = max(tiles.block_max[line, vector], weight)
            else:
                tiles.places[posting], tiles.weights[posting] = place, weight
                of_tile[feature, 0] += 1
    return float(largest)


@kernel
def _score(tiles: Tiles, X: Csr, out: np.ndarray) -> None:
    sums = aligned_empty(TILE_LABELS)
    for tile in range(len(tiles.features)):
        for row in range(X.n_rows):
            score_tile(tiles, tile, X, row, sums, out[row, tile * TILE_LABELS :])


@inlined
def tile_size(tiles: Tiles, tile: int) -> int:
    return min(TILE_LABELS, tiles.n_labels - tile * TILE_LABELS)


@helper
def score_tile(
    tiles: Tiles, tile: int, X: Csr, row: int, sums: np.ndarray, out: np.ndarray
) -> None:
    """Write one row's scores of one tile to `out`, which may be the workspace `sums` itself."""
    features, bias = tiles.features[tile], tiles.bias[tile * TILE_LABELS :]
    stride, size = tiles.dense.shape[1] // LANES, tile_size(tiles, tile)
    n_vectors = (size + LANES - 1) // LANES
    for vector in range(n_vectors):
        store(sums, vector, zeros(LANES))
    for at in range(X.indptr[row], X.indptr[row + 1]):
        line, value = add_postings(tiles, features, X, at, sums), X.data[at]
        coming = _next_line(features, X, at, X.indptr[row + 1]) if line else 0
        for vector in range(n_vectors if line else 0):  # Lines seldom fit in the cache together.
            prefetch(tiles.dense, (coming * stride + vector) * LANES)
            prefetch(tiles.dense, (coming * stride + vector) * LANES + LANES // 2)
            terms = value * load(tiles.dense, line * stride + vector)
            store(sums, vector, load(sums, vector) + terms)
    for vector in range(size // LANES):
        store(out, vector, load(sums, vector) + load(bias, vector))
    for place in range(size - size % LANES, size):
        out[place] = sums[place] + bias[place]


@inlined
def _next_line(features: np.ndarray, X: Csr, at: int, end: int) -> np.int64:
    """The line of the first dense feature between the entries `at` and `end` of `X`, or 0."""
    for later in range(at + 1, np.int64(end)):
        if features[X.indices[later], 1]:
            return np.int64(features[X.indices[later], 1])
    return np.int64(0)


@inlined
def add_postings(tiles: Tiles, features: np.ndarray, X: Csr, at: int, sums: np.ndarray) -> int:
    """Add the postings' terms for entry `at` of `X` to `sums`. Return the feature's line, which is
    0 if the feature has postings."""
    last = X.indptr[X.n_rows] - 1
    prefetch(features, 2 * X.indices[min(at + 2 * _FEATURES_AHEAD, last)])
    coming = features[X.indices[min(at + _FEATURES_AHEAD, last)], 0]
    prefetch(tiles.places, coming)
    prefetch(tiles.weights, coming)
    feature, value = X.indices[at], X.data[at]
    for posting in range(features[feature, 0], features[feature + 1, 0]):
        sums[tiles.places[posting]] += value * tiles.weights[posting]
    return np.int64(features[feature, 1])  # type: ignore[return-value]
