"""What makes DiSMEC more than Binary Relevance: its features, its tolerance and its pruning."""

import numpy as np
from sklearn.preprocessing import normalize

from tailwise import DiSMEC
from tailwise.linear.weights import Weights
from tests.support import toy_data

TRAIN = toy_data().train


def weights(**settings):
    (part,) = DiSMEC(**settings).fit(TRAIN.X, TRAIN.Y).parts_["classifiers"]
    return Weights.from_part(part).dense()


def objectives(matrix, bias):
    """Each label's objective on features weighted here, by the published recipe."""
    counts = TRAIN.X.toarray().astype(float)
    idf = np.log(len(counts) / (counts > 0).sum(axis=0))
    X = normalize(np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0) * idf)
    margins = (2 * TRAIN.Y.toarray()[:, : len(bias)] - 1) * (X @ matrix.T + bias)
    return ((matrix**2).sum(axis=1) + bias**2) / 2 + (np.maximum(0, 1 - margins) ** 2).sum(axis=0)


def test_the_default_solver_reaches_the_objective_of_the_authors_solver():
    ours, theirs = weights(prune=0), weights(prune=0, solver="liblinear")
    np.testing.assert_allclose(objectives(*ours), objectives(*theirs), rtol=1e-4)
    np.testing.assert_allclose(ours[0], theirs[0], atol=0.01)


def test_exactly_the_weights_under_a_hundredth_are_dropped():
    (full, full_bias), (kept, bias) = weights(prune=0), weights()
    assert np.count_nonzero(kept) < np.count_nonzero(full)
    np.testing.assert_array_equal(kept, np.where(np.abs(full) < 0.01, 0, full))
    np.testing.assert_array_equal(bias, full_bias)
