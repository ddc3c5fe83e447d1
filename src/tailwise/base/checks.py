"""Validate the arrays of a stored part before a kernel or SciPy reads them.

Most functions take a part, a key and the expected shape, in which None stands for any length. They
return the value, or raise a ValueError, which `model_file` reports as a damaged file.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base.stages import Part

_Length = int | None


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def values(part: Part, key: str, *shape: _Length, dtype: type = np.float32) -> np.ndarray:
    """Return a dense array of finite numbers."""
    array = part[key]
    require(isinstance(array, np.ndarray), f"{key} is not an array")
    _check(key, array, array.shape, shape, dtype)
    return array


def ids(
    part: Part, key: str, *shape: _Length, below: int, least: int = 0, ascending: bool = False
) -> np.ndarray:
    """Return a dense array of integers from `least` up to, but excluding, `below`."""
    array = values(part, key, *shape, dtype=np.integer)
    require(array.dtype != np.uint64, f"{key} has the type uint64")
    require(np.all((array >= least) & (array < below)), f"{key} is out of range")
    require(not ascending or np.all(array[:-1] < array[1:]), f"{key} does not ascend")
    return array


def whole(part: Part, key: str) -> int:
    """Return a plain integer."""
    require(type(part[key]) is int, f"{key} is not a whole number")
    return int(part[key])


def matrix(part: Part, key: str, *shape: _Length, dtype: type = np.float32) -> sparse.csr_array:
    """Return a CSR matrix of finite numbers. The store has already checked its indices."""
    array = part[key]
    require(isinstance(array, sparse.csr_array), f"{key} is not a CSR matrix")
    _check(key, array.data, array.shape, shape, dtype)
    return array


def label_rows(part: Part, key: str, *shape: _Length, dtype: type = np.float32) -> sparse.csr_array:
    """Return a label matrix, which is a non-empty CSR matrix of ones."""
    Y = matrix(part, key, *shape, dtype=dtype)
    require(Y.nnz and np.all(Y.data == 1) and Y.has_canonical_format, f"{key} does not hold labels")
    return Y


def training_labels(
    part: Part, key: str, counts: np.ndarray, dtype: type = np.float32
) -> sparse.csr_array:
    """Return the label matrix of all training rows, whose column sums must be `counts`."""
    Y = label_rows(part, key, None, len(counts), dtype=dtype)
    found = np.bincount(Y.indices, minlength=len(counts))
    require(np.array_equal(found, counts), f"{key} does not have the model's label counts")
    return Y


def each_once(blocks: Iterable[np.ndarray], labels: np.ndarray) -> None:
    """Require that the `blocks` together hold each of the ascending `labels` exactly once."""
    found = np.sort(np.concatenate([labels[:0], *blocks]))
    require(np.array_equal(found, labels), "its parts do not hold each label once")


def count(parts: Sequence[Part], expected: int) -> None:
    """Require that a stage has the expected number of parts."""
    require(len(parts) == expected, f"a stage has {len(parts)} parts, not {expected}")


def _check(
    key: str, numbers: np.ndarray, found: tuple[int, ...], shape: tuple[_Length, ...], dtype: type
) -> None:
    typed = np.issubdtype(numbers.dtype, dtype) and numbers.dtype.isnative
    require(typed, f"{key} has the type {numbers.dtype}")
    fits = len(found) == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, found, strict=True)
    )
    require(fits, f"{key} has the shape {found}")
    require(np.isfinite(numbers).all(), f"{key} holds NaN or infinity")
