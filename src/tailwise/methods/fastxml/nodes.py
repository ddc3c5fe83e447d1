"""A node's hyperplane: fitting it to the sides of its rows, and following it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.fastxml import l1_logistic
from tailwise.methods.fastxml.l1_logistic import COORDINATE, ROW, Regression
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.splitmix import random_bits

_TOLERANCE, _MOST_STEPS = 0.01, 10

#: What a node's rows hold of one feature: its entries, and the steepest slope that the loss can
#: have in its weight, in each direction. It is all 0 between nodes.
_TALLY = np.dtype([("count", "u8"), ("steepest", "f8", 2)], align=True)


class Workspace(NamedTuple):
    """One tree's memory. Within a node, rows and features are numbered afresh."""

    regression: Regression
    #: (n_features + 1,): the feature of each column of the regression, and (n_features,).
    features: np.ndarray
    tallies: np.ndarray
    #: (n_rows,), and the random state of the regression.
    spare_rows: np.ndarray
    random: np.ndarray

    @classmethod
    def allocate(cls, X: Csr) -> Workspace:
        n_entries, n_columns = len(X.data) + X.n_rows, X.n_columns + 1
        regression = Regression(
            np.zeros(n_columns + 1, np.uint32),
            np.zeros(n_entries, np.uint32),
            np.zeros(n_entries, np.float32),
            np.zeros(X.n_rows),
            np.zeros(n_columns),
            np.zeros(X.n_rows, ROW),
            np.zeros(n_columns + 1, COORDINATE),
        )
        features, tallies = np.zeros(n_columns, np.uint32), np.zeros(X.n_columns, _TALLY)
        spare_rows, random = np.zeros(X.n_rows, np.uint32), np.zeros(1, np.uint64)
        return cls(regression, features, tallies, spare_rows, random)


@kernel
def separate(
    X: Csr,
    rows: np.ndarray,
    sides: np.ndarray,
    C: float,
    bias: float,
    random: np.ndarray,
    work: Workspace,
) -> tuple[int, np.ndarray, np.ndarray]:
    """Fit a plane to the `sides` of `rows`, in which both sides count alike, and put the rows that
    lie behind it first. Returns how many those are, and the plane's features and weights."""
    problem, n_rows, n_ahead, n_columns = work.regression, len(rows), 0, 0
    for at in range(n_rows):
        n_ahead += np.int64(sides[at])
    if 0 < n_ahead < n_rows:
        for at in range(n_rows):
            problem.costs[at] = C * n_rows / (n_ahead if sides[at] else n_rows - n_ahead)
        n_columns = _gather_columns(X, rows, sides, bias, work)
        work.random[0] = random_bits(random)
        l1_logistic.fit(problem, n_rows, n_columns, _TOLERANCE, _MOST_STEPS, work.random)

    features, weights = np.empty(n_columns, np.int32), np.empty(n_columns, np.float32)
    margins, n_weights = np.zeros(n_rows), 0
    for column in range(n_columns):
        weight = np.float32(problem.weights[column])  # As `route` will see it.
        if weight != 0:
            features[n_weights], weights[n_weights] = work.features[column], weight
            n_weights += 1
            for entry in range(problem.indptr[column], problem.indptr[column + 1]):
                margins[problem.rows[entry]] += np.float64(weight) * problem.values[entry]
    n_behind = n_ahead = 0
    for at in range(n_rows):
        if (margins[at] if sides[at] else -margins[at]) >= 0:
            work.spare_rows[n_ahead], n_ahead = rows[at], n_ahead + 1
        else:
            rows[n_behind], n_behind = rows[at], n_behind + 1
    for at in range(n_ahead):
        rows[n_behind + at] = work.spare_rows[at]
    return n_behind, features[:n_weights].copy(), weights[:n_weights].copy()


@inlined
def _gather_columns(
    X: Csr, rows: np.ndarray, sides: np.ndarray, bias: float, work: Workspace
) -> int:
    """Lay the node's features out for the regression, the constant last, and return their number.
    A feature whose slope can never outweigh the L1 term has the weight 0, and is left out."""
    problem, features, tallies = work.regression, work.features, work.tallies
    n_seen = n_kept = end = 0
    for at in range(len(rows)):
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            tally, value = tallies[X.indices[entry]], X.data[entry]
            features[n_seen] = X.indices[entry]
            n_seen += tally.count == 0
            tally.count += 1
            tally.steepest[np.uint8((value > 0) == sides[at])] += problem.costs[at] * abs(value)
    for seen in range(n_seen):
        tally = tallies[features[seen]]
        is_kept = (tally.steepest[0] > 1) | (tally.steepest[1] > 1)
        features[n_kept], problem.indptr[n_kept] = features[seen], end
        n_kept, end = n_kept + is_kept, end + is_kept * np.int64(tally.count)
        tally.count = is_kept * end  # From here on it is where the column ends, or 0.
        tally.steepest[0] = tally.steepest[1] = 0
    for at in range(len(rows) - 1, -1, -1):
        sign = np.float32(1 if sides[at] else -1)
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            tally = tallies[X.indices[entry]]
            if tally.count:
                tally.count -= 1
                problem.rows[tally.count], problem.values[tally.count] = at, sign * X.data[entry]
        problem.rows[end + at], problem.values[end + at] = at, sign * bias
    for kept in range(n_kept):
        tallies[features[kept]].count = 0
    features[n_kept] = X.n_columns
    problem.indptr[n_kept], problem.indptr[n_kept + 1] = end, end + len(rows)
    return n_kept + 1


@kernel
def route(X: Csr, planes: Csr, children: np.ndarray, roots: np.ndarray, bias: float) -> np.ndarray:
    """The leaf that each row reaches from each root, (n_rows, n_roots)."""
    leaves = np.empty((X.n_rows, len(roots)), np.int32)
    dense = np.zeros(planes.n_columns, np.float32)
    dense[-1] = bias
    for tree in range(len(roots)):
        for row in range(X.n_rows):
            for entry in range(X.indptr[row], X.indptr[row + 1]):
                dense[X.indices[entry]] = X.data[entry]
            node = roots[tree]
            while children[node]:
                margin = 0.0
                for entry in range(planes.indptr[node], planes.indptr[node + 1]):
                    margin += np.float64(planes.data[entry]) * dense[planes.indices[entry]]
                node = children[node] + (margin >= 0)
            leaves[row, tree] = node
            for entry in range(X.indptr[row], X.indptr[row + 1]):
                dense[X.indices[entry]] = 0
    return leaves
