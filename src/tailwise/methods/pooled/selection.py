"""Select the highest of many scores, or the rarest of a query's terms, inside a kernel.

Sorting counts comparisons with SIMD instructions. For short lists that is quicker than a heap,
whose branches are unpredictable. What is sorted are int64 keys, with the sort order in the upper 32
bits and an id in the lower 32. Keys are sorted ascending, so ties go to the lower id.
"""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import bits_to_float, f32, float_to_bits, i64
from tailwise.methods.pooled.buffers import SparseRows, Workspace
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined
from tailwise.utils.lanes import LANES, load, lowest_bit, maximum, store, to_bits, where, zeros

ID_BITS = 0xFFFFFFFF
#: A search skips at most this share of a query's squared length.
_MAX_SKIPPED = 0.25


@inlined
def score_key(score: float, id_: int) -> int:
    """Return the key of a positive score. The highest score has the lowest key."""
    return (-i64(float_to_bits(score)) << 32) + id_


@inlined
def term_key(postings: Csr, term: int, in_left_out_row: bool) -> int:
    """Return a key that sorts terms by their number of training rows, without a left-out row."""
    return ((i64(postings.indptr[term + 1]) - postings.indptr[term] - in_left_out_row) << 32) + term


@helper
def argsort(keys: np.ndarray, n_keys: int, order: np.ndarray) -> None:
    """`order[:n_keys] = np.argsort(keys[:n_keys])`, for distinct keys."""
    for at in range(n_keys):
        key, rank = keys[at], 0
        for other in range(n_keys):
            rank += keys[other] < key
        order[rank] = at


@helper
def write_top_k(work: Workspace, n_keys: int, k: int, out: SparseRows, row: int) -> None:
    """Append the ids and scores of the `k` best of `work.keys` to `out` as a row, best first."""
    argsort(work.keys, n_keys, work.order)
    start, size = out.indptr[row], min(k, n_keys)
    for rank in range(size):
        key = work.keys[work.order[rank]]
        out.indices[start + rank] = key & ID_BITS
        out.data[start + rank] = bits_to_float(-(key >> 32))
    out.indptr[row + 1] = start + size


@helper
def preselect(scores: np.ndarray, n_vectors: int, k: int, work: Workspace) -> int:
    """List the keys of the `k` highest positive scores, and of a few more. Return their number.

    `scores` holds `n_vectors` SIMD vectors. The scores are divided into at least 2k groups, and the
    k-th highest of the groups' maxima is a threshold that about 1.4k scores reach.
    """
    n_slots, maxima = min(n_vectors, (2 * k + LANES - 1) // LANES), work.more_values
    for slot in range(n_slots):
        highest = zeros(LANES)
        for vector in range(slot, n_vectors, n_slots):
            highest = maximum(load(scores, vector), highest)
        store(maxima, slot, highest)
    bounds = zeros(LANES)
    for slot in range(n_slots):
        highest, as_high = load(maxima, slot), zeros(LANES)
        for group in range(n_slots * LANES):
            as_high = where(highest > maxima[group], as_high, as_high + 1)
        bounds = maximum(where(as_high >= k, highest, 0), bounds)
    store(maxima, 0, bounds)
    threshold = f32(1e-37)
    for lane in range(LANES):
        threshold = max(threshold, maxima[lane])

    n_keys = n_ties = 0
    for vector in range(n_vectors):
        lanes = to_bits(load(scores, vector) >= threshold)
        while lanes:
            at = vector * LANES + lowest_bit(lanes)
            work.keys[n_keys] = score_key(scores[at], at)
            n_ties += scores[at] == threshold
            n_keys += (n_ties <= k) | (scores[at] > threshold)
            lanes &= lanes - 1
    return n_keys


@helper
def prune_terms(work: Workspace, n_terms: int, limit: int, out: SparseRows, row: int) -> None:
    """Append the terms that a search will use to `out` as a row, rarest first.

    Each term has its weight in `work.values` and its `term_key` in `work.keys`. The weights are
    scaled to length 1. Searching for a term costs a step for each training row that has it, so the
    commonest terms are dropped until the rest cost at most `limit`. Dropping stops early at a
    quarter of the squared length, or at a term that is at most twice as common as the weighted
    median. Dense features, such as an encoder's, are therefore all kept.
    """
    keys, values, order = work.keys, work.values, work.order
    argsort(keys, n_terms, order)
    squared_length, cost = 1e-300, 0
    for at in range(n_terms):
        squared_length += np.float64(values[at]) * values[at]
        cost += keys[at] >> 32
    rarer, median = 0.0, 0
    for rank in range(n_terms):
        if rarer < 0.5 * squared_length:
            median = keys[order[rank]] >> 32
        rarer += values[order[rank]] * values[order[rank]]
    skipped = 0.0
    while cost > limit:
        commonest = order[n_terms - 1]
        skipped += values[commonest] * values[commonest]
        if keys[commonest] >> 32 <= 2 * median or skipped > _MAX_SKIPPED * squared_length:
            break
        cost, n_terms = cost - (keys[commonest] >> 32), n_terms - 1

    start, scale = out.indptr[row], 1 / math.sqrt(squared_length)
    for rank in range(n_terms):
        out.indices[start + rank] = keys[order[rank]] & ID_BITS
        out.data[start + rank] = values[order[rank]] * scale
    out.indptr[row + 1] = start + n_terms
