"""Dual coordinate descent for one label, on a working set of rows, which are its *members*.

A step normally reads and changes the label's weights. If many passes are needed, the members' Gram
matrix is computed, and a step then changes only their scores, with one dense loop.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.linear import convergence
from tailwise.linear.workspace import GRAM_ROWS, Record, Training, WorkingSet
from tailwise.utils import products
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import Scalar, helper, inlined
from tailwise.utils.lanes import CACHE_LINE, LANES, load, prefetch, store, zeros


class Progress(NamedTuple):
    """How far a label is from its solution."""

    #: The extreme projected gradients.
    highest: Scalar
    lowest: Scalar
    dual_sum: Scalar
    #: The gradients' part of the duality gap. No cost counts for more than 10 / squared length.
    gap: float


class Criterion(NamedTuple):
    """When to stop passing over a working set."""

    tolerance: float
    #: The most `Progress.gap`, as a share of the sum of the duals.
    gap: float
    passes: int


@inlined
def is_met(criterion: Criterion, progress: Progress, label: Record) -> bool:
    spread = progress.highest - progress.lowest
    converged = convergence.has_converged(label, criterion.tolerance, spread, progress.dual_sum)
    return converged and not progress.gap > criterion.gap * progress.dual_sum


@inlined
def best_dual(
    training: Training, member: Record, score: np.float32, progress: Progress
) -> tuple[np.float32, Progress]:
    """Return the best dual for a member with this score, and the progress including this member."""
    zero, one = np.float32(0), np.float32(1)
    curvature = training.squared_norms[member.row] + np.float32(training.bias_rate)
    gradient = member.gradient = member.target * score + (member.dual * member.ridge - one)
    projected = gradient if (member.dual != 0) | (gradient < 0) else zero
    dual = max(member.dual - gradient * (one / (curvature + member.ridge)), zero)
    return dual, Progress(
        max(progress.highest, projected),
        min(progress.lowest, projected),
        progress.dual_sum + dual,
        progress.gap + projected * projected / (2 * member.ridge + 0.1 * curvature),
    )


@inlined
def gram_is_faster(n_rows: int, n_entries: int) -> bool:
    """Whether a dense step among so many rows is faster than a sparse one."""
    return n_rows <= GRAM_ROWS and n_rows * n_rows <= 12 * (n_entries + 16 * n_rows)


@helper
def descend(
    training: Training,
    work: WorkingSet,
    count: int,
    label: Record,
    weights: np.ndarray,
    criterion: Criterion,
    seed: int,
) -> tuple[int, int]:
    """Pass over the first `count` members until the criterion is met.

    Return the number of passes, and the number of members that are left after shrinking. The Gram
    matrix is computed once the passes have cost as much as it does, or at once for a label that is
    known to be slow.
    """
    X, members, has_gram, passes = training.X, work.members, False, 0
    convergence.reset_momentum(label)
    while True:
        passes += 1
        convergence.shuffle(work.order, count, seed << 32 | passes)
        progress = _pass_over(training, work, count, label, weights, has_gram)
        if passes >= criterion.passes or is_met(criterion, progress, label):
            break
        # The rows' common mean also slows the bias, so its first moves are made longer.
        is_plain = passes < convergence.PLAIN_PASSES
        convergence.recentre(label, training.bias_rate * (1.8 if is_plain else 1))
        if not has_gram:
            count, n_entries = _shrink(X, members, count, label.slack)
            if (label.is_slow or passes >= 5 + count // 64) and gram_is_faster(count, n_entries):
                _fill_gram(X, work, count, weights)
                convergence.reset_momentum(label)
                has_gram = label.is_slow = True
        if not is_plain:
            scores = work.scores[: _n_vectors(count) * LANES]
            _apply_momentum(work, count, label, scores if has_gram else weights)
    for at in range(count if has_gram else 0):
        member = members[at]
        if member.dual != member.applied_dual:
            step = member.target * (member.dual - member.applied_dual)
            products.add_to_vector(X, member.row, step, weights)
    return passes, count


@inlined
def _pass_over(
    training: Training,
    work: WorkingSet,
    count: int,
    label: Record,
    weights: np.ndarray,
    has_gram: bool,
) -> Progress:
    """Take one coordinate step for each member, in the order `work.order`."""
    X, members, n_vectors = training.X, work.members, _n_vectors(count)
    bias, signed_sum, bias_rate = label.bias, label.signed_sum, np.float32(training.bias_rate)
    progress, agreement = Progress(0.0, 0.0, 0.0, 0.0), 0.0
    for turn in range(count):
        at = work.order[turn]
        member = members[at]
        if has_gram:
            score = work.scores[at]
        else:
            coming = members[work.order[min(turn + 2, count - 1)]]
            score = _score(X, member.row, weights, coming.row)
        dual, progress = best_dual(training, member, score + bias, progress)
        if dual == member.dual:
            continue
        change = dual - member.dual
        agreement += change * (member.dual - member.last_dual + convergence.CREDIT * change)
        member.dual, step = dual, member.target * change
        bias, signed_sum = bias + bias_rate * step, signed_sum + step
        if has_gram:
            for vector in range(n_vectors):
                products_with_row = load(work.gram, at * n_vectors + vector)
                store(work.scores, vector, load(work.scores, vector) + step * products_with_row)
        else:
            products.add_to_vector(X, member.row, step, weights)
    label.bias, label.signed_sum = bias, signed_sum
    label.agreement, label.residual = agreement, progress.gap
    return progress


@inlined
def _score(X: Csr, row: int, weights: np.ndarray, coming: int) -> np.float32:
    """`X[row] @ weights`, in four independent sums that the CPU can overlap. It also prefetches the
    row `coming`."""
    for at in range(X.indptr[coming], X.indptr[coming + 1], CACHE_LINE):
        prefetch(X.indices, at)
        prefetch(X.data, at)
    columns, values = X.indices[X.indptr[row] :], X.data[X.indptr[row] :]
    length = np.int64(X.indptr[row + 1] - X.indptr[row])
    a = b = c = d = np.float32(0)
    for quarter in range(length // 4):
        first = np.uint32(4 * quarter)
        a += values[first] * weights[columns[first]]
        b += values[first + 1] * weights[columns[first + 1]]
        c += values[first + 2] * weights[columns[first + 2]]
        d += values[first + 3] * weights[columns[first + 3]]
    for rest in range(length & -4, length):
        a += values[rest] * weights[columns[rest]]
    return (a + b) + (c + d)


@inlined
def _shrink(X: Csr, members: np.ndarray, count: int, slack: float) -> tuple[int, int]:
    """Drop the members that lie well beyond the margin, as liblinear's shrinking does. Return the
    number of members left, and of their entries."""
    kept = n_entries = 0
    for at in range(count):
        member = members[at]
        stays = (member.dual != 0) | (member.last_dual != 0) | (member.gradient < slack)
        n_entries += stays * np.int64(X.indptr[member.row + 1] - X.indptr[member.row])
        members[kept] = member
        kept += stays
    return kept, n_entries


@helper
def _fill_gram(X: Csr, work: WorkingSet, count: int, weights: np.ndarray) -> None:
    """Compute the members' inner products and scores. The rows of 32 members at a time are laid
    out as a panel, which the members from there on multiply. The rest is symmetric."""
    members, gram, stride = work.members, work.gram, _n_vectors(count)
    for vector in range(stride):
        first, end = vector * LANES, min(vector * LANES + LANES, count)
        for at in range(first, end):
            products.add_to_column(X, members[at].row, 1.0, work.panel, at - first)
        for at in range(first, count):
            inner = products.row_times_panel(X, members[at].row, work.panel, zeros(LANES), 0)
            store(gram, at * stride + vector, inner)
        for at in range(first, end):
            products.clear_in_column(X, members[at].row, work.panel, at - first)
        for later in range(vector + 1, stride):
            below, beside = later * LANES * stride + vector, first * stride + later
            products.transpose_square(gram, below, stride, gram, beside, stride)
        store(work.scores, vector, zeros(LANES))
    for at in range(count):
        work.scores[at] = products.row_times_vector(X, members[at].row, weights)
        members[at].applied_dual = members[at].dual


@inlined
def _apply_momentum(work: WorkingSet, count: int, label: Record, values: np.ndarray) -> None:
    """Extrapolate the duals, and with them the weights or scores in `values`. The next pass
    corrects any dual that falls below 0."""
    share = np.float32(convergence.next_momentum(label))
    convergence.extrapolate(values, work.last, zeros(LANES) + share, len(values) // LANES)
    for at in range(count):
        member = work.members[at]
        move = share * (member.dual - member.last_dual)
        member.last_dual = member.dual
        member.dual += move


@inlined
def _n_vectors(count: int) -> int:
    return (count + LANES - 1) // LANES
