"""The audit of each data set."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tailwise.report.chapter import DATA, Chapter
from tailwise.report.results import Results, is_true
from tailwise.report.table import Cell, Table
from tailwise.report.targets import AUDIT, LEFT_OUT, of, table

_AUDIT = {
    "tail_fraction": "Share of the labels in the tail",
    "head_labels": "Head labels",
    "tail_labels": "Tail labels",
    "count_at_cut": "Training rows of the most frequent tail label",
    "tied_at_cut": "Labels with exactly that count; if the cut parts them, their ids decide",
    "single_positive_labels": "Labels with one training row",
    "labels_without_positives": "Labels with no training row",
    "labels_unseen_in_training": "Of those, labels that test rows have",
    "points_per_label_train": "Training rows per label",
    "test_rows_with_tail_label": "Test rows with a tail label",
    "train_rows_without_labels": "Training rows without labels",
    "test_rows_without_labels": "Test rows without labels",
    "train_rows_without_features": "Training rows without features",
    "test_rows_without_features": "Test rows without features",
    "repeated_train_rows": "Training rows that repeat another's features",
    "test_rows_also_in_train": "Test rows with the features of a training row",
}
_EXAMPLES = 12
#: The columns of label_counts.csv with what the files call a label, and its name in words.
LABEL_NAMES = ["name", "text"]


def show(results: Results) -> Iterator[Table]:
    rows = []
    for key, words in _AUDIT.items():
        values = [results.statistic(dataset, key) for dataset in results.ran]
        if any(value is not None for value in values):
            fractional = key in ("tail_fraction", "points_per_label_train")
            rows.append([words, *(statistic_cell(value, fractional) for value in values)])
    caption = (
        "These properties of the data can affect a result. If few test rows have a tail label, "
        "the intervals are wide. Test rows that repeat training rows make every method look better."
    )
    header = ["Statistic", *map(results.dataset_title, results.ran)]
    yield Table("audit", "Data audit", caption, header, rows)
    yield _rare_labels(results)
    reasons = ((results.dataset_title(x), results.datasets[x].get("left_out")) for x in results.ran)
    caption = "These methods were asked for, but need text that the data set lacks."
    header, unfit = ["Data set", "Methods"], [list(line) for line in reasons if line[1]]
    yield Table("left-out", "Methods that were left out", caption, header, unfit)


def statistic_cell(value: float | None, fractional: bool, published: float | None = None) -> Cell:
    shown = "not run" if value is None else value if fractional else int(value)
    return Cell(shown, digits=2 if fractional else 0, published=published)


def tail_examples(labels: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """The lines of label_counts.csv that are shown by name. The reference keeps no other name."""
    named = labels[(labels["dataset"] == dataset) & (labels.filter(LABEL_NAMES) != "").any(axis=1)]
    tail = named[named["tail"].map(is_true).astype(bool)].sort_values("count", kind="stable")
    return tail.iloc[np.linspace(0, len(tail) - 1, min(_EXAMPLES, len(tail))).astype(int)]


def _rare_labels(results: Results) -> Table:
    rows = []
    for dataset in results.ran:
        lines = tail_examples(results.table("label_counts"), dataset).to_dict("records")
        # Where the labels have a text of their own, what the files call them is their id.
        by_id = any(line.get("text") not in (None, "", line["name"]) for line in lines)
        for line in lines:
            name = line.get("text") or line["name"]
            key = (by_id and line["name"]) or str(line["label"])
            rows.append([results.dataset_title(dataset), name, key, line["count"]])
    caption = "These examples are spread evenly from the tail's rarest label to its most frequent."
    header = ["Data set", "Label", "Id", "Training rows"]
    return Table("rare-labels", "Some tail labels", caption, header, rows)


TARGETS = [
    table("audit", of(AUDIT)),
    table("rare-labels", of(AUDIT)),
    table("left-out", of(LEFT_OUT)),
]
CHAPTER = Chapter(DATA, show, place=72, targets=TARGETS)
