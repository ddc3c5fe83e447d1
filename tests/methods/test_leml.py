"""LEML minimises its objective."""

import numpy as np

from tailwise import LEML
from tailwise.data.weighting import unit_rows
from tests.support import toy_data

TRAIN = toy_data().train
X, Y = unit_rows(TRAIN.X).toarray().astype(float), TRAIN.Y.toarray()


def factors(**settings):
    part = LEML(features="unit", **settings).fit(TRAIN.X, TRAIN.Y).parts_["factors"][0]
    return part["W"], part["H"]


def test_with_a_feature_per_row_it_shrinks_and_cuts_the_singular_values_of_the_labels():
    labels, rows = Y[:40, :7], np.eye(40)
    left, values, right = np.linalg.svd(labels, full_matrices=False)
    expected = left[:, :3] * (values[:3] - 0.5) @ right[:3]
    model = LEML(rank=3, penalty=0.5, alternations=100).fit(rows, labels)
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-3)


def test_the_objective_falls_with_every_alternation():
    objectives = []
    for alternations in range(1, 6):
        W, H = factors(rank=5, penalty=2.0, alternations=alternations)
        objectives.append(np.sum((Y - X @ W @ H.T) ** 2) + 2.0 * (np.sum(W**2) + np.sum(H**2)))
    assert (np.diff(objectives) < 0).all()


def test_the_gradient_vanishes_in_the_end():
    W, H = factors(rank=4, penalty=2.0, alternations=100)
    errors = Y - X @ W @ H.T
    assert W.shape == (120, 4)
    np.testing.assert_allclose(X.T @ errors @ H, 2.0 * W, atol=2e-3)
    np.testing.assert_allclose(errors.T @ X @ W, 2.0 * H, atol=2e-3)


def test_the_automatic_rank_is_below_the_number_of_labels():
    assert factors(penalty=0.1)[1].shape == (30, 24)


def test_a_penalty_above_every_singular_value_leaves_no_model():
    model = LEML(penalty=1e6, alternations=10).fit(TRAIN.X, TRAIN.Y)
    assert not model.decision_function(TRAIN.X)[:, :29].any()
