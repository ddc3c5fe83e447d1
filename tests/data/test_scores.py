import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Schema
from tailwise.data.read import read_truth
from tailwise.errors import TailwiseError
from tailwise.ranking.top import rank_scores
from tests.data.writers import entries, put, read_scores

SCORES = [{0: -1.5, 2: 0.0}, {}, {1: 2.0}]
NAMED = Schema(label_names=["a", "b c", "d:1"])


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
        ("a:1 y:2\nz:1\n\n", "most of its labels are not the data's, such as 'y'.*`label_text`"),
        ("a:1\nA:1\na:1\n", "'A' is spelt otherwise in the data"),
        ("a:1\nb c.:1\na:1\n", "'b c.' is spelt otherwise in the data"),
        ("4 3\na:1\n\n\n\n", "header says 4 rows"),
        ("3 2\n0:1\n1:1\n\n", "scores for 2 labels, but the data has 3"),
        ("id,a,loss\n0,1,2\n1,1,2\n2,1,2\n", "'loss' is none"),
        ("row,label,score\n1,a,1\n2,a,1\n", "2 values of its column 'row' do not match the 3"),
        ("row,label,score\n0,a,high\n2,a,1\n", "line 2: the score 'high'"),
        ('row,label,score\n0,a,0.5\n2,a,"1,234"\n', "line 3: the score '1,234'"),
        ("x,y\n1,2\n", "expected the columns"),
    ],
)
def test_faults_are_refused_with_their_place(tmp_path, text, message):
    with pytest.raises(TailwiseError, match=message):
        read(put(tmp_path, text), schema=NAMED)
