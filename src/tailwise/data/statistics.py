"""The statistics that `tailwise inspect` prints and a run writes to `data_statistics.csv`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.data.copies import feature_keys
from tailwise.data.dataset import Dataset, Rows
from tailwise.data.describe import count_empty_rows, describe, lookalikes
from tailwise.data.formats.options import Options
from tailwise.data.interpret.files import read_content
from tailwise.data.read import join_parts, training_rows
from tailwise.data.split import LabelSplit, split_labels
from tailwise.utils.files import PathLike


def audit(
    dataset: Dataset, tail_fraction: float | None = None, tail_at_most: int | None = None
) -> dict[str, int | float]:
    """Compute the statistics of a data set. A "point" is a row, as in the TAIL paper.

    - `train_rows`, `test_rows`, `features`, `labels`: the shape.
    - `*_nonzeros`, `*_positives`: the stored feature values, and the (row, label) pairs that hold.
    - `labels_per_point`, `points_per_label`: averages over the training and test rows, or with
      `_train` over the training rows alone. The TAIL paper's Table 1 uses both kinds.
    - `tail_fraction`, `head_labels`, `tail_labels`: the split of the labels seen in training.
    - `count_at_cut`, `tied_at_cut`: the highest number of training rows in the tail, and how many
      labels on either side of the cut have that number.
    - `tail_positives`, `tail_test_positives`, `test_rows_with_tail_label`: how much evidence
      there is about the tail.
    - `single_positive_labels`, `labels_without_positives`: labels with one training row, or none.
    - `labels_unseen_in_training`, `unseen_test_positives`: test labels that no training row has.
    - `*_rows_without_labels`, `*_rows_without_features`: empty rows.
    - `lookalike_label_names`: names that repeat another except for case or a final full stop.
    - `repeated_train_rows`, `test_rows_also_in_train`: non-empty rows with exactly the features
      of an earlier training row, or of any training row.
    """
    train, test = dataset.train, dataset.test
    counts, test_counts = train.label_counts, test.label_counts
    positives, n_labels = train.Y.nnz + test.Y.nnz, train.Y.shape[1]
    split = split_labels(counts, tail_fraction, tail_at_most)
    seen = set(filter(None, feature_keys(train.X)))
    return {
        "train_rows": len(train),
        "test_rows": len(test),
        "features": int(train.X.shape[1]),
        "labels": int(n_labels),
        "train_nonzeros": int(train.X.nnz),
        "test_nonzeros": int(test.X.nnz),
        "train_positives": int(train.Y.nnz),
        "test_positives": int(test.Y.nnz),
        "labels_per_point": positives / (len(train) + len(test)),
        "labels_per_point_train": train.Y.nnz / len(train),
        "points_per_label": positives / n_labels,
        "points_per_label_train": train.Y.nnz / n_labels,
        **_tail(counts, split),
        "tail_test_positives": int(test_counts[split.tail].sum()),
        "test_rows_with_tail_label": len(test) - count_empty_rows(test.Y[:, split.tail]),
        "labels_unseen_in_training": int(np.sum((counts == 0) & (test_counts > 0))),
        "unseen_test_positives": int(test_counts[counts == 0].sum()),
        "train_rows_without_labels": count_empty_rows(train.Y),
        "test_rows_without_labels": count_empty_rows(test.Y),
        "train_rows_without_features": count_empty_rows(train.X),
        "test_rows_without_features": count_empty_rows(test.X),
        "lookalike_label_names": len(lookalikes(dataset.schema)),
        "repeated_train_rows": len(train) - count_empty_rows(train.X) - len(seen),
        "test_rows_also_in_train": sum(row in seen for row in feature_keys(test.X)),
    }


def inspect_file(
    path: PathLike,
    labels: PathLike | None = None,
    *,
    tail_fraction: float | None = None,
    tail_at_most: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Describe one file, together with its label file if it has one.

    A file that holds its own training and test parts is counted whole, and also gets the statistics
    of `audit`.
    """
    given = Options.of(options)
    content = read_content(path, labels, given)
    report: dict[str, Any] = {"format": content.format}
    if content.features and content.labels and content.features.path != content.labels.path:
        report["feature_file"] = str(content.features.path)
        report["label_file"] = str(content.labels.path)
    if content.test:
        dataset = join_parts(content, content.test, given)
        report |= _shape([dataset.train, dataset.test])
        report["reading"] = describe(dataset.train, dataset.schema)
        return report | (audit(dataset, tail_fraction, tail_at_most) if dataset.train.Y.nnz else {})
    rows, schema = training_rows(content, None, given)
    report |= _shape([rows])
    if content.features:
        keys = list(filter(None, feature_keys(rows.X)))
        report["repeated_rows"] = len(keys) - len(set(keys))
    if rows.Y.nnz:
        report["labels_per_point"] = rows.Y.nnz / len(rows)
        report["points_per_label"] = rows.Y.nnz / rows.Y.shape[1]
        counts = rows.label_counts
        report |= _tail(counts, split_labels(counts, tail_fraction, tail_at_most))
    if schema.label_names:
        report["lookalike_label_names"] = len(lookalikes(schema))
    if content.features and content.features.base is not None:
        report["feature_base"] = schema.feature_base
    return report | content.found | {"left_out": schema.left_out, "reading": describe(rows, schema)}


def _shape(parts: list[Rows]) -> dict[str, int]:
    return {
        "rows": sum(map(len, parts)),
        "features": int(parts[0].X.shape[1]),
        "labels": int(parts[0].Y.shape[1]),
        "nonzeros": sum(int(part.X.nnz) for part in parts),
        "positives": sum(int(part.Y.nnz) for part in parts),
        "rows_without_labels": sum(count_empty_rows(part.Y) for part in parts),
        "rows_without_features": sum(count_empty_rows(part.X) for part in parts),
    }


def _tail(counts: np.ndarray, split: LabelSplit) -> dict[str, int | float]:
    return {
        "tail_fraction": split.fraction,
        "head_labels": len(split.head),
        "tail_labels": len(split.tail),
        "tail_positives": int(counts[split.tail].sum()),
        "count_at_cut": split.count_at_cut,
        "tied_at_cut": split.tied_at_cut,
        "single_positive_labels": int(np.sum(counts == 1)),
        "labels_without_positives": int(np.sum(counts == 0)),
    }
