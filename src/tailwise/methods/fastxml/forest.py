"""What FastXML and PfastreXML have in common: their settings, stages and leaf scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from math import log2

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.estimator import Estimator
from tailwise.base.neighbours import links
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.methods.fastxml.leaves import leaf_scores
from tailwise.methods.fastxml.tree import Grower, Planes, check_tree
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.csr import Csr

#: So many trees are in memory at a time, if the model is not kept there.
_TREES_PER_PIECE = 10


class Forest(Estimator):
    features: str = setting("raw", choices=WEIGHTINGS, searchable=False)
    trees: int = setting(50, at_least=1, at_most=MOST_REPEATS)
    C: float = setting(1.0, above=0)
    bias: float = setting(1.0, at_least=0)
    leaf_rows: int = setting(10, at_least=1)
    leaf_labels: int | None = setting(100, at_least=1, optional=True)

    own_features = True
    uses_blas = False

    def _label_weights(self, Y: sparse.csr_array) -> np.ndarray | None:
        """The weight of each label in splits and leaves, if they differ."""
        return None

    def stages(self) -> list[Stage]:
        return [Stage("trees", self._tree_tasks, self._tree_cost, check=self._check_trees)]

    def _tree_tasks(self, train: Rows) -> list[Task]:
        weights = self._label_weights(train.Y)
        grower = Grower(train, weights, self.C, self.bias, self.leaf_rows)

        def labels() -> Part:
            values = np.ones(train.Y.shape[1]) if weights is None else weights
            return {"Y": train.Y.astype(np.uint8), "weights": values.astype(np.float32)}

        trees = (partial(grower.grow, self.random_state, index) for index in range(self.trees))
        return [labels, *trees]

    def _check_trees(self, parts: Sequence[Part]) -> None:
        check.count(parts, 1 + self.trees)
        labels = parts[0]
        n_rows = check.training_labels(labels, "Y", self.counts, np.uint8).shape[0]
        weights = check.values(labels, "weights", len(self.counts))
        check.require(np.all(weights > 0), "a label's weight is not positive")
        for index in range(1, len(parts)):
            check_tree(parts[index], n_rows, self.width)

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
        """The labels' scores in every node of every tree. They are 0 but in the leaves."""
        labels, trees = self.parts_["trees"][0], self.parts_["trees"][1:]
        Y = labels["Y"].astype(np.float32)

        def of_tree(tree: Part) -> sparse.csr_array:
            n_nodes = len(tree["children"])
            return leaf_scores(tree["leaf_of_row"], n_nodes, Y, labels["weights"], self.leaf_labels)

        return sparse.vstack(list(thread_map(of_tree, trees, self.threads)), "csr")

    def _leaf_shares(self, X: Csr, labels: np.ndarray) -> Csr:
        """Rows × the nodes of all trees, with an equal share for each leaf that a row reaches."""
        pieces = self.pieces(self._planes, labels)
        threads = min(self.threads, X.n_rows)
        leaves = np.hstack(list(thread_map(lambda x: x.leaves(X, self.bias), pieces, threads)))
        return links(leaves, 1 / self.trees, self.prepared.shape[0])

    def _planes(self, _: np.ndarray) -> Iterator[Planes]:
        trees, first_node = self.parts_["trees"][1:], 0
        for some in slices(len(trees), _TREES_PER_PIECE):
            yield (planes := Planes.of(list(trees[some]), first_node))
            first_node += len(planes.children)
