"""The solvers against a general-purpose optimiser, each other, and themselves."""

import os
import subprocess
import sys

import numpy as np
import pytest
from liblinear import liblinearutil
from scipy import optimize, sparse
from scipy.special import expit

from tailwise import TailwiseError
from tailwise.data.dataset import as_features
from tailwise.data.weighting import unit_rows
from tailwise.linear.newton import fit_classifier
from tailwise.linear.problem import LOSSES, Problem
from tailwise.utils.blocks import thread_map
from tests.support import ROOT, toy_data

DATA = toy_data(rows=500, features=150, labels=45).train
X, POSITIVES = unit_rows(DATA.X), DATA.Y.T.tocsr()
COSTS = np.linspace(0.5, 20, 45)


def objective(w, X, positive, loss, C, cost):
    """The value and the gradient at `w`, whose last entry is the bias."""
    sign = np.where(positive, 1.0, -1.0)
    costs, margins = C * np.where(positive, cost, 1), sign * (X @ w[:-1] + w[-1])
    if loss == "logistic":
        losses, slopes = np.logaddexp(0, -margins), -expit(-margins)
    else:
        losses, slopes = np.maximum(0, 1 - margins) ** 2, -2 * np.maximum(0, 1 - margins)
    pull = costs * slopes * sign
    return w @ w / 2 + costs @ losses, w + np.append(X.T @ pull, pull.sum())


def vectors(weights):
    return np.column_stack(weights.dense()).astype(float)


def assert_near_optimum(weights, X, positives, loss, C, costs, within):
    for w, positive, cost in zip(vectors(weights), positives.toarray(), costs, strict=True):
        given = X.astype(float), positive > 0, loss, C, cost
        best = optimize.minimize(objective, 0 * w, given, "L-BFGS-B", jac=True, tol=1e-12)
        assert objective(w, *given)[0] <= best.fun * (1 + within)


def assert_same_bits(first, second):
    np.testing.assert_array_equal(vectors(first), vectors(second))


def sparse_problem():
    """Wide and sparse, so that rare labels are solved apart, and weights are prefetched."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(3000), rng.choice([0, 4, 9, 70], 3000, p=[0.01, 0.5, 0.45, 0.04]))
    words = (2500 * rng.random(len(rows)) ** 3).astype(int)
    X = as_features(sparse.coo_array((np.ones(len(rows)), (rows, words)), (3000, 2500)))
    positives = rng.random((37, 3000)) < np.geomspace(3e-4, 0.1, 37)[:, None]
    return unit_rows(X), sparse.csr_array(positives)


def counts_problem():
    """Long rows of raw counts, some of them twice. Descent is slow, so it takes to tables."""
    rng = np.random.default_rng(1)
    counts = rng.poisson(2 / np.arange(3, 303) ** 0.7, (560, 300))
    X = as_features(np.vstack([counts, counts[:40]]))
    return X, sparse.csr_array(rng.random((37, 600)) < np.geomspace(2e-3, 0.1, 37)[:, None])


def crowded_problem():
    """Tiny rows beside a few long ones. The first pass finds few of the many support vectors."""
    X, positives = sparse_problem()
    scales = np.where(np.arange(3000) % 50, 0.05, 5).astype(np.float32)
    return as_features(sparse.diags_array(scales) @ X), positives


PROBLEMS = pytest.mark.parametrize(
    ("make", "loss"),
    [
        (sparse_problem, "logistic"),
        (sparse_problem, "squared_hinge"),
        (counts_problem, "squared_hinge"),
        (crowded_problem, "squared_hinge"),
    ],
)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("C", [0.01, 1, 10])
@pytest.mark.parametrize(
    "how",
    [{}, {"solver": "liblinear"}, {"solver": "liblinear", "primal": True}],
    ids=["block", "dual", "primal"],
)
def test_a_tight_tolerance_reaches_the_optimum(loss, C, how):
    some = [0, 9, 43, 44]  # Frequent, rare, with one positive and with none.
    weights = Problem(X, loss, C, 1e-4, **how).solve(POSITIVES[some], COSTS[some], prune=0)
    assert_near_optimum(weights, X, POSITIVES[some], loss, C, COSTS[some], 1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_default_tolerance_comes_within_a_percent(loss):
    X, positives = sparse_problem()
    some = positives[np.flatnonzero(positives.sum(axis=1))[::6]]
    weights = Problem(X, loss).solve(some, prune=0)
    assert_near_optimum(weights, X, some, loss, 1, np.ones(len(weights)), 0.01)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", ["block", "liblinear"])
def test_odd_rows_and_labels_of_one_class(loss, solver):
    X = as_features([[1, 0, 2], [1, 0, 2], [0, 0, 0], [0, 3, -1], [0, 1, 0]])
    positives = sparse.csr_array([[1] * 5, [0] * 5, [1, 0, 0, 0, 0], [0, 0, 1, 0, 0]])
    weights = Problem(X, loss, 1, 1e-4, solver).solve(positives, [3, 3, 3, 3], prune=0)
    assert_near_optimum(weights, X, positives, loss, 1, [3] * 4, 1e-4)


@pytest.mark.parametrize(
    ("make", "C"),
    [(sparse_problem, 1), (sparse_problem, 100), (counts_problem, 1), (crowded_problem, 1)],
)
def test_every_way_of_solving_reaches_the_solutions_of_liblinear(make, C):
    X, positives = make()
    positives, costs = positives[::4], COSTS[:37:4]
    ours = Problem(X, C=C, tolerance=1e-3).solve(positives, costs, prune=0)
    peer = Problem(X, C=C, tolerance=1e-9, solver="liblinear", primal=True)
    best = vectors(peer.solve(positives, costs, prune=0))
    for w, wanted, positive, cost in zip(
        vectors(ours), best, positives.toarray(), costs, strict=True
    ):
        given = X.astype(float), positive > 0, "squared_hinge", C, cost
        assert objective(w, *given)[0] <= objective(wanted, *given)[0] * (1 + 1e-4)


def test_momentum_settles_where_all_rows_are_alike():
    rng = np.random.default_rng(0)
    X = as_features(rng.random((3000, 1)) < 0.6)
    positives = sparse.csr_array(rng.random((3, 3000)) < [[0.01], [0.3], [0.5]])
    weights = Problem(X, tolerance=0.01).solve(positives, prune=0)
    assert_near_optimum(weights, X, positives, "squared_hinge", 1, [1] * 3, 1e-3)


def test_long_rows_of_wide_data_reach_the_optimum():
    """They are searched in three strips of features."""
    rng = np.random.default_rng(0)
    X = unit_rows(as_features(sparse.random_array((900, 9000), density=0.005, rng=rng)))
    X = unit_rows(as_features(X + sparse.csr_array(np.ones((900, 1))) @ X[[0]]))
    positives = sparse.csr_array(rng.random((4, 900)) < [[0.003], [0.005], [0.01], [0.2]])
    weights = Problem(X, C=10, tolerance=1e-3).solve(positives, prune=0)
    assert_near_optimum(weights, X, positives, "squared_hinge", 10, [1] * 4, 1e-4)


@PROBLEMS
def test_a_label_does_not_depend_on_its_block(make, loss):
    X, positives = make()
    problem, costs = Problem(X, loss), COSTS[:37]
    together = problem.solve(positives, costs)
    for some in ([0], [8], [36], [30, 3, 12], np.arange(5, 37), np.arange(0, 37, 2)):
        assert_same_bits(problem.solve(positives[some], costs[some]), together.take(some))


def solved_together():
    X, positives = sparse_problem()
    return vectors(Problem(X, "logistic").solve(positives, COSTS[:37]))


def test_a_cpu_without_wide_vectors_gets_the_same_bits(tmp_path):
    code = (
        "import sys, numpy, tests.linear.test_problem as tests; "
        "numpy.save(sys.argv[1], tests.solved_together())"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", code, tmp_path / "w"], env=plain, cwd=ROOT, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "w.npy"), solved_together())


@pytest.mark.parametrize("solver", ["block", "liblinear"])
def test_threads_share_a_problem_and_change_nothing(solver):
    problem, blocks = Problem(X, solver=solver), [POSITIVES[first::4] for first in range(4)]
    for block, found in zip(blocks, thread_map(problem.solve, blocks, 4), strict=True):
        assert_same_bits(found, problem.solve(block))


def test_labels_with_the_same_rows_agree_unless_their_costs_differ():
    found = vectors(Problem(X).solve(POSITIVES[[7, 2, 7, 7]], [1, 1, 1, 5]))
    np.testing.assert_array_equal(found[0], found[2])
    np.testing.assert_array_equal(found[3], vectors(Problem(X).solve(POSITIVES[[7]], [5]))[0])
    assert not np.array_equal(found[0], found[3])


def test_no_labels_give_no_weights():
    assert Problem(X).solve(POSITIVES[:0]).matrix.shape == (0, 150)


def test_running_out_of_passes_warns():
    with pytest.warns(UserWarning, match="not converged"):
        Problem(X, tolerance=1e-12).solve(POSITIVES[:2])


@pytest.mark.parametrize(("loss", "solver"), [("squared_hinge", 2), ("logistic", 0)])
@pytest.mark.parametrize("tolerance", [0.1, 1e-3, 1e-8])
@pytest.mark.parametrize("n_positive", [1, 12, 80])
def test_the_dense_newton_solver_stops_where_liblinear_does(loss, solver, tolerance, n_positive):
    rng = np.random.default_rng(n_positive)
    targets = np.where(np.arange(80) < n_positive, 1.0, -1.0)
    features = rng.normal(size=(6, 80)) + 0.5 * targets + 1
    negatives = " -w-1 3" if n_positive < 80 else ""
    options = f"-q -s {solver} -c 2 -e {tolerance}{negatives}"
    expected, _ = liblinearutil.train(targets, features.T, options).get_decfun()
    found = fit_classifier(features, n_positive, (2.0, 6.0), loss == "logistic", tolerance)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


def test_bad_input_is_refused():
    with pytest.raises(TailwiseError, match="squared_hinge"):
        Problem(X, "hinge")
    with pytest.raises(TailwiseError, match="too large"):
        Problem(X * np.float32(1e30))
    with pytest.raises(TailwiseError, match="between"):
        Problem(X, C=1e-60)
    with pytest.raises(TailwiseError, match="above 0"):
        Problem(X).solve(POSITIVES[:2], [1, 0])
    with pytest.raises(ValueError, match="500 positives"):
        Problem(X).solve(DATA.Y)
