"""Ridge against the normal equations and against scikit-learn, in both of its systems."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

from tailwise import Ridge, TailwiseError
from tailwise.methods import ridge


@pytest.fixture(autouse=True)
def small_panels(monkeypatch):
    """A system of a few hundred unknowns is then solved as a large one is."""
    monkeypatch.setattr(ridge, "_PANEL_ROWS", 128)
    monkeypatch.setattr(ridge, "_ALWAYS_DOUBLE", 256)


def problem(rows, features):
    rng = np.random.default_rng(rows)
    X = rng.poisson(0.4, (rows + 20, features)).astype(float)
    X[:rows, 3] = 0  # Only the test rows have this feature.
    Y = rng.random((rows, 9)) < np.linspace(0.05, 0.6, 9)
    Y[0] = True
    return X[:rows], Y.astype(float), X[rows:]


# Large systems have several panels, and are solved in float32.
@pytest.mark.parametrize(
    ("shape", "error"),
    [
        ((90, 40), 2e-6),
        ((40, 90), 2e-6),
        ((41, 42), 2e-6),
        ((400, 300), 1e-3),
        ((300, 400), 1e-3),
    ],
)
def test_agrees_with_the_normal_equations_and_scikit_learn(shape, error):
    X, Y, test = problem(*shape)
    model = Ridge(penalty=0.7, features="raw").fit(X, Y)
    found, factor = model.decision_function(test), model.parts_["factor"][0]
    assert ("panel2" in factor) == (factor["panel0"].dtype == np.float32) == (min(shape) > 256)

    with_ones = np.c_[X, np.ones(len(X))]
    penalties = np.diag([0.7] * X.shape[1] + [0])
    W = np.linalg.solve(with_ones.T @ with_ones + penalties, with_ones.T @ Y)
    np.testing.assert_allclose(found, test @ W[:-1] + W[-1], atol=error)
    np.testing.assert_allclose(found, linear_model.Ridge(0.7).fit(X, Y).predict(test), atol=error)
    divided = model.set_params(count_power=0.5).decision_function(test)
    np.testing.assert_allclose(divided, found / np.sqrt(Y.sum(axis=0)), atol=1e-6)


def test_without_any_feature_a_label_scores_its_frequency():
    Y = np.array([[1, 1], [1, 0], [1, 0], [0, 0]])
    scores = Ridge().fit(np.zeros((4, 3)), Y).decision_function(np.ones((1, 3)))
    np.testing.assert_allclose(scores, [[0.75, 0.25]])


def test_where_rounding_spoils_float32_it_uses_float64_and_then_refuses():
    X, Y, test = problem(400, 300)
    X[:, 1] = X[:, 0]
    model = Ridge(penalty=1e-6, features="raw").fit(X, Y)
    assert model.parts_["factor"][0]["panel0"].dtype == np.float64
    found = model.decision_function(test)
    np.testing.assert_allclose(found, linear_model.Ridge(1e-6).fit(X, Y).predict(test), atol=2e-6)
    with pytest.raises(TailwiseError, match="lose its solution to rounding"):
        Ridge(penalty=1e-16, features="raw").fit(X, Y)


def test_too_many_rows_and_features_are_refused():
    X = sparse.eye_array(50_001, format="csr")
    with pytest.raises(TailwiseError, match=r"Ridge needs at (most 50,000|least)"):
        Ridge().fit(X, X)
