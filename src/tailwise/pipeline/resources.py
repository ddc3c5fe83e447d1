"""Turn a cost estimate into shards, threads, memory and run time."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tailwise.methods.stages import Cost, Size

#: The interpreter with NumPy, SciPy and Numba.
_BASE_MB = 400
#: The stored, weighted and transposed rows, and the float64 copies that weighting makes.
_BYTES_PER_NONZERO = 48
_SECONDS_PER_THREAD = 60
_MOST_THREADS = 8
#: Estimates are rough, and some nodes are slow.
_TIME_MARGIN = 5
_LEAST_MINUTES = 10


@dataclass(frozen=True)
class Needs:
    """What one job asks for. Memory and time double with each further attempt."""

    seconds: float = 0.0
    #: The memory of the whole job, and what each thread adds.
    shared_mb: float = _BASE_MB
    thread_mb: float = 0.0
    threads: int = 1

    def mem_mb(self, threads: int, attempt: int) -> int:
        return math.ceil(self.shared_mb + threads * self.thread_mb) << (attempt - 1)

    def runtime(self, attempt: int) -> int:
        """Minutes, counting on no gain from threads."""
        return max(_LEAST_MINUTES, math.ceil(_TIME_MARGIN * self.seconds / 60)) << (attempt - 1)


def data_megabytes(size: Size) -> float:
    """The memory of a job that does little more than hold the data set."""
    nonzeros = (size.nonzeros + size.positives) * (1 + size.test_rows / size.rows)
    return _BASE_MB + nonzeros * _BYTES_PER_NONZERO / 1e6


def count_shards(cost: Cost, shards: int | str, shard_seconds: float) -> int:
    if isinstance(shards, int):
        return shards
    return max(1, min(cost.tasks, math.ceil(cost.seconds / shard_seconds)))


def shard_needs(size: Size, cost: Cost, shards: int, threads: int | str) -> Needs:
    seconds, tasks = cost.seconds / shards, math.ceil(cost.tasks / shards)
    count = _count_threads(seconds, threads)
    if threads == "auto" and (tasks > 1 or cost.serial):
        count = min(count, tasks)
    shared = data_megabytes(size) + cost.shared_megabytes
    if tasks == 1:  # Its threads, if any, share one task's memory.
        return Needs(seconds, shared + cost.megabytes, 0, count)
    return Needs(seconds, shared, cost.megabytes, count)


def ranking_needs(size: Size, cost: Cost, cells: int, threads: int | str) -> Needs:
    """`cells` is the number of ranked labels kept for each test row, over all label sets."""
    kept = size.test_rows * cells * 8 / 1e6
    shared = data_megabytes(size) + cost.megabytes + kept
    return Needs(cost.seconds, shared, 64, _count_threads(cost.seconds, threads))


def _count_threads(seconds: float, threads: int | str) -> int:
    if isinstance(threads, int):
        return threads
    return max(1, min(_MOST_THREADS, int(seconds / _SECONDS_PER_THREAD)))
