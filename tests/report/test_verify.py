import shutil
from dataclasses import replace

import numpy as np
import pytest

from tailwise.metrics.uncertainty import estimate_ratio
from tailwise.report.lines import Metric
from tailwise.report.verify import verify
from tests.report.runs import FAIR, MadeUpRun, read

CONFIG = {"datasets": ["a", "b"], "methods": ["br", "tail"], "seeds": [0], "experiments": ["tuned"]}
SKILLS = {"br": FAIR, "tail": FAIR, "br/tuned": FAIR}
ONE_NUMBER = "dataset == 'a' and method == 'tail' and metric == 'P@1'"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return (
        MadeUpRun(tmp_path_factory.mktemp("ref"), **CONFIG)
        .add("a", SKILLS)
        .add("b", SKILLS)
        .finish()
    )


def changed(reference, folder, rows, percent, file="metrics.csv", column="percent"):
    """A copy with `percent` applied to the `rows`; without it, the rows are dropped."""
    run = shutil.copytree(reference, folder / "run")
    table = read(run / file)
    chosen = table.eval(rows)
    if percent:
        table.loc[chosen, column] = [str(percent(float(x))) for x in table[column][chosen]]
    (table if percent else table[~chosen]).to_csv(run / file, index=False)
    return run


def test_a_run_agrees_with_itself(reference):
    lines = sum(len(read(reference / f"{name}.csv")) for name in ("metrics", "data_statistics"))
    assert verify(reference, reference) == ([], lines, [])


@pytest.mark.parametrize(
    ("percent", "words"),
    [
        (lambda x: x + 0.3, None),
        (lambda x: x - 1.5, "metric=P@1: "),
        (lambda x: "", "undefined, but the reference has"),
        (None, "lacks 1 numbers"),
    ],
)
def test_one_number(reference, tmp_path, percent, words):
    drift, *_ = verify(changed(reference, tmp_path, ONE_NUMBER, percent), reference)
    assert [words in line for line in drift] == ([True] if words else [])


@pytest.mark.parametrize(("seeds", "lines"), [("seed == '0'", 0), ("seed != ''", 1)])
def test_one_seed_may_stray_further_than_all_seeds_together(tmp_path, seeds, lines):
    reference = MadeUpRun(tmp_path / "reference").add("a", {"tail": FAIR}, seeds=range(6)).finish()
    spread = read(reference / "metrics.csv").query(ONE_NUMBER)["percent"].astype(float).std()
    run = changed(reference, tmp_path, f"{ONE_NUMBER} and {seeds}", lambda x: x + 1.9 * spread)
    assert ["seed=mean" in line for line in verify(run, reference).drift] == [True] * lines


def test_an_unstable_method_may_move_further(reference, tmp_path):
    run = changed(reference, tmp_path, ONE_NUMBER, lambda x: x - 1.5)
    assert verify(run, reference, unstable=["br"]).drift
    assert not verify(run, reference, unstable=["tail"]).drift


@pytest.mark.parametrize(("found", "agrees"), [(92, True), (84, False)])
def test_an_unstable_method_may_move_within_a_lopsided_interval(tmp_path, found, agrees):
    for name, percent in {"reference": 100, "run": found}.items():
        line = Metric(method="m", metric="coverage@5", percent=percent, low=86.7, high=100)
        MadeUpRun(tmp_path / name).describe("a").measure("a", "methods", [line]).finish()
    assert (verify(tmp_path / "run", tmp_path / "reference", ["m"]).drift == []) == agrees


@pytest.mark.parametrize(
    ("plugins", "unstable", "found", "agrees"),
    [
        ({"m": {"example": "bonsai"}}, ["m"], 82.97, True),
        ({"m": {"example": "bonsai"}}, ["m"], 82.8, False),
        ({"m": {"example": "bonsai"}}, [], 82.97, False),
        ({}, ["m"], 82.97, False),
    ],
)
def test_only_an_unstable_plugin_may_move_twice_as_far(tmp_path, plugins, unstable, found, agrees):
    for name, percent in {"reference": 84.45, "run": found}.items():
        line = Metric(method="m", metric="recall@5-micro", percent=percent, low=83.65, high=85.2)
        run = MadeUpRun(tmp_path / name, plugins=plugins)
        run.describe("a").measure("a", "methods", [line]).finish()
    assert (verify(tmp_path / "run", tmp_path / "reference", unstable).drift == []) == agrees


@pytest.mark.parametrize(
    "line",
    [
        Metric(method="m", metric="short-rankings@5", percent=15.7, low=14.3, high=17.2),
        Metric(method="m", metric="PSP@1", percent=15.7),
    ],
)
def test_an_unstable_methods_metric_of_unknown_noise_need_only_be_present(tmp_path, line):
    steady = Metric(method="m", metric="P@1", percent=50, low=48, high=52)
    moved = replace(line, percent=20.5)
    for name, lines in {"reference": [line], "moved": [moved], "lost": []}.items():
        MadeUpRun(tmp_path / name).describe("a").measure("a", "methods", [steady, *lines]).finish()
    assert verify(tmp_path / "moved", tmp_path / "reference").drift
    assert not verify(tmp_path / "moved", tmp_path / "reference", ["m"]).drift
    assert "lacks 1" in verify(tmp_path / "lost", tmp_path / "reference", ["m"]).drift[0]


@pytest.mark.parametrize(("hits", "positives"), [(5, 9), (0, 9), (7, 9), (0, 150), (1, 5000)])
@pytest.mark.parametrize(("more", "agrees"), [(1, True), (2, False)])
def test_one_swapped_hit_among_few_is_no_drift(tmp_path, hits, positives, more, agrees):
    for name, count in {"reference": hits, "run": hits + more}.items():
        found = estimate_ratio(np.arange(positives) < count, np.ones(positives))
        line = Metric(method="m", metric="recall@1-micro", **found._asdict())
        MadeUpRun(tmp_path / name).describe("a").measure("a", "methods", [line]).finish()
    assert (verify(tmp_path / "run", tmp_path / "reference").drift == []) == agrees


def test_numbers_from_the_data_alone_must_be_equal(reference, tmp_path):
    ceiling = ONE_NUMBER.replace("'tail'", "'perfect' and labels == 'tail'")
    assert (
        len(verify(changed(reference, tmp_path / "1", ceiling, lambda x: x + 0.01), reference)[0])
        == 1
    )
    statistic = "statistic == 'labels'", lambda x: x + 1, "data_statistics.csv", "value"
    assert len(verify(changed(reference, tmp_path / "2", *statistic), reference)[0]) == 2


@pytest.mark.parametrize("rows", ["method == 'tail'", "variant == 'tuned'", "dataset == 'b'"])
def test_work_that_was_asked_for_but_lost_is_drift(reference, tmp_path, rows):
    drift, *_ = verify(changed(reference, tmp_path, rows, None), reference)
    assert drift
    assert all("lacks" in line for line in drift)


def test_a_narrower_run_is_compared_on_what_it_covers(reference, tmp_path):
    config = CONFIG | {"datasets": ["a"], "methods": ["br"], "experiments": []}
    drift, compared, _ = verify(
        MadeUpRun(tmp_path, **config).add("a", {"br": FAIR}).finish(), reference
    )
    assert drift == []
    assert 100 < compared < verify(reference, reference).compared / 2


def test_propensities_are_compared_point_by_point(reference, tmp_path):
    def with_values(name, second):
        folder = shutil.copytree(reference, tmp_path / name)
        with (folder / "propensities.csv").open("a") as stream:
            for value in (0.1, second):
                stream.write(f"a,controlled,direct,0,propensity,10,{value}\n")
        return folder

    theirs = with_values("theirs", 0.3)
    assert verify(with_values("same", 0.3), theirs).drift == []
    [line] = verify(with_values("moved", 0.32), theirs).drift
    assert "0.32, but the reference has 0.3 " in line


def test_comparing_nothing_fails(reference, tmp_path):
    drift, compared, _ = verify(MadeUpRun(tmp_path).add("c", SKILLS).finish(), reference)
    assert compared == 0
    assert "No result was compared" in drift[0]


def choosing(folder, choice, score):
    costs = read(folder / "costs.csv")
    fit = costs.eval("dataset == 'a' and method == 'tail'")
    costs.loc[fit, ["chosen", "validation_percent"]] = f'{{"C": {choice}}}', score
    costs.to_csv(folder / "costs.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("choice", "score", "move", "problems", "notes"),
    [
        ("1.0", "10", 1.2, 1, 0),
        ("3", "8", 1.2, 0, 1),
        ("3", "8", 9, 1, 1),
        ("3", "", 9, 1, 1),
        ("3", "9.6", 9, 0, 1),
        ("3", "10.4", 9, 0, 1),
    ],
)
def test_another_choice_of_settings_is_named_and_passes_if_it_nearly_ties(
    reference, tmp_path, choice, score, move, problems, notes
):
    theirs = choosing(shutil.copytree(reference, tmp_path / "theirs"), "1", "10")
    run = changed(reference, tmp_path, ONE_NUMBER, lambda x: x - move)
    drift, _, choices = verify(choosing(run, choice, score), theirs)
    words = "chose C = 3, but the reference's chose C = 1"
    assert [words in line for line in drift] == [bool(notes)] * problems
    assert [words in line and "method=tail" in line for line in choices] == [True] * notes


def test_a_near_tie_is_not_counted_as_compared_and_excuses_no_lost_number(reference, tmp_path):
    theirs = choosing(shutil.copytree(reference, tmp_path / "theirs"), "1", "10")
    run = choosing(changed(reference, tmp_path, ONE_NUMBER, None), "3", "9.9")
    drift, compared, _ = verify(run, theirs)
    of_the_fit = len(read(reference / "metrics.csv").query("dataset == 'a' and method == 'tail'"))
    assert ["lacks 1 numbers" in line for line in drift] == [True]
    assert compared == verify(reference, reference).compared - of_the_fit
