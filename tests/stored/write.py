"""Write one small file of each kind in today's formats: `python -m tests.stored.write FOLDER`.

Run it once for each new format version, into a new folder here. Never rewrite an old folder: its
files stand for those that users have on their disks.
"""

import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from tailwise import read_dataset
from tailwise.base.registry import method_class
from tailwise.metrics.hits_file import HitsKey, write_hits
from tailwise.metrics.rowwise import RowHits
from tailwise.ranking import Ranking
from tailwise.ranking.ranking import save_rankings
from tests.methods.cases import CASES
from tests.support import named_data, toy_data
from tests.text.support import STAND_IN

SMALL = {
    "coh": {"bits": 8},
    "dual_encoder": {"dimensions": 64, "encoders": 1, "learning_rate": 0.1},
    "fastxml": {"trees": 2},
    "pfastrexml": {"trees": 2},
    "pooled": {"networks": 1},
    "reranker": {"trees": 5},
    "sleec": {"learners": 2, "rank": 4},
}


def with_text(data):
    rows = range(len(data.train))
    train = replace(data.train, ids=[f"r{x}" for x in rows], texts=[f"é {x}" for x in rows])
    dates = np.datetime64("2020-01-01", "s") + np.arange(len(rows)) * 86_400
    train = replace(train, groups=[f"g{x // 2}" for x in rows], dates=dates)
    schema = replace(data.schema, label_texts=[f"label {x}" for x in range(12)])
    return replace(data, train=train, schema=schema)


def widened(matrix):
    """With so many empty columns that a model leaves them out."""
    parts = matrix.data, matrix.indices * 1000, matrix.indptr
    return sparse.csr_array(parts, (matrix.shape[0], 30_000))


def write_with_text(folder):
    """Models that read label text. Each that can has a label that was added after its fit."""
    folder.mkdir()
    data, scores = named_data(rows=40, features=24, labels=12), {}
    texts = data.test.texts[:8]
    sys.path.insert(0, str(STAND_IN))
    for case in (case for case in CASES if case.text):
        settings = SMALL.get(case.name, {}) | ({"encoder": "./encoder"} if case.encoder else {})
        with chdir(STAND_IN):  # So that a model names no folder of this checkout.
            model = case.fit_data(data, **settings)
            if model.takes_new_labels:
                model.add_labels({"new": ("w3", "w9 w20")})
            model.save(folder / f"{case}.model")
            scores[str(case)] = model.decision_function(texts)
    np.savez_compressed(folder / "expected.npz", X=texts, **scores)


def write_with_vocabulary(path):
    """A model of raw text in several scripts, whose vocabulary has a synonym and an old label; and
    the same after an update of its labels."""
    texts = ["the C++ code", "the C# code", "the 图书馆", "the caf&eacute;"]
    rows = pd.DataFrame({"text": texts, "labels": ["cpp", "cs", "library", "old"]})
    vocabulary = pd.DataFrame(
        {
            "id": ["cpp", "cs", "library", "cafe", "old"],
            "name": ["C++", "C#", "Library", "Café", "Coffee house"],
            "synonyms": ["", "", "Reading room", "", ""],
            "broader": ["", "cpp", "", "", ""],
            "replaced_by": ["", "", "", "", "cafe"],
        }
    )
    model = method_class("blend")().fit(read_dataset(rows, rows, label_text=vocabulary))
    model.save(path)
    release = {"cpp": {"name": "C family"}, "cs": {"replaced_by": "cpp"}, "zoo": {"name": "Zoo"}}
    model.update_labels(release | {"cafe": {"name": "Café"}}).save(path.with_name("updated"))


def write(folder):
    folder.mkdir()
    data, scores = toy_data(rows=80, features=24, labels=12), {}
    with_text(data).save(folder / "dataset")
    wide = method_class("br")().fit(widened(data.train.X), widened(data.train.Y))
    wide.save(folder / "wide")
    scores["wide"] = wide.top_k(widened(data.test.X)).labels
    calibrated = method_class("br")().fit(data.train.X, data.train.Y, calibrate=True)
    calibrated.save(folder / "calibrated")
    scores["calibrated"] = calibrated.top_k(data.test.X).scores
    for case in (case for case in CASES if not case.text):
        model = case.fit_data(data, **SMALL.get(case.name, {}))
        model.save(folder / f"{case}.model")
        scores[str(case)] = model.decision_function(data.test.X)
    write_with_text(folder.resolve() / "text")
    write_with_vocabulary(folder / "vocabulary")
    features = {"X": data.test.X.toarray(), "Y": data.test.Y.toarray()}
    np.savez_compressed(folder / "expected.npz", **features, **scores)

    ranking = Ranking(np.int32([[7, 2]]), np.float32([[0.75, 0.5]]), np.int32([2, 5, 7]), True)
    save_rankings(folder / "ranking", {"tail": ranking}, {"title": "mine"})
    with write_hits(folder / "hits", train_rows=9, test_rows=1) as hits:
        row = RowHits(np.array([[0, 2.5]]), np.array([[4, 2.5]]), np.array([2]), np.array([2]))
        hits.add(HitsKey("br", "default", 0, "tail", 0.5), row)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
