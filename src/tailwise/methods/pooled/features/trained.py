"""Features from the cross-fitted models: the dual encoders' cosines, and BR's decision value."""

from __future__ import annotations

import math

import numpy as np

from tailwise.methods.pooled.arithmetic import f32
from tailwise.methods.pooled.arrays import Candidates
from tailwise.methods.pooled.centroids import SHORTEST
from tailwise.methods.pooled.cross_fitting import FOLDS, RECIPE, CrossFitted
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.utils.kernels import lean_kernel
from tailwise.utils.lanes import CACHE_LINE, aligned_zeros, prefetch
from tailwise.utils.products import dot

#: The cosines to the label's text, and to the centroid of its positives.
NAME, CENTROID = range(2)
#: The decision value plus 1, or 0 for a label without a classifier; and whether it has one.
DECISION, HAS_CLASSIFIER = range(2)
_WIDTH, _AHEAD = RECIPE.dimensions, 3


def groups(models: CrossFitted, size: int) -> tuple[list[FeatureGroup], dict[str, np.ndarray]]:
    """The groups for so many queries, and the arrays in which they expect what `apply` gives."""
    found, inputs = [], {}
    if encoders := models.encoders:
        inputs["vectors"] = aligned_zeros(size, FOLDS * _WIDTH)
        own = {"names": encoders.labels, "centroids": encoders.centroids}
        own |= {"lengths": encoders.lengths, "vectors": inputs["vectors"]}
        names = {"dual_encoder/name": NAME, "dual_encoder/centroid": CENTROID}
        found.append(FeatureGroup(compare_vectors, names, CENTROID, own))
    if models.classifiers:
        inputs["decisions"] = aligned_zeros(size, len(models.classifiers.labels))
        own = {"classifier_of": models.classifier_of, "least_count": models.least_count}
        own |= {"decisions": inputs["decisions"]}
        names = {"classifiers/decision": DECISION, "classifiers/has one": HAS_CLASSIFIER}
        found.append(FeatureGroup(read_decisions, names, 0, own))
    return found, inputs


@lean_kernel
def compare_vectors(
    vectors: np.ndarray,
    names: np.ndarray,
    centroids: np.ndarray,
    lengths: np.ndarray,
    own_rows: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    for query in range(size):
        is_new, fold = own_rows[query] < 0, own_rows[query] % FOLDS
        start, end = (0, FOLDS * _WIDTH) if is_new else (fold * _WIDTH, (fold + 1) * _WIDTH)
        vector, share = vectors[query, start:end], f32(_WIDTH / (end - start))
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label = candidates.labels[at]
            soon = candidates.labels[min(at + _AHEAD, len(candidates.labels) - 1)]
            for column in range(start, end, CACHE_LINE):
                prefetch(names, soon * FOLDS * _WIDTH + column)
                prefetch(centroids, soon * FOLDS * _WIDTH + column)
            out[NAME, at] = share * dot(vector, names[label, start:end])
            out[CENTROID, at] = share * dot(vector, centroids[label, start:end])
            if candidates.own[at]:  # The query's vector is taken out of the sum.
                length, itself = lengths[label, fold], dot(vector, vector)
                product = out[CENTROID, at] * length
                square = length * length - 2 * product + itself
                out[CENTROID, at] = (product - itself) / math.sqrt(max(square, SHORTEST))


@lean_kernel
def read_decisions(
    decisions: np.ndarray,
    classifier_of: np.ndarray,
    least_count: int,
    candidates: Candidates,
    out: np.ndarray,
    size: int,
) -> None:
    """A label that owes its classifier to the query has none, or having one would betray it."""
    for query in range(size):
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            has_one = out[HAS_CLASSIFIER, at] = candidates.counts[at] >= least_count
            decision = decisions[query, classifier_of[candidates.labels[at]]]
            out[DECISION, at] = decision + f32(1) if has_one else f32(0)
