"""Nearest neighbours: the training rows most like a row vote for their labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.methods import _checks as check
from tailwise.methods._embedding.neighbours import links
from tailwise.methods._settings import setting
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Part, Size, Stage, Task
from tailwise.native import Matrix
from tailwise.native.products import dense_product
from tailwise.ranking import Block, rank_scores
from tailwise.utils.blocks import row_slices, thread_map


class KNN(Method):
    """Scores a label by its share of the neighbours' votes, each a power of the cosine."""

    neighbours: int = setting(300, at_least=1)
    sharpness: float = setting(4.0, at_least=0, at_most=64)
    count_power: float = setting(0.0, at_least=0, at_most=2)

    name = "knn"
    title = "kNN"
    seeded = False
    floor = 0.0
    scoring_settings = ("neighbours", "sharpness", "count_power")
    labels_apart = True
    search_space = {
        "sharpness": (1.0, 2.0, 4.0, 8.0, 16.0),
        "neighbours": (10, 30, 100, 300, 1000, 3000),
        "count_power": (0.0, 0.25, 0.5, 0.75, 1.0),
    }

    def stages(self) -> list[Stage]:
        return [Stage("rows", self._tasks, self._cost, check=self._check)]

    def _tasks(self, train: Rows) -> list[Task]:
        return [lambda: {"rows": unit_rows(train.X), "labels": train.Y}]

    def _check(self, parts: Sequence[Part]) -> None:
        (part,) = parts
        n_rows = check.training_labels(part, "labels", self.counts).shape[0]
        check.matrix(part, "rows", n_rows, self.width)

    def _cost(self, size: Size) -> Cost:
        return Cost(size.nonzeros * 3e-8, size.nonzeros * 40 / 1e6, serial=True)

    def ranking_cost(self, size: Size) -> Cost:
        cosines = size.nonzeros * 2e-10 + size.rows * 3e-9
        votes = min(self.neighbours, size.rows) * 4e-7 + size.labels * 4e-9
        return Cost(size.test_rows * (cosines + votes), 300 + size.nonzeros * 16 / 1e6)

    def prepare(self) -> tuple[Matrix, Matrix]:
        part = self.parts_["rows"][0]
        return Matrix(part["rows"].T.tocsr()), Matrix(part["labels"])

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        (_, Y), X = self.prepared, unit_rows(test.X)
        divisors = (self.counts[labels] ** float(self.count_power)).astype(np.float32)

        def score(rows: slice) -> Block:
            voters = links(*self.voters(X[rows]), Y.rows)
            return Block(rows.start, labels, dense_product(voters, Y).take(labels, 1) / divisors)

        return thread_map(score, row_slices(len(test), max(Y.rows, Y.width)), self.threads)

    def voters(self, X: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """For rows of length 1, the nearest training rows and their shares of the vote."""
        stored, _ = self.prepared
        nearest = rank_scores(dense_product(X, stored), self.neighbours)
        return nearest.labels, self.shares(nearest.scores)

    def shares(self, cosines: np.ndarray) -> np.ndarray:
        """Each neighbour's share of the vote. Only a cosine above 0 has one."""
        alike = cosines > 0
        # Beside the nearest neighbour's cosine, no power rounds all the votes to 0.
        relative = np.divide(cosines, cosines[:, :1], out=np.zeros(cosines.shape), where=alike)
        votes = alike * relative**self.sharpness
        return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))
