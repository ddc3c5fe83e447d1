"""Check the arrays of a stored part before a kernel or SciPy sees them.

Each function takes a part, a key and the expected shape, in which None stands for any length. It
returns the value, or raises the ValueError that `model_file` reports as damage.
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
    """A dense array of finite numbers."""
    array = part[key]
    require(isinstance(array, np.ndarray), f"{key} is not an array")
    _check(key, array, array.shape, shape, dtype)
    return array


def ids(
    part: Part, key: str, *shape: _Length, below: int, least: int = 0, ascending: bool = False
) -> np.ndarray:
    """A dense array of whole numbers in a range."""
    array = values(part, key, *shape, dtype=np.integer)
    require(array.dtype != np.uint64, f"{key} has the type uint64")
    require(np.all((array >= least) & (array < below)), f"{key} is out of range")
    require(not ascending or np.all(array[:-1] < array[1:]), f"{key} does not ascend")
    return array


def whole(part: Part, key: str) -> int:
    require(type(part[key]) is int, f"{key} is not a whole number")
    return int(part[key])


def matrix(part: Part, key: str, *shape: _Length, dtype: type = np.float32) -> sparse.csr_array:
    """A CSR matrix of finite numbers. The store has checked its indices."""
    array = part[key]
    require(isinstance(array, sparse.csr_array), f"{key} is not a CSR matrix")
    _check(key, array.data, array.shape, shape, dtype)
    return array


def label_rows(part: Part, key: str, *shape: _Length, dtype: type = np.float32) -> sparse.csr_array:
    """Some rows' labels: a matrix of ones."""
    Y = matrix(part, key, *shape, dtype=dtype)
    require(Y.nnz and np.all(Y.data == 1) and Y.has_canonical_format, f"{key} does not hold labels")
    return Y


def training_labels(
    part: Part, key: str, counts: np.ndarray, dtype: type = np.float32
) -> sparse.csr_array:
    """The labels of all training rows, which have the model's `counts`."""
    Y = label_rows(part, key, None, len(counts), dtype=dtype)
    found = np.bincount(Y.indices, minlength=len(counts))
    require(np.array_equal(found, counts), f"{key} does not have the model's label counts")
    return Y


def each_once(blocks: Iterable[np.ndarray], labels: np.ndarray) -> None:
    """The parts' blocks of label ids must hold just these ascending `labels`."""
    found = np.sort(np.concatenate([labels[:0], *blocks]))
    require(np.array_equal(found, labels), "its parts do not hold each label once")


def count(parts: Sequence[Part], expected: int) -> None:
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
