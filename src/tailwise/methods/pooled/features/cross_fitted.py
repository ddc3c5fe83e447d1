"""Features from the cross-fitted models: the dual encoders' cosines and the classifiers' scores."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tailwise.methods.pooled.arithmetic import f32, sigmoid
from tailwise.methods.pooled.buffers import Candidates, SparseRows
from tailwise.methods.pooled.cross_fitting import ENCODER_SETTINGS, N_FOLDS, CrossFittedModels
from tailwise.methods.pooled.features import FeatureGroup
from tailwise.methods.pooled.retrieval.centroids import MIN_SQUARED_LENGTH
from tailwise.utils.kernels import bind, lean_kernel
from tailwise.utils.lanes import CACHE_LINE, aligned_zeros, prefetch
from tailwise.utils.products import dot

#: The cosines to the label's text, and to the centroid of its positives.
NAME, CENTROID = range(2)
#: The decision value plus 1, or 0 for a label without a classifier; and whether it has one.
DECISION, HAS_CLASSIFIER = range(2)
#: The sigmoid of this multiple of a decision value is roughly a probability.
_SLOPE = 3
_WIDTH = ENCODER_SETTINGS.dimensions
#: A candidate's vectors are prefetched this many candidates before their use.
_AHEAD = 3


class CrossFittedFeatures:
    """One thread's buffers for the outputs of the cross-fitted models, and their feature groups."""

    def __init__(self, models: CrossFittedModels, shared: Mapping[str, Any]) -> None:
        batch_size, self._buffers = len(shared["retrieval_scores"]), dict[str, np.ndarray]()
        self.groups, self._steps = list[FeatureGroup](), []
        if models.encoders:
            self._buffers["vectors"] = aligned_zeros(batch_size, N_FOLDS * _WIDTH)
            names = {"dual_encoder/name": NAME, "dual_encoder/centroid": CENTROID}
            arguments = vars(models.encoders) | self._buffers
            self.groups.append(FeatureGroup(compare_vectors, names, CENTROID, arguments))
        if models.classifiers:
            self._buffers["decisions"] = aligned_zeros(batch_size, len(models.classified))
            names = {"classifiers/decision": DECISION, "classifiers/has one": HAS_CLASSIFIER}
            arguments = vars(models) | self._buffers
            self.groups.append(FeatureGroup(copy_decisions, names, 0, arguments))
            self._steps.append(bind(add_to_retrieval_scores, {**shared, **arguments}))

    def set_batch(self, outputs: Mapping[str, np.ndarray], rows: slice) -> None:
        """Load these rows of the result of `CrossFittedModels.apply`, and add retrieval scores."""
        for key, values in outputs.items():
            self._buffers[key][: rows.stop - rows.start] = values[rows]
        for step in self._steps:
            step(rows.stop - rows.start)


@lean_kernel
def add_to_retrieval_scores(
    decisions: np.ndarray,
    classified: np.ndarray,
    min_count: int,
    counts: np.ndarray,
    true_labels: SparseRows,
    retrieval_scores: np.ndarray,
    n_queries: int,
) -> None:
    """Add a rough probability, so that a frequent label is retrieved even without a neighbour."""
    for query in range(n_queries):
        for column, label in enumerate(classified):
            count = counts[label]
            for at in range(true_labels.indptr[query], true_labels.indptr[query + 1]):
                count -= true_labels.indices[at] == label
            if count >= min_count:
                retrieval_scores[query, label] += sigmoid(f32(_SLOPE) * decisions[query, column])


@lean_kernel
def compare_vectors(
    vectors: np.ndarray,
    labels: np.ndarray,
    centroids: np.ndarray,
    lengths: np.ndarray,
    left_out_rows: np.ndarray,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """A new row gets the mean cosine of all encoders, and a left-out row that of its fold's."""
    for query in range(n_queries):
        is_new, fold = left_out_rows[query] < 0, left_out_rows[query] % N_FOLDS
        start, end = (0, N_FOLDS * _WIDTH) if is_new else (fold * _WIDTH, (fold + 1) * _WIDTH)
        vector, share = vectors[query, start:end], f32(_WIDTH / (end - start))
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            label = candidates.labels[at]
            soon = candidates.labels[min(at + _AHEAD, len(candidates.labels) - 1)]
            for column in range(start, end, CACHE_LINE):
                prefetch(labels, soon * N_FOLDS * _WIDTH + column)
                prefetch(centroids, soon * N_FOLDS * _WIDTH + column)
            out[NAME, at] = share * dot(vector, labels[label, start:end])
            out[CENTROID, at] = share * dot(vector, centroids[label, start:end])
            if candidates.is_true[at]:  # Take the query's vector out of the centroid.
                length, itself = lengths[label, fold], dot(vector, vector)
                product = out[CENTROID, at] * length
                square = length * length - 2 * product + itself
                out[CENTROID, at] = (product - itself) / math.sqrt(max(square, MIN_SQUARED_LENGTH))


@lean_kernel
def copy_decisions(
    decisions: np.ndarray,
    classifier_of: np.ndarray,
    min_count: int,
    candidates: Candidates,
    out: np.ndarray,
    n_queries: int,
) -> None:
    """Copy each candidate's decision value.

    A label that reaches `min_count` only with the left-out row is treated as having no classifier.
    Otherwise the classifier's existence would leak that the label is true.
    """
    for query in range(n_queries):
        for at in range(candidates.indptr[query], candidates.indptr[query + 1]):
            has_one = out[HAS_CLASSIFIER, at] = candidates.counts[at] >= min_count
            decision = decisions[query, classifier_of[candidates.labels[at]]]
            out[DECISION, at] = decision + f32(1) if has_one else f32(0)
