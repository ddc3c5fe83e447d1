import json

import numpy as np
import pytest

import tailwise
from tailwise.pipeline.config import read_yaml
from tailwise.pipeline.study import load_studies
from tests.data.stand_ins import xc_text
from tests.support import DEFAULTS, toy_data

DATA = toy_data()


@pytest.fixture
def command(command, tmp_path):
    """Its folder has train.txt and test.txt."""
    (tmp_path / "train.txt").write_bytes(xc_text(DATA.train))
    (tmp_path / "test.txt").write_bytes(xc_text(DATA.test))
    return command


@pytest.mark.parametrize("name", ["tail", "br"])
def test_a_tail_of_at_most_n_rows_does_what_its_fraction_does(command, tmp_path, name):
    counts = DATA.train.label_counts
    n = int(np.median(counts))
    found = json.loads(command(f"inspect train.txt --test test.txt --tail-at-most {n} --json"))
    assert found["tail_labels"] == np.sum((counts > 0) & (counts <= n))

    def outcome(tail):
        choices = "--set C=0.1,1 choose_on=tail --calibrate"
        command(f"fit {name} --train train.txt --model m {tail} {choices}")
        command("predict --model m --data test.txt --out p.txt --labels tail")
        files = "--train train.txt --test test.txt --predictions p.txt"
        return (tmp_path / "p.txt").read_text(), command(f"evaluate {files} --labels tail {tail}")

    assert outcome(f"--tail-at-most {n}") == outcome(f"--tail-fraction {found['tail_fraction']}")


@pytest.mark.parametrize("name", ["TAIL", "BR"])
def test_the_commands_agree_with_the_library(command, tmp_path, name):
    tail = "--tail-fraction 0.4"
    command(f"fit {name.lower()} --train train.txt --model m {tail} --seed 3 --set C=0.5")
    command("predict --model m --data test.txt --out p.txt --labels tail")
    files = "--train train.txt --test test.txt --predictions p.txt"
    found = json.loads(command(f"evaluate {files} --labels tail {tail} --json"))

    model = getattr(tailwise, name)(C=0.5, tail_fraction=0.4, random_state=3)
    ranking = model.fit(DATA.train.X, DATA.train.Y).top_k(DATA.test.X, 5, "tail")
    header, *lines = (tmp_path / "p.txt").read_text().splitlines()
    assert header == "150 30"
    written = [[int(pair.split(":")[0]) for pair in line.split()] for line in lines]
    np.testing.assert_array_equal(written, ranking.labels)
    expected = tailwise.evaluate(
        DATA.test.Y, ranking, tailwise.JPV().fit(DATA.train.Y).propensities_
    )
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert {"PSP@5-unnormalised", "coverage@5", "abandonment@5", "macro-F1@5"} <= found.keys()


def test_two_training_rows_give_precision_but_no_propensities(command, tmp_path):
    (tmp_path / "two.txt").write_text("2 2 2\n0 0:1\n1 1:1\n")
    (tmp_path / "p.txt").write_text("0:-1\n0:-1\n")
    found = json.loads(
        command("evaluate --train two.txt --test two.txt --predictions p.txt --json")
    )
    assert (found["P@1"], found["PSP@1"]) == (50, None)


def test_inspect(command):
    found = json.loads(command("inspect train.txt --json"))
    keys = "rows", "features", "labels", "nonzeros", "positives"
    assert [found[key] for key in keys] == [300, 120, 30, DATA.train.X.nnz, DATA.train.Y.nnz]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit tial --train train.txt --model new", "Did you mean 'tail'?"),
        ("fit br --train train.txt --model new --set c=1", "Unknown br setting 'c'"),
        ("fit br --train train.txt --model new --set C", "KEY=VALUE"),
        ("fit br --train train.txt --model new --tail-fraction 2", "tail_fraction must be"),
        ("fit br --train train.txt --model new --threads 0", "n_jobs must be"),
        ("fit br --train absent.txt --model new", "absent.txt"),
        ("fit br --train nan.txt --model new", "nan.txt, line 2"),
        ("fit br --train train.txt --model train.txt", "is also an input"),
        ("fit br --train train.txt --model train.txt/new", "not a writable folder"),
        ("predict --model m --data test.txt --out new --labels all", "tail labels only"),
        ("predict --model train.txt --data test.txt --out new", "not a tailwise model"),
        ("predict --model m --data test.txt --out new --k 0", "at least 1"),
        ("evaluate --train train.txt --test test.txt --predictions short.txt", "short.txt"),
        ("init train.txt", "already exists"),
    ],
)
def test_a_mistake_gives_one_clear_line_and_changes_nothing(command, tmp_path, line, message):
    command("fit tail --train train.txt --model m")
    (tmp_path / "nan.txt").write_text("1 2 1\n0 0:nan\n")
    (tmp_path / "short.txt").write_text("0:1\n1:1\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    printed = command(line, status=1)
    assert message in printed
    assert printed.startswith("error: ")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("flags", "study"), [("", "demo"), ("--train a:#b.txt", "study")])
def test_the_starter_config_is_valid(command, tmp_path, flags, study):
    command(f"init {flags}")
    assert load_studies(DEFAULTS, read_yaml(tmp_path / "tailwise.yaml"))["default"].name == study
