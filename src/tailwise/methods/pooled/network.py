"""Train a combiner's networks, with offsets on their logits, and merge them for scoring."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from tailwise.base import checks as check
from tailwise.base.stages import Part
from tailwise.methods.pooled.arrays import whole_lanes
from tailwise.methods.pooled.forward import LIMIT, UNITS_AT_ONCE, Activations, Network, forward
from tailwise.utils.lanes import LANES, aligned_zeros

_HIDDEN = 64
_BATCH = 1024
_EPOCHS = 8
_LEAST_STEPS = 300
_RATE = 0.01
#: The precision of the Gaussian prior on each weight. It does not grow with the data, so with few
#: pairs the hidden layer shrinks away and the logistic model is left.
_PRIOR = {"hidden": 10.0, "hidden_bias": 0.0, "output": 10.0, "direct": 3.0, "bias": 0.1}
#: The prior shrinks the units that training has no use for. One that cannot move a logit by this
#: much, whatever the inputs, is lost in rounding and is left out of scoring.
_NEGLIGIBLE = 1e-7


def fit_network(
    features: np.ndarray, truth: np.ndarray, offset: np.ndarray, rng: np.random.Generator
) -> Part:
    """Minimise the log-loss of `logit + offset` by Adam, with a step that falls to zero.

    `features` has the shape (n_pairs, n_inputs).
    """
    size, width = features.shape
    features, scaling = features.astype(np.float32), [np.zeros(width), np.ones(width)]
    if size:
        scaling = [features.mean(0, np.float64), features.std(0, np.float64) + 0.01]
    # All weights lie in one vector, in the order of `_PRIOR`, and the network has views of it.
    lengths = [_HIDDEN * width, _HIDDEN, _HIDDEN, width, 1]
    weights, momentum, energy = np.zeros((3, sum(lengths)), np.float32)
    hidden, *others = np.split(weights, np.cumsum(lengths[:-1]))
    network = Network(hidden.reshape(_HIDDEN, width), *others, *np.array(scaling, np.float32))
    network.hidden[:] = rng.normal(0, width**-0.5, (width, _HIDDEN)).T
    network.bias[:] = np.log((truth.sum() + 1) / (size - truth.sum() + 1)) - offset.sum() / max(
        size, 1
    )
    decay = np.repeat(np.array(list(_PRIOR.values()), np.float32) / max(size, 1), lengths)

    steps = max(_LEAST_STEPS, _EPOCHS * size // _BATCH) if size else 0
    order, gradient = np.empty(0, np.int64), Gradient(network, min(size, _BATCH))
    for step in range(1, steps + 1):
        if len(order) < _BATCH:
            order = rng.permutation(size)
        batch, order = order[:_BATCH], order[_BATCH:]
        slope = (
            gradient(features.take(batch, axis=0), truth[batch], offset[batch]) + decay * weights
        )
        rate = _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        momentum += 0.1 * (slope - momentum)
        energy += 0.01 * (slope * slope - energy)
        weights -= rate * momentum / (np.sqrt(energy) + 1e-8)
        if step % 32 == 0:
            # Unused units decay towards denormal numbers, which are many times slower.
            weights[np.abs(weights) < 1e-10] = momentum[np.abs(momentum) < 1e-10] = 0
            np.maximum(energy, 1e-20, out=energy)
    return network._asdict() | {"hidden": network.hidden.T.copy()}


class Gradient:
    """The gradient of a network's mean log-loss on batches of `size` pairs, as one vector."""

    def __init__(self, network: Network, size: int) -> None:
        self._network, rows = network, np.arange(len(network.direct))
        self._kept = Activations.empty(network, whole_lanes(size) | LANES)
        self._logits = aligned_zeros(whole_lanes(size))
        self._forward = partial(forward, network, self._kept.inputs, rows, self._kept, self._logits)

    def __call__(self, features: np.ndarray, truth: np.ndarray, offset: np.ndarray) -> np.ndarray:
        network, size = self._network, len(features)
        inputs, hidden = (each[:, :size] for each in self._kept)
        inputs[:] = features.T  # The forward pass standardises them in place.
        self._forward(size)
        error = (expit(self._logits[:size] + offset) - truth) / size
        by_unit = np.sign(hidden) * error
        of_hidden = (by_unit @ inputs.T) * network.output[:, None]
        of_units = by_unit.sum(axis=1) * network.output, hidden @ error
        return np.concatenate([of_hidden.ravel(), *of_units, inputs @ error, [error.sum()]])


def check_network(network: Part, width: int) -> None:
    hidden = check.values(network, "hidden", width, None).shape[1]
    lengths = {"hidden_bias": hidden, "output": hidden, "direct": width, "bias": 1, "mean": width}
    for key, length in lengths.items():
        check.values(network, key, length)
    check.require(np.all(check.values(network, "scale", width) > 0), "scale is not positive")


def merged(networks: Sequence[Part], shift: float = 0) -> Network:
    """One network whose logit is the mean of these networks' logits, plus `shift`."""
    hidden, biases, output = (
        np.concatenate([each[key] for each in networks], axis=-1, dtype=np.float64)
        for key in ("hidden", "hidden_bias", "output")
    )
    output /= len(networks)
    effect = np.abs(output) * (LIMIT * np.abs(hidden).sum(axis=0) + biases)
    used = np.flatnonzero(effect >= _NEGLIGIBLE)
    padding = 0, -len(used) % UNITS_AT_ONCE
    arrays = (
        np.pad(hidden.T[used], [padding, (0, 0)]),
        *(np.pad(each[used], padding) for each in (biases, output)),
        np.mean([each["direct"] for each in networks], axis=0),
        np.mean([each["bias"] for each in networks], axis=0) + shift,
        *(networks[0][key] for key in ("mean", "scale")),
    )
    return Network(*(np.array(each, np.float32, order="C") for each in arrays))
