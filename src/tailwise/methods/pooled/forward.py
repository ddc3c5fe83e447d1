"""The forward pass of the combiner's network, for training and for scoring."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tailwise.methods.pooled.arithmetic import multiply_add, sigmoid
from tailwise.utils.kernels import lean_kernel
from tailwise.utils.lanes import LANES, aligned_zeros, load, maximum, minimum, store, zeros

#: Standardised features are cut here, so that an odd row cannot extrapolate far.
LIMIT = 8
#: The number of hidden units must be a multiple of this.
UNITS_AT_ONCE = 4


class Network(NamedTuple):
    """A logistic model plus one hidden layer of rectified units. All arrays are float32."""

    #: (n_units, n_inputs), (n_units,) and (n_units,).
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    #: (n_inputs,) and (1,): the logistic model.
    direct: np.ndarray
    bias: np.ndarray
    #: (n_inputs,): what standardises the features.
    mean: np.ndarray
    scale: np.ndarray


class Activations(NamedTuple):
    """(n_inputs, width) and (n_units, width). Candidate c has the column c modulo the width."""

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
    kept: Activations,
    logits: np.ndarray,
    n_candidates: int,
) -> None:
    """The logits of the first columns of `features`, whose inputs are these `rows`.

    All widths are whole vectors. Each candidate has a lane to itself.
    """
    inputs, weights, n_slots = kept.inputs, network.hidden, kept.inputs.shape[1] // LANES
    for vector in range((n_candidates + LANES - 1) // LANES):
        slot, logit = vector % n_slots, zeros(LANES) + network.bias[0]
        for i in range(len(rows)):
            values = load(features, rows[i] * (features.shape[1] // LANES) + vector)
            values = (values - network.mean[i]) * (1 / network.scale[i])
            values = minimum(LIMIT, maximum(-LIMIT, values))  # In this order, a NaN stays one.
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
                store(kept.hidden, at * n_slots + slot, active)
                logit += network.output[at] * active
        store(logits, vector, logit)


@lean_kernel
def put_probabilities(
    logits: np.ndarray, indptr: np.ndarray, labels: np.ndarray, scores: np.ndarray
) -> None:
    """Write each candidate's probability into `scores`, (n_queries, n_labels)."""
    for query in range(len(scores)):
        for at in range(indptr[query], indptr[query + 1]):
            scores[query, labels[at]] = sigmoid(logits[at])
