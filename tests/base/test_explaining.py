"""Explanations are true to the scores, or say that they are evidence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import tailwise
from tailwise import TailwiseError
from tests.methods.cases import each_case
from tests.methods.pooled_support import features_of, set_query
from tests.stored.write import SMALL
from tests.support import named_data, toy_data

CANNOT = {"coh", "dual_encoder", "fastxml", "pfastrexml", "reranker", "sleec", "tail"}
TRAIN = pd.DataFrame(
    {
        "id": ["é1", "b", "c", "d"],
        "text": ["green apple", "red apple", "fast car", "red car"],
        "labels": [["green fruit"], ["green fruit"], ["car"], ["car"]],
    }
)


def on_four_rows(model):
    data = tailwise.read_dataset(TRAIN, TRAIN, label_text="names")
    return model.set_params(features=model.features or "unit").fit(data)


def assert_adds_up(model, rows, link=float, **request):
    scores, found = model.decision_function(rows), model.explain(rows, reasons=2, **request)
    assert sum(map(len, found)) > len(found) / 2
    for of_row, explained in zip(scores, found, strict=True):
        for each in explained:
            own = of_row[model.columns_.with_keys([each.label])[0]]
            assert sum(reason.value for reason in each.reasons) == pytest.approx(each.total)
            assert link(each.total) == pytest.approx(own, rel=1e-4, abs=1e-5)


@each_case
def test_reasons_add_up_to_the_score_or_say_that_they_do_not(case, tmp_path):
    data = case.data(rows=100)
    case.fit_data(data, **SMALL.get(case.name, {})).save(tmp_path / "m")
    model, rows = tailwise.load_model(tmp_path / "m"), case.rows(data.test.X[:6])
    if case.name in CANNOT:
        with pytest.raises(TailwiseError, match=f"{model.title} cannot explain .* br, centroid"):
            model.explain(rows)
    elif case.name == "pooled":
        found = [each for row in model.explain(rows, 31) for each in row]
        assert all(
            each.total is None and "does not sum to the score" in str(each) for each in found
        )
        assert found[0].reasons
    else:
        assert_adds_up(model, rows, k=3)
        assert_adds_up(model, case.rows(data.test.X[:2]), k=31)


@pytest.mark.parametrize(
    ("model", "link"),
    [
        (tailwise.BR(loss="logistic", features="tfidf"), expit),
        (tailwise.Centroid(features="raw"), float),
        (tailwise.KNN(neighbours=7, count_power=[0.5, 1]), float),
        (tailwise.Ridge(count_power=0.5), float),
    ],
)
def test_other_settings_and_mostly_empty_columns(model, link):
    def spread(matrix):
        parts = matrix.data, matrix.indices * 400 + 1, matrix.indptr
        return sparse.csr_array(parts, (matrix.shape[0], matrix.shape[1] * 400))

    data = toy_data()
    model.fit(spread(data.train.X), spread(data.train.Y))
    assert model.columns_.features is not None and model.columns_.labels is not None
    assert_adds_up(model, rows := spread(data.test.X[:4]), link)
    words = [x.what for x in model.explain(rows)[0][0].reasons if x.kind == "word"]
    assert set(map(int, words)) <= set(rows[[0]].indices)


@pytest.mark.parametrize("method", [tailwise.BR, tailwise.Ridge])
def test_a_word_gives_what_the_score_loses_without_it(method):
    model = on_four_rows(method(features="raw"))
    (found,) = model.explain("green apple car", k=1)
    words = {x.what: x.value for x in found.reasons if x.kind == "word"}
    assert set(words) == {"green", "apple", "car"}
    for word, value in words.items():
        (without,) = model.suggest("green apple car".replace(word, ""), labels=[found.label])
        assert found.score - without.score == pytest.approx(value, abs=1e-5)


def test_centroid_by_hand():
    # The centroid is (1, 1, 2) / √6 over green, red and apple, and the row (1, 0, 1) / √2.
    (found,) = on_four_rows(tailwise.Centroid()).explain("green apple", k=1, reasons=1)
    apple, rest = pytest.approx(2 / 12**0.5), pytest.approx(1 / 12**0.5)
    assert found.reasons == [("word", "apple", apple), ("rest", "1 more", rest)]
    assert str(found).endswith("add up to 0.87:\n  +0.58 word apple\n  +0.29 rest 1 more")


def test_neighbours_by_hand_with_their_ids_after_saving(tmp_path):
    on_four_rows(tailwise.KNN(sharpness=1)).save(tmp_path / "m")
    fruit, car = tailwise.load_model(tmp_path / "m").explain("red apple")
    assert fruit.reasons == [("neighbour", "b", 0.5), ("neighbour", "é1", pytest.approx(0.25))]
    assert car.reasons == [("neighbour", "d", pytest.approx(0.25))]


@pytest.mark.parametrize("terms", ["words", "letters"])
def test_bm25_names_the_words_that_match(terms):
    model = on_four_rows(tailwise.BM25(terms=terms))
    (found,) = model.explain("A Green box of fruits, green")
    assert {x.what for x in found.reasons} == (
        {"green"} if terms == "words" else {"green", "fruits"}
    )
    assert found.total == pytest.approx(found.score)


def test_pooleds_evidence_is_what_its_combiner_is_given():
    data = named_data(rows=100)
    model = tailwise.Pooled(networks=1).fit(data.train, data.train.Y, schema=data.schema)
    rows, index = data.test.take(np.arange(4)), model.prepared[0]
    X = model.columns_.for_training(rows).X
    for row, found in enumerate(model.explain(rows, 2, reasons=200)):
        for each in found:
            label = int(each.label)
            of = {
                x: {r.what: r.value for r in each.reasons if r.kind == x}
                for x in ("word", "neighbour", "name")
            }
            given = features_of(set_query(index, X[[row]]), [label])
            assert sum(of["word"].values()) == pytest.approx(
                given["geometry/centroid"][0], abs=1e-5
            )
            nearest = [*given["geometry/second nearest"], *given["geometry/nearest"]]
            assert sorted([0, 0, *of["neighbour"].values()])[-2:] == pytest.approx(nearest)
            numbers = [int(what.removeprefix("row ")) for what in of["neighbour"]]
            assert data.train.Y.toarray()[numbers, label].all()
            assert set(of["name"]) == set(each.name.split()) & set(rows.texts[row].split())
    (new,) = model.add_labels({"z": "zebra"}).explain("a zebra", labels=["z"])
    assert new.reasons == [("name", "zebra", 1)]


def test_a_calibrated_model_explains_its_own_score_beside_the_probability():
    data = named_data()
    model = tailwise.BR().fit(data.train, data.train.Y, schema=data.schema, calibrate=True)
    texts = [*data.test.texts[:70], "", "unknown"]
    found = [[each[:3] for each in row] for row in model.explain(texts, 3, threshold=0.2)]
    assert found == model.suggest(texts, 3, threshold=0.2)
    assert_adds_up(model, replace(data.test.take(np.arange(5)), texts=None))


def test_a_files_texts_can_be_explained_and_so_can_none():
    model, texts = on_four_rows(tailwise.BR()), tailwise.read_dataset(TRAIN, TRAIN).test.texts
    assert model.explain(texts) == model.explain(list(texts))
    assert model.explain([]) == []


def test_selected_features_are_not_called_by_the_words_that_had_their_places():
    data = named_data()
    X = data.train.X[:, 60:]
    model = tailwise.Centroid().fit(X, data.train.Y, schema=data.schema)
    reasons = [reason for each in model.explain(X[:20])[0] for reason in each.reasons]
    named = {reason.what for reason in reasons if reason.kind == "word"}
    assert named and named <= {str(feature) for feature in X[[0]].indices}


@pytest.mark.parametrize("method", [tailwise.BM25, tailwise.Pooled])
def test_selected_features_are_not_matched_with_names(method):
    data = named_data()
    with pytest.raises(TailwiseError, match="60 features are not the schema's 120 words"):
        method().fit(data.train.X[:, 60:], data.train.Y, schema=data.schema)
