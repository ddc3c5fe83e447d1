"""The FastXML estimator, and the forest that it shares with PfastreXML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from math import log2

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.neighbours import links
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.methods.fastxml.ndcg import Gains
from tailwise.methods.fastxml.tree import Training, Trees, grow_tree, route
from tailwise.ranking import Block
from tailwise.utils.blocks import cached_row_slices, slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product

#: So many trees are in memory at a time, if the model is not kept there.
_TREES_PER_PIECE = 10


class Forest(Estimator):
    """The settings, training and leaf scores that FastXML and PfastreXML have in common."""

    features: str = setting("raw", choices=WEIGHTINGS, searchable=False)
    trees: int = setting(50, at_least=1, at_most=MOST_REPEATS)
    C: float = setting(1.0, above=0)
    bias: float = setting(1.0, at_least=0)
    leaf_rows: int = setting(10, at_least=1)
    leaf_labels: int | None = setting(100, at_least=1, optional=True)

    own_features = True
    uses_blas = False

    def _label_weights(self, Y: sparse.csr_array) -> np.ndarray | None:
        """The weight of each label in splits and leaves, or None if all count alike."""
        return None

    def stages(self) -> list[Stage]:
        return [Stage("trees", self._tree_tasks, self._tree_cost, check=self._check_trees)]

    def _tree_tasks(self, train: Rows) -> list[Task]:
        X, Y, leaf_rows = Csr.of(train.X), Csr.of(train.Y), int(min(self.leaf_rows, len(train)))
        gains = _gains(train.Y, self._label_weights(train.Y))
        training = Training(X, Y, gains, float(self.C), float(self.bias), leaf_rows)
        trees = (partial(grow_tree, training, self.random_state, at) for at in range(self.trees))
        return [lambda: {"Y": train.Y.astype(np.uint8), "weights": gains.label_weights}, *trees]

    def _check_trees(self, parts: Sequence[Part]) -> None:
        check.count(parts, 1 + self.trees)
        labels = parts[0]
        n_rows = check.training_labels(labels, "Y", self.counts, np.uint8).shape[0]
        weights = check.values(labels, "weights", len(self.counts))
        check.require(np.all(weights > 0), "a label's weight is not positive")
        for index in range(1, len(parts)):
            _check_tree(parts[index], n_rows, self.width)

    def _tree_cost(self, size: Size) -> Cost:
        depth = log2(2 + size.rows / self.leaf_rows)
        seconds = self.trees * depth * (size.nonzeros * 6e-8 + size.positives * 8e-8)
        entries = 20 * size.nonzeros + 10 * size.positives
        megabytes = (entries + 200 * size.rows + 150 * (size.features + size.labels)) / 1e6
        return Cost(seconds, megabytes, self.trees)

    def ranking_cost(self, size: Size) -> Cost:
        per_leaf = min(self.leaf_rows * size.positives / size.rows, size.labels)
        leaves = self.trees * size.test_rows * (per_leaf * 1e-7 + size.nonzeros / size.rows * 2e-7)
        held = self.trees * (size.positives + size.test_rows)
        return Cost(leaves + size.test_rows * size.labels * 3e-9, 200 + held * 24 / 1e6)

    def prepare(self) -> sparse.csr_array:
        """The scores of the nodes of all trees, (n_nodes, n_labels). Only leaves have any."""
        labels, trees = self.parts_["trees"][0], self.parts_["trees"][1:]
        Y = labels["Y"].astype(np.float32)
        of_tree = partial(_leaf_scores, Y, labels["weights"], self.leaf_labels)
        return sparse.vstack(list(thread_map(of_tree, trees, self.threads)), "csr")

    def _leaf_shares(self, X: Csr, labels: np.ndarray) -> Csr:
        """(n_rows, n_nodes), with 1 / `trees` at each leaf that a row reaches."""
        pieces, threads = self.pieces(self._trees, labels), min(self.threads, X.n_rows)
        found = thread_map(lambda trees: route(X, trees, float(self.bias)), pieces, threads)
        return links(np.hstack(list(found)), 1 / self.trees, self.prepared.shape[0])

    def _trees(self, _: np.ndarray) -> Iterator[Trees]:
        trees, first_node = self.parts_["trees"][1:], 0
        for some in slices(len(trees), _TREES_PER_PIECE):
            yield (piece := Trees.of(list(trees[some]), first_node))
            first_node += len(piece.children)


class FastXML(Forest):
    """Sorts a row into groups of similar training rows by decision trees, and uses their labels.

    Scores a label by its share of the training rows in the leaves that a row reaches.

    Args:
        trees: The number of trees.
        C: The cost of the logistic loss at a node, against an L1 penalty of 1.
        bias: The value of the constant feature.
        leaf_rows: A node with at most this many rows is a leaf.
        leaf_labels: How many of its best labels a leaf scores; None for all.
    """

    name = "fastxml"
    title = "FastXML"
    scoring_settings = ("leaf_labels",)
    search_space = {
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "leaf_labels": (100, None),
        "leaf_rows": (1, 3, 10, 30, 100),
    }
    floor = 0.0

    def gives_probabilities(self) -> bool:
        return True

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        shares, table = self._leaf_shares(test.X, labels), Csr.of(self.prepared)

        def score(rows: slice) -> Block:
            scores = dense_product(shares.rows(rows), table)
            np.minimum(scores, 1, out=scores)  # Rounding can push a sum above 1.
            return Block(rows.start, np.arange(table.n_columns, dtype=np.int32), scores)

        blocks = cached_row_slices(shares.n_rows, table.n_columns)
        return thread_map(score, blocks, min(self.threads, len(blocks)))


def _gains(Y: sparse.csr_array, label_weights: np.ndarray | None) -> Gains:
    """The gains of nDCG, for FastXML, or with `label_weights` those of PfastreXML's DCG."""
    discounts, row_weights = 1 / np.log2(2 + np.arange(Y.shape[1])), np.ones(Y.shape[0])
    if label_weights is None:
        label_weights = np.ones(Y.shape[1])
        best_gains = np.append(1, np.cumsum(discounts))[np.diff(Y.indptr)]
        row_weights = np.rint(2**24 / best_gains) / 2**24  # Rounded, so that sums are exact.
    return Gains(row_weights, label_weights.astype(np.float32), discounts.astype(np.float32))


def _leaf_scores(
    Y: sparse.csr_array, weights: np.ndarray, most: int | None, tree: Part
) -> sparse.csr_array:
    """The mean of the weighted labels of each leaf's training rows, (n_nodes, n_labels).

    A leaf keeps its `most` largest scores, with ties to the lower label id.
    """
    leaves, n_nodes = tree["leaf_of_row"].astype(np.int32), len(tree["children"])
    means = links(leaves[:, None], 1, n_nodes).to_scipy().T.tocsr() @ Y
    sizes = np.bincount(leaves, minlength=n_nodes).astype(np.float32)
    means.data *= weights[means.indices]
    means.data /= np.repeat(sizes, np.diff(means.indptr))
    if most is not None:
        # Positive floats are in the order of their bits, so one integer key orders by score and id.
        keys = (means.data.view(np.int32).astype(np.int64) << 32) - means.indices
        for leaf in np.flatnonzero(np.diff(means.indptr) > most):
            span = slice(means.indptr[leaf], means.indptr[leaf + 1])
            means.data[span][np.argpartition(keys[span], -most)[:-most]] = 0
        means.eliminate_zeros()
    return means


def _check_tree(tree: Part, n_rows: int, width: int) -> None:
    """Every path must end in a leaf, and exactly the leaves must hold training rows."""
    n_nodes = check.matrix(tree, "planes", None, width + 1).shape[0]
    children = check.values(tree, "children", n_nodes, dtype=np.int32)
    inner = np.flatnonzero(children)
    downwards = (inner < children[inner]) & (children[inner] < n_nodes - 1)
    check.require(downwards.all(), "its nodes do not form a tree")
    sizes = np.bincount(check.ids(tree, "leaf_of_row", n_rows, below=n_nodes), minlength=n_nodes)
    check.require(np.array_equal(sizes > 0, children == 0), "its rows do not lie in its leaves")
