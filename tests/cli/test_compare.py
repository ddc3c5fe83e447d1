"""`tailwise compare`, on made-up runs whose true differences are known."""

import csv
import io
import json
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from tailwise.cli import main
from tailwise.data.dataset import Dataset, Schema, as_labels
from tailwise.metrics.hits_file import HitsKey, write_hits
from tailwise.metrics.rowwise import RowHits
from tailwise.report.comparison.changes import Outcome, compare_runs
from tailwise.report.reference import joining
from tailwise.report.results import Results
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, read
from tests.support import ROOT, toy_data

CLEAR = {Outcome.HIGHER, Outcome.LOWER}
UNPAIRED = "other test rows, so the test is unpaired"
SHOW = {"tables": {"main": {"against": "br"}}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """In B, `br` is better, `coh` is worse, `tail` is as it was, and `old` gave way to `new`."""
    a = MadeUpRun(tmp_path_factory.mktemp("a"), settings={"br": {"C": 1}})
    a.add("mine", {"br": WEAK, "coh": STRONG, "tail": FAIR, "old": FAIR}, seeds=(0, 1))
    b = MadeUpRun(tmp_path_factory.mktemp("b"), settings={"br": {"C": 3}}, show=SHOW)
    b.add("mine", {"br": STRONG, "coh": FAIR, "tail": FAIR, "new": FAIR}, seeds=(0, 1))
    return a.finish(), b.add("more", {"br": FAIR}).finish()


@pytest.fixture
def copies(runs, tmp_path):
    skip = shutil.ignore_patterns("work")
    return [
        shutil.copytree(x, tmp_path / name, ignore=skip) for x, name in zip(runs, "ab", strict=True)
    ]


@pytest.fixture
def compare(capsys):
    def printed(*words, status=0):
        assert main(["compare", *map(str, words)]) == status
        return "".join(capsys.readouterr())

    return printed


def record(run, given=None, files=None, **more):
    """Edit a run's provenance."""
    found = json.loads((run / "provenance.json").read_text()) | more
    found["config"]["data"] = {"mine": given or {}}
    found["data"] = {
        "mine": {x: {"sha256": y, "origin": "own file"} for x, y in (files or {}).items()}
    }
    (run / "provenance.json").write_text(json.dumps(found))


def notes(*runs):
    """What is said to differ beside the results that were tested."""
    return {line.note for line in compare_runs(*runs).results if line.p is not None}


def store_hits(run, gains, best=1.0, true_counts=1):
    """Hits on all labels, given as methods × seeds × rows × depth."""
    rows = gains.shape[2]
    with write_hits(run / "hits" / "mine" / "default.hits", 800, rows) as writer:
        for method, seed in np.ndindex(gains.shape[:2]):
            found = gains[method, seed] * best
            hits = RowHits(found, np.full(found.shape, best), np.full(rows, 5) * true_counts)
            writer.add(HitsKey(f"m{method}", "default", seed, "all", 0.25), hits)


def test_it_says_first_what_changed(runs, compare):
    text = compare(*runs)
    assert "Of 20 shared results: 8 significantly higher in B; " in text
    assert "4 the same in every row" in text
    titles = [line for line in text.splitlines() if line.endswith(":")]
    assert titles == [
        "Significant changes:",
        "Only in A:",
        "Only in B:",
        "What differs, from A to B:",
    ]
    for words in ("all and tail 25%: old", "25%: new", "data set more", "settings.br.C: 1 → 3"):
        assert words in text
    assert " same\n" not in text
    assert "show." not in text
    assert " same\n" in compare(*runs, "--all")


def test_its_numbers_are_those_of_the_runs_and_its_intervals_agree_with_its_tests(runs, compare):
    words = *runs, "--metrics", "P@1,nDCG@3,PSP@5,recall@5-micro"
    found = json.loads(compare(*words, "--json"))
    keys = ["dataset", "method", "labels", "metric"]
    a, b = (
        read(x / "metrics.csv")
        .query("percent != ''")
        .astype({"percent": float})
        .groupby(keys)["percent"]
        .mean()
        for x in runs
    )
    tested = [line for line in found["results"] if line["p"] is not None]
    assert len(tested) == found["tests"] == 16
    for line in tested:
        key = tuple(line[name] for name in keys)
        expected = a[key], b[key], b[key] - a[key]
        assert (line["a"], line["b"], line["change"]) == pytest.approx(expected, abs=2e-4)
        assert line["corrected_p"] == min(1, 16 * line["p"])
        clear = line["low"] > 0 or line["high"] < 0
        assert clear == (line["corrected_p"] < 0.05) == (line["outcome"] in CLEAR)
        assert not clear or line["outcome"] == {"br": "higher", "coh": "lower"}[line["method"]]
    table = list(csv.DictReader(io.StringIO(compare(*words, "--csv"))))
    assert [x["outcome"] for x in table] == [x["outcome"] for x in found["results"]]


def test_it_names_other_data_code_and_packages(copies, compare):
    for run, x in zip(copies, "12", strict=True):
        record(
            run, files={"s.txt": x}, commit=x, code={"job": x}, packages={"numpy": x, "six": "1"}
        )
    text = compare(*copies)
    for name in ("data s.txt", "code commit", "code job", "package numpy"):
        assert f"{name}: 1 → 2" in text
    assert "six" not in text
    assert notes(*copies) == {""}  # A file of scores is not the test rows.


@pytest.mark.parametrize(
    ("given", "files", "reason"),
    [
        ({"train": "x.csv"}, {"x.csv": "2"}, "another file"),
        ({"train": "x.csv", "split_seed": 1}, {"x.csv": "1"}, "split_seed"),
        ({"train": "x.csv", "test": "y.csv"}, {"x.csv": "1", "y.csv": "2"}, "another file"),
        ({"train": "/moved/z.csv", "split_seed": 0}, {"/moved/z.csv": "1"}, None),
    ],
)
def test_without_digests_only_rows_from_one_source_are_paired(
    copies, compare, given, files, reason
):
    record(copies[0], {"train": "x.csv"}, {"x.csv": "1"})
    record(copies[1], given, files)
    assert notes(*copies) == {""}
    store_hits(copies[0], np.zeros((1, 1, 100, 5)))
    store_hits(copies[1], np.ones((1, 1, 100, 5)))
    assert notes(*copies) == {UNPAIRED if reason else ""}
    assert not reason or f"{reason})" in compare(*copies)


@pytest.mark.parametrize(
    ("rows", "other", "said"),
    [
        (90, {}, {UNPAIRED}),
        (100, {"true_counts": 2}, {"test rows have other true labels"}),
        (100, {"best": 2.0}, {"", "other propensities"}),
    ],
)
def test_another_truth_is_compared_and_named(copies, rows, other, said):
    store_hits(copies[0], np.zeros((1, 1, 100, 5)))
    store_hits(copies[1], np.ones((1, 1, rows, 5)), **other)
    assert {line.outcome for line in compare_runs(*copies).results if line.metric} == {"higher"}
    assert notes(*copies) == said


def test_another_size_of_the_tail_is_compared_and_named(runs, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.report.runs.FRACTION", 0.5)
    other = MadeUpRun(tmp_path).add("mine", {"br": STRONG}).finish()
    lines = [line for line in compare_runs(runs[0], other).results if line.method == "br"]
    assert {(x.labels, x.outcome) for x in lines} == {("all", "higher"), ("tail", "higher")}
    assert all("the seed may be the cause" in x.note for x in lines)
    assert all(("holds other labels" in x.note) == (x.labels == "tail") for x in lines)


def named_run(folder, skill, labels=range(30), rows=range(150), ids=True):
    """A run on the toy data, with these of its labels and test rows, in this order."""
    data, labels, rows = toy_data(), np.array(labels), np.array(rows)
    names = [f"row {at}" for at in range(150)]
    test = replace(data.test, **{"ids" if ids else "texts": names}).take(rows)
    train, test = (replace(x, Y=as_labels(x.Y[:, labels])) for x in (data.train, test))
    data = Dataset(train, test, Schema(label_names=[f"L{at}" for at in labels]))
    return MadeUpRun(folder).add("mine", {"br": skill}, data=data).finish()


def precision(a, b):
    lines = compare_runs(a, b, ["P@1"]).results
    return next(line for line in lines if line.labels == "all")


def test_a_new_label_does_not_hide_a_fall(tmp_path, compare):
    before = named_run(tmp_path / "a", STRONG, [at for at in range(30) if at != 28])
    after = named_run(tmp_path / "b", WEAK)
    lines = compare_runs(before, after).results
    assert {line.outcome for line in lines if line.labels == "all"} == {"lower"}
    assert all(line.p is not None for line in lines)
    assert "the label set 'all' holds other labels" in precision(before, after).note
    text = compare(before, after)
    assert "mine: 29 labels in A and 30 in B; only B has 'L28'" in text
    assert "tail labels in A" in text
    assert "not compared" not in text.lower()
    assert "only A has 'L28'" in compare(after, before)


@pytest.mark.parametrize("ids", [True, False])
def test_labels_and_rows_join_in_any_order(tmp_path, ids):
    """A perfect method hits in exactly the rows that have a label."""
    before = named_run(tmp_path / "a", 99, ids=ids)
    after = named_run(tmp_path / "b", 99, range(29, -1, -1), range(149, -1, -1), ids)
    line = precision(before, after)
    assert (line.outcome, 0 < line.a < 100) == ("same", True)
    differences = compare_runs(before, after).data.get("mine", [])
    assert all("tail labels" in sentence for sentence in differences)  # Ties at the cut.


def test_the_rows_that_both_runs_have_are_paired(tmp_path, compare):
    before = named_run(tmp_path / "a", 99, rows=range(140))
    shifted = named_run(tmp_path / "b", 99, rows=range(5, 150))
    assert "140 test rows in A and 145 in B; 135 are in both" in compare(before, shifted)
    line = precision(before, shifted)
    assert (line.outcome, line.note) == ("not significant", "other test rows")
    assert line.change == pytest.approx(line.b - line.a)
    assert line.high - line.low < 12  # Unpaired, it would be over 15 points wide.
    assert precision(before, named_run(tmp_path / "c", WEAK, rows=range(5, 150))).outcome == "lower"


def test_it_seldom_cries_wolf_and_finds_a_real_change(copies):
    """Six methods with three seeds each. Rows are easy or hard, and a seed helps or harms."""
    rng, alarms, found, repeats = np.random.default_rng(0), 0, 0, 60
    for _ in range(repeats):
        ease = rng.beta(0.3, 3, (400, 1))
        for run, gain in zip(copies, (1, 2), strict=True):
            skill = rng.normal(1, 0.05, (6, 3, 1, 1))
            skill[5] *= gain  # Only this one changes.
            store_hits(run, 1.0 * (rng.random((6, 3, 400, 5)) < ease * skill))
        lines = compare_runs(*copies, ["P@1", "P@5"]).results
        alarms += any(x.outcome in CLEAR and x.method != "m5" for x in lines)
        found += any(x.outcome is Outcome.HIGHER and x.method == "m5" for x in lines)
    assert alarms <= 0.05 * repeats
    assert found >= 0.9 * repeats


def test_a_reference_is_the_same_as_the_run_that_it_was_made_from(copies, tmp_path):
    run, reference = Results(copies[0]), tmp_path / "reference"
    part = joining.new_part("mine", run, run.path / "hits" / "mine")
    joining.join([part], run, ["datasets.csv"], reference)
    shutil.rmtree(reference / "hits")
    (reference / "label_counts.csv").unlink()
    same = compare_runs(reference, run.path)
    assert ({line.outcome for line in same.results}, same.origins) == ({Outcome.SAME}, [])
    assert compare_runs(reference, copies[1]).results == compare_runs(*copies).results


def test_it_opens_a_run_of_the_first_release(runs, compare, tmp_path):
    with tarfile.open(ROOT / "tests" / "released" / "b746b4a.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = tmp_path / "results" / "study"
    assert "76 shared results: 76 the same in every row" in compare(old, old)
    text = compare(old, runs[0])
    assert "150 test rows in A and 600 in B; they cannot be paired" in text
    assert "code commit: b746b4acf5 → " in text


def test_bad_input_gets_a_clear_error(copies, compare):
    a, b = copies
    assert "nowhere: does not exist" in compare(a, a / "nowhere", status=1)
    assert "hits: holds no datasets.csv" in compare(a, a / "hits", status=1)
    assert "Did you mean 'nDCG@5'" in compare(a, b, "--metrics", "ndCG@5", status=1)
    assert "sums over test rows" in compare(a, b, "--metrics", "coverage@5", status=1)
    (b / "hits" / "mine" / "default.hits").write_text("cut")
    assert "default.hits: not a tailwise hits file" in compare(a, b, status=1)
    (b / "provenance.json").write_text("{")
    assert "provenance.json: cannot be read" in compare(a, b, status=1)
