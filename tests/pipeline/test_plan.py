import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from tailwise import TailwiseError
from tailwise.experiments.contract import Experiment, Trial
from tailwise.pipeline.forecast import forecast
from tailwise.pipeline.job import MEMORY_VARIABLE
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.study import load_studies
from tests.support import DEFAULTS

SMALL = {"rows": 5000, "features": 2000, "labels": 150, "nonzeros": 300_000, "positives": 12_000}
LARGE = {
    "rows": 490_000,
    "features": 136_000,
    "labels": 670_000,
    "nonzeros": 37 * 10**6,
    "positives": 3 * 10**6,
}


class Anywhere(dict):
    """Stands in for the paths of a rule's outputs."""

    def __init__(self, rule, wildcards):
        names = ["metrics", "parts", "usage", "model", "rankings", "label_set", "vector", "sample"]
        names += ["vectors"]
        super().__init__({x: f"absent/{rule}-{'-'.join(wildcards.values())}.{x}" for x in names})


def jobs(rule=None, size=SMALL, content="a", **overrides):
    overrides = {"datasets": ["bibtex"], "experiments": [], "seeds": [0]} | overrides
    spec = load_studies(DEFAULTS, overrides)["paper"].datasets["bibtex"]
    status = {"size": size | {"test_rows": 2500}, "text": False, "seen_labels": size["labels"]}
    status["labels_by_count"] = [[0, 2, 5, 9], [3, 10, 30, 120]]
    Plan(ledger := Ledger("paper", Anywhere), spec, "default", "data", status | {"sha256": content})
    return [job for job in ledger.jobs.values() if rule in (None, job.rule)]


def keys(rule=None, **overrides):
    return {job.wildcards.get("key") for job in jobs(rule, **overrides)} - {None}


def test_seeds_and_sweeps_share_the_head_classifiers():
    experiments = {"experiments": ["sweeps", "ablations"], "sweeps": {"neighbours": [1, 3, 5]}}
    shards = jobs("fit_shard", methods=["tail"], seeds=[0, 1, 2], **experiments)
    stages = Counter(job.wildcards["stage"] for job in shards)
    assert stages == {"heads": 1, "labels": 3 * (1 + 2 + 3 + 2 + 3)}


def test_a_method_that_ignores_the_cut_is_fitted_once_for_every_tail_size():
    (ranking,) = jobs("rank", methods=["fastxml"], experiments=["tail-sizes"])
    assert (len(ranking.inputs["label_sets"]), ranking.settings["with_all"]) == (4, True)


def test_a_tail_of_at_most_n_rows_takes_the_place_of_the_catalogues_fraction():
    def fits(**tail):
        return keys(methods=["tail", "br"], data={"bibtex": tail})

    assert fits(tail_at_most=6) == fits(tail_fraction=40 / 160) != fits()
    with pytest.raises(TailwiseError, match=r"data\.bibtex: .* the rarest label has 2"):
        fits(tail_at_most=1)
    with pytest.raises(TailwiseError, match="not both"):
        fits(tail_at_most=6, tail_fraction=0.5)


def test_a_method_that_ignores_the_seed_runs_once():
    (evaluation,) = jobs("evaluate", methods=["br"], seeds=[4, 5])
    assert {entry["seed"] for entry in evaluation.settings["entries"]} == {4}


def test_other_data_changes_every_key_and_other_means_change_none():
    usual = keys(methods=["tail", "br"])
    assert not usual & keys(methods=["tail", "br"], content="b")
    assert usual == keys(methods=["br", "tail"], shards=3, threads=4)


def test_only_a_method_that_uses_jpv_gets_its_constants():
    other = {"data": {"bibtex": {"propensities": {"a": 0.7}}}}
    for method, same in (("br", True), ("pfastrexml", False)):
        assert (keys("rank", methods=[method]) == keys("rank", methods=[method], **other)) == same


def test_there_are_no_more_shards_than_tasks():
    assert (
        len(
            jobs(
                "fit_shard",
                methods=["fastxml"],
                settings={"fastxml": {"trees": 7, "C": 1}},
                shards=200,
            )
        )
        == 7
    )


def test_shards_and_memory_follow_the_size_and_grow_on_a_retry():
    (small,), (large, *others) = (jobs("fit_shard", x, methods=["br"]) for x in (SMALL, LARGE))
    assert others
    assert small.needs.threads == 1 < large.needs.threads
    assert small.needs.mem_mb(1) < large.needs.mem_mb(1)
    assert large.needs.mem_mb(2, 3) == 4 * large.needs.mem_mb(2, 1)
    assert large.needs.runtime(2) == 2 * large.needs.runtime(1)


def test_only_the_further_splits_of_sets_of_labels_are_prepared():
    datasets = load_studies(DEFAULTS, {})["paper"].datasets
    assert datasets["bibtex"].splits == ["default", *(f"xc{number}" for number in range(1, 11))]
    assert (datasets["coat"].splits, datasets["coat"].trials) == (["default"], [])


def test_a_candidate_for_validation_gets_room_for_its_whole_model():
    choice, *_, fit = jobs("fit_shard", LARGE, methods=["br"], settings={"br": {"C": [1, 3]}})
    assert choice.needs.mem_mb(1) > fit.needs.mem_mb(1) + 3000


def test_no_job_asks_for_over_16_gib_at_the_size_of_wiki10():
    size = dict(zip(SMALL, (14_146, 101_938, 30_938, 9_526_572, 263_705), strict=True))
    found = jobs(size=size, experiments=["tuned"])
    assert max(job.needs.mem_mb(job.needs.threads or 1) for job in found) < 16 * 1024


def test_a_job_gets_no_threads_that_its_tasks_cannot_use():
    shards = jobs("fit_shard", LARGE, methods=["pdsparse", "fastxml"])
    serial = [x for x in shards if {"choice", "pdsparse"} & set(x.wildcards.values())]
    assert {job.needs.threads for job in serial} == {1}


@pytest.mark.parametrize(("memory", "warned"), [(10**7, False), (1200, True)])
def test_only_a_long_run_has_a_forecast(monkeypatch, memory, warned):
    monkeypatch.setenv(MEMORY_VARIABLE, str(memory))
    assert forecast(jobs(methods=["br"]), []) == ""
    said = forecast(jobs(size=LARGE, methods=["br"]), ["mine"])
    assert all(words in said for words in ("hours of CPU time", "br on bibtex", "until read: mine"))
    assert ("too little" in said) == warned


def test_the_runner_loads_no_library_before_it_has_set_their_threads():
    code = "import sys, tailwise.pipeline.runner; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_seeds_share_a_search_and_each_label_set_has_its_own():
    terms = {"experiments": ["equal-terms"], "equal_terms": {"labels": ["tail", "all"]}}
    searches = jobs("search_settings", methods=["tail", "pooled"], seeds=[0, 1], **terms)
    found = sorted((job.wildcards["method"], job.settings["labels"]) for job in searches)
    assert found == [("pooled", "all"), ("pooled", "tail"), ("tail", "tail")]


def test_every_method_gets_the_same_weightings_and_budget():
    searches = jobs("search_settings", experiments=["equal-terms"])
    assert len(searches) == len(DEFAULTS.config["presets"]["paper"]["methods"])
    offered = {
        (frozenset(dict(x.settings["space"])["features"]), x.settings["budget"]) for x in searches
    }
    assert offered == {(frozenset(["raw", "unit", "tfidf", "log-tfidf"]), 12)}


def test_equal_terms_leaves_the_published_fits_as_they_are():
    usual = {"methods": ["tail", "br"], "experiments": ["equal-terms"]}
    published, both = keys("fit_shard", methods=["tail", "br"]), keys("fit_shard", **usual)
    assert published < both
    # A file that shared the first half of its key with another would be tidied away as outdated.
    assert len({key.partition("-")[0] for key in both}) == len(both)
    changes = (
        {"trials": 5},
        {"features": ["unit"]},
        {"ranges": {"br": {"C": [1]}, "tail": {"C": [1]}}},
    )
    for change in changes:
        assert keys("fit_shard", **usual, equal_terms=change) & both == published


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"bx": {"C": [1]}}, "Unknown method 'bx'"),
        ({"br": {"c": [1]}}, "Unknown br setting 'c'"),
        ({"br": {"C": [1, -1]}}, "C must be a number above 0, not -1"),
        ({"br": {"solver": ["liblinear"]}}, "solver must be one of"),
        ({"br": {"features": ["raw"]}}, "features is the same for all methods"),
        ({"tail": {"neighbours": [0, 5]}}, "a list of neighbours cannot hold 0"),
    ],
)
def test_a_bad_range_is_refused_before_any_job(ranges, message):
    with pytest.raises(TailwiseError, match=message):
        load_studies(DEFAULTS, {"equal_terms": {"ranges": ranges}})


def test_a_special_split_is_no_resplit_and_is_prepared_only_for_a_trial_that_names_it():
    overrides = {"datasets": ["tib-sid"], "experiments": ["splits"]}
    spec = load_studies(DEFAULTS, overrides)["paper"].datasets["tib-sid"]
    assert "splits" in spec.setup.experiments
    assert spec.splits == ["default"]
    official = Experiment("official", lambda _: [Trial("br", split="with-dev")])
    spec = replace(spec, setup=replace(spec.setup, experiments={"official": official}))
    assert spec.splits == ["default", "with-dev"]
