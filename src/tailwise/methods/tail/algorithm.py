"""Algorithm 1 of the TAIL paper (Wei, Tu and Li, IJCAI 2019), with its Equations 1 to 5.

    for each tail label i:                                              line 1
        Pᵢ, Nᵢ = its positive rows, and a sample of its negative rows    line 2, Eq. 1
        cluster each of them by k-means into mᵢ clusters                line 3, Eq. 2
        φᵢ(x) = the distances from x to those 2·mᵢ centres              line 4, Eq. 3
        find the k head labels j that are nearest to i                  line 5, Eq. 4
        ψᵢ(x) = the scores fⱼ(x) of those heads' classifiers            line 6, Eq. 5
        fit a linear classifier fᵢ on the features [φᵢ(x), ψᵢ(x)]       lines 7 and 8

The functions here take a block of labels at a time. `TAIL` in method.py calls them in this order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.linear.newton import fit_classifier
from tailwise.methods.tail.kmeans import Workspace, count_members, kmeans, measure_distances
from tailwise.ranking import NO_LABEL
from tailwise.ranking.top import TopK
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.splitmix import mix, random_bits

_SAMPLING, _CLUSTERING = 0, 1


class Samples(NamedTuple):
    """The rows of `labels[i]` are `rows[starts[i] : starts[i + 1]]`, its `positives[i]` first."""

    labels: np.ndarray
    positives: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    seed: np.uint64


def draw_samples(
    labels: np.ndarray, positives: sparse.csr_array, sizes: np.ndarray, seed: int
) -> Samples:
    """Eq. 1, with negative sampling: each label's `positives` (labels × rows), and distinct random
    negatives up to its entry of `sizes`."""
    counts, starts = np.diff(positives.indptr).astype(np.int64), np.append(0, np.cumsum(sizes))
    rows = np.empty(starts[-1], np.uint32)
    samples = Samples(labels.astype(np.int64), counts, starts, rows, np.uint64(int(seed) % 2**64))
    _fill_samples(samples, Csr.of(positives))
    return samples


@kernel
def _fill_samples(samples: Samples, positives: Csr) -> None:
    taken_by, random = np.full(positives.n_columns, -1, np.int32), np.empty(1, np.uint64)
    for i in range(positives.n_rows):
        random[0] = _random_state(samples, i, _SAMPLING)
        for at in range(samples.starts[i + 1] - samples.starts[i]):
            row = positives.indices[positives.indptr[i] + min(at, samples.positives[i] - 1)]
            while taken_by[row] == i:  # Once the positives are used up, this draws a negative.
                row = np.uint32(random_bits(random) % np.uint64(positives.n_columns))
            samples.rows[samples.starts[i] + at], taken_by[row] = row, i


@inlined
def _random_state(samples: Samples, i: int, purpose: int) -> np.uint64:
    """Each label has its own random numbers, so no result depends on the order of the labels."""
    return mix(mix(samples.seed) ^ np.uint64(2 * samples.labels[i] + purpose))


def centres_per_side(positives: np.ndarray, n_rows: int, gamma: float, rounding: str) -> np.ndarray:
    """Eq. 2: m = γ · min(|P|, |N|). The first rounding keeps 0.1 × 30 from becoming 4."""
    exact = np.round(gamma * np.minimum(positives, n_rows - positives), 9)
    return np.asarray(np.ceil(exact) if rounding == "up" else np.floor(exact), np.int64)


class HeadGraph:
    """Eq. 4: the k nearest `heads` of a label are those that share most rows with it.

    Ties go to the more `frequent` head or to the more `rare`, and then to the lower id. With
    `fill`, heads that share no row take the places that are left, in that same order.
    """

    def __init__(self, Y: sparse.csr_array, heads: np.ndarray, ties: str, fill: bool) -> None:
        counts = np.bincount(Y.indices, minlength=Y.shape[1])[heads]
        self._heads = heads[np.argsort(-counts if ties == "frequent" else counts, kind="stable")]
        self._heads_of_row, self._fill = Y[:, self._heads], fill

    def nearest(self, labels: np.ndarray, positives: sparse.csr_array, k: int) -> np.ndarray:
        """Head ids, (n_labels, k), nearest first and then -1. `positives` is labels × rows."""
        found = np.full((len(labels), k), NO_LABEL, np.int32)
        if k == 0 or len(self._heads) == 0:
            return found
        top = TopK(len(labels), np.arange(len(self._heads)), k + 1)  # A head label finds itself.
        top.add_sparse(positives @ self._heads_of_row)
        ranking = top.finish()
        heads = self._heads[ranking.labels]
        valid = (heads != labels[:, None]) & (self._fill | (ranking.scores > 0))
        first_valid = np.argsort(~valid, axis=1, kind="stable")[:, :k]
        kept = np.take_along_axis(np.where(valid, heads, NO_LABEL), first_valid, axis=1)
        found[:, : kept.shape[1]] = kept
        return found


class Learner(NamedTuple):
    """The binary learner of line 8."""

    C: float
    #: (n_labels,): how many of a label's negatives each sampled one stands for.
    negative_weights: np.ndarray
    logistic: bool
    tolerance: float


@kernel
def fit_labels(
    work: Workspace, samples: Samples, per_side: np.ndarray, psi: np.ndarray, learner: Learner
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Lines 3, 4, 7 and 8. `psi` holds ψ(x) of Eq. 5 and a constant, (n_sampled, k + 1).

    Returns each sampled row's cluster, the centres' squared lengths and their weights, both
    (n_centres,), and the weights of `psi`, (n_labels, k + 1).
    """
    n_psi, done, random = psi.shape[1], 0, np.empty(1, np.uint64)
    all_clusters = np.zeros(len(samples.rows), np.uint32)
    lengths = np.empty(2 * per_side.sum(), np.float32)
    phi_weights, psi_weights = np.empty_like(lengths), np.empty((len(per_side), n_psi), np.float32)
    for i in range(len(per_side)):  # Line 1.
        start, end, n_positive = samples.starts[i], samples.starts[i + 1], samples.positives[i]
        rows, clusters, m = samples.rows[start:end], all_clusters[start:end], per_side[i]
        features = np.empty((2 * m + n_psi, len(rows)))
        if m:  # Line 3. The negative centres are numbered after the positive ones.
            random[0] = _random_state(samples, i, _CLUSTERING)
            kmeans(work, rows[:n_positive], clusters[:n_positive], m, random)
            kmeans(work, rows[n_positive:], clusters[n_positive:], m, random)
            for at in range(n_positive, len(rows)):
                clusters[at] += m
            count_members(work, clusters, 2 * m)
        centre = 0
        while centre < 2 * m:  # Line 4, Eq. 3: φ(x) = [d(x, p₁), …, d(x, pₘ), d(x, n₁), …].
            for lane in range(measure_distances(work, rows, clusters, centre, 2 * m)):
                for at in range(len(rows)):
                    features[centre, at] = np.sqrt(work.distances[lane, at])
                lengths[done + centre], centre = work.centre_lengths[lane], centre + 1
        for j in range(n_psi):  # Line 7.
            for at in range(len(rows)):
                features[2 * m + j, at] = psi[start + at, j]
        costs = learner.C, learner.C * learner.negative_weights[i]  # Line 8.
        w = fit_classifier(features, n_positive, costs, learner.logistic, learner.tolerance)
        for centre in range(2 * m):
            phi_weights[done + centre] = w[centre]
        for j in range(n_psi):
            psi_weights[i, j] = w[2 * m + j]
        done += 2 * m
    return all_clusters, lengths, phi_weights, psi_weights


def label_specific_features(
    X: sparse.csr_array, centres: sparse.csr_array, heads: sparse.csr_array, head_bias: np.ndarray
) -> np.ndarray:
    """[φ(x), ψ(x)] of one label for any rows, (n_rows, 2·m + k), from its `centres`
    (2·m × features) and the weights (k × features) and biases of its heads' classifiers."""
    X, centres = X.astype(np.float64), centres.astype(np.float64)
    squares = (X * X).sum(axis=1)[:, None] + (centres * centres).sum(axis=1)
    phi = np.sqrt(np.maximum(squares - 2 * (X @ centres.T).toarray(), 0))  # Eq. 3.
    psi = (X @ heads.T).toarray() + head_bias  # Eq. 5.
    return np.hstack([phi, psi], dtype=np.float32)
