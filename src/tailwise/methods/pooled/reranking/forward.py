"""The forward pass of the re-ranker's network, for both training and prediction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import multiply_add, sigmoid
from tailwise.utils.kernels import lean_kernel
from tailwise.utils.lanes import LANES, aligned_zeros, load, maximum, minimum, store, zeros

#: Standardised features are clipped at plus and minus this, so that outliers do little harm.
CLIP = 8
#: The number of hidden units must be a multiple of this.
UNITS_AT_ONCE = 4


class Network(NamedTuple):
    """Logistic regression plus one hidden layer of ReLUs. All arrays are float32."""

    #: (n_units, n_inputs), (n_units,) and (n_units,).
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    #: (n_inputs,) and (1,): the logistic model.
    direct: np.ndarray
    bias: np.ndarray
    #: (n_inputs,): the features are standardised with these.
    mean: np.ndarray
    scale: np.ndarray


class Activations(NamedTuple):
    """Of shapes (n_inputs, width) and (n_units, width). Candidate c uses column c % width."""

    inputs: np.ndarray
    hidden: np.ndarray

    @classmethod
    def empty(cls, network: Network, width: int = LANES) -> Activations:
        n_units, n_inputs = network.hidden.shape
        return cls(aligned_zeros(n_inputs, width), aligned_zeros(n_units, width))


@lean_kernel
def forward(
    network: Network,
    features: np.ndarray,
    rows: np.ndarray,
    activations: Activations,
    logits: np.ndarray,
    n_candidates: int,
) -> None:
    """Compute the logits of the first columns of `features`. The network's inputs are its `rows`.

    All widths are multiples of the SIMD width, and each candidate has one lane of a vector.
    """
    inputs, weights = activations.inputs, network.hidden
    n_slots = inputs.shape[1] // LANES
    for vector in range((n_candidates + LANES - 1) // LANES):
        slot, logit = vector % n_slots, zeros(LANES) + network.bias[0]
        for i in range(len(rows)):
            values = load(features, rows[i] * (features.shape[1] // LANES) + vector)
            values = (values - network.mean[i]) * (1 / network.scale[i])
            values = minimum(CLIP, maximum(-CLIP, values))  # In this order, a NaN stays one.
            store(inputs, i * n_slots + slot, values)
            logit += network.direct[i] * values
        for unit in range(0, len(weights), UNITS_AT_ONCE):
            first = second = third = fourth = zeros(LANES)
            for i in range(len(rows)):
                values = load(inputs, i * n_slots + slot)
                first = multiply_add(weights[np.uint64(unit), i], values, first)
                second = multiply_add(weights[np.uint64(unit + 1), i], values, second)
                third = multiply_add(weights[np.uint64(unit + 2), i], values, third)
                fourth = multiply_add(weights[np.uint64(unit + 3), i], values, fourth)
            for at, sums in enumerate((first, second, third, fourth), unit):
                active = maximum(sums + network.hidden_bias[at], 0)
                store(activations.hidden, at * n_slots + slot, active)
                logit += network.output[at] * active
        store(logits, vector, logit)


@lean_kernel
def write_probabilities(
    logits: np.ndarray, indptr: np.ndarray, labels: np.ndarray, scores: np.ndarray
) -> None:
    """Write each candidate's probability into `scores`, (n_queries, n_labels)."""
    for query in range(len(scores)):
        for at in range(indptr[query], indptr[query + 1]):
            scores[query, labels[at]] = sigmoid(logits[at])
