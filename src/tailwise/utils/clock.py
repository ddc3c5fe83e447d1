"""The CPU time of this process and its descendants, less that of compiling and loading kernels."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_paused_seconds = 0.0


def cpu_seconds() -> float:
    import psutil

    seconds = time.process_time() + sum(os.times()[2:4])  # With the children that have ended.
    for child in psutil.Process().children(recursive=True):  # Such as a pool of workers.
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds - _paused_seconds


@contextmanager
def paused() -> Iterator[None]:
    """Leave this thread's time out. Pauses may be nested, but only one thread may be in one."""
    global _paused_seconds
    before, start = _paused_seconds, time.thread_time()
    try:
        yield
    finally:
        _paused_seconds = before + time.thread_time() - start
