"""Find each row's best labels in an inverted index, without scoring most of the others.

Nearly all of a row's time goes to its common features, whose weights are stored densely. For each
vector of 32 labels, the largest of these weights give an upper bound, as in block-max search. Only
the vectors whose bound reaches the worst label kept are read. Their sums are *estimates*, since
their terms come in another order than `score_tile` has. The few *candidates* with the best
estimates are then scored in that order, so the result is that of a full scan, to the last bit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.linear.inverted_index import (
    TILE_LABELS,
    InvertedIndex,
    Tiles,
    add_postings,
    score_tile,
    tile_size,
)
from tailwise.ranking import NO_LABEL
from tailwise.ranking.top import NanScores, TopK, bisect, push, push_row
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, kernel
from tailwise.utils.lanes import LANES, aligned_empty, load, lowest_bit, prefetch, store, to_bits

#: With more candidates in a tile, as when most labels tie, it is quicker to score all of it.
_MOST_CANDIDATES = 256


class _Workspace(NamedTuple):
    #: A tile's estimates, and for each of its vectors a bound on the terms of the dense features.
    sums: np.ndarray
    bounds: np.ndarray
    #: The row's dense features: each one's first vector in `Tiles.dense`, and its value.
    starts: np.ndarray
    values: np.ndarray
    #: The candidates' places, and a heap of the best estimates.
    candidates: np.ndarray
    estimates: np.ndarray
    ids: np.ndarray


def push_best(index: InvertedIndex, X: Csr, top: TopK, rows: slice) -> None:
    """Push these rows' best labels on `top`, with the result that `top.add` would have with all of
    the index's scores. `top` must have an `id_of`."""
    assert top.id_of is not None
    heaps = top.id_of, top.scores, top.ids
    if _push_best(index.tiles, index.labels, index.checked(X), rows.start, rows.stop, *heaps):
        raise NanScores


@kernel
def _push_best(
    tiles: Tiles,
    labels: np.ndarray,
    X: Csr,
    first_row: int,
    end_row: int,
    id_of: np.ndarray,
    heap_scores: np.ndarray,
    heap_ids: np.ndarray,
) -> bool:
    """Returns whether a wanted score is NaN."""
    has_nan, depth = False, heap_ids.shape[1]
    n_values = np.int64(X.indptr[end_row] - X.indptr[first_row])
    work = _Workspace(
        aligned_empty(TILE_LABELS),
        aligned_empty(TILE_LABELS // LANES),
        np.empty(n_values, np.int32),
        np.empty(n_values, np.float32),
        np.empty(_MOST_CANDIDATES, np.int32),
        np.empty(depth, np.float32),
        np.empty(depth, np.int32),
    )
    for tile in range(len(tiles.features)):
        own = labels[tile * TILE_LABELS :][: tile_size(tiles, tile)]
        for row in range(first_row, end_row):
            scores, ids = heap_scores[row], heap_ids[row]
            for place in range(depth):
                work.estimates[place], work.ids[place] = scores[place], ids[place]
            n_candidates = _find_candidates(tiles, tile, X, row, own, id_of, work)
            if n_candidates < 0:
                score_tile(tiles, tile, X, row, work.sums, work.sums)
                has_nan |= push_row(scores, ids, work.sums, own, id_of)
            for at in range(n_candidates):
                place = work.candidates[at]
                has_nan |= push(scores, ids, _score(tiles, tile, X, row, place), id_of[own[place]])
    return has_nan


@helper
def _find_candidates(
    tiles: Tiles,
    tile: int,
    X: Csr,
    row: int,
    labels: np.ndarray,
    id_of: np.ndarray,
    work: _Workspace,
) -> int:
    """List the places that may enter the row's heap. Returns their number, or -1 for too many.

    No test drops a NaN, so a score that overflows is a candidate.
    """
    sums, bounds, starts, values, candidates, estimates, ids = work
    n_dense, margin = _bound_vectors(tiles, tile, X, row, work), _rounding_margin(tiles, X, row)
    n_found = 0
    for vector in range((len(labels) + LANES - 1) // LANES):
        estimate, least = load(sums, vector), estimates[0] - margin
        if not to_bits(~(estimate + bounds[vector] < least)):
            continue
        for at in range(n_dense):
            prefetch(tiles.dense, (starts[at] + vector + 1) * LANES)
            prefetch(tiles.dense, (starts[at] + vector + 1) * LANES + LANES // 2)
            estimate += values[at] * load(tiles.dense, starts[at] + vector)
        store(sums, vector, estimate)
        lanes = to_bits(~(estimate < least))
        while lanes:
            place, lanes = vector * LANES + lowest_bit(lanes), lanes & (lanes - 1)
            if place < len(labels) and id_of[labels[place]] != NO_LABEL:
                if n_found == _MOST_CANDIDATES:
                    return -1
                candidates[n_found], n_found = place, n_found + 1
                push(estimates, ids, sums[place], id_of[labels[place]])
    n_kept = 0
    for at in range(n_found):
        candidates[n_kept] = candidates[at]
        n_kept += not sums[candidates[at]] < estimates[0] - margin
    return n_kept


@helper
def _bound_vectors(tiles: Tiles, tile: int, X: Csr, row: int, work: _Workspace) -> int:
    """Put the biases and the postings' terms in `work.sums`, and a bound on the dense features'
    terms in `work.bounds`. Return the number of the row's dense features."""
    sums, bounds, starts, values = work[:4]
    features, n_dense = tiles.features[tile], 0
    stride, n_bounds = tiles.dense.shape[1] // LANES, tiles.block_max.shape[1] // LANES
    for vector in range((tile_size(tiles, tile) + LANES - 1) // LANES):
        store(sums, vector, load(tiles.bias, tile * (TILE_LABELS // LANES) + vector))
        bounds[vector] = 0
    for at in range(X.indptr[row], X.indptr[row + 1]):
        line, value = add_postings(tiles, features, X, at, sums), X.data[at]
        if line:
            starts[n_dense], values[n_dense], n_dense = line * stride, value, n_dense + 1
            if_negative = max(-value, 0) * tiles.largest
            for vector in range(n_bounds):
                terms = max(value, 0) * load(tiles.block_max, line * n_bounds + vector)
                store(bounds, vector, load(bounds, vector) + terms + if_negative)
    return n_dense


@helper
def _rounding_margin(tiles: Tiles, X: Csr, row: int) -> np.float32:
    """An upper bound on how far rounding can move two labels' sums apart. It is infinite if a sum
    may overflow."""
    length, n_terms = 1.0, 2 + X.indptr[row + 1] - X.indptr[row]
    for at in range(X.indptr[row], X.indptr[row + 1]):
        length += abs(X.data[at])
    return np.float32(n_terms * (np.float32(2 * length * tiles.largest) * 2.0**-22 + 2.0**-126))


@helper
def _score(tiles: Tiles, tile: int, X: Csr, row: int, place: int) -> np.float32:
    """The score of one label, to the last bit as `score_tile` gives it."""
    features, score = tiles.features[tile], np.float32(0)
    for at in range(X.indptr[row], X.indptr[row + 1]):
        feature = X.indices[at]
        start, line, end = features[feature, 0], features[feature, 1], features[feature + 1, 0]
        posting = bisect(tiles.places, start, end, place)
        if line:
            score += X.data[at] * tiles.dense[line, place]
        elif posting < end and tiles.places[posting] == place:
            score += X.data[at] * tiles.weights[posting]
    return np.float32(score + tiles.bias[tile * TILE_LABELS + place])
