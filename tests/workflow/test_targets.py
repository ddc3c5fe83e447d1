"""Snakemake sees every job from the start, so its targets and options tell the truth."""

import json
import re
import shutil
from itertools import pairwise

import pytest

import tailwise
from tailwise.data.dataset import Dataset
from tailwise.pipeline.records import read_record
from tests.workflow.support import described_jobs, planned, rankings, read_csv, run, snakemake
from tests.workflow.world import World

pytestmark = pytest.mark.workflow
BIBTEX = "--config", "datasets=[bibtex]"
WORLD = World(methods=("tail", "br"), experiments=("tail-sizes",), outside=False)


def test_the_rule_graph_of_a_fresh_folder_tells_the_science(tmp_path):
    graph = snakemake(tmp_path, "paper", *BIBTEX, "--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    chain = ["download", "prepare", "split_head_tail", "fit_heads", "fit_tail_labels"]
    chain += ["merge", "rank", "evaluate"]
    assert edges >= {*pairwise(chain), ("fit_propensities", "evaluate")}


def test_table2_needs_only_its_own_fits(tmp_path):
    jobs = planned(tmp_path, "results/paper/tables/table2.tex", *BIBTEX)
    assert {method for rule, method in jobs if rule == "rank"} == {"tail", "br"}
    assert jobs["fit_heads", "tail"] == 1
    assert not {rule for rule, _ in jobs} & {"gather", "run_experiment", "search_settings"}


def test_until_download_covers_the_files_of_the_ten_splits(tmp_path):
    jobs = described_jobs(snakemake(tmp_path, "paper", "-n", "--until", "download", *BIBTEX))
    assert {re.search(r"files=(\w+)", body)[1] for _, body in jobs} == {"default", "xc"}


def test_a_name_that_the_target_does_not_use_gets_a_warning(tmp_path):
    printed = run(tmp_path, "paper", "-n", *BIBTEX, "name=mine", "methods=[br]", "experiments=[]")
    assert "`name: mine` is not used, because the run `paper` always goes to" in printed


def test_until_and_omit_from_stop_where_they_say(tmp_path):
    study = WORLD.write(tmp_path) / "results" / "study"
    rules = {rule for rule, _ in planned(tmp_path, "--omit-from", "fit_tail_labels")}
    assert rules > {"fit_heads", "fit_shard", "rank"}
    assert not rules & {"fit_tail_labels", "gather"}
    run(tmp_path, "--until", "fit_heads")
    assert {path.parent.name for path in study.rglob("*.shard")} == {"heads"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = WORLD.write(tmp_path_factory.mktemp("finished"))
    run(folder)
    return folder


def test_until_leaves_the_tables_of_a_finished_study(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "copy")
    (heads,) = folder.glob("results/study/work/a/default/tail/*/stages/heads/*.shard")
    before = heads.read_bytes()
    run(folder, "--until", "fit_heads", "--config", "settings={tail: {features: raw}}")
    assert heads.read_bytes() != before
    assert (folder / "results/study/report.html").exists()


def test_a_table_or_figure_made_alone_is_that_of_the_whole_run(finished, tmp_path):
    targets = ["results/study/tables/all-labels.tex", "results/study/figures/figure3.png"]
    run(WORLD.write(tmp_path), *targets)
    assert not (tmp_path / "results/study/metrics.csv").exists()
    for path in tmp_path.glob("results/study/*/[!c]*.[tp][en][xg]"):  # All but the costs.
        assert path.read_bytes() == (finished / path.relative_to(tmp_path)).read_bytes(), path
    assert all((tmp_path / target).exists() for target in targets)


def test_a_misspelt_table_gets_the_names_that_there_are(finished):
    printed = run(finished, "results/study/tables/all-label.tex", fails=True)
    assert "Did you mean 'all-labels'?" in printed


def test_tails_model_is_found_by_looking_and_costly_jobs_have_benchmarks(finished):
    study = finished / "results" / "study"
    model = tailwise.load_model(study / "models/a/default/tail/default-seed0.model")
    assert len(model.tail_labels_) == 6
    assert list(study.glob("benchmarks/a/default/tail/default-seed0/stages/labels/*.tsv"))


def test_shards_spread_tails_labels_and_change_no_ranking(finished, tmp_path):
    run(WORLD.write(tmp_path), "--until", "rank", "--config", "shards=3")
    shards = sorted(tmp_path.glob("results/study/work/a/default/tail/*/stages/labels/*.shard"))
    assert len(shards) == 3
    assert rankings(tmp_path) == rankings(finished)
    run(tmp_path, "--until", "fit_tail_labels")
    assert [x.name for x in shards[0].parent.glob("*.shard")] == ["0-of-1.shard"]


def test_trials_side_by_side_choose_what_one_job_chooses(tmp_path):
    terms = "equal_terms={features: [tfidf, raw], ranges: {br: {C: [0.1, 1, 10]}}}"
    world, found = World(methods=("br",), experiments=("equal-terms",), outside=False), []
    search = "results/study/work/a/default/br/equal-terms-tail/search.json.gz"
    for shards in (1, 2):
        folder = world.write(tmp_path / str(shards))
        run(folder, search, "--config", terms, f"shards={shards}")
        assert (folder / search).with_name("trials").exists() == (shards > 1)
        record = read_record(folder / search)
        found.append((record["tried"], record["chosen"]))
    assert found[0] == found[1] and len(found[0][0]) > 1


def test_the_costs_give_the_validation_score_of_listed_settings(tmp_path):
    """`verify` needs that score to tell a near tie from a real change."""
    study = World(methods=("br",), experiments=(), outside=False).write(tmp_path) / "results/study"
    run(tmp_path, "--config", "settings={br: {C: [0.01, 1]}}")
    (cost,) = read_csv(study / "costs.csv")
    model = tailwise.load_model(study / f"models/a/default/br/{cost['key']}.model")
    assert [settings for settings, _ in model.trials_] == [{"C": 0.01}, {"C": 1}]
    best = max(score for _, score in model.trials_)
    assert float(cost["validation_percent"]) == pytest.approx(100 * best, abs=1e-4)
    assert 0 < best <= 1


PROGRAM = r"""
import subprocess, sys

child = "import time; block = b'x' * 400_000_000\nwhile time.process_time() < 1: pass"
subprocess.run([sys.executable, "-c", child], check=True)
header, *rows = open(sys.argv[2]).read().splitlines()
assert all(row.startswith(" ") for row in rows), "A row to score has its labels."
with open(sys.argv[3], "w") as scores:
    scores.write(f"{sys.argv[4]}:1\n" * len(rows))
"""


def test_a_program_is_tuned_timed_and_given_its_resources(tmp_path):
    config = json.loads((World().write(tmp_path) / "tailwise.yaml").read_text())
    program = {
        "command": "python program.py {train} {test} {scores} {label}",
        "settings": {"label": 0},
        "search_space": {"label": [0, 7]},
        "resources": {"gpu": 1, "mem_mb": 1234, "threads": 2},
    }
    plugins = {"one-label": program, "mine": config["plugins"]["mine"] | {"resources": {"gpu": 2}}}
    config |= {"plugins": plugins, "predictions": {}, "methods": [], "experiments": ["equal-terms"]}
    config["equal_terms"] = {"features": ["raw"], "methods": ["one-label"]}
    (tmp_path / "tailwise.yaml").write_text(json.dumps(config))
    (tmp_path / "program.py").write_text(PROGRAM)
    printed = snakemake(tmp_path, "-n")
    jobs = [body for rule, body in described_jobs(printed) if rule.startswith("one_label_")]
    assert len(jobs) > 2
    assert all(x in job for job in jobs for x in ("gpu=1", "mem_mb=1234", "threads: 2"))

    run(tmp_path, "results/study/metrics.csv")
    study = tmp_path / "results" / "study"
    wanted = {"method": "one-label", "variant": "default"}.items()
    (cost,) = (x for x in read_csv(study / "costs.csv") if wanted <= x.items())
    assert float(cost["fit_seconds"]) > 1
    assert float(cost["peak_mb"]) > 400
    lines = (x for x in read_csv(study / "metrics.csv") if wanted <= x.items())
    (line,) = (x for x in lines if (x["labels"], x["metric"]) == ("all", "P@1"))
    test = Dataset.load(study / "work/a/default/prepared.data").test
    assert float(line["percent"]) == pytest.approx(100 * test.label_counts[0] / 60, abs=1e-4)
    tried = [x["settings"] for x in read_csv(study / "trials.csv") if x["method"] == "one-label"]
    assert {json.loads(each)["label"] for each in tried} == {0, 7}
