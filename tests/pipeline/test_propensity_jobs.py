import csv

import numpy as np
import pytest
from scipy import sparse

from tailwise._files import write_json
from tailwise.data import catalogue
from tailwise.data.dataset import Dataset, Rows, as_labels
from tailwise.data.ratings import simulate_ratings
from tailwise.errors import TailwiseError
from tailwise.metrics import evaluate
from tailwise.pipeline.propensities import apply_rules, fit_propensities, load_propensities
from tailwise.pipeline.propensity_experiments import (
    run_controlled,
    run_missing_labels,
    sweep_propensities,
)
from tailwise.pipeline.propensity_settings import checked_propensities, propensity_files
from tailwise.propensity import JPV, PowerLaw, Richards
from tailwise.ranking import load_rankings, rank_scores, save_rankings
from tests.support import toy_data


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_data().save("toy.data")
    return tmp_path


def fitted(**given):
    setting = checked_propensities(given, 0.55, 1.5)
    fit_propensities("toy.data", "amazon-mine", setting, "vector.json", "table.csv")
    return load_propensities("vector.json")


def lines(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_constants_are_recorded_and_not_guessed_from_the_name(here):
    propensities, name = fitted()
    assert name == "jpv(a=0.55 b=1.5)"
    assert np.array_equal(propensities, JPV().fit(toy_data().train.Y).propensities_)
    assert propensities[-1] > 0  # This label has no training row.
    assert fitted(a=0.6, b=2.6)[1] == "jpv(a=0.6 b=2.6)"
    recorded = {line["quantity"]: line["value"] for line in lines(here / "table.csv")}
    assert (recorded["a"], recorded["b"], recorded["rows"]) == ("0.6", "2.6", "300")


def test_a_model_is_fitted_to_the_users_controlled_sample(here):
    sample = toy_data(seed=1).test.Y
    text = "".join(f"{','.join(map(str, np.flatnonzero(row)))} 0:1\n" for row in sample.toarray())
    (here / "sample.txt").write_text(text + "31 0:1\n")  # With a label that training never saw.
    propensities, name = fitted(
        model="power-law", controlled="sample.txt", controlled_propensity=0.3
    )
    padded = sparse.vstack([sample, sparse.csr_array((1, 30))])
    assert propensities == pytest.approx(
        PowerLaw().fit(toy_data().train.Y, padded, 0.3).propensities_
    )
    assert name.startswith("power-law(beta=")


def test_the_users_vector_and_joint_learning(here):
    (here / "mine.txt").write_text("4\n" * 30)
    propensities, name = fitted(file="mine.txt", inverse=True)
    assert (set(propensities), name) == ({0.25}, "file(mine.txt)")
    assert propensity_files(checked_propensities({"file": "mine.txt"}, 1, 1)) == ["mine.txt"]
    assert fitted(model="pejl-alternating", start=0.5)[1].startswith("pejl-alternating(start=0.5 ")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "powerlaw"}, "Did you mean 'power-law'"),
        ({"A": 0.5}, "Valid names: a, b, model"),
        ({"a": "high"}, "a ≥ 0"),
        ({"file": "p.txt", "a": 0.5}, "model file: 'a'"),
        ({"file": "p.txt", "inverse": "perhaps"}, "true or false"),
        ({"model": "direct", "controlled": "s.txt"}, "needs the key `controlled_propensity`"),
        ({"model": "direct", "controlled": "s.txt", "controlled_propensity": 5}, "at most 1"),
    ],
)
def test_bad_settings_are_refused_before_any_job(given, message):
    with pytest.raises(TailwiseError, match=message):
        checked_propensities(given, 0.55, 1.5)


def test_rules_and_the_sweep_read_ranking_files(here):
    propensities, _ = fitted()
    truth = toy_data().test.Y
    scores = (truth.toarray() + 2 * np.random.default_rng(0).random(truth.shape)) / 3
    tail = rank_scores(scores, labels=np.arange(20, 30), probabilities=True)
    both = {"all": rank_scores(scores, probabilities=True), "tail": tail}
    save_rankings("both", both, {})
    save_rankings("margins", {"tail": rank_scores(scores)}, {})

    apply_rules("both", "vector.json", 5, 1, "ruled")
    ruled, _ = load_rankings("ruled")
    assert set(ruled) == {f"{r}/{s}" for r in ("plug-in", "macro-f", "coverage") for s in both}
    assert np.array_equal(ruled["plug-in/all"].labels[:, 0], (scores / propensities).argmax(axis=1))
    with pytest.raises(TailwiseError, match="margins: Prediction rules need probabilities"):
        apply_rules("margins", "vector.json", 5, 1, "ruled")

    sweep_propensities("toy.data", "toy", ["a", "b"], ["both", "margins"], 0, "m.csv", "p.csv")
    found = {
        (x["method"], x["propensity"], x["metric"]): x["percent"] for x in lines(here / "m.csv")
    }
    expected = evaluate(truth, both["all"], JPV(0.6, 2.6).fit(toy_data().train.Y).propensities_)
    for metric in ("PSP@5", "PSP@1-unnormalised"):
        assert float(found["a", "jpv(a=0.6 b=2.6)", metric]) == pytest.approx(
            expected[metric], 1e-5
        )
    assert {key[0] for key in found} == {"a"}


def test_yahoo_gives_the_same_results_in_both_layouts(here, monkeypatch):
    monkeypatch.setattr(Richards, "_starts", lambda self, top: [(0, 0.2, 1, 1, 3 / top, 1)])
    ratings = simulate_ratings(users=400, items=40)
    names = "ydata-ymusic-rating-study-v1_0-train.txt", "ydata-ymusic-rating-study-v1_0-test.txt"
    for mirror, base, separator in (("tabs", 1, "\t"), ("commas", 0, ",")):
        (here / mirror / "yahoo-r3").mkdir(parents=True)
        for name, part in zip(names, (ratings.chosen.tocoo(), ratings.random.tocoo()), strict=True):
            table = np.column_stack([part.row + base, part.col + base, part.data])
            np.savetxt(here / mirror / "yahoo-r3" / name, table, "%d", separator)
        write_json("record", {"files": catalogue.fetch("yahoo-r3", "default", mirror, "unused")})
        run_controlled("yahoo-r3", "record", [3], {"repeats": 25}, f"{mirror}.csv", "p.csv")
    assert lines(here / "tabs.csv") == lines(here / "commas.csv")
    assert len({line["method"] for line in lines(here / "tabs.csv")}) == 9


def test_data_too_large_for_the_learner_is_reported_as_not_run(here):
    rows = Rows(*[as_labels(sparse.eye_array(5, 20_000))] * 2)
    Dataset(rows, rows).save("wide.data")
    run_missing_labels("wide.data", "wide", [0, 1], {}, "m.csv", "p.csv")
    (line,) = lines(here / "m.csv")
    assert line["metric"] == "not-run" and "over their limit" in line["note"]
