"""Feature weighting, fitted on training rows and saved with the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tailwise.errors import unknown_name

WEIGHTINGS = ("raw", "unit", "tfidf", "log-tfidf")


@dataclass(frozen=True)
class Weighting:
    """One of four ways to weight features.

    `raw` changes nothing and `unit` scales rows to length 1. `tfidf` first multiplies by
    ln((1 + rows) / (1 + rows with the feature)) + 1. `log-tfidf` is DiSMEC's recipe for counts,
    (1 + ln count) · ln(rows / rows with the feature); on training features that are not counts
    it is `unit`.
    """

    kind: str
    idf: np.ndarray | None = None

    @classmethod
    def fit(cls, kind: str, X: sparse.csr_array) -> Weighting:
        if kind not in WEIGHTINGS:
            raise unknown_name("feature weighting", kind, WEIGHTINGS)
        if kind == "log-tfidf" and not np.all((X.data > 0) & (X.data == np.rint(X.data))):
            kind = "unit"
        if kind in ("raw", "unit"):
            return cls(kind)
        rows, frequency = X.shape[0], np.bincount(X.indices, minlength=X.shape[1])
        if kind == "tfidf":
            return cls(kind, np.log((1 + rows) / (1 + frequency)) + 1)
        return cls(kind, np.log(rows / np.where(frequency > 0, frequency, rows)))

    def apply(self, X: sparse.csr_array) -> sparse.csr_array:
        """Weighted rows, which share their indices with `X`."""
        if self.kind == "raw":
            return X
        values = self.values(X.indptr, X.indices, X.data)
        return sparse.csr_array((values, X.indices, X.indptr), X.shape)

    def values(self, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> np.ndarray:
        """The weighted float32 `data` of a CSR matrix."""
        if self.kind == "raw":
            return data
        values = data.astype(np.float64)
        if self.kind == "log-tfidf":
            values = np.sign(values) * (1 + np.log(np.maximum(np.abs(values), 1)))
        if self.idf is not None:
            values *= self.idf.take(indices)
        sizes = indptr[1:] - indptr[:-1]
        (filled,) = sizes.nonzero()
        lengths = np.sqrt(np.add.reduceat(values * values, indptr[filled]))
        lengths[lengths == 0] = 1
        values /= lengths.repeat(sizes[filled])
        return values.astype(np.float32)


def default_weighting(*, text: bool) -> str:
    return "tfidf" if text else "unit"


def unit_rows(X: sparse.csr_array) -> sparse.csr_array:
    """Rows scaled to length 1; an empty row stays empty."""
    return Weighting("unit").apply(X)
