import json
import subprocess
import sys
import zipfile
from dataclasses import asdict, replace

import numpy as np
import pytest

from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.read import read_dataset
from tailwise.errors import TailwiseError


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("id,text,labels\na7,Grüne Äpfel,fruit\nb8,,sky\nc9,blue sky,sky\n", "utf-8")
    return read_dataset(path, path)


def test_ids_and_texts_follow_their_rows(data):
    for rows in (np.array([2, 0]), [2, 0]):
        taken = data.train.take(rows)
        assert list(taken.ids) == ["c9", "a7"]
        assert list(taken.texts) == ["blue sky", "Grüne Äpfel"]
    assert data.train.take(np.array([False, True, True])).texts[-1] == "blue sky"
    with pytest.raises(TailwiseError, match="3 rows but 1 texts"):
        Rows(data.train.X, data.train.Y, texts=["one"])


def test_text_is_stored_as_arrays(data, tmp_path):
    schema = replace(data.schema, label_texts=["Obst", ""], label_descriptions=["", "Himmel"])
    replace(data, schema=schema, filtered=data.test.Y).save(tmp_path / "stored")
    back = Dataset.load(tmp_path / "stored")
    assert list(back.test.texts) == ["Grüne Äpfel", "", "blue sky"]
    assert list(back.train.ids) == ["a7", "b8", "c9"]
    assert Schema(**json.loads(json.dumps(asdict(back.schema)))) == schema
    assert back.filtered.toarray().tolist() == [[1, 0], [0, 1], [0, 1]]
    assert b"Obst" not in zipfile.ZipFile(tmp_path / "stored").read("manifest.json")


def test_sources_import_nothing_heavy():
    code = "import sys, tailwise.data.sources; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
