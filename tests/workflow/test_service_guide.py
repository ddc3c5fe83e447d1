"""The guide from an export to a service, with its commands as they are written."""

import csv
import re
import shlex
import subprocess

import pandas as pd
import pytest

import tailwise
from tests.server.support import serving
from tests.support import ROOT, named_data
from tests.workflow.support import environment, read_csv

pytestmark = pytest.mark.workflow
URI = "http://example.org/p{}".format
PREFIXES = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
"""
DATA = named_data()
NAMES = dict(enumerate(DATA.schema.label_texts))


def write_vocabulary(path, names, deprecated=()):
    lines = [
        f'<{URI(x)}> a skos:Concept ; skos:prefLabel "{name}"@en .' for x, name in names.items()
    ]
    path.write_text("\n".join([PREFIXES, *lines, *deprecated]))


def write_records(path, rows, prefix):
    labels = ["|".join(map(URI, row)) for row in rows.Y.tolil().rows]
    ids = [f"{prefix}{at}" for at in range(len(rows))]
    table = pd.DataFrame({"id": ids, "text": list(rows.texts), "labels": labels})
    table.query("text != ''").to_csv(path, index=False, quoting=csv.QUOTE_ALL)


def test_the_whole_job(tmp_path):
    write_records(tmp_path / "records.csv", DATA.train, "r")
    write_records(tmp_path / "new-records.csv", DATA.test, "n")
    write_vocabulary(tmp_path / "subjects.ttl", NAMES)
    gone = [f"<{URI(x)}> owl:deprecated true ." for x in (0, 1)]
    gone.append(f"<{URI(1)}> dct:isReplacedBy <{URI(2)}> .")
    write_vocabulary(tmp_path / "subjects-new.ttl", NAMES | {3: "Third", 99: "Volcano"}, gone)

    printed, text = [], DATA.test.texts[0]
    guide = (ROOT / "docs" / "service.md").read_text().partition("## The server")[0]
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", guide):
        if block.startswith("tailwise serve"):
            with serving(tmp_path, " ".join(shlex.split(block)[2:])) as server:
                served = server.results("mine/suggest", text=text)
            continue
        done = subprocess.run(
            ["bash", "-ec", block], cwd=tmp_path, env=environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, block + done.stderr
        printed.append(done.stdout)

    study = tmp_path / "results" / "study"
    first = tailwise.load_model(study / "kept" / "final" / "mine.model")
    expected = first.suggest(text, 10, threshold=first.threshold_for(k=10).threshold)
    assert [(x["uri"], x["score"]) for x in served] == [x[:2] for x in expected] != []
    assert "all labels" in next(x for x in printed[0].splitlines() if x.startswith("On mine, "))
    header = read_csv(study / "tables" / "equal-terms.csv")[0]
    assert {"mine: nDCG@5 on all labels", "mine: tail P@1"} <= header.keys()
    assert {line["problem"] for line in read_csv(tmp_path / "suspects.csv")} <= {"missing", "wrong"}
    for said in ("Added: 1", "Renamed: 1", "Merged: 1", "Retired: 1", "not significantly worse"):
        assert said in printed[2]

    records = len(read_csv(tmp_path / "records.csv"))
    assert f"fitted on all {records} rows" in printed[3]
    for path in (tmp_path / "mine.model", study / "final" / "mine.model"):
        found = tailwise.load_model(path).suggest(DATA.test.texts, k=40)
        labels = {each.label: each.name for row in found for each in row}
        assert labels.keys().isdisjoint([URI(0), URI(1)])
        assert labels[URI(3)] == "Third"
