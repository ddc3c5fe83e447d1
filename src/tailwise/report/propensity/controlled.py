"""The tables of the bias-controlled experiment."""

from __future__ import annotations

import statistics

import numpy as np

from tailwise.report.propensity._lookup import (
    POSTER_MODELS,
    SHARED_USERS,
    TITLES,
    experiment,
    over_repeats,
    published,
)
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table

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
    "P@k is the poster's estimate: hits among the random ratings, divided by the chance that an "
    "item was asked about. Rated P@1 ranks only a user's random items, and varies far less. "
    "Only a simulation knows the true P@1."
)


def precision(
    results: Results, dataset: str, model: str, metric: str, correction: str = "unbiased-loss"
) -> np.ndarray:
    """A measure in each repeat."""
    found = experiment(results, "controlled")
    return found.percents(dataset, correction, model, "controlled", metric)


def precision_table(results: Results) -> Table:
    ran = experiment(results, "controlled").datasets
    models = (*POSTER_MODELS, "none")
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
                    published=published(results, dataset, model, metric),
                )
                for model in models
            ]
            if any(cell.value is not None or cell.published for cell in cells):
                title = measure if dataset in ran else f"{measure} (not run)"
                rows.append([results.dataset_title(dataset), title, *cells])
    return Table(
        "controlled-precision",
        "Precision on bias-controlled test sets",
        "Percent, after training with the unbiased loss under each propensity model: the mean over "
        f"repeats, and a 95% interval that allows for the repeats sharing users. {_MEANINGS}",
        ["Data set", "Measure", *(TITLES[model] for model in models)],
        rows,
        [_note(results, dataset) for dataset in shown],
    )


def fit_table(results: Results) -> Table:
    found = experiment(results, "controlled")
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
        "The mean squared difference in 1/p from the direct estimates of some controlled users, "
        "with a 95% interval over repeats. Lower is better. The fitted models saw the validation "
        "users, so the test users are the fairer check.",
        ["Data set", "Model", *(_ERRORS[error] for error in errors)],
        rows,
        [
            "A direct estimate divides the label's training count by a count of few controlled "
            "positives, so part of its rise with the training count is noise, which a flexible "
            "curve follows. The rarest labels also dominate an error in 1/p. A simulation shows "
            "how much this matters."
        ],
    )


def corrections_table(results: Results) -> Table:
    found = experiment(results, "controlled")
    simulated = any(precision(results, each, "none", "true-P@1").size for each in found.datasets)
    metrics = ["controlled-P@1", "rated-P@1", *["true-P@1"] * simulated]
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
        "Loss: trained with the unbiased loss, at the median λ shown. Plug-in: the uncorrected "
        f"model's probabilities over p. Percent, with 95% intervals. {_MEANINGS}",
        ["Data set", "Model", "λ", *(f"{_MEASURES[m]}, {corrections[c]}" for m, c in columns)],
        rows,
    )


def _note(results: Results, dataset: str) -> str:
    found, title = experiment(results, "controlled"), results.dataset_title(dataset)
    if dataset not in found.datasets:
        return f"{title} was not run. {results.not_run(dataset)}".strip()
    parts = [f"{precision(results, dataset, 'none', 'rated-P@1').size} repeats"]
    options = [key for key in _OPTIONS if found.values(dataset, "", key).any()]
    asked = found.values(dataset, "", "test-users") * found.values(
        dataset, "", "controlled-propensity"
    )
    if asked.size and "drop-empty-users" not in options:
        parts.append(f"one hit is worth {100 / asked[0]:.1f} points of P@1")
    return f"{title}: {'; '.join([*parts, *(_OPTIONS[key] for key in options)])}."
