"""Sparse matrices as kernels take them. This module does not import Numba."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.errors import TailwiseError


class Csr(NamedTuple):
    """A view of a CSR matrix. Row i has the entries from `indptr[i]` up to `indptr[i + 1]`.

    Its indices are unsigned, which spares Numba's test for negative ones. Its arrays are read-only
    whatever their origin, since Numba would compile a kernel again for writable ones.
    """

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    n_rows: int
    n_columns: int

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Csr:
        if matrix.format != "csr":
            raise ValueError(f"A kernel needs a CSR matrix, not {matrix.format}.")
        return cls.from_arrays(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])

    @classmethod
    def from_arrays(cls, indptr: Any, indices: Any, data: Any, n_columns: int) -> Csr:
        if max(len(indptr), len(data), n_columns) >= 2**31:
            raise TailwiseError("A matrix has over 2,147,483,647 rows, columns or entries.")
        return cls(
            read_only(indptr, np.int32, np.uint32),
            read_only(indices, np.int32, np.uint32),
            read_only(data, np.float32),
            len(indptr) - 1,
            int(n_columns),
        )

    def rows(self, rows: slice) -> Csr:
        """A view of consecutive rows. Its `indptr` need not start at 0."""
        indptr = self.indptr[rows.start : rows.stop + 1]
        return Csr(indptr, self.indices, self.data, len(indptr) - 1, self.n_columns)

    def with_data(self, data: np.ndarray) -> Csr:
        return Csr(self.indptr, self.indices, read_only(data, np.float32), *self[3:])

    def to_scipy(self) -> sparse.csr_array:
        indptr, used = self.indptr.view(np.int32), slice(self.indptr[0], self.indptr[-1])
        arrays = self.data[used], self.indices[used].view(np.int32), indptr - indptr[0]
        return sparse.csr_array(arrays, (self.n_rows, self.n_columns))


def read_only(values: Any, dtype: type, seen_as: type | None = None) -> np.ndarray:
    """A contiguous read-only view of `values`, or a copy if they have another type or layout."""
    view: np.ndarray = np.ascontiguousarray(values, dtype).view(seen_as or dtype)
    view.setflags(write=False)
    return view
