"""Binary Relevance against scikit-learn's classifiers, label by label."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tailwise import BR
from tailwise.data.weighting import unit_rows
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


def test_a_label_scores_alike_in_any_part_and_block_of_rows():
    data = toy_data(rows=1400, labels=700)
    model = BR(n_jobs=2).fit(data.train.X, data.train.Y)
    assert len(model.parts_["classifiers"]) > 1
    some = np.flatnonzero(data.train.label_counts)[::40]
    expected = BR().fit(data.train.X, data.train.Y[:, some]).decision_function(data.train.X)
    np.testing.assert_array_equal(model.decision_function(data.train.X)[:, some], expected)


def test_a_list_of_costs_is_chosen_from():
    model = fit(BR(C=[1e-6, 1.0], choose_on="all"))
    assert model.chosen_ == {"C": 1.0}
    expected = fit(BR()).decision_function(DATA.test.X)
    np.testing.assert_array_equal(model.decision_function(DATA.test.X), expected)
