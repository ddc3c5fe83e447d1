"""A folder in which a release finished a run, on synthetic data, opens whole and runs again."""

import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise.cli import main
from tailwise.data.dataset import Dataset
from tailwise.ranking import load_rankings
from tailwise.report.verify import verify
from tests.workflow.support import run

HERE = Path(__file__).parent
RELEASES = sorted(path.name.partition(".")[0] for path in HERE.glob("*.tar.xz"))
#: Leaves out the lines that the same config has gained since the first release.
WITHOUT_ADDITIONS = {
    "metrics.csv": "variant != 'harm' and (split.str.count('rows') == 0 or tail_fraction != 0.5)"
    " and not metric.str.contains('^F1@|^RP@|-labelled-rows$')",
    "costs.csv": "variant != 'timed'",
    "propensities.csv": "experiment != 'jpv-fit'",
}


def unpacked(release, folder):
    with tarfile.open(HERE / f"{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=RELEASES)
def folder(request, tmp_path):
    return unpacked(request.param, tmp_path)


@pytest.mark.parametrize("name", ["scores.txt", "scores.csv", "scores.jsonl"])
def test_the_predictions_of_e0e4bdb_earn_what_they_earned(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(unpacked("e0e4bdb", tmp_path))
    files = ["--train", "train.csv", "--test", "test.csv", "--predictions", name]
    assert main(["evaluate", *files, "--k", "5"]) == 0
    assert re.search(r"^P@5 +33\.00 ", capsys.readouterr().out, re.MULTILINE)


def test_a_model_of_e0e4bdb_suggests_what_it_suggested(tmp_path):
    folder = unpacked("e0e4bdb", tmp_path)
    model, texts = (
        tailwise.load_model(folder / "br.model"),
        pd.read_csv(folder / "test.csv")["text"],
    )
    assert model.tail_labels_.tolist() == [14, 16]  # Three more labels have as few rows.
    stored = pd.read_json(folder / "scores.jsonl", lines=True)["labels"]
    for text, labels in zip(texts, stored, strict=True):
        assert [x.label for x in model.suggest(text, k=5)] == [x["label"] for x in labels]


def test_its_models_read_the_text_and_give_its_rankings(folder):
    study = folder / "results" / "study"
    (prepared,) = (x for x in study.glob("work/mine/**/*.data") if "prepared" in str(x))
    stored, models = Dataset.load(prepared), sorted(study.glob("models/mine/default/*/*.model"))
    assert {path.parent.name for path in models} > {"br", "tail"}
    for path in models:
        model = tailwise.load_model(path)
        rows = tailwise.read_for_model(folder / "test.csv", model)
        assert (rows.X != stored.test.X).nnz == 0
        place = path.relative_to(study / "models").with_suffix(".ranking")
        for ranking in load_rankings(study / "rankings" / place)[0].values():
            found = model.top_k(rows, ranking.labels.shape[1], ranking.label_set)
            np.testing.assert_allclose(found.scores, ranking.scores, rtol=1e-3, atol=1e-4)


def contents(folder):
    return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("[!.]*") if x.is_file()}


@pytest.mark.workflow
def test_it_runs_again_to_the_same_outputs_and_verifies(folder):
    study, before = folder / "results" / "study", folder / "results" / "paper"
    shutil.copytree(study, before)
    has_checksums = (study / "work" / "editions").exists()
    if not has_checksums:
        config = folder / "tailwise.yaml"  # The changelog's step that keeps the earlier tail.
        config.write_text(config.read_text().replace("true}", "true, tail_fraction: 0.1}"))

    assert ("moved to" not in run(folder)) == has_checksums
    for name in ("models", "rankings"):
        assert contents(before / name).items() < contents(study / name).items()
    for name in ("tables", "figures", "hits"):
        gone = {x.stem for x in contents(before / name).keys() - contents(study / name).keys()}
        assert gone <= {"long-tails", "jpv-propensities", "psp-normalisation"}
    for name in sorted(path.name for path in before.glob("*.csv")):
        was, now = (pd.read_csv(each / name) for each in (before, study))
        assert list(now)[: len(list(was))] == list(was)
        if name != "label_samples.csv":  # Which rows it shows depends on the new fits.
            assert len(now.query(WITHOUT_ADDITIONS.get(name, "index >= 0"))) == len(was), name
    was, now = (set(pd.read_csv(each / "claims.csv")["claim"]) for each in (before, study))
    assert now and now <= was

    if not has_checksums:
        # Only the simulated users have copies, which the first release let fall on both sides.
        drift = verify(study, before).drift
        assert {line.split()[1] for line in drift} == {"dataset=simulated-ratings"}
    shutil.rmtree(before)
    shutil.copytree(study, before)
    run(folder, "publish")
    assert "agrees" in run(folder, "verify")
