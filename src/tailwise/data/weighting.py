"""Feature weighting, fitted on training rows and saved with the model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tailwise.errors import unknown_name
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import inlined, lean_kernel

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
        values = self.apply_csr(Csr.of(X)).data
        values.setflags(write=True)  # They are new, and SciPy sorts in place.
        return sparse.csr_array((values, X.indices, X.indptr), X.shape)

    def apply_csr(self, X: Csr) -> Csr:
        """Weight rows that are already in the kernels' `Csr` form, as in scoring."""
        if self.kind == "raw":
            return X
        if self.idf is not None and len(self.idf) != X.n_columns:
            raise ValueError(f"{X.n_columns} features do not fit {len(self.idf)} weights.")
        values = np.empty(len(X.data), np.float32)
        _weigh(X, self.kind == "log-tfidf", self._factors, values)
        return X.with_data(values)

    @cached_property
    def _factors(self) -> np.ndarray:
        return read_only([] if self.idf is None else self.idf, np.float64)


UNIT = Weighting("unit")


@lean_kernel
def _weigh(X: Csr, takes_log: bool, idf: np.ndarray, out: np.ndarray) -> None:
    for row in range(X.n_rows):
        entries, squares = range(X.indptr[row], X.indptr[row + 1]), 0.0
        for at in entries:
            squares += _term(X, at, takes_log, idf) ** 2
        for at in entries:
            out[at] = _term(X, at, takes_log, idf) / (np.sqrt(squares) if squares else 1.0)


@inlined
def _term(X: Csr, at: int, takes_log: bool, idf: np.ndarray) -> np.float64:
    value = np.float64(X.data[at])
    if takes_log:
        value = np.sign(value) * (1 + np.log(max(abs(value), 1.0)))
    return value * idf[X.indices[at]] if len(idf) else value


def unit_rows(X: sparse.csr_array) -> sparse.csr_array:
    """Rows scaled to length 1; an empty row stays empty."""
    return UNIT.apply(X)
