"""A table's empty rows are answered, so that row numbers hold, but they are never scored."""

import json

import pandas as pd
import pytest

from tailwise.cli import main
from tailwise.data.dataset import Dataset
from tailwise.data.read import read_dataset, read_like, read_training
from tests.data.writers import put

TRAIN = "text,labels\nowls hunt,bird\ntrout swim,fish\nnewts crawl,amphibian\n"
ROWS = {"text": ["", "trout", "", "owls", ""], "labels": ["", "fish", "", "bird", ""]}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("columns", [["text"], ["text", "labels"]])
def test_rows_to_answer_keep_their_numbers(tmp_path, name, columns):
    frame = pd.DataFrame(ROWS)[columns][:4]
    (frame.to_csv if name == "a.csv" else frame.to_excel)(tmp_path / name, index=False)
    rows = read_like(tmp_path / name, read_training(put(tmp_path, TRAIN))[1], 6, 3, skip="labels")
    assert list(rows.texts) == ROWS["text"][:4]
    assert rows.X.sum(axis=1).tolist() == [0, 1, 0, 1]


def test_a_blank_line_is_a_row_in_a_single_column(tmp_path):
    schema = read_training(put(tmp_path, TRAIN))[1]
    assert list(read_like(put(tmp_path, "text\nowls\n\nnewts\n\n"), schema, 6, 3).texts) == [
        "owls",
        "",
        "newts",
    ]


@pytest.mark.parametrize("out", ["p.csv", "p.jsonl", "p.txt"])
@pytest.mark.parametrize("ids", [{}, {"id": ["", "b", "", "a", ""]}])
@pytest.mark.parametrize("answered", ["test.csv", "filled.csv"])
def test_answers_line_up_with_the_truth(tmp_path, monkeypatch, capsys, out, ids, answered):
    monkeypatch.chdir(tmp_path)
    put(tmp_path, TRAIN, "train.csv")
    pd.DataFrame(ROWS | ids).to_csv("test.csv", index=False)
    pd.DataFrame(ROWS | ids)[1::2].to_csv("filled.csv", index=False)
    for command in (
        "fit br --train train.csv --model m",
        f"predict --model m --data {answered} --out {out}",
        f"evaluate --train train.csv --test test.csv --predictions {out} --labels all --k 1 --json",
    ):
        capsys.readouterr()
        assert not main(command.split())
    assert json.loads(capsys.readouterr().out)["P@1"] == 100


def test_prepared_data_remembers_the_empty_rows(tmp_path):
    test = put(tmp_path, pd.DataFrame(ROWS).to_csv(index=False), "test.csv")
    read_dataset(put(tmp_path, TRAIN), test).save(tmp_path / "prepared")
    assert Dataset.load(tmp_path / "prepared").skipped_test_rows == [0, 2, 4]
