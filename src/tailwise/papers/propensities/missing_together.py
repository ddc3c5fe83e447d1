"""Measure the bias of corrected metrics when the labels of a row go missing together.

In metrics.csv, `variant` is `apart`, `half-together` or `together`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities.effect_lines import baseline, effect_line
from tailwise.papers.propensities.lookup import SECTION, measured
from tailwise.propensity.dependence import corrected_metrics, kept_together
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.lines import Line, Metric
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import of, table

#: Under a smaller propensity, the corrections grow exponentially with a row's labels.
_PROPENSITY = 0.5
_REMOVALS, _K = 400, 5
#: The share of the rows whose labels are kept or removed as one.
_TOGETHER = {"apart": 0.0, "half-together": 0.5, "together": 1.0}
PRECISION, ABANDONMENT, _RECALL = f"P@{_K}", f"abandonment@{_K}", f"recall@{_K}-mean"
METRICS = {PRECISION: f"P@{_K}", ABANDONMENT: f"Abandonment@{_K}", _RECALL: f"Recall@{_K}"}


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    yield Task(measure, {"seed": setup.seeds[0]}, takes_rankings=True, seconds=size.rows * 3e-4)


def measure(
    data: Dataset, rankings: Mapping[str, Ranking], seed: int, removals: int = _REMOVALS
) -> Iterator[Line]:
    if not (rankings and data.test.Y.nnz):
        return
    method, (rows, labels) = baseline(rankings), data.test.Y.nonzero()
    predicted = (rankings[method].suggested[rows, :_K] == labels[:, None]).any(axis=1)
    line: dict[str, Any] = {"split": EXPERIMENT.name, "method": method, "seed": seed}

    def estimates(kept: np.ndarray, propensity: float) -> np.ndarray:
        """Metrics × rows, in percent."""
        hits, seen = (
            np.bincount(rows[x], minlength=len(data.test)) for x in (kept & predicted, kept)
        )
        metrics = corrected_metrics(hits, seen, _K, propensity)
        return 100 * np.array([metrics[name] for name in METRICS])

    complete, rng = estimates(np.ones(len(rows), bool), 1), np.random.default_rng(seed)
    for name, values in zip(METRICS, complete, strict=True):
        yield Metric(**line, variant="complete", metric=f"true-{name}", percent=values.mean())
    for removal, share in _TOGETHER.items():
        draws = (kept_together(rows, _PROPENSITY, share, rng) for _ in range(removals))
        errors = sum(estimates(kept, _PROPENSITY) for kept in draws) / removals - complete
        for name, values in zip(METRICS, errors, strict=True):
            yield effect_line(values, **line, variant=removal, metric=f"{name}-bias")


def show(results: Results) -> Iterator[Table]:
    found = measured(results, EXPERIMENT.name)
    rows = [
        [
            f"{results.dataset_title(dataset)}, {results.title(Entrant(method), dataset)}",
            title,
            "yes" if name == PRECISION else "no",
            found.percents(dataset, "complete", method, "", f"true-{name}").mean(),
            *(found.effect(dataset, x, method, "", f"{name}-bias") for x in _TOGETHER),
        ]
        for dataset in found.datasets
        for method in found.methods(dataset)
        for name, title in METRICS.items()
    ]
    removals = "Control: each label alone", "Together on half the rows", "Together on every row"
    yield Table(
        "missing-together",
        "The bias of corrected metrics when labels are artificially removed together",
        "The corrected metric after test labels were removed artificially, minus the metric on the "
        f"data set's own labels, in points. Each value is the mean of {_REMOVALS} removals, with a "
        "95% interval over test rows. In every column a label is kept with a chance of "
        f"{_PROPENSITY}, and the correction uses that value.",
        ["Predictions", "Metric", "A sum over labels", "Nothing removed", *removals],
        rows,
        [
            "Each correction is the only one that is unbiased when labels go missing "
            "independently. Abandonment is the share of rows without a hit, and recall is the "
            "mean over rows."
        ],
    )


TARGETS = [table("missing-together", of("missing-together"), of("methods"))]

EXPERIMENT = Experiment("missing-together", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=68, targets=TARGETS)
