"""Rough estimates of the time and memory of TAIL's two stages, and of ranking."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tailwise.base import linear
from tailwise.base.stages import Cost, Size
from tailwise.data.split import papers_fraction
from tailwise.methods.tail.heads import KEPT_BYTES, TABLE_CELLS
from tailwise.methods.tail.settings import Settings

#: A task takes up to this many labels, or about this many cells of their feature matrices.
LABELS_PER_PART = 512
CELLS_PER_PART = 1 << 22


def heads(method: Settings, size: Size) -> Cost:
    fits = 1 + method.folds
    cost = linear.fit_cost(size, _n_heads(method, size), solver=method.solver)
    # The heads in use are the frequent labels, which take longer than the average one.
    return replace(
        cost,
        seconds=3 * cost.seconds * fits,
        megabytes=cost.megabytes * fits,
        tasks=cost.tasks * fits,
    )


def labels(method: Settings, size: Size) -> Cost:
    n_labels, (rows, centres) = _n_labels(method, size), _sample(method, size)
    per_row, cells = size.nonzeros / size.rows, rows * (centres + method.neighbours + 1)
    passes = method.neighbours * max(1, method.folds) + (4 if centres <= 2 else 20 * centres**0.5)
    seconds = n_labels * (rows * (per_row + 10) * passes * 1e-9 + cells * 8e-8)
    # The largest sample, which the averages here cannot tell, may hold every row.
    largest = size.rows * (1000 if method.head_sample else 10 * centres + method.neighbours)
    megabytes = (
        CELLS_PER_PART * 20 + largest * 16 + size.features * 70 + size.positives * 30
    ) / 1e6
    kept = _kept_megabytes(method, size) * max(1, method.folds)
    megabytes += 4 * min(TABLE_CELLS, _n_heads(method, size) * size.rows) / 1e6
    return Cost(seconds, megabytes + min(kept, KEPT_BYTES / 1e6) + 100, n_labels)


def ranking(method: Settings, size: Size) -> Cost:
    n_heads, n_labels = _n_heads(method, size), _n_labels(method, size)
    members, centres = _sample(method, size)
    by_centres = n_labels * centres * size.nonzeros / size.rows * 2e-10
    by_members = n_labels * members * 3e-10 + size.nonzeros * 1e-10
    seconds = size.test_rows * (min(by_centres, by_members) + n_labels * 1.5e-8)
    of_heads = linear.ranking_cost(size, n_heads)
    megabytes = 200 + (24 * size.nonzeros + 256 * size.rows) / 1e6 + _kept_megabytes(method, size)
    return Cost(seconds + of_heads.seconds, megabytes + of_heads.megabytes)


def _fraction(method: Settings, size: Size) -> float:
    return method.tail_fraction or papers_fraction(size.labels)


def _n_labels(method: Settings, size: Size) -> int:
    return method.head_sample or math.ceil(_fraction(method, size) * size.labels)


def _n_heads(method: Settings, size: Size) -> int:
    """Tail labels share many of their neighbours: a few thousand serve tens of thousands."""
    wanted = (method.neighbours * _n_labels(method, size)) ** 0.72
    return math.ceil(min(wanted, (1 - _fraction(method, size)) * size.labels))


def _sample(method: Settings, size: Size) -> tuple[float, int]:
    """The rows and centres of a typical label. A tail label has a fraction of the mean count."""
    share = 1.5 if method.head_sample else 0.1 + 0.9 * _fraction(method, size) ** 3
    positives = max(1, share * size.positives / size.labels)
    centres = 2 * math.ceil(method.gamma * positives) * method.distances
    rows = method.sample_sizes(np.array(positives), size.rows)
    return float(rows), centres


def _kept_megabytes(method: Settings, size: Size) -> float:
    return min(KEPT_BYTES, 8 * _n_heads(method, size) * size.features) / 1e6
