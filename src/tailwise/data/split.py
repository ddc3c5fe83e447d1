"""Split labels into head and tail."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from tailwise.errors import TailwiseError

#: The paper's tail is a tenth of the labels on its two sets under this size, and half above it.
_SMALL_LABEL_SET = 1000
#: The labels with more training rows than `FEW_SHOT_ROWS`, and the others that have any.
FREQUENT, FEW_SHOT = GROUPS = "frequent", "few-shot"
FEW_SHOT_ROWS = 50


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


def papers_fraction(n_labels: int) -> float:
    return 0.1 if n_labels < _SMALL_LABEL_SET else 0.5


def fraction_at_nearest_count(counts: np.ndarray, fraction: float | None = None) -> float:
    """The fraction nearest to this one, or to the paper's, that parts no labels of equal count.

    The commonest labels stay in the head, unless all have one count or `fraction` is 1.
    """
    values, sizes = np.unique(counts[counts > 0], return_counts=True)
    shares = np.cumsum(sizes) / sizes.sum()
    wanted = fraction or papers_fraction(int(sizes.sum()))
    choices = shares[:-1] if wanted < 1 and len(shares) > 1 else shares
    return fraction_with_at_most(counts, int(values[np.abs(choices - wanted).argmin()]))


def fraction_for_part(counts: np.ndarray, fraction: float, part_counts: np.ndarray) -> float:
    """The fraction for a fit on part of the rows. A cut at a count stays a cut at a count."""
    split = split_labels(counts, fraction)
    parts_equals = np.any(counts[split.head] == split.count_at_cut)
    if parts_equals or not part_counts.any():
        return fraction
    return fraction_at_nearest_count(part_counts, fraction)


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
    """The tail is the labels with `at_most` so many training rows, or the rarest `fraction`.

    A fraction takes `round(fraction × labels)` labels, at least one, and of equal counts the higher
    ids. With neither, the tail is cut at the count that comes nearest to the paper's fraction, so
    that it does not depend on what the labels are called.
    """
    seen = np.flatnonzero(counts)
    if seen.size == 0:
        raise TailwiseError("No training row has a label, so there is nothing to learn.")
    if at_most is not None:
        if fraction is not None:
            raise TailwiseError("Give `tail_fraction` or `tail_at_most`, not both.")
        fraction = fraction_with_at_most(counts, at_most)
    elif fraction is None:
        fraction = fraction_at_nearest_count(counts)
    if not 0 < fraction <= 1:
        raise TailwiseError(f"The tail fraction must be above 0 and at most 1, not {fraction}.")
    order = seen[np.argsort(-counts[seen].astype(np.int64), kind="stable")]
    cut = seen.size - max(1, round(fraction * seen.size))
    count = int(counts[order[cut]])
    tied = int(np.sum(counts == count))
    return LabelSplit(np.sort(order[:cut]), np.sort(order[cut:]), fraction, count, tied)


def label_group(counts: np.ndarray, group: str) -> np.ndarray:
    """The labels of one of the `GROUPS`, by their training `counts`."""
    frequent = counts > FEW_SHOT_ROWS
    return np.flatnonzero(frequent if group == FREQUENT else (counts > 0) & ~frequent)
