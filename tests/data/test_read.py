"""Training, test and later files share their columns, whatever their formats."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.formats.companions import companions
from tailwise.data.read import (
    read_citeulike,
    read_dataset,
    read_like,
    read_training,
    read_truth,
    read_xc_splits,
)
from tailwise.errors import TailwiseError
from tests.data import writers
from tests.data.writers import dense, put, same
from tests.support import real_data, toy_data


def later(tmp_path, train, test, **options):
    rows, schema = read_training(put(tmp_path, train, "a"), **options)
    return read_like(put(tmp_path, test, "b"), schema, rows.X.shape[1], rows.Y.shape[1])


def both(tmp_path, train, test, **options):
    return read_dataset(put(tmp_path, train, "a"), put(tmp_path, test, "b"), **options)


def test_train_and_test_share_one_index_base(tmp_path):
    train, test = "0 0:1 2:1\n", "0 1:1\n"
    assert dense(both(tmp_path, train, test).test.X) == [[0, 1, 0]]
    assert dense(both(tmp_path, test, train).train.X) == [[0, 1, 0]]
    assert dense(later(tmp_path, train, test).X) == [[0, 1, 0]]
    with pytest.raises(TailwiseError, match=r"a, line 1: feature 0 is out of range"):
        both(tmp_path, train, test, feature_base=1)


def test_ids_from_one_are_detected_for_features_and_declared_for_labels(tmp_path):
    data = both(tmp_path, "1 1:1 3:2\n", "2 2:5\n")
    assert (dense(data.train.X), dense(data.test.X)) == ([[1, 0, 2]], [[0, 5, 0]])
    assert dense(data.test.Y) == [[0, 0, 1]]
    assert dense(later(tmp_path, "1 1:1 3:2\n", "2 2:5\n", label_base=1).Y) == [[0, 1]]


def test_later_rows_drop_unseen_features_and_keep_unseen_labels(tmp_path):
    rows = later(tmp_path, "0 1:1 2:1\n", "0,3 0:7 2:5 9:1\n")
    assert (dense(rows.X), dense(rows.Y)) == ([[0, 5]], [[1, 0, 0, 1]])


@pytest.mark.parametrize("test", [" 1:2\n", "1:2\n", "1 3\n1:2\n", "1 3 0\n 1:2\n"])
def test_later_rows_need_no_labels(tmp_path, test):
    rows = later(tmp_path, "1 3 2\n1 0:1\n", test)
    assert (dense(rows.X), dense(rows.Y)) == ([[0, 2, 0]], [[0, 0]])


def test_a_header_after_a_detected_base_of_one_is_read_only_if_clear(tmp_path):
    assert dense(later(tmp_path, "0 1:1 3:1\n", "1 3 1\n0 0:4\n").X) == [[4, 0, 0]]
    with pytest.raises(TailwiseError, match="feature_base"):
        later(tmp_path, "0 1:1 3:1\n", "1 3 1\n0 1:4\n")


@pytest.mark.parametrize("read", [both, later])
@pytest.mark.parametrize("width", [2, 4])
def test_headers_must_agree_on_the_features(tmp_path, read, width):
    with pytest.raises(TailwiseError, match=f"{width} features, but the training file has 3"):
        read(tmp_path, "1 3 1\n0 0:1\n", f"1 {width} 1\n0 0:1\n")


def test_test_labels_unseen_in_training_widen_both_parts(tmp_path):
    data = both(tmp_path, "2 1 2\n0 0:1\n1 0:1\n", "1 1 3\n2 0:1\n")
    assert (dense(data.train.Y), dense(data.test.Y)) == ([[1, 0, 0], [0, 1, 0]], [[0, 0, 1]])


def test_counts_give_files_without_a_header_their_width(tmp_path):
    rows, _ = read_training(put(tmp_path, "0 0:1\n"), feature_count=3, label_count=2)
    assert (dense(rows.X), dense(rows.Y)) == ([[1, 0, 0]], [[1, 0]])
    with pytest.raises(TailwiseError, match="6 features, but `feature_count` is 3"):
        read_training(put(tmp_path, "0 0:1 5:1\n"), feature_count=3)


@pytest.mark.parametrize("second", writers.NUMERIC)
@pytest.mark.parametrize("first", [writers.xc, writers.mulan_sparse])
def test_a_later_file_may_have_another_format(tmp_path, first, second):
    data = toy_data(rows=40)
    rows, schema = read_training(first(tmp_path, data.train.X, data.train.Y))
    path = second(tmp_path, data.test.X, data.test.Y)
    found = read_like(path, schema, rows.X.shape[1], rows.Y.shape[1])
    assert same(found.X, data.test.X) and same(found.Y, data.test.Y)


def test_text_and_numbers_do_not_mix(tmp_path):
    with pytest.raises(TailwiseError, match="raw text, but the training file held numeric"):
        later(tmp_path, "0 0:1\n", "text\nsome words\n")


def test_a_single_file_gets_a_seeded_split(tmp_path):
    path = put(tmp_path, "".join(f"0 0:{row + 1}\n" for row in range(20)))
    first, again, other = (read_dataset(path, test_share=0.25, seed=seed) for seed in (0, 0, 1))
    assert len(first.test) == 5
    assert sorted([*first.train.X.data, *first.test.X.data]) == list(range(1, 21))
    assert same(first.test.X, again.test.X) and not same(first.test.X, other.test.X)


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        ("X.txt", "Y.txt"),
        ("Xt.txt", "Yt.txt"),
        ("X.tst.txt", "Y.tst.txt"),
        ("X_train.txt", "Y_train.txt"),
        ("testX.txt", "testY.txt"),
        ("trn_X_Xf.txt", "trn_X_Y.txt"),
        ("trn_ft_mat.txt", "trn_lbl_mat.txt"),
        ("train-features.txt", "train-labels.txt.gz"),
        ("tfidf/X.trn.txt", "Y.trn.txt"),
    ],
)
def test_a_label_file_is_found_by_its_name(tmp_path, features, labels):
    (tmp_path / "tfidf").mkdir()
    path, other = put(tmp_path, "1 2\n0:3\n", features), put(tmp_path, "1 2\n1:1\n", labels)
    rows, _ = read_training(path)
    assert (dense(rows.X), dense(rows.Y)) == ([[3, 0]], [[0, 1]])
    assert companions(path) == [other]


def test_a_label_file_that_is_not_found_must_be_named(tmp_path):
    path, labels = put(tmp_path, "1 2\n0:1\n", "a"), put(tmp_path, "1\n", "b")
    with pytest.raises(TailwiseError, match=r"no labels.*train_labels"):
        read_training(path)
    assert dense(read_training(path, labels)[0].Y) == [[0, 1]]


def test_three_feature_rows_and_two_label_rows_are_refused(tmp_path):
    sparse.save_npz(tmp_path / "X.npz", sparse.csr_array(np.ones((3, 2))))
    sparse.save_npz(tmp_path / "Y.npz", sparse.csr_array(np.ones((2, 2))))
    with pytest.raises(TailwiseError, match=r"X.npz: it has 3 rows.*Y.npz has 2 rows"):
        read_training(tmp_path / "X.npz")


def test_truth_may_be_labels_alone_but_never_features_alone(tmp_path):
    train, test = put(tmp_path, "2 2\n0:1\n1:1\n", "a"), put(tmp_path, "2:1\n\n0:1\n", "b")
    data = read_truth(train, test)
    assert dense(data.test.Y) == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert data.train.Y.shape == (2, 3)
    with pytest.raises(TailwiseError, match="b: no labels"):
        read_truth(put(tmp_path, "0 0:1 2:1\n", "a"), test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable_base": 1}, "Did you mean 'label_base'"),
        ({"format": "svm"}, "libsvm"),
        ({"feature_base": "1"}, "whole number"),
        ({"encoding": "hex"}, "Unknown encoding"),
        ({"delimiter": ",,"}, "one character"),
        ({"min_word_rows": 0}, "at least 1"),
        ({"test_share": 1}, "below 1"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(TailwiseError, match=message):
        read_dataset(put(tmp_path, "0 0:1\n0 0:2\n"), **options)


def test_split_files_count_rows_from_one(tmp_path):
    data = put(tmp_path, "3 1 1\n0 0:1\n0 0:2\n0 0:3\n")
    train, test = put(tmp_path, "3 2\r\n1 3\r\n", "train"), put(tmp_path, "2 1\n", "test")
    found = read_xc_splits(data, train, test, 1)
    assert (dense(found.train.X), dense(found.test.X)) == ([[2], [3]], [[1]])
    for ids, column, message in [
        ("0 1", 0, "from 1 to 3"),
        ("1 1", 0, "twice"),
        ("2 1", 2, "2 sp"),
    ]:
        with pytest.raises(TailwiseError, match=message):
            read_xc_splits(data, train, put(tmp_path, ids, "test"), column)


def test_citeulike_tests_on_every_fifth_row(tmp_path):
    mult = put(tmp_path, "1 0:1\n2 2:3 1:1\n0\n1 1:1\n1 2:7", "mult.dat")
    items, tags = put(tmp_path, "2 4 0\n1 1", "tag-item.dat"), put(tmp_path, "a\nb", "tags.dat")
    data = read_citeulike(mult, items, tags)
    assert dense(data.train.X) == [[1, 0, 0], [0, 1, 3], [0, 0, 0], [0, 1, 0]]
    assert (dense(data.test.X), dense(data.test.Y)) == ([[0, 0, 7]], [[1, 0]])
    assert data.schema.label_names == ["a", "b"]
    assert len(read_training(mult)[0]) == 5
    for text, message in [("2 4\n1 1", "line 1: .*a count"), ("1 0\n1 5", "line 2: article 5")]:
        with pytest.raises(TailwiseError, match=message):
            read_citeulike(mult, put(tmp_path, text, "tag-item.dat"), tags)


def test_delicious_first_split_is_the_split_of_its_mat_file():
    names = ("Delicious_data.txt", "delicious_trSplit.txt", "delicious_tstSplit.txt")
    text = read_xc_splits(*(real_data(f"delicious/{name}") for name in names), 0)
    mat = read_dataset(real_data("delicious/delicious.mat"))
    assert same(text.train.X, mat.train.X) and same(text.test.Y, mat.test.Y)


@pytest.mark.parametrize("write", writers.NUMERIC + writers.TABLES)
def test_bibtex_loads_to_the_same_matrices_from_every_format(tmp_path, write):
    rows = read_dataset(real_data("bibtex/bibtex.mat")).test
    if write is writers.meka_dense:  # Writing millions of zeros is slow.
        rows = rows.take(np.arange(200))
    found, _ = read_training(write(tmp_path, rows.X, rows.Y))
    assert same(found.X, rows.X) and same(found.Y, rows.Y)
