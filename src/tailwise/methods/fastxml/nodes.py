"""Split a tree's nodes by hyperplanes, and follow those."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.fastxml import l1_logistic, ndcg
from tailwise.methods.fastxml.l1_logistic import COORDINATE, ROW, Regression
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.splitmix import random_bits

_TOLERANCE, _MOST_STEPS = 0.01, 10

#: What a node's rows hold of one feature: its entries, and the steepest slope that the loss can
#: have in its weight, in each direction. It is all 0 between nodes.
_TALLY = np.dtype([("count", "i8"), ("steepest", "f8", 2)], align=True)


class Workspace(NamedTuple):
    """One tree's memory. Within a node, rows and features are numbered afresh."""

    regression: Regression
    #: (n_features + 1,): the feature of each column of the regression, and (n_features,).
    features: np.ndarray
    tallies: np.ndarray
    #: (n_rows,) each, and the random state of the regression.
    sides: np.ndarray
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
            np.zeros(n_columns, COORDINATE),
        )
        features, tallies = np.zeros(n_columns, np.uint32), np.zeros(X.n_columns, _TALLY)
        spare_rows, random = np.zeros(X.n_rows, np.uint32), np.zeros(1, np.uint64)
        return cls(regression, features, tallies, np.zeros(X.n_rows, np.uint8), spare_rows, random)


class Tree(NamedTuple):
    """A growing tree. Nodes are split in the order of their making."""

    #: A node's rows are `rows[spans[node, 0] : spans[node, 1]]`.
    rows: np.ndarray
    spans: np.ndarray
    children: np.ndarray
    #: The planes, as the arrays of a CSR matrix.
    indptr: np.ndarray
    features: np.ndarray
    weights: np.ndarray

    @classmethod
    def root(cls, n_rows: int) -> Tree:
        spans, children = np.zeros((2 * n_rows, 2), np.int64), np.zeros(2 * n_rows, np.int32)
        spans[0, 1] = n_rows
        planes = np.zeros(2 * n_rows + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32)
        return cls(np.arange(n_rows, dtype=np.uint32), spans, children, *planes)


class Training(NamedTuple):
    X: Csr
    Y: Csr
    gains: ndcg.Gains
    C: float
    bias: float
    leaf_rows: int


@kernel
def grow(
    training: Training,
    tree: Tree,
    n_done: int,
    n_nodes: int,
    random: np.ndarray,
    of_labels: ndcg.Workspace,
    work: Workspace,
) -> tuple[int, int]:
    """Split nodes until all are done, or the next one's plane might not fit into `tree`. Returns
    the new `n_done` and `n_nodes`."""
    X, Y, gains, C, bias, leaf_rows = training
    while n_done < n_nodes and tree.indptr[n_done] + X.n_columns < len(tree.weights):
        node, n_done = n_done, n_done + 1
        start, end, n_behind = tree.spans[node, 0], tree.spans[node, 1], 0
        if end - start > leaf_rows:
            ndcg.choose_sides(Y, gains, tree.rows[start:end], work.sides, random, of_labels)
            n_columns = _fit_plane(X, tree.rows[start:end], C, bias, random, work)
            n_behind = _divide(tree, node, n_columns, work)
        if 0 < n_behind < end - start:
            tree.children[node], n_nodes = n_nodes, n_nodes + 2
            tree.spans[n_nodes - 2, 0], tree.spans[n_nodes - 1, 1] = start, end
            tree.spans[n_nodes - 2, 1] = tree.spans[n_nodes - 1, 0] = start + n_behind
        else:
            tree.indptr[node + 1] = tree.indptr[node]
    return n_done, n_nodes


@inlined
def _fit_plane(
    X: Csr, rows: np.ndarray, C: float, bias: float, random: np.ndarray, work: Workspace
) -> int:
    """Fit the regression to the rows' sides, both of which count alike. Returns the number of its
    columns, which is 0 if all rows are on one side."""
    problem, sides, n_rows, n_ahead = work.regression, work.sides, len(rows), 0
    for at in range(n_rows):
        n_ahead += sides[at] != 0
    if n_ahead in (0, n_rows):
        return 0
    for at in range(n_rows):
        problem.costs[at] = C * n_rows / (n_ahead if sides[at] else n_rows - n_ahead)
    n_columns = _gather_columns(X, rows, sides, bias, work)
    work.random[0] = random_bits(random)
    l1_logistic.fit(problem, n_rows, n_columns, _TOLERANCE, _MOST_STEPS, work.random)
    return n_columns


@inlined
def _divide(tree: Tree, node: int, n_columns: int, work: Workspace) -> int:
    """Store the node's plane, put the rows behind it first, and return how many those are."""
    problem, rows = work.regression, tree.rows[tree.spans[node, 0] : tree.spans[node, 1]]
    margins, end = problem.costs, tree.indptr[node]
    for at in range(len(rows)):
        margins[at] = 0
    for column in range(n_columns):
        weight = np.float32(problem.weights[column])  # As `route` will see it.
        if weight != 0:
            tree.features[end], tree.weights[end], end = work.features[column], weight, end + 1
            for entry in range(problem.indptr[column], problem.indptr[column + 1]):
                margins[problem.rows[entry]] += np.float64(weight) * problem.values[entry]
    tree.indptr[node + 1], n_behind, n_ahead = end, 0, 0
    for at in range(len(rows)):
        if (margins[at] if work.sides[at] else -margins[at]) >= 0:
            work.spare_rows[n_ahead], n_ahead = rows[at], n_ahead + 1
        else:
            rows[n_behind], n_behind = rows[at], n_behind + 1
    for at in range(n_ahead):
        rows[n_behind + at] = work.spare_rows[at]
    return n_behind


@inlined
def _gather_columns(
    X: Csr, rows: np.ndarray, sides: np.ndarray, bias: float, work: Workspace
) -> int:
    """Lay the node's features out for the regression, the constant last, and return their number.
    A feature whose slope can never outweigh the L1 term has the weight 0, and is left out."""
    problem, features, tallies = work.regression, work.features, work.tallies
    n_seen = n_kept = end = 0
    for at in range(len(rows)):
        cost, side = problem.costs[at], sides[at] != 0
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            tally, value = tallies[X.indices[entry]], X.data[entry]
            features[np.uint64(n_seen)] = X.indices[entry]
            n_seen += tally.count == 0
            tally.count += 1
            tally.steepest[np.uint8((value > 0) == side)] += cost * abs(value)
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
                place = np.uint64(tally.count)
                problem.rows[place], problem.values[place] = at, sign * X.data[entry]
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
