"""The audit of labels: its parts against plain versions, and the whole on planted errors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import tailwise
from tailwise import TailwiseError, audit_labels
from tailwise.base import folds
from tailwise.base.label_errors.contrasts import contrasts
from tailwise.base.label_errors.cooccurrence import Cooccurrence
from tailwise.base.label_errors.posterior import error_logits
from tailwise.base.label_errors.similar_rows import SimilarRows
from tailwise.base.training import begin
from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.weighting import Weighting
from tests.support import named_data, toy_data


def dataset(X, Y, **about_rows):
    rows = Rows(as_features(X), as_labels(Y), **about_rows)
    return Dataset(rows, rows)


def easy(seed=0, rows=600, labels=20):
    """Dense X and Y, in which each label has three features of its own."""
    rng = np.random.default_rng(seed)
    Y = rng.random((rows, labels)) < 0.5 / np.arange(2, labels + 2) ** 0.7
    return rng.poisson(3 * Y.repeat(3, axis=1) + 0.05), Y


def pairs(table, problem):
    lines = table[table["problem"] == problem]
    return list(zip(lines["id"], lines["label"].astype(int), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_cooccurrence_equals_a_plain_version(seed):
    rng = np.random.default_rng(seed)
    train, Y, weights = rng.random((40, 8)) < 0.3, rng.random((9, 8)) < 0.3, rng.random(40)
    rows, labels = np.indices(Y.shape).reshape(2, -1)
    without = np.where(Y[rows, labels], labels, rng.integers(8, size=len(rows)))
    found = Cooccurrence(as_labels(train), weights, as_labels(Y)).features(rows, labels, without)
    counts = weights @ train
    for features, row, label, dropped in zip(found, rows, labels, without, strict=True):
        others = [x for x in np.flatnonzero(Y[row]) if x != dropped]
        both = weights @ (train & train[:, [label]])
        of_other, of_label = both / (counts + 1), both / (counts[label] + 1)
        company = (np.delete(of_label, label) ** 2).sum()
        lift = np.log((both + 0.5) / (counts * counts[label] / weights.sum() + 0.5))
        expected = [
            np.log(counts[label] + 0.5),
            np.log1p(company**0.5),
            np.log1p(len(others)),
            lift[others].sum() / max(len(others), 1) ** 0.5,
            (of_label[others] ** 2).sum() / (company + 0.1),
            *(
                f(x[others], initial=0) ** 0.5
                for x in (of_other, of_label)
                for f in (np.sum, np.max)
            ),
        ]
        assert features == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_the_probability_is_that_of_bayes_rule(rate):
    rng = np.random.default_rng(0)
    x = rng.normal(4.0 * (rng.random(40_000) < rate))
    exact = expit(4 * x - 8 + np.log(rate / (1 - rate)))
    found = expit(error_logits(x[:, None], rng.normal(4, size=(40_000, 1))))
    assert found.sum() == pytest.approx(exact.sum(), rel=0.15)
    assert np.abs(found - exact).max() < 0.1


def test_features_that_say_nothing_accuse_nobody():
    suspects, decoys = np.random.default_rng(0).normal(size=(2, 3000, 4))
    suspects[:, 0] = decoys[:, 0] = -np.inf
    assert expit(error_logits(suspects, decoys)).max() < 0.1


@pytest.mark.parametrize("method", [tailwise.BR(), tailwise.KNN(), tailwise.Pooled(networks=1)])
def test_suspects_have_the_scores_of_a_model_of_the_other_rows(method):
    rows, fold = toy_data().train, np.arange(0, 300, 3)
    rest = rows.take(np.setdiff1d(np.arange(300), fold))
    model = method.with_params().fit(rest.X, rest.Y)
    begin(method, rows, Schema())
    for problem, found in contrasts(method, rows, np.arange(300), fold).items():
        expected = model.decision_function(rows.X)[found.rows, found.labels]
        scores = (
            expit(found.suspects[:, 0]) if model.gives_probabilities() else found.suspects[:, 0]
        )
        expected = expected.clip(0) if model.gives_probabilities() else expected
        assert scores == pytest.approx(expected, abs=1e-5)
        assert set(rows.Y[found.rows, found.labels]) == {problem == "wrong"}
        assert set(found.rows) <= set(fold)
        assert (rows.label_counts[found.labels] > (problem == "wrong")).all()


@pytest.mark.parametrize(("seed", "method"), [(0, None), (1, tailwise.BR(C=[0.1, 1.0]))])
def test_planted_errors_lead_their_lists(seed, method):
    (X, Y), rng = easy(seed), np.random.default_rng(seed)
    usable = Y.any(axis=1)[:, None]
    cells = {"missing": np.argwhere(Y), "wrong": np.argwhere(~Y & usable)}
    planted = {problem: rng.permutation(each)[:20] for problem, each in cells.items()}
    for each in planted.values():
        Y[tuple(each.T)] ^= True
    table = audit_labels(dataset(X, Y), method)
    for problem, each in planted.items():
        assert len(set(pairs(table, problem)[:20]) & set(map(tuple, each))) >= 16
        probabilities = table["probability"][table["problem"] == problem]
        assert probabilities.is_monotonic_decreasing
        assert 5 < probabilities.sum() < 30
    assert not hasattr(method, "parts_")


def test_a_row_with_the_labels_of_another_is_in_both_lists():
    X, Y = easy()
    row, labels = 0, np.arange(20)
    X[row], Y[row] = 3 * (labels < 2).repeat(3), (labels == 2) | (labels == 3)
    table = audit_labels(dataset(X, Y))
    assert set(pairs(table, "missing")[:4]) >= {(row, 0), (row, 1)}
    assert set(pairs(table, "wrong")[:4]) >= {(row, 2), (row, 3)}


def test_a_label_that_only_a_rows_copies_have_is_missing_and_theirs_is_not_wrong():
    X, Y = easy()
    works = np.arange(60).repeat(4)  # Each has four volumes, a word and a label of its own.
    X = sparse.block_diag([X, np.eye(60)[works]], "csr")
    Y = sparse.block_diag([Y, np.eye(60)[works]]).toarray()
    Y[600, 20] = 0
    table = audit_labels(dataset(X, Y), tailwise.BR(), threshold=0)
    assert pairs(table, "missing")[0] == (600, 20)
    assert table.query("problem == 'wrong' and id >= 600")["probability"].max() < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_votes_of_similar_rows_equal_a_plain_version(seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.random((40, 12)) * (rng.random((40, 12)) < 0.4), rng.random((40, 5)) < 0.3
    copies = rng.integers(25, size=40)
    weighted = Weighting.fit("tfidf", as_features(X)).apply(as_features(X)).toarray()
    votes = (weighted @ weighted.T - np.eye(40)).clip(0) ** 4
    votes[votes < np.sort(votes)[:, [-10]]] = 0
    voters = (copies == copies[:, None]) - np.eye(40), votes
    rows, labels = np.divmod(np.arange(200), 5)
    expected = [
        2 * (each @ side)[rows, labels] / (each.sum(axis=1)[rows] + 0.4)
        for side in (Y, ~Y)
        for each in voters
    ]
    found = SimilarRows(as_features(X), as_labels(Y), copies, 1).features(rows, labels)
    np.testing.assert_allclose(found.T, expected, atol=1e-4)


def test_rows_whose_features_are_all_common_have_no_neighbours():
    X, Y = np.random.default_rng(0).random((1100, 3)) + 1, np.ones((1100, 2))
    assert not SimilarRows(as_features(X), as_labels(Y), np.arange(1100), 1).candidates().nnz


def test_the_labels_of_a_form_letter_are_not_suspect_on_other_rows():
    X, Y = easy()
    X[0], Y[0] = 0, False
    X[0, -9:], Y[0, -3:] = 3, True
    copies = np.append(np.arange(600), np.zeros(3000, int))
    table = audit_labels(dataset(X[copies], Y[copies]), tailwise.KNN(), threshold=0)
    of_letter = (table["label"].astype(int) >= 17) & (table["problem"] == "wrong")
    assert table["probability"][of_letter & table["id"].between(1, 599)].max() < 0.5


def test_right_labels_are_not_blamed_for_being_rare():
    X, Y = easy()
    # No feature points to these labels, which have one to three rows each.
    rare = np.zeros((600, 60), bool)
    rare[np.arange(120), np.repeat(np.arange(60), np.tile([1, 2, 3], 20))] = True
    planted = [(row, 0) for row in np.flatnonzero(~Y[:, 0] & Y[:, 1])[-10:]]
    Y[tuple(np.transpose(planted))] = True
    table = audit_labels(dataset(X, np.hstack([Y, rare])), threshold=0)
    wrong = pairs(table, "wrong")
    assert set(wrong[:5]) <= set(planted) <= set(wrong[:20])
    assert {label for _, label in wrong}.isdisjoint(range(20, 80, 3))  # Those with one row.
    of_rare = table[(table["label"].astype(int) >= 20) & (table["problem"] == "wrong")]
    assert of_rare["probability"].max() < 0.5
    assert of_rare["probability"].mean() < 0.05


def test_every_row_is_held_out_once_with_its_copies_and_its_group(monkeypatch):
    X, Y = (np.tile(each[:100], (2, 1)) for each in easy())
    X[:, 0] += 1
    ids, trained, fit = list(map(str, range(200))), [], folds.fit

    def record(model, rows, schema):
        trained.append(np.isin(ids, rows.ids))
        return fit(model, rows, schema)

    monkeypatch.setattr(folds, "fit", record)
    groups = [str(row // 2) if row < 100 else "" for row in range(200)]
    dates = np.arange(200).astype("datetime64[D]")
    audit_labels(dataset(X, Y, ids=ids, groups=groups, dates=dates), tailwise.BR())
    assert np.sum(trained, axis=0).tolist() == [2] * 200
    for used in trained:
        assert (used[:100] == used[100:]).all()
        assert (used[:100:2] == used[1:100:2]).all()


def test_a_row_without_features_gets_no_line_and_one_without_labels_gets_them_back():
    X, Y = easy()
    blank, bare = np.flatnonzero(Y[:, 0] & (Y.sum(axis=1) == 1) & (X[:, :3] > 1).all(axis=1))[:2]
    X[blank], Y[bare] = 0, False
    table = audit_labels(dataset(X, Y), threshold=0, top=10**6)
    assert blank not in set(table["id"])
    assert pairs(table, "missing")[0] == (bare, 0)


def test_limits_only_cut_the_lists():
    data, method = named_data(), tailwise.BR(tail_at_most=10)
    whole = audit_labels(data, method, threshold=0, top=10**6)
    labels = whole["label"].astype(int)
    assert list(whole["name"]) == [data.schema.label_texts[label] for label in labels]
    wanted = whole[(data.train.label_counts[labels] <= 10) & (whole["probability"] >= 0.001)]
    found = audit_labels(data, method, threshold=0.001, top=7, labels="tail")
    assert len(found) == 14
    assert found.equals(wanted.groupby("problem").head(7).reset_index(drop=True))


def test_labels_far_apart_give_the_same_lines():
    data = toy_data()
    Y = data.train.Y
    wide = as_labels(sparse.csr_array((Y.data, Y.indices * 10**5, Y.indptr), (300, 10**7)))
    near = audit_labels(data, tailwise.BR())
    far = audit_labels(replace(data, train=replace(data.train, Y=wide)), tailwise.BR())
    assert pairs(far, "wrong") == [(row, label * 10**5) for row, label in pairs(near, "wrong")]
    assert far["probability"].equals(near["probability"])


def test_a_method_for_the_tail_audits_only_rare_labels():
    data = toy_data()
    table = audit_labels(data, tailwise.TAIL(tail_fraction=0.3), threshold=0)
    assert set(table["problem"]) == {"missing", "wrong"}
    assert data.train.label_counts[table["label"].astype(int)].max() < 20


def test_labels_with_one_row_each_give_an_empty_table():
    table = audit_labels(dataset(np.eye(60), np.eye(60)), tailwise.BR())
    assert table.empty
    assert list(table) == ["id", "label", "name", "problem", "probability"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (dataset(*easy(rows=40)), {}, "needs 50 rows with a label"),
        (dataset(*easy(), groups=["one"] * 600), {}, "too few groups"),
        (toy_data(), {"top": 0}, "at least 1"),
        (toy_data(), {"threshold": float("nan")}, "from 0 to 1"),
        (toy_data(), {"method": "br"}, "must be an estimator"),
        (toy_data(), {"labels": "rare"}, "label set"),
        (toy_data(), {"label_text": "names"}, "read already"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(TailwiseError, match=message):
        audit_labels(data, **options)
