"""Random matrices survive every format, and damaged files never crash a reader."""

import contextlib
import gzip
import json
import os
import random

import numpy as np
import pandas as pd
import pytest

from tailwise.data.dataset import Schema, as_features, as_labels
from tailwise.data.read import read_dataset, read_training, read_truth
from tailwise.errors import TailwiseError
from tests.data import writers
from tests.data.writers import put, read_scores, same

#: Raise this in the environment for a longer search.
ROUNDS = int(os.environ.get("TAILWISE_FUZZ_ROUNDS", "100"))
PIECES = [bytes([byte]) for byte in b"\n\r ,:;-.e\"'{}[]#%?@|\t\0\xff09"] + [b"9" * 12, b"nan"]
PREDICTIONS = [
    "2 6\n5:0.9 2:-1\n4:0.8\n",
    "row,rank,label,score\n0,1,5,0.9\n0,2,2,0.5\n1,1,4,0.8\n",
    ",0,1,2\n0,5,2,1\n1,4,0,3\n",
    "0 0 0.5 0 0 0.9\n0.2 0 0 0 0.8 0\n",
    "5 0.900\t2 0.500\n4 0.800\n",
    "__label__5 0.9 __label__2 0.5\n__label__4 0.8\n",
    "0 Q0 5 1 0.9 run\n1 Q0 4 1 0.8 run\n",
    '{"id": 0, "data": [["5", 0.9]]}\n{"id": 1, "data": [{"uri": "4", "score": 1}]}\n',
]
TABLES = writers.TABLES + writers.SMALL_TABLES
WRITERS = writers.NUMERIC + writers.SMALL_NUMERIC + TABLES

pytestmark = pytest.mark.filterwarnings("error")


def random_rows(rng, counts):
    """Any shape, with empty rows. The first row is full, so every format can tell the widths."""
    rows, features, labels = rng.integers((1, 1, 2), 9)
    X = rng.normal(size=(rows, features)) * 10.0 ** rng.integers(-20, 20, (rows, features))
    X = rng.integers(1, 4, X.shape) if counts else X
    X[1:] *= rng.random((rows - 1, features)) < 0.4
    Y = rng.random((rows, labels)) < 0.3
    Y[0] = True
    return as_features(X), as_labels(Y)


def damaged(rng, data):
    for _ in range(rng.integers(1, 4)):
        at, kind = rng.integers(len(data) + 1), rng.integers(6)
        piece = PIECES[rng.integers(len(PIECES))] if kind < 3 else rng.bytes(kind % 2)
        data = data[:at] + piece + (b"" if kind == 4 and at % 2 else data[at + (kind > 0) :])
    return data


@pytest.mark.parametrize("write", WRITERS)
def test_round_trips(tmp_path, write):
    for seed in range(ROUNDS // 4):
        X, Y = random_rows(np.random.default_rng(seed), write in TABLES)
        rows, _ = read_training(write(tmp_path, X, Y))
        assert same(rows.X, X) and same(rows.Y, Y), seed


@pytest.mark.parametrize("write", WRITERS)
def test_damaged_files_give_our_error_or_sound_rows(tmp_path, write):
    rng, refused = np.random.default_rng(1), 0
    path = write(tmp_path, *random_rows(rng, write in TABLES))
    whole = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(rng, whole))
        try:
            rows, _ = read_training(path)
        except TailwiseError as error:
            assert str(tmp_path) in str(error)
            refused += 1
            continue
        rows.X.check_format()
        rows.Y.check_format()
        assert np.isfinite(rows.X.data).all() and np.all(rows.Y.data == 1)
    assert refused > 0


@pytest.mark.parametrize("write", [writers.xc, writers.npz_pair, writers.as_csv])
def test_damage_under_a_checksum_gives_our_error_or_the_right_rows(tmp_path, write):
    rng = np.random.default_rng(2)
    X, Y = random_rows(rng, counts=True)
    path = write(tmp_path, X, Y)
    whole = (
        path.read_bytes()
        if write is writers.npz_pair
        else gzip.compress(path.read_bytes(), mtime=0)
    )
    for _ in range(ROUNDS):
        path.write_bytes(damaged(rng, whole))
        try:
            rows, _ = read_training(path)
        except TailwiseError:
            continue
        assert same(rows.X, X) and same(rows.Y, Y)


@pytest.mark.parametrize("whole", PREDICTIONS)
def test_damaged_scores_give_our_error_or_sound_scores(tmp_path, whole):
    rng, schema = np.random.default_rng(3), Schema(label_names=list("012345"))
    for _ in range(ROUNDS):
        path = put(tmp_path, damaged(rng, whole.encode()))
        try:
            scores = read_scores(path, 2, 6, schema)
        except TailwiseError:
            continue
        scores.check_format()
        # A label that the data lacks gets a further column.
        assert scores.shape[0] == 2 and scores.shape[1] >= 6 and not np.isnan(scores.data).any()


def test_tables_of_any_cells_give_our_error_or_are_read(tmp_path):
    titles = ["text", "labels", "label", "id", "row", "score", "rank", "tag1", "tag2", "0", "1"]
    titles += ["title", "target_ind", "a", "", "x_id"]
    pieces = [
        *"[](){}'\",|;:# .-01a",
        "",
        "",
        "NA",
        "::",
        "red",
        "['a']",
        "0.5",
        "1e9",
        "True",
        "é",
    ]
    values = [None, 1, 0, 2.5, [], [0, 1], ["a"], [["a", 1]], {"a": 1}, [{"id": 1}], [[]], {}, 1e99]
    rng, read = random.Random(4), 0

    def cell():
        return "".join(rng.choices(pieces, k=rng.choice([1, 1, 2, 5])))

    for _ in range(5 * ROUNDS):
        header = rng.sample(titles, rng.randint(0, 2)) + rng.choice([[], ["text", "labels"]])
        rows = [{x: rng.choice([cell(), "red", "1"]) for x in header} for _ in range(2)]
        if rng.random() < 0.5:
            path = put(tmp_path, pd.DataFrame(rows).to_csv(index=False, header=rng.random() < 0.9))
        else:
            rows = [{x: rng.choice([row[x], rng.choice(values)]) for x in row} for row in rows]
            path = put(tmp_path, json.dumps(rows))
        for call in (read_dataset, read_truth, read_training):
            with contextlib.suppress(TailwiseError):
                read += bool(call(path, path))
        with contextlib.suppress(TailwiseError):
            read_scores(path, 2, 2, Schema(label_names=["a", "1"])).check_format()
    assert read > ROUNDS
