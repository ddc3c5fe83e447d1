"""LF-AmazonTitles-131K, on a synthetic look-alike of its files."""

import gzip
from dataclasses import replace

import pytest

from tailwise import TailwiseError, load_dataset
from tailwise.data.catalogue import CATALOGUE
from tailwise.utils.files import sha256
from tests.data.look_alikes import product_files, products_archive

NAME, ARCHIVE = "lf-amazontitles-131k", "LF-Amazon-131K.raw.zip"
TITLES = [f"Thing {number}" for number in range(12)]
FILES = product_files(
    [("Red  owl\n", [10, 2]), ("Red bat", [2]), ("", [0]), ("Green bat", [3])],
    [("", []), ("Red ant", [1, 10]), ("Green owl", [3])],
    TITLES,
    [(1, 10), (2, 11)],
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    shape = {"training rows": 4, "test rows": 3, "labels": 12}
    monkeypatch.setitem(CATALOGUE, NAME, replace(CATALOGUE[NAME], shape=shape, files={}))
    (tmp_path / NAME).mkdir()

    def read(files):
        for name, content in files.items():
            (tmp_path / NAME / name).write_bytes(content)
        return load_dataset(NAME, mirror=tmp_path, folder=tmp_path / "downloads")

    return read


def test_rows_and_labels_keep_their_places_and_the_pairs_are_left_out(read):
    data = read(FILES)
    assert list(data.train.ids) == ["A999", "A998", "A997", "A996"]
    assert list(data.train.texts) == ["Red owl", "Red bat", "", "Green bat"]
    assert (data.schema.feature_names, data.schema.label_texts) == (["bat", "red"], TITLES)
    assert data.train.Y.tolil().rows.tolist() == [[2, 10], [2], [0], [3]]
    assert data.test.Y.tolil().rows.tolist() == [[], [1], [3]]
    assert data.filtered.tolil().rows.tolist() == [[], [10], [11]]


def test_the_archive_gives_the_same_bytes_as_its_files(read, tmp_path):
    read({ARCHIVE: products_archive(FILES)}).save(tmp_path / "packed")
    read(FILES).save(tmp_path / "loose")
    assert sha256(tmp_path / "packed") == sha256(tmp_path / "loose")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({ARCHIVE: products_archive(FILES)[:-30]}, "cut short"),
        ({ARCHIVE: products_archive(dict(list(FILES.items())[:3]))}, "not hold filter_labels_test"),
        (FILES | {"tst.json.gz": FILES["tst.json.gz"][:-9]}, "tst.json.gz is cut short"),
        (FILES | {"lbl.json.gz": gzip.compress(b'{"uid": "a"}')}, "line 1 of lbl.json.gz"),
        (FILES | {"trn.json.gz": gzip.compress(b"")}, "trn.json.gz is empty"),
        (product_files([("a", [0]), ("b", [12])], [], TITLES, [(0, 0)]), "line 2 of trn.*0 to 11"),
        (FILES | {"filter_labels_test.txt": b"3 0"}, r"filter_labels_test\.txt.*from 0 to 2"),
    ],
    ids=["cut", "no pairs", "cut rows", "no title", "no rows", "no such label", "no such row"],
)
def test_bad_files_are_named(read, files, cause):
    with pytest.raises(TailwiseError, match=cause):
        read(files)
