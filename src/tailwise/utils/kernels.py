"""Compile fast loops with Numba, once for each version of their source.

Numba's own cache notices an edit only in the file that defines a function. Here the cache's folder
is named by a digest of that file and of all that it imports from its package, so an edit anywhere
leads to another folder.
"""

from __future__ import annotations

import fcntl
import functools
import gc
import hashlib
import inspect
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy.ma  # noqa: F401 (see the note on forks below)
import platformdirs
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from tailwise.utils import clock

#: For annotations: a number of any of NumPy's types. Numba compiles a helper for each that it gets.
Scalar: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Division by zero gives infinity, as in NumPy, which spares a test in every division.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)(?: import (\([^)]*\)|.*))?", re.MULTILINE)

# A forked child must not find a lock held by a thread that it lacks. That goes for the lock of a
# module that is being imported too: a first call would import numpy.ma outside the compiler's lock.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It releases the GIL, so threads can share the work."""
    return cast(_Function, _CachedKernel(function))


def lean_kernel(function: _Function) -> _Function:
    """A `kernel` that, like a `helper`, neither allocates arrays nor returns them. It compiles
    sooner."""
    return cast(_Function, _CachedKernel(function, allocates=False))


def bind(function: Any, available: Mapping[str, Any]) -> Callable[[int], None]:
    """Fix a function's arguments by their names, all but the last, which is a whole number.

    Finding the types of tuples of arrays takes most of the time of a short call to a kernel. Here
    that is done once, so the arrays' content may change, but not their shape, dtype or flags.
    """
    *names, _ = inspect.signature(getattr(function, "py_func", function)).parameters
    arguments = [available[name] for name in names]
    if isinstance(function, _CachedKernel):
        function = function.compile((*map(numba.typeof, arguments), numba.int64))
    return functools.partial(function, *arguments)


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. It cannot allocate arrays or return them, and in
    exchange does not count references to them, which would slow an inner loop."""
    return _compiled(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """Compile a short `helper` into each of its callers."""
    return _compiled(function, _nrt=False, forceinline=True)


def vectorised(function: _Function) -> _Function:
    """Compile a `helper` whose sums may be reordered for SIMD. Its last bits depend on the CPU."""
    return _compiled(function, _nrt=False, fastmath={"reassoc"})


def allocating(function: _Function) -> _Function:
    """Compile a function that only kernels call, and that may allocate arrays."""
    return _compiled(function, _nrt=True)


def _compiled(function: _Function, **options: Any) -> _Function:
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    return cast(_Function, _Helper(function, targetoptions=options))


class _Helper(CPUDispatcher):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"Only a kernel can call {self.__name__}.")

    def compile(self, sig: Any) -> Any:
        """Numba would compile a function again for each constant that it is called with."""
        return super().compile(tuple(map(numba.types.unliteral, sig)))


class _CachedKernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], allocates: bool = True) -> None:
        super().__init__(function, targetoptions=_OPTIONS | {"nogil": True, "_nrt": allocates})
        self._source_digest = _source_digest(function.__module__)

    def compile(self, sig: Any) -> Any:
        """Load the kernel from the cache, or compile it. Other processes wait for the result."""
        with global_compiler_lock, clock.paused(), _rare_garbage_collection():
            self.targetctx.refresh()  # This is slow, and no other process need wait for it.
            with self._cache_lock(), event.install_listener("numba:compile", _Announcer()):
                return super().compile(sig)

    @contextmanager
    def _cache_lock(self) -> Iterator[None]:
        with ExitStack() as stack:
            with suppress(OSError):  # Without a folder to write in, each process compiles anew.
                folder = cache_folder() / self._source_digest
                folder.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((folder / f"{self.__name__}.lock").open("w"))
                fcntl.lockf(lock, fcntl.LOCK_EX)
                self._cache_in(folder)
            yield

    def _cache_in(self, folder: Path) -> None:
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            self.enable_caching()
        finally:
            numba.config.CACHE_DIR = before


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and looking for cycles takes much of its time."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def cache_folder() -> Path:
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("tailwise")) / "kernels"


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _announce()

    def on_end(self, _: event.Event) -> None:
        pass


@functools.cache
def _announce() -> None:
    logging.getLogger("tailwise").warning(
        "Compiling tailwise's kernels for this CPU, which takes some seconds. "
        f"Later runs load them from {cache_folder()}."
    )


@functools.cache
def _source_digest(module: str) -> str:
    """A digest of all that decides the machine code of a module's kernels, except for the CPU."""
    package = module.partition(".")[0]
    root = Path(sys.modules[package].__path__[0]).parent
    sources, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name.startswith(f"{package}.") and name not in sources:
            sources[name], imported = _read_module(root, name)
            waiting += imported
    content = sorted(sources.items()), numba.__version__, numba.config.BOUNDSCHECK
    return hashlib.sha256(repr(content).encode()).hexdigest()[:20]


@functools.cache
def _read_module(root: Path, name: str) -> tuple[str, list[str]]:
    """The checksum of a module's source, and the names that it imports, which may be modules."""
    stem = root.joinpath(*name.split("."))
    files = [path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()]
    source = files[0].read_text(encoding="utf-8") if files else ""
    imported = []
    for module, members in _IMPORT.findall(source):
        imported += [module, *(f"{module}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256(source.encode()).hexdigest(), imported
