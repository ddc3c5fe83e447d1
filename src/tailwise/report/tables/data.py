"""Table 1, and the audit of each data set."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tailwise.report.results import Results, is_true
from tailwise.report.table import Cell, Table
from tailwise.report.tables.grid import not_run_notes, numbered

# Each column's heading, our statistic, and the column of the published table.
_TABLE_1 = (
    ("Training rows", "train_rows", "train_rows"),
    ("Features", "features", "feature_count"),
    ("Labels", "labels", "label_count"),
    ("Test rows", "test_rows", "test_rows"),
    ("Labels per row", "labels_per_point", "labels_per_row"),
    ("Rows per label", "points_per_label", "rows_per_label"),
)
_AUDIT = {
    "tail_fraction": "Share of the labels in the tail",
    "head_labels": "Head labels",
    "tail_labels": "Tail labels",
    "count_at_cut": "Training rows of the most frequent tail label",
    "tied_at_cut": "Labels with exactly that count, which their ids put on either side",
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


def table1(results: Results) -> Iterator[Table]:
    printed = results.published("tail-data").set_index("dataset").to_dict("index")
    rows: list[list[object]] = []
    for dataset in results.shown:
        rows.append([results.dataset_title(dataset)])
        for heading, ours, theirs in _TABLE_1:
            published = printed[dataset][theirs] if dataset in results.paper_datasets else None
            cell = _cell(results.statistic(dataset, ours), " per " in heading, published)
            rows[-1].append(cell)
    caption = "The averages are over training and test rows together."
    if results.with_papers:
        caption += " For Wiki10 alone, the paper's rows per label count training rows only."
    header = ["Data set", *(heading for heading, _, _ in _TABLE_1)]
    title = numbered(results, "Table 1", "The data sets")
    if rows:
        yield Table("table1", title, caption, header, rows, not_run_notes(results, results.shown))


def audit(results: Results) -> Iterator[Table]:
    rows = []
    for key, words in _AUDIT.items():
        values = [results.statistic(dataset, key) for dataset in results.ran]
        if any(value is not None for value in values):
            fractional = key in ("tail_fraction", "points_per_label_train")
            rows.append([words, *(_cell(value, fractional) for value in values)])
    if rows:
        caption = (
            "What can sway a result. Few test rows with a tail label mean wide intervals, and test "
            "rows that repeat training rows flatter every method."
        )
        header = ["Statistic", *map(results.dataset_title, results.ran)]
        yield Table("audit", "Data audit", caption, header, rows)
    yield from _rare_labels(results)


def _cell(value: float | None, fractional: bool, published: float | None = None) -> Cell:
    shown = "not run" if value is None else value if fractional else int(value)
    return Cell(shown, digits=2 if fractional else 0, published=published)


def _rare_labels(results: Results) -> Iterator[Table]:
    table = results.read("label_counts")
    if table is None:
        return
    named = table[table["tail"].map(is_true) & (table["name"] != "")]
    rows = []
    for dataset in results.ran:
        tail = named[named["dataset"] == dataset].sort_values("count", kind="stable")
        places = np.linspace(0, len(tail) - 1, min(_EXAMPLES, len(tail))).astype(int)
        examples = tail.iloc[places][["name", "label", "count"]].to_numpy().tolist()
        title = results.dataset_title(dataset)
        rows += [[title, name, str(label), count] for name, label, count in examples]
    if rows:
        caption = "Evenly spaced over the tail, from its rarest label to its most frequent."
        header = ["Data set", "Label", "Id", "Training rows"]
        yield Table("rare-labels", "Some tail labels", caption, header, rows)
