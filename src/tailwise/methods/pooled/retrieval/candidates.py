"""Select the candidates: in each frequency bucket, the labels with the highest retrieval scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.methods.pooled.arithmetic import f32, i64
from tailwise.methods.pooled.buffers import Candidates, SparseRows, Workspace
from tailwise.methods.pooled.selection import ID_BITS, preselect, score_key, write_top_k
from tailwise.methods.pooled.sparse_rows import fill
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel
from tailwise.utils.lanes import LANES


def bucket_of(counts: np.ndarray) -> np.ndarray:
    """Return 0 for a label with 1 positive, 1 for 2 or 3 positives, 2 for 4 to 7, and so on."""
    return np.log2(np.maximum(counts, 1), dtype=np.float64).astype(np.uint8)


class Buckets(NamedTuple):
    """Groups of labels, each of which supplies its own candidates."""

    #: (n_buckets, n_labels): the labels of each bucket.
    members: Csr
    #: (n_labels,): a label's bucket when one of its positives is left out, or -1 for none.
    if_left_out: np.ndarray
    #: (n_labels,): each label's number of positives, in float32.
    counts: np.ndarray
    #: The largest number of candidates from one bucket.
    k: int

    @classmethod
    def by_count(cls, counts: np.ndarray, k: int) -> Buckets:
        """Divide all labels that have a positive by their counts."""
        usual = np.where(counts > 0, bucket_of(counts).astype(np.int8), -1)
        if_left_out = np.where(counts > 1, bucket_of(counts - 1).astype(np.int8), -1)
        return cls._of(usual, if_left_out, counts, k)

    @classmethod
    def single(cls, labels: np.ndarray, counts: np.ndarray, k: int) -> Buckets:
        """Put these labels into one bucket."""
        buckets = np.full(len(counts), -1, np.int8)
        buckets[labels] = 0
        return cls._of(buckets, buckets, counts, k)

    @classmethod
    def _of(cls, usual: np.ndarray, if_left_out: np.ndarray, counts: np.ndarray, k: int) -> Buckets:
        members = sparse.csr_array(usual == np.arange(max(usual.max(), 0) + 1)[:, None])
        return cls(Csr.of(members), if_left_out, counts.astype(np.float32), min(k, len(counts)))


@lean_kernel
def select_candidates(
    buckets: Buckets,
    retrieval_scores: np.ndarray,
    true_labels: SparseRows,
    work: Workspace,
    candidates: Candidates,
    n_queries: int,
) -> None:
    """Fill `candidates` with the labels of each bucket that have the highest positive scores."""
    members, n_buckets, values = buckets.members.indices, buckets.members.n_rows, work.values
    by_bucket = SparseRows(candidates.bucket_starts, candidates.labels, candidates.is_true)
    set_aside = work.by_label
    for query in range(n_queries):
        scores = retrieval_scores[query]
        true = true_labels.indices[true_labels.indptr[query] : true_labels.indptr[query + 1]]
        for label in true:  # With one positive less, these may belong to a lower bucket.
            set_aside[label], scores[label] = scores[label], 0
        for bucket in range(n_buckets):
            start = i64(buckets.members.indptr[bucket])
            n_members = buckets.members.indptr[bucket + 1] - start
            for at in range(n_members):
                values[at] = scores[members[np.uint64(start + at)]]
            n_vectors = (n_members + LANES - 1) // LANES
            fill(values, n_members, n_vectors * LANES, f32(0))
            n_keys = preselect(values, n_vectors, buckets.k, work)
            for at in range(n_keys):  # Replace each key's position in the bucket by its label.
                member = work.keys[at] & ID_BITS
                work.keys[at] += members[start + member] - member
            for label in true:
                work.keys[n_keys] = score_key(set_aside[label], i64(label))
                n_keys += (buckets.if_left_out[label] == bucket) & (set_aside[label] > 0)
            write_top_k(work, n_keys, buckets.k, by_bucket, query * n_buckets + bucket)
        candidates.indptr[query + 1] = candidates.bucket_starts[(query + 1) * n_buckets]
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            candidates.is_true[at] = set_aside[candidates.labels[at]] > 0
            candidates.counts[at] = buckets.counts[candidates.labels[at]] - candidates.is_true[at]
        for label in true:
            scores[label], set_aside[label] = set_aside[label], 0
