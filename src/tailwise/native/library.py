"""Load the C kernels that the install compiled. ctypes releases the GIL during each call."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tailwise.errors import TailwiseError

_CACHE_LINE = 64


def array(dtype: DTypeLike) -> Any:
    """The type of a C-contiguous array. As an argument, any other layout or dtype is refused."""
    return np.ctypeslib.ndpointer(dtype, flags="C_CONTIGUOUS")


FLOATS, DOUBLES, INTS, LONGS = map(array, (np.float32, np.float64, np.int32, np.int64))
SIZE = ctypes.c_int64


@functools.cache
def function(library: str, name: str, returns: Any, *arguments: Any) -> Any:
    """A typed function of a kernel; `library` is `tailwise.a._name` for `a/name.c`."""
    spec = importlib.util.find_spec(library)
    if spec is None or spec.origin is None:
        raise ImportError(f"{library} is not compiled. Install tailwise again, or `./run setup`.")
    loaded = getattr(ctypes.CDLL(spec.origin), name)
    loaded.restype, loaded.argtypes = returns, arguments
    return loaded


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    """Consecutive `_fields_` of one type."""
    return [(name, kind) for name in names.split()]


class Struct(ctypes.Structure):
    """A C struct whose pointers are set from arrays. It keeps whatever it is given alive.

    An array of another layout or dtype is copied, so one that C writes to must have the field's.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        kind: Any = next((field[1] for field in self._fields_ if field[0] == name), None)
        if hasattr(kind, "_dtype_"):
            value = np.ascontiguousarray(value, kind._dtype_)
        self.__dict__[name] = value
        if kind:
            super().__setattr__(name, value.ctypes.data if isinstance(value, np.ndarray) else value)


class Matrix(Struct):
    """`Matrix` in native.h: a view of a CSR matrix, whose indices C trusts."""

    _fields_ = fields(SIZE, "rows width") + fields(INTS, "starts columns") + [("values", FLOATS)]

    def __init__(self, matrix: Any) -> None:
        if matrix.format != "csr":
            raise ValueError(f"A kernel needs a CSR matrix, not {matrix.format}.")
        if max(matrix.nnz, *matrix.shape) > np.iinfo(np.int32).max:
            raise TailwiseError("A matrix has over 2,147,483,647 rows, columns or entries.")
        super().__init__(*matrix.shape, matrix.indptr, matrix.indices, matrix.data)


MATRIX = ctypes.POINTER(Matrix)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector of a kernel straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // 4
    return room[start : start + size].reshape(shape)
