"""The parts of a FastXML tree, each against a plain version or LIBLINEAR."""

import numpy as np
import pytest
from liblinear import liblinearutil
from scipy import sparse

from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.methods.fastxml import l1_logistic, ndcg
from tailwise.methods.fastxml import tree as trees
from tailwise.methods.fastxml.method import _check_tree, _gains
from tailwise.utils.csr import Csr
from tests.support import toy_data

TRAIN = toy_data().train


def grow(train, label_weights=None, C=1.0, bias=1.0, leaf_rows=10, seed=0, index=0):
    X, Y, gains = Csr.of(train.X), Csr.of(train.Y), _gains(train.Y, label_weights)
    return trees.grow_tree(trees.Training(X, Y, gains, C, bias, leaf_rows), seed, index)


def route(tree, X, bias):
    return trees.route(Csr.of(X), trees.Trees.of([tree], 0), float(bias))[:, 0]


def discounts(n):
    return 1 / np.log2(2 + np.arange(n))


def ndcg_weights(Y):
    best = [discounts(int(count)).sum() or 1 for count in Y.sum(axis=1)]
    return np.rint(2**24 / np.array(best)) / 2**24


def plain_alternate(Y, row_weights, label_weights, sides):
    """The final sides, and the mean gain of each round."""
    gains = []
    while len(gains) < 2 or gains[-1] - gains[-2] >= 1e-6:
        served = np.zeros((2, len(Y)))
        for side in (0, 1):
            totals = np.float32(row_weights[sides == side] @ Y[sides == side] * label_weights)
            order = np.argsort(-totals, kind="stable")
            served[side] = (Y * label_weights)[:, order] @ discounts(Y.shape[1])
        gains.append(np.mean(row_weights * served[sides, np.arange(len(Y))]))
        sides = np.where(served[0] == served[1], sides, served.argmax(axis=0))
    return sides, gains


@pytest.mark.parametrize("labels", [12, 400])  # Short lists are sorted in another way.
@pytest.mark.parametrize("weighted", [False, True])
def test_the_alternation_is_the_plain_one_and_raises_the_gain(labels, weighted):
    rng = np.random.default_rng(labels)
    Y = (rng.random((150, labels)) < 0.5 / np.arange(1, labels + 1) ** 0.6).astype(float)
    Y[:3] = 0
    Y[rng.integers(3, 150, labels), np.arange(labels)] = 1
    row_weights = np.ones(len(Y)) if weighted else ndcg_weights(Y)
    label_weights = np.float32(1 + weighted * 5 * rng.random(labels))
    sides = root_coins(0, labels, len(Y))
    expected, gains = plain_alternate(Y, row_weights, label_weights, sides)
    assert len(gains) > 3 and (np.diff(gains) >= 0).all()

    matrix, rows = Csr.of(sparse.csr_array(Y)), np.arange(len(Y), dtype=np.uint32)
    weights = ndcg.Gains(row_weights, label_weights, np.float32(discounts(labels)))
    random = np.random.SeedSequence([0, labels]).generate_state(1, np.uint64)
    found = ndcg.choose_sides(matrix, weights, rows, random, numbers := np.zeros(labels, np.uint32))
    np.testing.assert_array_equal(found, expected)
    assert not numbers.any()


def objective(X, signs, costs, weights):
    return np.abs(weights).sum() + costs @ np.logaddexp(0, -signs * (X @ weights))


def liblinear_weights(X, signs, costs):
    classes = f"-w1 {costs[signs > 0][0]:.17g} -w-1 {costs[signs < 0][0]:.17g}"
    model = liblinearutil.train(signs, sparse.csr_matrix(X), f"-s 6 -e 1e-8 {classes} -q")
    return np.array(model.get_decfun(model.get_labels().index(1))[0])


@pytest.mark.parametrize("C", [0.1, 1, 10])
def test_the_regression_finds_liblinears_optimum(C):
    rng = np.random.default_rng(0)
    X = TRAIN.X.toarray() * np.float32(rng.normal(size=TRAIN.X.shape[1]))
    signs = np.where(TRAIN.Y.toarray()[:, 1] != (rng.random(len(X)) < 0.1), 1.0, -1.0)
    costs = C * np.where(signs > 0, 3.0, 1.0)
    expected = liblinear_weights(X.astype(float), signs, costs)
    assert 0 < np.count_nonzero(expected) < len(expected)

    signed = sparse.csc_array(np.float32(X * signs[:, None]))
    columns = np.uint32(signed.indptr), np.uint32(signed.indices), signed.data
    found = l1_logistic.fit(
        l1_logistic.Regression(*columns, costs), 1e-8, 1000, np.zeros(1, np.uint64)
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_array_equal(found == 0, expected == 0)


def root_coins(seed, index, n):
    """The kernel's first draws: the top bits of SplitMix64."""
    state = np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)
    bits = state + np.arange(1, n + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    return np.uint8((bits ^ bits >> 27) * 0x94D049BB133111EB >> 63)


@pytest.mark.parametrize(("C", "weighted"), [(1.0, False), (0.05, False), (1.0, True)])
def test_the_root_separates_the_sides_that_the_alternation_finds(C, weighted):
    weights = np.float32(1 + np.arange(TRAIN.Y.shape[1]) / 7) if weighted else None
    X = as_features(TRAIN.X * np.where(np.arange(TRAIN.X.shape[1]) % 3, 1, -0.5))
    tree = grow(Rows(X, TRAIN.Y), weights, C, bias=2.0, seed=3, index=4)

    seen = TRAIN.label_counts > 0
    Y = TRAIN.Y.toarray()[:, seen].astype(float)
    gains = (np.ones(len(Y)), weights[seen]) if weighted else (ndcg_weights(Y), 1)
    sides, _ = plain_alternate(Y, *gains, root_coins(3, 4, len(Y)))
    signs, costs = 2.0 * sides - 1, C / (np.bincount(sides) / len(sides))[sides]
    X = np.column_stack([X.toarray(), np.full(len(Y), 2.0)])
    best = objective(X, signs, costs, liblinear_weights(X, signs, costs))
    assert best <= objective(X, signs, costs, tree["planes"].toarray()[0]) < 1.02 * best


@pytest.mark.parametrize("leaf_rows", [1, 10])
def test_training_rows_reach_the_leaves_that_hold_them(leaf_rows):
    tree = grow(TRAIN, C=10.0, bias=0.5, leaf_rows=leaf_rows)
    planes, children = tree["planes"].toarray().astype(float), tree["children"]
    visits, leaves = np.zeros(len(children), int), []
    for row in TRAIN.X.toarray():
        node = 0
        while children[node]:
            visits[node] += 1
            node = children[node] + (planes[node] @ np.append(row, 0.5) >= 0)
        leaves.append(node)
    np.testing.assert_array_equal(tree["leaf_of_row"], leaves)
    np.testing.assert_array_equal(route(tree, TRAIN.X, 0.5), leaves)
    assert set(leaves) == set(np.flatnonzero(children == 0))
    assert visits[children > 0].min() == leaf_rows + 1


def test_a_tree_with_many_dense_planes_is_whole():
    rng = np.random.default_rng(0)
    train = Rows(as_features(rng.normal(size=(400, 40))), as_labels(rng.random((400, 60)) < 0.1))
    tree = grow(train, C=10.0, leaf_rows=2)
    assert tree["planes"].nnz > 2 * (41 + 400)
    np.testing.assert_array_equal(route(tree, train.X, 1.0), tree["leaf_of_row"])


@pytest.mark.parametrize("same", ["features", "labels", "no labels"])
def test_rows_that_cannot_be_told_apart_still_give_a_tree(same):
    X = as_features(np.ones(TRAIN.X.shape)) if same == "features" else TRAIN.X
    Y = TRAIN.Y if same == "features" else as_labels(np.full((len(TRAIN), 1), same == "labels"))
    tree = grow(Rows(X, Y))
    np.testing.assert_array_equal(route(tree, X, 1.0), tree["leaf_of_row"])
    assert same != "features" or len(tree["children"]) == 1


@pytest.mark.parametrize("scale", [1e-30, 1e6, 1e30])
def test_features_of_any_scale_give_finite_planes(scale):
    tree = grow(Rows(as_features(TRAIN.X * scale), TRAIN.Y))
    assert np.isfinite(tree["planes"].data).all()


@pytest.mark.parametrize("child", [-1, 1, 10**6])
def test_nodes_that_form_no_tree_are_refused(child):
    tree = grow(TRAIN)
    tree["children"][1] = child
    with pytest.raises(ValueError, match="do not form a tree"):
        _check_tree(tree, *TRAIN.X.shape)
