"""Scoring against SciPy, and pruning against a case worked by hand."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import as_features
from tailwise.linear import Weights, kernel
from tailwise.linear.weights import Pruner
from tailwise.native import aligned_zeros


@pytest.mark.parametrize("labels", [1, 32, 75])
@pytest.mark.parametrize("features", [40, 3000])
def test_scores_are_the_plain_product(labels, features):
    rng = np.random.default_rng(0)
    X, W = (
        as_features(rng.normal(size=(rows, features)) * (rng.random((rows, features)) < 0.03))
        for rows in (50, labels)
    )
    weights = Weights(W, rng.normal(size=labels).astype(np.float32))
    scores = weights.scores(X)
    np.testing.assert_allclose(scores, (X @ W.T).toarray() + weights.bias, atol=1e-5)
    which = rng.permutation(labels)[: labels // 2 + 1]
    np.testing.assert_array_equal(weights.scores(X[3:9], which), scores[3:9, which])


def test_what_would_misdirect_the_kernel_is_refused():
    weights = Weights(sparse.csr_array(np.eye(3, dtype=np.float32)), np.zeros(3, np.float32))
    with pytest.raises(ValueError, match="4 features"):
        weights.scores(as_features(np.ones((1, 4))))
    with pytest.raises(IndexError):
        weights.scores(as_features(np.ones((1, 3))), np.array([3]))
    with pytest.raises(ValueError, match="one bias"):
        Weights(weights.matrix, np.zeros(2, np.float32))


def pruned(threshold, absolute):
    """Two labels that differ by a factor of 1,000, over features that reach 1, 100 and 2."""
    block = aligned_zeros(3, kernel.LANES)
    block[:, 0] = [1, 0.004, -0.02]
    block[:, 1] = block[:, 0] / 1000
    pruner = Pruner(as_features([[1, -100, 2], [1, 0, 1]]))
    return pruner(block, np.zeros(kernel.LANES, np.float32), 2, threshold, absolute).dense()


def test_relative_pruning_goes_by_effect_and_gives_the_rest_to_the_bias():
    matrix, bias = pruned(0.1, absolute=False)  # The effects are 1, 0.4 and 0.04.
    np.testing.assert_allclose(matrix, [[1, 0.004, 0], [0.001, 0.000004, 0]], rtol=1e-6)
    np.testing.assert_allclose(bias, [-0.02 * 1.5, -0.00002 * 1.5], rtol=1e-6)


def test_absolute_pruning_goes_by_weight_and_leaves_the_bias():
    matrix, bias = pruned(0.01, absolute=True)
    np.testing.assert_allclose(matrix, [[1, 0, -0.02], [0, 0, 0]], rtol=1e-6)
    assert not bias.any()
