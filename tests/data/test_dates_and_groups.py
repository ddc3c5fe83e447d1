"""The columns that decide which rows are held out."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tailwise import read_dataset
from tailwise.data.read import read_like, read_training, read_truth
from tailwise.errors import TailwiseError
from tests.data.writers import put

ANIMALS = ["owl", "trout", "heron", "otter", "newt", "vole", "stoat", "wren", "pike", "toad"]


def dates(cells):
    frame = pd.DataFrame({"text": "some words", "labels": "a", "seen": cells})
    found = read_training(frame, date_column="seen")[0].dates
    assert found.dtype == "datetime64[s]"
    return found.astype(str).tolist()


def sightings():
    years = [2013, 2019, 2011, 2018, 2010, 2015, 2012, 2017, 2014, 2016]
    return pd.DataFrame(
        {"text": ANIMALS, "labels": "a", "Year": years, "site": [*"xxyyzzvv", "", ""]}
    )


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2020-03-04", "2020-03-04T00:00:00"),
        (" 2020/3/4 17:05 ", "2020-03-04T17:05:00"),
        ("2020-03-04T00:30:00.25+02:00", "2020-03-03T22:30:00"),
        ("2020-03-04T10:00:00Z", "2020-03-04T10:00:00"),
        ("20200304", "2020-03-04T00:00:00"),
        ("2020-03", "2020-03-01T00:00:00"),
        ("03/2020", "2020-03-01T00:00:00"),
        (1543, "1543-01-01T00:00:00"),
        (2020.0, "2020-01-01T00:00:00"),
        ("04.03.2020", "2020-03-04T00:00:00"),
        ("31.12.2020 08:15", "2020-12-31T08:15:00"),
        ("12/31/2020 8:15 PM", "2020-12-31T20:15:00"),
        ("05/05/2020", "2020-05-05T00:00:00"),
        ("3 March 2020", "2020-03-03T00:00:00"),
        ("Mar 4, 2020", "2020-03-04T00:00:00"),
        ("Wed, 04 Mar 2020 10:00:00 -0100", "2020-03-04T11:00:00"),
        (dt.date(2020, 3, 4), "2020-03-04T00:00:00"),
        (pd.Timestamp("2020-03-04 09:00", tz="Asia/Tokyo"), "2020-03-04T00:00:00"),
    ],
)
def test_dates_as_people_write_them(cell, expected):
    assert dates([cell]) == [expected]


def test_one_row_settles_the_order_of_day_and_month_for_all():
    assert dates(["01/02/2024", "13/02/2024"])[0].startswith("2024-02-01")
    assert dates(["01/02/2024", "02/13/2024"])[0].startswith("2024-01-02")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-01", "01/02/2024"], "unclear whether the day or the month"),
        (["13/02/2024", "02/13/2024"], "unclear whether the day or the month"),
        (["2024", None], "the date is missing"),
        *(
            (["2024", cell], "is not a date")
            for cell in ["3 March", "1/2/24", "today", "NaT", "45000", "2023-02-30", "2024-13-01"]
        ),
    ],
)
def test_a_doubtful_date_is_an_error_with_its_line(cells, message):
    with pytest.raises(TailwiseError, match=f"line 2: .*{message}"):
        dates(cells)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv"])
def test_dates_that_files_store_as_dates(tmp_path, name):
    when = pd.to_datetime(["2021-02-01 06:00", "1999-01-02 00:00"])
    frame = pd.DataFrame({"text": ANIMALS[:2], "labels": "a", "when": when})
    getattr(frame, f"to_{name[2:].replace('xlsx', 'excel')}")(tmp_path / name, index=False)
    assert np.array_equal(read_training(tmp_path / name, date_column="when")[0].dates, when)


def test_the_latest_rows_are_held_out():
    data = read_dataset(sightings(), date_column="year")
    assert list(data.test.texts) == ["trout", "otter"]
    assert data.train.dates.max() == np.datetime64("2017")
    assert data.schema.left_out == ["site"]


def test_groups_are_held_out_whole():
    for seed in range(10):
        data = read_dataset(sightings(), group_column="site", test_share=0.3, seed=seed)
        assert set(data.train.groups) & set(data.test.groups) <= {""}
        assert sorted([*data.train.groups, *data.test.groups]) == sorted(sightings().site)


def test_a_given_test_file_stays_whole_and_needs_neither_column():
    options = {"date_column": "year", "group_column": "site"}
    for test in (sightings()[["text", "labels"]], sightings().assign(Year="unknown")):
        data = read_dataset(sightings(), test, **options)
        assert list(data.test.texts) == ANIMALS
        assert len(data.train.dates) == len(data.train.groups) == 10
        assert len(read_truth(sightings(), test, **options).test) == 10


def test_they_are_never_features_text_or_labels():
    frame = pd.DataFrame({"year": [2001, 2002], "size": [0.5, 2], "title": ["p", "q"]})
    frame = frame.assign(category=["x", "y"], tags=["a", "b"])
    rows, schema = read_training(
        frame.drop(columns="title"), date_column="year", group_column="category"
    )
    assert (schema.feature_names, schema.label_names) == (["size"], ["a", "b"])
    assert (read_like(frame.drop(columns="title"), schema, 1, 2).X != rows.X).nnz == 0
    with pytest.raises(TailwiseError, match="cannot be text or labels too"):
        read_training(frame, label_column="tags", group_column="tags")


def test_they_may_be_nested_or_in_the_file_of_labels(tmp_path):
    texts = put(tmp_path, "id,text\na,owl\nb,trout\n", "a.csv")
    labels = put(tmp_path, "id,tag,meta\nb,x,\"{'y': 2002, 'g': 7}\"\na,y,{'y': 2001}\n", "b.csv")
    rows, _ = read_training(texts, labels, date_column="meta.y", group_column="meta.g")
    assert (rows.dates.astype("M8[Y]").astype(str).tolist(), list(rows.groups)) == (
        ["2001", "2002"],
        ["", "7"],
    )


@pytest.mark.parametrize("option", ["date_column", "group_column", "where"])
@pytest.mark.parametrize("text", ["0 0:1\n1 1:1\n", "__label__a owl\n", "text,labels\nowl,a\n"])
def test_an_option_that_cannot_apply_is_an_error(tmp_path, option, text):
    for read in (read_dataset, read_training):
        with pytest.raises(TailwiseError, match=f"`{option}` is 'year', but there is no such"):
            read(put(tmp_path, text), **{option: "year"})
