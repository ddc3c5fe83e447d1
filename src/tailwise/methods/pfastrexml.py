"""PfastreXML (Jain, Prabhu and Varma, KDD 2016): FastXML with propensities and re-ranking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.methods import _checks as check
from tailwise.methods._room import FEW_ROWS, has_room
from tailwise.methods._settings import setting
from tailwise.methods._trees.forest import LABELS_PER_BLOCK, Forest
from tailwise.methods._trees.leaves import Reached
from tailwise.methods.stages import Cost, Part, Size, Stage, Task
from tailwise.native import Matrix
from tailwise.native.products import dense_product
from tailwise.propensity.models import JPV
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, slices, thread_map

#: No leaf score above zero has a logarithm this low: it is at least 1 / (trees × training rows).
_LEAST_LOG_SHARE = -40.0


class PfastreXML(Forest):
    """Grows FastXML's trees on labels weighted by inverse propensity, and re-ranks their scores
    by a row's distance to the mean of each label's training rows.
    """

    a: float = setting(USUAL_A, at_least=0)
    b: float = setting(USUAL_B, above=0)
    alpha: float = setting((0.8, 0.9, 1.0), at_least=0, at_most=1)
    gamma: float = setting(30.0, above=0)

    name = "pfastrexml"
    title = "PfastreXML"
    uses_jpv = True
    scoring_settings = ("leaf_labels", "alpha", "gamma")
    search_space = {
        "alpha": (0.0, 0.2, 0.5, 0.8, 0.95, 1.0),
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "gamma": (3.0, 10.0, 30.0, 100.0, 300.0),
    }

    def _label_weights(self, Y: sparse.csr_array) -> np.ndarray:
        return 1 / JPV(self.a, self.b).fit(Y).propensities_

    def stages(self) -> list[Stage]:
        means = Stage("means", self._mean_tasks, self._mean_cost, check=self._check_means)
        return [*super().stages(), means]

    def _mean_tasks(self, train: Rows) -> list[Task]:
        X, members = unit_rows(train.X), train.Y.T.tocsr()
        members.data = members.data / np.repeat(self.counts, self.counts)

        def fit(block: slice) -> Part:
            return {"means": members[block].astype(np.float32) @ X}

        return [partial(fit, block) for block in slices(members.shape[0], LABELS_PER_BLOCK)]

    def _check_means(self, parts: Sequence[Part]) -> None:
        blocks = slices(len(self.counts), LABELS_PER_BLOCK)
        check.count(parts, len(blocks))
        for part, block in zip(parts, blocks, strict=True):
            check.matrix(part, "means", block.stop - block.start, self.width)

    def _mean_cost(self, size: Size) -> Cost:
        terms = size.positives * size.nonzeros / size.rows
        largest = min(terms, LABELS_PER_BLOCK * size.features)
        megabytes = (16 * largest + 40 * size.nonzeros) / 1e6
        return Cost(terms * 2e-8, megabytes, -(-size.labels // LABELS_PER_BLOCK))

    def ranking_cost(self, size: Size) -> Cost:
        trees, means = super().ranking_cost(size), self._mean_cost(size)
        seconds = size.test_rows * size.labels * (size.nonzeros / size.rows * 3e-10 + 1e-8)
        return Cost(trees.seconds + seconds, trees.megabytes + means.megabytes + 100)

    def prepare(self) -> Any:
        if not (forest_for := self._in_memory()):
            return None
        means = [part["means"] for part in self.parts_["means"]]
        if not has_room(sum(each.nnz for each in means)):
            return None
        return forest_for, _Means(sparse.vstack(means, "csr"))

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        if len(test) <= FEW_ROWS and self.prepared:
            return self._from_memory(test.X, labels)
        return self._from_parts(test.X, labels)

    def _from_memory(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        forest_for, means = self.prepared

        def score(rows: slice) -> Block:
            some = X[rows]
            distances = means.squared_distances(unit_rows(some)).take(labels, axis=1)
            shares = forest_for(self.leaf_labels).scores(some, labels)
            return Block(rows.start, labels, self._rerank(shares, distances))

        return thread_map(score, row_slices(X.shape[0], len(self.counts)), self.threads)

    def _from_parts(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        def blocks() -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
            for index in np.unique(labels // LABELS_PER_BLOCK):
                ids = labels[labels // LABELS_PER_BLOCK == index]
                yield ids, self.parts_["means"][index]["means"][ids % LABELS_PER_BLOCK]

        def score(
            first: int,
            unit: sparse.csr_array,
            reached: Reached,
            block: tuple[np.ndarray, sparse.csr_array],
        ) -> Block:
            ids, means = block
            distances = _Means(means).squared_distances(unit)
            return Block(first, ids, self._rerank(reached.scores(ids), distances))

        for rows, reached in self._passes(X):
            of_rows = partial(score, rows.start, unit_rows(X[rows]), reached)
            yield from thread_map(of_rows, blocks(), self.threads)

    def _rerank(self, shares: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Turn the squared distances in `near` into scores, given the leaves' `shares`."""
        near *= -self.gamma
        # ln(1 / (1 + exp(-z))) is z - ln(1 + exp(z)), and float32 loses that term under z = -15.
        close = np.flatnonzero(near > -15)
        near.flat[close] -= np.log1p(np.exp(near.flat[close]))
        found = np.flatnonzero(shares > 0)
        scores = self.alpha * np.log(shares.flat[found]) + (1 - self.alpha) * near.flat[found]
        # Labels in no leaf come after all others, nearest first. A squared distance is at most 4.
        near += _LEAST_LOG_SHARE - (1 - self.alpha) * (4 * self.gamma + 1)
        near.flat[found] = scores
        return near


class _Means:
    """Labels' mean rows, held by feature."""

    def __init__(self, means: sparse.csr_array) -> None:
        self._by_feature, self._lengths = Matrix(means.T.tocsr()), _squared_lengths(means)

    def squared_distances(self, X: sparse.csr_array) -> np.ndarray:
        distances = dense_product(X, self._by_feature)
        distances *= -2
        distances += _squared_lengths(X)[:, None]
        distances += self._lengths
        return np.maximum(distances, 0, out=distances)


def _squared_lengths(rows: sparse.csr_array) -> np.ndarray:
    return sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape).sum(axis=1)
