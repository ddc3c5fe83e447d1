"""How the columns of a user's rows become those that a method sees.

Files may declare millions of features or labels and use few, as hashed features do. Such rows are
*narrowed* to the columns that training uses, so no method's time or memory follows the width.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy import sparse

from tailwise._store import Group
from tailwise.data.dataset import Rows, Schema
from tailwise.data.split import split_labels
from tailwise.data.weighting import Weighting
from tailwise.errors import TailwiseError

#: Columns are narrowed if most of them, and more than this many, are empty.
FEW_EMPTY = 10_000
#: Features that training never saw still add to a row's length, so they move to spare columns.
SPARE_FEATURES = 1024


@dataclass(frozen=True)
class Columns:
    """All that a model keeps of its training rows besides the method's own parts."""

    #: The declared widths, and the ascending ids of the columns kept; None if all are.
    n_features: int
    n_labels: int
    features: np.ndarray | None
    labels: np.ndarray | None
    #: The number of positives of each label kept.
    counts: np.ndarray
    weighting: Weighting
    schema: Schema
    #: Whether the labels were given as a vector with one id per row.
    vector_target: bool = False

    @classmethod
    def of(cls, train: Rows, weighting: str, schema: Schema) -> Columns:
        features, labels = _worth_keeping(train.X), _worth_keeping(train.Y)
        narrow = Rows(_narrow_features(train.X, features), _narrow_labels(train.Y, labels))
        split_labels(narrow.label_counts)  # Refuses rows without any label.
        widths, fitted = (train.X.shape[1], train.Y.shape[1]), Weighting.fit(weighting, narrow.X)
        return cls(*widths, features, labels, narrow.label_counts, fitted, schema)

    @property
    def width(self) -> int:
        """The number of features that the method sees."""
        return self.n_features if self.features is None else len(self.features) + SPARE_FEATURES

    def for_training(self, train: Rows) -> Rows:
        return replace(self.for_scoring(train), Y=_narrow_labels(train.Y, self.labels))

    def for_scoring(self, rows: Rows) -> Rows:
        """The rows with their features narrowed and weighted, and without their labels."""
        if rows.X.shape[1] != self.n_features:
            raise TailwiseError(
                f"The rows have {rows.X.shape[1]} features, but the model has {self.n_features}."
            )
        X = self.weighting.apply(_narrow_features(rows.X, self.features))
        return replace(rows, X=X, Y=sparse.csr_array((len(rows), len(self.counts)), dtype="f4"))

    def declared(self, labels: np.ndarray) -> np.ndarray:
        """The user's ids of labels that the method sees."""
        return labels if self.labels is None else self.labels[labels]

    def group(self) -> Group:
        return {
            "features": self.n_features,
            "labels": self.n_labels,
            "kept_features": self.features,
            "kept_labels": self.labels,
            "label_counts": self.counts,
            "vector_target": self.vector_target,
            "weighting": self.weighting.kind,
            "idf": self.weighting.idf,
            "schema": asdict(self.schema),
        }

    @classmethod
    def from_group(cls, group: Group) -> Columns:
        return cls(
            group["features"],
            group.get("labels", len(group["label_counts"])),  # Format 1 knows no narrowing.
            group.get("kept_features"),
            group.get("kept_labels"),
            group["label_counts"],
            Weighting(group["weighting"], group["idf"]),
            Schema(**group["schema"]),
            group["vector_target"],
        )


def _worth_keeping(matrix: sparse.csr_array) -> np.ndarray | None:
    width = matrix.shape[1]
    if width <= FEW_EMPTY:
        return None
    few = matrix.nnz < width
    used = np.unique(matrix.indices) if few else np.flatnonzero(np.bincount(matrix.indices))
    return used.astype(np.int64) if width - len(used) > max(len(used), FEW_EMPTY) else None


def _narrow_labels(Y: sparse.csr_array, kept: np.ndarray | None) -> sparse.csr_array:
    if kept is None:
        return Y
    places = np.searchsorted(kept, Y.indices).astype(np.int32)
    return sparse.csr_array((Y.data, places, Y.indptr), (Y.shape[0], len(kept)))


def _narrow_features(X: sparse.csr_array, kept: np.ndarray | None) -> sparse.csr_array:
    """A row's unknown features fill the spare columns. The last takes the length of all others."""
    if kept is None:
        return X
    places = np.searchsorted(kept, X.indices)
    unknown = np.append(kept, -1)[places] != X.indices
    before = np.append(0, np.cumsum(unknown))
    turn = before[:-1] - np.repeat(before[X.indptr[:-1]], np.diff(X.indptr))
    places[unknown] = len(kept) + np.minimum(turn[unknown], SPARE_FEATURES - 1)
    width = len(kept) + SPARE_FEATURES
    values = np.where(places == width - 1, X.data.astype(np.float64) ** 2, X.data)
    narrow = sparse.csr_array(
        (values, places.astype(np.int32), X.indptr.copy()), (X.shape[0], width)
    )
    narrow.sum_duplicates()
    narrow.data[narrow.indices == width - 1] **= 0.5
    return narrow.astype(np.float32)
