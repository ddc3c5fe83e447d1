"""Adam (Kingma and Ba, 2015) for one logistic model per label, under losses for missing labels.

Labels do not interact, so a block of 32 takes a whole epoch at a time while its parameters stay in
the cache. They form a (features + 2) × 32 panel: the weights, then a row of biases, then a row of
the propensities' logits. A block's observed labels are the bits of one uint32 for each row of X.

Here f is a model's probability that its label is relevant, p is the label's propensity, and y says
whether it was observed.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from tailwise.linear.sigmoid import sigmoid
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import inlined, kernel
from tailwise.utils.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    from_bits,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
    zeros,
)
from tailwise.utils.memory import require_memory
from tailwise.utils.products import add_outer_product, row_times_panel

LOSSES = ("unbiased", "product", "alternating")
_UNBIASED, _PRODUCT, _ALTERNATING = range(len(LOSSES))

#: The decay rates of Adam's first and second moments, and what is added to the second.
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-18
_MAX_LOGIT = 30.0
#: The alternating loss divides by no smaller f or p than this.
_MIN_DIVISOR = 1e-3


class Adam:
    """The parameters of all labels and the optimiser's state.

    X is rows × features and Y is rows × labels. `priors` and `propensities` have a value for each
    label. The weights start at zero, and the biases where f is the prior over p.
    """

    def __init__(
        self,
        X: sparse.csr_array,
        Y: sparse.csr_array,
        priors: np.ndarray,
        propensities: np.ndarray,
        loss: str,
    ) -> None:
        n_features, self._n_labels = X.shape[1], Y.shape[1]
        self._X, self._loss, self._steps = Csr.of(X), LOSSES.index(loss), 0

        n_blocks = math.ceil(self._n_labels / LANES)
        what = f"Learning {n_features:,} weights for each of {self._n_labels:,} labels"
        require_memory(16 * n_features * n_blocks * LANES, what, "Use fewer features or labels.")
        self._label_bits = np.zeros((n_blocks, Y.shape[0]), np.uint32)
        rows, labels = Y.nonzero()
        bits = np.uint32(1) << (labels % LANES).astype(np.uint32)
        np.bitwise_or.at(self._label_bits, (labels // LANES, rows), bits)

        #: Blocks × (features + 2) × 32.
        self.parameters = aligned_zeros(n_blocks, n_features + 2, LANES)
        block, lane = np.divmod(np.arange(self._n_labels), LANES)
        self.parameters[block, -2, lane] = logit(np.minimum(priors / propensities, 0.99))
        self.parameters[block, -1, lane] = np.minimum(logit(propensities), _MAX_LOGIT)
        self._moments = aligned_zeros(n_blocks, 2, n_features + 2, LANES)

    def epoch(self, rows: np.ndarray, penalty: float, step: float, batch: int) -> None:
        """Pass once over `rows`, in batches cut from that order."""
        batch = min(int(batch), len(rows))
        steps = self._steps + 1 + np.arange(math.ceil(len(rows) / batch))
        self._steps = int(steps[-1])
        # These step sizes correct for the moments' start at zero.
        rates = (step * np.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps)).astype(np.float32)
        settings = rows.astype(np.uint32), batch, rates, float(penalty), self._loss
        gradient = aligned_zeros(*self.parameters.shape[1:])
        for block, bits in enumerate(self._label_bits):
            _epoch(self._X, bits, self.parameters[block], self._moments[block], gradient, *settings)

    def observed_loss(self, rows: np.ndarray) -> float:
        """The mean over `rows` of the cross-entropy of their observed labels against p · f."""
        rows, total = rows.astype(np.uint32), 0.0
        for block, bits in enumerate(self._label_bits):
            n_lanes = min(LANES, self._n_labels - block * LANES)
            workspace = np.empty(LANES, np.float32)
            total += _cross_entropy(self._X, bits, self.parameters[block], rows, n_lanes, workspace)
        return total / len(rows)

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights (features × labels), biases and propensities from a copy of `parameters`."""
        table = parameters.swapaxes(0, 1).reshape(parameters.shape[1], -1)
        table = np.ascontiguousarray(table[:, : self._n_labels])
        return table[:-2], table[-2], expit(table[-1].astype(np.float64))


@inlined
def _probability(logits: Lanes) -> Lanes:
    """The sigmoid of the clipped logits. NaN stays NaN."""
    return sigmoid(minimum(_MAX_LOGIT, maximum(-_MAX_LOGIT, logits)))


@inlined
def _predict(X: Csr, row: int, parameters: np.ndarray) -> Lanes:
    """The row's f."""
    return _probability(row_times_panel(X, row, parameters, load(parameters, X.n_columns), 0))


@kernel
def _epoch(
    X: Csr,
    label_bits: np.ndarray,
    parameters: np.ndarray,
    moments: np.ndarray,
    gradient: np.ndarray,
    rows: np.ndarray,
    batch: int,
    rates: np.ndarray,
    penalty: float,
    loss: int,
) -> None:
    """One block's pass over `rows`, with a step size in `rates` for each batch.

    `moments` is two panels. `gradient` is a panel of workspace, which is zero before and after.
    """
    n_features, first, second = X.n_columns, moments[0], moments[1]
    for step in range(len(rates)):
        start, end = step * batch, min((step + 1) * batch, len(rows))
        p = _probability(load(parameters, n_features + 1))
        inverse_p = 1.0 / (p if loss == _UNBIASED else maximum(_MIN_DIVISOR, p))
        bias_gradient = p_gradient = zeros(LANES)
        for at in range(start, end):
            f, y = _predict(X, rows[at], parameters), from_bits(label_bits[rows[at]])
            # `slope` is the loss's derivative by the logit of f, and `p_gradient` by that of p.
            if loss == _PRODUCT:
                by_log_product = where(y, -1.0, p * f / maximum(1e-7, 1.0 - p * f))
                slope = by_log_product * (1.0 - f)
                p_gradient += by_log_product * (1.0 - p)
            else:
                slope = f - where(y, inverse_p, 0.0)
            if loss == _ALTERNATING:
                p_gradient += p - where(y, 1.0 / maximum(_MIN_DIVISOR, f), 0.0)
            bias_gradient += slope
            add_outer_product(X, rows[at], slope, gradient)
        store(gradient, n_features, bias_gradient)
        store(gradient, n_features + 1, p_gradient)

        rate, per_row = rates[step], 1.0 / (end - start)
        for at in range(n_features + 2):
            theta = load(parameters, at)
            g = load(gradient, at) * per_row + (penalty if at < n_features else 0.0) * theta
            m = _BETA_1 * load(first, at) + (1 - _BETA_1) * g
            v = _BETA_2 * load(second, at) + (1 - _BETA_2) * g * g
            store(first, at, m)
            store(second, at, v)
            store(gradient, at, zeros(LANES))
            # This is m / √v, but a v that has overflowed gives NaN instead of a silent step of 0.
            store(parameters, at, theta - rate * m * (sqrt(v + _EPSILON) / (v + _EPSILON)))


@kernel
def _cross_entropy(
    X: Csr,
    label_bits: np.ndarray,
    parameters: np.ndarray,
    rows: np.ndarray,
    n_lanes: int,
    likelihoods: np.ndarray,
) -> float:
    """The cross-entropy of y against p · f, summed over `rows` and a block's first `n_lanes`
    labels. `likelihoods` is a workspace of 32 numbers."""
    p, total = _probability(load(parameters, X.n_columns + 1)), 0.0
    for row in rows:
        observed, y = p * _predict(X, row, parameters), from_bits(label_bits[row])
        store(likelihoods, 0, maximum(1e-9, where(y, observed, 1.0 - observed)))
        product = 1.0  # A row takes one logarithm. Its product is at least 1e-288.
        for lane in range(n_lanes):
            product *= likelihoods[lane]
        total -= math.log(product)
    return total
