"""Turn a method's estimate of its cost into shards, threads and memory."""

from __future__ import annotations

import math

from tailwise.base.stages import Cost, Size
from tailwise.pipeline.job import BASE_MB, Needs
from tailwise.text.pretrained import MAX_TOKENS

#: The stored, weighted and transposed rows, and the float64 copies that weighting makes.
_BYTES_PER_NONZERO = 48
_READING_BYTES_PER_NONZERO = 120
_TOKENS_PER_SECOND = 2500
_SECONDS_PER_THREAD = 60
_MOST_THREADS = 8


def holding_data(size: Size, seconds: float = 0, megabytes: float = 0) -> Needs:
    """The needs of a job on one thread that holds the data set and `megabytes` more."""
    nonzeros = (size.nonzeros + size.positives) * (1 + size.test_rows / size.rows)
    return Needs(seconds, BASE_MB + nonzeros * _BYTES_PER_NONZERO / 1e6 + megabytes, estimated=True)


def preparing_needs(file_bytes: int, size: Size) -> Needs:
    """The needs of reading a data set, which holds its text and its words before counting them."""
    megabytes = max(20 * file_bytes, _READING_BYTES_PER_NONZERO * size.nonzeros) / 1e6
    return Needs(megabytes / 200, 1500 + megabytes)


def encoding_cost(size: Size) -> Cost:
    """The cost of encoding all texts: the time of a MiniLM, and the memory of a BERT."""
    rows = size.rows + size.test_rows
    tokens = rows * min(MAX_TOKENS, size.characters / size.rows / 4) + 10 * size.named_labels
    texts = rows + size.named_labels
    # Loading the model costs as much as encoding some hundred texts.
    return Cost(10 + tokens / _TOKENS_PER_SECOND, 0, math.ceil(texts / 100), 0, 2000 + texts / 50)


def count_shards(cost: Cost, shard_seconds: float) -> int:
    return max(1, min(cost.tasks, math.ceil(cost.seconds / shard_seconds)))


def shard_needs(size: Size, cost: Cost, shards: int, threads: int | str) -> Needs:
    """The needs of one of the `shards` of a stage. `threads` is a number or "auto"."""
    seconds, tasks = cost.seconds / shards, math.ceil(cost.tasks / shards)
    count = _count_threads(seconds, threads)
    if threads == "auto" and (tasks > 1 or cost.serial):
        count = min(count, tasks)
    shared = holding_data(size).shared_mb + cost.shared_megabytes
    if tasks == 1:  # Its threads, if any, share one task's memory.
        return Needs(seconds, shared + cost.megabytes, 0, count, estimated=True)
    return Needs(seconds, shared, cost.megabytes, count, estimated=True)


def ranking_needs(size: Size, cost: Cost, cells: int, threads: int | str) -> Needs:
    """`cells` is the number of ranked labels kept for each test row, over all label sets."""
    shared = holding_data(size).shared_mb + cost.megabytes + size.test_rows * cells * 8 / 1e6
    return Needs(cost.seconds, shared, 64, _count_threads(cost.seconds, threads), estimated=True)


def _count_threads(seconds: float, threads: int | str) -> int:
    if isinstance(threads, int):
        return threads
    return max(1, min(_MOST_THREADS, int(seconds / _SECONDS_PER_THREAD)))
