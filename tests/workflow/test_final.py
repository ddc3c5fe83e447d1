"""The target `final`: who wins, what it is fitted on, and that no model is lost."""

import json

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise.cli import main
from tailwise.model_selection.validation import validation_split
from tests.workflow.support import planned, read_csv, run, write_text_data

pytestmark = pytest.mark.workflow
MODEL, CHOICE = "results/study/final/mine.model", "results/study/final/mine.csv"
CONFIG = """
data:
  mine: {train: train.csv, test: test.csv, tail_at_most: 10}
methods: [centroid, br, tail]
variants: {timid: {br: {C: 0.0001}}}
plugins: {other: {class: sklearn.linear_model.RidgeClassifier}}
seeds: [0]
experiments: [equal-terms]
equal_terms: {trials: 3, methods: [centroid, br, tail]}
final: {metric: P@3}
"""


def rows(path):
    return pd.read_csv(path, keep_default_na=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    write_text_data(folder := tmp_path_factory.mktemp("final"))
    (folder / "tailwise.yaml").write_text(CONFIG)
    return folder, run(folder, MODEL)


def test_the_winner_has_the_best_validation_score_of_those_that_can_win(study):
    folder, printed = study
    lines = read_csv(folder / CHOICE)
    assert {(x["method"], x["variant"]) for x in lines} == {
        ("centroid", "equal-terms"),
        ("br", "equal-terms"),
        ("br", "timid"),
    }
    data = tailwise.read_dataset(folder / "train.csv", folder / "test.csv")
    train, held_out = validation_split(data.train, data.schema)
    for line in lines:
        settings = json.loads(line["settings"]) or {"C": 0.0001}
        model = {"br": tailwise.BR, "centroid": tailwise.Centroid}[line["method"]](**settings)
        ranking = model.fit(train, train.Y, schema=data.schema).top_k(held_out)
        expected = tailwise.evaluate(held_out.Y, ranking)["P@3"]
        assert float(line["percent"]) == pytest.approx(expected, abs=1e-4)
    assert lines[0] == max(lines, key=lambda line: float(line["percent"]))
    assert tailwise.load_model(folder / MODEL).name == lines[0]["method"]
    assert "other could not win" in printed
    assert not (folder / "results" / "study" / "report.html").exists()


def test_it_is_the_model_that_fit_makes_of_all_rows(study, tmp_path):
    folder, (winner, *_) = study[0], read_csv(study[0] / CHOICE)
    everything = pd.concat([rows(folder / "train.csv"), rows(folder / "test.csv")])
    everything.to_csv(tmp_path / "all.csv", index=False)
    settings = [f"{key}={value}" for key, value in json.loads(winner["settings"]).items()]
    files = ["--train", f"{tmp_path}/all.csv", "--model", f"{tmp_path}/model"]
    flags = ["--calibrate", "--tail-at-most", "10", "--set", *settings]
    assert not main(["fit", winner["method"], *files, *flags])
    final, expected = tailwise.load_model(folder / MODEL), tailwise.load_model(tmp_path / "model")
    assert final.schema_.feature_names == expected.schema_.feature_names
    for found, wanted in zip(
        *(x.suggest(everything["text"][:50]) for x in (final, expected)), strict=True
    ):
        assert [x.label for x in found] == [x.label for x in wanted]
        np.testing.assert_allclose([x.score for x in found], [x.score for x in wanted], atol=1e-3)


def test_the_studys_test_rows_cannot_flatter_it(study, capsys):
    folder = study[0]
    assert main(["evaluate", "--model", f"{folder}/{MODEL}", "--test", f"{folder}/test.csv"]) == 1
    assert "fitted on all of its rows" in capsys.readouterr().err


def test_another_metric_fits_no_candidate_again(study):
    assert set(planned(study[0], MODEL, "--config", "final={metric: F1@2}")) == {("fit_final", "")}


def test_test_labels_change_no_choice_and_the_earlier_model_is_kept(study):
    folder = study[0]
    before, choice = (folder / MODEL).read_bytes(), (folder / CHOICE).read_text()
    test = rows(folder / "test.csv")
    test.assign(labels=np.roll(test["labels"], 1)).to_csv(folder / "test.csv", index=False)
    run(folder, "results/study/metrics.csv")
    assert (folder / MODEL).read_bytes() == before
    printed = run(folder, "final")
    assert (folder / CHOICE).read_text() == choice
    assert (folder / "results/study/kept/final/mine.model").read_bytes() == before
    assert (folder / MODEL).read_bytes() != before
    assert f"Final model: {folder / MODEL}" in printed
    assert "Nothing to be done" in run(folder, "final")


def test_on_the_tail_a_method_for_the_tail_may_win(study):
    run(study[0], MODEL, "--config", "final={labels: tail, methods: [tail], calibrate: false}")
    assert tailwise.load_model(study[0] / MODEL).name == "tail"


def test_a_final_model_that_no_method_can_be_stops_the_run_before_any_job(study):
    printed = run(study[0], "final", "--config", "final={methods: [tail]}", fails=True)
    assert "No method can be the final model of mine" in printed
    assert (study[0] / MODEL).exists()
