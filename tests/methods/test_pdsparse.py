import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.svm import LinearSVC

from tailwise import PDSparse
from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.data.synthetic import make_long_tail
from tailwise.data.weighting import unit_rows
from tailwise.methods.pdsparse.simplex import project
from tailwise.methods.pdsparse.solver import Solver
from tailwise.model_selection.validation import validation_split
from tests.support import toy_data

RNG = np.random.default_rng(0)
X = RNG.normal(size=(14, 4))
Y = X @ RNG.normal(size=(4, 4)) + 0.5 * RNG.normal(size=(14, 4)) > 0.3


def weights(X, Y, **settings):
    settings = {"features": "raw", "patience": 0, "epochs": 3000, "refit": False} | settings
    return PDSparse(**settings).fit(X, Y).decision_function(np.eye(X.shape[1])).T


def solve_primal(l1, C, allowed=True):
    """The objective as a quadratic programme in W⁺, W⁻ and one slack per row."""
    size, pairs = Y.shape[1] * X.shape[1], []
    for row, (x, y) in enumerate(zip(X, Y, strict=True)):
        for p in np.flatnonzero(y):
            for n in np.flatnonzero(~y):
                gap = np.outer(np.eye(len(y))[p] - np.eye(len(y))[n], x).ravel()
                pairs.append(np.r_[gap, -gap, np.eye(len(X))[row]])
    linear = np.r_[np.full(2 * size, l1), np.full(len(X), C)]
    to_w = np.hstack([np.eye(size), -np.eye(size), np.zeros((size, len(X)))])
    upper = np.where(np.broadcast_to(allowed, (Y.shape[1], X.shape[1])).ravel(), np.inf, 0)
    found = optimize.minimize(
        lambda z: 0.5 * np.sum((to_w @ z) ** 2) + linear @ z,
        np.zeros(len(linear)),
        jac=lambda z: to_w.T @ to_w @ z + linear,
        method="SLSQP",
        bounds=optimize.Bounds(0, np.r_[upper, upper, np.full(len(X), np.inf)]),
        constraints=optimize.LinearConstraint(np.array(pairs), lb=1),
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return (to_w @ found.x).reshape(Y.shape[1], -1)


@pytest.mark.parametrize(("l1", "C"), [(0.0, 1.0), (0.8, 1.0), (0.2, 0.1)])
def test_reaches_the_optimum_of_the_primal(l1, C):
    found, expected = weights(X, Y, l1=l1, C=C), solve_primal(l1, C)
    np.testing.assert_allclose(found, expected, atol=2e-3)
    assert (found == 0).any() == (l1 > 0)


def test_the_refit_drops_the_penalty_and_keeps_the_zeros():
    # With every label a candidate and so small a C, the active sets hold all that matters.
    settings = {"l1": 0.02, "C": 0.01, "candidates": 4}
    penalised, refitted = (weights(X, Y, refit=refit, **settings) for refit in (False, True))
    assert 0 < np.count_nonzero(penalised) < penalised.size
    np.testing.assert_array_equal(refitted != 0, penalised != 0)
    assert np.abs(refitted).sum() > 1.2 * np.abs(penalised).sum()
    np.testing.assert_allclose(refitted, solve_primal(0, 0.01, penalised != 0), atol=2e-3)


def test_with_one_label_a_row_and_no_penalty_it_is_crammer_and_singers_svm():
    # So many labels that the features' tables are hashed, rebuilt and turned into arrays.
    rng = np.random.default_rng(1)
    labels = np.arange(300) % 100
    common = rng.random((300, 3))
    rows = np.hstack([common, np.eye(100)[labels], rng.random((300, 60)) < 0.03])
    peer = LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-5, random_state=0)
    found = weights(rows, np.eye(100)[labels], l1=0.0, epochs=60, candidates=10)
    np.testing.assert_allclose(found, peer.fit(rows, labels).coef_, atol=5e-3)


def test_the_projection_agrees_with_bisection():
    def cut(values, threshold):
        return np.maximum(values - threshold, 0)

    def root(function):
        return optimize.bisect(function, -99, 99)

    def plain(c, b, most):
        theta = root(lambda t: cut(b, t).sum() - cut(c, -t).sum())
        if cut(b, theta).sum() <= most:
            return np.r_[cut(c, -theta), cut(b, theta)]
        return np.concatenate([cut(v, root(lambda t, v=v: cut(v, t).sum() - most)) for v in (c, b)])

    rng = np.random.default_rng(2)
    for _ in range(100):
        c, b = (np.round(rng.normal(size=rng.integers(1, 7)), 1) for _ in "cb")
        values, most = np.r_[c, b], rng.choice([0.1, 1, 50])
        project(values, len(c), float(most), np.empty_like(values))
        np.testing.assert_allclose(values, plain(c, b, most), atol=1e-9)


def test_early_stopping_follows_precision_on_the_validation_rows():
    train = toy_data().train
    model = PDSparse(l1=0.1, refit=False, patience=2).fit(train.X, train.Y)
    (stopping,) = model.parts_["stopping"]
    precisions = stopping["precisions"]
    assert len(precisions) == np.argmax(precisions) + 3 < 50

    fitted, held_out = validation_split(Rows(unit_rows(train.X), train.Y[:, :-1]))
    solver = Solver(fitted, 0.1, 1.0, max(1, fitted.Y.nnz // len(fitted)), seed=0)
    for _ in range(stopping["epochs"]):
        solver.epoch()
    best = (held_out.X @ solver.weights().T).toarray().argmax(axis=1)
    assert held_out.Y[np.arange(len(best)), best].mean() == pytest.approx(max(precisions))


def test_a_shape_far_too_large_for_dense_weights_fits():
    small = make_long_tail(50, 1, 200, 20).train
    wide = (
        sparse.csr_array((M.data, M.indices, M.indptr), (50, 10**6)) for M in (small.X, small.Y)
    )
    solver = Solver(Rows(as_features(next(wide)), as_labels(next(wide))), 0.01, 1.0, 3, seed=0)
    solver.epoch()
    assert 0 < solver.weights().nnz < 10 * small.X.nnz
