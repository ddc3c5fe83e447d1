from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from tailwise import TAIL, TailwiseError
from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.data.holdout import fold_numbers
from tailwise.data.synthetic import make_long_tail
from tailwise.linear.weights import Weights
from tailwise.methods.tail.algorithm import HeadGraph, centres_per_side, draw_samples
from tailwise.methods.tail.scoring import training_rows_are_faster
from tailwise.ranking import NO_LABEL
from tests.methods.algorithm_one import head_scores, svm, tail_scores
from tests.support import named_data

DATA = make_long_tail(160, 25, 40, 40, features_per_row=12, labels_per_row=2, exponent=1.3)
Y = DATA.train.Y.toarray()
# Uneven values, so that no two distances tie and rounding cannot change a cluster.
X, X_TEST = (
    rows.X.toarray() * np.random.default_rng(0).uniform(0.1, 0.3, rows.X.shape)
    for rows in (DATA.train, DATA.test)
)


def fit(X=X, Y=Y, **settings):
    return TAIL(**{"features": "raw", "tail_fraction": 0.75} | settings).fit(X, Y)


def stored(model, key):
    """One array of the labels stage, by label."""
    parts = model.parts_["labels"][1:]
    return {i: value for part in parts for i, value in zip(part["labels"], part[key], strict=True)}


def lengthened(rows, seed):
    """Long rows of rare features, which are scored through the training rows."""
    rng = np.random.default_rng(seed)
    return np.hstack(
        [rows, 0.02 * rng.random((len(rows), 4000)) * (rng.random((len(rows), 4000)) < 0.03)]
    )


LONG = lengthened(X, 0), lengthened(X_TEST, 1)
either_way = pytest.mark.parametrize(("X", "X_TEST"), [(X, X_TEST), LONG], ids=["short", "long"])


@pytest.mark.parametrize(
    ("settings", "plain"),
    [
        ({}, {}),
        (
            {"gamma": 0.6, "negatives": 7, "neighbours": 7, "C": 0.3, "random_state": 5},
            {"gamma": 0.6, "ratio": 7, "k": 7, "C": 0.3, "seed": 5},
        ),
        ({"most_negatives": 3, "gamma": 0.6}, {"most": 3, "gamma": 0.6}),
        ({"neighbours": 0}, {"k": 0}),
        ({"distances": False}, {"gamma": 0}),
        ({"head_sample": 10, "gamma": 0.5, "most_negatives": 3}, {"gamma": 0.5}),
        ({"tail_fraction": 1.0}, {}),
        ({"tail_fraction": 0.95}, {}),
    ],
    ids=[
        "default",
        "other",
        "bounded",
        "instance-only",
        "label-only",
        "head-sample",
        "no-heads",
        "2-heads",
    ],
)
def test_agrees_with_algorithm_one(settings, plain):
    assert_agrees(X, X_TEST, settings, plain)


def test_long_rows_agree_with_algorithm_one():
    assert_agrees(*LONG, {"gamma": 1.0, "negatives": 5}, {"gamma": 1, "ratio": 5})


def assert_agrees(X, X_test, settings, plain):
    model = fit(X, tolerance=1e-7, **settings)
    labels = model.scorable()
    scores, features = tail_scores(X, Y, X_test, labels, model.label_split.head, **plain)
    np.testing.assert_allclose(model.decision_function(X_test, labels), scores, atol=3e-3)
    for label, expected in zip(labels, features, strict=True):
        np.testing.assert_allclose(model.transform(X_test, label), expected, atol=1e-5)


@pytest.mark.parametrize("head_sample", [0, 10])
def test_the_labels_that_it_learned_are_ranked_by_default(head_sample):
    model = fit(head_sample=head_sample)
    split = model.label_split
    learned = split.head_sample(head_sample) if head_sample else split.tail
    ranking = model.top_k(X_TEST, len(learned))
    assert all(sorted(row) == list(learned) for row in ranking.labels)


def test_transform_takes_texts_and_ids_and_refuses_a_head_label():
    data = named_data()
    model = TAIL(tail_fraction=0.4, head_scale=[0.5]).fit(data)
    label, head = model.tail_labels_[0], model.label_split.head[0]
    features = model.transform(data.test, label)
    found = model.transform(list(data.test.texts[:3]), model.columns_.key(label))
    np.testing.assert_array_equal(found, features[:3])
    unscaled = TAIL(tail_fraction=0.4).fit(data).transform(data.test, label)
    np.testing.assert_allclose(features[:, -5:], unscaled[:, -5:] / 2)
    with pytest.raises(TailwiseError, match="tail labels only"):
        model.transform(data.test, head)


def test_the_data_has_single_positives_and_labels_with_many_centres():
    assert Y.sum(axis=0).min() == 1
    assert max(stored(fit(head_sample=10, gamma=0.5), "per_side").values()) > 16
    for rows, expected in ((X, False), (LONG[0], True)):
        model = fit(rows, gamma=0.7)
        members = sparse.vstack([part["members"] for part in model.parts_["labels"][1:]])
        assert (
            training_rows_are_faster(as_features(rows), members.nnz, members.shape[0]) == expected
        )


def test_a_logistic_loss_without_bias_is_corrected_for_sampling():
    settings = {"loss": "logistic", "bias": False, "correct_sampling": True, "tolerance": 1e-7}
    model = fit(neighbours=0, negatives=20, **settings)
    label = next(i for i in model.tail_labels_ if Y[:, i].sum() == 2)
    rows = draw_samples(np.array([label]), sparse.csr_array(Y.T[[label]]), np.array([42]), 0).rows
    centres = np.array([X[rows[:2]].mean(axis=0), X[rows[2:]].mean(axis=0)])
    train, test = (np.linalg.norm(x[:, None] - centres, axis=2) for x in (X[rows], X_TEST))
    plain = LogisticRegression(fit_intercept=False, tol=1e-9).fit(train, Y[rows, label])
    expected = plain.decision_function(test) + np.log(40 / 158)
    np.testing.assert_allclose(model.decision_function(X_TEST)[:, label], expected, atol=1e-3)


def test_cross_fitted_scores_come_from_heads_that_never_saw_the_row():
    model = fit(cross_fit=True, distances=False, neighbours=1, head_scale=0.5, tolerance=1e-7)
    label = next(i for i in model.tail_labels_ if Y[:, i].sum() >= 2)
    y, folds = (
        Y[:, stored(model, "neighbours")[label][0]],
        fold_numbers(Rows(as_features(X), as_labels(Y)), 5),
    )
    unseen = np.empty(len(X))
    for fold in range(5):
        out = folds == fold
        unseen[out] = head_scores(X[~out], y[~out])(X[out])
    on_test = head_scores(X, y)(X_TEST)
    expected = svm(unseen[:, None] / 2, Y[:, label]).decision_function(on_test[:, None] / 2)
    np.testing.assert_allclose(model.decision_function(X_TEST)[:, label], expected, atol=3e-3)


@pytest.mark.parametrize(
    ("ties", "fill", "expected"),
    [
        ("frequent", True, [[2, 1, 0, 3], [1, 3, 0, 2], [2, 1, 3, NO_LABEL]]),
        ("rare", True, [[2, 0, 1, 3], [0, 2, 3, 1], [2, 3, 1, NO_LABEL]]),
        (
            "frequent",
            False,
            [[2, 1, 0, NO_LABEL], [NO_LABEL] * 4, [2, NO_LABEL, NO_LABEL, NO_LABEL]],
        ),
    ],
)
def test_neighbours_by_hand(ties, fill, expected):
    rows_of = [[0, 4], [1, 2, 3, 5], [0, 1], [2, 3, 5], [0, 1], [6]]
    positives = as_labels([[row in rows for row in range(7)] for rows in rows_of])
    labels = np.array([4, 5, 0])
    graph = HeadGraph(positives.T.tocsr(), np.arange(4), ties, fill)
    assert graph.nearest(labels, positives[labels], 4).tolist() == expected


def test_only_heads_in_use_are_trained_and_sweeps_share_them():
    model = fit(tail_fraction=0.05, fill=False)
    trained = np.concatenate([part["labels"] for part in model.parts_["heads"]])
    assert set(trained) == set(np.ravel(list(stored(model, "neighbours").values()))) - {NO_LABEL}
    assert len(trained) < len(model.label_split.head)

    changes = {"gamma": 0.5, "negatives": 3, "neighbours": 1, "distances": False, "random_state": 9}
    swept = replace(model, **changes).fit(X, Y)
    assert swept.stages()[0].depends_on == model.stages()[0].depends_on
    ours, theirs = (Weights.from_part(each.parts_["heads"][0]).matrix for each in (swept, model))
    assert (ours != theirs).nnz == 0
    for change in ({"neighbours": 6}, {"head_C": 2.0}, {"ties": "rare"}, {"cross_fit": True}):
        assert replace(model, **change).stages()[0].depends_on != model.stages()[0].depends_on
    assert [stage.name for stage in TAIL(neighbours=0).stages()] == ["labels"]


def test_how_the_work_is_cut_changes_no_bit():
    """With many labels, there are several parts, and all heads score all rows beforehand."""
    train = make_long_tail(1500, 1, 60, 1400, features_per_row=8, labels_per_row=6).train
    model = fit(train.X, train.Y, n_jobs=2)
    assert len(model.parts_["labels"]) > 2
    expected, some = model.decision_function(train.X), model.tail_labels_[1::40]
    np.testing.assert_array_equal(model.decision_function(train.X, some), expected[:, some])
    np.testing.assert_array_equal(fit(train.X, train.Y).decision_function(train.X), expected)
    assert not np.array_equal(
        fit(train.X, train.Y, random_state=1).decision_function(train.X), expected
    )


@either_way
@pytest.mark.parametrize(
    "settings", [{"gamma": 0.7}, {"fill": False}, {"neighbours": 0}, {"distances": False}], ids=str
)
def test_a_few_rows_get_the_bits_that_they_get_in_a_pass_over_the_parts(settings, X, X_TEST):
    model, rows = fit(X, **settings), np.tile(X_TEST, (24, 1))
    expected = model.decision_function(rows)
    for count in (1, 2, 3, 17, 33, 160):
        some = slice(5, 5 + count)
        np.testing.assert_array_equal(model.decision_function(rows[some]), expected[some])


@pytest.mark.parametrize("X", [X, LONG[0]], ids=["short", "long"])
def test_a_labels_only_positive_is_at_a_distance_of_exactly_0(X):
    model = fit(X, neighbours=0)
    for part in model.parts_["labels"][1:]:
        assert (part["per_side"] == 1).all()
        part["centre_weights"][:], part["bias"][:] = np.tile([1, 0], len(part["labels"])), 0
    single = np.flatnonzero(Y.sum(axis=0) == 1)
    single = np.intersect1d(single, model.tail_labels_)
    distances = model.decision_function(X, single)
    np.testing.assert_array_equal(distances == 0, Y[:, single] == 1)


@pytest.mark.parametrize(("per_row", "expected"), [(10, False), (600, True)])
def test_only_long_rows_are_scored_through_the_members(per_row, expected):
    train = make_long_tail(300, 1, 20_000, 10, features_per_row=per_row).train.X
    assert training_rows_are_faster(train, 101 * 500, 2 * 500) == expected


def test_negatives_are_distinct_and_uniform():
    labels = np.arange(3000)
    positives = sparse.csr_array(np.tile(np.arange(20) == 7, (len(labels), 1)))
    rows = draw_samples(labels, positives, np.full(3000, 6), seed=1).rows.reshape(-1, 6)
    assert (rows[:, 0] == 7).all()
    assert (np.diff(np.sort(rows)) > 0).all()
    drawn = np.delete(np.bincount(rows.ravel()), 7)
    np.testing.assert_allclose(drawn, 3000 * 5 / 19, rtol=0.1)


def test_the_bound_leaves_rare_labels_alone_and_none_with_fewer_negatives_than_positives():
    counts = np.array([1, 10, 11, 1500, 4000])
    assert (TAIL().sample_sizes(counts, 5000) - counts).tolist() == [
        100,
        1000,
        1000,
        1500,
        1000,
    ]
    assert (TAIL(most_negatives=None).sample_sizes(counts, 5000) - counts).tolist() == [
        100,
        1000,
        1100,
        3500,
        1000,
    ]


def test_the_number_of_centres_follows_equation_2():
    counts = np.array([1, 10, 11, 30, 95, 100])
    assert centres_per_side(counts, 100, 0.1, "up").tolist() == [1, 1, 2, 3, 1, 0]
    assert centres_per_side(counts, 100, 0.1, "down").tolist() == [0, 1, 1, 3, 0, 0]


@pytest.mark.parametrize("rows", [np.ones((30, 4)), np.zeros((30, 4)), np.eye(2, 4)[[0, 1] * 15]])
def test_identical_rows_and_a_label_on_every_row_work(rows):
    labels = np.column_stack([np.ones(30), np.arange(30) % 2, np.arange(30) < 9])
    model = fit(rows, labels, gamma=1.0, tail_fraction=1.0)
    scores = model.decision_function(rows)
    assert np.isfinite(scores).all()
    assert (scores[:, 0] > 0.9).all()
    assert np.diff(model.parts_["labels"][1]["members"].indptr).min() == 1


def test_lists_are_chosen_on_the_tail():
    assert fit(head_scale=[1, 0.1]).chosen_["head_scale"] in (1, 0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"neighbours": 0, "distances": False}, "no feature is left"),
        ({"neighbours": [0, 5]}, "cannot hold 0"),
        ({"correct_sampling": True}, "needs loss=logistic"),
        ({"head_sample": 3, "C": [1, 2]}, "judged on the tail"),
        ({"head_sample": 3, "tail_fraction": 1.0}, "no head labels"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(TailwiseError, match=message):
        fit(**settings)


def test_huge_features_are_refused():
    with pytest.raises(TailwiseError, match="too large"):
        fit(X * 1e25, neighbours=0)
