"""`evaluate --model`, `threshold`, `rules`, `compare` of two models, and `update-labels`."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import tailwise
from tailwise.cli import main
from tests.support import ROOT
from tests.workflow.support import write_text_data


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    write_text_data(path := tmp_path_factory.mktemp("models"))
    rows = pd.read_csv(path / "train.csv", keep_default_na=False)
    rows[:12].to_csv(path / "few.csv", index=False)
    for model, method, train, flags in (
        ("good", "br", "train", ["--calibrate"]),
        ("plain", "br", "train", []),
        ("poor", "br", "few", []),
        ("rare", "tail", "train", []),
    ):
        words = ["--train", f"{path}/{train}.csv", "--model", f"{path}/{model}.model", *flags]
        assert not main(["fit", method, *words, "--tail-fraction", "0.5", "--quiet"])
    return path


@pytest.fixture
def call(made, command, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return command


def rows(name):
    return pd.read_csv(name, keep_default_na=False)


def by_metric(printed):
    return {line["metric"]: line for line in json.loads(printed)["results"]}


def write_vocabulary(path, renamed=(), retired=(), merged=()):
    ids = tailwise.load_model("good.model").schema_.label_names
    table = pd.DataFrame({"id": ids, "name": [dict(renamed).get(x, x) for x in ids]})
    table["deprecated"] = table["id"].isin(retired)
    table["replaced_by"] = table["id"].map(dict(merged))
    added = sorted(set(dict(merged).values()) - set(ids))
    added = pd.DataFrame({"id": added, "name": added, "deprecated": False})
    pd.concat([table, added]).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("model", "flags", "labels"),
    [
        ("plain", "", "all"),
        ("plain", "--threshold -0.5", "tail"),
        ("good", "--rule macro-f", "all"),
        ("good", "--precision 0.8", "all"),
        ("good", "--best-f1", "all"),
        ("rare", "", "tail"),
    ],
)
def test_a_model_is_judged_as_its_predictions_are(call, model, flags, labels):
    asked = f"--model {model}.model {flags} --labels {labels}"
    call(f"predict {asked} --data test.csv --out scores.txt")
    expected = call(
        "evaluate --train train.csv --test test.csv --predictions scores.txt --json "
        f"--tail-fraction 0.5 --labels {labels}"
    )
    found = json.loads(call(f"evaluate {asked} --test test.csv --json"))
    assert found == pytest.approx(json.loads(expected))


def test_filter_pairs_are_left_out_for_a_model_as_for_its_predictions(call):
    Path("pairs.txt").write_text("".join(f"{row} topic 0\n" for row in range(100)))
    call("predict --model plain.model --data test.csv --k 6 --out scores.txt")
    flags = "--test test.csv --filter-pairs pairs.txt --tail-fraction 0.5 --json"
    expected = json.loads(call(f"evaluate --train train.csv --predictions scores.txt {flags}"))
    assert json.loads(call(f"evaluate --model plain.model {flags}")) == pytest.approx(expected)
    assert expected != json.loads(call("evaluate --model plain.model --test test.csv --json"))


def test_f1_is_scikit_learns_mean_over_documents(call):
    test = rows("test.csv")
    found = tailwise.load_model("good.model").suggest(list(test["text"]), threshold=0.2)
    sets = (
        [[x.label for x in row] for row in found],
        [set(x.split("|")) - {""} for x in test["labels"]],
    )
    matrices = MultiLabelBinarizer().fit_transform([*sets[0], *sets[1]])
    expected = f1_score(*np.split(matrices, 2), average="samples", zero_division=0)
    printed = call("evaluate --model good.model --test test.csv --threshold 0.2 --json")
    assert json.loads(printed)["F1@5"] == pytest.approx(100 * expected)


def test_a_suggestion_of_an_unknown_label_counts_against_f1(call):
    Path("a.csv").write_text("text,labels\none,x\ntwo,y\nthree,x|y\n")
    Path("s.jsonl").write_text(
        '{"labels": [{"label": "x", "score": 2}, {"label": "z", "score": 1}]}\n' * 3
    )
    printed = call("evaluate --train a.csv --test a.csv --predictions s.jsonl --k 2 --json")
    assert json.loads(printed)["F1@2"] == pytest.approx(100 * (2 / 3 + 0 + 1 / 2) / 3)


def test_evaluate_prints_a_few_lines_unless_asked(call):
    lines = call("evaluate --model good.model --test test.csv").splitlines()
    names = "P@1 P@3 P@5 nDCG@5 F1@5 PSP@5 tail-recall@5"
    assert [line.split()[0] for line in lines[1:]] == names.split()
    assert "macro-F1@3" in call("evaluate --model good.model --test test.csv --all")
    assert "and tail labels" in call("evaluate --model rare.model --test test.csv")


@pytest.mark.parametrize(
    "line",
    [
        "evaluate --model good.model",
        "threshold --model good.model",
        "rules --model good.model",
        "compare poor.model good.model",
    ],
)
def test_rows_that_a_model_was_fitted_on_are_left_out(call, line):
    pd.concat([rows("test.csv"), rows("train.csv")]).query("text != ''").to_csv(
        "both.csv", index=False
    )
    rows("test.csv").query("text != ''").to_csv("new.csv", index=False)
    assert call(f"{line} --test both.csv --json") == call(f"{line} --test new.csv --json")
    assert "fitted on all of its rows" in call(f"{line} --test train.csv", 1)
    call(f"{line} --test train.csv --keep-training-rows")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate --predictions s.txt --test test.csv", "--predictions needs --train"),
        (
            "evaluate --predictions s --train t --test t --threshold 0",
            "--threshold can be used only with --model",
        ),
        (
            "evaluate --model good.model --test test.csv --train t",
            "--train can be used only with --predictions",
        ),
        ("evaluate --model good.model --test texts.csv", "no labels were found"),
        ("evaluate --model good.model --test respelt.csv", "are not in training"),
        ("evaluate --model rare.model --test test.csv --labels all", "tail labels only"),
        (
            "predict --model good.model --data test.csv --rule coverage --best-f1",
            "--rule changes which labels are suggested",
        ),
        ("threshold --model plain.model", "not calibrated"),
        ("threshold --model good.model --precision 1", "above 0 and below 1"),
        ("rules --model plain.model --test test.csv", "needs probabilities"),
        ("rules --model good.model --test test.csv --plot test.csv", "must end in .png"),
        ("compare good.model plain.model", "labelled rows in --test"),
        ("compare . . --fail-if-worse", "--fail-if-worse can be used only with --test"),
        ("compare . . --threshold 0", "--threshold can be used only with --test"),
        ("compare good.model rare.model --test test.csv", "tail labels only"),
        ("compare good.model plain.model --test test.csv --metrics P@9", "Unknown metric"),
        ("update-labels --model good.model --label-text texts.csv --out test.csv", "not a model"),
    ],
)
def test_a_wrong_request_says_why(call, line, cause):
    rows("test.csv")[["text"]].to_csv("texts.csv", index=False)
    rows("test.csv").replace("topic", "Topic", regex=True).to_csv("respelt.csv", index=False)
    assert cause in call(line, 1)


@pytest.mark.parametrize("model", ["good", "plain"])
def test_each_line_of_the_table_is_what_evaluate_finds_at_its_threshold(call, model):
    found = json.loads(call(f"threshold --model {model}.model --test test.csv --json"))
    assert found["chosen"]["f1"] == pytest.approx(max(line["f1"] for line in found["table"]))
    for line in (found["chosen"], *found["table"][::3]):
        flags = f"--model {model}.model --test test.csv --threshold={line['threshold']}"
        metrics = json.loads(call(f"evaluate {flags} --json"))
        assert (metrics["F1@5"], metrics["recall@5-micro"]) == pytest.approx(
            (line["f1"], line["recall"])
        )


def test_the_printed_threshold_is_the_one_that_predict_uses(call):
    printed = call("threshold --model good.model --precision 0.8").split()[-1]
    assert tailwise.load_model("good.model").threshold_for(0.8).threshold == pytest.approx(
        float(printed), rel=0.01
    )


def test_rules_gives_what_evaluate_does_and_a_plot_that_it_can_replace(call):
    for _ in range(2):
        found = json.loads(call("rules --model good.model --test test.csv --json --plot r.svg"))
    assert "Mean F1 of the labels" in Path("r.svg").read_text()
    for rule in ("macro-f", "coverage"):
        expected = json.loads(
            call(f"evaluate --model good.model --test test.csv --rule {rule} --json")
        )
        shared = found[rule].keys() & expected
        assert len(shared) == 6
        assert {x: found[rule][x] for x in shared} == pytest.approx(
            {x: expected[x] for x in shared}
        )


def test_only_a_worse_model_fails_and_only_when_asked(call, capsys):
    flags = "--test test.csv --fail-if-worse"
    assert "not significantly worse" in call(f"compare poor.model good.model {flags}")
    assert "not significantly worse" in call(f"compare good.model good.model {flags}")
    assert "is significantly worse in P@1" in call("compare good.model poor.model --test test.csv")
    call(f"compare good.model poor.model {flags}", 3)
    call(f"compare good.model poor.model {flags} --metrics abandonment@5", 3)
    call(f"compare poor.model good.model {flags} --metrics abandonment@5")


@pytest.mark.parametrize("labels", ["all", "tail"])
def test_models_with_other_labels_are_joined_by_id(call, labels):
    flags = f"--test test.csv --labels {labels}"
    found = by_metric(call(f"compare poor.model good.model {flags} --json"))
    for side, model in (("old", "poor"), ("new", "good"))[labels == "tail" :]:
        alone = json.loads(call(f"evaluate --model {model}.model {flags} --json"))
        assert [found[x][side] for x in ("P@1", "F1@5")] == pytest.approx(
            [alone["P@1"], alone["F1@5"]]
        )
    table = pd.read_csv(io.StringIO(call(f"compare poor.model good.model {flags} --csv")))
    assert table["change"].tolist() == pytest.approx([x["new"] - x["old"] for x in found.values()])


def test_a_change_of_vocabulary_alone_is_no_change_in_either_direction(call):
    merged = {"topic 1": "topic 2", "topic 3": "brand new"}
    write_vocabulary("new.csv", retired=["topic 0"], merged=merged)
    call("update-labels --model good.model --label-text new.csv --out updated.model")
    for pair in ("good.model updated.model", "updated.model good.model"):
        printed = call(f"compare {pair} --test test.csv --json --fail-if-worse")
        assert {line["change"] for line in by_metric(printed).values()} == {0}
        assert "treated so in both: 3" in printed


def test_update_labels_says_what_it_did_and_may_write_over_its_model(call):
    write_vocabulary("new.csv", {"topic 4": "Fourth"}, ["topic 0"], {"topic 1": "topic 2"})
    call("update-labels --model good.model --label-text new.csv --out good.model")
    write_vocabulary("new.csv", {"topic 4": "<b>4"}, ["topic 0", "topic 5"], {"topic 1": "topic 2"})
    counts = rows("train.csv")["labels"].str.split("|").explode().value_counts()
    printed = call("update-labels --model good.model --vocabulary new.csv --out good.model")
    assert printed.splitlines() == [
        "Renamed: 1",
        f"  topic 4 (Fourth), {counts['topic 4']} training rows: now <b>4",
        "Retired: 1",
        f"  topic 5 (topic 5), {counts['topic 5']} training rows: deprecated",
    ]
    call("predict --model good.model --data test.csv --k 50 --out all.csv")
    assert {"topic 0", "topic 1", "topic 5"}.isdisjoint(rows("all.csv")["label"])


def test_a_model_of_an_earlier_release_is_judged_without_what_it_did_not_keep(call):
    stored = ROOT / "tests" / "stored" / "v3"
    data = np.load(stored / "expected.npz")
    lines = [
        ",".join(map(str, np.flatnonzero(y)))
        + "".join(f" {at}:{x[at]}" for at in np.flatnonzero(x))
        for x, y in zip(data["X"], data["Y"], strict=True)
    ]
    Path("rows.txt").write_text("\n".join([f"{len(lines)} 24 12", *lines, ""]))
    shutil.copy(stored / "calibrated", "old.model")
    found = json.loads(call("evaluate --model old.model --test rows.txt --rule propensity --json"))
    assert found["P@1"] > 30
    assert found["PSP@5"] is None
    assert "PSP" not in call("compare old.model old.model --test rows.txt")
    assert "undefined" in call("compare old.model old.model --test rows.txt --metrics PSP@5", 1)
    found = json.loads(call("rules --model old.model --test rows.txt --json --plot old.png"))
    assert found["coverage"]["PSP@5"] is None
    assert "macro-f" in call("rules --model old.model --test rows.txt")
