"""A run leaves a user's files alone, and keeps their texts and secrets out of what they share."""

import base64
import csv
import gzip
import io
import json
import re
import shutil
import zipfile

import pytest

from tests.support import toy_data
from tests.workflow.support import read_csv, run, snakemake

pytestmark = pytest.mark.workflow

WORD, ROW_ID, SECRET = "quillwort", "casefile", "Zx81-marker"
PLUGIN = """
import pathlib

class Remote:
    def __init__(self, api_key, client, max_tokens, fails=False):
        self.given, self.fails = [api_key, client, max_tokens], fails

    def fit(self, X, Y, texts):
        pathlib.Path("../received").write_text(repr(self.given))
        print("Connecting with", self.given)
        if self.fails:
            raise RuntimeError(f"{self.given} refused {texts[0]}")
        self.sums_ = X.T @ Y

    def decision_function(self, X):
        return (X @ self.sums_).toarray()
"""


@pytest.fixture
def folder(tmp_path):
    rows = toy_data(rows=120, features=40, labels=12).train
    (folder := tmp_path / "project").mkdir()
    with (folder / "train.csv").open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "text", "labels"])
        for at in range(len(rows)):
            words = " ".join(f"w{chr(97 + x % 26) * (1 + x // 26)}" for x in rows.X[[at]].indices)
            labels = "|".join(f"topic {x}" for x in rows.Y[[at]].indices)
            writer.writerow([f"{ROW_ID}{at}", f"{WORD} {words}", labels])
    (folder / "remote.py").write_text(PLUGIN)
    return folder


def configure(folder, **more):
    config = {"data": {"a": {"train": "train.csv"}}, "methods": ["centroid"], "experiments": []}
    (folder / "tailwise.yaml").write_text(json.dumps(config | {"seeds": [0]} | more))


def plant(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"My own {path.name}")
    return {path: path.read_text() for path in paths}


def unpacked(content):
    """A file's bytes, with those of whatever is packed or embedded in it."""
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
    embedded = re.findall(rb"base64,([\w+/]+=*)", content)
    return content + b"".join(base64.b64decode(each + b"==") for each in embedded)


def holding(folder, *markers):
    files = {x.relative_to(folder).as_posix(): x for x in folder.rglob("*") if x.is_file()}
    return {
        name
        for name, x in files.items()
        if re.search("|".join(markers).encode(), name.encode() + unpacked(x.read_bytes()))
    }


def shared(names):
    """Those that are not the data itself, prepared data and models, or a job's log."""
    return {x for x in names if not re.match(r"train\.csv|results/study/(work|models|logs)/", x)}


@pytest.mark.parametrize("start", [run, snakemake])
def test_a_users_files_survive_and_stale_outputs_do_not(folder, start):
    study = folder / "results" / "study"
    names = "figures/hand-drawn.svg", "tables/old/x.csv", "hits/a/notes", ".draft.partial.tex"
    theirs = plant(*(study / x for x in (*names, "work/editions/notes", "work/failures/notes")))
    clashing = plant(study / "labels.csv", study / "tables" / "table-extra.md")
    configure(folder, show={"tables": {"extra": {}}})
    assert "moved to results/study/kept/labels.csv" in start(folder)
    for path, text in clashing.items():
        assert (study / "kept" / path.relative_to(study)).read_text() == text != path.read_text()

    table, (model,) = study / "tables" / "all-labels.tex", study.rglob("*.model")
    copies = [model.with_name(x) for x in (f"{model.name}.bak", f"old-{model.name}")]
    theirs |= plant(table.with_stem("all-labels-edited"), *copies, study / "backup" / model.name)
    table.write_text(edited := table.read_text() + "% My remark\n")
    with (folder / "train.csv").open("a") as stream:
        stream.write("last,wa wb,topic 1\n")
    configure(folder)
    assert "moved to results/study/kept/tables/all-labels.tex" in start(folder)
    assert (study / "kept/tables/all-labels.tex").read_text() == edited != table.read_text()
    assert not list(study.glob("tables/table-extra.*"))

    assert "moved" not in start(folder, "--forcerun", "gather")
    assert {path: path.read_text() for path in theirs} == theirs
    assert len([path for path in (study / "kept").rglob("*") if path.is_file()]) == 3
    assert "Nothing to be done" in start(folder)


def test_an_input_with_the_name_of_an_output_stops_the_run(folder):
    (folder / "results/study").mkdir(parents=True)
    data = shutil.move(folder / "train.csv", folder / "results/study/labels.csv")
    configure(folder, data={"a": {"train": "results/study/labels.csv"}})
    assert "is an input" in run(folder, fails=True)
    assert WORD in data.read_text()


def test_texts_and_secrets_stay_out_of_what_is_shared(folder):
    def configure_plugin(secret=SECRET, fails=False, **more):
        client = {"headers": {"Authorization": f"Bearer {secret}"}, "url": f"s3://me:{secret}@b"}
        given = {"api_key": secret, "client": client, "max_tokens": 77, "fails": fails}
        configure(folder, plugins={"remote": {"class": "remote.Remote", "settings": given}}, **more)
        return repr([secret, client, 77])

    def received():
        return (folder.parent / "received").read_text()

    expected, study = configure_plugin(), folder / "results" / "study"
    printed = run(folder, "--config", f"addresses=['http://me:{SECRET}@127.0.0.1']")
    printed += run(folder, "--report", "snakemake.html") + snakemake(folder, "--report", "r.zip")
    assert received() == expected
    assert holding(folder, SECRET) == {"tailwise.yaml"}
    assert shared(holding(folder, WORD, ROW_ID)) == set()
    recorded = json.loads((study / "provenance.json").read_text())["config"]["plugins"]["remote"]
    assert (recorded["settings"]["api_key"], recorded["settings"]["max_tokens"]) == ("***", 77)
    assert "is not a report file" in run(folder, "--report", study / "report.html", fails=True)

    expected = configure_plugin(f"{SECRET}-new", show={"texts": True})
    printed += snakemake(folder)
    assert received() == expected
    for marker in (WORD, ROW_ID):
        assert {x.name for x in map(folder.joinpath, shared(holding(folder, marker)))} == {
            "report.html",
            "label_samples.csv",
        }

    configure_plugin(fails=True)
    printed += (failure := run(folder, fails=True))
    assert f"refused {WORD}" in failure
    assert "remote on a failed" in read_csv(study / "datasets.csv")[0]["reason"]
    assert shared(holding(folder, WORD, ROW_ID)) == set()
    assert holding(folder, SECRET) == {"tailwise.yaml"}
    assert SECRET not in printed
