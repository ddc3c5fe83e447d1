"""Train one network of the re-ranker."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from tailwise.base.stages import Part
from tailwise.methods.pooled.buffers import padded_length
from tailwise.methods.pooled.reranking.forward import Activations, Network, forward
from tailwise.utils.lanes import LANES, aligned_zeros

_HIDDEN_UNITS = 64
_BATCH_SIZE = 1024
_EPOCHS = 8
_MIN_STEPS = 300
_LEARNING_RATE = 0.01
#: The precision of the Gaussian prior on each weight. It does not grow with the data, so with few
#: pairs the hidden layer shrinks away and logistic regression is left.
_PRIOR = {"hidden": 10.0, "hidden_bias": 0.0, "output": 10.0, "direct": 3.0, "bias": 0.1}


def fit_network(
    features: np.ndarray, truth: np.ndarray, offset: np.ndarray, rng: np.random.Generator
) -> Part:
    """Minimise the log-loss of `logit + offset` by Adam, with a learning rate that falls to zero.

    `features` has the shape (n_pairs, n_inputs).
    """
    n_pairs, n_inputs = features.shape
    features, scaling = features.astype(np.float32), [np.zeros(n_inputs), np.ones(n_inputs)]
    if n_pairs:
        scaling = [features.mean(0, np.float64), features.std(0, np.float64) + 0.01]
    # All weights lie in one vector, in the order of `_PRIOR`, and the network has views of it.
    lengths = [_HIDDEN_UNITS * n_inputs, _HIDDEN_UNITS, _HIDDEN_UNITS, n_inputs, 1]
    weights, momentum, variance = np.zeros((3, sum(lengths)), np.float32)
    hidden, *others = np.split(weights, np.cumsum(lengths[:-1]))
    network = Network(hidden.reshape(_HIDDEN_UNITS, -1), *others, *np.array(scaling, np.float32))
    network.hidden[:] = rng.normal(0, n_inputs**-0.5, (n_inputs, _HIDDEN_UNITS)).T
    log_odds = np.log((truth.sum() + 1) / (n_pairs - truth.sum() + 1))
    network.bias[:] = log_odds - offset.sum() / max(n_pairs, 1)
    decay = np.repeat(np.array(list(_PRIOR.values()), np.float32) / max(n_pairs, 1), lengths)

    steps = max(_MIN_STEPS, _EPOCHS * n_pairs // _BATCH_SIZE) if n_pairs else 0
    order, gradient_of = np.empty(0, np.int64), Gradient(network, min(n_pairs, _BATCH_SIZE))
    for step in range(1, steps + 1):
        if len(order) < _BATCH_SIZE:
            order = rng.permutation(n_pairs)
        batch, order = order[:_BATCH_SIZE], order[_BATCH_SIZE:]
        gradient = gradient_of(features.take(batch, axis=0), truth[batch], offset[batch])
        gradient = gradient + decay * weights
        rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        momentum += 0.1 * (gradient - momentum)
        variance += 0.01 * (gradient * gradient - variance)
        weights -= rate * momentum / (np.sqrt(variance) + 1e-8)
        if step % 32 == 0:
            # Unused units decay towards denormal numbers, which are many times slower.
            weights[np.abs(weights) < 1e-10] = momentum[np.abs(momentum) < 1e-10] = 0
            np.maximum(variance, 1e-20, out=variance)
    return network._asdict() | {"hidden": network.hidden.T.copy()}


class Gradient:
    """Computes the gradient of a network's mean log-loss on a batch of pairs, as one vector."""

    def __init__(self, network: Network, batch_size: int) -> None:
        self._network, self._logits = network, aligned_zeros(padded_length(batch_size))
        self._activations = Activations.empty(network, padded_length(batch_size) | LANES)

    def __call__(self, features: np.ndarray, truth: np.ndarray, offset: np.ndarray) -> np.ndarray:
        network, activations, (size, n_inputs) = self._network, self._activations, features.shape
        inputs, hidden = (each[:, :size] for each in activations)
        inputs[:] = features.T  # The forward pass standardises them in place.
        forward(network, activations.inputs, np.arange(n_inputs), activations, self._logits, size)
        error = (expit(self._logits[:size] + offset) - truth) / size
        by_unit = np.sign(hidden) * error
        of_hidden = (by_unit @ inputs.T) * network.output[:, None]
        of_units = by_unit.sum(axis=1) * network.output, hidden @ error
        return np.concatenate([of_hidden.ravel(), *of_units, inputs @ error, [error.sum()]])
