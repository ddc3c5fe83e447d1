"""Typed calls into learn.c and score.c, which document their arguments."""

from __future__ import annotations

import functools
import importlib.util
from ctypes import CDLL, POINTER, Structure, c_double, c_int, c_int64, c_uint64, c_void_p, cast
from typing import Any

import numpy as np
from scipy import sparse

from tailwise import _native
from tailwise.errors import TailwiseError

#: Rows up to this squared length keep every sum of squared distances within float32.
_LONGEST = 1e30
_MODEL_ARRAYS = {
    "first": np.int64,
    "per_side": np.int64,
    "member_starts": np.int32,
    "members": np.int32,
    "centre_lengths": np.float32,
    "centre_weights": np.float32,
    "neighbours": np.int64,
    "head_weights": np.float32,
    "bias": np.float32,
}
_LIBLINEAR_FUNCTIONS = (
    "set_print_string_function",
    "train",
    "get_decfun_coef",
    "free_and_destroy_model",
)


class Matrix(Structure):
    """Sparse rows, and their squared `lengths` if asked for, as the kernels read them."""

    _fields_ = (
        *((name, c_int64) for name in ("rows", "features")),
        *((name, c_void_p) for name in ("starts", "ids", "values", "lengths")),
    )

    def __init__(self, X: sparse.csr_array, *, lengths: bool = True) -> None:
        squares = np.zeros(X.shape[0], np.float32)
        self._arrays = (
            np.ascontiguousarray(X.indptr, np.int32),
            np.ascontiguousarray(X.indices, np.int32),
            np.ascontiguousarray(X.data, np.float32),
            squares,
        )
        super().__init__(*X.shape, *(array.ctypes.data for array in self._arrays))
        if lengths:
            _call("score", "squared_lengths", self, squares)
        if not squares.max(initial=0) <= _LONGEST:
            raise TailwiseError("The features are too large to measure distances. Use unit rows.")


class Model(Structure):
    """The arrays of a block of classifiers, as score.c reads them."""

    _fields_ = (("labels", c_int64), ("k", c_int64), *((name, c_void_p) for name in _MODEL_ARRAYS))

    def __init__(self, **arrays: np.ndarray) -> None:
        self._arrays = [
            np.ascontiguousarray(arrays[name], kind) for name, kind in _MODEL_ARRAYS.items()
        ]
        super().__init__(*arrays["neighbours"].shape, *(each.ctypes.data for each in self._arrays))


class Learner(Structure):
    """One of liblinear's Newton solvers, which draw no random numbers and share no state."""

    _fields_ = (
        ("solver", c_int),
        ("tolerance", c_double),
        ("C", c_double),
        *((name, c_void_p) for name in _LIBLINEAR_FUNCTIONS),
    )

    def __init__(self, loss: str, C: float, tolerance: float) -> None:
        functions = (cast(getattr(_liblinear(), name), c_void_p) for name in _LIBLINEAR_FUNCTIONS)
        super().__init__({"logistic": 0, "squared_hinge": 2}[loss], tolerance, C, *functions)


@functools.cache
def _liblinear() -> CDLL:
    """liblinear's compiled library, without its Python module, which would import Numba."""
    spec = importlib.util.find_spec("liblinear.clib")
    if spec is None or spec.origin is None:
        raise ImportError("TAIL needs the package liblinear-official.")
    return CDLL(spec.origin)


_F32, _I32, _I64, _U8 = map(_native.array, (np.float32, np.int32, np.int64, np.uint8))
_MATRIX, _SIZE, _SEED = POINTER(Matrix), c_int64, c_uint64
# fmt: off
_SIGNATURES = {
    "draw_samples": (None, _SEED, _SIZE, _I64, _I32, _I32, _SIZE, _U8, _I64, _I32),
    "score_samples": (None, _MATRIX, _MATRIX, _F32, _SIZE, _I64, _I64, _SIZE, _I64, _I32, _F32,
                      _F32),
    "fit_labels": (c_int, _MATRIX, POINTER(Learner), _SEED, _SIZE, _I64, _I64, _I64, _I64, _I32,
                   _F32, _SIZE, _I32, _F32, _F32, _F32),
    "squared_lengths": (None, _MATRIX, _F32),
    "score_labels": (c_int, _MATRIX, _MATRIX, POINTER(Model), _F32, _F32),
}
# fmt: on


def learn(name: str, *arguments: Any) -> None:
    _call("learn", name, *arguments)


def score(name: str, *arguments: Any) -> None:
    _call("score", name, *arguments)


def _call(source: str, name: str, *arguments: Any) -> None:
    if _native.function(f"{__package__}._{source}", name, *_SIGNATURES[name])(*arguments):
        raise MemoryError(f"TAIL ran out of memory in {name}.")
