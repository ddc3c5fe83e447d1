import csv

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Schema
from tailwise.data.read import read_training, read_truth
from tailwise.data.scores import write_named_scores, write_scores
from tailwise.errors import TailwiseError
from tailwise.ranking.top import rank_scores
from tests.data.writers import entries, put, read_scores

SCORES = [{0: -1.5, 2: 0.0}, {}, {1: 2.0}]
NAMED = Schema(label_names=["a", "b c", "d:1"])
AWKWARD = ["=1+1", "<script>", "a_b & c", "'=1+1", '-"x", y', "@a\nb", "é"]


def read(path, rows=3, labels=3, schema=None):
    matrix = read_scores(path, rows, labels, schema)
    assert matrix.shape == (rows, labels)
    return [dict(row) for row in entries(matrix)]


@pytest.mark.parametrize(
    "text",
    [
        "3 3\n2:0 0:-1.5\n\n1:2\n",
        "2:0 0:-1.5\n\n1:2",
        "# scores\r\n2:0,0:-15E-1 \r\n \r\n1:+2\r\n\r\n",
        "3 3\nd:1:0 a:-1.5\n\nb c:2\n",
        "row,label,score\n2,b c,2\n0,a,-1.5\n0,d:1,0\n",
        "Row;Score;Label\n1;-1,5;a\n1;0;d:1\n3;2;b c\n",
        "id,d:1,a,b c\n1,0,-1.5,\n2,,,\n3,,,2\n",
        '{"scores": {"a": -1.5, "d:1": 0}}\n{"scores": {}}\n{"labels": ["b c"], "scores": [2]}\n',
    ],
)
def test_zero_and_negative_scores_and_blank_rows_are_kept(tmp_path, text):
    assert read(put(tmp_path, text), schema=NAMED) == SCORES


def test_binary_scores(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(([-1.5, 0, 2], ([0, 0, 2], [0, 2, 1]))))
    assert read(tmp_path / "a.npz") == SCORES
    np.save(tmp_path / "b.npy", [[0, -1]])
    assert read(tmp_path / "b.npy", 1, 2) == [{0: 0, 1: -1}]


def test_labels_without_scores_rank_as_listed(tmp_path):
    scores = read_scores(put(tmp_path, "2,0,1\n1,2,0\n"), 2, 3)
    assert rank_scores(scores).labels.tolist() == [[2, 0, 1], [1, 2, 0]]


def test_a_model_may_know_fewer_labels_than_the_test_rows(tmp_path):
    assert read(put(tmp_path, "1 2\n1:0.5\n"), 1, 4) == [{1: 0.5}]


def test_scores_keep_the_digits_that_float32_would_lose(tmp_path):
    assert read(put(tmp_path, "0:0.99999999 1:1\n"), 1, 2) == [{0: 0.99999999, 1: 1}]


def test_an_entry_whose_flat_index_exceeds_int32(tmp_path):
    path = put(tmp_path, "50000 50000\n" + "\n" * 49_999 + "49999:1\n")
    for matrix in (read_scores(path, 50_000, 50_000), read_truth(path, path).test.Y):
        assert (matrix.nnz, matrix[49_999, 49_999]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0:1\n0:1\n", "scores for 2 rows, but the data has 3"),
        ("0:1\n\n0:1\n0:1\n", "scores for 4 rows"),
        ("3 3\n0:1\n0:1\n", "line 1: the header says 3 rows"),
        ("0:1\n3:1\n\n", "line 2: label 3 is out of range"),
        ("3 4\n0:1\n\n\n", "scores for 4 labels"),
        ("0:1\n\n1:nan\n", "line 3: label 'b c' has the score NaN"),
        ("0:1\n1:1 1:2\n\n", "line 2: label 'b c' is given twice"),
        ("0 0:1\n1 1:1\n0 0:1\n", "looks like a data file"),
        ("a:1\nz:1\n\n", "line 2: 'z' is not one of the data's labels"),
        ("row,label,score\n1,a,1\n2,a,1\n", "2 values of its column 'row' do not match the 3"),
        ("row,label,score\n0,a,high\n2,a,1\n", "line 2: the score 'high'"),
        ('row,label,score\n0,a,0.5\n2,a,"1,234"\n', "line 3: the score '1,234'"),
        ("x,y\n1,2\n", "expected the columns"),
    ],
)
def test_faults_are_refused_with_their_place(tmp_path, text, message):
    with pytest.raises(TailwiseError, match=message):
        read(put(tmp_path, text), schema=NAMED)


@pytest.mark.parametrize(
    ("train", "options", "written"),
    [
        ("0,2 0:1\n", {}, "1 3\n2:0.7 0:-0.1\n"),
        ("1,3 0:1\n", {"label_base": 1}, "1 3\n3:0.7 1:-0.1\n"),
        ("text,labels\nword,40|5|12\n", {}, "1 41\n40:0.7 5:-0.1\n"),
    ],
)
def test_scores_are_written_with_the_inputs_ids(tmp_path, train, options, written):
    _, schema = read_training(put(tmp_path, train), **options)
    ranking = rank_scores(sparse.csr_array(np.float32([[-0.1, 0, 0.7]])))
    write_scores(tmp_path / "out", ranking, 3, schema)
    assert (tmp_path / "out").read_text() == written
    assert read(tmp_path / "out", 1, 3, schema) == [{0: -0.1, 2: 0.7}]


@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.gz"])
@pytest.mark.parametrize("write", [write_scores, write_named_scores])
@pytest.mark.parametrize("schema", [Schema(), Schema(label_names=AWKWARD)])
def test_written_scores_read_back_to_the_same_ranking(tmp_path, write, schema, name):
    rng = np.random.default_rng(0)
    scores = np.float32(rng.normal(size=(9, 7)) * 10.0 ** rng.integers(-30, 30, (9, 7)))
    scores[[0, 8]] = 0
    ranking = rank_scores(sparse.csr_array(scores), 5)
    write(tmp_path / name, ranking, 7, schema)
    found = read_scores(tmp_path / name, 9, 7, schema)
    again = rank_scores(found, 5)
    assert np.array_equal(again.labels, ranking.labels)
    assert np.array_equal(again.scores, ranking.scores)


def test_names_cannot_become_formulas(tmp_path):
    ranking = rank_scores(-np.arange(7.0)[None])
    write_named_scores(tmp_path / "out.csv", ranking, 7, Schema(label_names=AWKWARD))
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as written:
        labels = [row["label"] for row in csv.DictReader(written)]
    assert labels == ["'=1+1", "<script>", "a_b & c", "''=1+1", '\'-"x", y', "'@a\nb", "é"]
