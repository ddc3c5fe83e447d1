"""With default settings, numbers hold on new rows and are the same by every way in."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import tailwise
from tailwise import TailwiseError
from tailwise.cli import main
from tailwise.data.dataset import Dataset
from tailwise.data.split import split_labels
from tailwise.model_selection.validation import Validation

WORDS = [a + b + c for a in "bdfgklmnprstvz" for b in ("al", "em", "ir", "on") for c in "aeiou"]


def books(n_rows, seed, n_labels=40):
    """Synthetic titles. Each has words at random, and every other one a word of its label."""
    rng = np.random.default_rng(seed)
    labels = np.minimum(rng.zipf(1.1, n_rows), rng.integers(1, n_labels + 1, n_rows))
    clues = np.where(rng.random(n_rows) < 0.5, labels, rng.integers(1, n_labels + 1, n_rows))
    texts = [
        " ".join(["the"] * rng.integers(2) + [WORDS[clue], *rng.choice(WORDS[60:], 5)])
        for clue in clues
    ]
    return pd.DataFrame({"text": texts, "labels": [f"L{label}" for label in labels]})


def precision(model, rows, threshold):
    found = model.suggest(list(rows.text), k=1, threshold=threshold)
    return np.mean([x[0].label == true for x, true in zip(found, rows.labels, strict=True) if x])


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_promised_precision_holds_on_new_rows_though_training_rows_have_copies(as_matrix):
    once = books(900, 0)
    train = pd.concat([once, once.assign(text=once.text.str.upper() + " (1901)")])
    data, new = tailwise.read_dataset(train, books(50, 1)), books(3000, 2)
    given = (data.train.X, data.train.Y) if as_matrix else (data,)
    model = tailwise.BR().fit(*given, schema=data.schema if as_matrix else None, calibrate=True)
    assert precision(model, new, model.threshold_for(0.7, k=1).threshold) > 0.66


def test_validation_does_not_reward_a_setting_that_memorises_copies():
    once = books(600, 0)
    data = tailwise.read_dataset(pd.concat([once, once, once]), books(50, 1))
    assert tailwise.KNN(neighbours=[1, 40]).fit(data).chosen_ == {"neighbours": 40}


@pytest.mark.parametrize("seed", range(10))
def test_renaming_labels_changes_no_tail(seed):
    rows, rng = books(300, seed, n_labels=150), np.random.default_rng(seed)
    old = rows.labels.unique()
    new = dict(zip(old, (f"N{at:03}" for at in rng.permutation(len(old))), strict=True))

    def tails(table):
        data = tailwise.read_dataset(table, table)
        model, names = tailwise.Centroid().fit(data), np.array(data.schema.label_names)
        judged = Validation.of(data.train, data.schema, "tail", model.label_split.fraction).labels
        return [set(names[model.tail_labels_]), set(names[judged])]

    renamed = tails(rows.assign(labels=rows.labels.map(new)))
    assert all(renamed) and renamed == [{new[name] for name in tail} for tail in tails(rows)]


@pytest.mark.parametrize(
    ("counts", "tail"),
    [
        ([1] * 3 + [2] * 5 + [7] * 12, 3),  # A tenth is 2 labels.
        ([1] + [2] * 8 + [7] * 11, 1),
        ([1] * 450 + [2] * 200 + [9] * 350, 450),  # Half is 500.
        ([1] * 300 + [2] * 250 + [9] * 450, 550),
        ([1] * 10 + [9] * 990, 10),
        ([0, 4, 4, 4], 3),
    ],
)
def test_the_default_tail_is_cut_at_the_count_nearest_to_the_papers_share(counts, tail):
    found = split_labels(np.array(counts)).tail
    assert found.tolist() == np.flatnonzero(counts)[:tail].tolist()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    books(300, 0).rename_axis("id").to_csv("train.csv")
    books(60, 1).rename_axis("id").to_csv("test.csv")
    names = {"id": [f"L{at}" for at in range(1, 42)], "name": [*WORDS[1:41], "The Lighthouses"]}
    pd.DataFrame(names).to_csv("labels.csv", index=False)
    return tailwise.read_dataset("train.csv", "test.csv", label_text="labels.csv")


@pytest.mark.parametrize("method", ["BR", "TAIL", "DiSMEC", "Pooled"])
def test_python_and_the_command_line_fit_the_same_model(method, files):
    flags = "--train train.csv --label-text labels.csv --model m --quiet"
    assert main(["fit", method.lower(), *flags.split()]) == 0
    texts, saved = list(files.test.texts), tailwise.load_model("m")
    model = getattr(tailwise, method)().fit(files)
    assert model.suggest(texts) == saved.suggest(texts) and all(model.suggest(texts))
    assert model.get_params() == saved.get_params()
    assert model.columns_.weighting.kind == saved.columns_.weighting.kind


def test_matrices_get_label_names_and_the_weighting_of_text_only_from_a_schema(files):
    X, Y = files.train.X, files.train.Y
    bare = tailwise.Pooled(networks=1).fit(X, Y)
    assert (bare.reads_text, bare.columns_.weighting.kind) == (False, "unit")
    with pytest.raises(TailwiseError, match="not trained on raw text"):
        bare.suggest("lighthouses")
    named = tailwise.Pooled(networks=1).fit(X, Y, schema=files.schema)
    assert (named.reads_text, named.columns_.weighting.kind) == (True, "tfidf")
    assert named.suggest("lighthouses", labels="unseen")[0].name == "The Lighthouses"


def test_a_data_set_is_fitted_without_its_test_rows_and_takes_no_second_schema(files):
    model = tailwise.KNN().fit(files)
    np.testing.assert_array_equal(model.label_counts_, files.train.label_counts)
    assert model.suggest(f"{WORDS[3]} {WORDS[3]}")[0].name == WORDS[3]
    with pytest.raises(TailwiseError, match=r"fit\(data\)"):
        model.fit(files, files.train.Y)


def test_init_takes_label_text(files, capsys):
    assert main(["init", "--label-text", "labels.csv"]) == 1
    assert "--label-text needs --train" in capsys.readouterr().err
    assert main(["init", "--train", "train.csv", "--label-text", "labels.csv"]) == 0
    data = yaml.safe_load(Path("tailwise.yaml").read_text())["data"]
    assert data == {"mine": {"train": "train.csv", "label_text": "labels.csv"}}


@pytest.mark.workflow
def test_the_workflow_fits_that_model_too(files):
    assert main(["init", "--train", "train.csv", "--test", "test.csv"]) == 0
    command = [sys.executable, "-m", "tailwise", "run", "results/study/metrics.csv", "--config"]
    subprocess.run([*command, "methods=[tail]", "experiments=[]"], check=True, capture_output=True)
    (path,) = Path("results").rglob("*.model")
    texts, model = list(files.test.texts), tailwise.TAIL()
    expected = model.fit(tailwise.read_dataset("train.csv", "test.csv")).suggest(texts)
    assert tailwise.load_model(path).suggest(texts) == expected and all(expected)


@pytest.mark.parametrize("method", ["BR", "BM25", "Pooled"])
def test_a_text_with_no_evidence_gets_no_suggestion(method, files):
    settings = {"networks": 1, "dual_encoder": False} if method == "Pooled" else {}
    getattr(tailwise, method)(**settings).fit(files, calibrate=method == "Pooled").save("m")
    model = tailwise.load_model("m")
    nothing = ["", "?!", "xqzv wprtk", "balx", "The", "of the", "the xqzv"]
    assert model.suggest(nothing) == [[]] * len(nothing)
    assert not any(map(model.suggest, nothing))
    assert model.suggest(f"the {WORDS[2]}")[0].name == WORDS[2]


@pytest.mark.parametrize("text", ["lighthouses", "a lighthouse", "lighthousekeeper"])
def test_a_form_of_a_word_in_a_name_is_evidence(text, files):
    model = tailwise.BM25(terms="letters").fit(files)
    assert model.suggest(text)[0].name == model.suggest([text] * 2)[0][0].name == "The Lighthouses"


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (tailwise.NamedBR(), "The Lighthouses"),
        (tailwise.Blend(terms="words"), "a lighthouse"),
        (tailwise.Blend(bm25_weight=0), "lighthouses"),
    ],
)
def test_a_name_is_no_evidence_to_a_method_that_cannot_match_it(model, text, files):
    assert model.fit(files).suggest(text) == []


def test_the_training_rows_say_what_is_a_stop_word_in_any_language():
    rows, rng = books(1200, 0), np.random.default_rng(5)
    rows["text"] += np.where(rng.random(1200) < 0.6, " und", "")
    rows["text"] += np.where(rows.labels == "L7", " WHO", "")
    model = tailwise.BR().fit(tailwise.read_dataset(rows, rows))
    assert model.suggest("und") == []
    assert model.suggest("who")[0].label == "L7"


def test_a_threshold_in_percent_is_refused(tmp_path, capsys):
    lines = [f"{text} {at},{text[:4]}" for at in range(30) for text in ("late train", "lost bag")]
    (train := tmp_path / "train.csv").write_text("\n".join(["text,labels", *lines]))
    model = str(tmp_path / "m")
    assert main(["fit", "br", "--train", str(train), "--model", model, "--calibrate"]) == 0
    for out in ("-", str(tmp_path / "out.csv")):
        command = ["predict", "--model", model, "--data", str(train), "--out", out]
        assert main([*command, "--threshold", "80"]) == 1
        assert "--threshold must be from 0 to 1" in capsys.readouterr().err
    with pytest.raises(TailwiseError, match="from 0 to 1"):
        tailwise.load_model(model).suggest("late train", threshold=80)


def test_prepared_data_keeps_dates_and_groups(files, tmp_path):
    dates, groups = np.arange(300).astype("datetime64[s]"), [f"g{at % 7}" for at in range(300)]
    replace(files, train=replace(files.train, dates=dates, groups=groups)).save(tmp_path / "data")
    again = Dataset.load(tmp_path / "data")
    np.testing.assert_array_equal(again.train.dates, dates)
    assert list(again.train.groups) == groups and again.test.dates is again.test.groups is None
