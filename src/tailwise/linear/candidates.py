"""Search all rows for those that may be support vectors, for a block of labels at once.

Far more negatives may lie within the margin than will stay there, since those that get a dual
lower the bias for all. To foresee by how much, rows are taken for orthogonal. A row's *compliance*
is how far its dual moves for each unit of its gradient. A new row gets the dual compliance ·
(score − threshold), and the threshold rises until the bias and the present support vectors, which
have a compliance of their own, yield as much. Any other choice of new rows than the right one puts
the threshold too low, so it can be raised as the rows come.
"""

from __future__ import annotations

import numpy as np

from tailwise.linear.workspace import Block, Record, Training
from tailwise.utils import products
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import helper, inlined, kernel
from tailwise.utils.lanes import (
    CACHE_LINE,
    LANES,
    get_lane,
    load,
    lowest_bit,
    prefetch,
    store,
    to_bits,
    zeros,
)

#: The features in a strip, whose weights fit the cache. It is a multiple of `LANES`.
STRIP_WIDTH = 4096
_ENTRIES_AHEAD = 256


@inlined
def compliance_of(training: Training, row: int) -> float:
    return 1 / (training.squared_norms[row] + training.bias_rate + 0.5 / training.cost)


@kernel
def find_candidates(
    training: Training,
    strips: Csr,
    block: Block,
    live: int,
    candidates: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """List each live label's positives, its support vectors and the rows above its threshold.

    `strips` is X, or X cut into strips of features that stand one below the other. `candidates`
    is (32, n_rows) of `CANDIDATE`, and `thresholds` is (32,). Both are written.
    """
    n_rows = training.X.n_rows
    for lane in range(LANES):
        label = block.labels[lane]
        thresholds[lane] = label.margin = -1 - label.bias - label.slack
        label.n_candidates = label.next_narrowing = 0
    last = _score_earlier_strips(strips, block, n_rows)
    for row in range(n_rows):
        if last:
            scores, ahead = load(block.spare_rows, row), 0
        else:
            scores, ahead = zeros(LANES), products.straight_ahead(strips, row)
        scores = products.row_times_panel(strips, last + row, block.weights, scores, ahead)
        known = block.has_dual[row] | block.positives[row]
        lanes = live & (known | to_bits(scores > load(thresholds, 0)))
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            label = block.labels[lane]
            candidate = candidates[lane, label.n_candidates]
            candidate.row, candidate.score = row, get_lane(scores, lane)
            candidate.compliance = 0 if known >> lane & 1 else compliance_of(training, row)
            label.n_candidates += 1
            if label.n_candidates > label.next_narrowing:
                thresholds[lane] = _narrow(label, candidates[lane], thresholds[lane])
    for lane in range(LANES):
        thresholds[lane] = _narrow(block.labels[lane], candidates[lane], thresholds[lane])


@inlined
def _score_earlier_strips(strips: Csr, block: Block, n_rows: int) -> int:
    """Bring the labels' own weights into the block's table, a strip at a time, and sum the scores
    of all strips but the last in `spare_rows`. Returns the first row of the last strip."""
    last, n_squares = strips.n_rows - n_rows, len(block.weights) // LANES
    for first in range(0, strips.n_rows, n_rows):
        start = first // n_rows * STRIP_WIDTH // LANES
        for at in range(start, n_squares if first == last else start + STRIP_WIDTH // LANES):
            products.transpose_square(
                block.spare_weights, at, n_squares, block.weights, at * LANES, 1
            )
        for row in range(0 if first == last else n_rows):
            for at in range(strips.indptr[first + row], strips.indptr[first + row + 1], CACHE_LINE):
                prefetch(strips.indices, at + _ENTRIES_AHEAD)
                prefetch(strips.data, at + _ENTRIES_AHEAD)
            sums = load(block.spare_rows, row) if first else zeros(LANES)
            sums = products.row_times_panel(strips, first + row, block.weights, sums, 0)
            store(block.spare_rows, row, sums)
    return last


@helper
def _narrow(label: Record, candidates: np.ndarray, threshold: np.float32) -> np.float32:
    """Drop the new rows that a label's threshold has overtaken, which raises it, until few are
    left to drop. Returns the threshold."""
    is_first = True
    while True:
        excess, compliance = 0.0, np.float64(label.compliance)
        count, kept = label.n_candidates, 0
        for at in range(count):
            candidate = candidates[at]
            is_above = candidate.score >= threshold  # So rounding never drops the highest.
            excess += is_above * candidate.compliance * (np.float64(candidate.score) - label.margin)
            compliance += is_above * candidate.compliance
            candidates[kept] = candidate
            kept += is_above | (candidate.compliance == 0)
        label.n_candidates, label.next_narrowing = kept, 2 * kept + 256
        if not is_first and count - kept <= count // 8:
            return threshold
        threshold, is_first = max(threshold, np.float32(label.margin + excess / compliance)), False
