"""The bias-controlled experiment, which evaluates propensity models on ratings of random items.

Its lines of metrics.csv have the propensity model as `method`, and the correction (`unbiased-loss`
or `plug-in`) as `variant`. propensities.csv gets each model's errors, parameters and curve.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tailwise.base.stages import Size
from tailwise.data.ratings import Ratings
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities import lookup
from tailwise.papers.propensities.lookup import SHARED_USERS, TITLES, measured, over_repeats
from tailwise.propensity import controlled
from tailwise.propensity.models import fit_error
from tailwise.report.chapter import Chapter
from tailwise.report.lines import Line, Metric, Quantity, curve, quantities
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, table

_REPEATS_PER_JOB = 9
_MEASURES = {
    "controlled-P@1": "P@1",
    "controlled-P@5": "P@5",
    "rated-P@1": "Rated P@1",
    "true-P@1": "True P@1",
}
_ERRORS = {
    "error-validation": "Against validation users",
    "error-test": "Against test users",
    "error-true": "Against the truth",
    "log-error-true": "Against the truth, in ln p",
}
_OPTIONS = {
    "leak-test-users": "the propensities were estimated from the test users too, which leaks",
    "drop-empty-users": "test users who liked none of their random items are left out",
}
_MEANINGS = (
    "P@k is the poster's estimate: the hits among the random ratings, divided by the chance that a "
    "user was asked about an item. Rated P@1 ranks only the items that a user was asked about, and "
    "is far less noisy. The true P@1 is known only for synthetic ratings."
)


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    given = setup.config["controlled"]
    protocol = {key: given[key] for key in given.keys() - {"repeats", "simulated"}}
    for first in range(0, given["repeats"], _REPEATS_PER_JOB):
        seeds = list(range(given["repeats"])[first : first + _REPEATS_PER_JOB])
        seconds = len(seeds) * (1 + size.rows * size.labels * 1e-6)
        yield Task(measure, {"seeds": seeds, **protocol}, seconds=seconds, megabytes=1000)


def measure(ratings: Ratings, seeds: Sequence[int], **settings: Any) -> Iterator[Line]:
    protocol = controlled.Protocol(**settings)
    for seed in seeds:
        repeat = controlled.divide(ratings, seed)
        outcomes = list(controlled.compare_models(repeat, protocol, seed))
        for each in outcomes:
            for name, percent in each.metrics.items():
                yield Metric(
                    split="controlled",
                    method=each.model,
                    variant=each.correction,
                    propensity="controlled",
                    seed=seed,
                    metric=name,
                    percent=percent,
                )
        yield from _fit_lines(repeat, outcomes, seed)
        if seed == 0:
            yield from _figure_lines(repeat, outcomes, protocol)


def _fit_lines(
    repeat: controlled.Repeat, outcomes: Sequence[controlled.Outcome], seed: int
) -> Iterator[Line]:
    """Yield each model's errors against the measured and true propensities, and its parameters."""
    references = {
        "error-validation": controlled.measure(repeat, repeat.validation),
        "error-test": controlled.measure(repeat, repeat.test),
    }
    if repeat.propensities is not None:
        references["error-true"] = repeat.propensities
    for each in outcomes:
        if each.propensities is not None:
            values = {name: fit_error(each.propensities, p) for name, p in references.items()}
            if repeat.propensities is not None:
                values["log-error-true"] = fit_error(each.propensities, repeat.propensities, "log")
            # Richards's parameters are not identified, so another machine would find others.
            whole = seed == 0 and each.model != "richards"
            kept = each.parameters if whole else {"penalty": each.parameters["penalty"]}
            yield from quantities({**values, **kept}, model=each.model, seed=seed)


def _figure_lines(
    repeat: controlled.Repeat, outcomes: Sequence[controlled.Outcome], protocol: controlled.Protocol
) -> Iterator[Line]:
    """Yield the sizes of one repeat, its curves, and every label's direct estimate."""
    counts = repeat.train.label_counts
    facts = {
        "rows": len(repeat.train),
        "test-users": len(repeat.test),
        "controlled-propensity": repeat.controlled_propensity,
        "leak-test-users": int(protocol.leak_test_users),
        "drop-empty-users": int(protocol.drop_empty_users),
    }
    yield from quantities(facts, seed=0)
    for each in outcomes:
        if each.propensities is None or each.model in ("none", "true"):
            continue
        if each.model != "direct":
            yield from curve(counts, each.propensities, model=each.model, seed=0)
            continue
        for count, value in sorted(set(zip(counts, each.propensities, strict=True))):
            yield Quantity(model="direct", seed=0, quantity="propensity", count=count, value=value)


def show(results: Results) -> list[Table]:
    return [precision_table(results), fit_table(results), corrections_table(results)]


def precision(
    results: Results, dataset: str, model: str, metric: str, correction: str = "unbiased-loss"
) -> np.ndarray:
    """Return a model's value of a metric in each repeat."""
    found = measured(results, "controlled")
    return found.percents(dataset, correction, model, "controlled", metric)


def precision_table(results: Results) -> Table:
    ran = measured(results, "controlled").datasets
    models = (*lookup.POSTER_MODELS, "none")
    listed = [name for name, line in results.datasets.items() if line["kind"] == "ratings"]
    shown = [name for name in listed if name in ran or results.with_papers]
    rows = []
    for dataset in shown:
        for metric, measure in _MEASURES.items():
            cells = [
                over_repeats(
                    precision(results, dataset, model, metric),
                    SHARED_USERS,
                    digits=2 if dataset == "yahoo-r3" else 1,
                    published=lookup.published(results, dataset, model, metric),
                )
                for model in models
            ]
            if any(cell.value is not None or cell.published for cell in cells):
                title = measure if dataset in ran else f"{measure} (not run)"
                rows.append([results.dataset_title(dataset), title, *cells])
    return Table(
        "controlled-precision",
        "Precision on bias-controlled test sets",
        "Precision in percent, after training with the unbiased loss under each propensity model. "
        "Each value is the mean over repeats, and its 95% interval allows for the repeats sharing "
        f"their users. {_MEANINGS}",
        ["Data set", "Measure", *(TITLES[model] for model in models)],
        rows,
        [_note(results, dataset) for dataset in shown],
    )


def fit_table(results: Results) -> Table:
    found = measured(results, "controlled")
    errors = [e for e in _ERRORS if any(found.values(d, "jpv", e).size for d in found.datasets)]
    rows = []
    for dataset in found.datasets:
        for model, title in TITLES.items():
            values = [found.values(dataset, model, error) for error in errors]
            if any(each.size for each in values):
                cells = [
                    over_repeats(each, SHARED_USERS, digits=2 if error.startswith("log") else 0)
                    for each, error in zip(values, errors, strict=True)
                ]
                rows.append([results.dataset_title(dataset), title, *cells])
    return Table(
        "controlled-fit",
        "How well the propensity models fit",
        "The mean squared difference in 1/p between a model and the direct estimates from the "
        "validation or the test users, with a 95% interval over repeats. Lower is better. The "
        "models were fitted to the validation users, so the test users are the fairer check.",
        ["Data set", "Model", *(_ERRORS[error] for error in errors)],
        rows,
        [
            "A direct estimate divides a label's training count by a small count of random likes. "
            "So part of its rise with the training count is noise, which a flexible curve follows. "
            "The rarest labels also dominate an error in 1/p. These errors therefore favour the "
            "flexible curves even when JPV is true, and the verdict on JPV does not use them. The "
            "synthetic ratings show how much this matters."
        ],
    )


def corrections_table(results: Results) -> Table:
    found = measured(results, "controlled")
    simulated = any(precision(results, each, "none", "true-P@1").size for each in found.datasets)
    metrics = ["controlled-P@1", "rated-P@1", *(["true-P@1"] if simulated else [])]
    corrections = {"unbiased-loss": "loss", "plug-in": "plug-in"}
    columns = [(metric, correction) for metric in metrics for correction in corrections]
    rows = []
    for dataset in found.datasets:
        for model, title in TITLES.items():
            values = [precision(results, dataset, model, *column) for column in columns]
            penalties = found.values(dataset, model, "penalty")
            if values[0].size:
                cells = [over_repeats(each, SHARED_USERS, digits=1) for each in values]
                penalty = Cell(f"{statistics.median_low(penalties):g}" if penalties.size else None)
                rows.append([results.dataset_title(dataset), title, penalty, *cells])
    return Table(
        "controlled-corrections",
        "Correcting in training or in prediction",
        "Precision in percent, with 95% intervals. The “loss” columns train with the unbiased "
        "loss, and λ is the median penalty that was chosen. The “plug-in” columns divide the "
        f"probabilities of an uncorrected classifier by the propensities. {_MEANINGS}",
        ["Data set", "Model", "λ", *(f"{_MEASURES[m]}, {corrections[c]}" for m, c in columns)],
        rows,
    )


def _note(results: Results, dataset: str) -> str:
    found, title = measured(results, "controlled"), results.dataset_title(dataset)
    if dataset not in found.datasets:
        return f"{title} was not run. {results.not_run(dataset)}".strip()
    parts = [f"{precision(results, dataset, 'none', 'rated-P@1').size} repeats"]
    options = [key for key in _OPTIONS if found.values(dataset, "", key).any()]
    users, share = (found.values(dataset, "", x) for x in ("test-users", "controlled-propensity"))
    if users.size and "drop-empty-users" not in options:
        parts.append(f"one hit is worth {100 / (users[0] * share[0]):.1f} points of P@1")
    return f"{title} had {'; '.join([*parts, *(_OPTIONS[key] for key in options)])}."


TARGETS = [
    table(name, of("controlled"))
    for name in ("controlled-precision", "controlled-fit", "controlled-corrections")
]

EXPERIMENT = Experiment("controlled", tasks=tasks, kind="ratings", always=True)
CHAPTER = Chapter(lookup.SECTION, show, place=62, targets=TARGETS)
