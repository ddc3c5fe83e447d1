import numpy as np
import pytest
from scipy import sparse

from tailwise.data import catalogue
from tailwise.data.ratings import Ratings, simulate_ratings
from tailwise.errors import TailwiseError
from tailwise.pipeline.jobs.preparing import prepare_listed
from tailwise.pipeline.jobs.propensities import apply_rules, fit_propensities
from tailwise.pipeline.propensity_settings import checked_propensities, propensity_files
from tailwise.pipeline.records import read_record, write_record
from tailwise.pipeline.vectors import read_vector
from tailwise.propensity import JPV, PowerLaw
from tailwise.ranking import load_rankings, save_rankings
from tailwise.ranking.top import rank_scores
from tests.support import toy_data


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_data().save("toy.data")
    return tmp_path


def fitted(**given):
    setting = checked_propensities(given, 0.55, 1.5)
    fit_propensities("toy.data", "amazon-mine", setting, "vector.json", "lines")
    return read_vector("vector.json")


def test_constants_are_recorded_and_not_guessed_from_the_name(here):
    propensities, name = fitted()
    assert name == "jpv(a=0.55 b=1.5)"
    assert np.array_equal(propensities, JPV().fit(toy_data().train.Y).propensities_)
    assert propensities[-1] > 0  # This label has no training row.
    assert fitted(a=0.6, b=2.6)[1] == "jpv(a=0.6 b=2.6)"
    recorded = {line["quantity"]: line["value"] for line in read_record("lines")["propensities"]}
    assert (recorded["a"], recorded["b"], recorded["rows"]) == (0.6, 2.6, 300)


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


def test_a_rule_ranks_every_label_set_again(here):
    propensities, _ = fitted()
    truth = toy_data().test.Y
    scores = (truth.toarray() + 2 * np.random.default_rng(0).random(truth.shape)) / 3
    tail = rank_scores(scores, labels=np.arange(20, 30), probabilities=True)
    save_rankings("both", {"all": rank_scores(scores, probabilities=True), "tail": tail}, {})
    apply_rules("both", "vector.json", {"psp": "tailwise.experiments.rules:for_psp"}, 5, 1, "ruled")
    ruled, _ = load_rankings("ruled")
    assert set(ruled) == {"psp/all", "psp/tail"}
    assert np.array_equal(ruled["psp/all"].labels[:, 0], (scores / propensities).argmax(axis=1))


@pytest.mark.parametrize(("base", "separator"), [(1, "\t"), (0, ",")])
def test_yahoo_is_prepared_alike_from_both_layouts(here, base, separator):
    ratings = simulate_ratings(users=400, items=40)
    (here / "yahoo-r3").mkdir()
    for name, part in {"train": ratings.chosen.tocoo(), "test": ratings.random.tocoo()}.items():
        table = np.column_stack([part.row + base, part.col + base, part.data])
        file = here / "yahoo-r3" / f"ydata-ymusic-rating-study-v1_0-{name}.txt"
        np.savetxt(file, table, "%d", separator)
    found, sources = "results/paper/work/yahoo-r3/found", {"mirror": here, "addresses": []}
    write_record(found, catalogue.fetch("yahoo-r3", "default", here, "unused"))
    prepare_listed("yahoo-r3", "default", found, sources, "data", "summary", None, {})
    prepared = Ratings.load("data")
    for ours, theirs in ((prepared.chosen, ratings.chosen), (prepared.random, ratings.random)):
        np.testing.assert_array_equal(sparse.find(ours), sparse.find(theirs))
