"""An experiment is one module, and whatever is fitted is shown."""

import re
import shlex

import pytest

from tailwise.data.dataset import Dataset
from tailwise.ranking import load_rankings
from tests.support import ROOT
from tests.workflow.support import read_csv, run
from tests.workflow.world import World

pytestmark = pytest.mark.workflow


def test_the_guides_method_and_experiment_need_only_their_modules_and_a_config_key(tmp_path):
    variables = World().write_library(library := tmp_path / "library")
    guide = (ROOT / "docs" / "developers" / "extending.md").read_text()
    *files, command = re.findall(r"^```\w+\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    assert len(files) == 3
    for block in files:
        with (library / re.match(r"# (\S+)\n", block)[1]).open("a") as stream:
            stream.write(block)
    run(tmp_path, *shlex.split(command)[2:], **variables)

    study = tmp_path / "results" / "study"
    shown = {x["Share"]: x["Tail P@1"] for x in read_csv(study / "tables" / "fewer-rows.csv")}
    lines = [x for x in read_csv(study / "metrics.csv") if x["experiment"] == "fewer-rows"]
    measured = {x["parameter_value"]: x["percent"] for x in lines if x["metric"] == "P@1"}
    assert {x["method"] for x in lines} == {"keywords"}
    assert shown.keys() == {"0.3", "0.6"}
    assert all(float(shown[share]) == float(measured[share]) for share in shown)
    assert "With fewer rows" in (study / "report.html").read_text()


def test_a_role_and_not_a_name_decides_where_a_fit_is_shown(tmp_path):
    config = [
        "methods=[br,tail]",
        "experiments=[ablations,sweeps]",
        "variants={without-x: {br: {C: 2}}, gamma=9: {tail: {C: 3}}, plug-in: {br: {C: 4}}}",
        "ablations={no-x: {br: {C: 5}}}",
        "sweeps={gamma: [], neighbours: [], negatives: [], C: [6], br: {loss: [logistic]}}",
    ]
    run(World().write(tmp_path), "--config", *config)
    study = tmp_path / "results" / "study"

    def titles(table):
        return {line["Method"] for line in read_csv(study / "tables" / f"{table}.csv")}

    assert titles("tail-precision") == {
        *("BR", "BR (without-x)", "BR (plug-in)", "TAIL", "TAIL (gamma=9)"),
        *("mine", "tool", "Perfect ranker"),
    }
    assert titles("br-ablation") == {"BR", "BR (no x)", "Perfect ranker"}
    assert titles("sweeps") == {"TAIL (C=6)", "BR (loss=logistic)"}
    assert {x.stem for x in study.glob("figures/sens*.png")} == {
        "sensitivity-C",
        "sensitivity-br-loss",
    }
    assert not (study / "tables" / "rules.csv").exists()


def test_a_run_filters_pairs_from_every_ranking_and_keeps_label_text(tmp_path):
    World().write(tmp_path)
    # Every test row loses its pair with label 0, which the tool's scores put first.
    (tmp_path / "pairs.txt").write_text("".join(f"{row} 0\n" for row in range(60)))
    (tmp_path / "scores.txt").write_text("0:0.9 1:0.5\n" * 60)
    (tmp_path / "names.csv").write_text("id,name\n1,apples\n")
    given = "data={a: {filter_pairs: pairs.txt, label_text: names.csv}}"
    run(tmp_path, "results/study/metrics.csv", "--config", given)

    study = tmp_path / "results" / "study"
    data = Dataset.load(next(study.rglob("prepared.data")))
    assert data.schema.label_texts[:3] == ["", "apples", ""]
    rankings = [load_rankings(path)[0]["all"] for path in study.rglob("*.ranking")]
    assert [set(ranking.labels[:, -1]) for ranking in rankings] == [{0}] * 3
    lines = [x for x in read_csv(study / "metrics.csv") if x["labels"] == "all"]
    (line,) = (x for x in lines if (x["method"], x["metric"]) == ("tool", "P@1"))
    assert float(line["percent"]) == pytest.approx(100 * data.test.label_counts[1] / 60, abs=1e-4)
