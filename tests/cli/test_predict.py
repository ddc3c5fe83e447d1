"""`tailwise predict` in a pipe, and its JSON Lines."""

import csv
import gzip
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise.cli import main
from tailwise.data import stream
from tailwise.data.formats.options import Options

TRAIN = """id,title,body,labels
1,green apple,sweet pie,fruit|food
2,red apple,orchard,fruit
3,fast car,engine oil,véhicule
4,olive oil,salad,food
"""
TEXTS = ["apple pie", "", "fast engine", "nothing known", "olive car"]


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    """Pipes bytes into the command, and returns its answers and its complaint."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text(TRAIN, encoding="utf-8")
    assert not main(
        ["fit", "br", "--train", "train.csv", "--model", "m", "--text-column", "title,body"]
    )
    capsys.readouterr()

    def call(piped, flags="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        found = main(f"predict --model m {flags}".split())
        printed = capsys.readouterr()
        assert found == status, printed.err
        return [json.loads(line) for line in printed.out.splitlines()], printed.err

    return call


def as_json(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@pytest.mark.parametrize("flags", ["", "--data - --out -"])
def test_each_line_gets_what_suggest_gives(predict, flags):
    answers, _ = predict("\r\n".join(TEXTS).encode("utf-8-sig"), f"--k 2 --threshold -0.2 {flags}")
    found = [[(x["label"], np.float32(x["score"]), None) for x in a["labels"]] for a in answers]
    assert found == tailwise.load_model("m").suggest(TEXTS, 2, threshold=-0.2)
    assert [len(each) for each in found[:4]] == [2, 0, 1, 0]


def test_json_lines_keep_their_ids_and_are_read_as_a_file_is(predict, tmp_path):
    rows = [
        {"id": "é", "Title": "apple", "body": ["engine", None]},
        {"id": "b", "title": "olive", "labels": 7},
    ]
    (tmp_path / "new.jsonl").write_bytes(as_json(rows))
    from_file, _ = predict(b"", "--data new.jsonl")
    assert predict(as_json(rows) + b"\n")[0] == from_file
    assert [answer["id"] for answer in from_file] == ["é", "b"]
    others = [{"id": 0, "text": "olive"}, {"id": "\ud83d", "text": "olive"}, {"text": "olive"}]
    labels = {"labels": from_file[1]["labels"]}
    assert predict(as_json(others))[0] == [{"id": 0} | labels, {"id": "\ud83d"} | labels, labels]
    assert predict(b'{"q": "olive", "n": 3}', "--text-column q --id-column n")[0] == [
        {"id": 3} | labels
    ]
    assert predict(b'{"olive', "--format lines")[0] == [labels]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": ', "not valid JSON"),
        (b'["car"]', "one JSON object"),
        (b'{"txt": "car"}', "'title,body' is missing"),
        (b'{"text": {}}', "not text"),
        (b'{"text": "car", "id": NaN}', "the id must be"),
        (b'{"text": "caf\xe9"}', "Set --encoding"),
    ],
)
def test_a_bad_line_is_named_after_the_earlier_ones_are_answered(predict, tmp_path, line, message):
    piped = b'{"text": "car"}\n\n' + line + b'\n{"text": "car"}\n'
    answers, error = predict(piped, status=1)
    assert len(answers) == 1
    assert error.startswith("error: standard input, line 3: ") and message in error
    predict(piped, "--out new.jsonl", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "train.csv"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format csv", "lines or jsonl"),
        ("--where all", "no --where"),
        ("--threshold nan", "--threshold must be a number"),
        ("--labels unseen", "by its text alone"),
    ],
)
def test_bad_flags(predict, flags, message):
    assert message in predict(b"car\n", flags, status=1)[1]


@pytest.mark.parametrize(
    ("piped", "message"),
    [
        (TRAIN, "header of a table"),
        ('\ufeff"ID";"Title"\r\n1;car', "header of a table"),
        ("id\ttext\n1\tcar", "header of a table"),
        ("id,Betreff\n1,car", "header of a table"),
        ("Subject, Description, Tags\ncar, red, a", "header of a table"),
        ("message\ncar", "header of a table"),
        ("text\ncar", "header of a table"),
        ('[\n {"text": "car"}\n]', "a JSON array"),
        ('[{"text": "car"}]', "a JSON array"),
        ("car\rapple", "carriage return"),
    ],
)
def test_a_table_or_an_array_is_not_taken_for_texts(predict, piped, message):
    answers, error = predict(piped.encode(), status=1)
    assert answers == []
    assert "line 1: " in error and message in error
    assert len(predict(piped.encode(), "--format lines")[0]) == piped.strip().count("\n") + 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp1252"])
def test_a_pipe_is_decoded_as_a_file_is(predict, encoding):
    texts, flags = "apple é\r\nengine\r\n", "--encoding cp1252" * (encoding == "cp1252")
    answers = predict(texts.encode())[0]
    assert predict(texts.encode(encoding), flags)[0] == answers and len(answers) == 2


def test_prose_is_not_taken_for_a_header(predict):
    assert len(predict(b"Body, mind and apple\ntitle,body\n")[0]) == 2


def test_the_head_and_the_tail_make_up_all_labels(predict):
    head, tail, every = (
        [x["label"] for x in predict(b"apple car", f"--labels {name}")[0][0]["labels"]]
        for name in ("head", "tail", "all")
    )
    assert head and sorted(head + tail) == sorted(every)


def test_files_get_the_same_labels_and_ids_as_the_pipe(predict, tmp_path):
    piped = as_json([{"id": "=1", "text": "apple pie"}, {"id": 2, "text": "olive car"}])
    answers, _ = predict(piped, "--threshold 0.2")
    for out in ("new.jsonl.gz", "new.csv"):
        assert predict(piped, f"--threshold 0.2 --out {out}")[0] == []
    with gzip.open("new.jsonl.gz") as lines:
        assert list(map(json.loads, lines)) == answers
    best = [[str(x[key]) for key in ("label", "score")] for x in answers[0]["labels"]]
    assert list(csv.reader((tmp_path / "new.csv").read_text().splitlines())) == [
        ["row", "rank", "label", "score", "id"],
        *(["0", str(rank), *each, "'=1"] for rank, each in enumerate(best, 1)),
        ["1", "", "", "", "2"],
    ]
    assert best and not answers[1]["labels"]


@pytest.mark.parametrize(
    ("out", "ids", "true_ids", "expected"),
    [
        ("p.jsonl", "abc", "abc", 100),
        ("p.csv", "abc", "abc", 100),
        ("p.csv", "abc", "cba", 100 / 3),
        ("p.csv", "-aa", "-aa", 100),
        ("p.csv", "abc", None, 100),
    ],
)
def test_predictions_with_ids_can_be_evaluated(predict, capsys, out, ids, true_ids, expected):
    rows = {
        "title": ["red apple", "car", "olive"],
        "body": "",
        "labels": ["fruit", "véhicule", "food"],
    }
    for name, keys in (("new.csv", ids), ("test.csv", true_ids)):
        pd.DataFrame(rows | ({"id": list(keys)} if keys else {})).to_csv(name, index=False)
    predict(b"", f"--data new.csv --out {out}")
    files = f"--train train.csv --test test.csv --predictions {out} --text-column title"
    assert not main(f"evaluate {files} --labels all --json".split())
    assert json.loads(capsys.readouterr().out)["P@1"] == pytest.approx(expected)


def test_json_lines_after_a_comment_are_not_taken_for_texts(predict):
    piped = b'# Exported today\n{"a": "car"} is a text\n{"text": "car"}\n'
    assert "line 3: this is JSON, but the first line is not" in predict(piped, status=1)[1]
    assert len(predict(piped, "--format lines")[0]) == 3


def test_batches_are_bounded_and_lines_survive_any_cut(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_BYTES", 7)
    monkeypatch.setattr(stream, "BATCH_LINES", 3)
    texts = ["é" * size for size in np.random.default_rng(0).choice([0, 0, 0, 1, 9], 200)]
    piped = io.BytesIO("".join(f"{text}\n" for text in texts).encode())
    batches = stream.read_texts(piped, "pipe", Options())
    first = next(batches)
    assert piped.tell() < 30
    batches = [first, *batches]
    assert [each.text for batch in batches for each in batch] == texts
    assert max(map(len, batches)) == 3


def test_a_line_is_answered_before_the_next_comes_and_a_closed_pipe_ends_quietly(predict):
    command = [sys.executable, "-m", "tailwise", "predict", "--model", "m"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with ThreadPoolExecutor(1) as reader, subprocess.Popen(command, bufsize=0, **pipes) as child:
        try:
            for text, label in ((b"orchard\n", "fruit"), (b"engine\n", "véhicule")):
                child.stdin.write(text)
                answer = json.loads(reader.submit(child.stdout.readline).result(120))
                assert answer["labels"][0]["label"] == label
            child.stdout.close()
            child.stdin.write(b"salad\n")
            assert (child.wait(120), child.stderr.read()) == (141, b"")
        finally:
            child.kill()
