"""A label is its id in every file that `predict` writes and `evaluate` reads."""

import bz2
import csv
import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tailwise
from tests.data.stand_ins import xc_text
from tests.support import named_data

FORMS = "p.txt", "p.csv", "p.tsv", "p.jsonl", "p.json"
AWKWARD = [
    "=1+1",
    "'=1+1",
    "deep e",
    "a b",
    "a%20b",
    "d:1",
    "7",
    "007",
    "(é;ü)",
    '-"x", y',
    "#tag",
    "e",
]
NAMINGS = {
    "words": [f"topic{at}" for at in range(12)],
    "from 1": [str(at + 1) for at in range(12)],
    "from 0": [str(at) for at in range(12)],
    "padded": [f"{at + 1:03}" for at in range(12)],
    "addresses": [f"<http://example.org/c{at}>" for at in range(12)],
    "awkward": AWKWARD,
}
ROW_METRICS = "P@1", "P@3", "nDCG@3", "recall@3-micro", "abandonment@1"


def synthetic_rows(seed, count):
    """Texts with a word for each of their labels. Labels 0 and 1 go together, so that they tie."""
    rng = np.random.default_rng(seed)
    for row in range(count):
        labels = {row % 12, *rng.integers(0, 12, 2).tolist()[: row % 3]}
        labels |= {0, 1} if labels & {0, 1} and count > 40 else set()
        words = [f"w{at}" for at in [*labels, *rng.integers(0, 12, 2)]]
        yield "unheard of" if row == 5 and count < 40 else " ".join(words), sorted(labels)


def save(name, rows, names, *more):
    lines = [{"text": text, "labels": [names[at] for at in labels]} for text, labels in rows]
    lines += [{"text": "w3 w4", "labels": [label]} for label in more]
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))


def metrics(command, predictions, flags=""):
    files = f"--train train.jsonl --test test.jsonl --predictions {predictions}"
    found = json.loads(command(f"evaluate {files} --json {flags}"))
    return [found[name] for name in ROW_METRICS[:2]] if flags else [found[x] for x in ROW_METRICS]


def earned(model, test, names):
    """P@1 and P@3 of `suggest`, counted by hand."""
    suggested = model.suggest([text for text, _ in test], 3)
    hits = np.zeros((len(test), 3))
    for row, (found, (_, labels)) in enumerate(zip(suggested, test, strict=True)):
        hits[row, : len(found)] = [x.label in {names[at] for at in labels} for x in found]
    return pytest.approx([100 * hits[:, 0].mean(), 100 * hits.mean()])


@pytest.mark.parametrize(("seed", "naming"), list(enumerate(NAMINGS)))
def test_no_metric_changes_when_the_training_file_gains_or_loses_a_label(command, seed, naming):
    names, train, test = NAMINGS[naming], *(list(synthetic_rows(seed, n)) for n in (60, 30))
    test = [(text, [at for at in labels if at != 2]) for text, labels in test]
    save("train.jsonl", train, names)
    save("test.jsonl", test, names)
    command("fit centroid --train train.jsonl --model m")
    for out in FORMS:
        command(f"predict --model m --data test.jsonl --k 3 --out {out}")
    expected = metrics(command, FORMS[0])
    assert expected[:2] == earned(tailwise.load_model("m"), test, names)
    lost = [(text, [at for at in labels if at != 2]) for text, labels in train]
    new = "100" if naming.startswith("from") else "!first"
    for rows, more in ((train, ()), (train[::-1], [new]), (lost, [new]), (lost, ())):
        save("train.jsonl", rows, names, *more)
        assert [metrics(command, out) for out in FORMS] == [expected] * len(FORMS)


@pytest.mark.parametrize("seed", range(3))
def test_renaming_the_labels_in_every_file_changes_no_metric(command, seed):
    rng, (train, test) = (
        np.random.default_rng(seed),
        (list(synthetic_rows(seed, n)) for n in (60, 30)),
    )
    before, after = (
        [f"topic_{chr(97 + at)}" for at in x] for x in (range(12), rng.permutation(12))
    )
    after = [name.upper() for name in after]
    save("train.jsonl", train, before)
    save("test.jsonl", test, before)
    command("fit centroid --train train.jsonl --model m")
    evaluate = "evaluate --train train.jsonl --test test.jsonl --json --predictions"
    expected = {}
    for out in FORMS:
        command(f"predict --model m --data test.jsonl --k 3 --out {out}")
        expected[out] = [
            json.loads(command(f"{evaluate} {out} --labels {x}")) for x in ("all", "tail")
        ]
    for name in (*FORMS, "train.jsonl", "test.jsonl"):
        text = Path(name).read_text()
        for old, new in zip(before, after, strict=True):
            text = text.replace(old, new)
        Path(name).write_text(text)
    for out in FORMS:
        for labels, was in zip(("all", "tail"), expected[out], strict=True):
            assert json.loads(command(f"{evaluate} {out} --labels {labels}")) == pytest.approx(was)


@pytest.mark.parametrize(("naming", "new"), [("from 1", "NEW"), ("from 1", "13"), ("words", "7")])
def test_a_label_that_only_the_model_has_is_a_wrong_suggestion(command, naming, new):
    names, train, test = NAMINGS[naming], *(list(synthetic_rows(0, n)) for n in (60, 30))
    save("train.jsonl", train, names)
    save("test.jsonl", test, names)
    words = [f"w{at}" for at in range(12)]
    pd.DataFrame({"id": names, "name": words}).to_csv("names.csv", index=False)
    command("fit bm25 --train train.jsonl --label-text names.csv --model m")
    model = tailwise.load_model("m").add_labels({new: "w3 w5"})
    model.save("m")
    assert any(new == x.label for text, _ in test for x in model.suggest(text, 1))
    pd.DataFrame({"id": [*names, new], "name": [*words, "w3 w5"]}).to_csv("all.csv", index=False)
    for out in FORMS:
        command(f"predict --model m --data test.jsonl --k 3 --out {out}")
        for flags in ("--labels all", "--label-text all.csv"):
            assert metrics(command, out, flags) == earned(model, test, names)
        command(f"predict --model m --data test.jsonl --labels unseen --out {out}")
        files = f"--train train.jsonl --test test.jsonl --predictions {out}"
        assert "--label-text" in command(f"evaluate {files}", status=1)


@pytest.mark.parametrize("new", ["NEW", "31"])
def test_a_label_added_to_numbered_ones(command, new):
    data = named_data()
    for name, rows in (("train.txt", data.train), ("test.txt", data.test)):
        Path(name).write_bytes(xc_text(rows))
    options = {"format": "xc", "label_count": 31}
    schema = type(data.schema)(**vars(data.schema) | {"options": options})
    model = tailwise.BM25().fit(data.train, data.train.Y, schema=schema)
    model.add_labels({new: data.schema.label_texts[0]}).save("m")
    Path("new.txt").write_text("".join(f"{text or '-'}\n" for text in data.test.texts))
    command("predict --model m --data new.txt --format lines --out p.txt")
    assert f" {new}:" in Path("p.txt").read_text()
    found = command("evaluate --train train.txt --test test.txt --predictions p.txt --json")
    best = [x[0].label if x else "" for x in model.suggest(list(data.test.texts), 1)]
    hits = [x in map(str, true.indices) for x, true in zip(best, data.test.Y, strict=True)]
    assert json.loads(found)["P@1"] == pytest.approx(100 * np.mean(hits))


@pytest.mark.parametrize(
    ("train", "flags", "header", "best"),
    [
        ("0 0:1\n2 1:1\n", "", "2 3", "0 2"),
        ("1 0:1\n3 1:1\n", "--label-base 1", "2 3", "1 3"),
        ("text,labels\nrye,40\nplum,5\n", "", "2 41", "40 5"),
        ("text,labels\nrye,bread\nplum,cake\n", "", "2 2", "bread cake"),
        (
            'text,labels\nrye,"[""rye bread""]"\nplum,[5]\n',
            "",
            "2 2 # labels by id",
            "rye%20bread 5",
        ),
    ],
)
def test_score_text_has_the_inputs_ids(command, train, flags, header, best):
    Path("train").write_text(train)
    command(f"fit centroid --train train --model m {flags}")
    command("predict --model m --data train --k 1 --out p")
    first, *lines = Path("p").read_text().splitlines()
    assert (first, [line.rpartition(":")[0] for line in lines]) == (header, best.split())


def test_each_name_gets_its_form_with_the_same_suggestions(command):
    save("train.jsonl", synthetic_rows(0, 60), NAMINGS["words"])
    save("test.jsonl", synthetic_rows(0, 30), NAMINGS["words"])
    command("fit knn --train train.jsonl --model m")
    asked = "predict --model m --data test.jsonl --k 12 --threshold 0"
    answers = [json.loads(line) for line in command(asked).splitlines()]
    expected = [[(x["label"], x["score"]) for x in answer["labels"]] for answer in answers]
    assert expected[5] == []
    for packing, opener in (("", open), (".gz", gzip.open), (".bz2", bz2.open), (".XZ", lzma.open)):
        texts = {}
        for out in FORMS * 2:  # An earlier output of any form may be replaced.
            command(f"{asked} --out {out}{packing}")
            with opener(out + packing, "rt") as file:
                texts[out] = file.read()
        assert json.loads(texts["p.json"]) == answers
        assert list(map(json.loads, texts["p.jsonl"].splitlines())) == answers
        pairs = [[x.split(":") for x in line.split()] for line in texts["p.txt"].splitlines()[1:]]
        assert [[(label, float(score)) for label, score in row] for row in pairs] == expected
        for out, delimiter in (("p.csv", ","), ("p.tsv", "\t")):
            found = [[] for _ in expected]
            for x in csv.DictReader(texts[out].splitlines(), delimiter=delimiter):
                found[int(x["row"])] += [(x["label"], float(x["score"]))] if x["label"] else []
            assert found == expected
    for out in ("p.xlsx", "p.npz", "p.parquet", "p.csv.zip"):
        assert "End it in .csv" in command(f"{asked} --out {out}", status=1)
        assert not Path(out).exists()


def test_the_table_has_names_that_excel_reads_as_text(command):
    Path("train.csv").write_text("text,labels\nrye loaf,=b\nplum tart,c\n")
    Path("names.csv").write_text("id,name\n=b,@rye\nc,Gâteau\n", encoding="utf-8")
    command("fit centroid --train train.csv --label-text names.csv --model m")
    command("predict --model m --data train.csv --k 1 --out p.csv")
    assert Path("p.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,rank,label,score,name\n")
    table = pd.read_csv("p.csv")
    assert table[["label", "name"]].to_numpy().tolist() == [["'=b", "'@rye"], ["c", "Gâteau"]]
