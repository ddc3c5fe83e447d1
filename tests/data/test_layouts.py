"""Which columns and files hold what, in the layouts that other tools write."""

import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

import tailwise
from tailwise.data.read import describe_reading, read_dataset, read_like, read_training, read_truth
from tailwise.data.sources import files_read
from tailwise.errors import TailwiseError
from tests.data.writers import dense, label_lists, put

TEXTS, NAMES = ["red, ripe apple", "blue sky", "red sky"], [["a"], ["b"], ["a", "b"]]
IDS = [[0], [1], [0, 1]]
LINES = "\n".join(TEXTS) + "\n"


def rows_of(header, *labels, delimiter=";"):
    lines = (f"{text}{delimiter}{cells}\n" for text, cells in zip(TEXTS, labels, strict=True))
    return f"{header}\n" * bool(header) + "".join(lines)


def read(tmp_path, files, **options):
    first, *others = (put(tmp_path, text, name) for name, text in files.items())
    return read_training(first, others[0] if others else None, **options)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.csv": rows_of("text;a;b", "1;-1", "-1;1", "1;1")}, NAMES),
        ({"a.csv": rows_of("text;a;b", "x;", ";X", "x;x")}, NAMES),
        ({"a.csv": rows_of("text;a;b", "Y;N", "N;Y", "Y;Y")}, NAMES),
        ({"a.csv": rows_of("text;tag1;tag2", "a;", "b;", "a;b")}, NAMES),
        (
            {"a.csv": rows_of("body;key;title", "1;0", "0;1", "1;1")},
            [["key"], ["title"], ["key", "title"]],
        ),
        (
            {
                "a.txt": "__label__a red, ripe apple\nblue sky __label__b\n\n"
                "__label__a __label__b red sky"
            },
            NAMES,
        ),
        (
            {"a.txt": "0::.5\tred, ripe apple\n1::2\tblue sky\n0::1,1::1\tred sky"},
            [["0"], ["1"], ["0", "1"]],
        ),
        (
            {"a.tsv": rows_of("", "<u:a>", "<u:b>", "<u:a> <u:b>", delimiter="\t")},
            [["<u:a>"], ["<u:b>"], ["<u:a>", "<u:b>"]],
        ),
        ({"a.txt": LINES, "b.txt": "a\nb\na b\n"}, NAMES),
        ({"a.txt": LINES + "\n", "b.csv": "a\nb\na,b\n\n"}, NAMES),
        ({"a.txt": LINES, "b.txt": "a;b\n\nb\n"}, [["a", "b"], [], ["b"]]),
        ({"a.txt": LINES, "b.txt": "0\n1\n0 1\n"}, IDS),
        ({"a.txt": LINES, "b.csv": "0\n1\n0,1\n"}, [["0"], ["1"], ["0", "1"]]),
        ({"a.txt": LINES, "b.csv": "1,0\n0,1\n1,1\n"}, IDS),
        ({"a.txt": LINES, "b.csv": "a,b\n1,0\n0,1\n1,1\n"}, NAMES),
        ({"a.txt": LINES, "b.txt": "__label__a\n__label__b\n__label__a __label__b\n"}, NAMES),
        ({"a.csv": rows_of("text;id", 7, 8, 9), "b.csv": "id,tags\n9,a|b\n7,a\n8,b\n"}, NAMES),
        ({"a.csv": rows_of("text;id", 7, 8, 9), "b.csv": "id,tag\n9,a\n7,a\n8,b\n9,b\n"}, NAMES),
    ],
)
def test_texts_and_their_labels(tmp_path, files, expected):
    rows, schema = read(tmp_path, files)
    assert (list(rows.texts), label_lists(rows, schema)) == (TEXTS, expected)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"a.csv": "f,g,labels\n.5,-2,0\n0,3,1\n1,0,0|1\n"}, {}),
        ({"a.csv": "id;f;g;Class0;Class1\na;0,5;-2;1;0\nb;0;3;0;1\nc;1;0;1;1\n"}, {}),
        ({"a.csv": "f,g,y_0,y_1\n.5,-2,1,0\n0,3,0,1\n1,0,1,1\n"}, {"label_column": "y_*"}),
        ({"a.csv": ".5,-2,1,0\n0,3,0,1\n1,0,1,1\n"}, {"label_attributes": -2}),
        ({"a.txt": "1,0,.5,-2\n0,1,0,3\n1,1,1,0\n"}, {"label_column": "1,2"}),
        ({"a.csv": "f,g,h,label\n.5,-2,9,0\n0,3,9,1\n1,0,9,0|1\n"}, {"text_column": "f,g"}),
        ({"a.csv": ",0,1\n0,.5,-2\n1,0,3\n2,1,0\n", "b.csv": ",0,1\n0,1,0\n1,0,1\n2,1,1\n"}, {}),
        ({"a.txt": "5e-01 -2.0e+00\n0 3\n1 0\n", "b.txt": "1.0e+00 0\n0 1\n1 1\n"}, {}),
        (
            {"a.txt": "0:.5 1:-2\n1:3\n0:1\n", "b.txt": "0:.3\n1:2\n0:1 1:5\n"},
            {"label_form": "relevance"},
        ),
        (
            {
                "a.json": '{"v": [0.5, -2], "tags": [0]}'
                '{"v": [0, 3], "tags": [1]}{"v": [1, 0], "tags": [0, 1]}'
            },
            {},
        ),
    ],
)
def test_numeric_features(tmp_path, files, options):
    rows, schema = read(tmp_path, files, **options)
    assert (dense(rows.X), dense(rows.Y)) == ([[0.5, -2], [0, 3], [1, 0]], [[1, 0], [0, 1], [1, 1]])
    assert not schema.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": rows_of("text;topic;b", "1;0", "0;1", "1;1")}, "both 'topic' and 'b'"),
        ({"a.csv": rows_of("text;label;label 2", "a;", "b;", "a;b")}, "both 'label' and 'label_2'"),
        ({"a.csv": rows_of("text;tag1;tag2", "a;NA", "b;NA", "a;b")}, "line 2: 'NA' may mean"),
        ({"a.csv": rows_of("text;a;b", "1;0", "0;1", "-1;-1")}, "line 4: .*mostly 0 and 1"),
        ({"a.csv": rows_of("text;tag1;tag2", "a;1", "b;0", "a;1")}, "0 and 1, but 'tag1' has 'a'"),
        ({"a.csv": "f,note,labels\n1,x,a\n"}, "'note' is not a column of numbers"),
        ({"a.csv": "f,g,labels\n1,2,a\n3,,a\n"}, "line 3: feature 'g' is NaN"),
        ({"a.csv": "f,labels\n1,a\n2,a\nhigh,a\n"}, "line 4: in 'f', 'high' is not a number"),
        ({"a.csv": "f;labels\n1,234;a\n2;a\n"}, "line 2: .*'1,234' is not a number"),
        ({"a.csv": "f,g,h\n.5,1,0\n"}, "no labels.*`label_column`"),
        ({"a.csv": "id,text,label\n1,red,a\n1,red,b\n"}, "'1' has a line for each label"),
        ({"a.csv": "text,label\nred,a\n" + "?,a\n" * 20}, "most rows have no words"),
        ({"a.csv": rows_of("text;id", 7, 8, 9), "b.csv": "id,tag\n7,a\n8,a\n6,a\n"}, "has '6'"),
        ({"a.txt": LINES * 2, "b.txt": "".join(f"d{n}\ta\n" for n in range(6))}, "a row's id"),
        ({"a.txt": LINES}, "`format` to lines"),
        ({"a.txt": LINES, "b.txt": "a\nb\n"}, "3 rows of features, but .* has 2"),
    ],
)
def test_doubts_and_faults_are_named(tmp_path, files, message):
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path, files)


def test_a_text_that_starts_with_a_hash_is_a_row(tmp_path):
    files = {"a.tsv": "#red sky\t1\n#blue\t2,3\n# a note\nsky\t1\n"}
    rows, _ = read(tmp_path, files, text_column=1, label_column=2)
    assert list(rows.texts) == ["#red sky", "#blue", "sky"]


def test_lines_of_text_find_their_labels_and_later_need_none(tmp_path):
    path, labels = (
        put(tmp_path, LINES, "train_texts.txt"),
        put(tmp_path, "a\nb\na b", "train_labels.txt"),
    )
    rows, schema = read_training(path)
    assert (
        label_lists(rows, schema) == label_lists(read_truth(labels, labels).test, schema) == NAMES
    )
    later = read_like(put(tmp_path, '"red" sky, blue\n\nred\n'), schema, 5, 2)
    assert list(later.texts) == ['"red" sky, blue', "", "red"]
    assert len(read_like(put(tmp_path, "red\nSummary\nsky\n"), schema, 5, 2)) == 3


def test_a_later_file_never_uses_a_column_that_training_left_out(tmp_path):
    _, schema = read(tmp_path, {"a.csv": "text,title,labels,category\nred,sky,a,b\n"})
    assert read_like(put(tmp_path, "text,category\nred,a\n"), schema, 1, 1).Y.nnz == 0
    with pytest.raises(TailwiseError, match="no features"):
        read_like(put(tmp_path, "title,labels\nred,a\n"), schema, 1, 1)


def test_label_columns_are_those_of_training(tmp_path):
    train = put(tmp_path, 'text,"Food, drink",b\nred,1,0\n', "a.csv")
    assert dense(read_dataset(train, train).test.Y) == [[1, 0]]
    with pytest.raises(TailwiseError, match="training file has no column 'c'"):
        read_dataset(train, put(tmp_path, 'text,"Food, drink",b,c\nred,1,0,1\nred,1,0,0\n'))


def test_numeric_columns_of_a_later_file_go_by_name(tmp_path):
    _, schema = read(tmp_path, {"a.csv": "f,g,labels\n1,2,a\n"})
    assert dense(read_like(put(tmp_path, "G,note,f\n4,x,3\n"), schema, 2, 1).X) == [[3, 4]]


@pytest.mark.parametrize(
    "words",
    ["किताब में हिंदी", "தமிழ் மொழி", "كِتَاب جَدِيد", "צה״ל שָׁלוֹם"],
)
def test_words_stay_whole(tmp_path, words):
    assert read(tmp_path, {"a.csv": f"text,labels\n{words}.,a\n"})[1].feature_names == sorted(
        words.split()
    )


def test_an_older_model_keeps_its_word_rule(tmp_path):
    _, schema = read(tmp_path, {"a.csv": "text,labels\nकम,a\n"})
    later = put(tmp_path, "text\nकमी\n")
    assert [read_like(later, x, 1, 1).X.nnz for x in (schema, replace(schema, word_rule=1))] == [
        0,
        1,
    ]


def test_test_rows_without_known_words_are_asked_about(tmp_path):
    train, test = (
        put(tmp_path, "text,labels\n" + "".join(f"{x}{n},a\n" for n in range(20)), x) for x in "ab"
    )
    with pytest.raises(TailwiseError, match="no word of the training rows"):
        read_dataset(train, test)


def test_a_workbook_may_have_a_title_gaps_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Tickets"], [], [None, "Text", "Tags"], [None, "red", 7], [], [None, "sky"]):
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(path := tmp_path / "a.xlsx")
    assert label_lists(*read_training(path)) == [["7"], []]
    book.create_sheet("Notes").append(["Hello"])
    book.save(path)
    assert label_lists(*read_training(path)) == [["7"], []]
    book["Notes"].append(["text", "labels"])
    book.save(path)
    with pytest.raises(TailwiseError, match="`sheet` to one of its sheets: Sheet, Empty, Notes"):
        read_training(path)
    assert len(read_training(path, sheet="Sheet")[0]) == 2


def test_a_missing_library_is_named_by_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TailwiseError, match=r"pip install 'tailwise\[parquet\]'"):
        read_training(put(tmp_path, b"PAR1\x15\0"))


def test_a_dense_file_finds_its_sparse_labels(tmp_path):
    np.save(tmp_path / "X.trn.npy", [[0.5]])
    sparse.save_npz(tmp_path / "Y.trn.npz", sparse.csr_array([[0, 1]]))
    assert dense(read_training(tmp_path / "X.trn.npy")[0].Y) == [[0, 1]]


def test_data_frames_are_tables():
    labels = [np.array(["a"]), {"b"}, ("a", "b")]
    frame = pd.DataFrame({"text": TEXTS, "labels": labels}, pd.Index([7, 8, 9], name="id"))
    data = read_dataset(frame, frame.assign(labels=["a", None, "a|b"]))
    assert (list(data.train.ids), label_lists(data.train, data.schema)) == (["7", "8", "9"], NAMES)
    assert label_lists(data.test, data.schema) == [["a"], [], ["a", "b"]]


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([[0], [1], [1, 0]], None),
        ([{0}, {1}, {0, 1}], None),
        ([[1, 0], [0, 1], [1, 1]], None),
        (NAMES, ["a", "b"]),
        (pd.Series(NAMES), ["a", "b"]),
        (pd.DataFrame({"z": [1, 0, 1], "a": [False, True, True]}), ["z", "a"]),
    ],
)
def test_fit_takes_lists_of_labels_and_data_frames(y, names):
    X = np.eye(3)
    model, peer = (tailwise.BR().fit(X, each) for each in (y, np.array([[1, 0], [0, 1], [1, 1]])))
    assert np.array_equal(model.decision_function(X), peer.decision_function(X))
    assert model.schema_.label_names == names
    # Both labels have two rows, so both are in the tail, and each row's first one is right.
    assert tailwise.tail_scorer(1)(model, X, y) == 1


@pytest.mark.parametrize("y", [[[0], [1, "a"]], [[0], [-2, 3]], ["a|b", "a"], [["a"], None]])
def test_lists_that_are_neither_ids_nor_names_are_refused(y):
    with pytest.raises(TailwiseError, match=r"whole ids|must be a list"):
        tailwise.BR().fit(np.eye(2), y)


def test_label_text(tmp_path):
    path = put(tmp_path, "text,labels\nred,x|y|z|NA\n", "a.csv")
    texts = put(tmp_path, "ID;Name;Description\nz;Bank;by a river\nx;Bank;\ny;;\n", "b.csv")
    schema = read_dataset(path, path, label_text=texts).schema
    assert (schema.label_texts, schema.label_descriptions) == (
        ["", "Bank", "", "Bank"],
        ["", "", "", "by a river"],
    )
    assert read_dataset(path, path, label_text="names").schema.label_texts == ["NA", "x", "y", "z"]
    ids = put(tmp_path, "1,2 1:1\n")
    found = read_dataset(ids, ids, label_base=1, label_text=put(tmp_path, "id,name\n2,Two\n", "c"))
    assert found.schema.label_texts == ["", "Two"]
    for text, message in [
        ("id,name\nw,W\n", "line 2: the id 'w' is not one"),
        ("id,name\nX,\ny,\nz,\nNA,\n", "'X' is not one.*but 'x' is"),
        ("id,name\nx,\ny,\nz,\nNA,\n,W\n", "line 6: the id '' is empty"),
        ("id,name\nx,X\nx,Y\n", "line 3: the id 'x' is given twice"),
    ]:
        with pytest.raises(TailwiseError, match=message):
            read_dataset(path, path, label_text=put(tmp_path, text))


def test_a_vocabulary_adds_labels_that_no_row_has(tmp_path):
    train = put(tmp_path, "text,labels\nred,x|y\nblue,x\n", "a.csv")
    test = put(tmp_path, "text,labels\nred,x|m\n", "b.csv")
    vocabulary = put(tmp_path, "id,name\nz,Zed\ny,Why\nx,Ex\nm,Em\na,Ay\n", "c.csv")
    data = read_dataset(train, test, label_text=vocabulary)
    # The test row's `m` has no place ahead of the unused `a`.
    assert data.schema.label_names == ["x", "y", "a", "m", "z"]
    assert data.schema.label_texts == ["Ex", "Why", "Ay", "Em", "Zed"]
    assert data.train.Y.toarray().tolist() == [[1, 1, 0, 0, 0], [1, 0, 0, 0, 0]]
    assert data.test.Y.toarray().tolist() == [[1, 0, 0, 1, 0]]
    assert "5 labels have text. 3 of them have no training row" in describe_reading(data)

    flags = put(tmp_path, "text,y,z\nred,1,0\nblue,1,0\n", "d.csv")
    data = read_dataset(flags, flags, label_text=vocabulary, label_column="y,z")
    assert data.schema.label_names == ["y", "z", "a", "m", "x"]


def test_numbered_labels_are_extended_only_by_their_count(tmp_path):
    rows, names = put(tmp_path, "0,1 1:1\n"), put(tmp_path, "id,name\n0,A\n1,B\n2,C\n", "c.csv")
    with pytest.raises(TailwiseError, match=r"line 4.*from 0 to 1.*`label_count`"):
        read_dataset(rows, rows, label_text=names)
    assert read_dataset(rows, rows, label_text=names, label_count=3).schema.label_texts == [*"ABC"]


def test_the_decision_is_shown_with_samples_and_what_was_left_out(tmp_path):
    path = put(tmp_path, "id,text,Author,labels\nk1,red sky,Ann,a|b\nk2,sky,Bo,A|a\n")
    shown = describe_reading(read_dataset(path, path))
    for part in (
        "label_separator '|'",
        "left out: 'Author'",
        "k1: 'red sky' -> 'a', 'b'",
        "Rarest labels: 'b'",
        "count as different: 'A' and 'a'",
    ):
        assert part in shown


def test_every_file_that_reading_opens_is_listed(tmp_path):
    names = [
        "X.txt",
        "Y.txt",
        "a.arff",
        "any.xml",
        "trn.json",
        "lbl.json.gz",
        "p-scores.npy",
        "p-ids.npy",
    ]
    paths = [put(tmp_path, "", name) for name in names]
    options = {"label_xml": "x", "label_text": "t", "filter_pairs": "f", "label_base": 1}
    assert {path.name for path in files_read([*paths[::2], None], options)} == {*names, *"xtf"}
    assert files_read([], {"label_text": "names"}) == []
