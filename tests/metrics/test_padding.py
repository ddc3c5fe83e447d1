"""A label that was not suggested earns nothing, wherever hits are counted."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import tailwise
from tailwise.cli import main
from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.metrics import Judge
from tailwise.model_selection.validation import validation_score
from tailwise.report.entrants import Role
from tailwise.report.labels.counting import WHOSE, LabelCounter

TRUTH = as_labels(np.array([[1, 0, 1], [1, 1, 0], [0, 0, 1]]))
#: One right suggestion with a negative score, no suggestion, and a wrong one with the score 0.
SCORES = sparse.csr_array(([-2.0, 0.0], [2, 1], [0, 1, 1, 2]), (3, 3))
#: The same from a method that gives 0 to the labels that it knows nothing of.
VOTES = replace(tailwise.rank_scores([[0, 0, 3], [0, 0, 0], [0, 1, 0]]), floor=0.0)


@pytest.mark.parametrize("ranking", [tailwise.rank_scores(SCORES), VOTES])
def test_only_suggestions_count(ranking):
    assert ranking.suggested.tolist() == [[2, -1, -1], [-1, -1, -1], [1, -1, -1]]
    metrics = tailwise.evaluate(TRUTH, ranking, ks=(1, 3))
    names = "P@1", "P@3", "recall@3-micro", "coverage@3", "macro-F1@3", "short-rankings@1"
    expected = [1 / 3, 1 / 9, 1 / 5, 1 / 3, 2 / 9, 1 / 3]
    assert [metrics[name] / 100 for name in names] == pytest.approx(expected)
    assert tailwise.evaluate(TRUTH, ranking, ks=1, labels=[0, 1])["P@1"] == 0
    assert Judge(TRUTH, [0, 1, 2]).hits(ranking).gains.sum(axis=1).tolist() == [1, 0, 0]
    assert validation_score(TRUTH, ranking) == pytest.approx((1 / 3 + 1 / 9 + 1 / 15) / 3)


def test_results_by_label():
    rows = Rows(as_features(np.eye(3)), TRUTH)
    counter = LabelCounter(Dataset(rows, rows), 3, 1.0)
    counter.add(dict.fromkeys(WHOSE) | {"role": Role.METHOD}, VOTES)
    (found,) = counter.record("toy")["results"]
    assert (found["suggested"].tolist(), found["hits"].tolist()) == ([0, 1, 1], [0, 0, 1])
    hit, missed, wrong = (each.T.tolist() for each in found["samples"])
    assert (hit, missed, wrong) == ([[2, 1]], [[0, 1], [0, 2], [1, 2], [2, 3]], [[1, 3]])


def test_the_scorer_for_searches():
    model = tailwise.KNN(tail_fraction=0.5).fit(np.eye(4)[:3], [[1, 1], [0, 1], [0, 1]])
    like_the_first, like_none = np.eye(4)[[0]], np.eye(4)[[3]]
    assert tailwise.tail_scorer(1)(model, like_the_first, np.array([[1, 0]])) == 1
    assert tailwise.tail_scorer(1)(model, like_none, np.array([[1, 0]])) == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_labels_changes_no_metric_of_short_rankings(seed):
    rng = np.random.default_rng(seed)
    truth, propensities = rng.random((40, 12)) < 0.3, rng.uniform(0.1, 1, 12)
    scores = np.where(rng.random(truth.shape) < 0.2, rng.random(truth.shape), -np.inf)

    def metrics(order):
        ranking = tailwise.rank_scores(scores[:, order], probabilities=True)
        rankings = [
            ranking,
            tailwise.plug_in(ranking, propensities[order]),
            tailwise.optimise_macro_f(ranking, 2),
            tailwise.optimise_coverage(ranking, 2),
        ]
        return [tailwise.evaluate(truth[:, order], x, propensities[order]) for x in rankings]

    for found, expected in zip(metrics(rng.permutation(12)), metrics(np.arange(12)), strict=True):
        assert found == pytest.approx(expected)


def test_a_file_of_empty_answers_scores_nothing(tmp_path, capsys):
    truth, answers = tmp_path / "truth.csv", tmp_path / "answers.jsonl"
    truth.write_text("text,labels\nRye loaf,bread\nPlum tart,cake|fruit\nSeeded roll,bread\n")
    answers.write_text('{"labels": []}\n' * 3)
    files = ["--train", str(truth), "--test", str(truth), "--predictions", str(answers)]
    assert main(["evaluate", *files, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found[name] for name in ("P@1", "P@5", "coverage@5", "macro-F1@5")] == [0, 0, 0, 0]
    assert found["short-rankings@1"] == 100
