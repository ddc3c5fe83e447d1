"""Binary Relevance against scikit-learn's classifiers, label by label."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tailwise import BR
from tailwise.data.weighting import unit_rows
from tailwise.methods import _linear
from tailwise.utils import blocks
from tests.support import toy_data

DATA = toy_data()
TRAIN, TEST = unit_rows(DATA.train.X), unit_rows(DATA.test.X)
EXACT = {"tolerance": 1e-5, "prune": 0}


def column(label):
    return DATA.train.Y[:, [label]].toarray().ravel().astype(int)


def fit(method):
    return method.fit(DATA.train.X, DATA.train.Y)


@pytest.mark.parametrize("solver", ["block", "liblinear"])
def test_decision_values_are_those_of_linear_svc(solver):
    scores = fit(BR(C=0.5, solver=solver, **EXACT)).decision_function(DATA.test.X)
    for label in (0, 11, 28):
        peer = LinearSVC(C=0.5, tol=1e-8).fit(TRAIN, column(label))
        np.testing.assert_allclose(scores[:, label], peer.decision_function(TEST), atol=1e-3)


def test_the_logistic_loss_gives_probabilities():
    model = fit(BR(loss="logistic", **EXACT))
    assert model.top_k(DATA.test.X).probabilities
    for label in (0, 11, 28):
        peer = LogisticRegression(solver="liblinear", tol=1e-8)
        expected = peer.fit(TRAIN, column(label)).predict_proba(TEST)[:, 1]
        np.testing.assert_allclose(model.decision_function(TEST)[:, label], expected, atol=1e-4)


def test_the_sizes_of_parts_and_row_blocks_change_nothing(monkeypatch):
    expected = fit(BR()).decision_function(DATA.test.X)
    monkeypatch.setattr(_linear, "LABELS_PER_PART", 7)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 300)
    model = fit(BR(n_jobs=2))
    assert len(model.parts_["classifiers"]) == 5
    np.testing.assert_array_equal(model.decision_function(DATA.test.X), expected)


def test_a_list_of_costs_is_chosen_from():
    model = fit(BR(C=[1e-6, 1.0], choose_on="all"))
    assert model.chosen_ == {"C": 1.0}
    expected = fit(BR()).decision_function(DATA.test.X)
    np.testing.assert_array_equal(model.decision_function(DATA.test.X), expected)
