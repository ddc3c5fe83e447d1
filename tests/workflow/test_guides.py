"""The guides' own commands, run as they are written, in a folder with a space in its name."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tailwise
from tailwise.report.page.answers import answers
from tailwise.report.results import Results
from tests.workflow.support import (
    HOSTILE,
    environment,
    planned,
    rankings,
    read_csv,
    run,
    write_text_data,
)

pytestmark = pytest.mark.workflow
DOCS = Path(__file__).parents[2] / "docs"


def follow(guide, parent):
    """Run each block of a guide, or save it if its first line names a file."""
    folder = parent / "my study"
    folder.mkdir()
    write_text_data(folder)
    printed = ""
    text = (DOCS / guide).read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if name := re.match(r"# (\w+\.\w+)\n", block):
            (folder / name[1]).write_text(block)
        elif language != "text":
            runner = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
            done = subprocess.run(
                [*runner, block], cwd=folder, env=environment(), capture_output=True, text=True
            )
            assert done.returncode == 0, block + done.stderr
            printed += done.stdout
    return folder, printed


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return follow("own-data.md", tmp_path_factory.mktemp("own-data"))


def test_own_data_ends_in_a_report_in_which_names_stay_text(study):
    folder, printed = study
    page = folder / "results" / "study" / "report.html"
    assert printed.splitlines()[-1] == f"Report: {page}"
    (answer,) = answers(Results(page.parent))
    assert answer.text(10_000) in printed
    assert "&lt;script&gt;" in page.read_text()
    assert "<script>" not in page.read_text()
    names = {line["name"] for line in read_csv(page.with_name("label_counts.csv"))}
    assert names >= {"'=1+1", *HOSTILE[1:]}


def test_a_second_run_has_nothing_to_do(study):
    printed = run(study[0])
    assert "Nothing to be done" in printed
    assert "Report: " in printed


@pytest.mark.parametrize(
    ("change", "refitted"),
    [
        ("methods=[br,tail]", set()),
        ("methods=[br,tail,centroid]", {("fit_shard", "centroid")}),
        ("settings={br: {C: 0.5}}", {("fit_shard", "br")}),
        ("settings={tail: {gamma: 0.3}}", {("fit_tail_labels", "tail")}),
        ("seeds=[0,1]", {("fit_tail_labels", "tail")}),
        (
            "data={mine: {tail_fraction: 0.3}}",
            {("fit_heads", "tail"), ("fit_tail_labels", "tail")},
        ),
        ("data={mine: {propensities: {a: 0.6}}}", set()),
    ],
)
def test_a_change_refits_just_what_it_affects(study, change, refitted):
    jobs = planned(study[0], "--config", change, "experiments=[]")
    rules = "prepare", "fit_shard", "fit_heads", "fit_tail_labels"
    assert {job for job in jobs if job[0] in rules} == refitted
    assert jobs["write_report", ""] == 1


def test_an_edited_data_file_leaves_no_stale_result(study):
    folder, metrics = study[0], study[0] / "results" / "study" / "metrics.csv"
    before = rankings(folder), metrics.read_text()
    lines = (folder / "train.csv").read_text().splitlines(keepends=True)
    (folder / "train.csv").write_text("".join(lines[:-50]))
    run(folder, "results/study/metrics.csv")
    after = rankings(folder)
    assert len(after) == len(before[0])
    assert not set(after.values()) & set(before[0].values())
    assert metrics.read_text() != before[1]


def test_a_misspelt_method_stops_the_run_before_any_job(tmp_path):
    printed = run(tmp_path, "--config", "methods=[br,tial]", fails=True)
    assert "Unknown method 'tial'. Did you mean 'tail'? Valid names: blend, bm25, br" in printed
    assert not (tmp_path / "results").exists()


def test_a_class_a_program_and_predictions_join_the_tables(tmp_path):
    folder, printed = follow("own-method.md", tmp_path)
    results = folder / "results" / "study"
    p1 = {
        (line["method"], line["variant"], line["labels"]): float(line["percent"])
        for line in read_csv(results / "metrics.csv")
        if line["metric"] == "P@1"
    }
    assert p1.keys() >= {("mean-row", "default", "tail"), ("nearest", "plug-in", "tail")}
    # The command line and the workflow evaluate the same file alike.
    printed_p1 = re.search(r"^P@1 +([\d.]+)", printed, re.MULTILINE)[1]
    assert f"{p1['my-tool', 'default', 'tail']:.2f}" == printed_p1
    data = tailwise.read_dataset(folder / "train.csv", folder / "test.csv")
    expected = 100 * data.test.label_counts[data.train.label_counts.argmax()] / len(data.test)
    assert p1["frequent", "default", "all"] == pytest.approx(expected, abs=1e-3)
    page = (results / "report.html").read_text()
    assert all(name in page for name in ("Mean row", "frequent", "my-tool"))

    with (folder / "my_method.py").open("a") as source:
        source.write("\nEDITED = True\n")
    assert {job for job in planned(folder) if job[1]} == {
        ("run_plugin", "mean-row"),
        ("evaluate", "mean-row"),
    }


def test_own_model(tmp_path):
    folder, printed = follow("own-model.md", tmp_path)
    shown = re.findall(r"(?s)```text\n(.*?)```", (DOCS / "own-model.md").read_text("utf-8"))
    assert len(shown) == 3
    for block in shown:  # Only the last digits of a long number may depend on the CPU.
        pieces = re.split(r"(\d\.\d{6,})", block)
        found = re.search(r"(\d\.\d+)".join(map(re.escape, pieces[::2])), printed)
        assert found, block
        numbers = list(map(float, pieces[1::2]))
        assert list(map(float, found.groups())) == pytest.approx(numbers, abs=1e-5)
    assert '"PSP@5"' in printed
    assert "{'C': " in printed
    assert "topic 0" in (folder / "labels.csv").read_text()


def test_equal_terms_tunes_a_plugin_too_and_gives_the_headline(tmp_path):
    folder, printed = follow("comparisons.md", tmp_path)
    results = folder / "results" / "study"
    best = {x["method"]: x for x in read_csv(results / "trials.csv") if x["best"] == "True"}
    costs = {x["method"]: x for x in read_csv(results / "costs.csv") if x["variant"] != "default"}
    assert best.keys() == costs.keys() == {"br", "svm"}
    for method, line in best.items():
        assert costs[method]["chosen"] == line["settings"]
        assert costs[method]["features"] == json.loads(line["settings"])["features"]
        assert (f"warning: {method} on mine chose" in printed) == bool(line["edges"])

    # The run's figure is that of a plain fit with the chosen settings.
    data = tailwise.read_dataset(folder / "train.csv", folder / "test.csv")
    model = tailwise.BR(**json.loads(best["br"]["settings"]), tail_fraction=0.5)
    ranking = model.fit(data.train.X, data.train.Y).top_k(data.test.X, 5, "tail")
    shown = {x["Method"]: x["P@3"] for x in read_csv(results / "tables" / "equal-terms-tail.csv")}
    assert float(shown["BR"]) == pytest.approx(tailwise.evaluate(data.test.Y, ranking)["P@3"], 1e-4)
    stored = tailwise.load_model(results / f"models/mine/default/br/{costs['br']['key']}.model")
    assert (stored.features, stored.C) == (model.features, model.C)
    assert model.C != 1

    claims = {x["claim"]: x for x in read_csv(results / "claims.csv")}
    assert claims["leader-mine"]["statement"].endswith("on equal terms.")
    assert "tables/equal-terms.md" in claims["leader-mine"]["evidence"]
