"""What FastXML and PfastreXML have in common: their settings, stages and leaf scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from math import log2

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.methods import _checks as check
from tailwise.methods._room import fits_in_memory, has_room
from tailwise.methods._settings import MOST_REPEATS, setting
from tailwise.methods._trees.leaves import Reached, cut, leaf_means
from tailwise.methods._trees.resident import Resident
from tailwise.methods._trees.tree import Grower, check_tree, route
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Part, Size, Stage, Task
from tailwise.utils.blocks import slices, thread_map

#: The trees are read once for this many rows, whose scores come in blocks of this many labels.
ROWS_PER_PASS = 8192
LABELS_PER_BLOCK = 512


class Forest(Method):
    features: str = setting("raw", choices=WEIGHTINGS, searchable=False)
    trees: int = setting(50, at_least=1, at_most=MOST_REPEATS)
    C: float = setting((1.0, 0.1, 10.0), above=0)
    bias: float = setting(1.0, at_least=0)
    leaf_rows: int = setting(10, at_least=1)
    leaf_labels: int | None = setting(100, at_least=1, optional=True)

    own_features = True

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
        held = self.trees * min(2 * ROWS_PER_PASS * per_leaf, size.positives)
        return Cost(leaves + size.test_rows * size.labels * 3e-9, 200 + held * 30 / 1e6)

    def _in_memory(self) -> Callable[[int | None], Resident] | None:
        """A function from `leaf_labels` to the whole forest, if there is room for that."""
        # A tree's leaves have at most as many scores as the training rows have labels.
        if not (fits_in_memory(self) and has_room(self.trees * int(self.counts.sum()))):
            return None
        return cache(partial(Resident, self.parts_["trees"], self.bias))

    def _passes(self, X: sparse.csr_array) -> Iterator[tuple[slice, Reached]]:
        """Send runs of rows down all trees, with one tree for each thread in memory."""
        parts = self.parts_["trees"]
        labels = parts[0]
        Y = labels["Y"].astype(np.float32)

        def visit(rows: sparse.csr_array, tree: Part) -> tuple[np.ndarray, sparse.csr_array]:
            leaves, choices = np.unique(route(tree, rows, self.bias), return_inverse=True)
            means = leaf_means(tree["leaf_of_row"], leaves, Y, labels["weights"])
            if self.leaf_labels is not None:
                cut(means, self.leaf_labels)
            return choices, means

        for rows in slices(X.shape[0], ROWS_PER_PASS):
            trees = (parts[index] for index in range(1, len(parts)))
            yield rows, Reached(thread_map(partial(visit, X[rows]), trees, self.threads))
