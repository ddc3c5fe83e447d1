"""Files of every format version keep opening, with the content that they were written with."""

from pathlib import Path

import numpy as np
import pytest

from tailwise import load_model
from tailwise.base.assessment import training_rows
from tailwise.base.columns import Batch
from tailwise.data.dataset import Dataset
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.ranking.ranking import load_rankings
from tests.stored.write import widened
from tests.text.support import STAND_IN

HERE = Path(__file__).parent
each_version = pytest.mark.parametrize("version", sorted(p.name for p in HERE.glob("v[0-9]*")))


@pytest.mark.parametrize("name", sorted(str(p.relative_to(HERE)) for p in HERE.rglob("*.model")))
def test_a_model_gives_the_scores_that_it_gave(name, tmp_path, stand_in, monkeypatch):
    monkeypatch.chdir(STAND_IN)  # Where the models with an encoder look for it.
    path = HERE / name
    expected = np.load(path.with_name("expected.npz"))
    load_model(path).save(tmp_path / "again")
    for model in (load_model(path), load_model(tmp_path / "again")):
        found = model.decision_function(expected["X"])
        np.testing.assert_allclose(found, expected[path.stem], rtol=1e-3, atol=1e-4)


@each_version
def test_prepared_data(version):
    data, expected = Dataset.load(HERE / version / "dataset"), HERE / version / "expected.npz"
    np.testing.assert_array_equal(data.test.X.toarray(), np.load(expected)["X"])
    np.testing.assert_array_equal(data.test.Y.toarray(), np.load(expected)["Y"])
    assert data.train.Y.shape == (80, 12)


@each_version
def test_a_ranking(version):
    rankings, meta = load_rankings(HERE / version / "ranking")
    tail = rankings["tail"]
    assert (tail.labels.tolist(), tail.scores.tolist()) == ([[7, 2]], [[0.75, 0.5]])
    assert (tail.label_set.tolist(), tail.probabilities) == ([2, 5, 7], True)
    assert meta == {"title": "mine"}


@each_version
def test_hits(version):
    hits = HitsFile(HERE / version / "hits").read(HitsKey("br", "default", 0, "tail", 0.5))
    assert (hits.gains.tolist(), hits.best.tolist()) == ([[0, 2.5]], [[4, 2.5]])
    assert hits.true_counts.tolist() == [2]


def test_version_2_keeps_text_and_models_without_their_empty_columns():
    data = Dataset.load(HERE / "v2" / "dataset")
    assert (data.train.ids[3], data.train.texts[3]) == ("r3", "é 3")
    assert data.schema.label_texts[11] == "label 11"
    found = load_model(HERE / "v2" / "wide").top_k(widened(data.test.X)).labels
    np.testing.assert_array_equal(found, np.load(HERE / "v2" / "expected.npz")["wide"])


def test_version_3_keeps_a_calibration():
    expected = np.load(HERE / "v3" / "expected.npz")
    found = load_model(HERE / "v3" / "calibrated").top_k(expected["X"])
    assert found.probabilities
    np.testing.assert_allclose(found.scores, expected["calibrated"], atol=1e-4)


def test_version_4_keeps_dates_and_groups():
    train = Dataset.load(HERE / "v4" / "dataset").train
    assert (train.groups[5], train.dates[5]) == ("g2", np.datetime64("2020-01-06"))


def test_version_4_keeps_its_words_and_its_vocabulary():
    model = load_model(HERE / "v4" / "vocabulary")
    texts = "C#", "图书", "café", "reading room", "coffee house", "the"
    found = [[x.label for x in model.suggest(text, k=1)] for text in texts]
    assert found == [["cs"], ["library"], ["cafe"], ["library"], ["cafe"], []]
    assert model.schema_.deprecated_labels == {"old": ["cafe"]}
    assert model.schema_.broader_labels == {"cs": ["cpp"]}


def test_version_5_keeps_an_update_of_its_labels():
    model = load_model(HERE / "v5" / "updated")
    assert model.suggest("C#")[0][::2] == model.suggest("family")[0][::2] == ("cpp", "C family")
    assert model.suggest("zoo", labels="unseen")[0][::2] == ("zoo", "Zoo")
    assert {x.label for x in model.suggest("图书", k=9)} <= {"cpp", "cafe", "zoo"}


def test_version_5_keeps_its_training_rows_hashes_and_what_f1_needs():
    model, data = load_model(HERE / "v5" / "calibrated"), Dataset.load(HERE / "v5" / "dataset")
    assert training_rows(model, Batch.of(data.train)).all()
    assert 0 < model.threshold_for().threshold < 1
    hits = HitsFile(HERE / "v5" / "hits").read(HitsKey("br", "default", 0, "tail", 0.5))
    assert hits.terms("F1@2")[0].tolist() == [0.5]


@pytest.mark.parametrize("version", ["v3", "v4"])
def test_an_earlier_calibrated_model_keeps_its_thresholds_through_an_update(version, tmp_path):
    model = load_model(HERE / version / "calibrated")
    before = model.threshold_for(0.5)
    model.update_labels({str(label): f"name {label}" for label in range(1, 12)})
    model.save(tmp_path / "updated")
    again = load_model(tmp_path / "updated")
    assert again.threshold_for(0.5) == before
    assert 0 not in again.top_k(np.load(HERE / version / "expected.npz")["X"], 12).labels
