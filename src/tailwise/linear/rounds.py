"""The working-set phase of the block solver, which goes in rounds.

Each round starts with one search that scores all rows for all labels (candidates.py). A label then
either meets its stopping criterion on those scores, or descends on its working set, which is the
rows on or near its margin (working_set.py). In this phase the weights are kept transposed in
`block.scratch_weights`, so that one label's are contiguous and fit the cache.
"""

from __future__ import annotations

import numpy as np

from tailwise.linear.candidates import step_size
from tailwise.linear.working_set import (
    Criterion,
    Progress,
    best_dual,
    descend,
    gram_is_faster,
    is_met,
)
from tailwise.linear.workspace import GRAM_ROWS, MAX_PASSES, Block, Training, WorkingSet
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import LANES, lowest_bit
from tailwise.utils.products import transpose_square

#: A label that has taken so many sweeps is slow.
_SLOW_SWEEPS = 28
#: So many passes over a working set count as one over all rows, and a round has at most so many.
_PASSES_PER_SWEEP, _PASSES_PER_ROUND = 10, 200


@kernel
def ready_to_leave(
    training: Training, labels: np.ndarray, active: int, sweeps: int, ratio: int
) -> int:
    """Return the active labels that a working set would solve faster than sweeps.

    These are the labels for which at most one row in `ratio` is a support vector. The condition is
    relaxed as the sweeps go by, because a slow label holds up its whole block.
    """
    X, leaving = training.X, 0
    ratio = max(8, ratio * 32 // (32 + sweeps))
    for lane in range(LANES):
        n_supports = labels[lane].n_supports
        n_entries = n_supports * len(X.data) // X.n_rows
        is_slow = sweeps >= _SLOW_SWEEPS and gram_is_faster(n_supports, n_entries)
        leaving |= (is_slow or n_supports * ratio <= X.n_rows) << lane
    return leaving & active


@kernel
def list_support_vectors(block: Block, work: WorkingSet, active: int) -> None:
    """Prepare the first round: transpose the weights, and make each active label's support vectors
    and positives its candidates."""
    n_squares = len(block.weights) // LANES
    for at in range(n_squares):
        transpose_square(block.weights, at * LANES, 1, block.scratch_weights, at, n_squares)
    for row in range(len(block.positives)):
        lanes = active & (block.has_dual[row] | block.positives[row])
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            label = block.labels[lane]
            candidate = work.candidates[lane, label.n_candidates]
            candidate.row, candidate.score = row, 0
            label.n_candidates += 1
            label.is_slow = label.passes >= _SLOW_SWEEPS


@kernel
def descend_on_candidates(
    training: Training, block: Block, work: WorkingSet, active: int, searched: bool
) -> tuple[int, int]:
    """Let each active label descend on its candidates.

    Unless they come from a search (`searched`), that is only for a few passes. Return the labels
    that need another round, and those with so many candidates that sweeps suit them better.
    """
    n_rows, tolerance, width = training.X.n_rows, training.tolerance, len(block.weights)
    own_weights, unfinished, too_large = block.scratch_weights.reshape(LANES, width), 0, 0
    while active:
        lane, active = lowest_bit(active), active & (active - 1)
        label = block.labels[lane]
        listed = work.candidates[lane, : label.n_candidates]
        if searched and len(listed) > max(GRAM_ROWS, n_rows // 4):
            too_large |= 1 << lane
            continue
        progress, count = _load_members(training, block, work, lane, listed), len(listed)
        if searched:
            label.passes += 1
            criterion = Criterion(tolerance, 0.15 * tolerance**2, _PASSES_PER_ROUND)
            # The test holds for all rows only if none within the margin was left off the list.
            is_complete = not work.thresholds[lane] > np.float32(-1) - label.bias
            if label.passes >= MAX_PASSES or (is_complete and is_met(criterion, progress, label)):
                continue
            # While the working set still changes, an exact solution on it would be wasted.
            criterion = Criterion(
                max(0.5 * criterion.tolerance, 0.1 * (progress.highest - progress.lowest)),
                max(4 * criterion.gap, 0.03 * progress.gap / progress.dual_sum),
                criterion.passes,
            )
            label.bias -= work.thresholds[lane] - label.margin  # As the search predicted.
        else:  # These passes may cost about as much as the label's share of a search.
            criterion = Criterion(tolerance, 0.03, 2 + n_rows // (LANES * (count + 1)))
        if searched or not label.is_slow:
            seed = label.passes if searched else 0
            passes, count = descend(
                training, work, count, label, own_weights[lane], criterion, seed
            )
            label.passes += searched * passes // _PASSES_PER_SWEEP
        _store_duals(training, block, work.members[:count], lane, listed)
        unfinished |= 1 << lane
    return unfinished, too_large


@inlined
def _load_members(
    training: Training, block: Block, work: WorkingSet, lane: int, listed: np.ndarray
) -> Progress:
    """Make a label's candidates its working set, and return the progress that their scores show."""
    label, progress = block.labels[lane], Progress(0.0, 0.0, 0.0, 0.0)
    for at in range(len(listed)):
        member, row = work.members[at], listed[at].row
        is_positive = block.positives[row] >> lane & 1
        member.row, member.target, member.last_dual = row, 1 if is_positive else -1, 0
        member.ridge = 0.5 / (label.positive_cost if is_positive else training.cost)
        member.dual = block.duals[row, lane] if block.has_dual[row] >> lane & 1 else 0
        _, progress = best_dual(training, member, listed[at].score + label.bias, progress)
    return progress


@inlined
def _store_duals(
    training: Training, block: Block, members: np.ndarray, lane: int, listed: np.ndarray
) -> None:
    """Write a working set's duals back to the block."""
    for at in range(len(listed)):
        block.has_dual[listed[at].row] &= ~(1 << lane)
    step_sizes, push, n_negatives = 1.0, 0.0, 1
    for at in range(len(members)):
        member = members[at]
        if member.dual != 0:
            block.has_dual[member.row] |= 1 << lane
            block.duals[member.row, lane] = member.dual
            step_sizes += step_size(training, member.row)
            if member.target < 0:
                push += member.dual / step_size(training, member.row)
                n_negatives += 1
    label = block.labels[lane]
    # The slack is a share of how far the negatives' duals have pushed their rows.
    label.slack, label.step_sizes = min(0.05, 0.12 * push / n_negatives), step_sizes
