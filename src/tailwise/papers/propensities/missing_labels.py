"""Train and evaluate with labels removed at random, under known propensities.

In metrics.csv, `variant` is the model that removed labels or a control, and `method` is the model
assumed in training. `propensity` is the model assumed in evaluation, and is blank for the complete
labels. The variant `harm` has the metrics `rare` and `missing`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from tailwise.base.stages import Size
from tailwise.data.dataset import Dataset, Rows, default_weighting
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.lookup import INDEPENDENT, SECTION, TITLES, measured, over_repeats
from tailwise.propensity import missing
from tailwise.propensity.learning import too_large
from tailwise.report.chapter import Chapter
from tailwise.report.lines import Line, Metric, curve
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, table

REMOVALS = ("constant", "jpv", "power-law", "richards")
ASSUMED = ("none", *REMOVALS)
_ASSUMED_TITLES = [TITLES[each] for each in ASSUMED]
RARE, COMMON = "true-recall@5[rarest third]", "true-recall@5[commonest third]"
#: The variant of the lines that say what rare labels cost, and what missing ones do.
HARM = "harm"

_MATCHED = "* marks the model that really removed the labels."
_TRAINING_LABELS = {
    ("complete", "none"): "All rows, nothing missing",
    ("fewer-rows", "none"): "Fewer rows, nothing missing",
    ("constant", "none"): "Missing at one rate",
    ("jpv", "none"): "Missing as JPV says",
    ("jpv", "jpv"): "Missing as JPV says, corrected",
}


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    settings = setup.config["missing_labels"]
    weights = 0 if too_large(size.features, size.labels) else size.features * size.labels
    seconds = settings["repeats"] * weights * 1e-4
    yield Task(measure, settings, seconds=seconds, megabytes=600 + weights * 24e-6)


def measure(data: Dataset, repeats: int, learner: Mapping[str, Any]) -> Iterator[Line]:
    line = partial(Metric, split="missing-labels")
    if reason := too_large(data.train.X.shape[1], data.train.Y.shape[1]):
        yield line(seed=0, metric="not-run", note=reason)
        return
    from tailwise.data.weighting import Weighting  # It loads Numba, which is slow.

    weighting = Weighting.fit(default_weighting(text=data.schema.text), data.train.X)
    train, test = (Rows(weighting.apply(rows.X), rows.Y) for rows in (data.train, data.test))
    for seed in range(repeats):
        for each in missing.train_and_evaluate(train, test, seed, learner):
            if isinstance(each, missing.Harm):
                place = {"split": "missing-labels", "method": "none", "variant": HARM, "seed": seed}
                yield effect_line(each.values, **place, metric=each.cause)
            else:
                yield line(seed=seed, **each._asdict())
    for name, propensities in missing.removal_models(train).items():
        yield from curve(train.label_counts, propensities, name)


def show(results: Results) -> list[Table]:
    return [
        make(results) for make in (estimator_table, training_table, crossed_table, rarity_table)
    ]


def on_complete_labels(
    results: Results, dataset: str, removal: str, trained: str, metric: str
) -> np.ndarray:
    """A metric on the complete test labels, in each repeat."""
    return measured(results, "missing-labels").percents(dataset, removal, trained, "", metric)


def estimator_error(
    results: Results, dataset: str, removal: str, assumed: str, k: int
) -> tuple[float, float]:
    """The bias and the standard deviation of unnormalised PSP@k, pooled over repeats."""
    found = measured(results, "missing-labels")
    bias, spread = (
        found.percents(dataset, removal, "complete", assumed, f"PSP@{k}-unnormalised-{part}")
        for part in ("bias", "sd")
    )
    return float(bias.mean()), float(np.sqrt(np.mean(spread**2)))


def estimator_table(results: Results) -> Table:
    found = measured(results, "missing-labels")
    rows = []
    for dataset, k, removal in _cases(results):
        errors = {each: estimator_error(results, dataset, removal, each, k) for each in ASSUMED}
        cells = [
            Cell(bias, spread=sd, mark=_mark(each, removal)) for each, (bias, sd) in errors.items()
        ]
        rows.append([results.dataset_title(dataset), f"PSP@{k}", TITLES[removal], *cells])
    refused = found.metrics[found.metrics["metric"] == "not-run"].drop_duplicates("dataset")
    reasons = zip(refused["dataset"], refused["note"], strict=True)
    rows += [
        [results.dataset_title(name), Cell(note=f"not run: {why}"), *[None] * 6]
        for name, why in reasons
    ]
    return Table(
        "missing-estimates",
        "Bias and spread of PSP@k when labels go missing",
        "Unnormalised PSP@k after test labels were removed artificially, minus P@k on the complete "
        "labels, in points. Each cell has the mean and the standard deviation over 100 removals in "
        "each repeat. The predictions stay the same. Each column is the propensity model that the "
        "evaluation assumes.",
        ["Data set", "Metric", "Removed under", *_ASSUMED_TITLES],
        rows,
        [_MATCHED, "Every model removes the same share of a data set's positives."],
    )


def training_table(results: Results) -> Table:
    rows = []
    for dataset, k, removal in _cases(results):
        cells = [
            _cell(results, dataset, removal, x, f"true-P@{k}", _mark(x, removal)) for x in ASSUMED
        ]
        complete = _cell(results, dataset, "complete", "none", f"true-P@{k}")
        rows.append([results.dataset_title(dataset), f"P@{k}", TITLES[removal], *cells, complete])
    return Table(
        "missing-training",
        "Training with the right and the wrong propensities",
        "Precision in percent on the complete test labels, after training labels were removed "
        "artificially. Each column is the propensity model that the unbiased loss assumes. The 95% "
        "intervals are over removals, on the same test rows.",
        ["Data set", "Metric", "Removed under", *_ASSUMED_TITLES, "Nothing missing"],
        rows,
        [_MATCHED],
    )


def crossed_table(results: Results) -> Table:
    found = measured(results, "missing-labels")
    rows = []
    for dataset, removal, evaluated in product(found.datasets, REMOVALS, ("", *ASSUMED)):
        metric = "PSP@1-unnormalised" if evaluated else "true-P@1"
        means = [found.percents(dataset, removal, x, evaluated, metric).mean() for x in ASSUMED]
        cells = [Cell(float(x), digits=1) for x in means]
        case = f"{results.dataset_title(dataset)}, {TITLES[removal]}"
        evaluation = Cell(TITLES.get(evaluated, "Complete labels"), mark=_mark(evaluated, removal))
        rows.append([case, evaluation, *cells, _ASSUMED_TITLES[int(np.argmax(means))]])
    return Table(
        "missing-crossed",
        "Which training each evaluation prefers",
        "Mean unnormalised PSP@1 in percent, after labels were removed artificially. Each row is "
        "the propensity model that the evaluation assumes, and each column the one that training "
        "assumes. The first row of a group is the true P@1, which the others estimate.",
        ["Data set, removed under", "Evaluated under", *_ASSUMED_TITLES, "Highest"],
        rows,
        [_MATCHED],
    )


def rarity_table(results: Results) -> Table:
    metrics = {
        "true-P@1": "P@1",
        "true-P@5": "P@5",
        RARE: "Recall@5, rarest third",
        COMMON: "Recall@5, commonest third",
    }
    rows = [
        [
            results.dataset_title(dataset),
            title,
            *(_cell(results, dataset, *case, x) for x in metrics),
        ]
        for dataset in measured(results, "missing-labels").datasets
        for case, title in _TRAINING_LABELS.items()
    ]
    return Table(
        "missing-or-rare",
        "The harm of rare labels and of missing ones",
        "The values are percentages on the complete test labels, with 95% intervals over repeats "
        "on the same test rows. The missing labels were removed artificially. Every line but a "
        "data set's first trains on about the same number of positives. With fewer rows, labels "
        "are rare without being missing.",
        ["Data set", "Training labels", *metrics.values()],
        rows,
    )


def _cases(results: Results) -> list[tuple[str, int, str]]:
    return list(product(measured(results, "missing-labels").datasets, missing.KS, REMOVALS))


def _cell(
    results: Results, dataset: str, removal: str, trained: str, metric: str, mark: str = ""
) -> Cell:
    values = on_complete_labels(results, dataset, removal, trained, metric)
    return over_repeats(values, INDEPENDENT, mark=mark)


def _mark(assumed: str, removal: str) -> str:
    return "*" if assumed == removal else ""


TARGETS = [
    table(name, of("missing-labels"))
    for name in ("missing-estimates", "missing-training", "missing-crossed", "missing-or-rare")
]

EXPERIMENT = Experiment("missing-labels", tasks=tasks)
CHAPTER = Chapter(SECTION, show, place=66, targets=TARGETS)
