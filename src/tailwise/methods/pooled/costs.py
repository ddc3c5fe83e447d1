"""Rough estimates of the time and memory of each stage, for planning jobs."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tailwise.base import linear
from tailwise.base.stages import Cost, Size
from tailwise.methods.dual_encoder.training import training_cost
from tailwise.methods.pooled.cross_fitting import ENCODER_SETTINGS, N_FOLDS
from tailwise.methods.pooled.extractor import ROWS_PER_BLOCK
from tailwise.methods.pooled.index import N_INDEX_PARTS, RIDGE_FEATURES
from tailwise.text.term_weighting import MOST_WORDS


@dataclass(frozen=True)
class Costs:
    pooled_rows: int
    networks: int
    #: The number of ways in which label text is read: by matching words, and by an encoder.
    n_text_models: int
    dual_encoder: int
    classifiers: int

    def index(self, size: Size) -> Cost:
        seconds = 1 + _label_sum_entries(size) * 5e-8 + self._n_text(size) * size.characters * 3e-7
        tasks = N_INDEX_PARTS + 2 * self._n_text(size)
        if size.named_labels and (self.dual_encoder or self.classifiers):
            encoders = training_cost(size, ENCODER_SETTINGS, N_FOLDS * self.dual_encoder)
            words = replace(size, nonzeros=min(size.nonzeros, size.rows * MOST_WORDS) * 2)
            br = linear.fit_cost(words, min(self.classifiers, size.labels))
            seconds += encoders.seconds + N_FOLDS * br.seconds / 2
            tasks += encoders.tasks + br.tasks
        return self._with_index(size, seconds, tasks)

    def pairs(self, size: Size) -> Cost:
        rows = min(self.pooled_rows, size.rows)
        return self._with_index(size, rows * self._row_seconds(size), -(-rows // ROWS_PER_BLOCK))

    def reranker(self, size: Size) -> Cost:
        pairs = min(6e5, min(self.pooled_rows, size.rows) * min(size.labels, 100))
        values = pairs * (1 + self._n_text(size))
        return Cost(self.networks * values * 5e-6, 100 + values * 1e-3, self.networks)

    def ranking(self, size: Size) -> Cost:
        cost = self._with_index(size, 1 + size.test_rows * self._row_seconds(size), 1)
        return Cost(cost.seconds, cost.megabytes + cost.shared_megabytes)

    def _n_text(self, size: Size) -> int:
        return self.n_text_models if size.named_labels else 0

    def _row_seconds(self, size: Size) -> float:
        plain = 4e-4 + 2e-5 * size.nonzeros / size.rows + 2e-9 * (size.rows + size.labels)
        return plain * (1 + self._n_text(size))

    def _with_index(self, size: Size, seconds: float, tasks: int) -> Cost:
        block = 400 + 16 * 4 * 12 * (size.rows + size.labels) / 1e6
        index = (48 * (_label_sum_entries(size) + size.nonzeros) + 32 * RIDGE_FEATURES**2) / 1e6
        of_text = self._n_text(size) * (2 * size.rows + 3 * size.labels) * 3e-3
        megabytes = block * (1 + self._n_text(size))
        return Cost(seconds, megabytes, tasks, shared_megabytes=index + of_text)


def _label_sum_entries(size: Size) -> float:
    return size.labels * size.features_per_label
