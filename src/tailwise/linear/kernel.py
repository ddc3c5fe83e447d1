"""The Python side of block.c: its structures, its functions and the choice of instruction set."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_float, c_int, c_int32, c_int64, c_void_p
from typing import Any

import numpy as np
from scipy import sparse

from tailwise import _native

#: The labels in one block, and the type that has a bit for each.
LANES = 32
LANE_SET = np.uint32
PATHS = ("portable", "avx2", "avx512")

_LIBRARY = "tailwise.linear._block"
_CACHE_LINE = 64
_forced: str | None = None


class Matrix(ctypes.Structure):
    """A view of a CSR matrix, which keeps its arrays alive."""

    _fields_ = (
        ("rows", c_int64),
        ("width", c_int64),
        ("starts", c_void_p),
        ("columns", c_void_p),
        ("values", c_void_p),
    )

    def __init__(self, matrix: sparse.csr_array) -> None:
        if matrix.format != "csr" or matrix.nnz > np.iinfo(np.int32).max:
            raise ValueError("The kernel needs a CSR matrix of under 2**31 entries.")
        self._arrays = (
            np.ascontiguousarray(matrix.indptr, np.int32),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data, np.float32),
        )
        super().__init__(*matrix.shape, *(array.ctypes.data for array in self._arrays))


class Settings(ctypes.Structure):
    """`Problem` in block.h."""

    _fields_ = (
        ("X", Matrix),
        ("lengths", c_void_p),
        ("start_duals", c_void_p),
        ("start_weights", c_void_p),
        ("logistic", c_int32),
        ("max_passes", c_int32),
        ("cost", c_float),
        ("tolerance", c_float),
        ("pull", c_float),
    )


class Room(ctypes.Structure):
    """One thread's working memory for solving blocks."""

    _fields_ = (("addresses", c_void_p * 6),)

    def __init__(self, rows: int, features: int) -> None:
        self.weights, self.duals = lane_array(features), lane_array(rows)
        self._per_row = [np.zeros(rows, kind) for kind in (LANE_SET, LANE_SET, np.int32, np.int32)]
        arrays = self.weights, self.duals, *self._per_row
        super().__init__(tuple(array.ctypes.data for array in arrays))


_FLOATS, _INTS, _LONGS, _SETS = map(_native.array, (np.float32, np.int32, np.int64, LANE_SET))
_MATRIX = POINTER(Matrix)
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "solve": (c_int, POINTER(Settings), _MATRIX, _FLOATS, POINTER(Room), _FLOATS, _INTS),
    "prune": (c_int, _FLOATS, c_int64, c_void_p, c_void_p, c_float, _FLOATS, c_int, _SETS, _LONGS),
    "gather": (_FLOATS, c_int64, _SETS, _LONGS, _INTS, _FLOATS),
    "score": (c_int, _MATRIX, _MATRIX, _FLOATS, _INTS, c_int64, _FLOATS, _FLOATS),
}


def call(name: str, *arguments: Any) -> None:
    """Run a function of block.c, without the GIL."""
    _native.function(_LIBRARY, name, None, *_ARGUMENTS[name])(*arguments)


def silent_printer() -> Any:
    """A C function that takes a string and does nothing."""
    return ctypes.cast(
        _native.function(_LIBRARY, "ignore_text", None), ctypes.CFUNCTYPE(None, ctypes.c_char_p)
    )


def available_paths() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, the best last."""
    return PATHS[: _native.function(_LIBRARY, "best_path", c_int)() + 1]


def path() -> int:
    return PATHS.index(_forced or available_paths()[-1])


@contextmanager
def forced_path(name: str) -> Iterator[None]:
    """Use one instruction set in all threads; for tests and benchmarks."""
    global _forced
    if name not in available_paths():
        raise ValueError(f"This CPU cannot run the {name} path.")
    before, _forced = _forced, name
    try:
        yield
    finally:
        _forced = before


def lane_array(length: int) -> np.ndarray:
    """`length` × LANES zeros, aligned so that no vector straddles two cache lines."""
    spare = np.zeros(length * LANES + _CACHE_LINE // 4, np.float32)
    first = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[first : first + length * LANES].reshape(length, LANES)
