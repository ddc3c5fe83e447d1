"""Cut work into blocks, and run blocks on threads."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: The most cells in one dense block: 16 MiB of float32.
BLOCK_CELLS = 1 << 22


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of `size` items that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def row_slices(n_rows: int, width: int) -> list[slice]:
    """Slices of rows such that a dense block of `width` columns stays small."""
    return slices(n_rows, max(1, BLOCK_CELLS // max(1, width)))


def thread_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int = 2
) -> Iterator[_Result]:
    """Like `map`, in order, on `threads` threads, each at most `ahead` results ahead."""
    if threads <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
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


class _BlasLimit:
    """Holds BLAS at one thread from the first caller's entry to the last one's exit.

    BLAS rounds differently with more threads, so threads only ever share out whole blocks. Its
    limit belongs to the process: callers that each restored it would undo each other's.
    """

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._limits: Any = None
        lock = self._lock  # A fork must not find it held by a thread that the child lacks.
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._limits = threadpool_limits(1, "blas")
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limits.restore_original_limits()


one_blas_thread = _BlasLimit()
