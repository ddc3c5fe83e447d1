"""Grow one tree, check a stored one, and send rows down it.

A tree is a part with three entries:

- `planes`: a sparse row of weights for each node, with the constant feature's weight last;
- `children`: the node for rows behind the plane, whose successor takes the others; 0 in a leaf;
- `leaf_of_row`: the leaf of each training row. With the training labels, which a forest stores
  once, this gives every leaf's scores in a fraction of the room that they would take.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.data.dataset import Rows
from tailwise.methods.fastxml import ndcg, nodes
from tailwise.utils.csr import Csr


class Grower:
    """The training rows and settings that the trees of a forest share.

    Without `label_weights` a split serves nDCG, as in FastXML. With them it serves the weighted
    DCG, as in PfastreXML.
    """

    def __init__(
        self, train: Rows, label_weights: np.ndarray | None, C: float, bias: float, leaf_rows: int
    ) -> None:
        discounts = 1 / np.log2(2 + np.arange(train.Y.shape[1]))
        row_weights = np.ones(len(train))
        if label_weights is None:
            label_weights = np.ones(train.Y.shape[1])
            best_gains = np.append(1, np.cumsum(discounts))[np.diff(train.Y.indptr)]
            row_weights = np.rint(2**24 / best_gains) / 2**24  # Rounded, so that sums are exact.
        gains = ndcg.Gains(row_weights, *np.array([label_weights, discounts], np.float32))
        settings = float(C), float(bias), int(min(leaf_rows, len(train)))
        self._training = nodes.Training(Csr.of(train.X), Csr.of(train.Y), gains, *settings)

    def grow(self, seed: int, index: int) -> Part:
        """The forest's tree number `index`."""
        X, Y = self._training.X, self._training.Y
        random = np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)
        workspaces = ndcg.Workspace.allocate(Y), nodes.Workspace.allocate(X)
        tree, n_done, n_nodes = nodes.Tree.root(X.n_rows), 0, 1
        while n_done < n_nodes:
            size = 2 * (len(tree.weights) + X.n_columns + X.n_rows)
            features, weights = np.resize(tree.features, size), np.resize(tree.weights, size)
            tree = tree._replace(features=features, weights=weights)
            n_done, n_nodes = nodes.grow(self._training, tree, n_done, n_nodes, random, *workspaces)
        leaves = np.flatnonzero(tree.children[:n_nodes] == 0)
        leaves = leaves[np.argsort(tree.spans[leaves, 0])]
        leaf_of_row = np.empty(X.n_rows, np.min_scalar_type(n_nodes))
        leaf_of_row[tree.rows] = np.repeat(leaves, np.diff(tree.spans[leaves]).ravel())
        indptr = tree.indptr[: n_nodes + 1].astype(np.int32)
        planes = tree.weights[: indptr[-1]].copy(), tree.features[: indptr[-1]].copy(), indptr
        return {
            "planes": sparse.csr_array(planes, (n_nodes, X.n_columns + 1)),
            "children": tree.children[:n_nodes].copy(),
            "leaf_of_row": leaf_of_row,
        }


def check_tree(tree: Part, n_rows: int, width: int) -> None:
    """Every path must lead down to a leaf, and the training rows must lie in just the leaves."""
    n_nodes = check.matrix(tree, "planes", None, width + 1).shape[0]
    children = check.values(tree, "children", n_nodes, dtype=np.int32)
    inner = np.flatnonzero(children)
    downwards = (inner < children[inner]) & (children[inner] < n_nodes - 1)
    check.require(downwards.all(), "its nodes do not form a tree")
    sizes = np.bincount(check.ids(tree, "leaf_of_row", n_rows, below=n_nodes), minlength=n_nodes)
    check.require(np.array_equal(sizes > 0, children == 0), "its rows do not lie in its leaves")


class Planes(NamedTuple):
    """Some trees, with their nodes numbered through."""

    planes: Csr
    children: np.ndarray
    roots: np.ndarray
    #: The number of the first root among the nodes of the whole forest.
    first_node: int

    @classmethod
    def of(cls, trees: Sequence[Part], first_node: int) -> Planes:
        roots = np.cumsum([0, *(len(tree["children"]) for tree in trees[:-1])])
        children = [
            np.where(tree["children"], root + tree["children"], 0)
            for root, tree in zip(roots, trees, strict=True)
        ]
        planes = sparse.vstack([tree["planes"] for tree in trees], "csr")
        return cls(Csr.of(planes), np.concatenate(children), roots, first_node)

    def leaves(self, X: Csr, bias: float) -> np.ndarray:
        """The leaf that each row reaches in each tree, (n_rows, n_trees)."""
        return nodes.route(X, self.planes, self.children, self.roots, float(bias)) + self.first_node
