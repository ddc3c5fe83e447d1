"""The arrays that the block solver's kernels share. See docs/developers/solver.md.

A *block* is up to 32 labels that are solved at once. Each has one SIMD lane, so a set of labels is
an integer with one bit for each lane.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES, aligned_zeros, odd_vectors

MAX_PASSES = 1000
#: The most rows in a Gram matrix.
GRAM_ROWS = 1024

#: For annotations: an item of a structured array, whose fields a kernel reads as attributes.
Record: TypeAlias = Any


class Training(NamedTuple):
    """The rows and settings that all labels share."""

    X: Csr
    #: Each row's squared length.
    squared_norms: np.ndarray
    #: The cost of a negative row.
    cost: float
    tolerance: float
    #: The share of each step that the bias takes at once; see `convergence.recentre`.
    bias_rate: float


#: The state of one label.
LABEL = np.dtype(
    [
        ("positive_cost", "f4"),
        ("bias", "f4"),
        ("signed_sum", "f4"),  # Σ target · dual, which equals the bias at the solution.
        ("passes", "i4"),
        ("n_supports", "i4"),  # The number of support vectors in the last sweep.
        # For momentum; see convergence.py.
        ("streak", "i4"),
        ("longest_streak", "i4"),
        ("least_residual", "f4"),
        ("last_bias", "f4"),
        ("last_signed_sum", "f4"),
        ("agreement", "f4"),
        ("residual", "f4"),
        # For working sets; see candidates.py.
        ("slack", "f4"),  # How far beyond the margin a row may yet become a support vector.
        ("step_sizes", "f4"),  # The sum of the step sizes of the bias and the support vectors.
        ("margin", "f4"),  # The score, without the bias, above which a negative is a candidate.
        ("n_candidates", "i4"),
        ("next_filtering", "i8"),  # The number of candidates at which they are next filtered.
        ("is_slow", "?"),  # Whether it has needed many passes, so that a Gram matrix is worthwhile.
    ],
    align=True,
)
#: A row that may be a support vector. Its score lacks the bias. Only a new row has a step size.
CANDIDATE = np.dtype([("row", "u4"), ("score", "f4"), ("step_size", "f4")], align=True)
#: A row of a working set.
MEMBER = np.dtype(
    [
        ("row", "u4"),
        ("target", "f4"),  # 1 or -1
        ("ridge", "f4"),  # 1 / (2 · cost)
        ("dual", "f4"),
        ("gradient", "f4"),  # Before its last step.
        ("last_dual", "f4"),  # One pass ago.
        ("applied_dual", "f4"),  # The dual that the weights hold, while steps use the Gram matrix.
    ],
    align=True,
)


class Block(NamedTuple):
    """The state of the labels that are being solved."""

    #: (32,) of `LABEL`.
    labels: np.ndarray
    #: (n_features, 32) and (n_rows, 32).
    weights: np.ndarray
    duals: np.ndarray
    #: Two more arrays of those sizes. During sweeps they hold the weights and duals of the last
    #: pass, for momentum. During rounds they hold the weights transposed, so that each label's are
    #: contiguous, and the partial scores of a search.
    scratch_weights: np.ndarray
    scratch_rows: np.ndarray
    #: (n_rows,): the labels that a row has, and those for which `duals` holds a value. With the
    #: squared hinge, all other duals are 0.
    positives: np.ndarray
    has_dual: np.ndarray
    #: (n_rows,): the order of a pass.
    order: np.ndarray

    @classmethod
    def allocate(cls, n_rows: int, n_features: int) -> Block:
        padded = odd_vectors(n_features) * LANES
        tables = (aligned_zeros(length, LANES) for length in (padded, n_rows) * 2)
        return cls(np.zeros(LANES, LABEL), *tables, *np.zeros((3, n_rows), np.uint32))


class WorkingSet(NamedTuple):
    """The memory of the working-set phase. Labels use all but the first two arrays in turn."""

    #: (32, n_rows) of `CANDIDATE`, and (32,): each label's candidates, and their lowest score.
    candidates: np.ndarray
    thresholds: np.ndarray
    #: (n_rows,) of `MEMBER`, and the order of a pass over them.
    members: np.ndarray
    order: np.ndarray
    #: The members' inner products and their scores, and (n_features, 32) zeros to compute them in.
    gram: np.ndarray
    scores: np.ndarray
    panel: np.ndarray
    #: For momentum: the weights, or the scores, of one pass ago.
    last: np.ndarray

    @classmethod
    def allocate(cls, n_rows: int, n_features: int) -> WorkingSet:
        return cls(
            np.empty((LANES, n_rows), CANDIDATE),
            np.empty(LANES, np.float32),
            np.empty(n_rows, MEMBER),
            np.zeros(n_rows, np.uint32),
            aligned_zeros(GRAM_ROWS, GRAM_ROWS),
            aligned_zeros(GRAM_ROWS),
            aligned_zeros(n_features, LANES),
            aligned_zeros(max(n_features + 2 * LANES, GRAM_ROWS)),
        )
