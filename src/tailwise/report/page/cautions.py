"""The warnings that follow the answer: what is missing, and what in the data can sway a result."""

from __future__ import annotations

from collections.abc import Iterator

from tailwise.report.results import Results
from tailwise.report.text import counted

#: With fewer test rows that have a tail label, only large differences can be shown.
_FEW_ROWS = 100
#: A flaw is named if it concerns at least this share.
_SHARE = 0.01
#: The audit's statistic, the one that it is a share of, and what follows the two numbers.
_FLAWS = (
    (
        "test_rows_also_in_train",
        "test_rows",
        "test rows have exactly the features of a training row, so every method looks better.",
    ),
    ("repeated_train_rows", "train_rows", "training rows repeat the features of another."),
    ("test_rows_without_features", "test_rows", "test rows have no features."),
    ("train_rows_without_features", "train_rows", "training rows have no features."),
    ("test_rows_without_labels", "test_rows", "test rows have no label, and score 0."),
    ("train_rows_without_labels", "train_rows", "training rows have no label."),
    (
        "unseen_test_positives",
        "test_positives",
        "true labels of the test rows have no training row, and so rank last.",
    ),
)


def data_warnings(results: Results) -> Iterator[tuple[str, list[str]]]:
    """The title of each data set that was asked for and has warnings, with their sentences."""
    for dataset in filter(results.config["datasets"].__contains__, results.datasets):
        if sentences := [*_gaps(results, dataset), *_flaws(results, dataset)]:
            yield results.dataset_title(dataset), sentences


def _gaps(results: Results, dataset: str) -> Iterator[str]:
    if reason := results.not_run(dataset):
        yield f"It was not run: {reason}"
    elif results.synthetic(dataset):
        yield "It is synthetic. Its numbers say nothing about real data."
    yield from filter(None, [results.lacking(dataset), results.datasets[dataset].get("left_out")])


def _flaws(results: Results, dataset: str) -> Iterator[str]:
    rows = results.statistic(dataset, "test_rows_with_tail_label")
    if rows is not None and rows < _FEW_ROWS:
        yield (
            f"A tail label occurs in only {rows:,.0f} of the test rows, so only large differences "
            "can show. More test rows or a larger tail (`tail_at_most` or `tail_fraction`) "
            "would help."
        )
    for part, whole, words in _FLAWS:
        count, total = (results.statistic(dataset, name) for name in (part, whole))
        if count and total and count >= _SHARE * total:
            yield f"{count:,.0f} of {total:,.0f} {words}"
    if names := results.statistic(dataset, "lookalike_label_names"):
        yield (
            f"For {counted(names, 'label')}, the name repeats another label's except for letter "
            "case or a final full stop. Each counts as a label of its own."
        )
