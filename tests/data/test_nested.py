"""Fields inside fields, and rows that a reviewer rejected: read rightly, or asked about."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tailwise import read_dataset
from tailwise.cli import main
from tailwise.data.read import read_like, read_training
from tailwise.errors import TailwiseError
from tests.data.writers import label_lists, put

TEXTS = ["owls hunt at night", "trout swim upstream", "herons wade for trout"]
LABELS = [["bird"], ["fish"], ["bird", "fish"]]
ALL = ["bird", "fish", "frog"]
CHOICES = "notes[].result[].value.choices[]"


def write(tmp_path, rows, name="rows.jsonl"):
    if name.endswith(".csv"):
        cells = pd.DataFrame(rows).map(lambda x: json.dumps(x) if isinstance(x, dict | list) else x)
        return put(tmp_path, cells.to_csv(index=False), name)
    if name.endswith(".parquet"):
        pd.DataFrame(rows).to_parquet(tmp_path / name)
        return tmp_path / name
    return put(tmp_path, "".join(json.dumps(row) + "\n" for row in rows), name)


def with_labels(cell):
    return [{"text": text, "labels": cell(x)} for text, x in zip(TEXTS, LABELS, strict=True)]


def tasks():
    return [
        {
            "Data": {"text": text, "ref": f"T{at}"},
            "notes": [{"id": at, "was_cancelled": False, "result": [{"value": {"choices": x}}]}],
        }
        for at, (text, x) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]


def refusal(source, **options):
    with pytest.raises(TailwiseError) as caught:
        read_training(source, **options)
    return str(caught.value)


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
@pytest.mark.parametrize(
    "cell",
    [
        lambda x: [x],
        lambda x: {"choices": x} if x[1:] else x[0],
        lambda x: [{"label": each, "value": float(each in x)} for each in ALL],
        lambda x: [{"name": each, "score": each in x, "colour": "red"} for each in ALL],
        lambda x: [{"id": each, "uses": 12} for each in x],
    ],
)
def test_plain_wrappers_and_values_of_0_and_1_need_no_option(tmp_path, cell, name):
    rows, schema = read_training(write(tmp_path, with_labels(cell), name))
    assert (label_lists(rows, schema), schema.label_names) == (LABELS, ["bird", "fish"])


@pytest.mark.parametrize(
    ("cell", "offered", "path"),
    [
        (lambda x: [x[:1], x], "labels[][]", "labels[][]"),
        (lambda x: [{"tree": [["life", each] for each in x]}], "[][-1]", "labels[].tree[][-1]"),
        (lambda x: [{"id": 7, "chosen": x}], "labels[].chosen[]", "labels[].chosen[]"),
        (
            lambda x: [{"label": each, "applies": each in x} for each in ALL],
            "labels[].label",
            "labels[?applies].label",
        ),
        (
            lambda x: [{"label": y, "answer": "accept" if y in x else "reject"} for y in ALL],
            "labels[].answer",
            "labels[?answer == 'accept'].label",
        ),
    ],
)
def test_other_structures_are_asked_about_and_a_path_reads_them(tmp_path, cell, offered, path):
    file = write(tmp_path, with_labels(cell))
    assert re.search(f"line 1: .*`label_column`.*{re.escape(offered)}", refusal(file))
    assert label_lists(*read_training(file, label_column=path)) == LABELS


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (lambda x: {each: 0.8 if each in x else 0.2 for each in ALL}, LABELS),
        (lambda x: [{"label": y, "score": 0.8 if y in x else 0.2} for y in ALL], LABELS),
        (lambda x: [0.8 if each in x else 0.2 for each in ALL], [[0], [1], [0, 1]]),
    ],
)
def test_soft_labels_are_asked_about(tmp_path, cell, expected):
    file = write(tmp_path, with_labels(cell))
    assert re.search("line 1: .*`label_form`.*probabilities", refusal(file))
    assert label_lists(*read_training(file, label_form="probabilities")) == expected
    assert read_training(file, label_form="relevance")[0].Y.nnz == 9


def test_columns_of_probabilities_keep_their_names_also_in_a_joined_file(tmp_path):
    texts = put(tmp_path, "id,text\na,owls\nb,trout\n", "a.csv")
    labels = put(tmp_path, "id,bird,fish\nb,0.1,0.5\na,0.9,\n", "b.csv")
    found = read_training(texts, labels, label_column="bird,fish", label_form="probabilities")
    assert label_lists(*found) == LABELS[:2]


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv", "rows.parquet", "frame"])
def test_the_paths_that_errors_offer_reach_the_fields(tmp_path, name):
    source = write(tmp_path, tasks(), name.replace("frame", "rows.parquet"))
    source = pd.read_parquet(source) if name == "frame" else source
    assert "'Data.text'" in refusal(source)
    if name != "rows.csv":  # There, the cell is text as it stands.
        assert "Data.text ('owls" in refusal(source, text_column="data")
    assert CHOICES in refusal(source, text_column="Data.text", label_column="notes")
    paths = {"text_column": "Data.text", "label_column": CHOICES, "id_column": "data.ref"}
    rows, schema = read_training(source, **paths)
    assert (list(rows.texts), list(rows.ids)) == (TEXTS, ["T0", "T1", "T2"])
    assert (label_lists(rows, schema), schema.left_out) == (LABELS, [])


def test_a_column_wins_over_a_path_and_paths_may_be_joined(tmp_path):
    row = {"a.b": "column", "a": {"b": "path", "c": "more"}, "labels": "x"}
    for wanted, text in [("a.b", "column"), ("a.c,a.b", "more column"), ("values(a)", "path more")]:
        assert read_training(write(tmp_path, [row]), text_column=wanted)[0].texts[0] == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_column": "Data.txet"}, "no column 'data.txet'.*'Data.text'"),
        ({"text_column": "Data.[text"}, "no column"),
        ({"text_column": "abs(Data.text)"}, "line 1: the path .* fails"),
        ({"label_column": "notes[].reslut[]"}, "no column"),
        ({"where": "Data.ref"}, "line 1: `where` must be true or false"),
        ({"where": "Data.ref = 'T0'"}, "the path .* fails"),
        ({"where": "Data.ref == 'T9'"}, "none of its rows"),
        ({"where": "state == 'done'"}, "`where` is .*no such column"),
    ],
)
def test_a_path_that_finds_nothing_is_an_error(tmp_path, options, message):
    paths = {"text_column": "Data.text", "label_column": CHOICES}
    assert re.search(message, refusal(write(tmp_path, tasks()), **paths | options))


def test_a_model_remembers_its_paths_for_files_and_pipes(tmp_path, monkeypatch, capsys):
    train, model = write(tmp_path, tasks()), str(tmp_path / "model")
    paths = ["--text-column", "Data.text", "--label-column", CHOICES, "--id-column", "Data.ref"]
    assert not main(["fit", "br", "--train", str(train), "--model", model, "--quiet", *paths])
    new = write(tmp_path, [{"Data": {"text": "owls", "ref": "N"}}], "new.jsonl")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(new.read_bytes())))
    capsys.readouterr()
    for data in ("-", str(new)):
        assert not main(["predict", "--model", model, "--k", "1", "--data", data])
        answer = json.loads(capsys.readouterr().out)
        assert (answer["id"], answer["labels"][0]["label"]) == ("N", "bird")


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("answer", ["accept", "reject", "ignore"]),
        ("Review status", ["Submitted", "Discarded", "Discarded"]),
        ("statuses", [["submitted"], ["discarded"], ["skipped"]]),
        ("was_cancelled", [False, True, True]),
        ("is_correct", [1, 0, 0]),
        ("review", [{"approved": "yes"}, {"approved": "no"}, {"approved": "no"}]),
    ],
)
def test_rejected_rows_are_asked_about_and_the_remedy_drops_them(tmp_path, column, values, name):
    rows = [row | {column: x} for row, x in zip(with_labels(list), values, strict=True)]
    file = write(tmp_path, rows, name)
    message = refusal(file)
    assert f"line {2 + name.endswith('.csv')}: " in message
    where = re.search('`where` to "(.*)";', message)[1]
    data = read_dataset(file, file, where=where)
    assert list(data.train.texts) == list(data.test.texts) == TEXTS[:1]
    assert len(read_training(file, where="all")[0]) == 3
    assert list(read_like(file, data.schema, 4, 1, skip="labels").texts) == TEXTS


@pytest.mark.parametrize("spelt", ["Reject", "reject.", "\uff52eject"])
def test_where_does_not_miss_a_value_that_is_spelt_otherwise(tmp_path, spelt):
    answers = ["accept", "reject", spelt]
    rows = [row | {"answer": x} for row, x in zip(with_labels(list), answers, strict=True)]
    file = write(tmp_path, rows)
    assert f"line 3: answer is {spelt!r}" in refusal(file, where="answer != 'reject'")
    where = re.search('`where` to "(.*)";', refusal(file))[1]
    assert list(read_training(file, where=where)[0].texts) == TEXTS[:1]


def test_the_column_that_selects_rows_is_not_taken_for_a_missing_text(tmp_path):
    rows = [{"label": "bird", "answer": "accept"}, {"label": "fish", "answer": "reject"}]
    file, where = write(tmp_path, rows, "rows.csv"), "answer == 'accept'"
    assert "no column of text was recognised" in refusal(file, where=where)
    assert list(read_training(file, where=where, text_column="answer")[0].texts) == ["accept"]


def test_an_unknown_verdict_does_not_hide_a_rejection(tmp_path):
    answers = ["accept", "ask again", "reject"]
    rows = [row | {"answer": x} for row, x in zip(with_labels(list), answers, strict=True)]
    assert "line 3: answer is 'reject'" in refusal(write(tmp_path, rows))


def test_a_path_may_not_pass_a_cancelled_part_unless_it_heeds_it(tmp_path):
    rows = tasks()
    rows[1]["notes"].append({"was_cancelled": True, "result": [{"value": {"choices": ["frog"]}}]})
    file, text = write(tmp_path, rows), {"text_column": "Data.text"}
    message = refusal(file, **text, label_column=CHOICES)
    assert "line 2: notes[].was_cancelled is True" in message
    where = re.search('`where` to "(.*)";', message)[1]
    assert (
        label_lists(*read_training(file, **text, label_column=CHOICES, where=where)) == LABELS[::2]
    )
    heeding = CHOICES.replace("[]", "[?!was_cancelled]", 1)
    assert label_lists(*read_training(file, **text, label_column=heeding)) == LABELS


def test_columns_that_only_resemble_verdicts_are_left_out(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "labels": ["accept", "reject", "accept"]})
    frame = frame.assign(status=["open", "rejected", "closed"], answer=["no", "Try again", ""])
    frame = frame.assign(vector=list(np.eye(3)), rejected=False)
    assert len(read_training(frame)[0]) == 3


def test_the_manuals_recipe_turns_a_folder_of_documents_into_a_table(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "corpus").mkdir()
    for at, (text, labels) in enumerate(zip(TEXTS, LABELS, strict=True)):
        put(folder, text, f"{at}.txt")
        put(folder, "".join(f"{label}\tIts name\n" for label in labels), f"{at}.tsv")
    assert "one table with the columns text and labels" in refusal(folder)
    exec(re.search(r"(?s)folder of documents.*?```python\n(.*?)```", manual)[1], {})
    assert label_lists(*read_training("corpus.jsonl")) == LABELS
