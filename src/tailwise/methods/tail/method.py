"""TAIL's settings, and its two stages of training."""

from __future__ import annotations

from tailwise.base import label_text, linear
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.linear import LinearEstimator
from tailwise.base.reasons import NEIGHBOUR, Pairs, Terms, linear_terms
from tailwise.linear.problem import DEFAULT_PRUNE, LOSSES, Problem
from tailwise.linear.weights import Weights
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product
from tailwise.linear.inverted_index import InvertedIndex, grouped

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows
from tailwise.data.holdout import fold_numbers
from tailwise.errors import TailwiseError
from tailwise.base import checks as check
from tailwise.base.settings import is_grid, setting
from tailwise.base.method import Method
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.methods.tail import costs, kernels
from tailwise.methods.tail.basis import members_pay
from tailwise.methods.tail.classifiers import Classifiers, fit_classifiers
from tailwise.methods.tail.heads import ALL_ROWS, HeadClassifiers, head_tasks
from tailwise.methods.tail.neighbours import NONE, HeadGraph
from tailwise.methods.tail.resident import Resident
from tailwise.methods.tail.samples import draw_samples, sample_sizes
from tailwise.methods.tail.scoring import score_blocks
from tailwise.ranking import Block
from tailwise.utils.blocks import slices

#: Heads are trained for at least this many neighbours, so that a sweep up to it shares them.
_SHARED_NEIGHBOURS = 5
_HEAD_SETTINGS = (
    *("tail_fraction", "tail_at_most", "head_sample"),
    *("ties", "fill", "head_C", "solver", "cross_fit"),
)


class TAIL(Estimator):
    """Learns each tail label from its distances to cluster centres and from head labels' scores.

    Args:
        gamma: Centres per side, as a share of the label's positives.
        neighbours: How many head labels lend their scores; 0 leaves only the distances.
        distances: Whether to use the distances; without them only the head scores are left.
        negatives: How many negative rows are sampled for each positive.
        most_negatives: The most for a tail label, unless it has more positives; None for no bound.
        C: The cost of an error in each tail label's classifier.
        loss: That classifier's loss: squared_hinge or logistic.
        bias: Whether it has a bias.
        tolerance: liblinear's stopping tolerance for it.
        correct_sampling: Whether to take the effect of sampling out of a logistic loss's scores.
        rounding: Whether the number of centres is rounded `up` or `down`.
        ties: Whether the more `frequent` or the more `rare` of equally near heads is taken.
        fill: Whether heads that never co-occur with a label fill its empty places.
        head_scale: A factor on the head scores. Below 1, the distances count for more.
        head_C: The cost of an error in the head classifiers.
        solver: The head classifiers' solver: block or liblinear.
        cross_fit: Whether a training row's head scores come from classifiers that never saw it.
        head_sample: If above 0, learn this many sampled head labels instead of the tail.
    """

    name = "tail"
    title = "TAIL"
    tail_only = uses_tail = True
    search_space = {
        "head_scale": (0.001, 0.01, 0.1, 1.0, 3.0, 10.0),
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "gamma": (0.03, 0.1, 0.3, 1.0),
        "most_negatives": (1000, None),
    }

    choose_on: str = setting("tail", choices=("tail",), searchable=False)
    gamma: float = setting(0.1, above=0, at_most=1)
    neighbours: int = setting(5, at_least=0, at_most=1000)
    distances: bool = setting(True)
    negatives: int = setting(100, at_least=1)
    most_negatives: int | None = setting(1000, at_least=1, optional=True)
    C: float = setting(1.0, above=0, at_most=1e6)
    loss: str = setting("squared_hinge", choices=LOSSES)
    bias: bool = setting(True)
    tolerance: float = setting(0.001, above=0, searchable=False)
    correct_sampling: bool = setting(False)
    rounding: str = setting("up", choices=("up", "down"))
    ties: str = setting("frequent", choices=("frequent", "rare"))
    fill: bool = setting(True)
    head_scale: float = setting(1.0, above=0, at_most=1e6)
    head_C: float = setting(1.0, above=0)
    solver: str = linear.solver_setting()
    cross_fit: bool = setting(False)
    head_sample: int = setting(0, at_least=0, searchable=False)

    def check_settings(self) -> None:
        super().check_settings()
        listed: list[Any] = [self.neighbours, self.distances, self.loss, self.correct_sampling]
        neighbours, distances, loss, correct = (
            set(value) if is_grid(value) else {value} for value in listed
        )
        if 0 in neighbours and len(neighbours) > 1:
            raise TailwiseError("tail: a list of neighbours cannot hold 0, which needs no heads.")
        if 0 in neighbours and False in distances:
            raise TailwiseError("tail: with neighbours=0 and distances=false no feature is left.")
        if True in correct and loss != {"logistic"}:
            raise TailwiseError("tail: correct_sampling needs loss=logistic.")
        if self.head_sample and self.listed_settings():
            raise TailwiseError("tail: lists are judged on the tail, which head_sample leaves out.")

    def scorable(self) -> np.ndarray:
        split = self.label_split
        return split.head_sample(self.head_sample) if self.head_sample else split.tail

    @property
    def _folds(self) -> int:
        return costs.FOLDS if self.cross_fit else 0

    @property
    def _bound(self) -> int | None:
        """A bound made for tail labels would leave a head label few negatives per positive."""
        return None if self.head_sample else self.most_negatives

    def stages(self) -> list[Stage]:
        labels = Stage("labels", self._label_tasks, partial(costs.labels, self), check=self._check)
        if not self.neighbours:
            return [labels]
        shared = {key: getattr(self, key) for key in _HEAD_SETTINGS}
        shared["neighbours"] = max(self.neighbours, _SHARED_NEIGHBOURS)
        cost = partial(costs.heads, self)
        return [Stage("heads", self._head_tasks, cost, shared, self._check_heads), labels]

    def _head_tasks(self, train: Rows) -> list[Task]:
        graph = HeadGraph(train.Y, self.label_split.head, self.ties, self.fill)
        labels, rows_of_label = self.scorable(), train.Y.T.tocsr()
        k, used = max(self.neighbours, _SHARED_NEIGHBOURS), np.empty(0, np.int32)
        for block in slices(len(labels), 4096):
            used = np.union1d(used, graph.nearest(labels[block], rows_of_label[labels[block]], k))
        problem = partial(Problem, C=self.head_C, solver=self.solver)
        return head_tasks(train, used[used != NONE], self._folds, problem)

    def _label_tasks(self, train: Rows) -> list[Task]:
        points, rows_of_label = kernels.Points(train.X), train.Y.T.tocsr()
        graph = HeadGraph(train.Y, self.label_split.head, self.ties, self.fill)
        fold_of_row = fold_numbers(train, self._folds) if self._folds else None
        heads = HeadClassifiers(self.parts_.get("heads", []), fold_of_row)
        sizes = sample_sizes(self.counts[self.scorable()], len(train), self.negatives, self._bound)
        heads.expect(train.X, self.neighbours * sizes.sum())

        def fit(labels: np.ndarray) -> Part:
            positives = rows_of_label[labels]
            samples = draw_samples(
                labels, positives, self.negatives, self.random_state, self._bound
            )
            neighbours = graph.nearest(labels, positives, self.neighbours)
            head_scores = heads.sample_scores(points.X, samples, neighbours)
            per_side = self._per_side(samples.positives, len(train))
            # The negatives within the bound stand for all that `negatives` asks for.
            unbounded = sample_sizes(samples.positives, len(train), self.negatives)
            drawn, wanted, every = (
                np.maximum(1, n - samples.positives) for n in (samples.sizes, unbounded, len(train))
            )
            fitted = fit_classifiers(
                points,
                samples,
                per_side,
                neighbours,
                head_scores,
                kernels.Learner(self.loss, self.C, self.tolerance),
                negative_weights=wanted / drawn,
                head_scale=self.head_scale,
                bias=self.bias,
            )
            if self.correct_sampling:
                fitted.bias[:] += np.log(wanted / every)
            return dict(vars(fitted))

        rows = train.X if self.distances else sparse.csr_array(train.X.shape, dtype=np.float32)
        return [lambda: {"rows": rows}, *(partial(fit, each) for each in self._parts(len(train)))]

    def _per_side(self, positives: np.ndarray, n_rows: int) -> np.ndarray:
        """Eq. 2. The first rounding keeps 0.1 × 30 from becoming 4."""
        exact = np.round(self.gamma * np.minimum(positives, n_rows - positives), 9)
        whole = np.ceil(exact) if self.rounding == "up" else np.floor(exact)
        return np.asarray(whole * self.distances, np.int64)

    def _parts(self, n_rows: int) -> list[np.ndarray]:
        """The labels of each task. Like counts go together, as scoring runs them side by side."""
        labels = self.scorable()
        if not labels.size:
            raise TailwiseError("tail: there are no head labels to sample. Lower tail_fraction.")
        labels = labels[np.argsort(-self.counts[labels], kind="stable")]
        counts = self.counts[labels]
        width = 2 * self._per_side(counts, n_rows) + self.neighbours + 1
        cells = sample_sizes(counts, n_rows, self.negatives, self._bound) * width
        filled = np.cumsum(np.maximum(cells, costs.CELLS_PER_PART // costs.LABELS_PER_PART)) - 1
        return np.split(labels, np.flatnonzero(np.diff(filled // costs.CELLS_PER_PART)) + 1)

    def _check_heads(self, parts: Sequence[Part]) -> None:
        by_fold: dict[int, list[np.ndarray]] = {fold: [] for fold in range(ALL_ROWS, self._folds)}
        for part in parts:
            by_fold[check.whole(part, "fold")].append(linear.checked_labels(self, part))
        heads = np.unique(np.concatenate([np.empty(0, int), *by_fold[ALL_ROWS]]))
        for blocks in by_fold.values():
            check.each_once(blocks, heads)

    def _check(self, parts: Sequence[Part]) -> None:
        n_rows = check.matrix(parts[0], "rows", None, self.width).shape[0]
        heads = np.array([x for part in self.parts_.get("heads", []) for x in part["labels"]])
        blocks = (
            Classifiers.checked(parts[index], n_rows, len(self.counts), heads).labels
            for index in range(1, len(parts))
        )
        check.each_once(blocks, self.scorable())

    def _by_members(self) -> bool:
        train, counts = self.parts_["labels"][0]["rows"], self.counts[self.scorable()]
        members = sample_sizes(counts, train.shape[0], self.negatives, self._bound).sum()
        return members_pay(train, members, 2 * self._per_side(counts, train.shape[0]).sum())

    def prepare(self) -> Resident | None:
        if fits_in_memory(self):
            with suppress(MemoryError):
                heads = HeadClassifiers(self.parts_.get("heads", []))
                return Resident(self.parts_["labels"], heads, self._by_members())
        return None

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        resident: Resident | None = self.prepared if test.X.n_rows <= FEW_ROWS else None
        if resident:
            return resident.score_blocks(test.X, labels, self.threads)
        parts, heads = self.parts_["labels"], HeadClassifiers(self.parts_.get("heads", []))
        return score_blocks(parts, heads, test.X, labels, self.threads, self._by_members())

    def ranking_cost(self, size: Size) -> Cost:
        return costs.ranking(self, size)
