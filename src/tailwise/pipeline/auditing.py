"""The job that describes a data set for Table 1, Figure 1 and the audit."""

from __future__ import annotations

import numpy as np

from tailwise._files import write_json
from tailwise.data.audit import audit
from tailwise.data.dataset import Dataset
from tailwise.data.split import split_labels


def audit_data(data: str, tail_fraction: float, findings: str) -> None:
    dataset = Dataset.load(data)
    counts = dataset.train.label_counts
    ids = np.arange(len(counts))
    labels = {
        "label": (ids + dataset.schema.label_base).tolist(),
        "name": dataset.schema.label_names or [""] * len(ids),
        "count": counts.tolist(),
        "tail": np.isin(ids, split_labels(counts, tail_fraction).tail).tolist(),
    }
    write_json(findings, {"statistics": audit(dataset, tail_fraction), "labels": labels})
