"""`tailwise audit`: its table, its flags, and the files that it must not replace."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise.base.label_errors import listing
from tests.support import ROOT
from tests.workflow.support import write_text_data

AUDIT = "audit --train rows.csv --method br --out"
TOPICS = ["apple", "=pear", "plum", "fig", "lime", "date"]


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture
def rows(command):
    """Each row's text names its two labels, but row 0 lacks =pear and row 1 should not have fig."""
    rng = np.random.default_rng(0)
    topics = [TOPICS[:2]] * 2 + [list(rng.choice(TOPICS, 2, replace=False)) for _ in range(198)]
    fillers = ["".join(x) for x in rng.choice(list("abcdefgh"), (200, 6))]
    table = pd.DataFrame({"id": [f"@{row}" for row in range(200)]})
    table["text"] = [" ".join([*x, filler]) for x, filler in zip(topics, fillers, strict=True)]
    table["labels"] = ["apple", "apple|=pear|fig", *map("|".join, topics[2:])]
    table.to_csv("rows.csv", index=False)
    return table


def test_the_bare_command_finds_both_errors_and_guards_its_cells(command, rows):
    command("audit --train rows.csv --out audit.csv")
    header, *lines = read("audit.csv")
    assert header == ["id", "label", "name", "problem", "probability"]
    assert lines[0][:4] == ["'@0", "'=pear", "", "missing"]
    assert next(x for x in lines if x[3] == "wrong")[:3] == ["'@1", "fig", ""]


def test_rows_without_ids_count_from_0_and_python_gives_the_same(command, rows):
    rows.drop(columns="id").to_csv("rows.csv", index=False)
    command(f"{AUDIT} audit.tsv.gz --top 1 --threshold 0")
    command(f"{AUDIT} audit.tsv.gz --top 1 --threshold 0")  # It replaces its own file.
    table = pd.read_csv("audit.tsv.gz", sep="\t")
    assert table[["id", "problem"]].to_numpy().tolist() == [[0, "missing"], [1, "wrong"]]
    same = tailwise.audit_labels(rows.drop(columns="id"), tailwise.BR(), top=1, threshold=0)
    assert list(table["probability"]) == pytest.approx(list(same["probability"]), abs=1e-4)


def test_labels_have_their_names_and_deprecated_ones_are_never_listed(command, rows):
    terms = [f"[Term]\nid: {key}\nname: +{key} trée\n" for key in TOPICS]
    Path("fruit.obo").write_text(
        "format-version: 1.2\n\n" + "\n".join(terms) + "is_obsolete: true\n", encoding="utf-8"
    )
    command(f"{AUDIT} audit.csv --label-text fruit.obo --threshold 0")
    names = {line[2] for line in read("audit.csv")[1:]}
    assert names == {f"'+{key} trée" for key in TOPICS[:-1]}


def test_a_model_lends_the_settings_that_it_chose_and_flags_change_them(command, rows, monkeypatch):
    used = []
    monkeypatch.setattr(listing, "audit", lambda method, *_: used.append(method) or ([], 0))
    command("fit br --train rows.csv --model m --seed 4 --tail-fraction 0.5 --set C=0.3,3")
    command("audit --train rows.csv --model m --out a.csv --tail-at-most 70 --set loss=logistic")
    command("audit --train rows.csv --out a.csv --set networks=2")
    lent, default = used
    assert (lent.name, lent.random_state, lent.loss) == ("br", 4, "logistic")
    assert tailwise.load_model("m").chosen_ == {"C": lent.C}
    assert (lent.tail_fraction, lent.tail_at_most) == (None, 70)
    assert not hasattr(lent, "parts_")
    assert (default.name, default.networks, default.shortlist) == ("pooled", 2, 16)


@pytest.mark.parametrize(
    "text",
    [
        "id,label,name,problem,probability,verdict\n1,a,,wrong,0.5,yes\n",
        "id,label,name,problem,probability\n1,a,,wrong,0.5\n2,a,,wrong,0.4,yes\n",
        "id,label,name,problem,probability\n1,a,,fixed,0.5\n",
        "row,rank,label,score\n0,1,a,0.5\n",
    ],
)
def test_a_review_or_another_file_is_kept_before_anything_is_read(command, text):
    Path("kept.csv").write_text(text)
    assert "is not an audit as tailwise wrote it" in command(f"{AUDIT} kept.csv", 1)
    assert Path("kept.csv").read_text() == text


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("rows.csv", "is also an input"),
        ("a.xlsx", "End its name in .csv"),
        ("a.csv --top 0", "--top must be"),
        ("a.csv --threshold 80", "--threshold must be"),
        ("a.csv --train few.csv", "few.csv: An audit needs 50 rows"),
    ],
)
def test_refusals(command, rows, rest, message):
    rows[:30].to_csv("few.csv", index=False)
    assert message in command(f"{AUDIT} {rest}", 1)
    assert not list(Path().glob("a.*"))


def test_the_manuals_examples(command, capsys):
    write_text_data(Path())
    page = (ROOT / "docs" / "audit.md").read_text(encoding="utf-8")
    for line in re.findall(r"^tailwise (.*)", page, re.MULTILINE):
        command(line)
    assert len(read("audit.csv")) > len(read("rare.csv")) > 1
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "wrong" in capsys.readouterr().out
    lighter = " ".join(f"{key}={value}" for key, value in listing._LIGHTER.items())
    assert lighter in page
