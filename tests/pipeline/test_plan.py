import subprocess
import sys
from collections import Counter

import pytest

from tailwise import TailwiseError
from tailwise.base.stages import Size
from tailwise.pipeline.forecast import expected_seconds, forecast
from tailwise.pipeline.graph import Graph
from tailwise.pipeline.job import MEMORY_VARIABLE, Needs
from tailwise.pipeline.study import load_studies
from tests.pipeline.support import (
    LARGE,
    SMALL,
    digests,
    job_of_target,
    jobs,
    leading_to,
    of_rule,
    of_stage,
    run_of,
)
from tests.support import DEFAULTS

EVERY_EXPERIMENT = DEFAULTS.config["presets"]["paper"]["experiments"]


def test_seeds_and_sweeps_share_the_head_classifiers():
    experiments = {"experiments": ["sweeps", "ablations"], "sweeps": {"neighbours": [1, 3, 5]}}
    shards = jobs("fit_shard", methods=["tail"], seeds=[0, 1, 2], **experiments)
    stages = Counter(job.wildcards["stage"] for job in shards)
    assert stages == {"heads": 1, "labels": 3 * (1 + 2 + 3 + 2 + 3)}


def test_a_fit_is_named_after_its_variant_and_its_seed():
    found = jobs("merge", methods=["tail", "br"], seeds=[0, 7], experiments=["tuned", "ablations"])
    assert {(job.wildcards["method"], job.wildcards["fit"]) for job in found} == {
        *(
            ("tail", f"{x}-seed{y}")
            for x in ("default", "instance-only", "label-only")
            for y in (0, 7)
        ),
        *(("br", x) for x in ("default", "tuned")),
    }


def test_names_are_safe_in_a_path_and_differ_even_without_letter_case():
    graph, wanted = Graph({}), ["../a b", "a/b", "A_b", "a/b", "a_b-2"]
    names = [graph.named("fit", name, name).wildcards["fit"] for name in wanted]
    assert names == ["a_b", "a_b-2", "A_b-3", "a_b-2", "a_b-2-2"]


def test_a_method_that_ignores_the_cut_is_fitted_once_for_every_tail_size():
    (ranking,) = jobs("rank", methods=["fastxml"], experiments=["tail-sizes"])
    assert len(ranking.settings["label_sets"]) == 5


def test_only_a_fit_that_uses_the_tail_reads_it():
    shards = [x for x in jobs(methods=["tail", "br"]) if "stage" in x.wildcards]
    reading = [x.wildcards for x in shards if of_rule(x.upstream, "split_head_tail")]
    assert {(x["method"], x["stage"]) for x in reading} == {("tail", "heads"), ("tail", "labels")}
    with pytest.raises(TailwiseError, match="not both"):
        jobs(data={"bibtex": {"tail_at_most": 6, "tail_fraction": 0.5}})


def test_a_method_that_ignores_the_seed_runs_once():
    (evaluation,) = jobs("evaluate", methods=["br"], seeds=[4, 5])
    assert {entry["seed"] for entry in evaluation.settings["entries"]} == {4}


def test_the_order_of_the_methods_the_threads_and_the_mirror_change_no_digest(tmp_path):
    usual = digests(methods=["tail", "br"])
    assert usual == digests(methods=["br", "tail"], threads=4, mirror=str(tmp_path))


def test_only_a_method_that_uses_jpv_gets_its_constants():
    other = {"data": {"bibtex": {"propensities": {"a": 0.7}}}}
    for method, same in (("br", True), ("pfastrexml", False)):
        found = (digests("fit_shard", methods=[method], **more) for more in ({}, other))
        assert (next(found) == next(found)) == same


def test_shards_spread_the_tail_labels_and_are_no_more_than_the_tasks():
    for shards, count in ((3, 3), (16, 16), (200, 16)):
        assert len(of_stage(jobs(methods=["tail"], shards=shards), "labels")) == count
    trees = {"fastxml": {"trees": 7, "C": 1}}
    assert len(jobs("fit_shard", methods=["fastxml"], settings=trees, shards=200)) == 7
    own = {"data": {"mine": {"train": "absent.txt"}}, "methods": ["tail"], "shards": 64}
    assert len(of_stage(jobs(None, "mine", **own), "labels")) == 64


def test_shards_and_memory_follow_the_size_and_grow_on_a_retry():
    (job,), shards = (
        jobs("fit_shard", methods=["br"]),
        jobs("fit_shard", "amazon-670k", methods=["br"]),
    )
    small, large = job.needs(SMALL), shards[0].needs(LARGE)
    assert len(shards) > 1
    assert small.threads == 1 < large.threads
    assert small.mem_mb(1) < large.mem_mb(1)
    assert large.mem_mb(2, 3) == 4 * large.mem_mb(2, 1)
    assert large.runtime(2) == 2 * large.runtime(1)


def test_a_retry_never_makes_a_group_too_large_for_a_node():
    small, misjudged = Needs(shared_mb=900), Needs(shared_mb=3000)
    assert [small.mem_mb_in_group(1, attempt) for attempt in (1, 2, 3)] == [900, 1800, 2000]
    assert [misjudged.mem_mb_in_group(1, attempt) for attempt in (1, 2)] == [3000, 6000]


def test_preparing_a_downloaded_set_gets_memory_by_its_size():
    small, large = (
        jobs("prepare", x, methods=["br"])[0].needs(SMALL) for x in ("bibtex", "tib-sid")
    )
    assert small.mem_mb(1) < 1600 < 2500 < large.mem_mb(1)


def test_only_the_splits_that_a_trial_names_are_prepared():
    def splits(dataset, experiments):
        return {x.wildcards["split"] for x in jobs("prepare", dataset, experiments=experiments)}

    assert splits("bibtex", ["splits"]) == {"default", *(f"xc{x}" for x in range(1, 11))}
    assert splits("coat", ["splits"]) == splits("tib-sid", ["splits"]) == {"default"}


def test_a_candidate_for_validation_gets_room_for_its_whole_model():
    found = jobs(None, "amazon-670k", methods=["br"], settings={"br": {"C": [1, 3]}})
    choice, fit = (
        of_stage(found, "choice")[0].needs(LARGE),
        of_rule(found, "fit_shard")[-1].needs(LARGE),
    )
    assert choice.mem_mb(1) > fit.mem_mb(1) + 3000


def test_no_job_asks_for_over_16_gib_at_the_size_of_wiki10():
    size = Size(14_146, 101_938, 30_938, 9_526_572, 263_705, 6616)
    needs = [job.needs(size) for job in jobs(None, "wiki10", experiments=["tuned"])]
    assert max(each.mem_mb(each.threads or 1) for each in needs) < 16 * 1024


def test_a_job_gets_no_threads_that_its_tasks_cannot_use():
    found = jobs(None, "wiki10", methods=["pdsparse", "fastxml"])
    serial = [x for x in found if x.wildcards.get("stage") in ("choice", "stopping", "weights")]
    assert {job.needs(LARGE).threads for job in serial} == {1}


@pytest.mark.parametrize(("memory", "warned"), [(10**7, False), (1200, True)])
def test_only_a_long_run_has_a_forecast(monkeypatch, memory, warned):
    monkeypatch.setenv(MEMORY_VARIABLE, str(memory))
    small, large = (run_of(name, methods=["br"]) for name in ("bibtex", "amazon-670k"))
    assert forecast(list(map(small.call, small.planned)), []) == ""
    said = forecast(list(map(large.call, large.planned)), ["mine"])
    assert all(x in said for x in ("hours of CPU time", "br on amazon-670k", "the size of mine"))
    assert ("too little" in said) == warned


def test_a_search_is_forecast_once_however_many_rounds_it_has():
    def seconds(**overrides):
        found = jobs(methods=["br"], experiments=["equal-terms"], **overrides)
        searching = of_rule(found, "search_settings") + of_rule(found, "try_settings")
        return len(searching), sum(job.needs(LARGE).likely_seconds for job in searching)

    (one, alone), (many, shared) = seconds(), seconds(shard_seconds=0.01)
    assert one == 1 < many and shared == pytest.approx(alone)


def test_a_forecast_does_not_guess_the_time_of_a_plugin():
    plugins = {"mine": {"command": "true {train} {test} {scores}"}}
    alone = run_of("amazon-670k", methods=["br"])
    both = run_of("amazon-670k", methods=["br"], plugins=plugins)
    without, said = (forecast(list(map(x.call, x.planned)), []) for x in (alone, both))
    assert "Plugins add an unknown time, in 1 of the jobs." in said and "Plugins" not in without
    assert said.split(" of CPU time")[0] == without.split(" of CPU time")[0]
    ours, with_plugin = (dict(enumerate(map(x.call, x.planned))) for x in (alone, both))
    assert expected_seconds(ours).keys() == ours.keys() and expected_seconds(with_plugin) == {}


@pytest.mark.parametrize(("row_length", "expected"), [(2, 20), (1000, 3000), (10**6, 50_000)])
def test_a_label_has_fewer_distinct_features_than_its_rows_have_entries(row_length, expected):
    size = Size(100, 50_000, 20, nonzeros=100 * row_length, positives=200, test_rows=10)
    assert size.features_per_label == pytest.approx(expected)


def test_the_runner_loads_no_library_before_it_has_set_their_threads():
    code = "import sys, tailwise.pipeline.runner; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_what_a_script_is_given_holds_no_path_that_another_python_could_not_load():
    run = run_of(experiments=EVERY_EXPERIMENT)
    assert not [job for job in run.planned if "Path(" in repr(run.call(job))]


def test_seeds_share_a_search_and_each_label_set_has_its_own():
    terms = {"experiments": ["equal-terms"], "equal_terms": {"labels": ["tail", "all"]}}
    searches = jobs("search_settings", methods=["tail", "pooled"], seeds=[0, 1], **terms)
    found = sorted((job.wildcards["method"], job.settings["labels"]) for job in searches)
    assert found == [("pooled", "all"), ("pooled", "tail"), ("tail", "tail")]


def test_every_method_gets_the_same_weightings_and_budget():
    terms = [job.settings["terms"] for job in jobs("search_settings", experiments=["equal-terms"])]
    assert len(terms) == len(DEFAULTS.config["presets"]["paper"]["methods"])
    offered = {(frozenset(each["features"]), each["budget"]) for each in terms}
    assert offered == {(frozenset(["raw", "unit", "tfidf", "log-tfidf"]), 12)}


@pytest.mark.parametrize("dataset", ["bibtex", "delicious", "wiki10"])
def test_eight_grouped_jobs_fit_a_small_node(dataset):
    run = run_of(dataset, experiments=["equal-terms", "missing-labels"])
    grouped = [job for job in run.planned if run.group(job.wildcards)]
    assert all(8 * run.needs(job).mem_mb(1) <= 16_000 for job in grouped)
    assert dataset != "bibtex" or len(grouped) == len(run.planned)


def test_a_search_gets_the_values_that_a_user_lists():
    given = {"settings": {"br": {"loss": ["logistic", "squared_hinge"]}}, "methods": ["br"]}
    (job,) = jobs("search_settings", experiments=["equal-terms"], **given)
    assert job.settings["settings"]["loss"] == ["logistic", "squared_hinge"]
    assert job.settings["terms"]["order"][0] == "loss"


def test_equal_terms_leaves_the_published_fits_as_they_are():
    usual = {"methods": ["br"], "experiments": ["equal-terms"]}
    published, both = digests("fit_shard", methods=["br"]), digests("fit_shard", **usual)
    assert published < both
    for change in ({"trials": 5}, {"features": ["unit"]}, {"ranges": {"br": {"C": [1]}}}):
        assert digests("fit_shard", **usual, equal_terms=change) & both == published


def test_shards_put_rounds_of_trials_before_a_search():
    found = jobs(methods=["br"], experiments=["equal-terms"], shards=3)
    (search,), trials = of_rule(found, "search_settings"), of_rule(found, "try_settings")
    assert of_rule(search.upstream, "try_settings") == trials
    waits = Counter(len(of_rule(job.upstream, "try_settings")) for job in trials)
    assert waits == dict.fromkeys((0, 3, 6, 9, 12), 3)
    assert not jobs("try_settings", methods=["br"], experiments=["equal-terms"])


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


@pytest.mark.parametrize(
    ("target", "fits"),
    [
        ("table1", set()),
        ("table2", {"br/default", "tail/default-seed0"}),
        ("table4", {"tail/instance-only-seed0"}),
        ("table5-published", {"tail/default-seed0", "tail/label-only-seed0"}),
        ("missing-bias", set()),
        (
            "sensitivity-neighbours",
            {"tail/default-seed0", *(f"tail/neighbours={x}-seed0" for x in (1, 3, 10))},
        ),
    ],
)
def test_a_table_needs_only_its_own_fits(target, fits):
    needed = leading_to(job_of_target(run_of(experiments=EVERY_EXPERIMENT), target))
    assert {"{method}/{fit}".format(**x.wildcards) for x in of_rule(needed, "rank")} == fits
    assert {job.wildcards["split"] for job in of_rule(needed, "prepare")} == {"default"}


def test_small_jobs_share_few_submissions_and_shards_and_plugins_share_none():
    def submissions(run):
        return {run.group(job.wildcards) or job for job in run.planned if job.rule != "download"}

    assert len(submissions(run_of(experiments=EVERY_EXPERIMENT, seeds=[0, 1, 2]))) <= 100
    plugin = {"ridge2": {"class": "sklearn.linear_model.RidgeClassifier"}}
    run = run_of(methods=["tail"], shards=16, plugins=plugin)
    groups = {each for each in submissions(run) if isinstance(each, str)}
    alone = submissions(run) - groups
    assert (len(of_stage(alone, "labels")), len(of_rule(alone, "run_plugin"))) == (16, 1)
    assert len(groups) == 1


def test_a_long_job_takes_its_whole_method_out_of_the_groups():
    run = run_of("bibtex", methods=["centroid", "fastxml"], shard_seconds=1)
    groups = {x.wildcards.get("method"): run.group(x.wildcards) for x in run.planned}
    assert groups == {None: "bibtex-data", "centroid": "bibtex-centroid", "fastxml": None}
