"""Trials that share work score as plain fits do, and the search sees training rows alone."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tailwise
from tailwise import TailwiseError
from tailwise.base.plugins.classes import ClassPlugin
from tailwise.base.registry import make_method, method_class
from tailwise.data.dataset import Rows
from tailwise.data.weighting import WEIGHTINGS
from tailwise.experiments.contract import Search
from tailwise.model_selection.search import search
from tailwise.model_selection.strategies import local_search
from tailwise.model_selection.validation import Validation, validation_split
from tailwise.pipeline.jobs.searching import search_settings, try_settings
from tailwise.pipeline.records import write_record
from tailwise.pipeline.searches import search_terms
from tests.methods.cases import CASES, Case, each_case
from tests.support import toy_data

DATA, FRACTION = toy_data(), 0.5
TERMS = Search(7, ["unit", "tfidf"])
QUICK = {"fastxml": {"trees": 3}, "pfastrexml": {"trees": 3}, "pooled": {"networks": 1}}
BR = Case("br")


def new(case):
    settings = QUICK.get(case.name, {}) | case.settings | {"tail_fraction": FRACTION}
    return make_method(case.name, settings)


def plain_score(case, settings, labels):
    """A fresh fit on all labels, judged with dense arrays."""
    train, held_out = validation_split(case.data().train)
    model = method_class(case.name)(**new(case).with_best_params().get_params() | settings)
    case.fit(model, train.X, train.Y, case.data().schema)
    ranked = model.top_k(case.rows(held_out.X), 5, labels)
    hits = np.take_along_axis(held_out.Y.toarray(), ranked.labels, axis=1)
    hits[ranked.scores <= model.floor] = 0
    return np.mean([hits[:, :k].mean() for k in (1, 3, 5)])


def method_search(method, terms):
    return search_terms(method.name, method, terms)


def searched(case, labels="tail", terms=TERMS, method=None):
    method, data = method or new(case), case.data()
    strategy = local_search(**method_search(method, terms), n_trials=terms.budget)
    validation = Validation.of(data.train, data.schema, labels, FRACTION)
    return search(method.with_best_params(), validation, strategy)


@pytest.mark.parametrize(("case", "labels"), [*((x, "tail") for x in CASES), (BR, "all")], ids=str)
def test_a_trial_scores_as_a_plain_fit_does(case, labels, stand_in):
    for settings, score in searched(case, labels):
        assert score == pytest.approx(plain_score(case, settings, labels)), settings


@each_case
def test_a_declared_range_holds_the_default_and_needs_no_other_stages(case):
    method = new(case)
    space = method_search(method, TERMS)["space"]
    stages = [stage.name for stage in method.with_best_params().stages()]
    for key, values in method.ranges().items():
        assert space[key] == list(values)
        for value in values:
            assert [
                x.name for x in replace(method.with_best_params(), **{key: value}).stages()
            ] == stages


@pytest.mark.parametrize(
    ("case", "fitted"),
    [
        (Case("tail"), {"heads": 1, "labels": 4}),
        (Case("knn"), None),
        (Case("pfastrexml"), {"trees": 1, "means": 1}),
        (Case("bm25", text=True), None),
        (Case("blend", text=True), None),
        (Case("named_br", text=True), {"classifiers": 4}),  # And none for the unseen labels.
        (
            Case("reranker", text=True),
            {"lexicon": 1, "centroids": 1, "classifiers": 1, "pairs": 1, "trees": 4},
        ),
    ],
)
def test_trials_share_the_stages_that_their_settings_leave_alone(case, fitted):
    stages, plain = Counter(), new(case)

    class Counting(type(plain)):
        def stages(self):
            return [replace(x, tasks=partial(self.counted, x)) for x in super().stages()]

        def counted(self, stage, rows):
            stages[stage.name] += 1
            return stage.tasks(rows)

    ranges = {"C": [1.0]} if case.name in ("pfastrexml", "blend", "reranker") else {}
    terms = Search(4, [plain.features], ranges)
    assert len(searched(case, terms=terms, method=Counting(**plain.get_params()))) == 4
    assert stages
    assert stages == (fitted or dict.fromkeys(stages, 1))


def job(data, folder, function=search_settings, **more):
    data.save(folder / "data")
    given = {"tail": None, "vectors": [], "environment": [], "trials": [], "threads": 1}
    given |= {"labels": "tail", "tail_fraction": FRACTION, "data": folder / "data"}
    if "grid" not in more:
        given["terms"] = {"budget": 8, "features": TERMS.features, "ranges": []}
    return function(**given | more)


def outcome(found):
    return [found[key] for key in ("tried", "chosen", "edges")]


def test_a_method_is_searched_alike_as_a_plugin_and_whatever_the_test_rows(tmp_path):
    built_in = outcome(job(DATA, tmp_path, method="br", settings={}))
    assert len({score for _, score in built_in[0]}) > 1

    other = replace(DATA, test=Rows(DATA.test.X * 2, DATA.test.Y[::-1]))
    assert outcome(job(other, tmp_path, method="br", settings={})) == built_in

    given = {"features": "raw"}  # The plugin gets rows that are weighted already.
    plugin = {"plugin": {"class": "tailwise.BR"}, "settings": given, "features": "unit"}
    assert outcome(job(DATA, tmp_path, **plugin)) == built_in


@pytest.mark.parametrize("width", [2, 4])
def test_trials_that_ran_side_by_side_spare_the_search_its_fits_and_change_nothing(
    width, tmp_path, monkeypatch
):
    method, records = {"method": "br", "settings": {}}, []
    alone = job(DATA, tmp_path, **method)
    for number in range(8 // width + 1):
        earlier = list(records)
        for shard in range(width):
            part = {"shard": shard, "shards": width, "trials": earlier}
            found = job(DATA, tmp_path, try_settings, **method, **part)
            records.append(tmp_path / f"{number}-{shard}")
            write_record(records[-1], found | {"peak_mb": 1, "peak_share": 1})

    fits, fit_rows = [], tailwise.BR.fit_rows
    monkeypatch.setattr(tailwise.BR, "fit_rows", lambda *given: fits.append(1) or fit_rows(*given))
    together = job(DATA, tmp_path, **method, trials=records)
    assert outcome(together) == outcome(alone)
    assert len(fits) <= 2
    assert together["fit_seconds"] > 0


@pytest.mark.parametrize(("alpha", "edges"), [([0.3, 0.6], ["alpha"]), ([0, 1], [])])
def test_an_edge_counts_unless_no_value_lies_beyond_it(alpha, edges, tmp_path):
    settings = {"trees": 3, "C": 1}
    found = job(DATA, tmp_path, grid=[("alpha", alpha)], method="pfastrexml", settings=settings)
    assert found["edges"] == edges


def test_a_failed_trial_stops_the_search_and_names_its_settings(tmp_path):
    huge = replace(DATA, train=Rows(DATA.train.X * np.float32(1e30), DATA.train.Y))
    terms = {"budget": 8, "features": ["unit", "raw"], "ranges": []}
    with pytest.raises(TailwiseError, match="In the trial with features = raw, C = 1"):
        job(huge, tmp_path, method="br", settings={}, terms=terms)


def test_a_plugins_range_may_reach_into_a_class_that_a_setting_names():
    inner = {"estimator": {"class": "sklearn.svm.LinearSVC"}}
    plugin = ClassPlugin("sklearn.multiclass.OneVsRestClassifier", inner, "unit")
    where = search_terms("ovr", plugin, Search(4, ["unit"], {"estimator.C": [10, 1, 0.1]}))
    assert where["start"] == {"features": "unit", "estimator.C": 1}
    assert where["space"]["estimator.C"] == [0.1, 1, 10]
    train = Rows(DATA.train.X, DATA.train.Y[:, :3])
    changed = plugin.with_params(**{"estimator.C": 10})
    changed.fit_rows(train, DATA.schema)
    assert changed.fitted_.estimator.C == 10


def test_the_config_bounds_a_search_and_a_users_setting_joins_a_declared_range():
    method = make_method("fastxml", {"C": 5, "leaf_rows": 7})
    where = method_search(method, Search(4, ["unit", "tfidf"], {"leaf_rows": [2, 4, 8]}))
    assert where["start"] == {"features": "unit", "C": 5, "leaf_labels": 100, "leaf_rows": 4}
    assert where["space"]["features"] == ["unit", "tfidf"]
    assert where["space"]["C"] == [0.01, 0.1, 1, 5, 10, 100]


@each_case
def test_the_first_trial_has_the_methods_defaults(case):
    method = make_method(case.name, {})
    features = method.features or "tfidf"
    where = method_search(method.with_params(features=features), Search(1, list(WEIGHTINGS)))
    first = local_search(**where, n_trials=1)([])
    assert first.items() <= (type(method)().get_params() | {"features": features}).items()
    assert first.keys() == {"features", *method.search_space}
