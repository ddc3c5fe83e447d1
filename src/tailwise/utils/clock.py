"""The CPU time of this process, without what it spent on compiling and loading kernels."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_paused_seconds = 0.0


def cpu_seconds() -> float:
    return time.process_time() - _paused_seconds


@contextmanager
def paused() -> Iterator[None]:
    """Leave this thread's time out. Pauses may be nested, but only one thread may be in one."""
    global _paused_seconds
    before, start = _paused_seconds, time.thread_time()
    try:
        yield
    finally:
        _paused_seconds = before + time.thread_time() - start
