"""Nearest neighbours: the training rows most like a row vote for their labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.neighbours import links
from tailwise.base.reasons import NEIGHBOUR, Pairs, Terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.ranking import Block
from tailwise.ranking.top import rank_scores
from tailwise.utils.blocks import row_slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product


class KNN(Estimator):
    """Lets the most similar training rows vote for their labels.

    Scores a label by its share of the votes of the training rows nearest by cosine.

    A row whose cosine is 0 or less has no vote, and a label without a vote scores 0. Fitting only
    stores the rows, so trying several values of a setting needs no new fit.

    Args:
        neighbours: How many training rows vote. Of equally near ones, the earlier are taken.
        sharpness: A vote is this power of the cosine; 0 makes all votes equal.
        count_power: A label's scores are divided by this power of its training count.
    """

    neighbours: int = setting(300, at_least=1)
    sharpness: float = setting(4.0, at_least=0, at_most=64)
    count_power: float = setting(0.0, at_least=0, at_most=2)

    name = "knn"
    title = "kNN"
    seeded = False
    uses_blas = False
    names_rows = True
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

    def prepare(self) -> tuple[Csr, sparse.csr_array, np.ndarray]:
        """The training rows by feature, their labels, and the divisor of each label's votes."""
        part = self.parts_["rows"][0]
        divisors = np.maximum(self.counts, 1) ** float(self.count_power)
        return Csr.of(part["rows"].T.tocsr()), part["labels"], divisors.astype(np.float32)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        (_, Y, divisors), X = self.prepared, test.unit_rows().X

        def score(rows: slice) -> Block:
            votes = dense_product(links(*self.voters(X.rows(rows)), Y.shape[0]), Csr.of(Y))
            return Block(rows.start, np.arange(Y.shape[1]), np.divide(votes, divisors, out=votes))

        return thread_map(score, row_slices(X.n_rows, max(Y.shape)), self.threads)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        (_, Y, divisors), X = self.prepared, test.unit_rows().X
        found = [self.voters(X.rows(rows)) for rows in row_slices(X.n_rows, Y.shape[0])]
        nearest, shares = (np.vstack(each)[pairs.rows] for each in zip(*found, strict=True))
        pair_of_term = np.arange(len(pairs.rows)).repeat(nearest.shape[1])
        voters, labels = nearest.ravel(), pairs.labels[pair_of_term]
        votes = Y[voters, labels] * shares.ravel() / divisors[labels]
        return [Terms(NEIGHBOUR, pair_of_term, voters, votes)]

    def voters(self, X: Csr) -> tuple[np.ndarray, np.ndarray]:
        """For rows of length 1, the nearest training rows and their shares of the vote, each
        (n_rows, neighbours)."""
        nearest = rank_scores(dense_product(X, self.prepared[0]), self.neighbours)
        return nearest.labels, self.shares(nearest.scores)

    def shares(self, cosines: np.ndarray) -> np.ndarray:
        """Each neighbour's share of the vote. Only a cosine above 0 has one."""
        alike = cosines > 0
        # Dividing by the largest cosine keeps a high power from rounding all votes to 0.
        relative = np.divide(cosines, cosines[:, :1], out=np.zeros(cosines.shape), where=alike)
        votes = alike * relative**self.sharpness
        return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))
