"""Boosted trees, which scikit-learn fits, and which are stored and read as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.utils.csr import read_only
from tailwise.utils.kernels import lean_kernel

#: A leaf has this in place of a feature.
_LEAF = -1


def fit_trees(X: np.ndarray, y: np.ndarray, **settings: Any) -> Part:
    """Fit a `HistGradientBoostingClassifier`, and return arrays with a row of nodes for each tree.

    `numbers` holds a node's threshold or, for a leaf, its value. The first tree is one leaf with
    the initial logit. Unless `y` has both classes, all logits are 0.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # Slow to import.

    trees, start = [], 0.0
    if y.any() and not y.all():
        with threadpool_limits(1, "openmp"):  # Its sums may round differently on more threads.
            booster = HistGradientBoostingClassifier(early_stopping=False, **settings).fit(X, y)
        # Its trees are private, and the only public way to store them is pickle. A test compares
        # our logits with its `decision_function`, so a change in scikit-learn shows up there.
        trees = [tree.nodes for (tree,) in booster._predictors]
        start = booster._baseline_prediction.item()
    shape = 1 + len(trees), max(map(len, trees), default=1)
    features, numbers = np.full(shape, _LEAF, np.int32), np.zeros(shape)
    children = np.zeros((*shape, 2), np.int32)
    numbers[0, 0] = start
    for at, nodes in enumerate(trees, 1):
        used = at, slice(len(nodes))
        features[used] = np.where(nodes["is_leaf"], _LEAF, nodes["feature_idx"])
        numbers[used] = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
        children[used] = np.column_stack([nodes["left"], nodes["right"]])
    return {"features": features, "numbers": numbers, "children": children}


def check_trees(n_features: int, parts: Sequence[Part]) -> None:
    """Check that children come after their parent, so that every walk ends at a leaf."""
    check.count(parts, 1)
    features = check.ids(parts[0], "features", None, None, least=_LEAF, below=n_features)
    check.values(parts[0], "numbers", *features.shape, dtype=np.float64)
    children = check.ids(parts[0], "children", *features.shape, 2, below=features.shape[1])
    ends = (features == _LEAF) | (children.min(axis=2) > np.arange(features.shape[1]))
    check.require(features.size and ends.all(), "its nodes are not those of trees")


def logits(trees: Part, X: np.ndarray) -> np.ndarray:
    """Return the sum of the leaves that each row of `X` reaches."""
    features, children = (read_only(trees[key], np.int32) for key in ("features", "children"))
    numbers, out = read_only(trees["numbers"], np.float64), np.zeros(len(X))
    _add_leaves(features, numbers, children, read_only(X, np.float32), out)
    return out


@lean_kernel
def _add_leaves(
    features: np.ndarray, numbers: np.ndarray, children: np.ndarray, X: np.ndarray, out: np.ndarray
) -> None:
    for tree in range(len(features)):
        for row in range(len(X)):
            node = 0
            while features[tree, node] != _LEAF:
                goes_right = X[row, features[tree, node]] > numbers[tree, node]
                node = children[tree, node, 1] if goes_right else children[tree, node, 0]
            out[row] += numbers[tree, node]
