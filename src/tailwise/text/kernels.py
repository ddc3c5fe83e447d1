"""Kernels that leave all allocation to their caller, and quick calls to them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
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


def bind(function: Any, available: Mapping[str, Any]) -> Callable[[int], None]:
    """Fix a function's arguments by their names, all but the last, which is a whole number.

    Finding the types of tuples of arrays takes most of the time of a short call to a kernel. Here
    that is done once, so the arrays' content may change, but not their shape, dtype or flags.
    """
    *names, _ = inspect.signature(getattr(function, "py_func", function)).parameters
    arguments = [available[name] for name in names]
    if hasattr(function, "py_func"):
        function = function.compile((*map(numba.typeof, arguments), numba.int64))
    return partial(function, *arguments)
