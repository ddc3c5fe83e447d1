"""Select the labels that are worth a closer look: those of each band with the highest priority."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.arrays import Candidates, SparseRows, Workspace
from tailwise.methods.pooled.rows import fill
from tailwise.methods.pooled.selection import ID_BITS, preselect, score_key, write_best
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel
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
        bands, if_own = (np.where(x > 0, band_of(x).astype("i1"), -1) for x in (counts, counts - 1))
        return cls._of(bands, if_own, counts, depth)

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


@lean_kernel
def select_candidates(
    bands: Bands, scores: np.ndarray, own: SparseRows, work: Workspace, out: Candidates, size: int
) -> None:
    """List the labels of each band with the highest positive `scores`, (size, n_labels)."""
    members, n_bands, of_own = bands.members.indices, bands.members.n_rows, work.by_label
    by_band, values = SparseRows(out.band_starts, out.labels, out.own), work.values
    for query in range(size):
        row, first_own, end_own = scores[query], own.indptr[query], own.indptr[query + 1]
        for at in range(first_own, end_own):  # Own labels are set aside, as their band may change.
            of_own[own.indices[at]], row[own.indices[at]] = row[own.indices[at]], 0
        for band in range(n_bands):
            start = i64(bands.members.indptr[band])
            n_members = bands.members.indptr[band + 1] - start
            for at in range(n_members):
                values[at] = row[members[np.uint64(start + at)]]
            n_vectors = (n_members + LANES - 1) // LANES
            fill(values, n_members, n_vectors * LANES, f32(0))
            n_keys = preselect(values, n_vectors, bands.depth, work)
            for at in range(n_keys):  # A key's id is a place in the band, and becomes a label.
                member = work.keys[at] & ID_BITS
                work.keys[at] += members[start + member] - member
            for at in range(first_own, end_own):
                label = i64(own.indices[at])
                work.keys[n_keys] = score_key(of_own[label], label)
                n_keys += (bands.if_own[label] == band) & (of_own[label] > 0)
            write_best(work, n_keys, bands.depth, by_band, query * n_bands + band)
        out.indptr[query + 1] = out.band_starts[(query + 1) * n_bands]
        for at in range(out.indptr[query], out.indptr[query + 1]):
            out.own[at] = of_own[out.labels[at]] > 0
            out.counts[at] = bands.counts[out.labels[at]] - out.own[at]
        for at in range(first_own, end_own):
            row[own.indices[at]], of_own[own.indices[at]] = of_own[own.indices[at]], 0
