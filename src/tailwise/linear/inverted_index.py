"""Linear classifiers stored by feature, so that a row reads only the weights of its own features.

A label's terms are added in the order of the row's features, and its bias last. So a score depends
neither on the other rows nor on the other labels in the index.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tailwise.linear.weights import Weights
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import kernel
from tailwise.utils.lanes import LANES, aligned_zeros, load, odd_vectors, prefetch, store, zeros

#: The labels in a tile. One row's sums for them fit the first-level cache.
TILE_LABELS = 8192
#: `grouped` starts another index after this many weights.
_GROUP_WEIGHTS = 1 << 22
#: A feature's weights are stored densely if more than this share of a tile's labels have one.
_DENSE_SHARE = 1 / 8
_FEATURES_AHEAD = 4


class _Tile(NamedTuple):
    #: (n_features + 1, 2): where each feature's postings start, and its row of `dense`. Row 0 of
    #: `dense` is not used, and stands for a feature that has postings instead.
    features: np.ndarray
    #: (1 + n_dense_features, n_labels and a little more).
    dense: np.ndarray
    #: The postings: the place of a label in the tile, and its weight.
    places: np.ndarray
    weights: np.ndarray
    bias: np.ndarray


class InvertedIndex:
    """The classifiers of some `labels`. Nothing in it changes once it is built."""

    def __init__(self, weights: Weights, labels: np.ndarray | None = None) -> None:
        self.labels = read_only(np.arange(len(weights)) if labels is None else labels, np.int32)
        matrix, self._n_features = Csr.of(weights.matrix), weights.matrix.shape[1]
        self._tiles = [
            (some.start, _make_tile(matrix.rows(some), weights.bias[some]))
            for some in slices(len(weights), TILE_LABELS)
        ]

    def scores(self, X: Csr) -> np.ndarray:
        """Decision values, (n_rows, n_labels)."""
        if X.n_columns != self._n_features:
            raise ValueError(f"{X.n_columns} features do not fit {self._n_features} weights.")
        out = np.empty((X.n_rows, len(self.labels)), np.float32)
        for first, tile in self._tiles:
            _score_tile(tile, X, out, first)
        return out


def grouped(
    pieces: Iterable[tuple[np.ndarray, Weights]], wanted: np.ndarray
) -> Iterator[InvertedIndex]:
    """Indexes of bounded size for the `wanted` labels, from pieces of label ids and classifiers."""
    labels: list[np.ndarray] = []
    group: list[Weights] = []
    n_labels = n_weights = 0
    for ids, weights, places in _wanted_places(pieces, wanted):
        if n_labels and (n_labels + len(places) > TILE_LABELS or n_weights > _GROUP_WEIGHTS):
            yield InvertedIndex(Weights.stack(group), np.concatenate(labels))
            labels, group, n_labels, n_weights = [], [], 0, 0
        labels.append(ids[places])
        group.append(weights if len(places) == len(ids) else weights.take(places))
        n_labels, n_weights = n_labels + len(places), n_weights + group[-1].matrix.nnz
    if n_labels:
        yield InvertedIndex(Weights.stack(group), np.concatenate(labels))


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


def _make_tile(matrix: Csr, bias: np.ndarray) -> _Tile:
    counts = np.zeros(matrix.n_columns, np.uint32)
    _count_by_feature(matrix, counts)
    dense = np.flatnonzero(counts > _DENSE_SHARE * matrix.n_rows)
    counts[dense] = 0
    features = np.zeros((matrix.n_columns + 1, 2), np.uint32)
    features[1:, 0], features[dense, 1] = np.cumsum(counts), np.arange(1, len(dense) + 1)
    tile = _Tile(
        features,
        aligned_zeros(len(dense) + 1, odd_vectors(matrix.n_rows) * LANES),
        np.empty(features[-1, 0], np.uint16),
        np.empty(features[-1, 0], np.float32),
        np.array(bias, np.float32),
    )
    _fill_tile(tile, matrix, features.copy())
    return tile


@kernel
def _count_by_feature(matrix: Csr, counts: np.ndarray) -> None:
    for at in range(matrix.indptr[0], matrix.indptr[matrix.n_rows]):
        counts[matrix.indices[at]] += 1


@kernel
def _fill_tile(tile: _Tile, matrix: Csr, cursors: np.ndarray) -> None:
    """`cursors` starts as a copy of `tile.features`."""
    _, dense, places, weights, _ = tile
    for place in range(matrix.n_rows):
        for at in range(matrix.indptr[place], matrix.indptr[place + 1]):
            feature = matrix.indices[at]
            posting, line = cursors[feature, 0], cursors[feature, 1]
            if line:
                dense[line, place] = matrix.data[at]
            else:
                places[posting], weights[posting] = place, matrix.data[at]
                cursors[feature, 0] += 1


@kernel
def _score_tile(tile: _Tile, X: Csr, out: np.ndarray, first: int) -> None:
    """Write the tile's scores to the columns of `out` from `first` on."""
    features, dense, places, weights, bias = tile
    stride, n_vectors = dense.shape[1] // LANES, (len(bias) + LANES - 1) // LANES
    last = X.indptr[X.n_rows] - 1
    memory = np.empty((n_vectors + 1) * LANES, np.float32)
    sums = memory[-np.int64(memory.ctypes.data) // memory.itemsize % LANES :]
    for row in range(X.n_rows):
        for vector in range(n_vectors):
            store(sums, vector, zeros(LANES))
        for at in range(X.indptr[row], X.indptr[row + 1]):
            prefetch(features, 2 * X.indices[min(at + 2 * _FEATURES_AHEAD, last)])
            coming = features[X.indices[min(at + _FEATURES_AHEAD, last)], 0]
            prefetch(places, coming)
            prefetch(weights, coming)
            feature, value = X.indices[at], X.data[at]
            line = np.int64(features[feature, 1])
            if line:
                for vector in range(n_vectors):
                    terms = value * load(dense, line * stride + vector)
                    store(sums, vector, load(sums, vector) + terms)
            else:
                for posting in range(features[feature, 0], features[feature + 1, 0]):
                    sums[places[posting]] += value * weights[posting]
        scores = out[row, first:]
        for place in range(len(bias)):
            scores[place] = sums[place] + bias[place]
