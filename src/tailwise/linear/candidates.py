"""Search all rows for the next working sets of a block's labels.

Far more negatives may lie within a label's margin than will stay there, because each one that
becomes a support vector lowers the bias for all. So a label takes only the rows whose score is
above a *threshold*, which predicts how far the bias will fall.

The prediction treats the rows as orthogonal. A row's *step size* is how far its dual moves for each
unit of gradient, so a new row's dual will be its step size times (score − threshold). The threshold
is the value at which the bias and the present support vectors balance those duals. If it is
computed from any wrong set of new rows it is too low, so it can be raised as the rows arrive.
"""

from __future__ import annotations

import numpy as np

from tailwise.linear.workspace import Block, Record, Training, WorkingSet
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
def step_size(training: Training, row: int) -> float:
    return 1 / (training.squared_norms[row] + training.bias_rate + 0.5 / training.cost)


@kernel
def find_candidates(
    training: Training, strips: Csr, block: Block, work: WorkingSet, active: int
) -> None:
    """List in `work` each active label's positives, support vectors and rows above its threshold.

    `strips` is X, or X cut into strips of features that are stacked vertically.
    """
    n_rows, candidates, thresholds = training.X.n_rows, work.candidates, work.thresholds
    for lane in range(LANES):
        label = block.labels[lane]
        thresholds[lane] = label.margin = -1 - label.bias - label.slack
        label.n_candidates = label.next_filtering = 0
    last = _score_earlier_strips(strips, block, n_rows)
    for row in range(n_rows):
        if last:
            scores, ahead = load(block.scratch_rows, row), 0
        else:
            scores, ahead = zeros(LANES), products.straight_ahead(strips, row)
        scores = products.row_times_panel(strips, last + row, block.weights, scores, ahead)
        known = block.has_dual[row] | block.positives[row]
        lanes = active & (known | to_bits(scores > load(thresholds, 0)))
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            label = block.labels[lane]
            candidate = candidates[lane, label.n_candidates]
            candidate.row, candidate.score = row, get_lane(scores, lane)
            candidate.step_size = 0 if known >> lane & 1 else step_size(training, row)
            label.n_candidates += 1
            if label.n_candidates > label.next_filtering:
                thresholds[lane] = _filter(label, candidates[lane], thresholds[lane])
    for lane in range(LANES):
        thresholds[lane] = _filter(block.labels[lane], candidates[lane], thresholds[lane])


@inlined
def _score_earlier_strips(strips: Csr, block: Block, n_rows: int) -> int:
    """Transpose the labels' weights back into `block.weights`, a strip at a time, and sum the
    scores of all strips but the last in `scratch_rows`. Return where the last strip starts."""
    last, n_squares = strips.n_rows - n_rows, len(block.weights) // LANES
    for first in range(0, strips.n_rows, n_rows):
        start = first // n_rows * STRIP_WIDTH // LANES
        for at in range(start, n_squares if first == last else start + STRIP_WIDTH // LANES):
            products.transpose_square(
                block.scratch_weights, at, n_squares, block.weights, at * LANES, 1
            )
        for row in range(0 if first == last else n_rows):
            for at in range(strips.indptr[first + row], strips.indptr[first + row + 1], CACHE_LINE):
                prefetch(strips.indices, at + _ENTRIES_AHEAD)
                prefetch(strips.data, at + _ENTRIES_AHEAD)
            sums = load(block.scratch_rows, row) if first else zeros(LANES)
            sums = products.row_times_panel(strips, first + row, block.weights, sums, 0)
            store(block.scratch_rows, row, sums)
    return last


@helper
def _filter(label: Record, candidates: np.ndarray, threshold: np.float32) -> np.float32:
    """Drop the new rows that are below the label's threshold, raise the threshold accordingly, and
    repeat until few rows are dropped. Return the threshold."""
    is_first = True
    while True:
        excess, step_sizes = 0.0, np.float64(label.step_sizes)
        count, kept = label.n_candidates, 0
        for at in range(count):
            candidate = candidates[at]
            is_above = candidate.score >= threshold  # Rounding must not drop the highest.
            excess += is_above * candidate.step_size * (np.float64(candidate.score) - label.margin)
            step_sizes += is_above * candidate.step_size
            candidates[kept] = candidate
            kept += is_above | (candidate.step_size == 0)
        label.n_candidates, label.next_filtering = kept, 2 * kept + 256
        if not is_first and count - kept <= count // 8:
            return threshold
        threshold, is_first = max(threshold, np.float32(label.margin + excess / step_sizes)), False
