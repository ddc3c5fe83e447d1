"""The simplest baseline for rare labels: cosine to the mean of a label's training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.linear import LinearEstimator
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.linear.weights import Weights
from tailwise.utils.blocks import slices

_LABELS_PER_PART = 2048


class Centroid(LinearEstimator):
    """Suggests the labels whose average training row is most like the new row.

    Ranks labels by the cosine between a row and the mean of the label's training rows.
    """

    name = "centroid"
    title = "Centroid"
    seeded = False
    labels_apart = True

    def stages(self) -> list[Stage]:
        return [Stage("centroids", self._tasks, self._cost, check=self._check)]

    def _tasks(self, train: Rows) -> list[Task]:
        rows_of_label = train.Y.T.tocsr()

        def fit(labels: np.ndarray) -> Part:
            return {"labels": labels, "centroids": unit_rows(rows_of_label[labels] @ train.X)}

        seen = np.flatnonzero(self.counts)
        return [partial(fit, seen[block]) for block in slices(len(seen), _LABELS_PER_PART)]

    def _check(self, parts: Sequence[Part]) -> None:
        def labels_of(part: Part) -> np.ndarray:
            centroids = check.matrix(part, "centroids", None, self.width)
            return check.ids(part, "labels", centroids.shape[0], below=len(self.counts))

        check.each_once(map(labels_of, parts), np.flatnonzero(self.counts))

    def _cost(self, size: Size) -> Cost:
        entries = size.positives * size.nonzeros / size.rows
        tasks = -(-size.labels // _LABELS_PER_PART)
        return Cost(entries * 3e-8, entries / tasks * 1e-4, tasks)

    def classifiers(self) -> Iterator[tuple[np.ndarray, Weights]]:
        for part in self.parts_["centroids"]:
            yield part["labels"], Weights.without_bias(part["centroids"])

    def classifier_inputs(self, test: Batch) -> Batch:
        return test.unit_rows()
