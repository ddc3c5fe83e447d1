"""Features from the cross-fitted models: the dual encoders' cosines, and BR's decision value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, sigmoid
from tailwise.methods.pooled.arrays import Candidates, SparseRows
from tailwise.methods.pooled.centroids import SHORTEST
from tailwise.methods.pooled.cross_fitting import FOLDS, RECIPE, CrossFitted
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.utils.kernels import bind, lean_kernel
from tailwise.utils.lanes import CACHE_LINE, aligned_zeros, prefetch
from tailwise.utils.products import dot

#: The cosines to the label's text, and to the centroid of its positives.
NAME, CENTROID = range(2)
#: The decision value plus 1, or 0 for a label without a classifier; and whether it has one.
DECISION, HAS_CLASSIFIER = range(2)
#: The sigmoid of so many times a decision value is roughly a probability.
_STEEPNESS = 3
_WIDTH, _AHEAD = RECIPE.dimensions, 3


class ModelReader:
    """One thread's use of what the models make of a batch of queries."""

    def __init__(self, models: CrossFitted, shared: Mapping[str, Any]) -> None:
        size, self._inputs = len(shared["priorities"]), dict[str, np.ndarray]()
        self.groups, self._steps = list[FeatureGroup](), []
        if encoders := models.encoders:
            self._inputs["vectors"] = aligned_zeros(size, FOLDS * _WIDTH)
            names = {"dual_encoder/name": NAME, "dual_encoder/centroid": CENTROID}
            own = vars(encoders) | self._inputs
            self.groups.append(FeatureGroup(compare_vectors, names, CENTROID, own))
        if models.classifiers:
            self._inputs["decisions"] = aligned_zeros(size, len(models.classified))
            names = {"classifiers/decision": DECISION, "classifiers/has one": HAS_CLASSIFIER}
            own = vars(models) | self._inputs
            self.groups.append(FeatureGroup(read_decisions, names, 0, own))
            self._steps.append(bind(add_to_priorities, {**shared, **own}))

    def read(self, applied: Mapping[str, np.ndarray], rows: slice) -> None:
        """Take these rows of what `CrossFitted.apply` gave, and add to their priorities."""
        for key, values in applied.items():
            self._inputs[key][: rows.stop - rows.start] = values[rows]
        for step in self._steps:
            step(rows.stop - rows.start)


@lean_kernel
def add_to_priorities(
    decisions: np.ndarray,
    classified: np.ndarray,
    least_count: int,
    counts: np.ndarray,
    own: SparseRows,
    priorities: np.ndarray,
    size: int,
) -> None:
    """Add a rough probability, so that a frequent label needs no neighbour to be shortlisted."""
    for query in range(size):
        for place, label in enumerate(classified):
            count = counts[label]
            for at in range(own.indptr[query], own.indptr[query + 1]):
                count -= own.indices[at] == label
            if count >= least_count:
                priorities[query, label] += sigmoid(f32(_STEEPNESS) * decisions[query, place])


@lean_kernel
def compare_vectors(
    vectors: np.ndarray,
    labels: np.ndarray,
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
                prefetch(labels, soon * FOLDS * _WIDTH + column)
                prefetch(centroids, soon * FOLDS * _WIDTH + column)
            out[NAME, at] = share * dot(vector, labels[label, start:end])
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
