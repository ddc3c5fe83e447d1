"""Decoys: label errors that are made on purpose, to learn what errors look like.

A wrong decoy is a label of another row. So decoys are rare as often as given labels are, and being
rare does not tell them apart. A given label is itself a decoy for a missing one, since it is
described as if its row lacked it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.metrics.hits import hit_matrix

#: One in so many rows comes a second time, with all the labels of another row.
_PER_MISLABELLED_ROW = 4
#: The kinds of pair: a row's own label, one that it should not have, and one that it has lost.
GIVEN, WRONG, LOST = range(3)


class Pairs(NamedTuple):
    """Labels to describe, each beside its row's labels less the one in `without`."""

    rows: np.ndarray
    labels: np.ndarray
    without: np.ndarray


class WithDecoys(NamedTuple):
    #: The rows' labels, and after them those of the rows that come a second time.
    Y: sparse.csr_array
    #: For each row of `Y`, the row whose features it has.
    source: np.ndarray
    pairs: Pairs
    kinds: np.ndarray


def with_decoys(
    Y: sparse.csr_array, checked: sparse.csr_array, weights: np.ndarray, seed: int
) -> WithDecoys:
    """The `checked` ones of the labels `Y`, and decoys from rows that are drawn by `weights`."""
    rng, n_rows, (row, label) = np.random.default_rng(seed), Y.shape[0], checked.nonzero()

    def draw(values: np.ndarray, chances: np.ndarray, size: int) -> np.ndarray:
        return rng.choice(values, size, p=chances / chances.sum()) if size else values[:0]

    swapped = draw(label, weights[row], len(row))
    is_new = ~hit_matrix(Y[row], swapped[:, None])[:, 0]
    takers = np.unique(row)[::_PER_MISLABELLED_ROW]
    givers = draw(np.arange(n_rows), weights, len(takers))
    gained_row, gained = (checked[givers] > checked[takers]).nonzero()
    lost_row, lost = (checked[takers] > checked[givers]).nonzero()
    groups = [
        Pairs(row, label, label),
        Pairs(row[is_new], swapped[is_new], label[is_new]),
        Pairs(n_rows + gained_row, gained, gained),
        Pairs(n_rows + lost_row, lost, lost),
    ]
    return WithDecoys(
        sparse.vstack([Y, Y[givers]], "csr"),
        np.append(np.arange(n_rows), takers),
        Pairs(*map(np.concatenate, zip(*groups, strict=True))),
        np.repeat([GIVEN, WRONG, WRONG, LOST], [len(each.rows) for each in groups]),
    )
