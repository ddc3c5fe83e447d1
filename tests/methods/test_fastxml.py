"""The scores of FastXML and PfastreXML, against their formulas written out densely."""

import numpy as np
import pytest

from tailwise import FastXML, PfastreXML
from tailwise.data.read import read_dataset
from tailwise.metrics.hits import hit_matrix
from tests.methods.test_trees import grow, route
from tests.support import real_data, toy_data

TRAIN, TEST = toy_data().train, toy_data().test
SEEN = np.flatnonzero(TRAIN.label_counts)


def published(method, **settings):
    fixed = {"C": 1.0, "alpha": 0.8} if method is PfastreXML else {"C": 1.0}
    return method(**fixed | settings)


def fit(method, **settings):
    return published(method, **{"trees": 4} | settings).fit(TRAIN.X, TRAIN.Y)


def plain_leaf_scores(model, weights=1.0):
    scores, Y = np.zeros(TEST.Y.shape), TRAIN.Y.toarray().astype(float)
    for tree in model.parts_["trees"][1:]:
        for row, leaf in enumerate(route(tree, TEST.X, model.bias)):
            mean = Y[tree["leaf_of_row"] == leaf].mean(axis=0) * weights
            kept = np.argsort(-mean, kind="stable")[: model.leaf_labels]
            scores[row, kept] += mean[kept] / model.trees
    return scores[:, SEEN]


def inverse_propensities(a, b):
    return 1 + (np.log(len(TRAIN)) - 1) * (b + 1) ** a * (TRAIN.label_counts + b) ** -a


@pytest.mark.parametrize("leaf_labels", [1, 3, None])
def test_fastxml_averages_the_cut_means_of_the_leaves_reached(leaf_labels):
    model = fit(FastXML, leaf_labels=leaf_labels, bias=2.0)
    found = model.decision_function(TEST.X, SEEN)
    np.testing.assert_allclose(found, plain_leaf_scores(model), rtol=1e-5)


def test_a_tree_of_one_leaf_scores_label_frequencies():
    scores = fit(FastXML, leaf_rows=len(TRAIN)).decision_function(TEST.X[:1], SEEN)
    np.testing.assert_allclose(scores[0], TRAIN.label_counts[SEEN] / len(TRAIN), rtol=1e-5)


def test_every_tree_of_every_seed_is_another():
    models = (fit(FastXML, random_state=seed) for seed in (0, 1))
    trees = [tree for model in models for tree in model.parts_["trees"][1:]]
    assert len({tree["leaf_of_row"].tobytes() for tree in trees}) == 8


def test_pfastrexml_splits_on_labels_weighted_by_inverse_propensity():
    tree = fit(PfastreXML, a=0.6, b=2.6).parts_["trees"][1]
    for weights, same in ((inverse_propensities(0.6, 2.6), True), (None, False)):
        expected = grow(TRAIN, weights)
        assert np.array_equal(tree["leaf_of_row"], expected["leaf_of_row"]) == same


@pytest.mark.parametrize(("alpha", "gamma"), [(0.8, 30.0), (1.0, 30.0), (0.0, 1.0), (0.5, 500.0)])
def test_pfastrexml_reranks_and_puts_labels_in_no_leaf_last(alpha, gamma):
    model = fit(PfastreXML, a=0.6, b=2.6, alpha=alpha, gamma=gamma, leaf_labels=4)
    Q = plain_leaf_scores(model, inverse_propensities(0.6, 2.6))
    train, test = (part.X.toarray().astype(float) for part in (TRAIN, TEST))
    for X in (train, test):
        X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-9)
    means = np.array([train[column > 0].mean(axis=0) for column in TRAIN.Y.toarray().T[SEEN]])
    log_T = -np.logaddexp(0, gamma * ((test[:, None] - means) ** 2).sum(axis=2))

    found, in_leaf = model.decision_function(TEST.X, SEEN), Q > 0
    expected = alpha * np.log(Q[in_leaf]) + (1 - alpha) * log_T[in_leaf]
    np.testing.assert_allclose(found[in_leaf], expected, rtol=1e-4, atol=1e-4)
    assert found[~in_leaf].max() < found[in_leaf].min()
    assert np.ptp((found - log_T)[~in_leaf]) < 1e-4 * gamma


@pytest.mark.parametrize("method", [FastXML, PfastreXML])
def test_scores_are_the_same_in_any_part_and_block_of_rows(method):
    train = toy_data(rows=1400, labels=700).train
    model = published(method, trees=12, n_jobs=2).fit(train.X, train.Y)
    some, scores = np.flatnonzero(train.label_counts)[::40], model.decision_function(train.X)
    np.testing.assert_array_equal(model.decision_function(train.X, some), scores[:, some])
    np.testing.assert_array_equal(model.decision_function(train.X[1300:]), scores[1300:])


@pytest.mark.parametrize("method", [FastXML, PfastreXML])
def test_a_fifth_of_the_forest_comes_near_the_published_precision_on_bibtex(method):
    data = read_dataset(real_data("bibtex/bibtex.mat"))
    model = published(method, trees=10).fit(data.train.X, data.train.Y)
    assert hit_matrix(data.test.Y, model.top_k(data.test.X, 1).labels).mean() > 0.59
