import json

import pytest

from tailwise.data.read import read_dataset
from tailwise.data.statistics import audit, inspect_file
from tests.data.writers import put
from tests.support import real_data

TRAIN = "5 2 5\n0,1 0:1\n0,2 0:1\n0,1,3 1:2\n 1:1\n0\n"
TEST = "3 2 5\n3,4 1:2\n0 1:3\n \n"


def test_a_hand_worked_audit(tmp_path):
    data = read_dataset(put(tmp_path, TRAIN, "a"), put(tmp_path, TEST, "b"))
    assert audit(data, 0.25) == {
        **{"train_rows": 5, "test_rows": 3, "features": 2, "labels": 5},
        **{"train_nonzeros": 4, "test_nonzeros": 2, "train_positives": 8, "test_positives": 3},
        **{"labels_per_point": 11 / 8, "labels_per_point_train": 8 / 5},
        **{"points_per_label": 11 / 5, "points_per_label_train": 8 / 5},
        **{"tail_fraction": 0.25, "head_labels": 3, "tail_labels": 1, "tail_positives": 1},
        **{"count_at_cut": 1, "tied_at_cut": 2, "single_positive_labels": 2},
        **{"tail_test_positives": 1, "test_rows_with_tail_label": 1},
        **{"labels_without_positives": 1, "labels_unseen_in_training": 1},
        **{"unseen_test_positives": 1, "repeated_train_rows": 1, "test_rows_also_in_train": 1},
        "lookalike_label_names": 0,
        **{"train_rows_without_labels": 1, "test_rows_without_labels": 1},
        **{"train_rows_without_features": 1, "test_rows_without_features": 1},
    }


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("data.txt", TRAIN, ["xc", 5, 2, 5, 4, 8]),
        ("data.txt", "0:1 4:1\n", ["libsvm", 1, 5, 0, 2, 0]),
        ("trn_X_Y.txt", "2 7\n0:1 4:1\n\n", ["xc", 2, 0, 7, 0, 2]),
        ("data.txt", "3 9\n4\n1 2 5\n", ["ids", 3, 0, 10, 0, 6]),
        ("data.txt", "0 0 3 0\n5 0 0 1\n", ["dense", 2, 4, 0, 3, 0]),
        ("data.csv", "text,tags\nred red sky,a|b\n", ["csv", 1, 2, 2, 2, 2]),
    ],
)
def test_inspect_takes_features_labels_or_both(tmp_path, name, text, expected):
    report = json.loads(json.dumps(inspect_file(put(tmp_path, text, name))))
    keys = ("format", "rows", "features", "labels", "nonzeros", "positives")
    assert [report[key] for key in keys] == expected


def test_label_names_that_look_alike_stay_apart_and_are_reported(tmp_path):
    report = inspect_file(put(tmp_path, "text,labels\nword,Sky|sky|sky.|c|c++\n"))
    assert (report["labels"], report["lookalike_label_names"]) == (5, 2)


def test_inspect_counts_both_parts_of_a_file_with_its_own_split():
    report = inspect_file(real_data("bibtex/bibtex.mat"))
    assert [report[key] for key in ("rows", "train_rows", "test_rows")] == [7395, 4880, 2515]
    assert report["labels_per_point"] == pytest.approx(2.40, abs=0.02)
    assert report["points_per_label"] == pytest.approx(111.71, abs=0.02)
