"""The numerical pieces under LEML, REML, SLEEC and CoH, against plain dense versions."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.base.neighbours import links, nearest, vote
from tailwise.base.registry import method_class
from tailwise.data.dataset import as_features
from tailwise.data.weighting import unit_rows
from tailwise.linear.least_squares import gram, product, ridge, sparse_output_ridge
from tailwise.methods.sleec.clusters import cluster_centres, nearest_centre
from tailwise.methods.sleec.completion import complete
from tests.support import toy_data

X = unit_rows(toy_data().train.X)
DENSE = X.toarray().astype(float)
TARGETS = np.random.default_rng(0).standard_normal((300, 37), np.float32)
#: One value of each setting, so that nothing is chosen.
SETTLED = {
    "leml": {"penalty": 1.0},
    "reml": {"sparse_penalty": 1.0},
    "coh": {"penalty": 1.0, "neighbours": 5},
    "sleec": {"label_neighbours": 20, "neighbours": 5, "distance": "euclidean", "rank": 12},
}


def test_products_over_several_panels_and_pieces():
    tall = np.random.default_rng(1).standard_normal((5000, 37), np.float32)
    np.testing.assert_allclose(product(X.T, TARGETS), DENSE.T @ TARGETS, atol=1e-4)
    np.testing.assert_allclose(product(tall, TARGETS.T, 2), tall @ TARGETS.T, atol=1e-4)
    np.testing.assert_allclose(gram(tall, 2), tall.T @ tall, atol=1e-2)


def test_ridge_solves_the_normal_equations_with_a_penalty_per_column():
    penalties = np.geomspace(0.1, 10, 37)
    expected = [
        np.linalg.solve(DENSE.T @ DENSE + penalty * np.eye(120), DENSE.T @ column)
        for penalty, column in zip(penalties, TARGETS.T, strict=True)
    ]
    first = ridge(X, TARGETS, penalties, 100)
    np.testing.assert_allclose(first.T, expected, atol=2e-2)
    np.testing.assert_allclose(ridge(X, TARGETS, penalties, 100, first).T, expected, atol=1e-4)


def test_ridge_of_zero_targets_is_zero():
    assert not ridge(X, np.zeros((300, 2), np.float32), 1.0, 5).any()


def test_sparse_output_ridge_agrees_with_admm():
    penalty, l1 = 2.0, 0.6
    inverse = np.linalg.inv(2 * DENSE.T @ DENSE + penalty * np.eye(120)) @ DENSE.T
    outputs = duals = np.zeros(TARGETS.shape)
    for _ in range(600):
        expected = inverse @ (TARGETS + outputs - duals)
        moved = DENSE @ expected + duals
        outputs = np.sign(moved) * np.maximum(np.abs(moved) - l1 / 2, 0)
        duals = moved - outputs
    found = sparse_output_ridge(X, penalty, l1, 300, np.random.default_rng(0))(TARGETS)
    np.testing.assert_allclose(found, expected, atol=3e-3)
    assert np.mean(np.abs(DENSE @ found) < 1e-4) > 0.1


def test_completion_recovers_the_entries_that_it_was_not_shown():
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((600, 3)) @ rng.standard_normal((3, 600))
    shown = as_features(truth * (rng.random(truth.shape) < 0.15))
    U, V = complete(shown, 3, 0.0, 50, rng)
    np.testing.assert_allclose(U @ V.T, truth, atol=0.02)


def test_clusters_are_a_fixed_point_of_spherical_k_means():
    centres = cluster_centres(X, 4, np.random.default_rng(0))
    homes = nearest_centre(X, centres)
    sums = np.array([DENSE[homes == cluster].sum(axis=0) for cluster in range(4)])
    expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    np.testing.assert_allclose(centres.toarray(), expected, atol=1e-6)


def test_equal_rows_make_one_cluster():
    assert cluster_centres(as_features(np.ones((9, 2))), 3, np.random.default_rng(0)).shape[0] == 1


def test_neighbours_tie_to_the_lower_row_and_vote_by_share():
    found, _ = nearest(np.array([[1.0, 0]]), np.array([[1.0, 0], [3, 1], [1, 5], [0, 9]]), 2)
    assert found.tolist() == [[1, 0]]
    Y = as_features([[1, 0, 0], [1, 0, 1], [0, 1, 1], [0, 1, 0]])
    (block,) = vote(links(found, 1, 4), Y, 1)
    assert block.scores.tolist() == [[1, 0, 0.5]]


@pytest.mark.parametrize("name", SETTLED)
def test_threads_change_no_bit_when_there_are_several_pieces(name):
    data = toy_data(rows=2200, features=60, labels=50)
    one, three = (
        method_class(name)(**SETTLED[name] | {"n_jobs": threads})
        .fit(data.train.X, data.train.Y)
        .decision_function(data.test.X[:50])
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("name", SETTLED)
@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (np.zeros((4, 3)), np.eye(4)),
        (np.ones((1, 1)), np.ones((1, 2))),
        (np.eye(5), np.ones((5, 2))),
        (1e6 * np.eye(4), np.eye(4)),
    ],
    ids=["no features", "one row", "equal labels", "large values"],
)
def test_degenerate_data_gives_finite_scores(name, features, labels):
    model = method_class(name)(**SETTLED[name] | {"features": "raw"})
    model.fit(sparse.csr_array(features), labels)
    assert np.isfinite(model.decision_function(features)).all()


@pytest.mark.parametrize("name", SETTLED)
def test_progress_shows_only_when_asked_for(name, capsys):
    for verbose in (False, True):
        method_class(name)(**SETTLED[name] | {"verbose": verbose}).fit(X, toy_data().train.Y)
        assert (name in capsys.readouterr().err) == verbose
