"""Make decoys, which are deliberate label errors that show the audit what errors look like.

A decoy for a wrong label is a label taken from another row. Decoys are therefore rare as often as
given labels are, and rarity alone does not reveal them. Each given label also serves as a decoy for
a missing label, because its features are computed as if its row lacked it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.metrics.hits import hit_matrix

#: One in this many rows is added a second time, with all the labels of another row.
_PER_MISLABELLED_ROW = 4
#: The kinds of pair: a row's own label, one that it should not have, and one that it has lost.
GIVEN, WRONG, LOST = range(3)


class PairsInContext(NamedTuple):
    """(row, label) pairs. The context of each is its row's labels, except the one in `without`."""

    rows: np.ndarray
    labels: np.ndarray
    without: np.ndarray


class WithDecoys(NamedTuple):
    #: The rows' labels, and after them those of the rows that come a second time.
    Y: sparse.csr_array
    #: For each row of `Y`, the row whose features it has.
    source: np.ndarray
    pairs: PairsInContext
    kinds: np.ndarray


def with_decoys(
    Y: sparse.csr_array, checked: sparse.csr_array, weights: np.ndarray, seed: int
) -> WithDecoys:
    """Return the `checked` entries of `Y`, and decoys from rows drawn with these `weights`."""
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
        PairsInContext(row, label, label),
        PairsInContext(row[is_new], swapped[is_new], label[is_new]),
        PairsInContext(n_rows + gained_row, gained, gained),
        PairsInContext(n_rows + lost_row, lost, lost),
    ]
    return WithDecoys(
        sparse.vstack([Y, Y[givers]], "csr"),
        np.append(np.arange(n_rows), takers),
        PairsInContext(*map(np.concatenate, zip(*groups, strict=True))),
        np.repeat([GIVEN, WRONG, WRONG, LOST], [len(each.rows) for each in groups]),
    )
