"""Corrected metrics when the labels of a row go missing together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.effects import (
    SLIGHT,
    absent,
    baseline,
    effect_cell,
    effect_test,
    marked,
    parts_from,
    points,
)
from tailwise.papers.propensities.lookup import SECTION, SOURCE, measured
from tailwise.propensity.dependence import corrected_metrics, kept_together
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison
from tailwise.report.entrants import Entrant
from tailwise.report.findings import from_parts
from tailwise.report.lines import Line, Metric
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import of, table

#: Under a smaller propensity, the corrections grow exponentially with a row's labels.
_PROPENSITY = 0.5
_REMOVALS, _K = 400, 5
#: The share of the rows whose labels are kept or removed as one.
_TOGETHER = {"apart": 0.0, "half-together": 0.5, "together": 1.0}
_PRECISION, _ABANDONMENT, _RECALL = f"P@{_K}", f"abandonment@{_K}", f"recall@{_K}-mean"
_TITLES = {_PRECISION: f"P@{_K}", _ABANDONMENT: f"Abandonment@{_K}", _RECALL: f"Recall@{_K}"}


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
        return 100 * np.array([metrics[name] for name in _TITLES])

    complete, rng = estimates(np.ones(len(rows), bool), 1), np.random.default_rng(seed)
    for name, values in zip(_TITLES, complete, strict=True):
        yield Metric(**line, variant="complete", metric=f"true-{name}", percent=values.mean())
    for removal, share in _TOGETHER.items():
        draws = (kept_together(rows, _PROPENSITY, share, rng) for _ in range(removals))
        errors = sum(estimates(kept, _PROPENSITY) for kept in draws) / removals - complete
        for name, values in zip(_TITLES, errors, strict=True):
            yield effect_line(values, **line, variant=removal, metric=f"{name}-bias")


def show(results: Results) -> Iterator[Table]:
    found = measured(results, EXPERIMENT.name)
    rows = [
        [
            f"{results.dataset_title(dataset)}, {results.title(Entrant(method), dataset)}",
            title,
            "yes" if name == _PRECISION else "no",
            found.percents(dataset, "complete", method, "", f"true-{name}").mean(),
            *(effect_cell(found, dataset, x, method, "", f"{name}-bias") for x in _TOGETHER),
        ]
        for dataset in found.datasets
        for method in found.methods(dataset)
        for name, title in _TITLES.items()
    ]
    removals = "Control: each label alone", "Together on half the rows", "Together on every row"
    yield Table(
        "missing-together",
        "The bias of corrected metrics when labels are artificially removed together",
        "The corrected metric on artificially thinned test labels, minus the metric on the data's "
        f"own, in points: the mean of {_REMOVALS} removals, with a 95% interval over test rows. In "
        f"every column a label is kept with the chance {_PROPENSITY}, which the correction knows.",
        ["Predictions", "Metric", "A sum over labels", "Nothing removed", *removals],
        rows,
        [
            "Each correction is the only one that is unbiased when labels go missing "
            "independently. Abandonment is the share of rows without a hit, and recall is the "
            "mean over rows."
        ],
    )


def joint_removal_biases(results: Results) -> Claim:
    found = measured(results, EXPERIMENT.name)
    cases = [("together", name) for name in _TITLES] + [("apart", _ABANDONMENT)]

    def judge(dataset: str, biases: dict[tuple[str, str], Comparison]) -> tuple[Verdict, str]:
        precision, abandonment, recall, control = biases.values()
        return all_of([absent(precision), marked(abandonment), marked(recall), absent(control)]), (
            f"with a row's labels artificially removed together, corrected P@{_K} is off by "
            f"{points(precision)} points, abandonment by {points(abandonment)} and recall by "
            f"{points(recall)}; removed one by one, abandonment is off by {points(control)}"
        )

    tests = {
        dataset: {(x, m): effect_test(found, dataset, x, method, "", f"{m}-bias") for x, m in cases}
        for dataset in found.datasets
        for method in found.methods(dataset)
    }
    return from_parts(
        parts_from(results, tests, judge),
        "joint-removal-biases",
        SOURCE,
        "If labels go missing together, their propensities still correct precision, but not "
        "metrics that do not decompose by label.",
        f"Holds if, on every real data set, removing labels together is shown to move corrected "
        f"abandonment and recall by more than {SLIGHT:g} point and corrected precision by less, "
        "and removing them one by one moves abandonment by less.",
        ["missing-together"],
        "the `missing-together` experiment on real data",
    )


TARGETS = [table("missing-together", of("missing-together"), of("methods"))]

EXPERIMENT = Experiment("missing-together", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=68, targets=TARGETS)
