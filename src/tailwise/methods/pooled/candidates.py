"""Select the labels that are worth a closer look: those of each band with the highest priority."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Candidates, Queries, SparseRows, Workspace
from tailwise.methods.pooled.rows import fill, set_row
from tailwise.methods.pooled.selection import ID_BITS, preselect, score_key, write_best
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import kernel
from tailwise.utils.lanes import LANES


def band_of(counts: np.ndarray) -> np.ndarray:
    """Labels compete within bands of 1, 2 to 3, 4 to 7, ... positives."""
    return np.log2(np.maximum(counts, 1), dtype=np.float64).astype(np.uint8)


class Bands(NamedTuple):
    """The labels that compete for a shortlist."""

    #: (n_bands, n_labels): the labels of each band.
    members: Csr
    #: (n_labels,): the band of a label when one of its positives is left out, or -1 for none.
    if_own: np.ndarray
    #: (n_labels,): each label's positives, in float32.
    counts: np.ndarray
    #: The most candidates of one band.
    depth: int

    @classmethod
    def by_count(cls, counts: np.ndarray, depth: int) -> Bands:
        """All labels that have a positive."""
        bands = (np.where(x > 0, band_of(x).astype(np.int8), -1) for x in (counts, counts - 1))
        return cls._of(*bands, counts=counts, depth=depth)

    @classmethod
    def single(cls, labels: np.ndarray, counts: np.ndarray, depth: int) -> Bands:
        """These labels, in one band."""
        bands = np.full(len(counts), -1, np.int8)
        bands[labels] = 0
        return cls._of(bands, bands, counts, depth)

    @classmethod
    def _of(cls, bands: np.ndarray, if_own: np.ndarray, counts: np.ndarray, depth: int) -> Bands:
        members = sparse.csr_array(bands == np.arange(max(bands.max(), 0) + 1)[:, None])
        return cls(Csr.of(members), if_own, counts.astype(np.float32), min(depth, len(counts)))

    @property
    def most_candidates(self) -> int:
        return min(self.members.n_rows * self.depth, len(self.counts))


def select_candidates(
    bands: Bands, priorities: np.ndarray, queries: Queries, work: Workspace
) -> Candidates:
    """The labels of each band with the highest positive `priorities`, (n_queries, n_labels)."""
    n_bands, capacity = bands.members.n_rows, queries.size * bands.most_candidates
    best, counts = (
        SparseRows.empty(queries.size * n_bands, capacity),
        np.empty(capacity, np.float32),
    )
    _select(bands, priorities, queries.own, queries.size, work, best, counts)
    indptr, size = best.indptr[::n_bands].copy(), best.indptr[-1]
    return Candidates(indptr, best.indptr, best.indices[:size], best.data[:size], counts[:size])


@kernel
def _select(
    bands: Bands,
    priorities: np.ndarray,
    own: SparseRows,
    size: int,
    work: Workspace,
    out: SparseRows,
    counts: np.ndarray,
) -> None:
    """`out` gets a row for each query and band, with 1 for an own label and else 0."""
    members, n_bands, of_own = bands.members.indices, bands.members.n_rows, work.by_label
    for query in range(size):
        row, first_own, end_own = priorities[query], own.indptr[query], own.indptr[query + 1]
        for at in range(first_own, end_own):  # Own labels are set aside, as their band may change.
            of_own[own.indices[at]], row[own.indices[at]] = row[own.indices[at]], 0
        for band in range(n_bands):
            start, end = bands.members.indptr[band], bands.members.indptr[band + 1]
            n_members, values = np.int64(end) - start, work.values
            for at in range(n_members):
                values[at] = row[members[np.uint64(start + at)]]
            n_vectors = (n_members + LANES - 1) // LANES
            fill(values, n_members, n_vectors * LANES, f32(0))
            n_keys = preselect(values, n_vectors, bands.depth, work)
            for at in range(n_keys):
                member = work.keys[at] & ID_BITS
                work.keys[at] += members[start + member] - member
            for at in range(first_own, end_own):
                label = np.int64(own.indices[at])
                work.keys[n_keys] = score_key(of_own[label], label)
                n_keys += (bands.if_own[label] == band) & (of_own[label] > 0)
            write_best(work, n_keys, bands.depth, out, query * n_bands + band)
        for at in range(out.indptr[query * n_bands], out.indptr[(query + 1) * n_bands]):
            out.data[at] = of_own[out.indices[at]] > 0
            counts[at] = bands.counts[out.indices[at]] - out.data[at]
        for at in range(first_own, end_own):
            row[own.indices[at]] = of_own[own.indices[at]]
        set_row(of_own, own, query, 0)
