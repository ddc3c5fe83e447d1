"""CSV, TSV and JSON Lines of raw text and label names."""

import csv
import random

import openpyxl
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from tailwise.data.read import read_dataset, read_like, read_training
from tailwise.errors import TailwiseError
from tests.data.writers import dense, label_lists, put

CSV = 'text,labels\n"Red, red café",a|b c\nblue sky,\nRed sky,b c\n'
WORDS = ["blue", "café", "red", "sky"]
X, Y = [[0, 1, 2, 0], [1, 0, 0, 1], [0, 0, 1, 1]], [[1, 1], [0, 0], [0, 1]]
JSONL = (
    '{"text": "Red, red caf\\u00e9", "labels": ["a", "b c"]}\n'
    '{"text": "blue sky"}\n{"Labels": "b c", "Text": "Red sky"}\n'
)
SAME_TABLE = {
    "clean": CSV,
    "windows": CSV.replace("\n", "\r\n"),
    "utf-8 mark": CSV.encode("utf-8-sig"),
    "unicode text": CSV.replace(",", "\t").encode("utf-16"),
    "semicolons": CSV.replace(",", ";"),
    "sep line": "sep=^\n" + CSV.replace(",", "^"),
    "decomposed": CSV.replace("é", "e\u0301"),
    "capitals": CSV.replace("text,labels", " Text , LABELS"),
    "title": "Labels\nExported today, by me\n,\n" + CSV,
    "comments": "# text and labels\n" + CSV.replace("\nblue", "\n# a note, long, too\nblue"),
    "code fence": f"```csv\n{CSV}```\n",
    "blank rows": CSV.replace("\n", "\n\n,\n  \n"),
    "empty columns": CSV.replace("\n", ",,\n"),
    "padding": CSV.replace('",a|b c', '" , a | b c ').replace("\n", "  \n"),
    "line break in a cell": CSV.replace(", ", "\n"),
    "joined files": CSV.replace("\nblue", "\ntext,labels\nblue"),
    "other names": "id,Tags,Abstract\n1,a;b c,red red café\n2,,blue sky\n3,b c,red sky\n",
    "unknown text name": ",stuff,labels\n1,red red café,a|b c\n2,blue sky,\n3,red sky,b c\n",
    "printed lists": "text,labels\nred red café,\"['a', 'b c']\"\nblue sky,[]\nred sky,['b c']\n",
    "a column per label": "id,text,a,b c\n1,red red café,1,1\n2,blue sky,0,0\n3,red sky,0,1\n",
    "unquoted tsv": 'text\tlabels\n"red red café\ta|b c\nblue sky"\t\n"red" sky\tb c\n',
    "json lines": JSONL,
    "json array": "[\n" + JSONL.replace("}\n{", "},\n{\n") + "]",
    "json with notes": "My export\n" + JSONL.replace("\n", "\r\n\r\n# note\r\n"),
}


@pytest.mark.parametrize("content", ["", "\n\n"])
def test_an_empty_file_is_called_empty(tmp_path, content):
    (file := tmp_path / "rows.csv").write_text(content)
    with pytest.raises(TailwiseError, match="it holds no rows"):
        read_training(file)


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_title_above_a_table_without_a_header(tmp_path, delimiter):
    file = tmp_path / "rows.csv"
    file.write_text("My rows\n\nred sky,a\nblue sky,b\n".replace(",", delimiter))
    rows, schema = read_training(file, text_column="1", label_column="2")
    assert (list(rows.texts), schema.label_names) == (["red sky", "blue sky"], ["a", "b"])


def names(tmp_path, cells, **options):
    text = "text\tlabels\n" + "".join(f"word\t{cell}\n" for cell in cells)
    return read_training(put(tmp_path, text), **options)[1].label_names


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_variants_read_like_the_clean_file(tmp_path, variant):
    rows, schema = read_training(put(tmp_path, SAME_TABLE[variant]))
    assert (dense(rows.X), dense(rows.Y)) == (X, Y)
    assert (schema.feature_names, schema.label_names, schema.text) == (WORDS, ["a", "b c"], True)


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_any_variant_may_follow_the_clean_file(tmp_path, variant):
    test = read_dataset(put(tmp_path, CSV, "a"), put(tmp_path, SAME_TABLE[variant])).test
    assert (dense(test.X), dense(test.Y)) == (X, Y)


def test_words_are_counted_as_scikit_learn_counts_them(tmp_path):
    texts = ["It's a dog-eat-DOG world", "über_all 42 x Über", "the world of 42 dogs"]
    path = put(tmp_path, "text,labels\n" + "".join(f"{text},a\n" for text in texts))
    for least in (1, 2):
        peer = CountVectorizer(min_df=least, token_pattern=r"\w+")
        rows, schema = read_training(path, min_word_rows=least)
        assert dense(rows.X) == dense(peer.fit_transform(texts))
        assert schema.feature_names == list(peer.get_feature_names_out())


def test_the_vocabulary_and_label_order_come_from_training_rows_only(tmp_path):
    data = read_dataset(put(tmp_path, CSV, "a"), put(tmp_path, "labels,text\nA|a,green sky\n"))
    assert (data.schema.feature_names, data.schema.label_names) == (WORDS, ["a", "b c", "A"])
    assert (dense(data.test.X), dense(data.test.Y)) == ([[0, 0, 0, 1]], [[1, 0, 1]])
    split = read_dataset(put(tmp_path, "text,labels\n" + "".join(f"w{n},a\n" for n in range(10))))
    assert (split.train.X.shape, split.test.X.nnz) == ((8, 8), 0)


@pytest.mark.parametrize(
    "text", ["text\nred red, review\n#sky\n\n", '{"text": "red red"}\n{"text": "sky"}']
)
def test_later_rows_need_no_labels(tmp_path, text):
    rows = read_like(put(tmp_path, text, "b"), read_training(put(tmp_path, CSV))[1], 4, 2)
    assert (dense(rows.X), rows.Y.nnz) == ([[0, 0, 2, 0], [0, 0, 0, 1]], 0)


def test_a_column_per_label_keeps_its_order_and_goes_by_name(tmp_path):
    train = put(tmp_path, "text,z,a,m\nred,1.0,TRUE,0\n", "a")
    data = read_dataset(train, put(tmp_path, "M,A,Z,Text\n1,,0,red\n"))
    assert (data.schema.label_names, dense(data.test.Y)) == (["z", "a", "m"], [[0, 0, 1]])


def test_named_columns_are_remembered_for_later_files(tmp_path):
    train = put(tmp_path, "Head,Rest,About,text\nred,sky,a,no\n")
    _, schema = read_training(train, text_column=["Head", "rest"], label_column="About")
    assert dense(read_like(put(tmp_path, "rest;head\nred;red\n"), schema, 2, 1).X) == [[2, 0]]
    with pytest.raises(TailwiseError, match="no column 'rest'"):
        read_like(put(tmp_path, "head,text\nred,red\n"), schema, 2, 1)


def test_later_rows_may_be_bare_lines_of_text(tmp_path):
    _, schema = read_training(put(tmp_path, CSV))
    path = put(tmp_path, "red, red\nsky\n")
    rows = read_like(path, schema, 4, 2, text_column=1, delimiter="tab")
    assert dense(rows.X) == [[0, 0, 2, 0], [0, 0, 0, 1]]


def test_columns_of_a_file_without_a_header_go_by_number(tmp_path):
    path = put(tmp_path, "a\tred sky\nb\tred\n")
    with pytest.raises(TailwiseError, match="a number from 1"):
        read_training(path)
    rows, schema = read_training(path, text_column=2, label_column=1)
    assert dense(rows.X) == dense(read_like(path, schema, 2, 2).X) == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a,b", "c"], ["a", "b", "c"]),
        (["a, b", "b"], ["a", "b"]),
        (["a;b c", "d"], ["a", "b c", "d"]),
        (["Food, drink|x", "x"], ["Food, drink", "x"]),
        (["New York", "Rome"], ["New York", "Rome"]),
        (["10 2", "3.0"], ["2", "3", "10"]),
        (["['a' 'b,c']", "[draft]"], ["[draft]", "a", "b,c"]),
        (["=1+1|<script>", "a_b & c|NA|007"], ["007", "<script>", "=1+1", "NA", "a_b & c"]),
    ],
)
def test_a_clear_label_separator_is_detected(tmp_path, cells, expected):
    assert names(tmp_path, cells) == expected


@pytest.mark.parametrize(
    "cells", [["deep sea", "deep space"], ["Lyon, France", "Nice, France"], ["a,b", "a|b"]]
)
def test_an_unclear_label_separator_must_be_named(tmp_path, cells):
    with pytest.raises(TailwiseError, match=r"line 2: .*`label_separator`"):
        names(tmp_path, cells)
    assert names(tmp_path, cells, label_separator="none") == cells


def test_a_later_files_labels_are_parted_into_known_names(tmp_path):
    train = put(tmp_path, '{"text": "xx", "labels": ["a, b", "c"]}', "a")
    for cell, expected in [('"a, b"', [[1, 0]]), ('"c;a, b"', [[1, 1]])]:
        assert (
            dense(read_dataset(train, put(tmp_path, f"text,labels\nxx,{cell}")).test.Y) == expected
        )


@pytest.mark.parametrize("encoding", ["macintosh", "Latin-1", "UTF8", "utf-16-le"])
def test_an_encoding_may_have_any_of_its_names(tmp_path, encoding):
    assert (
        read_training(put(tmp_path, CSV.encode(encoding)), encoding=encoding)[1].feature_names
        == WORDS
    )


def test_other_encodings_must_be_named(tmp_path):
    path = put(tmp_path, "text,labels\nпривет,мир\n".encode("cp1251"))
    with pytest.raises(TailwiseError, match=r"line 2: .*`encoding`"):
        read_training(path)
    _, schema = read_training(path, encoding="cp1251")
    for later in (path, put(tmp_path, "text\nпривет\n", "b")):
        assert dense(read_like(later, schema, 1, 1).X) == [[1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV + "one, two,a\n", "line 5: the row has 3 cells"),
        (CSV + "Total: 3\n", "line 5: the row has 1 cells"),
        (CSV + '"open,a\nnext,b\n', "line 5: a quote is not closed"),
        (CSV + '"open,a\n"next",b\n', "line 5: a quote is not closed"),
        ("text,labels\n1,red,a\n2,sky,b\n", "line 2: the row has 3 cells"),
        (CSV + "red\0sky,a\n", "line 5: a zero byte"),
        ("text,labels,text\nred,a,sky\n", "two columns are named 'text'"),
        (CSV.encode() + b"caf\xc3,a\n", "line 5: .*not UTF-8.*`encoding`.*cp1252"),
        ("text,about\nred,a\n", "`label_column` to one or more of 'text', 'about'"),
        ("title,body,labels\nred,sky,a\n", "both 'body' and 'title'.*`text_column`"),
        ("text,Text,labels\nred,sky,a\n", "two columns are named 'text'"),
        ("f1,f2,labels\n1,red,a\n", "no column of text"),
        ("text,labels\n", "no rows"),
        ("text,labels\n,a\n", "no words"),
        (CSV + "Total,3\n", "line 5: .*totals"),
        (CSV.replace("labels\n", "labels\n-,-\n"), "line 2: .*units"),
        (CSV + "grey,NA\n", "line 5: 'NA' may mean that the row has no labels"),
        (
            "text,a,b\nred,1,0\nsky,0,1\nsea,1,2\n",
            "line 4: the columns are mostly 0 and 1, but 'b'",
        ),
        (JSONL + '{"text": "cut', "line 4: this is not valid JSON"),
        (JSONL + '{"labels": []}', "line 4: 'text' is missing"),
        (JSONL + '{"text": "", "labels": [{}]}', "line 4: .*not a label's name"),
        (JSONL + '{"text": "", "labels": "\\ud800"}', "line 4: .*not a label's name"),
        (JSONL + "[1]", "line 4: each row must be one JSON object"),
        pytest.param(JSONL + '{"a":' * 5000, "line 4: .*too deep", id="deep"),
        ("[" + JSONL, "cut short"),
    ],
)
def test_faults_are_refused_with_their_place(tmp_path, text, message):
    with pytest.raises(TailwiseError, match=message):
        read_training(put(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Grüße", "cp1252"), ("天气", "gbk"), ("café", "mac-roman"), ("café", "cp850")],
)
def test_no_encoding_is_guessed(tmp_path, text, encoding):
    path = put(tmp_path, f"text,labels\nplain,a\n{text},a\n".encode(encoding))
    with pytest.raises(TailwiseError, match=r"line 3: .*`encoding`.*cp1252"):
        read_training(path)
    assert read_training(path, encoding=encoding)[0].texts[1] == text


@pytest.mark.parametrize("odd_one", range(3))
def test_utf8_stays_utf8_beside_a_file_that_needs_an_encoding(tmp_path, odd_one):
    texts = ["text,labels\nсова,a\n", "text,labels\nсова,a\n", "id,name\na,птица\n"]
    train, test, names = (
        put(tmp_path, text.encode("cp1251" if at == odd_one else "utf-8"), f"{at}.csv")
        for at, text in enumerate(texts)
    )
    data = read_dataset(train, test, label_text=names, encoding="cp1251")
    assert (data.train.texts[0], data.test.texts[0]) == ("сова", "сова")
    assert data.schema.label_texts == ["птица"]


def test_cells_stay_as_they_are_written(tmp_path):
    text = "id,text,labels\n007,NA,1e3\n1.0,null,2020-01-02\n9007199254740993,nan,TRUE\n"
    rows, schema = read_training(put(tmp_path, text))
    assert list(rows.ids) == ["007", "1.0", "9007199254740993"]
    assert list(rows.texts) == ["NA", "null", "nan"]
    assert label_lists(rows, schema) == [["1e3"], ["2020-01-02"], ["TRUE"]]


def test_whole_ids_beside_a_gap_stay_whole(tmp_path):
    ids = pd.array([2**53 + 1, None], "Int64")
    frame = pd.DataFrame({"id": ids, "text": "red", "labels": "a"})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.jsonl"):
        assert list(read_training(source)[0].ids) == [str(2**53 + 1), ""]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_any_cells_survive_csv_and_errors_name_their_line(tmp_path, delimiter, quoting):
    rng, path = random.Random(0), tmp_path / "a.csv"
    for _ in range(30):
        texts = ["ww" + "".join(rng.choices('"",;\t\n #\\é', k=6)) + "w" for _ in range(4)]
        with path.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
            writer.writerows([("text", "labels"), *((text, "a") for text in texts)])
        assert list(read_training(path)[0].texts) == texts
        line = path.read_bytes().count(b"\n") + 1
        path.write_bytes(path.read_bytes() + b"short\n")
        with pytest.raises(TailwiseError, match=f"line {line}: the row has 1 cells"):
            read_training(path)


def test_a_workbooks_escapes_and_errors(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "labels"], ["red_x000D_\nsky", "a_x000D_\nb"], ["sea", "a_x000D_"]):
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    rows, schema = read_training(path)
    assert (list(rows.texts), schema.label_names) == (["red\nsky", "sea"], ["a", "b"])
    for row, message in [(["sun", "#REF!"], "may mean"), (["sun", "a", "b"], "beyond the header")]:
        book.active.delete_rows(4)
        book.active.append(row)
        book.save(path)
        with pytest.raises(TailwiseError, match=f"line 4: .*{message}"):
            read_training(path)


@pytest.mark.parametrize("spellings", [("<{}>", "{}"), ("{}", "<{}>")])
def test_a_uri_is_one_label_with_or_without_brackets(tmp_path, spellings):
    uris = ["http://x.org/owl", "urn:bird:wren"]
    train, test = (pd.DataFrame({"text": "red", "labels": map(x.format, uris)}) for x in spellings)
    data = read_dataset(train, test)
    assert data.schema.label_names == list(train.labels)
    assert dense(data.test.Y) == dense(read_like(test, data.schema, 1, 2).Y) == [[1, 0], [0, 1]]
    assert read_training(pd.concat([train, test]))[1].label_names == uris
