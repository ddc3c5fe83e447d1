"""Prediction rules and thresholds for a model in service."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, precision_score, recall_score

import tailwise
from tailwise import TailwiseError
from tailwise.base.assessment import training_rows
from tailwise.base.calibration.judged import Judged
from tailwise.base.columns import Batch
from tailwise.base.rules import RULES
from tailwise.base.suggestions import Request, suggested_ranking
from tailwise.metrics.thresholds import PrecisionRecallCurve
from tailwise.utils.csr import Csr
from tests.support import named_data, real_data

DATA = named_data()
TEXTS, TRUTH = list(DATA.test.texts), DATA.test.Y.toarray()


@functools.cache
def fitted(calibrate=True):
    return tailwise.BR(tail_fraction=0.5).fit(DATA, calibrate=calibrate)


def matrix(suggestions):
    chosen = np.zeros(TRUTH.shape)
    for row, found in enumerate(suggestions):
        chosen[row, [int(each.label) for each in found]] = 1
    return chosen


def test_the_propensity_rule_chooses_what_plug_in_does():
    model, propensities = fitted(), tailwise.JPV().fit(DATA.train.Y).propensities_
    expected = tailwise.plug_in(model.top_k(TEXTS, 100), propensities).labels[:, :3]
    found = model.suggest(TEXTS, 3, rule="propensity")
    assert found != model.suggest(TEXTS, 3)
    for labels, row in zip(expected, found, strict=True):
        assert not row or {int(each.label) for each in row} == set(labels)


@pytest.mark.parametrize("rule", ["macro-f", "coverage"])
def test_the_other_rules_against_a_plain_version(rule):
    model, counts = fitted(), DATA.train.label_counts

    def gain(suggestion):
        count = counts[int(suggestion.label)]
        cost = 0.2 * count / (count + 10) if rule == "macro-f" else 0
        return (suggestion.score - cost) / (count + 5)

    for text in TEXTS[:40]:
        candidates = [each for each in model.suggest(text, 100, threshold=0.01) if gain(each) > 0]
        chosen = sorted(candidates, key=gain, reverse=True)[:3]
        expected = [each for each in candidates if each in chosen]
        assert model.suggest(text, 3, threshold=0.01, rule=rule) == expected


@pytest.mark.parametrize("rule", RULES)
def test_a_text_gets_the_same_labels_alone_in_a_batch_and_explained(rule):
    together = fitted().suggest(TEXTS[:30], rule=rule)
    assert [fitted().suggest(text, rule=rule) for text in TEXTS[:30]] == together
    explained = fitted().explain(TEXTS[:30], rule=rule)
    assert [[each[:3] for each in row] for row in explained] == together
    assert fitted().suggest("", rule=rule) == []


def test_a_rule_needs_probabilities_and_its_name():
    with pytest.raises(TailwiseError, match=r"needs probabilities.*calibrate"):
        fitted(calibrate=False).suggest("w1", rule="coverage")
    with pytest.raises(TailwiseError, match="Did you mean 'macro-f'"):
        fitted().suggest("w1", rule="macro-f1")


def test_each_rule_raises_its_metric_on_real_rows():
    data = tailwise.read_dataset(*(real_data(f"cve/{x}.txt") for x in ("train", "test")))
    model = tailwise.BR().fit(data, calibrate=True)
    propensities = tailwise.JPV().fit(data.train.Y).propensities_

    def metrics(rule):
        ranking = suggested_ranking(model, Batch.of(data.test), Request(rule=rule))
        return tailwise.evaluate(data.test.Y, ranking, propensities, 5)

    plain = metrics(None)
    for rule, aim in zip(RULES, ("PSP@5", "macro-F1@5", "coverage@5"), strict=True):
        assert metrics(rule)[aim] > plain[aim], rule


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_is_scikit_learns_at_every_threshold(seed):
    rng = np.random.default_rng(seed)
    scores = -np.sort(-rng.choice([-np.inf, -1, 0, 0.5, 1, 2], (30, 4)))
    truth = rng.random((30, 6)) < 0.3
    curve = PrecisionRecallCurve.of(scores, truth[:, :4], truth.sum(axis=1))
    assert curve.thresholds.tolist() == [2, 1, 0.5, 0, -1]
    for at, threshold in enumerate(curve.thresholds):
        chosen = np.pad(scores >= threshold, [(0, 0), (0, 2)])
        assert curve.f1[at] == pytest.approx(
            f1_score(truth, chosen, average="samples", zero_division=0)
        )
        assert curve.precision[at] == pytest.approx(precision_score(truth, chosen, average="micro"))
        assert curve.recall[at] == pytest.approx(recall_score(truth, chosen, average="micro"))


@pytest.mark.parametrize("calibrate", [False, True])
def test_the_threshold_with_the_best_f1_on_given_rows(calibrate):
    model = fitted(calibrate)
    chosen = model.threshold_for(k=3, X=DATA.test, y=DATA.test.Y)

    def suggested(threshold):
        return matrix(model.suggest(TEXTS, 3, threshold=threshold))

    def f1(threshold):
        return f1_score(TRUTH, suggested(threshold), average="samples", zero_division=0)

    scores = sorted(x.score for row in model.suggest(TEXTS, 3) for x in row)
    assert f1(chosen.threshold) >= max(map(f1, scores[::12])) - 1e-9
    found = suggested(chosen.threshold)
    assert chosen.precision == pytest.approx(precision_score(TRUTH, found, average="micro"))
    assert chosen.recall == pytest.approx(recall_score(TRUTH, found, average="micro"))


def test_the_validation_rows_best_f1_helps_on_new_rows():
    def f1(threshold):
        found = matrix(fitted().suggest(TEXTS, threshold=threshold))
        return f1_score(TRUTH, found, average="samples", zero_division=0)

    assert f1(fitted().threshold_for().threshold) > f1(None) + 0.1


def test_an_earlier_calibration_has_no_best_f1_but_says_what_to_do():
    judged = Judged(np.float32([[0.9]]), np.array([[True]]), np.zeros((1, 1), np.int8), 1)
    with pytest.raises(TailwiseError, match="Give labelled rows, or fit it again"):
        judged.curve(1).choose(None)


def test_no_threshold_is_chosen_on_the_training_rows():
    with pytest.raises(TailwiseError, match="fitted on 300 of these 300 rows"):
        fitted().threshold_for(0.8, X=DATA.train, y=DATA.train.Y)


def test_training_rows_are_found_among_new_ones_but_copies_by_chance_are_not():
    mixed = Batch(Csr.of(sparse.vstack([DATA.test.X, DATA.train.X[:20]], format="csr")))
    assert training_rows(fitted(), mixed)[-20:].all()
    assert training_rows(fitted(), mixed)[:-20].sum() <= 2
    assert not training_rows(fitted(), Batch.of(DATA.test)).any()
    # Where every training row has copies, new rows are expected to be copies too.
    twice = DATA.train.take(np.arange(600) % 300)
    model = tailwise.BR().fit(replace(DATA, train=twice))
    assert not training_rows(model, mixed).any()


def test_a_new_text_is_no_training_row_though_its_known_words_are_those_of_one():
    def marked(texts):
        return training_rows(fitted(), fitted().columns_.batch_of(texts))

    old = [text for text in DATA.train.texts[:50] if text]
    assert not marked([f"{text} unheard" for text in old]).any()
    assert marked([f"{text.upper()}!".replace(" ", ",  ") for text in old]).all()


def test_new_rows_whose_features_were_cut_to_the_training_words_all_count():
    data = tailwise.read_dataset(*(real_data(f"wordnet/{x}.txt.gz") for x in ("train", "test")))
    model = tailwise.KNN().fit(data)
    assert not training_rows(model, Batch.of(data.test)).any()
    mixed = sparse.vstack([data.test.X, data.train.X[:1000]], format="csr")
    assert training_rows(model, Batch(Csr.of(mixed)))[-1000:].mean() > 0.99
