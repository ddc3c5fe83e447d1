"""Measure the bias of PSP@1 when the chance that a label is kept depends on its row.

In metrics.csv, `variant` names the rows that keep their labels more often, and `propensity` says
whether the evaluation assumes propensities `by-label` or `by-row`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.lookup import SECTION, measured
from tailwise.propensity.dependence import chances_by, typicality
from tailwise.propensity.models import JPV
from tailwise.ranking import Ranking
from tailwise.report.chapter import Chapter
from tailwise.report.entrants import Entrant
from tailwise.report.lines import Line, Metric
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import of, table

_REMOVALS = 400
BIAS = "PSP@1-unnormalised-bias"
#: The heading of each case, by the rows that keep their labels and the propensities that the
#: evaluation assumes.
CASES = {
    ("long-rows", "by-label"): "Kept on long rows",
    ("typical-rows", "by-label"): "Kept on typical rows",
    ("any-rows", "by-label"): "Control: kept on any row",
    ("typical-rows", "by-row"): "Control: typical rows, propensities by row",
}


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    yield Task(measure, {"seed": setup.seeds[0]}, takes_rankings=True, seconds=size.rows * 1e-3)


def measure(data: Dataset, rankings: Mapping[str, Ranking], seed: int) -> Iterator[Line]:
    truth = data.test.Y
    if not truth.nnz:
        return
    line: dict[str, Any] = {"split": EXPERIMENT.name, "seed": seed}
    propensities, (rows, labels) = JPV().fit(data.train.Y).propensities_, truth.nonzero()
    rng = np.random.default_rng(seed)

    def by_trait(trait: np.ndarray) -> np.ndarray:
        return chances_by(trait + 1e-9 * rng.random(len(rows)), labels, propensities)  # No ties.

    chances = {
        "long-rows": by_trait(np.diff(data.test.X.indptr)[rows]),
        "typical-rows": by_trait(typicality(data.train, data.test)),
        "any-rows": propensities[labels],
    }

    def at_first_rank(values: np.ndarray, ranking: Ranking) -> np.ndarray:
        matrix = sparse.csr_array((100.0 * values, labels, truth.indptr), truth.shape)
        first = matrix[np.arange(truth.shape[0]), ranking.labels[:, 0]]
        return np.where(ranking.scores[:, 0] > ranking.floor, first, 0)

    for method, ranking in rankings.items():
        precision = float(at_first_rank(np.ones(truth.nnz), ranking).mean())
        yield Metric(
            **line, method=method, variant="complete", metric="true-P@1", percent=precision
        )
    # PSP@1 is a sum over positives, so its mean over removals needs only how often each was kept.
    kept = {name: rng.binomial(_REMOVALS, each) / _REMOVALS for name, each in chances.items()}
    for removal, assumed in CASES:
        errors = kept[removal] / chances[removal if assumed == "by-row" else "any-rows"] - 1
        case = {"variant": removal, "propensity": assumed, "metric": BIAS}
        for method, ranking in rankings.items():
            yield effect_line(at_first_rank(errors, ranking), **line, **case, method=method)


def show(results: Results) -> Iterator[Table]:
    found = measured(results, EXPERIMENT.name)
    rows = [
        [
            results.dataset_title(dataset),
            results.title(Entrant(method), dataset),
            found.percents(dataset, "complete", method, "", "true-P@1").mean(),
            *(found.effect(dataset, x, method, assumed, BIAS) for x, assumed in CASES),
        ]
        for dataset in found.datasets
        for method in found.methods(dataset)
    ]
    yield Table(
        "missing-by-row",
        "The bias of PSP@1 when artificially removed labels depend on the row",
        "Unnormalised PSP@1 after test labels were removed artificially, minus P@1 on the data "
        f"set's own labels, in points. Each value is the mean of {_REMOVALS} removals, with a 95% "
        "interval over test rows. Each label is kept as often as JPV says, but more often on some "
        "rows than on others. All but the last column evaluate with JPV.",
        ["Data set", "Method", "P@1", *CASES.values()],
        rows,
        [
            "A long row has many features. A typical row is close to the label's mean training "
            "row. The last column divides each hit by the actual chance that it was kept."
        ],
    )


TARGETS = [table("missing-by-row", of("missing-by-row"), of("methods"))]

EXPERIMENT = Experiment("missing-by-row", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=67, targets=TARGETS)
