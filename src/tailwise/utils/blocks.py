"""Cut work into blocks, and run blocks on threads."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: The most cells in one dense block: 16 MiB of float32.
BLOCK_CELLS = 1 << 22
_CACHED_CELLS = 1 << 18

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_SINGLE_THREADED = 1

_limits: list[ExitStack] = []
_limits_lock = threading.Lock()
# A forked child must not find the lock held by a thread that it lacks.
os.register_at_fork(
    before=_limits_lock.acquire,
    after_in_parent=_limits_lock.release,
    after_in_child=_limits_lock.release,
)


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of `size` items that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def row_slices(n_rows: int, width: int) -> list[slice]:
    """Slices of rows such that a dense block of `width` columns stays small."""
    return slices(n_rows, max(1, BLOCK_CELLS // max(1, width)))


def cached_row_slices(n_rows: int, width: int) -> list[slice]:
    """Slices of rows such that a dense block is still in the cache when it is next read."""
    return slices(n_rows, max(1, _CACHED_CELLS // max(1, width)))


def thread_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int = 2
) -> Iterator[_Result]:
    """Like `map`, in order, on `threads` threads, each at most `ahead` results ahead."""
    if threads <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=_set_accelerate, initargs=(_SINGLE_THREADED,))
    running: deque[Future[_Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) >= ahead * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently with more threads, so threads only ever share out whole blocks.

    Its limit belongs to the process. A caller that leaves therefore undoes the newest limit, not
    its own, and only the last one to leave restores what the first one found.
    """
    with _limits_lock:
        _limits.append(ExitStack())
        _limits[-1].enter_context(_blas_libraries(len(sys.modules)).limit(limits=1))
    before = _set_accelerate(_SINGLE_THREADED)
    try:
        yield
    finally:
        _set_accelerate(before)
        with _limits_lock:
            _limits.pop().close()


@lru_cache(1)
def _blas_libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings another."""
    return ThreadpoolController().select(user_api="blas")


def _set_accelerate(threading_model: int) -> int:
    """Set Apple's BLAS to one thread or many, for the calling thread, and return what it was."""
    if not (library := _accelerate()):
        return threading_model
    before = int(library.BLASGetThreading())
    library.BLASSetThreading(threading_model)
    return before


@lru_cache(1)
def _accelerate() -> ctypes.CDLL | None:
    """threadpoolctl does not know Accelerate, which has a switch of its own from macOS 15 on."""
    library = ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None
    return library if hasattr(library, "BLASSetThreading") else None
