"""An output takes the place only of an empty file, or of an earlier output of its kind."""

import gzip
import os
from pathlib import Path

import pytest

from tailwise import TailwiseError
from tailwise.cli import main
from tailwise.utils.outputs import check_output

TRAIN = """id,text,labels
1,oak and ash by the river,trees|water
2,a birch and an oak,trees
3,the river meets the lake,water
4,granite by the lake,rocks|water
"""
NOT_PREDICTIONS = {
    "a table": TRAIN,
    "predictions with a reviewer's column": "row,rank,label,score,right\n0,1,trees,0.9,yes\n",
    "true labels as JSON Lines": '{"id": 1, "labels": []}\n{"id": 2, "labels": ["trees"]}\n',
    "texts as JSON Lines": '{"id": 1, "text": "an oak", "labels": []}\n',
    "a matrix of labels": "2 3\n0:1 2:1\n1:1\n",
    "a matrix of labels as floats": "2 3\n0:1.0 2:1.0\n1:1.0\n",
    "a matrix of features": "2 3\n0:0.2 2:0.7\n1:0.5\n",
    "lists of labels": "2 3\n2\n1\n",
    "XC data": "1 3 2\n0,1 0:0.7 2:0.2\n",
    "notes": "Ask about the river.\n",
}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TRAIN)
    assert main(["fit", "br", "--train", "train.csv", "--model", "m", "--quiet"]) == 0


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("content", NOT_PREDICTIONS.values(), ids=list(NOT_PREDICTIONS))
def test_files_that_resemble_predictions_are_not_taken_for_them(content, pack):
    Path("file").write_bytes(pack(content.encode()))
    with pytest.raises(TailwiseError, match="file: exists and is not a predictions file"):
        check_output("file", "predictions")


@pytest.mark.parametrize("flags", [[], ["--threshold", "99"], ["--k", "1"]])
@pytest.mark.parametrize("name", ["p.txt", "p.csv", "p.jsonl", "p.csv.gz", "p.jsonl.xz", "p.bz2"])
def test_predictions_of_every_form_may_be_written_again(name, flags):
    for _ in range(2):
        assert main(["predict", "--model", "m", "--data", "train.csv", "--out", name, *flags]) == 0
    check_output(name, "predictions")
    with pytest.raises(TailwiseError, match="is not a model file"):
        check_output(name, "model")


def test_a_model_replaces_only_a_model_an_empty_file_or_nothing():
    Path("empty").touch()
    for name in ("m", "empty", "new/folder/m", os.devnull):
        check_output(name, "model")
    for kind in ("dataset", "plot", "predictions"):
        with pytest.raises(TailwiseError, match=f"is not a {kind} file"):
            check_output("m", kind)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_an_input_is_that_input(link):
    link("m", "other")
    with pytest.raises(TailwiseError, match="is also an input"):
        check_output("other", "model", ["m"])


def test_a_file_that_is_found_by_its_name_is_an_input(capsys):
    Path("train_texts.txt").write_text("an oak\nthe lake\nan ash\n")
    Path("train_labels.txt").write_text(labels := "trees\nwater\ntrees\n")
    assert main(["fit", "br", "--train", "train_texts.txt", "--model", "train_labels.txt"]) == 1
    assert "is also an input" in capsys.readouterr().err
    assert Path("train_labels.txt").read_text() == labels
