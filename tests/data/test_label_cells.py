"""Labels as people and tools write them into a table: read right, or asked about."""

import csv
import json

import pytest

from tailwise.data.read import read_dataset, read_training
from tailwise.errors import TailwiseError
from tests.data.writers import label_lists, put

ABC = [["a"], ["a", "b"], ["b", "c"], []]
IDS = [[0], [0, 1], [1, 2], []]


def table(tmp_path, cells, name="a.csv"):
    with (tmp_path / name).open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([("text", "labels"), *(("some words", x) for x in cells)])
    return tmp_path / name


def labels(tmp_path, cells, **options):
    return label_lists(*read_training(table(tmp_path, cells), **options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[a]", "[a, b]", "[b,c]", "[]"], ABC),
        (["a", "[a, b]", "[b, c]", ""], ABC),
        (["[a]", "[a; b]", "[b; c]", ""], ABC),
        (["{a}", '{a,"b"}', '{"b","c"}', "{}"], ABC),
        (["('a',)", "('a', 'b')", "{'c', 'b'}", "set()"], ABC),
        (["a", 'c("a", "b")', 'c("b", "c")', "character(0)"], ABC),
        (["[np.str_('a')]", "['a'\n 'b']", "[u'b', u'c']", "[nan]"], ABC),
        (["|a|", "a | b", "b||c", "|"], ABC),
        (["[{'id': 'a', 'name': 'A'}]", "a;b", '[{"uri": "b"}, {"uri": "c"}]', ""], ABC),
        (["{'a': 1, 'b': 0}", '{"a": true, "b": true}', "{'b': 1.0, 'c': 1.0}", "{'a': 0}"], ABC),
        (["[1.0, 0.0, 0.0]", "[1. 1. 0.]", "[0 1 1]", "[0, 0, 0]"], IDS),
        (["[True, False, False]", "[ True  True False]", "[false, true, true]", ""], IDS),
        (["1 -1 -1", "1 1 -1", "-1 1 1", "-1 -1 -1"], IDS),
        (["100", "110", "011", "000"], IDS),
        (["[1, 0]", "[0, 1]"], [[0], [1]]),
        (["[0, 1]", "[0]", "[1]"], [["0", "1"], ["0"], ["1"]]),
        (["7::0.9", "7::2,8::1e-1", "8::0.0,9"], [["7"], ["7", "8"], ["9"]]),
        (["3.0", "3.0|4.0", "[np.int64(4)]"], [["3"], ["3", "4"], ["4"]]),
        (["428.0", "401.9;428.0"], [["428.0"], ["401.9", "428.0"]]),
        (["2.0", "2.0|python"], [["2.0"], ["2.0", "python"]]),
        (["<http://x/1> <http://x/2>"], [["<http://x/1>", "<http://x/2>"]]),
        (["<c#><.net>", "<c#>"], [["<.net>", "<c#>"], ["<c#>"]]),
        (['15" tv|12" tv'], [['12" tv', '15" tv']]),
        (["C#|C++", "Lyon, France|C", "NA|C"], [["C#", "C++"], ["C", "Lyon, France"], ["C", "NA"]]),
    ],
)
def test_cells_are_read(tmp_path, cells, expected):
    assert labels(tmp_path, cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["C", "C#", "C++", "F#", "C/AL"],
        ["Science", "Science/Physics", "Science/Biology", "Arts/Music"],
        ["http://x.org/ns#a", "http://x.org/ns#b"],
        ["gnd:4001", "gnd:4002", "std::vector"],
        ["R&D", "Q&A", "Sales"],
        ["[draft]", "[final]", "(other)"],
        ["none", "hate"],
        ["-1", "1"],
        ["0", "1"],
        ["10", "11", "12"],
        ["1.0", "1.1", "2.0"],
        [":)", ":("],
    ],
)
def test_real_names_stay_whole(tmp_path, cells):
    assert labels(tmp_path, cells) == [[cell] for cell in cells]


@pytest.mark.parametrize(
    ("cells", "option", "value", "expected"),
    [
        (["a", "a#b", "b#c", ""], "label_separator", "#", ABC),
        (["a", "a/b", "b/c", ""], "label_separator", "/", ABC),
        (["a", "a + b", "b + c", ""], "label_separator", "+", ABC),
        (["a", "a、b", "b、c", ""], "label_separator", "、", ABC),
        (["[a]", "[a b]", "[b c]", ""], "label_separator", "space", ABC),
        (["a b", "b c", "c a", "a x,y"], "label_separator", "space", None),
        (["Tools (hand, power)", "Toys", "Toys, Games"], "label_separator", "none", None),
        (["Arts &amp; Crafts", "Toys"], "label_separator", "none", None),
        (["Oil, gas, and coal", "Wind"], "label_separator", "none", None),
        (["['a', 'b", "['a']"], "label_separator", "none", None),
        (["['a' 'b' ... 'z']"], "label_separator", "none", None),
        (["a", "a|b", "b|c", "None"], "missing_label", "None", ABC),
        (["a", "a|b", "b|c", "-"], "missing_label", "-", ABC),
        (["a", "#REF!"], "label_form", "names", [["a"], ["#REF!"]]),
        (["5,-1", "6,7"], "missing_label", "-1", [["5"], ["6", "7"]]),
        (["100", "110", "101"], "label_form", "flags", [[0], [0, 1], [0, 2]]),
        (["100", "110", "101"], "label_form", "names", [["100"], ["110"], ["101"]]),
        (["a:0.5", "a:1.0,b:0.2", "b:0.1,c:1", ""], "label_form", "relevance", ABC),
        (["[0.1, 0.9]", "[0.7, 0.3]"], "label_form", "names", None),
        (["[1, 0, 0]", "[0, 1]"], "label_form", "names", None),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, cells, option, value, expected):
    with pytest.raises(TailwiseError, match=f"a.csv.*`{option}`"):
        labels(tmp_path, cells)
    found = labels(tmp_path, cells, **{option: value})
    assert found == expected if expected else len(found) == len(cells)


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (["a", "b"], ["a|z"], [["a", "z"]]),
        (["a", "b"], ["a#b"], [["a", "b"]]),
        (["['a']", "['b']"], ["a b"], [["a", "b"]]),
        (["dog", "cat"], ["hot dog", "dog"], [["hot dog"], ["dog"]]),
        (["Lyon, France|x", "x"], ["Lyon, France"], [["Lyon, France"]]),
        (["[a, b]"], ["[a]"], [["a"]]),
        (["[1, 0]", "[1, 1]"], ["[0, 1]"], [[1]]),
        (["2.0|python"], ["2.0"], [["2.0"]]),
    ],
)
def test_a_later_file_is_read_as_training_was(tmp_path, train, test, expected):
    data = read_dataset(table(tmp_path, train), table(tmp_path, test, "b.csv"))
    assert label_lists(data.test, data.schema) == expected


@pytest.mark.parametrize("test", [["Fruit", "Sky"], ["x", "y", "z"]])
def test_test_labels_that_training_hardly_has_are_asked_about(tmp_path, test):
    files = table(tmp_path, ["fruit", "sky"]), table(tmp_path, test, "b.csv")
    with pytest.raises(TailwiseError, match=r"b\.csv: .*not in training.*`unseen_labels`"):
        read_dataset(*files)
    assert read_dataset(*files, unseen_labels="keep").test.Y.nnz == len(test)


def test_the_xc_repositorys_label_ids_are_column_numbers(tmp_path):
    rows = [{"uid": "a", "title": "red", "content": "sky", "target_ind": [0, 3]}]
    path = put(tmp_path, json.dumps(rows[0]), "trn.json")
    found, schema = read_training(path)
    assert (label_lists(found, schema), found.Y.shape[1]) == ([[0, 3]], 4)
    assert (list(found.ids), list(found.texts)) == (["a"], ["red sky"])
    put(tmp_path, '{"title": "a label"}\n' * 6, "lbl.json")
    assert read_training(path)[0].Y.shape[1] == 6
    assert read_training(table(tmp_path, ["2|5"]), label_count=9)[0].Y.shape[1] == 9
