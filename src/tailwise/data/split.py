"""Split labels into head and tail."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from tailwise.errors import TailwiseError

#: The paper's tail is a tenth of the labels on its two sets under this size, and half above it.
_SMALL_LABEL_SET = 1000


@dataclass(frozen=True)
class LabelSplit:
    """Head and tail label ids, each ascending. A label without a positive is in neither."""

    head: np.ndarray
    tail: np.ndarray
    fraction: float
    #: The largest count in the tail, and how many labels on both sides have that count.
    count_at_cut: int
    tied_at_cut: int

    def head_sample(self, size: int) -> np.ndarray:
        """Up to `size` random head labels, ascending: the same ones for every method and seed."""
        return np.sort(np.random.default_rng(0).permutation(self.head)[:size])


def default_fraction(n_labels: int) -> float:
    return 0.1 if n_labels < _SMALL_LABEL_SET else 0.5


def fraction_with_at_most(counts: np.ndarray, rows: int) -> float:
    """The fraction whose tail is exactly the labels with 1 to `rows` positives, in few digits."""
    seen = counts[counts > 0]
    if not (size := int(np.sum(seen <= rows))):
        raise TailwiseError(
            f"`tail_at_most` is {rows}, but the rarest label has {seen.min()} training rows."
        )
    rounded = (round(size / seen.size, digits) for digits in itertools.count(3))
    return next(fraction for fraction in rounded if round(fraction * seen.size) == size)


def split_labels(
    counts: np.ndarray, fraction: float | None = None, at_most: int | None = None
) -> LabelSplit:
    """The tail is the rarest `round(fraction × labels)` labels, and at least one.

    Labels are ordered by descending training count, then by id. With `at_most`, the tail is the
    labels with no higher count. With neither, it is a tenth of the labels if there are under 1,000,
    and half otherwise.
    """
    seen = np.flatnonzero(counts)
    if seen.size == 0:
        raise TailwiseError("No training row has a label, so there is nothing to learn.")
    if at_most is not None:
        if fraction is not None:
            raise TailwiseError("Give `tail_fraction` or `tail_at_most`, not both.")
        fraction = fraction_with_at_most(counts, at_most)
    elif fraction is None:
        fraction = default_fraction(seen.size)
    if not 0 < fraction <= 1:
        raise TailwiseError(f"The tail fraction must be above 0 and at most 1, not {fraction}.")
    order = seen[np.argsort(-counts[seen].astype(np.int64), kind="stable")]
    cut = seen.size - max(1, round(fraction * seen.size))
    count = int(counts[order[cut]])
    tied = int(np.sum(counts == count))
    return LabelSplit(np.sort(order[:cut]), np.sort(order[cut:]), fraction, count, tied)
