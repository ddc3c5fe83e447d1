"""Probabilities, thresholds and reliability."""

import copy
import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

import tailwise
from tailwise import TailwiseError
from tailwise.base.calibration import curves, fitting
from tailwise.base.calibration.judged import Judged
from tailwise.base.calibration.pairs import PairFeatures
from tailwise.data.dataset import Rows, Schema, as_features, as_labels
from tailwise.metrics.hits import hit_matrix
from tailwise.metrics.uncertainty import wilson
from tailwise.utils.store import Store, write_store
from tests.methods.cases import each_case
from tests.stored.write import SMALL
from tests.support import named_data, toy_data

DATA = toy_data(rows=2400, features=60)
TRAIN, TEST = DATA.train, DATA.test


@functools.cache
def calibrated():
    return tailwise.BR(tail_fraction=0.5).fit(TRAIN.X, TRAIN.Y, calibrate=True)


def judged(probabilities, hits, n_true=None):
    given, hits = np.float32(probabilities), np.array(hits, bool)
    return Judged(given, hits, np.zeros(given.shape, np.int8), n_true or int(hits.sum()))


def test_the_regression_is_scikit_learns_and_no_piece_falls():
    rng = np.random.default_rng(0)
    terms = rng.random((2000, 5))
    hits = rng.random(2000) < expit(terms @ [3, 1, -2, 1, -1])
    fit = functools.partial(curves._regression, centre=np.zeros(5), prior=curves._COMMON_PRIOR)
    peer = LogisticRegression(C=1 / curves._COMMON_PRIOR, fit_intercept=False, tol=1e-8)
    assert fit(terms, hits) == pytest.approx(peer.fit(terms, hits).coef_[0], abs=1e-3)
    terms[:, 0] *= -1
    assert fit(terms, hits) == pytest.approx([0, *peer.fit(terms[:, 1:], hits).coef_[0]], abs=1e-3)


def test_curves_recover_known_probabilities():
    rng, size = np.random.default_rng(0), 20_000
    score, kind, leads = rng.normal(size=size), rng.integers(2, size=size), rng.random(size) < 0.5
    pairs = PairFeatures(
        100 * score, np.zeros(size), np.ones(size), kind, leads, np.ones(size, bool)
    )
    true = expit(2 * score - 1 + kind * leads)
    found = curves.Curves.fit(pairs, rng.random(size) < true).probabilities(pairs)
    assert np.abs(found - true).mean() < 0.015


def test_probabilities_hold_on_new_rows_and_the_error_is_scikit_learns():
    ranking = calibrated().top_k(TEST.X)
    hits, errors = hit_matrix(TEST.Y, ranking.labels), calibrated().reliability(TEST.X, TEST.Y)
    in_tail = np.isin(ranking.labels, calibrated().tail_labels_)
    assert list(errors) == ["head", "tail"]
    for error, own in zip(errors.values(), (~in_tail, in_tail), strict=True):
        true, given = calibration_curve(hits[own], ranking.scores[own], n_bins=10)
        sizes = np.histogram(ranking.scores[own], 10, (0, 1))[0]
        assert error == pytest.approx(np.average(abs(true - given), weights=sizes[sizes > 0]))
        assert error < 0.03


def test_the_error_by_chance_is_that_of_drawn_truths():
    rng = np.random.default_rng(0)
    given = rng.beta(1, 3, (150, 5))
    drawn = [judged(given, rng.random(given.shape) < given).bins()["head"] for _ in range(300)]
    assert drawn[0].by_chance == pytest.approx(np.mean([x.error for x in drawn]), rel=0.06)


def test_a_probability_depends_on_neither_k_nor_the_other_labels_nor_the_other_rows():
    whole = calibrated().top_k(TEST.X[:50], 30)
    by_label = np.take_along_axis(whole.scores, np.argsort(whole.labels), 1)
    for k, labels in ((1, None), (5, "tail"), (8, "head"), (2, [3, 20])):
        some = calibrated().top_k(TEST.X[10:50], k, labels)
        assert some.scores == pytest.approx(np.take_along_axis(by_label[10:], some.labels, 1))
    best = [calibrated().top_k(TEST.X, k).labels[:, 0] for k in (1, 5)]
    np.testing.assert_array_equal(*best)


@each_case
def test_every_method_keeps_its_labels_and_its_calibration(case, tmp_path):
    data, model = case.data(rows=100), case.new(**SMALL.get(case.name, {}))
    model.set_params(**{key: x[0] for key, x in model.listed_settings().items()})
    model.fit(data.train, data.train.Y, schema=data.schema, calibrate=True).save(tmp_path / "m")
    plain = copy.copy(model)
    plain.calibration_ = None
    found, own = model.top_k(data.test), plain.top_k(data.test)
    np.testing.assert_array_equal(np.sort(found.labels), np.sort(own.labels))
    np.testing.assert_array_equal(found.scored, own.scored)
    given = found.scores.clip(0)
    assert found.probabilities and given.max() < 1 and np.all(np.diff(given) <= 0)
    loaded = tailwise.load_model(tmp_path / "m")
    assert loaded.top_k(data.test).scores == pytest.approx(found.scores, abs=1e-3)
    assert loaded.reliability() == model.reliability()


def test_each_row_is_scored_by_a_model_that_lacks_it_and_its_own_words():
    size, scored = 60, []

    class Noting(tailwise.BR):
        def _tasks(self, train):
            self.fitted_on = list(train.texts)
            return super()._tasks(train)

        def score_blocks(self, test, labels):
            assert sorted([*self.fitted_on, *test.texts]) == sorted(texts)
            assert test.X.indices.max() < 3
            scored.extend(test.texts)
            return super().score_blocks(test, labels)

    Y, texts = np.eye(3)[np.arange(size) % 3], [f"row{at}" for at in range(size)]
    rows = Rows(as_features(np.hstack([Y, np.eye(size)])), as_labels(Y), texts=texts)
    Noting().fit(rows, Y, schema=Schema(text=True), calibrate=True)
    assert sorted(scored) == sorted(texts)


@pytest.mark.parametrize(("rows", "sizes"), [(52, [11, 11, 10, 10, 10]), (25_000, [5000] * 2)])
def test_large_data_needs_fewer_fits(rows, sizes):
    X = as_features(np.arange(1, rows + 1)[:, None])
    assert list(map(len, fitting.validation_folds(Rows(X, X[:, :0])))) == sizes


def test_wilsons_bound_is_scipys():
    bound = stats.binomtest(17, 20).proportion_ci(0.95, "wilson")
    assert [wilson(17 / 20, 20, z) for z in (-1.96, 1.96)] == pytest.approx(bound, abs=1e-4)


def threshold(rows, precision, k):
    curve = rows.curve(k)
    return curve.at(curve.choose(precision))


def test_a_threshold_by_hand():
    # 100 of 100 at 0.9, then 80 of 100 at 0.6, then none. The lower bounds are .974, .860 and .553.
    rows = judged([[0.9, 0.6, 0.1]] * 100, [[1, 1, 0]] * 80 + [[1, 0, 0]] * 20, n_true=200)
    assert threshold(rows, 0.85, 5) == pytest.approx((0.6, 0.9, 0.9))
    assert threshold(rows, 0.87, 5) == pytest.approx((0.9, 1, 0.5))
    assert threshold(rows, 0.5, 5) == pytest.approx((0.1, 0.6, 0.9))
    assert threshold(rows, 0.5, 1) == pytest.approx((0.9, 1, 0.5))
    with pytest.raises(TailwiseError, match=r"No threshold .* 0\.98.* 100 rows .* is 0\.97"):
        threshold(rows, 0.98, 5)


def test_one_lucky_hit_gives_no_threshold():
    with pytest.raises(TailwiseError, match="No threshold"):
        threshold(judged([[0.9], [0.2], [0.2]], [[1], [0], [0]]), 0.5, 5)


@pytest.mark.parametrize(("k", "labels"), [(5, None), (2, "tail"), (10, "head")])
def test_a_threshold_holds_on_new_rows(k, labels):
    chosen, ranking = (
        calibrated().threshold_for(0.8, k, labels),
        calibrated().top_k(TEST.X, k, labels),
    )
    kept = hit_matrix(TEST.Y, ranking.labels)[ranking.scores >= chosen.threshold]
    # For the tail, about 400 labels are kept on each side, which gives a standard error of 0.03.
    assert kept.mean() == pytest.approx(0.81, abs=0.07)
    assert kept.sum() / TEST.Y[:, ranking.label_set].sum() == pytest.approx(chosen.recall, abs=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.threshold_for(80), "below 1"),
        (lambda model: model.threshold_for(0.8, k=11), "up to 10"),
        (lambda model: model.threshold_for(0.8, labels=[1, 2]), "head, tail or unseen"),
        (lambda model: model.reliability(TEST.X), "both"),
        (lambda model: model.reliability(TEST.X, TEST.Y[:, :9]), "model's 30 labels"),
        (lambda model: model.reliability(TEST.X[:1], [["a"]]), "model's 30 labels"),
        (lambda model: model.reliability(plot="plot.txt"), "must end in"),
        (lambda model: model.set_params(tail_fraction=0.2).top_k(TEST.X), "another tail_fraction"),
        (lambda model: model.fit(TEST.X, TEST.Y).threshold_for(0.8), "not calibrated"),
        (lambda model: model.fit(TEST.X[:49], TEST.Y[:49], calibrate=True), "at least 50"),
        (lambda model: model.fit(np.eye(60), np.eye(60), calibrate=True), "too few true labels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(TailwiseError, match=message):
        call(copy.copy(calibrated()))


def test_the_truth_may_be_lists_or_a_frame_in_any_order():
    names, Y = [f"L{at}" for at in range(30)], TEST.Y.toarray()
    model = copy.copy(calibrated())
    model.columns_ = replace(model.columns_, schema=Schema(label_names=names))
    frame, expected = pd.DataFrame(Y, columns=names), model.reliability(TEST.X, Y)
    lists = [[*np.array(names)[row > 0].tolist(), "new"] for row in Y]
    assert model.reliability(TEST.X, frame[names[::-1]]) == expected
    assert model.reliability(TEST.X, lists) == expected
    assert model.reliability(TEST.X, np.hstack([Y, Y[:, :1]])) == expected
    with pytest.raises(TailwiseError, match="labels"):
        model.reliability(TEST.X, frame.rename(columns=str.lower))


def test_new_labels_need_a_calibration_that_met_labels_without_rows():
    data = named_data()
    model = tailwise.BM25().fit(data.train, data.train.Y, schema=data.schema, calibrate=True)
    (found,) = model.add_labels({"new": "zebra"}).suggest("zebra")
    assert found.label == "new" and 0 < found.score < 1
    Y, names = sparse.csr_array(data.train.Y[:, :-2]), data.schema.label_texts[:-2]
    schema = replace(data.schema, label_texts=names, label_descriptions=None)
    with pytest.raises(TailwiseError, match="no probabilities for one"):
        model.fit(data.train, Y, schema=schema, calibrate=True).add_labels({"new": "zebra"})


@pytest.mark.parametrize(
    "damage",
    [
        {"knots": np.zeros(3)},
        {"coefficients": np.zeros((6, 2))},
        {"sets": ["tail"]},
        {"all.hits": np.zeros((1, 1), bool)},
        {"all.true_counts": 0},
    ],
)
def test_a_damaged_calibration_is_refused(damage, tmp_path):
    calibrated().save(tmp_path / "m")
    whole = Store(tmp_path / "m", "model")
    with write_store(tmp_path / "m", "model", whole.meta) as store:
        for name in whole.groups:
            store.add(name, whole.read(name) | (damage if name == "calibration" else {}))
    with pytest.raises(TailwiseError, match="damaged"):
        tailwise.load_model(tmp_path / "m")
