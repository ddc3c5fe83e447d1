"""Split labels into head and tail."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from tailwise.errors import TailwiseError

#: The TAIL paper's tail is a tenth of the labels on data sets with fewer than this, and else half.
_SMALL_LABEL_SET = 1000
#: The labels with more training rows than `FEW_SHOT_ROWS`, and the others that have any.
FREQUENT, FEW_SHOT = GROUPS = "frequent", "few-shot"
FEW_SHOT_ROWS = 50


@dataclass(frozen=True)
class LabelSplit:
    """The sorted columns of the head and tail labels. A label without a row is in neither."""

    head: np.ndarray
    tail: np.ndarray
    fraction: float
    #: The largest count in the tail, and how many labels on both sides have that count.
    count_at_cut: int
    tied_at_cut: int

    def head_sample(self, size: int) -> np.ndarray:
        """Draw up to `size` head labels, sorted. They are the same for every method and seed."""
        return np.sort(np.random.default_rng(0).permutation(self.head)[:size])


def papers_fraction(n_labels: int) -> float:
    """Return the share of tail labels that the TAIL paper uses for a data set of this size."""
    return 0.1 if n_labels < _SMALL_LABEL_SET else 0.5


def fraction_at_nearest_count(counts: np.ndarray, fraction: float | None = None) -> float:
    """Find the nearest tail fraction that keeps labels with equal counts on the same side.

    The target is `fraction`, or else the TAIL paper's. The commonest labels stay in the head,
    unless all labels have the same count or `fraction` is 1.
    """
    values, sizes = np.unique(counts[counts > 0], return_counts=True)
    shares = np.cumsum(sizes) / sizes.sum()
    wanted = fraction or papers_fraction(int(sizes.sum()))
    choices = shares[:-1] if wanted < 1 and len(shares) > 1 else shares
    return fraction_with_at_most(counts, int(values[np.abs(choices - wanted).argmin()]))


def fraction_for_part(counts: np.ndarray, fraction: float, part_counts: np.ndarray) -> float:
    """Return the tail fraction for a fit on part of the rows, as in validation.

    If `fraction` keeps labels with equal `counts` together, the result does so for the lower
    `part_counts`. Otherwise it is `fraction` itself.
    """
    split = split_labels(counts, fraction)
    splits_a_tie = np.any(counts[split.head] == split.count_at_cut)
    if splits_a_tie or not part_counts.any():
        return fraction
    return fraction_at_nearest_count(part_counts, fraction)


def fraction_with_at_most(counts: np.ndarray, rows: int) -> float:
    """Return the shortest decimal fraction whose tail is the labels with 1 to `rows` positives."""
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
    """Split labels by their `counts` of training rows, an array of shape (n_labels,).

    The tail is the labels with `at_most` so many rows, or else the rarest `fraction`. A fraction
    takes `round(fraction × labels)` labels, at least one, and among equal counts it takes the
    higher ids. With neither, the tail is cut at the count that comes nearest to the TAIL paper's
    fraction, so that it does not depend on what the labels are called.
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
