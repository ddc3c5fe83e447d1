from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import LinearSVC

from tailwise import Pooled, load_model
from tailwise.base.label_text import term_weighting
from tailwise.base.shards import StoredParts
from tailwise.data.dataset import as_labels
from tailwise.methods.pooled import cross_fitting
from tailwise.methods.pooled.index import N_INDEX_PARTS, shuffled
from tests.methods.pooled_support import features_of
from tests.methods.test_pooled_text import read, unit, with_index
from tests.support import named_data

DATA = named_data(rows=90, features=40, labels=12)
ROWS, SEEN = shuffled(DATA.train), np.flatnonzero(DATA.train.label_counts > 1)


def described(model, own, text=None):
    text = ROWS.texts[own] if text is None else text
    return features_of(read(model.prepared, ROWS.X[[own]], text, own), SEEN)


def stored(model):
    """The terms of the rows, of the labels and of a new row; and the parts of the models."""
    of_terms, *parts = model.parts_["index"][N_INDEX_PARTS + 2 :]
    texts = ROWS.texts, model.columns_.texts.sentences, DATA.test.texts[:1]
    return [term_weighting(model, of_terms).matrix(each).toarray() for each in texts], parts


def test_the_cosines_match_their_dense_formula():
    model = with_index(DATA.train, DATA.schema)
    (X, labels, new), parts = stored(model)

    def cosines(fold, query, others):
        table = parts[fold]["table"].astype(float)
        centroids = unit(ROWS.Y.toarray()[others].T @ unit(X[others] @ table))
        return np.array([unit(labels @ table)[SEEN], centroids[SEEN]]) @ unit(query @ table)

    expected = {own: cosines(own % 3, X[own], np.arange(90) != own) for own in range(5)}
    expected[-1] = np.mean([cosines(fold, new[0], slice(None)) for fold in range(3)], axis=0)
    for own, values in expected.items():
        found = described(model, own, DATA.test.texts[0] if own < 0 else None)
        pair = [found["dual_encoder/name"], found["dual_encoder/centroid"]]
        np.testing.assert_allclose(pair, values, atol=2e-3)


def test_the_decisions_are_those_of_an_svm_without_the_fold(monkeypatch):
    monkeypatch.setattr(cross_fitting, "_TOLERANCE", 1e-4)
    monkeypatch.setattr(cross_fitting, "_PRUNE", 0)
    model = with_index(DATA.train, DATA.schema, classifiers=2, pooled_rows=60)
    n_words = len(model.parts_["index"][N_INDEX_PARTS + 2]["words"])
    X, _, new = (each[:, :n_words] for each in stored(model)[0])
    frequent = np.argsort(-ROWS.label_counts, kind="stable")[:2]

    def decisions(fold, query):
        others = (np.arange(90) % 3 != fold) | (np.arange(90) >= 60)
        values = np.zeros(len(ROWS.label_counts))
        for label in frequent:
            svm = LinearSVC(tol=1e-6).fit(X[others], ROWS.Y.toarray()[others, label])
            values[label] = svm.decision_function([query])[0] + 1
        return values[SEEN]

    expected = {own: decisions(own % 3, X[own]) for own in (0, 1, 59)}
    expected[-1] = np.mean([decisions(fold, new[0]) for fold in range(3)], axis=0)
    for own, values in expected.items():
        found = described(model, own, DATA.test.texts[0] if own < 0 else None)
        np.testing.assert_allclose(found["classifiers/decision"], values, atol=5e-3)
        np.testing.assert_array_equal(found["classifiers/has one"], np.isin(SEEN, frequent))


def test_having_a_classifier_does_not_betray_a_row_s_own_label():
    """Labels with three rows get a classifier. Without one of its rows, such a label has two."""
    Y = np.zeros(DATA.train.Y.shape)
    for place, label in enumerate(SEEN):
        Y[np.random.default_rng(0).permutation(90)[place : place + 3 - place % 2], label] = 1
    model = with_index(replace(DATA.train, Y=as_labels(Y)), DATA.schema, classifiers=len(SEEN) - 1)
    found, places = described(model, own=2), np.arange(len(SEEN))
    has_one = (places % 2 == 0) & (places > 2)
    np.testing.assert_array_equal(found["classifiers/has one"], has_one)
    np.testing.assert_array_equal(found["classifiers/decision"] != 0, has_one)
    # Without a word, a row has no retrieval score but that of the classifiers.
    scores = read(model.prepared, ROWS.X[[2]] * 0, "", 2).retrieval_scores[0, SEEN]
    decisions = found["classifiers/decision"] - 1
    np.testing.assert_allclose(scores, expit(3 * decisions) * has_one, atol=1e-5)


@pytest.mark.parametrize("own", [0, 4, 8])
def test_a_row_s_own_labels_do_not_reach_its_features(own):
    Y = DATA.train.Y.toarray()
    row = np.random.default_rng(0).permutation(90)[own]
    Y[row, SEEN] = 1 - Y[row, SEEN]
    rows = DATA.train, replace(DATA.train, Y=as_labels(Y))
    first, second = (described(with_index(each, DATA.schema), own) for each in rows)
    for name in ("dual_encoder/name", "dual_encoder/centroid", "classifiers/decision"):
        np.testing.assert_allclose(first[name], second[name], atol=3e-3, err_msg=name)


@pytest.mark.parametrize(
    ("settings", "is_text", "expected"),
    [
        ({}, True, {"dual_encoder", "classifiers"}),
        ({}, False, {"dual_encoder", "classifiers", "head_labels"}),
        ({"classifiers": 0}, True, {"dual_encoder", "head_labels"}),
        ({"dual_encoder": False}, True, {"classifiers"}),
        ({"names": False}, True, {"head_labels"}),
    ],
)
def test_classifiers_replace_the_regressions_only_on_the_same_text(settings, is_text, expected):
    data = replace(DATA, schema=replace(DATA.schema, text=is_text))
    names = Pooled(networks=1, **settings).fit(data).parts_["combiner"][0]["names"]
    groups = {name.split("/")[0] for name in names}
    assert groups & {"dual_encoder", "classifiers", "head_labels"} == expected


def test_the_regressions_stay_if_all_labels_tie_for_too_few_classifiers():
    Y = np.eye(DATA.train.Y.shape[1])[np.arange(90) % 10]
    model = Pooled(networks=1, classifiers=9).fit(DATA.train, Y, schema=DATA.schema)
    groups = {name.split("/")[0] for name in model.parts_["combiner"][0]["names"]}
    assert groups & {"classifiers", "head_labels"} == {"head_labels"}


def test_a_loaded_model_reads_its_out_of_fold_scores_only_for_a_training_row(tmp_path):
    fitted = Pooled(networks=1).fit(DATA)
    fitted.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    loaded.suggest("w1 w2")
    models = loaded.prepared.text.models
    assert isinstance(models._blocks, StoredParts) and "_held_out" not in vars(models)
    np.testing.assert_equal(described(loaded, 1), described(fitted, 1))


@pytest.mark.parametrize("n_rows", [1, 2, 4])
@pytest.mark.parametrize("text", ["w1", ""])
def test_it_fits_with_fewer_rows_than_folds_or_without_a_known_term(n_rows, text):
    rows = DATA.train.take(np.flatnonzero(np.diff(DATA.train.Y.indptr))[:n_rows])
    names = [chr(97 + at) for at in range(rows.Y.shape[1])]
    schema = replace(DATA.schema, label_texts=names, label_descriptions=None)
    model = Pooled(networks=1).fit(replace(rows, texts=[text] * n_rows), rows.Y, schema=schema)
    assert set(model.top_k(["w1 w2"], 1).labels[0]) <= set(range(rows.Y.shape[1]))
    assert np.isfinite(model.decision_function(["w1 w2", ""])).all()
