"""Load the C kernels that the install compiled. ctypes releases the GIL during each call."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def array(dtype: DTypeLike) -> Any:
    """The argument type of a C-contiguous array; ctypes refuses any other layout or dtype."""
    return np.ctypeslib.ndpointer(dtype, flags="C_CONTIGUOUS")


@functools.cache
def function(library: str, name: str, returns: Any, *arguments: Any) -> Any:
    """A typed function of a kernel; `library` is `tailwise.a._name` for `a/name.c`."""
    spec = importlib.util.find_spec(library)
    if spec is None or spec.origin is None:
        raise ImportError(f"{library} is not compiled. Install tailwise again, or `./run setup`.")
    loaded = getattr(ctypes.CDLL(spec.origin), name)
    loaded.restype, loaded.argtypes = returns, arguments
    return loaded
