"""An experiment is one module, and whatever is fitted is shown."""

import re
import shlex

import pytest

from tests.support import ROOT
from tests.workflow.support import read_csv, run
from tests.workflow.world import World

pytestmark = pytest.mark.workflow


def test_the_guides_experiment_needs_its_module_and_its_config_key(tmp_path):
    variables = World().write_library(library := tmp_path / "library")
    guide = (ROOT / "docs" / "adding-an-experiment.md").read_text()
    *files, command = re.findall(r"^```\w+\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    assert len(files) == 2
    for block in files:
        with (library / re.match(r"# (\S+)\n", block)[1]).open("a") as stream:
            stream.write(block)
    run(tmp_path, *shlex.split(command)[2:], **variables)

    study = tmp_path / "results" / "study"
    shown = {x["Share"]: x["Tail P@1"] for x in read_csv(study / "tables" / "fewer-rows.csv")}
    lines = [x for x in read_csv(study / "metrics.csv") if x["experiment"] == "fewer-rows"]
    measured = {x["parameter_value"]: x["percent"] for x in lines if x["metric"] == "P@1"}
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
