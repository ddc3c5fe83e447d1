"""Keep a row's best labels in a binary heap, whose root is the worst label kept.

A heap is two parallel arrays, `scores` and `ids`. Better means a higher score, and then a lower id.
That is a total order, so the result does not depend on the order in which labels arrive.
"""

from __future__ import annotations

import numpy as np

from tailwise.utils.kernels import Scalar, helper, inlined


@inlined
def _is_worse(score: float, id: int, other_score: float, other_id: int) -> bool:
    return (score < other_score) | ((score == other_score) & (id > other_id))


@inlined
def heap_push(scores: np.ndarray, ids: np.ndarray, score: Scalar, id: Scalar) -> None:
    """Put a label in place of the worst one, if it is better."""
    if _is_worse(scores[0], ids[0], score, id):
        _replace_root(scores, ids, len(scores), score, id)


@helper
def heap_sort(scores: np.ndarray, ids: np.ndarray) -> None:
    """Turn a heap into a list, best first."""
    for last in range(len(scores) - 1, 0, -1):
        score, id = scores[last], ids[last]
        scores[last], ids[last] = scores[0], ids[0]
        _replace_root(scores, ids, last, score, id)


@helper
def _replace_root(scores: np.ndarray, ids: np.ndarray, size: int, score: float, id: int) -> None:
    at, left = np.uint32(0), np.uint32(1)
    while left < size:
        right = np.uint32(left + (left + 1 < size))
        child = right if _is_worse(scores[right], ids[right], scores[left], ids[left]) else left
        if not _is_worse(scores[child], ids[child], score, id):
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, left = child, np.uint32(2 * child + 1)
    scores[at], ids[at] = score, id
