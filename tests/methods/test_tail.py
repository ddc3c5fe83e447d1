import ctypes
import functools
from dataclasses import replace

import numpy as np
import pytest
from liblinear import liblinear
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from tailwise import TAIL, TailwiseError
from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.data.holdout import fold_numbers
from tailwise.data.synthetic import make_long_tail
from tailwise.linear import Problem, Weights
from tailwise.methods import _linear, _room
from tailwise.methods.tail import basis, costs, heads, kernels, method, scoring
from tailwise.methods.tail.neighbours import NONE, HeadGraph
from tailwise.methods.tail.samples import draw_samples, sample_sizes
from tests.methods.algorithm_one import svm, tail_scores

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


@pytest.fixture
def exact_heads(monkeypatch):
    monkeypatch.setattr(method, "Problem", functools.partial(Problem, tolerance=1e-4))
    monkeypatch.setattr(heads, "label_tasks", functools.partial(_linear.label_tasks, prune=0))


@pytest.fixture(params=["centres", "members"])
def either_way(request, monkeypatch):
    """Each way to the distances. About half of these features count as frequent."""
    monkeypatch.setattr(method, "members_pay", lambda *_: request.param == "members")
    monkeypatch.setattr(basis, "FREQUENT_SHARE", 0.28)


@pytest.mark.usefixtures("exact_heads", "either_way")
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
    model = fit(tolerance=1e-7, **settings)
    labels = model.scorable()
    expected = tail_scores(X, Y, X_TEST, labels, model.label_split.head, **plain)
    np.testing.assert_allclose(model.decision_function(X_TEST, labels), expected, atol=3e-3)


def test_the_data_has_single_positives_and_labels_with_many_centres():
    assert Y.sum(axis=0).min() == 1
    assert max(stored(fit(head_sample=10, gamma=0.5), "per_side").values()) > 16
    assert 10 < np.count_nonzero((X > 0).mean(axis=0) > 0.28) < 30


def test_a_logistic_loss_without_bias_is_corrected_for_sampling():
    settings = {"loss": "logistic", "bias": False, "correct_sampling": True, "tolerance": 1e-7}
    model = fit(neighbours=0, negatives=20, **settings)
    label = next(i for i in model.tail_labels_ if Y[:, i].sum() == 2)
    rows = draw_samples(np.array([label]), sparse.csr_array(Y.T[[label]]), 20, 0).rows
    centres = np.array([X[rows[:2]].mean(axis=0), X[rows[2:]].mean(axis=0)])
    train, test = (np.linalg.norm(x[:, None] - centres, axis=2) for x in (X[rows], X_TEST))
    plain = LogisticRegression(fit_intercept=False, tol=1e-9).fit(train, Y[rows, label])
    expected = plain.decision_function(test) + np.log(40 / 158)
    np.testing.assert_allclose(model.decision_function(X_TEST)[:, label], expected, atol=1e-3)


@pytest.mark.usefixtures("exact_heads")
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
        unseen[out] = svm(X[~out], y[~out]).decision_function(X[out])
    on_test = svm(X, y).decision_function(X_TEST)
    expected = svm(unseen[:, None] / 2, Y[:, label]).decision_function(on_test[:, None] / 2)
    np.testing.assert_allclose(model.decision_function(X_TEST)[:, label], expected, atol=3e-3)


@pytest.mark.parametrize(
    ("ties", "fill", "expected"),
    [
        ("frequent", True, [[2, 1, 0, 3], [1, 3, 0, 2], [2, 1, 3, NONE]]),
        ("rare", True, [[2, 0, 1, 3], [0, 2, 3, 1], [2, 3, 1, NONE]]),
        ("frequent", False, [[2, 1, 0, NONE], [NONE] * 4, [2, NONE, NONE, NONE]]),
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
    assert set(trained) == set(np.ravel(list(stored(model, "neighbours").values()))) - {NONE}
    assert len(trained) < len(model.label_split.head)

    changes = {"gamma": 0.5, "negatives": 3, "neighbours": 1, "distances": False, "random_state": 9}
    swept = replace(model, **changes).fit(X, Y)
    assert swept.stages()[0].depends_on == model.stages()[0].depends_on
    ours, theirs = (Weights.from_part(each.parts_["heads"][0]).matrix for each in (swept, model))
    assert (ours != theirs).nnz == 0
    for change in ({"neighbours": 6}, {"head_C": 2.0}, {"ties": "rare"}, {"cross_fit": True}):
        assert replace(model, **change).stages()[0].depends_on != model.stages()[0].depends_on
    assert [stage.name for stage in TAIL(neighbours=0).stages()] == ["labels"]


@pytest.mark.usefixtures("either_way")
def test_how_the_work_is_cut_changes_no_bit(monkeypatch, tmp_path):
    expected = fit(gamma=0.7).decision_function(X_TEST)
    monkeypatch.setattr(costs, "LABELS_PER_PART", 4)
    monkeypatch.setattr(_linear, "LABELS_PER_PART", 3)
    monkeypatch.setattr(heads, "KEPT_BYTES", 1500)
    monkeypatch.setattr(heads, "TABLE_CELLS", 0)
    monkeypatch.setattr(method, "FEW_ROWS", 0)
    monkeypatch.setattr(scoring, "ROWS_PER_PASS", 10)
    monkeypatch.setattr(scoring, "SHARED_CELLS", 1200)
    model = fit(gamma=0.7, n_jobs=2)
    assert len(model.parts_["labels"]) > 5
    np.testing.assert_array_equal(model.decision_function(X_TEST), expected)
    some = model.tail_labels_[1::4]
    np.testing.assert_array_equal(model.decision_function(X_TEST, some), expected[:, some])
    assert not np.array_equal(fit(gamma=0.7, random_state=1).decision_function(X_TEST), expected)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "settings", [{"gamma": 0.7}, {"fill": False}, {"neighbours": 0}, {"distances": False}], ids=str
)
def test_a_few_rows_get_the_bits_that_they_get_in_a_pass_over_the_parts(settings):
    model, rows = fit(**settings), np.tile(X, (4, 1))
    assert len(rows) > _room.FEW_ROWS
    expected = model.decision_function(rows)
    for count in (1, 2, 3, 17, 33, 160):
        some = slice(5, 5 + count)
        np.testing.assert_array_equal(model.decision_function(rows[some]), expected[some])
    assert model.prepared


def test_centres_that_have_no_room_are_rebuilt_for_each_call(monkeypatch):
    monkeypatch.setattr(method, "members_pay", lambda *_: False)
    expected, model = fit().decision_function(X_TEST), fit()
    monkeypatch.setattr(_room, "usable_bytes", lambda: 100_000)
    np.testing.assert_array_equal(model.decision_function(X_TEST), expected)
    assert model.prepared is None


@pytest.mark.usefixtures("either_way")
def test_a_labels_only_positive_is_at_a_distance_of_exactly_0():
    model = fit(neighbours=0)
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
    assert basis.members_pay(train, members=101 * 500, centres=2 * 500) == expected


def test_negatives_are_distinct_and_uniform():
    labels = np.arange(3000)
    positives = sparse.csr_array(np.tile(np.arange(20) == 7, (len(labels), 1)))
    rows = draw_samples(labels, positives, 5, seed=1).rows.reshape(-1, 6)
    assert (rows[:, 0] == 7).all()
    assert (np.diff(np.sort(rows)) > 0).all()
    drawn = np.delete(np.bincount(rows.ravel()), 7)
    np.testing.assert_allclose(drawn, 3000 * 5 / 19, rtol=0.1)


def test_the_bound_leaves_rare_labels_alone_and_none_with_fewer_negatives_than_positives():
    counts = np.array([1, 10, 11, 1500, 4000])
    assert (sample_sizes(counts, 5000, 100, 1000) - counts).tolist() == [
        100,
        1000,
        1000,
        1500,
        1000,
    ]
    assert (sample_sizes(counts, 5000, 100) - counts).tolist() == [100, 1000, 1100, 3500, 1000]


def test_the_number_of_centres_follows_equation_2():
    counts = np.array([1, 10, 11, 30, 95, 100])
    assert TAIL()._per_side(counts, 100).tolist() == [1, 1, 2, 3, 1, 0]
    assert TAIL(rounding="down")._per_side(counts, 100).tolist() == [0, 1, 1, 3, 0, 0]


@pytest.mark.usefixtures("either_way")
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
        kernels.Points(as_features(X * 1e25))


@pytest.mark.parametrize("structure", ["feature_node", "problem"])
def test_a_liblinear_with_other_structures_is_refused(structure, monkeypatch):
    fields = [*getattr(liblinear, structure)._fields_, ("weight", ctypes.c_double)]
    monkeypatch.setattr(
        liblinear, structure, type("New", (ctypes.Structure,), {"_fields_": fields})
    )
    with pytest.raises(TailwiseError, match="structures have changed"):
        fit()
