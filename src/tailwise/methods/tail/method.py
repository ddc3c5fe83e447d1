"""The TAIL estimator: its two stages of training, its scores and its features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base import linear
from tailwise.base.columns import Batch
from tailwise.base.label_sets import label_set
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.holdout import fold_numbers
from tailwise.errors import TailwiseError
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.methods.tail import algorithm, costs, scoring
from tailwise.methods.tail.algorithm import HeadGraph
from tailwise.methods.tail.classifiers import Classifiers, members_of
from tailwise.methods.tail.heads import ALL_ROWS, HeadClassifiers, head_tasks
from tailwise.methods.tail.kmeans import Workspace
from tailwise.methods.tail.settings import Settings
from tailwise.ranking import NO_LABEL, Block
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr
from tailwise.utils.products import finite_squared_norms

#: Heads are trained for at least this many neighbours, so that a sweep up to it shares them.
_SHARED_NEIGHBOURS = 5
_HEAD_SETTINGS = (
    *("tail_fraction", "tail_at_most", "head_sample"),
    *("ties", "fill", "head_C", "solver", "cross_fit"),
)


class TAIL(Settings):
    """Ranks only rare labels, by a row's likeness to their examples and by its frequent labels.

    Learns each tail label from its distances to cluster centres and from head labels' scores.

    The head classifiers depend on neither the seed nor the settings of the tail classifiers, so
    seeds and sweeps share them, for up to 5 `neighbours`. Up to 600 MiB of them stay in memory, and
    the rest are read again for each block of labels.

    Args:
        gamma: Centres per side, as a share of the label's positives.
        neighbours: How many head labels' scores are features; 0 leaves only the distances.
        distances: Whether to use the distances; without them only the head scores are left.
        negatives: How many negative rows are sampled for each positive.
        most_negatives: The most for a tail label, unless it has more positives; None for no bound.
        C: The cost of an error in each tail label's classifier.
        loss: That classifier's loss: squared_hinge or logistic.
        bias: Whether it has a bias.
        tolerance: Its stopping tolerance. As in liblinear's primal solvers, the gradient must fall
            to this share of its first length, times the share of the smaller class.
        correct_sampling: Whether to add ln(sampled negatives / all negatives) to each label's
            score. It needs the logistic loss.
        rounding: Whether the number of centres is rounded `up`, as in LIFT, or `down`, which leaves
            a label with fewer than 1 / gamma positives without centres.
        ties: Whether the more `frequent` or the more `rare` of equally near heads is taken. The
            latter needs many more head classifiers.
        fill: Whether heads that never co-occur with a label fill its empty places.
        head_scale: A factor on the head scores. Below 1, the distances count for more.
        head_C: The cost of an error in the head classifiers.
        solver: The head classifiers' solver: block or liblinear.
        cross_fit: Whether a training row's head scores come from classifiers that never saw it.
            That fits five more sets of head classifiers, each without a fifth of the rows.
        head_sample: If above 0, learn this many sampled head labels instead of the tail. A label
            is never its own neighbour, and `most_negatives` does not apply.
    """

    name = "tail"
    title = "TAIL"
    tail_only = uses_tail = True
    uses_blas = False
    search_space = {
        "head_scale": (0.001, 0.01, 0.1, 1.0, 3.0, 10.0),
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "gamma": (0.03, 0.1, 0.3, 1.0),
        "most_negatives": (1000, None),
    }

    def scorable(self) -> np.ndarray:
        split = self.label_split
        return split.head_sample(self.head_sample) if self.head_sample else split.tail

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
        return head_tasks(train, used[used != NO_LABEL], self.folds, problem)

    def _label_tasks(self, train: Rows) -> list[Task]:
        X, rows_of_label, n_rows = Csr.of(train.X), train.Y.T.tocsr(), len(train)
        squared_norms, C, tolerance = finite_squared_norms(X), float(self.C), float(self.tolerance)
        graph = HeadGraph(train.Y, self.label_split.head, self.ties, self.fill)
        fold_of_row = fold_numbers(train, self.folds) if self.folds else None
        heads = HeadClassifiers(self.parts_.get("heads", []), fold_of_row)
        n_sampled = self.sample_sizes(self.counts[self.scorable()], n_rows).sum()
        heads.precompute(X, self.neighbours * n_sampled)

        def fit(labels: np.ndarray) -> Part:
            """Algorithm 1 for a block of labels; see algorithm.py."""
            positives, counts = rows_of_label[labels], self.counts[labels]
            sizes, per_side = self.sample_sizes(counts, n_rows), self._per_side(counts, n_rows)
            samples = algorithm.draw_samples(labels, positives, sizes, self.random_state)
            neighbours = graph.nearest(labels, positives, self.neighbours)
            psi = np.full((sizes.sum(), self.neighbours + 1), self.bias, np.float32)
            psi[:, :-1] = heads.sample_scores(X, samples, neighbours) * np.float32(self.head_scale)
            # The negatives that are drawn are weighted to stand for all that `negatives` asks for.
            unbounded = self.sample_sizes(counts, n_rows, bounded=False)
            drawn, wanted, every = (np.maximum(1, n - counts) for n in (sizes, unbounded, n_rows))
            learner = algorithm.Learner(C, wanted / drawn, self.loss == "logistic", tolerance)
            work = Workspace.allocate(X, squared_norms, sizes.max())
            clusters, lengths, phi_weights, psi_weights = algorithm.fit_labels(
                work, samples, per_side, psi, learner
            )
            shift = np.log(wanted / every) if self.correct_sampling else 0
            fitted = Classifiers(
                labels=samples.labels,
                per_side=per_side,
                members=members_of(samples.rows, clusters, sizes, per_side, n_rows),
                centre_lengths=lengths,
                centre_weights=phi_weights,
                neighbours=neighbours,
                head_weights=psi_weights[:, :-1] * np.float32(self.head_scale),
                bias=(psi_weights[:, -1] + shift).astype(np.float32),
            )
            return fitted._asdict()

        rows = train.X if self.distances else sparse.csr_array(train.X.shape, dtype=np.float32)
        return [
            lambda: {"rows": rows},
            *(partial(fit, each) for each in self._labels_by_task(n_rows)),
        ]

    def _per_side(self, positives: np.ndarray, n_rows: int) -> np.ndarray:
        gamma = self.gamma if self.distances else 0
        return algorithm.centres_per_side(positives, n_rows, gamma, self.rounding)

    def _labels_by_task(self, n_rows: int) -> list[np.ndarray]:
        """Cut the labels into tasks of similar counts and bounded size, at least one per shard."""
        labels = self.scorable()
        if not labels.size:
            raise TailwiseError("tail: there are no head labels to sample. Lower tail_fraction.")
        labels = labels[np.argsort(-self.counts[labels], kind="stable")]
        counts = self.counts[labels]
        width = 2 * self._per_side(counts, n_rows) + self.neighbours + 1
        cells = self.sample_sizes(counts, n_rows) * width
        filled = np.cumsum(np.maximum(cells, costs.CELLS_PER_PART // costs.LABELS_PER_PART)) - 1
        shard = np.arange(len(labels)) * self.n_shards_ // len(labels)
        return np.split(labels, np.flatnonzero(np.diff(filled // costs.CELLS_PER_PART + shard)) + 1)

    def _check_heads(self, parts: Sequence[Part]) -> None:
        by_fold: dict[int, list[np.ndarray]] = {fold: [] for fold in range(ALL_ROWS, self.folds)}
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

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        finite_squared_norms(test.X)
        for scorer in self.pieces(self._scorers, labels):
            yield from scorer.blocks(test.X, self.threads)

    def _scorers(self, labels: np.ndarray) -> Iterator[scoring.Scorer]:
        train, counts = self.parts_["labels"][0]["rows"], self.counts[self.scorable()]
        n_members = self.sample_sizes(counts, train.shape[0]).sum()
        n_centres = 2 * self._per_side(counts, train.shape[0]).sum()
        by_rows = scoring.training_rows_are_faster(train, n_members, n_centres)
        training_rows = scoring.basis_of(train) if by_rows else None
        heads = HeadClassifiers(self.parts_.get("heads", []))
        for group in scoring.groups(self._classifiers(labels), train, builds_centres=not by_rows):
            yield scoring.Scorer(group, train, training_rows, heads)

    def _classifiers(self, labels: np.ndarray) -> Iterator[Classifiers]:
        for part in self.parts_["labels"][1:]:
            if (wanted := np.isin(part["labels"], labels)).any():
                yield Classifiers(**part).take(wanted)

    def transform(self, X: Any, label: int | str) -> np.ndarray:
        """The label-specific features of the rows `X` for one tail label: (n_rows, 2·m + k).

        The columns are the distances to the label's m positive and m negative centres (Eq. 3), and
        then the scores of its k head neighbours (Eq. 5), nearest first and times `head_scale`. `X`
        is as for `top_k`. `label` is a column, or a string with an id of your files.
        """
        batch, model = self._batch(X), self.with_best_params()
        rows = self.columns_.for_scoring(batch)
        (fitted,) = model._classifiers(label_set(model, np.array([label])).known)
        train = self.parts_["labels"][0]["rows"]
        heads = HeadClassifiers(self.parts_.get("heads", []))
        of_heads = [heads.weights(head) for head in fitted.neighbours[0] if head != NO_LABEL]
        psi = Weights.stack([Weights.without_bias(train[:0]), *of_heads])
        scaled = model.head_scale * psi.matrix, model.head_scale * psi.bias
        return algorithm.label_specific_features(rows.X.to_scipy(), fitted.centres(train), *scaled)

    def ranking_cost(self, size: Size) -> Cost:
        return costs.ranking(self, size)
