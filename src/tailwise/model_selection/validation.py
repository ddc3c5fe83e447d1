"""The validation rows and labels on which settings are compared, and the validation score."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, Schema
from tailwise.data.holdout import hold_out
from tailwise.data.split import fraction_for_part, split_labels
from tailwise.metrics.hits import hit_matrix
from tailwise.ranking import Ranking
from tailwise.text.rows import FEATURES, texts_of
from tailwise.utils.csr import Csr

VALIDATION_SHARE = 0.2
VALIDATION_DEPTH = 5


def words_of(rows: Rows, schema: Schema) -> list[str] | None:
    """Return the word that each feature counts, or None if the features are not word counts."""
    words = schema.feature_names
    return words if schema.text and len(words or ()) == rows.X.shape[1] else None


def for_splitting(rows: Rows, schema: Schema) -> Rows:
    """Give word counts without raw text a text made of their words, to detect duplicate rows by."""
    if rows.texts is None and words_of(rows, schema):
        return replace(rows, texts=texts_of(Csr.of(rows.X), None, FEATURES, schema))
    return rows


def validation_split(train: Rows, schema: Schema | None = None, seed: int = 0) -> tuple[Rows, Rows]:
    """Return the rows to fit on and the rows to validate on.

    Some labels lose their only training row in the split, so find the tail again on the first part.
    """
    kept, held_out = hold_out(for_splitting(train, schema or Schema()), VALIDATION_SHARE, seed)
    return train.take(kept), train.take(held_out)


def validation_score(truth: sparse.csr_array, ranking: Ranking) -> float:
    """Return the mean of P@1, P@3 and P@5, which is less noisy than any one of them."""
    hits = hit_matrix(truth, ranking.suggested)
    return float(np.mean([hits[:, :k].sum(axis=1).mean() / k for k in (1, 3, 5)]))


@dataclass(frozen=True)
class Validation:
    """A split of the training rows, with the labels on which trials are scored."""

    train: Rows
    held_out: Rows
    schema: Schema
    #: The ids of the labels that are ranked and judged.
    labels: np.ndarray
    #: The share of the labels in the tail of `train`.
    tail_fraction: float

    @classmethod
    def of(cls, rows: Rows, schema: Schema, labels: str, tail_fraction: float) -> Validation:
        """Split the rows. `labels` is `all`, or `tail` for the tail of the rows left to fit on."""
        train, held_out = validation_split(rows, schema)
        counts = train.label_counts
        fraction = fraction_for_part(rows.label_counts, tail_fraction, counts)
        judged = np.arange(len(counts)) if labels == "all" else split_labels(counts, fraction).tail
        return cls(train, held_out, schema, judged, fraction)

    def without_other_labels(self) -> Rows:
        """Return the rows to fit on, with only the labels that are scored."""
        Y = self.train.Y.copy()
        Y.data *= np.isin(Y.indices, self.labels)
        Y.eliminate_zeros()
        return replace(self.train, Y=Y)
