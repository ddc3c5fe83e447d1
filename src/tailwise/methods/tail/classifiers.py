"""The fitted classifiers of a block of tail labels, as they are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.methods.tail.kmeans import prefetch_sample
from tailwise.ranking import NO_LABEL
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel


class Classifiers(NamedTuple):
    """A label's score is bias + centre_weights · distances + head_weights · head scores.

    A centre is stored as the ids of its *members*, the training rows that it is the mean of. That
    takes a hundred numbers where the mean of a hundred documents has tens of thousands of
    non-zeros.
    """

    labels: np.ndarray
    #: Each label has this many positive centres, and then as many negative ones.
    per_side: np.ndarray
    #: Centres × training rows, and each centre's squared length and weight.
    members: sparse.csr_array
    centre_lengths: np.ndarray
    centre_weights: np.ndarray
    #: Labels × k: the ids of the head neighbours, and their weights.
    neighbours: np.ndarray
    head_weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def checked(cls, part: Part, n_rows: int, n_labels: int, heads: np.ndarray) -> Classifiers:
        """Check a stored part, and return its classifiers. Only `heads` may be neighbours."""
        n = len(check.ids(part, "labels", None, below=n_labels))
        centres = 2 * int(check.ids(part, "per_side", n, below=n_rows + 1).sum())
        members = check.matrix(part, "members", centres, n_rows, dtype=np.bool_)
        check.require(np.diff(members.indptr).all(), "a centre has no member")
        check.values(part, "centre_lengths", centres)
        check.values(part, "centre_weights", centres)
        neighbours = check.ids(part, "neighbours", n, None, least=NO_LABEL, below=n_labels)
        check.require(np.isin(neighbours[neighbours != NO_LABEL], heads).all(), "a head is missing")
        check.values(part, "head_weights", *neighbours.shape)
        check.values(part, "bias", n)
        return cls(**part)

    @classmethod
    def joined(cls, blocks: Sequence[Classifiers]) -> Classifiers:
        """The labels of all `blocks`, in order."""
        fields = zip(*blocks, strict=True)
        members = sparse.vstack([block.members for block in blocks], "csr")
        return cls(*(members if sparse.issparse(x[0]) else np.concatenate(x) for x in fields))

    def take(self, chosen: np.ndarray) -> Classifiers:
        """The labels for which `chosen`, (n_labels,), is true."""
        if chosen.all():
            return self
        of_centres = np.flatnonzero(np.repeat(chosen, 2 * self.per_side))
        by_centre = "members", "centre_lengths", "centre_weights"
        arrays = self._asdict().items()
        return Classifiers(**{x: y[of_centres if x in by_centre else chosen] for x, y in arrays})

    def centres(self, train: sparse.csr_array) -> sparse.csr_array:
        """The centres as vectors, (n_centres, n_features), from the weighted training rows."""
        size = np.diff(train.indptr)[self.members.indices].sum()
        indptr = np.zeros(self.members.shape[0] + 1, np.int32)
        indices, data = np.empty(size + 1, np.int32), np.empty(size, np.float32)
        _write_means(Csr.of(self.members), Csr.of(train), indptr, indices, data)
        arrays = data[: indptr[-1]], indices[: indptr[-1]], indptr
        return sparse.csr_array(arrays, (len(indptr) - 1, train.shape[1]))


@kernel
def _write_means(
    members: Csr, train: Csr, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray
) -> None:
    """Write each centre as a row of a CSR matrix. With SciPy's product, scoring is slower."""
    sums = np.zeros(train.n_columns, np.float32)
    last_centre = np.full(train.n_columns, -1, np.int32)
    for centre in range(members.n_rows):
        first, end = members.indptr[centre], np.uint64(indptr[centre])
        share = np.float32(1) / np.float32(members.indptr[centre + 1] - first)
        for at in range(first, members.indptr[centre + 1]):
            prefetch_sample(train, members.indices, at)
            row = members.indices[at]
            for entry in range(train.indptr[row], train.indptr[row + 1]):
                feature = indices[end] = train.indices[entry]
                end += np.uint64(last_centre[feature] != centre)
                last_centre[feature] = centre
                sums[feature] += share * train.data[entry]
        indptr[centre + 1] = end
        for at in range(indptr[centre], indptr[centre + 1]):
            feature = np.uint32(indices[at])
            data[at], sums[feature] = sums[feature], 0


def members_of(
    rows: np.ndarray, clusters: np.ndarray, sizes: np.ndarray, per_side: np.ndarray, n_rows: int
) -> sparse.csr_array:
    """Return `Classifiers.members` for the sampled `rows` of some labels. `clusters` numbers each
    row's cluster within its label, and `sizes` has the number of rows of each label."""
    clustered = np.repeat(per_side > 0, sizes)
    centres = clusters + np.repeat(2 * (np.cumsum(per_side) - per_side), sizes)
    cells = centres[clustered].astype(np.int32), rows[clustered].astype(np.int32)
    return sparse.csr_array((np.ones(len(cells[0]), bool), cells), (2 * per_side.sum(), n_rows))
