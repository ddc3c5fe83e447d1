"""A command-line program as a plugin."""

import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from tailwise import TailwiseError
from tailwise.base.plugins import make_plugin
from tailwise.base.plugins.commands import Command
from tailwise.data.dataset import Schema
from tailwise.pipeline.plugin_checks import check_plugin
from tailwise.utils.clock import cpu_seconds
from tests.support import in_words, toy_data

DATA = toy_data()
SETS = {"all": np.arange(30), "tail": np.arange(18, 29)}
FILES = "{train} {test} {scores}"
#: Each label's score is the row's dot product with the sum of the label's training rows.
SUMS = """
import json, shutil, sys
import numpy as np
from scipy import sparse

def read(path):
    header, *lines = open(path).read().splitlines()
    rows, features, labels = map(int, header.split())
    X, Y = np.zeros((rows, features)), np.zeros((rows, labels))
    for row, line in enumerate(lines):
        given, _, pairs = line.partition(" ")
        Y[row, [int(x) for x in given.split(",") if x]] = 1
        for pair in pairs.split():
            X[row, int(pair.split(":")[0])] = float(pair.split(":")[1])
    return X, Y

train, test, scores = sys.argv[1:4]
json.dump(sys.argv[4:], open("arguments.json", "w"))
shutil.copy(test, "test-as-seen")
X, Y = read(train)
found = read(test)[0] @ X.T @ Y
"""
WRITERS = {
    "text": "np.savetxt(scores, found)",
    "numpy": "np.save(scores, found)",
    "scipy": "sparse.save_npz(scores, sparse.csr_array(found + 1))",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ranked(code, more="", settings=(), data=DATA, **entry):
    Path("program.py").write_text(code)
    entry["command"] = [sys.executable, "program.py", *f"{FILES} {more}".split()]
    plugin = make_plugin(entry, dict(settings), "raw", random_state=7, n_jobs=3)
    plugin.fit_rows(data.train, data.schema)
    return plugin.rank_rows(data.test, SETS, 3)


@pytest.mark.parametrize("writer", WRITERS)
def test_the_ranking_is_that_of_the_programs_scores_in_any_form(writer):
    scores = (DATA.test.X @ DATA.train.X.T @ DATA.train.Y).toarray() + (writer == "scipy")
    for name, ranking in ranked(SUMS + WRITERS[writer]).items():
        np.testing.assert_allclose(ranking.scores, -np.sort(-scores[:, SETS[name]])[:, :3])


def test_it_sees_the_test_rows_without_their_labels():
    ranked(SUMS + WRITERS["text"])
    header, *lines = Path("test-as-seen").read_text().splitlines()
    assert (header, {line[0] for line in lines}) == ("150 120 30", {" "})
    Path("rows").write_text("".join(f"0{line}\n" for line in lines))
    assert (load_svmlight_file("rows", n_features=120, zero_based=True)[0] != DATA.test.X).nnz == 0


def test_settings_reach_it_as_arguments_and_never_as_shell_code():
    settings = {"a": "x; touch owned $(touch owned) '\"", "b": "{seed}", "c": [1, None], "d": True}
    ranked(SUMS + WRITERS["text"], "{a} --b={b} {c} {d} {seed} {threads}", settings)
    received = json.loads(Path("arguments.json").read_text())
    assert received == [settings["a"], "--b={seed}", "[1, null]", "true", "7", "3"]
    assert not Path("owned").exists()


def test_with_raw_text_it_gets_csv_and_answers_by_the_labels_ids():
    names = [f"topic, {at}" for at in range(30)]
    data = replace(DATA, train=in_words(DATA.train), test=in_words(DATA.test))
    code = """
import csv, json, shutil, sys
shutil.copy(sys.argv[1], "train.csv"), shutil.copy(sys.argv[2], "test.csv")
with open(sys.argv[3], "w") as out:
    for _ in csv.DictReader(open(sys.argv[2])):
        print(json.dumps({"labels": {"topic, 20": 0.5, "topic, 3": 0.9}}), file=out)
"""
    found = ranked(code, data=replace(data, schema=Schema(label_names=names)), raw_text=True)
    assert (set(found["all"].labels[:, 0]), set(found["tail"].labels[:, 0])) == ({3}, {20})
    train, test = (list(csv.DictReader(Path(x).open())) for x in ("train.csv", "test.csv"))  # noqa: SIM115
    assert [x["text"] for x in test] == data.test.texts
    assert {x["labels"] for x in test} == {""}
    truth = [[names[at] for at in np.flatnonzero(row)] for row in DATA.train.Y.toarray()]
    assert [x["labels"] for x in train] == list(map("|".join, truth))


def test_its_time_counts_with_that_of_its_children():
    busy = "import time\nwhile time.process_time() < 0.4: pass"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {busy!r}])"
    start = cpu_seconds()
    ranked(code + SUMS + WRITERS["text"])
    assert cpu_seconds() - start > 0.4


@pytest.mark.parametrize(
    ("code", "entry", "message"),
    [
        ("raise SystemExit(3)", {}, "ended with status 3"),
        ("raise SystemExit(3)", {"conda": "mine"}, "used only under --sdm conda"),
        ("", {}, "without writing {scores}"),
        ("import sys; open(sys.argv[3], 'w').write('0:1')", {}, "scores for 1 rows"),
        (SUMS + WRITERS["text"], {"probabilities": True}, "outside 0 to 1"),
        ("", {"raw_text": True}, "the rows have no raw text"),
    ],
)
def test_a_failure_names_its_cause(code, entry, message):
    with pytest.raises(TailwiseError, match=message):
        ranked(code, **entry)


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("tool {train} {test}", {}, "needs {scores}"),
        (f"tool {FILES} {{C}}", {}, "has {C}, but no such setting"),
        (f"tool {FILES} {{C}}", {"c": 1, "C": 1}, "Unknown tool setting 'c'"),
        ("tool {train} {test} > {scores}", {}, "has the shell code '>'"),
        (f"fit {FILES} && predict", {}, "has the shell code '&&'"),
        (f"bash -ec 'tool {FILES}'", {}, "has the shell code"),
        (f"tool '{FILES}", {}, "No closing quotation"),
    ],
)
def test_a_bad_command_is_refused_before_any_job(command, settings, message):
    with pytest.raises(TailwiseError, match=message):
        make_plugin({"command": command}, settings)


def test_a_script_counts_with_the_files_that_it_names_in_turn():
    Path("tools").mkdir()
    files = {
        "tools/run.sh": 'source "$(dirname "$0")/lib.sh"; fit --weights my.weights ${HOME} "$@"',
        "tools/lib.sh": "Rscript 'my model.R' absent.txt",
        **dict.fromkeys(("my model.R", "my.weights", "options.ini", "unnamed.txt"), ""),
    }
    for name, text in files.items():
        Path(name).write_text(text)
    found = Command(f"./tools/run.sh --options=options.ini {FILES}").files()
    assert set(found) == files.keys() - {"unnamed.txt"}


def test_a_setting_names_the_files_below_a_linked_folder_once():
    for name in ("elsewhere/weights.bin", "model/config.json"):
        Path(name).parent.mkdir()
        Path(name).touch()
    Path("model/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../model")
    plugin = make_plugin({"command": f"absent-tool {FILES} {{model}}"}, {"model": "model"})
    assert plugin.files() == ["model/config.json", "model/linked/weights.bin"]


def test_the_contract_test_takes_a_program():
    Path("program.py").write_text(SUMS + WRITERS["text"])
    entry = {"command": f"{sys.executable} program.py {FILES}"}
    outcomes = {finding.check: finding.outcome for finding in check_plugin(entry, {})}
    assert (outcomes["learning"], "FAILED" in outcomes.values()) == ("ok", False)
