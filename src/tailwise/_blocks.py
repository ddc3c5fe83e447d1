"""Cut work into blocks, and run blocks on threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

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
