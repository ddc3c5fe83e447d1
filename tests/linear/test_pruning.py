"""Pruning, against a case worked by hand."""

import numpy as np

from tailwise.data.dataset import as_features
from tailwise.linear.pruning import Pruner, Solved
from tailwise.utils.lanes import LANES, aligned_zeros


def pruned(threshold, absolute):
    """Two labels that differ by a factor of 1,000, over features that reach 1, 100 and 2."""
    block = aligned_zeros(3, LANES)
    block[:, 0] = [1, 0.004, -0.02]
    block[:, 1] = block[:, 0] / 1000
    pruner = Pruner(as_features([[1, -100, 2], [1, 0, 1]]))
    return pruner(Solved(block, np.zeros(2, np.float32), True), threshold, absolute).dense()


def test_relative_pruning_goes_by_effect_and_gives_the_rest_to_the_bias():
    matrix, bias = pruned(0.1, absolute=False)  # The effects are 1, 0.4 and 0.04.
    np.testing.assert_allclose(matrix, [[1, 0.004, 0], [0.001, 0.000004, 0]], rtol=1e-6)
    np.testing.assert_allclose(bias, [-0.02 * 1.5, -0.00002 * 1.5], rtol=1e-6)


def test_absolute_pruning_goes_by_weight_and_leaves_the_bias():
    matrix, bias = pruned(0.01, absolute=True)
    np.testing.assert_allclose(matrix, [[1, 0, -0.02], [0, 0, 0]], rtol=1e-6)
    assert not bias.any()
