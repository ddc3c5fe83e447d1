"""Features from the votes of a row's copies and of its nearest neighbours in its own fold.

The model that scores a fold has seen none of these rows. Yet they are the best evidence for a rare
label, whose only rows may be near-copies of each other, such as the volumes of one work.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.base.neighbours import links, nearest
from tailwise.data.dataset import as_features
from tailwise.data.weighting import Weighting

NEIGHBOURS = 10
#: A neighbour's vote is this power of its cosine. Labels with more votes than this are candidates.
_SHARPNESS, _ENOUGH_VOTES = 4, 0.1
#: Added to a row's total of votes, so that few or distant rows say little.
_PSEUDO_VOTES = 0.4
#: Features in more rows than this are left out, since they would take most of the search's time.
_MOST_ROWS = 1000


class SimilarRows:
    """The votes of the other rows of a fold, which has the features `X` and the labels `Y`.

    Rows with the same number in `copies` are copies of each other.
    """

    def __init__(
        self, X: sparse.csr_array, Y: sparse.csr_array, copies: np.ndarray, threads: int
    ) -> None:
        _, group, sizes = np.unique(copies, return_inverse=True, return_counts=True)
        members = links(group[:, None], 1, len(sizes)).to_scipy()
        voters = _voters(X, threads)
        self._Y, self._group, self._of_group = Y, group, (members.T @ Y).tocsr()
        self._of_neighbours = voters @ Y
        self._totals = np.column_stack([sizes[group] - 1, voters.sum(axis=1)])

    def candidates(self) -> sparse.csr_array:
        """The labels that a row's neighbours have, whether or not the row has them too."""
        return sparse.csr_array(self._of_neighbours > _ENOUGH_VOTES)

    def features(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return (n_pairs, 4) features, each of which is a share of votes times two.

        They are the copies' and the neighbours' shares for the label, and then those against it.
        """
        if not len(rows):
            return np.empty((0, 4), np.float32)
        of_copies = self._of_group[self._group[rows], labels] - self._Y[rows, labels]
        votes = np.column_stack([of_copies, self._of_neighbours[rows, labels]])
        totals = self._totals[rows]
        shares = np.hstack([votes, totals - votes]) / np.tile(totals + _PSEUDO_VOTES, 2)
        return np.asarray(2 * shares, np.float32)


def _voters(X: sparse.csr_array, threads: int) -> sparse.csr_array:
    """(n_rows, n_rows): each row's nearest other rows, with their votes."""
    _, columns, n_rows = np.unique(X.indices, return_inverse=True, return_counts=True)
    X = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], len(n_rows)))
    X = as_features(X[:, np.flatnonzero(n_rows <= _MOST_ROWS)])
    X = Weighting.fit("tfidf", X).apply(X)
    found, cosines = nearest(X, X, NEIGHBOURS + 1, threads)
    is_other = found != np.arange(len(found))[:, None]
    return links(found, is_other * cosines.clip(0) ** _SHARPNESS, len(found)).to_scipy()
