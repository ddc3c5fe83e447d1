"""PfastreXML (Jain, Prabhu and Varma, KDD 2016): FastXML with propensities and re-ranking.

A label's score is alpha · ln Q + (1 − alpha) · ln T. Q is its mean weighted share in the leaves
that a row x reaches. T = 1 / (1 + exp(gamma · ‖x − μ‖²)), where μ is the mean of the label's
training rows and all rows have length 1. μ itself is not rescaled, so T favours frequent labels,
whose means are shorter. On long documents the means are most of the model.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.linear.inverted_index import InvertedIndex, grouped
from tailwise.linear.weights import Weights
from tailwise.methods.fastxml.method import Forest
from tailwise.propensity.models import JPV
from tailwise.ranking import Block
from tailwise.utils.blocks import cached_row_slices, slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product, squared_norms

#: No leaf score above zero has a logarithm this low: it is at least 1 / (trees × training rows).
_LEAST_LOG_SHARE = -40.0
_LABELS_PER_PART = 512


class PfastreXML(Forest):
    """FastXML with more weight on rare labels, and a second look at each label's average row.

    Grows FastXML's trees on labels weighted by inverse propensity, and re-ranks their scores
    by a row's distance to the mean of each label's training rows.

    With alpha = 1 it is the authors' PfastXML, and the distances only order the labels that are in
    no leaf. The propensity model needs at least three training rows.

    Args:
        trees: The number of trees.
        C: The cost of the logistic loss at a node, against an L1 penalty of 1.
        bias: The value of the constant feature.
        leaf_rows: A node with at most this many rows is a leaf.
        leaf_labels: How many of its best labels a leaf scores; None for all.
        a: The constant A of the JPV propensity model.
        b: Its constant B.
        alpha: The trees' share of the log score. The authors advise 0.9 for unweighted metrics.
        gamma: How fast a label's score falls with the squared distance. It is used as in the
            authors' code; their paper writes gamma / 2.
    """

    a: float = setting(USUAL_A, at_least=0)
    b: float = setting(USUAL_B, above=0)
    alpha: float = setting(0.8, at_least=0, at_most=1)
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

        return [partial(fit, block) for block in slices(members.shape[0], _LABELS_PER_PART)]

    def _check_means(self, parts: Sequence[Part]) -> None:
        blocks = slices(len(self.counts), _LABELS_PER_PART)
        check.count(parts, len(blocks))
        for part, block in zip(parts, blocks, strict=True):
            check.matrix(part, "means", block.stop - block.start, self.width)

    def _mean_cost(self, size: Size) -> Cost:
        terms = size.positives * size.nonzeros / size.rows
        largest = min(terms, _LABELS_PER_PART * size.features)
        megabytes = (16 * largest + 40 * size.nonzeros) / 1e6
        return Cost(terms * 2e-8, megabytes, -(-size.labels // _LABELS_PER_PART))

    def ranking_cost(self, size: Size) -> Cost:
        trees, means = super().ranking_cost(size), self._mean_cost(size)
        seconds = size.test_rows * size.labels * (size.nonzeros / size.rows * 3e-10 + 1e-8)
        return Cost(trees.seconds + seconds, trees.megabytes + means.megabytes + 100)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        shares, X = self._leaf_shares(test.X, labels), test.unit_rows().X
        lengths = squared_norms(X)

        def score(means: InvertedIndex, in_leaves: Csr, rows: slice) -> Block:
            distances = means.scores(X.rows(rows))
            np.maximum(np.add(distances, lengths[rows, None], out=distances), 0, out=distances)
            scores = self._rerank(dense_product(shares.rows(rows), in_leaves), distances)
            return Block(rows.start, means.labels, scores)

        for means, in_leaves in self.pieces(self._means, labels):
            blocks = cached_row_slices(X.n_rows, len(means.labels))
            threads = min(self.threads, len(blocks))
            yield from thread_map(partial(score, means, in_leaves), blocks, threads)

    def _means(self, labels: np.ndarray) -> Iterator[tuple[InvertedIndex, Csr]]:
        """For some labels, an index that gives ‖x − mean‖² − ‖x‖², and their leaves' scores."""

        def classifiers() -> Iterator[tuple[np.ndarray, Weights]]:
            for at, part in enumerate(self.parts_["means"]):
                ids = at * _LABELS_PER_PART + np.arange(part["means"].shape[0])
                yield ids, Weights(-2 * part["means"], squared_norms(Csr.of(part["means"])))

        for index in grouped(classifiers(), labels):
            yield index, Csr.of(self.prepared[:, index.labels])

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
