"""Other tools' predictions give the same ranking, whatever their form and order."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.cli import main
from tailwise.data.dataset import Schema
from tailwise.data.filtering import without_pairs
from tailwise.data.read import read_dataset
from tailwise.errors import TailwiseError
from tailwise.ranking.top import rank_scores
from tests.data.writers import dense, put, read_scores

BEST = [[5, 2], [4, 0]]
SCORES = np.array([[0, 0, 0.5, 0, 0, 0.9], [0.25, 0, 0, 0, 0.8, 0]])
TOP = np.array([[0.9, 0.5], [0.8, 0.25]])
NAMED = Schema(label_names=list("abcdef"), label_texts=["Ay", "", "Cee", "", "Ee", "Ef"])


def best(path, schema=None, ids=None, **options):
    return rank_scores(read_scores(path, 2, 6, schema, ids, **options), 2).labels.tolist()


@pytest.mark.parametrize("name", ["p.txt", "p.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "0 0 5.0e-01 0 0 9.0e-01\n2.5e-01 0 0 0 8.0e-01 0\n",
        "0;0;0,5;0;0;0,9\n0,25;0;0;0;0,8;0\n",
        "0,0,1,0,0,2\n1,0,0,0,2,0\n",
        "5 0.900\t2 0.500\n4 0.800\t0 0.250\n",
        "5,2\n4,0\n",
        "5.000e+00 2.000e+00\n4.000e+00 0.000e+00\n",
        "5,2,-1\n4,0,1\n",
        "2,0.5,5,0.9\n4,0.8,0,0.25\n",
        "2,5,0.5,0.9\n4,0,0.8,0.25\n",
        ",0,1\n0,5,2\n1,4,0\n",
        ",0,1,2\n0,5,2,\n1,4,0,1.0\n",
        ",5,4,2,0\n0,.9,0,.5,0\n1,0,.8,0,.25\n",
        "top1,top2\n5,2\n4,0\n",
        "label_1,score_1,label_2,score_2\n2,.5,5,.9\n4,.8,0,.25\n",
        'labels,scores\n"[2, 5]","[0.5, 0.9]"\n[4 0],[0.8  0.25]\n',
        "row,rank,label\n0,2,2\n0,1,5\n1,1,4\n1,2,0\n",
        "0,5,0.9\n0,2,0.5\n1,0,0.25\n1,4,0.8\n",
        "1 Q0 4 1 0.8 run\n0 Q0 2 2 0.5 run\n0\tQ0\t5\t1\t0.9\trun\n1 Q0 0 2 0.25 run\n",
    ],
)
def test_predictions_by_label_id(tmp_path, text, name):
    assert best(put(tmp_path, text, name)) == BEST


@pytest.mark.parametrize(
    "text",
    [
        "__label__f 0.9 __label__c 0.5\n__label__e 0.8 __label__a 2.5e-01\n",
        "__label__f __label__c\n__label__e __label__a\n",
        '{"schema": [], "data": [["Ef", 0.9], ["Cee", 0.5]]}\n{"data": [["Ee", 0.8], ["Ay", 0.2]]}',
        '{"results": [{"uri": "c", "score": 0.5}, {"uri": "f", "score": 0.9}]}'
        '{"results": ["e", "a"]}',
        '{"f": 0.9, "c": 0.5}\n{"a": 0.25, "e": 0.8}\n',
        "text,labels,predicted\nred,a,f|c\nsky,b,e|a\n",
        "0,1\nf,c\ne,a\n",
        "id,labels\ny,e a\nx,f c\n",
        "doc_id,label,score\ny,e,.8\nx,c,.5\nx,f,.9\ny,a,.2\n",
        ",id,f,e,c,a\n0,y,0,.8,0,.2\n1,x,.9,0,.5,0\n",
        '{"id": "y", "scores": {"e": 2, "a": 1}}\n{"id": "x", "scores": {"f": 2, "c": 1}}',
        "y\te\t0.8\nx\tc\t0.5\nx\tf\t0.9\ny\ta\t0.2\n",
        "x;f;1\r\nx;c;0,5\r\n;;\r\ny;e;0,8\r\ny;a;0,2\r\n",
        "x f 0.9\nx c 0.5\ny e 0.8\ny a 0.2\n",
        '[{"label": "c", "score": 0.5}, {"label": "f", "score": 0.9}]\n'
        '[{"label": "a", "score": 0.0}, {"label": "e", "score": 0.8}]\n',
        '[[{"label": "c", "score": 0.5}, {"label": "f", "score": 0.9}],\n'
        ' [{"name": "a", "confidence": 0.2}, {"name": "e", "confidence": 0.8}]]',
        '{"text": "red", "labels": ["a"], "cats": {"c": 0.5, "f": 0.9}}\n'
        '{"text": "sky", "labels": ["b"], "cats": {"a": 0.2, "e": 0.8}}\n',
        "text,output\nred,\"{'c': 0.5, 'f': 0.9}\"\nsky,\"{'a': 0.2, 'e': 0.8}\"\n",
        "y Q0 e 1 2 run\ny Q0 a 2 1 run\nx Q0 f 1 2 run\nx Q0 c 2 1 run\n",
    ],
)
def test_predictions_by_label_name_and_row_id(tmp_path, text):
    assert best(put(tmp_path, text), NAMED, ["x", "y"]) == BEST


@pytest.mark.parametrize("option", ["prediction_column", "label_column"])
def test_an_option_names_the_column_or_the_path(tmp_path, option):
    tops = {"f": 0.9, "c": 0.5}, {"e": 0.8, "a": 0.2}
    rows = [{"old": {"b": 0.5}, "new": top, "out": {"classes": top}} for top in tops]
    path = put(tmp_path, json.dumps(rows))
    assert best(path, NAMED, **{option: "new"}) == BEST
    assert best(path, NAMED, **{option: "out.classes"}) == BEST
    with pytest.raises(TailwiseError, match="no column or field"):
        best(path, NAMED, **{option: "out.labels"})


def test_top_k_arrays_and_parquet(tmp_path):
    np.save(tmp_path / "alone.npy", BEST)
    np.save(tmp_path / "run-labels.npy", np.fliplr(BEST))
    np.save(tmp_path / "run-scores.npy", np.fliplr(TOP))
    np.savez(tmp_path / "both.npz", values=TOP, indices=BEST)
    pd.DataFrame({"labels": BEST, "scores": TOP.tolist()}).to_parquet(tmp_path / "p.parquet")
    assert [best(path) for path in tmp_path.iterdir()] == [BEST] * 5


def test_top_k_scores_and_orderings_are_never_taken_for_all_scores(tmp_path):
    np.save(tmp_path / "a.npy", TOP)
    with pytest.raises(TailwiseError, match="Top-k scores need their ids"):
        best(tmp_path / "a.npy")
    np.save(tmp_path / "b.npy", np.argsort(-SCORES))
    with pytest.raises(TailwiseError, match="`prediction_form`"):
        best(tmp_path / "b.npy")
    assert best(tmp_path / "b.npy", prediction_form="ids") == BEST
    assert best(tmp_path / "b.npy", prediction_form="scores")[0][0] == 0


def test_row_numbers_are_not_taken_for_the_best_labels(tmp_path):
    with pytest.raises(TailwiseError, match="count the rows"):
        read_scores(put(tmp_path, "".join(f"{row},20,21\n" for row in range(10))), 10, 30)


@pytest.mark.filterwarnings("error")
def test_a_dense_matrix_may_leave_labels_unscored(tmp_path):
    np.save(tmp_path / "p.npy", np.where(SCORES > 0, SCORES, -np.inf))
    assert best(tmp_path / "p.npy") == BEST


def test_a_matrix_goes_by_id_where_the_names_are_ids(tmp_path):
    sparse.save_npz(tmp_path / "p.npz", sparse.csr_array(SCORES))
    names = ["0", "2", "3", "4", "5", "1"]
    assert best(tmp_path / "p.npz", Schema(label_names=names)) == [[4, 1], [3, 0]]
    assert best(tmp_path / "p.npz", Schema(label_names=list("123456"))) == BEST


@pytest.mark.parametrize("names", ["abcdefg", "abcde", "1234567"])
@pytest.mark.parametrize("name", ["dense.npy", "sparse.npz"])
def test_a_matrix_for_other_labels_is_refused(tmp_path, names, name):
    np.save(tmp_path / "dense.npy", SCORES)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(SCORES[:, ::-1] * (SCORES == 0)))
    with pytest.raises(TailwiseError, match=r"scores for 6 labels|its 6 columns"):
        read_scores(tmp_path / name, 2, len(names), Schema(label_names=list(names)))


def test_numbers_that_may_be_ids_or_columns_are_asked_about(tmp_path):
    path, mixed = put(tmp_path, "2 6\n5:2 2:1\n4:2 1:1\n"), Schema(label_names=list("12345x"))
    with pytest.raises(TailwiseError, match="ids or their columns"):
        best(path, mixed)
    assert best(path, mixed, prediction_form="ids") == [[4, 1], [3, 0]]
    assert best(path, mixed, prediction_form="columns") == [[5, 2], [4, 1]]
    assert best(put(tmp_path, "2 6\n5:2 2:1\n4:2 0:1\n"), mixed) == BEST


def test_columns_are_not_taken_for_ids_that_start_at_1(tmp_path):
    with pytest.raises(TailwiseError, match="line 3: label 0 is out of range"):
        best(put(tmp_path, "2 7\n5:2 2:1\n4:2 0:1\n"), Schema(label_names=list("123456")))


def test_padded_ids_are_ids(tmp_path):
    padded = Schema(label_names=[f"00{at}" for at in range(1, 7)])
    assert best(put(tmp_path, "006:2 003:1\n005:2 001:1\n"), padded) == BEST


def test_filtered_pairs_name_their_labels_by_id(tmp_path):
    path = put(tmp_path, "text,labels\nrye loaf,bread|rye bread\nplum tart,cake\n", "rows.csv")
    data = read_dataset(path, path, filter_pairs=put(tmp_path, "0 rye bread\n", "pairs"))
    assert dense(data.filtered) == [[0, 0, 1], [0, 0, 0]]
    with pytest.raises(TailwiseError, match="line 1: '2' is not one of the data's labels"):
        read_dataset(path, path, filter_pairs=put(tmp_path, "0 2\n", "pairs"))


def test_scores_may_be_wider_than_data_that_does_not_state_its_width(tmp_path):
    path = put(tmp_path, "2 9\n5:2 2:1\n4:2 0:1\n")
    assert best(path) == BEST
    with pytest.raises(TailwiseError, match="scores for 9 labels"):
        best(path, Schema(options={"label_count": 6}))


@pytest.mark.parametrize(
    ("text", "ids", "message"),
    [
        ("id,labels\nx,a\nz,b\n", ["x", "y"], "'y' is on one side only"),
        ("id,a,b\nx,1,0\nx,0,1\n", ["x", "y"], "two lines have the same 'id'"),
        ("id,a,b\n1,1,0\n0,0,1\n", None, "call the column row"),
        ("q1 Q0 a 1 2 run\nq1 Q0 b 2 1 run\nq2 Q0 a 1 2 run\n", None, "do not match"),
        ("text,labels\nred,a\nsky,b\n", None, "expected the columns"),
        ('{"text": "red", "cats": {"a": 1, "b": 0}}\n' * 2, None, "expected the columns"),
        ('{"old": {"a": 0.5}, "new": {"b": 0.5}}\n' * 2, None, "`prediction_column`"),
        (
            '{"labels": [{"label": "a", "distance": 0.5}]}\n' * 2,
            None,
            "line 1: expected a label and",
        ),
        ('{"labels": [{"score": 0.5}]}\n' * 2, None, "line 1: expected a label and"),
        ('{"labels": [{"label": "a", "score": null}]}\n' * 2, None, "the score NaN"),
        ("row,label,distance\n0,a,2\n1,b,1\n", None, "expected the columns"),
        ("labels,scores\na b,0.5\na,1\n", None, "line 2: it has 2 labels but 1 scores"),
    ],
)
def test_rows_that_cannot_be_joined_are_refused(tmp_path, text, ids, message):
    with pytest.raises(TailwiseError, match=message):
        best(put(tmp_path, text), NAMED, ids)


def test_ids_that_look_like_row_numbers_are_still_ids(tmp_path):
    for key, expected in [("id", BEST[::-1]), ("row", BEST)]:
        path = put(tmp_path, f"{key},labels\n0,f c\n1,e a\n")
        assert best(path, NAMED, ["1", "0"]) == expected
    assert (
        best(put(tmp_path, "id,labels\nq,f c\nr,e a\n"), NAMED, ["x", "y"], id_column="none")
        == BEST
    )


def test_filtered_pairs_leave_the_ranking_and_the_truth(tmp_path, capsys):
    path, pairs = (
        put(tmp_path, "2 1 6\n2,5 0:1\n0 0:1\n"),
        put(tmp_path, "0 5\n1 4\n0 5\n", "pairs"),
    )
    data = read_dataset(path, path, filter_pairs=pairs)
    assert dense(data.test.Y) == [[0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0]]
    ranking = without_pairs(rank_scores(SCORES, 2), data.filtered)
    assert (ranking.labels[:, 0].tolist(), ranking.scored.tolist()) == ([2, 0], [1, 1])

    np.save(tmp_path / "p.npy", SCORES)
    files = ["--train", path, "--test", path, "--predictions", tmp_path / "p.npy"]
    assert main(map(str, ["evaluate", *files, "--filter-pairs", pairs, "--k", 1, "--json"])) == 0
    assert json.loads(capsys.readouterr().out)["P@1"] == 100
    for text, message in [
        ("2 0\n", "rows run from 0 to 1"),
        ("0 6\n", "not one"),
        ("0\n", "2 ids"),
    ]:
        with pytest.raises(TailwiseError, match=f"line 1: .*{message}"):
            read_dataset(path, path, filter_pairs=put(tmp_path, text, "pairs"))
