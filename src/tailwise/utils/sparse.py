"""Check a sparse matrix's indices before any kernel follows them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.errors import TailwiseError


def check_indices(
    layout: str, shape: tuple[int, int], data: np.ndarray, indices: np.ndarray, starts: np.ndarray
) -> None:
    """Check the arrays of a `csr` or `csc` matrix. SciPy's own check passes some pointers that
    make its loops, and our kernels, read out of bounds."""
    lines, width = shape if layout == "csr" else shape[::-1]
    if not (
        indices.dtype in (np.int32, np.int64)
        and starts.dtype in (np.int32, np.int64)
        and starts.shape == (lines + 1,)
        and data.shape == indices.shape == (starts[-1],)
        and starts[0] == 0
        and np.all(starts[:-1] <= starts[1:])
        and (not indices.size or 0 <= indices.min() <= indices.max() < width)
    ):
        raise ValueError("the indices of a sparse matrix do not fit it")


def checked(values: Any, what: str) -> Any:
    """A user's `values` as they are, unless they are a compressed matrix with bad indices."""
    if hasattr(values, "tocsr") and values.format in ("csr", "csc") and values.ndim == 2:
        used = slice(values.indptr[-1])  # SciPy allows spare room at the end.
        arrays = values.data[used], values.indices[used], values.indptr
        try:
            check_indices(values.format, values.shape, *arrays)
        except ValueError:
            raise TailwiseError(f"The {what} are not a valid sparse matrix.") from None
    return values
