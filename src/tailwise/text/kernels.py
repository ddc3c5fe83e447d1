"""Kernels that leave all allocation to their caller, and calls with few costs besides the work."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba

from tailwise.utils import kernels

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """As `kernels.kernel`. Like a helper, it cannot allocate arrays or return them, and in exchange
    does not count references to them, so it compiles sooner."""
    compiled: Any = kernels.kernel(function)
    compiled.targetoptions["_nrt"] = False
    return compiled


def bind(function: Any, *arguments: Any) -> Callable[[int], None]:
    """Fix all arguments of a function but the last, which is a whole number.

    Finding the types of tuples of arrays takes most of the time of a short call to a kernel. Here
    that is done once, so the arrays' content may change, but not their shape, dtype or flags.
    """
    if hasattr(function, "py_func"):
        function = function.compile((*map(numba.typeof, arguments), numba.int64))
    return partial(function, *arguments)
