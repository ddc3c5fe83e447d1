"""The rows and labels on which every trial of every method is judged."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.dataset import Rows, Schema
from tailwise.data.split import fraction_for_part, split_labels
from tailwise.selection import validation_split


@dataclass(frozen=True)
class Validation:
    train: Rows
    held_out: Rows
    #: The ids of the labels that are ranked and judged.
    labels: np.ndarray
    #: The share of the labels in the tail of `train`.
    tail_fraction: float

    @classmethod
    def of(cls, rows: Rows, schema: Schema, labels: str, tail_fraction: float) -> Validation:
        """`labels` is `all` or `tail`. The tail is that of the rows left to fit on."""
        train, held_out = validation_split(rows, schema)
        counts = train.label_counts
        fraction = fraction_for_part(rows.label_counts, tail_fraction, counts)
        judged = np.arange(len(counts)) if labels == "all" else split_labels(counts, fraction).tail
        return cls(train, held_out, judged, fraction)

    def without_other_labels(self) -> Rows:
        """The rows to fit on, with only the labels that are judged."""
        Y = self.train.Y.copy()
        Y.data *= np.isin(Y.indices, self.labels)
        Y.eliminate_zeros()
        return replace(self.train, Y=Y)
