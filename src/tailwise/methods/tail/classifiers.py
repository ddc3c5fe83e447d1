"""The classifiers of a block of tail labels: fitting them, and their decision values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.methods.tail import kernels
from tailwise.methods.tail.neighbours import NONE
from tailwise.methods.tail.samples import Samples
from tailwise.native import Matrix


@dataclass(frozen=True)
class Classifiers:
    """A label's score is bias + centre_weights · distances + head_weights · head scores.

    A centre is stored as the training rows that it is the mean of: a hundred row ids, where the
    mean of a hundred documents has tens of thousands of non-zeros.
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
        """A stored part, if it is sound. `heads` are the labels that may be neighbours."""
        n = len(check.ids(part, "labels", None, below=n_labels))
        centres = 2 * int(check.ids(part, "per_side", n, below=n_rows + 1).sum())
        members = check.matrix(part, "members", centres, n_rows, dtype=np.bool_)
        check.require(np.diff(members.indptr).all(), "a centre has no member")
        check.values(part, "centre_lengths", centres)
        check.values(part, "centre_weights", centres)
        neighbours = check.ids(part, "neighbours", n, None, least=NONE, below=n_labels)
        check.require(np.isin(neighbours[neighbours != NONE], heads).all(), "a head is missing")
        check.values(part, "head_weights", *neighbours.shape)
        check.values(part, "bias", n)
        return cls(**part)

    @classmethod
    def joined(cls, blocks: Sequence[Classifiers]) -> Classifiers:
        """The labels of all `blocks`, in order."""
        arrays = {
            name: np.concatenate([vars(block)[name] for block in blocks])
            for name in vars(blocks[0]).keys() - {"members"}
        }
        return cls(members=sparse.vstack([block.members for block in blocks], "csr"), **arrays)

    def model(self, which: np.ndarray, heads: np.ndarray) -> kernels.Model:
        """The labels at positions `which`, for a table with the scores of the ascending `heads`."""
        k = self.neighbours.shape[1] if len(heads) else 0
        return kernels.Model(
            labels=len(which),
            k=k,
            first=_first_centres(self.per_side)[which],
            per_side=self.per_side[which],
            member_starts=self.members.indptr,
            members=self.members.indices,
            centre_lengths=self.centre_lengths,
            centre_weights=self.centre_weights,
            # A missing neighbour has weight 0, so any head will do in its place.
            neighbours=np.searchsorted(heads, self.neighbours[which, :k]),
            head_weights=self.head_weights[which, :k],
            bias=self.bias[which],
        )

    def scores(
        self,
        which: np.ndarray,
        points: kernels.Points,
        train: Matrix,
        heads: np.ndarray,
        head_scores: np.ndarray,
    ) -> np.ndarray:
        """Decision values of the labels at positions `which`. `head_scores` is `heads` × rows."""
        scores = np.empty((points.X.rows, len(which)), np.float32)
        if kernels.score_labels(points, train, self.model(which, heads), head_scores, scores):
            raise MemoryError("TAIL has no room for its centres.")
        return scores


def fit_classifiers(
    points: kernels.Points,
    samples: Samples,
    per_side: np.ndarray,
    neighbours: np.ndarray,
    head_scores: np.ndarray,
    learner: kernels.Learner,
    *,
    negative_weights: np.ndarray,
    head_scale: float,
    bias: bool,
) -> Classifiers:
    """Lines 3 to 8 of Algorithm 1. `head_scores` has a row for each sampled row."""
    given = np.full((len(head_scores), neighbours.shape[1] + 1), bias, np.float32)
    np.multiply(head_scores, head_scale, out=given[:, :-1])
    centres, n_labels = 2 * int(per_side.sum()), len(samples.labels)
    clusters = np.zeros(len(samples.rows), np.int32)
    lengths, centre_weights = np.empty((2, centres), np.float32)
    weights = np.empty((n_labels, given.shape[1]), np.float32)
    labels = n_labels, samples.labels, samples.positives, per_side, negative_weights
    rows_given = samples.starts, samples.rows, given, given.shape[1]
    results = clusters, lengths, centre_weights, weights
    if kernels.fit_labels(points, learner, samples.seed, *labels, *rows_given, *results):
        raise MemoryError("TAIL has no room for its samples.")

    clusters += np.repeat(_first_centres(per_side), samples.sizes)
    clustered = np.repeat(per_side > 0, samples.sizes)
    rows, clusters = samples.rows[clustered], clusters[clustered]
    starts = np.concatenate([[0], np.cumsum(np.bincount(clusters, minlength=centres))])
    members = (
        np.ones(len(rows), bool),
        rows[np.argsort(clusters, kind="stable")],
        starts.astype(np.int32),
    )
    return Classifiers(
        labels=samples.labels,
        per_side=per_side,
        members=sparse.csr_array(members, (centres, points.X.rows)),
        centre_lengths=lengths,
        centre_weights=centre_weights,
        neighbours=neighbours,
        head_weights=weights[:, :-1] * np.float32(head_scale),
        bias=weights[:, -1].copy(),
    )


def _first_centres(per_side: np.ndarray) -> np.ndarray:
    return np.asarray(2 * (np.cumsum(per_side) - per_side))
