"""Random matrices survive every format, and damaged files never crash a reader."""

import gzip
import os

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Schema, as_features, as_labels
from tailwise.data.read import read_training
from tailwise.data.scores import read_scores, write_named_scores, write_scores
from tailwise.errors import TailwiseError
from tailwise.ranking.top import rank_scores
from tests.data import writers
from tests.data.writers import put, same

#: Raise this in the environment for a longer search.
ROUNDS = int(os.environ.get("TAILWISE_FUZZ_ROUNDS", "100"))
PIECES = [bytes([byte]) for byte in b"\n\r ,:;-.e\"'{}[]#%?@|\t\0\xff09"] + [b"9" * 12, b"nan"]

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


@pytest.mark.parametrize("write", writers.NUMERIC + writers.TABLES)
def test_round_trips(tmp_path, write):
    for seed in range(ROUNDS // 4):
        X, Y = random_rows(np.random.default_rng(seed), write in writers.TABLES)
        rows, _ = read_training(write(tmp_path, X, Y))
        assert same(rows.X, X) and same(rows.Y, Y), seed


@pytest.mark.parametrize("write", writers.NUMERIC + writers.TABLES)
def test_damaged_files_give_our_error_or_sound_rows(tmp_path, write):
    rng, refused = np.random.default_rng(1), 0
    path = write(tmp_path, *random_rows(rng, write in writers.TABLES))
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
    assert refused > ROUNDS / 5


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


@pytest.mark.parametrize("write", [write_scores, write_named_scores])
def test_damaged_scores_give_our_error_or_sound_scores(tmp_path, write):
    rng, schema = np.random.default_rng(3), Schema(label_names=list("abcdef"))
    write(tmp_path / "whole", rank_scores(sparse.csr_array(rng.normal(size=(5, 6))), 3), 6, schema)
    for _ in range(ROUNDS):
        path = put(tmp_path, damaged(rng, (tmp_path / "whole").read_bytes()))
        try:
            scores = read_scores(path, 5, 6, schema)
        except TailwiseError:
            continue
        scores.check_format()
        assert scores.shape == (5, 6) and not np.isnan(scores.data).any()
