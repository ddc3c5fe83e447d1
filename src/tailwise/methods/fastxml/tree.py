"""Grow one tree, and send rows down it.

A node is split in three steps. Its rows are divided into two sides (ndcg.py), an L1-regularised
logistic regression learns to tell the sides apart (l1_logistic.py), and the rows go left or right
by its sign. If a side or a child is empty, the node is a leaf. A tree is stored as three arrays:

- `planes` has a sparse row of weights for each node, with the constant feature's weight last.
- `children` has each node's left child, or 0 in a leaf. The right child is the next node, and takes
  the rows whose margin is at least 0.
- `leaf_of_row` has the leaf of each training row. With the training labels, which a forest stores
  once, this gives every leaf's scores in a fraction of the space that they would take.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.methods.fastxml import l1_logistic, ndcg
from tailwise.methods.fastxml.l1_logistic import Regression
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import allocating, kernel
from tailwise.utils.splitmix import random_bits

_TOLERANCE, _MOST_STEPS = 0.01, 10

#: A feature's entries in a node, and the steepest slope that the loss can have in its weight, in
#: each direction. It is all 0 between nodes.
_TALLY = np.dtype([("count", "i8"), ("steepest", "f8", 2)], align=True)


class Training(NamedTuple):
    """The training rows and settings that the trees of a forest share."""

    X: Csr
    Y: Csr
    gains: ndcg.Gains
    C: float
    bias: float
    leaf_rows: int


def grow_tree(training: Training, seed: int, index: int) -> dict[str, Any]:
    """Grow the forest's tree number `index`, and return its three arrays."""
    random = np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)
    planes, children, leaf_of_row = _grow(training, random)
    return {
        "planes": sparse.csr_array(planes, (len(children), training.X.n_columns + 1)),
        "children": children.copy(),
        "leaf_of_row": leaf_of_row.astype(np.min_scalar_type(len(children))),
    }


@kernel
def _grow(training: Training, random: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """Split the nodes breadth first. The planes are returned as the arrays of a CSR matrix."""
    X, Y, gains, C, bias, leaf_rows = training
    label_numbers, tallies = np.zeros(Y.n_columns, np.uint32), np.zeros(X.n_columns, _TALLY)
    leaf_of_row, seed = np.zeros(X.n_rows, np.uint32), np.empty(1, np.uint64)
    rows_of_node = [np.arange(X.n_rows, dtype=np.uint32)]
    children, indptr = np.zeros(2 * X.n_rows, np.int32), [np.int32(0)]
    indices, data = [np.int32(x) for x in range(0)], [np.float32(x) for x in range(0)]  # Typed.
    for node, rows in enumerate(rows_of_node):
        n_left = 0
        if len(rows) > leaf_rows:
            sides = ndcg.choose_sides(Y, gains, rows, random, label_numbers)
            if 0 < sides.sum() < len(rows):
                problem, features = _regression(X, rows, sides, C, bias, tallies)
                seed[0] = random_bits(random)
                weights = l1_logistic.fit(problem, _TOLERANCE, _MOST_STEPS, seed)
                n_left = _partition(rows, sides, problem, weights)
        if 0 < n_left < len(rows):
            children[node] = len(rows_of_node)
            rows_of_node.append(rows[:n_left])
            rows_of_node.append(rows[n_left:])
            for column in range(len(weights)):
                if np.float32(weights[column]) != 0:
                    indices.append(np.int32(features[column]))
                    data.append(np.float32(weights[column]))
        else:
            for row in rows:
                leaf_of_row[row] = node
        indptr.append(np.int32(len(data)))
    planes = np.array(data), np.array(indices), np.array(indptr)
    return planes, children[: len(rows_of_node)], leaf_of_row


@allocating
def _regression(
    X: Csr, rows: np.ndarray, sides: np.ndarray, C: float, bias: float, tallies: np.ndarray
) -> tuple[Regression, np.ndarray]:
    """Return the regression that predicts the rows' sides, and the feature of each of its columns.

    Both sides have the same total cost, and the constant feature comes last. A feature is left out
    if its slope can never outweigh the L1 term, because its weight would be 0.
    """
    n_rows, n_right, size = len(rows), np.int64(sides.sum()), ndcg.count_entries(X, rows)
    features, costs = np.empty(size + 1, np.uint32), np.empty(n_rows)
    n_seen = n_kept = end = 0
    for at in range(n_rows):
        side = sides[at] != 0
        cost = costs[at] = C * n_rows / (n_right if side else n_rows - n_right)
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            tally, value = tallies[X.indices[entry]], X.data[entry]
            features[np.uint64(n_seen)] = X.indices[entry]
            n_seen += tally.count == 0
            tally.count += 1
            tally.steepest[np.uint8((value > 0) == side)] += cost * abs(value)
    indptr = np.empty(n_seen + 2, np.uint32)
    for seen in range(n_seen):
        tally = tallies[features[seen]]
        is_kept = (tally.steepest[0] > 1) | (tally.steepest[1] > 1)
        features[n_kept], indptr[n_kept] = features[seen], end
        n_kept, end = n_kept + is_kept, end + is_kept * np.int64(tally.count)
        tally.count = is_kept * end  # From here on it is where the column ends, or 0.
        tally.steepest[0] = tally.steepest[1] = 0
    indices, values = np.empty(end + n_rows, np.uint32), np.empty(end + n_rows, np.float32)
    for at in range(n_rows - 1, -1, -1):
        sign = np.float32(1 if sides[at] else -1)
        for entry in range(X.indptr[rows[at]], X.indptr[rows[at] + 1]):
            tally = tallies[X.indices[entry]]
            if tally.count:
                tally.count -= 1
                place = np.uint64(tally.count)
                indices[place], values[place] = at, sign * X.data[entry]
        indices[end + at], values[end + at] = at, sign * bias
    for kept in range(n_kept):
        tallies[features[kept]].count = 0
    features[n_kept], indptr[n_kept], indptr[n_kept + 1] = X.n_columns, end, end + n_rows
    return Regression(indptr[: n_kept + 2], indices, values, costs), features


@allocating
def _partition(
    rows: np.ndarray, sides: np.ndarray, problem: Regression, weights: np.ndarray
) -> int:
    """Move the rows that the plane sends left to the front of `rows`, and return their number."""
    margins, right = np.zeros(len(rows)), np.empty(len(rows), np.uint32)
    for column in range(len(weights)):
        weight = np.float32(weights[column])  # As `route` will see it.
        if weight != 0:
            for entry in range(problem.indptr[column], problem.indptr[column + 1]):
                margins[problem.rows[entry]] += np.float64(weight) * problem.values[entry]
    n_left = n_right = 0
    for at in range(len(rows)):
        if (margins[at] if sides[at] else -margins[at]) >= 0:
            right[n_right], n_right = rows[at], n_right + 1
        else:
            rows[n_left], n_left = rows[at], n_left + 1
    for at in range(n_right):
        rows[n_left + at] = right[at]
    return n_left


class Trees(NamedTuple):
    """Several trees in one set of arrays, with their nodes numbered consecutively."""

    planes: Csr
    children: np.ndarray
    roots: np.ndarray
    #: The number of the first root among the nodes of the whole forest.
    first_node: int

    @classmethod
    def of(cls, trees: Sequence[dict[str, Any]], first_node: int) -> Trees:
        roots = np.cumsum([0, *(len(tree["children"]) for tree in trees[:-1])])
        children = [
            np.where(tree["children"], root + tree["children"], 0)
            for root, tree in zip(roots, trees, strict=True)
        ]
        planes = sparse.vstack([tree["planes"] for tree in trees], "csr")
        return cls(Csr.of(planes), np.concatenate(children), roots, first_node)


@kernel
def route(X: Csr, trees: Trees, bias: float) -> np.ndarray:
    """The leaf that each row reaches in each tree, (n_rows, n_trees), numbered in the forest."""
    planes, children, roots, first_node = trees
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
            leaves[row, tree] = first_node + node
            for entry in range(X.indptr[row], X.indptr[row + 1]):
                dense[X.indices[entry]] = 0
    return leaves
