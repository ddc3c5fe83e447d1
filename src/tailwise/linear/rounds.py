"""Solve labels apart, in rounds.

In each round, one search scores all rows for all labels. A label then either passes its test on
those scores, or descends on its working set: the rows on or near its margin. Meanwhile each label's
weights lie side by side in `block.spare_weights`, where they fit the cache.
"""

from __future__ import annotations

import numpy as np

from tailwise.linear.candidates import compliance_of
from tailwise.linear.working_set import Goal, Progress, best_dual, descend, gram_pays, has_reached
from tailwise.linear.workspace import GRAM_ROWS, MAX_PASSES, Block, Training, WorkingSet
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import LANES, lowest_bit
from tailwise.utils.products import transpose_square

#: A label that has taken so many sweeps is slow.
_SLOW_SWEEPS = 28
#: So many passes over a working set count as one over all rows, and a round has at most so many.
_PASSES_PER_SWEEP, _PASSES_PER_ROUND = 10, 200


@kernel
def better_apart(training: Training, labels: np.ndarray, live: int, sweeps: int, ratio: int) -> int:
    """The live labels that are solved faster apart. That pays if only one row in `ratio` is a
    support vector, and for more of them as sweeps go by, since a slow label holds up its block."""
    X, leaving = training.X, 0
    ratio = max(8, ratio * 32 // (32 + sweeps))
    for lane in range(LANES):
        n_supports = labels[lane].n_supports
        n_entries = n_supports * len(X.data) // X.n_rows
        is_slow = sweeps >= _SLOW_SWEEPS and gram_pays(n_supports, n_entries)
        leaving |= (is_slow or n_supports * ratio <= X.n_rows) << lane
    return leaving & live


@kernel
def list_support_vectors(block: Block, live: int, candidates: np.ndarray) -> None:
    """Before the first round, give the labels their own weights, and as candidates their support
    vectors and positives."""
    n_squares = len(block.weights) // LANES
    for at in range(n_squares):
        transpose_square(block.weights, at * LANES, 1, block.spare_weights, at, n_squares)
    for row in range(len(block.positives)):
        lanes = live & (block.has_dual[row] | block.positives[row])
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            label = block.labels[lane]
            candidate = candidates[lane, label.n_candidates]
            candidate.row, candidate.score = row, 0
            label.n_candidates += 1
            label.is_slow = label.passes >= _SLOW_SWEEPS


@kernel
def descend_on_candidates(
    training: Training,
    block: Block,
    work: WorkingSet,
    live: int,
    candidates: np.ndarray,
    thresholds: np.ndarray,
    searched: bool,
) -> tuple[int, int]:
    """Give each live label its turn. Before the first search, that is only a few passes. Returns
    the labels that go on, and those with so many candidates that sweeps suit them better."""
    n_rows, tolerance, width = training.X.n_rows, training.tolerance, len(block.weights)
    own_weights, going_on, crowded = block.spare_weights.reshape(LANES, width), 0, 0
    while live:
        lane, live = lowest_bit(live), live & (live - 1)
        label = block.labels[lane]
        listed = candidates[lane, : label.n_candidates]
        if searched and len(listed) > max(GRAM_ROWS, n_rows // 4):
            crowded |= 1 << lane
            continue
        progress, count = _open(training, block, work, lane, listed), len(listed)
        if searched:
            label.passes += 1
            goal = Goal(tolerance, 0.15 * tolerance**2, _PASSES_PER_ROUND)
            # The test holds for all rows only if none within the margin was left off the list.
            is_complete = not thresholds[lane] > np.float32(-1) - label.bias
            if label.passes >= MAX_PASSES or (is_complete and has_reached(goal, progress, label)):
                continue
            # While the set still changes, there is no use in solving for it exactly.
            goal = Goal(
                max(0.5 * goal.tolerance, 0.1 * (progress.highest - progress.lowest)),
                max(4 * goal.gap, 0.03 * progress.gap / progress.dual_sum),
                goal.passes,
            )
            label.bias -= thresholds[lane] - label.margin  # As the search foresaw.
        else:  # These passes may cost about as much as the label's share of a search.
            goal = Goal(tolerance, 0.03, 2 + n_rows // (LANES * (count + 1)))
        if searched or not label.is_slow:
            seed = label.passes if searched else 0
            passes, count = descend(training, work, count, label, own_weights[lane], goal, seed)
            label.passes += searched * passes // _PASSES_PER_SWEEP
        _close(training, block, work.members[:count], lane, listed)
        going_on |= 1 << lane
    return going_on, crowded


@inlined
def _open(
    training: Training, block: Block, work: WorkingSet, lane: int, listed: np.ndarray
) -> Progress:
    """Make a label's candidates its working set. Returns what their scores say of it."""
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
def _close(
    training: Training, block: Block, members: np.ndarray, lane: int, listed: np.ndarray
) -> None:
    """Write a working set's duals back to the block."""
    for at in range(len(listed)):
        block.has_dual[listed[at].row] &= ~(1 << lane)
    compliance, push, n_negatives = 1.0, 0.0, 1
    for at in range(len(members)):
        member = members[at]
        if member.dual != 0:
            block.has_dual[member.row] |= 1 << lane
            block.duals[member.row, lane] = member.dual
            compliance += compliance_of(training, member.row)
            if member.target < 0:
                push += member.dual / compliance_of(training, member.row)
                n_negatives += 1
    label = block.labels[lane]
    # The slack is a share of how far the negatives' duals have pushed their rows.
    label.slack, label.compliance = min(0.05, 0.12 * push / n_negatives), compliance
