"""Label text as users give it: to `tailwise fit`, and to `read_dataset`."""

import pandas as pd
import pytest

import tailwise
from tailwise.cli import main

ROWS = "text,labels\nthe tray jams,7\nno paper in the tray,7|12\nmy login fails,12\n"
NAMES = "id,name\n7,Printer\n12,Password\n30,Wireless network\n"


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Fits on rows.csv with this table of label text, and returns the status and the messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text(ROWS)

    def call(table, words="bm25 --label-text names.csv --model m"):
        (tmp_path / "names.csv").write_text(table, encoding="utf-8")
        status = main(["fit", *words.split(), "--train", "rows.csv", "--label-form", "names"])
        return status, capsys.readouterr().err

    return call


@pytest.mark.parametrize(
    "table",
    [
        NAMES,
        "\ufeffName;ID\r\nWireless network;30\r\nPrinter;7\r\nPassword;12\r\n",
        "id,name\n7.0,Printer\n12.0,Password\n30.0,Wireless network\n",
    ],
)
def test_a_model_answers_with_ids_and_names_even_for_a_label_without_rows(fit, table):
    status, printed = fit(table)
    assert status == 0
    assert "3 labels have text. 1 of them have no training row." in printed
    (best,) = tailwise.load_model("m").suggest("the network is down", k=1)
    assert (best.label, best.name) == ("30", "Wireless network")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NAMES + "7,Scanner\n", "names.csv, line 5: the id '7' is given twice."),
        ("id,name\nL7,Printer\n12,Password\n", "names.csv, line 2: the id 'L7' is not one of the"),
        ("a,b,c\n7,Printer,x\n", "names.csv: no column of names was found"),
        ("id,name\n7,\n12,\n", "needs the labels' names"),
    ],
)
def test_a_bad_table_leaves_no_model(fit, tmp_path, table, message):
    status, printed = fit(table)
    assert status
    assert message in printed
    assert not (tmp_path / "m").exists()


def test_the_model_may_not_replace_the_table(fit, tmp_path):
    assert fit(NAMES, "bm25 --label-text names.csv --model names.csv")[0]
    assert (tmp_path / "names.csv").read_text() == NAMES


def test_a_method_that_reads_no_text_says_so(fit):
    status, printed = fit(NAMES, "br --label-text names.csv --model m")
    assert status == 0
    assert "warning: BR does not read label text" in printed


def read(label_text):
    rows = pd.DataFrame({"text": ["tray", "login"], "labels": [["a"], ["b"]]})
    schema = tailwise.read_dataset(rows, rows, label_text=label_text).schema
    return schema.label_names, schema.label_texts, schema.label_descriptions


def test_a_dict_or_a_data_frame_serves_as_the_table():
    expected = ["a", "b", "c"], ["Printer", "", "Wireless"], ["", "", "No signal"]
    assert read({"c": ("Wireless", "No signal"), "a": "Printer", "b": None}) == expected
    columns = [*"abc"], ["Printer", None, "Wireless"], [None, None, "No signal"]
    frame = pd.DataFrame(dict(zip(["id", "name", "description"], columns, strict=True)))
    assert read(frame) == expected
    assert read({"b": "Password"}) == (["a", "b"], ["", "Password"], None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": "Printer", "B": "Password"}, "'B' is not one of the data's labels"),
        ({"a": "Printer", "b": "", 7: "One", "7": "Two"}, "'7' is given twice"),
        (pd.DataFrame({"id": ["a", "a"], "name": ["One", "Two"]}), "'a' is given twice"),
        ({"a": 3}, "needs a name"),
        (["Printer", "Password"], "not a list"),
    ],
)
def test_bad_label_text_from_python(given, message):
    with pytest.raises(tailwise.TailwiseError, match=message):
        read(given)
