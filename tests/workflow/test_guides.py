"""The guides' own commands, run as they are written, in a folder with a space in its name."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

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
        ("settings={tail: {gamma: 0.3}}", {("fit_shard", "tail")}),
        ("seeds=[0,1]", {("fit_shard", "tail")}),
        ("data={mine: {tail_fraction: 0.3}}", {("fit_heads", "tail"), ("fit_shard", "tail")}),
        ("data={mine: {propensities: {a: 0.6}}}", set()),
    ],
)
def test_a_change_refits_just_what_it_affects(study, change, refitted):
    jobs = planned(study[0], "--config", change)
    assert {job for job in jobs if job[0] in ("fit_shard", "fit_heads", "prepare")} == refitted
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
    assert "Unknown method 'tial'. Did you mean 'tail'? Valid names: br, centroid" in printed
    assert not (tmp_path / "results").exists()


def test_own_method_and_predictions_join_the_tables(tmp_path):
    pytest.importorskip("napkinxc")
    folder, printed = follow("own-method.md", tmp_path)
    results = folder / "results" / "study"
    tail_p1 = {
        (line["method"], line["variant"]): float(line["percent"])
        for line in read_csv(results / "metrics.csv")
        if line["metric"] == "P@1" and line["labels"] == "tail"
    }
    assert tail_p1.keys() >= {("mean-row", "default"), ("plt", "default"), ("plt", "plug-in")}
    # The command line and the workflow judge the same file alike.
    assert f"{tail_p1['my-tool', 'default']:.2f}" == re.search(r"^P@1 +([\d.]+)", printed, re.M)[1]
    assert all(name in (results / "report.html").read_text() for name in ("Mean row", "my-tool"))

    with (folder / "my_method.py").open("a") as source:
        source.write("\nEDITED = True\n")
    assert {job for job in planned(folder) if job[1]} == {("run_plugin", "mean-row")}


def test_own_model(tmp_path):
    folder, printed = follow("own-model.md", tmp_path)
    assert '"PSP@5"' in printed
    assert "br__C" in printed
    assert "topic 0" in (folder / "named.csv").read_text()
