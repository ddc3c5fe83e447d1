"""A plugin gets what a built-in method gets: the experiments, and text if it asks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import tailwise
from tailwise import TailwiseError
from tailwise.base.plugins import ClassPlugin as Plugin
from tailwise.pipeline.jobs.plugins import run_plugin
from tailwise.pipeline.jobs.searching import search_settings
from tailwise.ranking import load_rankings
from tests.pipeline.support import judged, of_rule, run_of
from tests.support import named_data, toy_data

#: A search with no file but the data.
ALONE = {
    "tail": None,
    "vectors": [],
    "environment": [],
    "trials": [],
    "tail_fraction": 0.5,
    "threads": 1,
}


class Overlap:
    """Counts the words that a row shares with a label's text."""

    def __init__(self, sign=1, layers=(1,)):
        self.sign = sign

    def fit(self, X, Y, label_texts, label_descriptions):
        pairs = zip(label_texts, label_descriptions, strict=True)
        self.words = [set(f"{name} {more}".split()) for name, more in pairs]

    def decision_function(self, X, texts):
        return self.sign * np.array([[len(x & set(y.split())) for x in self.words] for y in texts])


class TopOverlap(Overlap):
    def top_scores(self, X, k, labels, texts):
        return sparse.csr_array(self.decision_function(X, texts) + 1)


class Optional:
    def __init__(self, sign=1, layers=(1,)):
        self.sign = sign

    def fit(self, X, Y, texts=None, label_texts=None):
        self.given = texts, label_texts

    def decision_function(self, texts):  # The first argument is X, whatever its name.
        return texts[:, :30]


def run_with(dataset="eurlex-titles", plugin="Overlap", **config):
    plugins = {"mine": {"class": f"{__name__}.{plugin}"}}
    return run_of(dataset, **{"plugins": plugins, "methods": ["centroid"]} | config)


@pytest.mark.parametrize("plugin", ["Overlap", "TopOverlap"])
def test_text_reaches_it_and_labels_with_no_row_rank_last_but_in_their_own_sets(plugin, tmp_path):
    data, out = named_data(), tmp_path / "rankings"
    data.save(tmp_path / "data")
    sets = [(labels, 0.5, None) for labels in ("all", "vocabulary", "unseen")]
    source = {"plugin": {"class": f"{__name__}.{plugin}"}, "settings": {}, "features": "unit"}
    run_plugin(tmp_path / "data", None, [], [], sets, 31, 0, 1, out, **source)
    ranked = load_rankings(out)[0]

    words = [f"{data.schema.label_texts[x]} {data.schema.label_descriptions[x]}" for x in range(31)]
    has = np.array([[f"w{at}" in each.split() for at in range(120)] for each in words], int)
    shared = (data.test.X.toarray() > 0) @ has.T
    expected = np.argsort(-shared, axis=1, kind="stable")
    np.testing.assert_array_equal(ranked["vocabulary"].labels, expected)
    assert (expected[:, 0] == 30).any()
    without = [[*row[row < 29], 29, 30] for row in expected]
    np.testing.assert_array_equal(ranked["all"].labels, without)
    assert np.isfinite(ranked["unseen"].scores).all()


def test_an_argument_with_a_default_gets_text_only_where_there_is_some():
    plugin, named, bare = Plugin(f"{__name__}.Optional", {}), named_data(), toy_data()
    plugin.fit_rows(named.train, named.schema)
    given = plugin.fitted_.given
    assert given == (named.train.texts, named.schema.label_texts)
    plugin.fit_rows(bare.train, bare.schema)
    assert plugin.fitted_.given == (None, None)
    assert plugin.rank_rows(bare.test, {"all": np.arange(30)}, 2)["all"].labels.shape == (150, 2)
    with pytest.raises(TailwiseError, match=r"Overlap needs text, but the labels have no.*`data"):
        Plugin(f"{__name__}.Overlap", {}).fit_rows(bare.train, bare.schema)


@pytest.mark.parametrize(
    ("names", "reason"),
    [(False, "the labels have no text"), ("names", "the rows have no raw text")],
)
def test_it_is_left_out_where_the_text_that_it_needs_is_missing(names, reason, tmp_path):
    (tmp_path / "rows.txt").write_text("1 2 2\n0 1:1\n")
    run = run_with(
        "mine", data={"mine": {"train": str(tmp_path / "rows.txt"), "label_text": names}}
    )
    assert {method for method, *_ in judged(run.planned)} == {"centroid"}
    assert run.outline("mine").left_out.startswith(f"Left out mine: {reason}")


def test_it_is_judged_on_unseen_labels_if_it_reads_label_text():
    assert ("mine", "default", "unseen") in judged(run_with(experiments=["label-text"]).planned)


@pytest.mark.parametrize("labels", ["all", "tail"])
def test_a_list_is_chosen_from_as_for_a_built_in_method(labels, tmp_path):
    data, values = toy_data(), [1e-4, 1, 100, 0.01]
    replace(data, test=data.test.take(np.arange(1))).save(tmp_path / "data")
    ours = tailwise.BR(C=values, choose_on=labels, tail_fraction=0.5).fit(
        data.train.X, data.train.Y
    )
    given = {
        "plugin": {"class": "tailwise.BR"},
        "settings": {"features": "raw"},
        "features": "unit",
    }
    given |= {"data": tmp_path / "data", "labels": labels, "grid": [("C", values)]}
    found = search_settings(**ALONE, **given)
    assert found["chosen"] == ours.chosen_ != {"C": values[0]}


def test_tuning_and_equal_terms_reach_each_of_the_ten_splits():
    run = run_with(
        "bibtex",
        "Optional",
        experiments=["tuned", "equal-terms", "splits"],
        tuned={"mine": {"sign": [-1, 1], "layers": [[2, 3]], "choose_on": "tail"}},
        split_methods=["mine"],
        equal_terms={"split_methods": ["mine"]},
    )
    assert len(of_rule(run.planned, "prepare")) == 11
    assert {x for _, x, _ in judged(run.planned, "xc10")} == {"default", "tuned", "equal-terms"}
    searches = of_rule(run.planned, "search_settings", "xc10")
    (choice,) = (job.settings for job in searches if job.wildcards["search"] == "tuned")
    assert (choice["grid"], choice["labels"]) == ([("sign", [-1, 1])], "tail")
    assert choice["settings"] == {"sign": -1, "layers": [2, 3]}


def test_a_sweep_takes_lists_as_values_and_the_weighting_as_a_setting():
    swept = {"layers": [[1], [2, 3]], "features": ["raw"]}
    jobs = run_with(experiments=["sweeps"], sweeps={"mine": swept}).planned
    fits = {
        (str(x.settings["settings"]), x.settings["features"]) for x in of_rule(jobs, "run_plugin")
    }
    usual = dict(fits)["{'layers': [1]}"]
    assert fits == {
        ("{}", "raw"),
        *((x, usual) for x in ("{}", "{'layers': [1]}", "{'layers': [2, 3]}")),
    }
    assert ("mine", "layers=[2, 3]", "tail") in judged(jobs)


def test_a_dotted_setting_reaches_any_depth():
    inner = {"class": "sklearn.ensemble.BaggingClassifier"}
    given = {"estimator": inner, "estimator.estimator": {"class": "sklearn.svm.LinearSVC"}}
    plugin = Plugin("sklearn.multiclass.OneVsRestClassifier", given | {"estimator.estimator.C": 7})
    assert plugin.settings["estimator"]["settings"]["estimator"]["settings"] == {"C": 7}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tuned": {"mine": {"sign": []}}}, "sign has no value"),
        ({"tuned": {"mine": {"sign": [1], "choose_on": "head"}}}, "Unknown choose_on 'head'"),
        ({"tuned": {"mine": {"sing": [1, 2]}}}, "Did you mean 'sign'"),
        ({"tuned": {"mine": {"layers": [{"class": "a.B"}]}}}, "Cannot import a.B"),
        ({"sweeps": {"mine": {"features": ["tf"]}}}, "Unknown weighting 'tf'"),
        ({"sweeps": {"br": {"C": [[1, 2]]}}}, "single values"),
    ],
)
def test_bad_terms_are_refused_before_any_job(config, message):
    with pytest.raises(TailwiseError, match=message):
        run_with(**config)
