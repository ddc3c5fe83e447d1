"""From strings to named labels."""

import copy
import functools
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import tailwise
from tailwise import TailwiseError
from tailwise.base.registry import method_class, method_names
from tailwise.data.dataset import as_features
from tailwise.data.read import read_like
from tailwise.data.weighting import WEIGHTINGS
from tailwise.data.word_counts import Vocabulary
from tailwise.utils.store import Store
from tests.support import toy_data


def as_frame(rows):
    """The toy rows in words."""
    texts = [" ".join(f"w{at} " * int(n) for at, n in enumerate(x)) for x in rows.X.toarray()]
    labels = [[f"L{at}" for at in np.flatnonzero(y)] for y in rows.Y.toarray()]
    frame = pd.DataFrame({"text": texts, "labels": labels})
    return frame[np.diff(rows.X.indptr) > 0]


@functools.cache
def data():
    read = tailwise.read_dataset(as_frame(toy_data().train), as_frame(toy_data().test))
    names = [f"w{label[1:]} topic" for label in read.schema.label_names]
    schema = replace(read.schema, label_texts=names, label_descriptions=[""] * len(names))
    return replace(read, schema=schema)


@functools.cache
def fitted(name, **settings):
    model = method_class(name)(tail_fraction=0.4, **settings)
    return model.fit(data().train, data().train.Y, schema=data().schema)


def texts(n=12):
    return list(data().test.texts)[:n]


@pytest.mark.parametrize(
    "name", [x for x in method_names() if not method_class(x)().encoder_name()]
)
def test_suggestions_are_the_ranking_of_the_rows_in_a_file(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    schema, ranking = data().schema, fitted(name).top_k(data().test.take(np.arange(12)), 4)
    expected = [
        [
            (schema.label_names[label], score, schema.label_texts[label])
            for label, score in zip(*row, strict=True)
            if score > ranking.floor
        ]
        for row in zip(ranking.labels, ranking.scores, strict=True)
    ]
    model = tailwise.load_model(tmp_path / "model")
    assert any(expected)
    assert model.suggest(texts(), 4) == fitted(name).suggest(texts(), 4) == expected
    for text, in_batch in zip(texts(3), expected, strict=False):
        scores = [each.score for each in model.suggest(text, 4)]
        assert scores == pytest.approx([each[1] for each in in_batch], rel=1e-4, abs=1e-6)
    assert model.suggest(["", " ?! "]) == [[], []]
    assert model.suggest([]) == []


@pytest.mark.parametrize("rule", [1, 2, 3])
def test_a_text_gets_the_features_that_a_file_gives_it(rule, tmp_path):
    rng = np.random.default_rng(rule)
    pieces = [*"abAB1_   \n\t\0-.'éİßΣहिंी中한😀", "e\u0301", "\xad", "\u200d", "\x1c", "\ud83d"]
    drawn = ["".join(pieces[at] for at in rng.integers(0, len(pieces), n)) for n in range(300)]
    for name, part in (("train", drawn[::2]), ("new", drawn)):
        lines = (json.dumps({"text": text, "labels": ["a"]}) + "\n" for text in part)
        (tmp_path / f"{name}.jsonl").write_text("".join(lines))
    schema = replace(tailwise.read_dataset(tmp_path / "train.jsonl").schema, word_rule=rule)
    width = len(schema.feature_names)
    expected = read_like(tmp_path / "new.jsonl", schema, width, 1).X
    found = Vocabulary(schema, width).counts(drawn).to_scipy()
    assert expected.nnz > 1000
    assert expected.max() > 1
    for array in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(found, array), getattr(expected, array), strict=True)


def test_strings_stand_for_rows_in_every_call():
    model, X = fitted("br"), data().test.X[:12]
    for strings in (texts(), tuple(texts()), np.array(texts()), pd.Series(texts())[::1]):
        np.testing.assert_array_equal(model.top_k(strings).labels, model.top_k(X).labels)
        assert model.suggest(strings) == model.suggest(iter(texts()))
    np.testing.assert_array_equal(model.decision_function(texts()), model.decision_function(X))
    assert (model.predict(texts()) != model.predict(X)).nnz == 0
    assert model.top_k(texts()[0]).labels.shape == (1, 5)
    assert model.suggest(texts()[0]) == model.suggest(texts())[0]


@pytest.mark.parametrize("name", ["br", "knn"])
def test_labels_and_a_threshold_filter_the_full_list(name):
    model, text, names = fitted(name), texts()[0], data().schema.label_names
    every = model.suggest(text, 10**12)
    tail = [names[label] for label in model.tail_labels_]
    for labels in ("tail", tail, tail[::-1] * 2, model.tail_labels_):
        assert model.suggest(text, 3, labels) == [x for x in every if x.label in tail][:3]
    assert every[2].score > every[3].score
    assert model.suggest(text, 10, threshold=every[2].score) == every[:3]
    assert model.suggest(text, 2, threshold=every[2].score) == every[:2]


def test_unknown_words_count_for_nothing_and_a_long_text_is_read_to_its_end():
    model, text = fitted("br"), texts()[0]
    assert model.suggest("nothing known") == []
    assert model.suggest("nothing known " * 50_000 + text) == model.suggest(text)


def test_numbered_labels_keep_the_numbers_of_their_file():
    schema = replace(data().schema, label_names=None, label_texts=None, label_base=1)
    model = tailwise.Centroid().fit(data().train.X, data().train.Y, schema=schema)
    best = model.top_k(texts()[:1], 1).labels[0, 0]
    [found] = model.suggest(texts()[0], labels=[str(best + 1)])
    assert (found.label, found.name) == (str(best + 1), None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": b"w1"}, "not bytes"),
        ({"texts": None}, "not NoneType"),
        ({"texts": pd.DataFrame({"text": ["w1"]})}, "not DataFrame"),
        ({"texts": ["w1", float("nan")]}, "Text 1 must be a string"),
        ({"k": 0}, "at least 1"),
        ({"k": 2.5}, "whole number"),
        ({"threshold": float("nan")}, "must be a number"),
        ({"labels": ["L1", "L999"]}, "no label with the id 'L999'"),
        ({"labels": "L1"}, "Unknown label set"),
        ({"labels": "unseen"}, "by its text alone"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(TailwiseError, match=message):
        fitted("br").suggest(**{"texts": "w1"} | arguments)


def test_a_model_without_words_says_so():
    with pytest.raises(NotFittedError):
        tailwise.BR().suggest("w1")
    model = tailwise.Centroid().fit(data().train.X, data().train.Y)
    for call in (model.suggest, model.top_k):
        with pytest.raises(TailwiseError, match="not trained on raw text"):
            call(["w1"])
    model.fit(data().train.X[:, :50], data().train.Y, schema=data().schema)
    with pytest.raises(TailwiseError, match="not the counts"):
        model.suggest("w1")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_workers_get_the_same_answers(tmp_path):
    fitted("br").save(tmp_path / "model")
    model, expected = tailwise.load_model(tmp_path / "model"), fitted("br").suggest(texts(100))
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    with ThreadPoolExecutor(4) as pool:
        in_threads = pool.map(model.suggest, texts(100) * 3)
        worker = context.Process(target=lambda: answers.put(model.suggest(texts())), daemon=True)
        worker.start()
        assert list(in_threads) == expected * 3
    worker.join(60)
    assert worker.exitcode == 0
    assert answers.get() == expected[:12]


LINEAR = [("br", {"features": kind}) for kind in WEIGHTINGS] + [
    ("br", {"loss": ("logistic",), "C": (0.1, 10)}),
    ("weighted_br", {"loss": "logistic"}),
    ("dismec", {}),
    ("centroid", {"features": "tfidf"}),
]


def with_memory(n_bytes):
    """As on a machine with so little memory."""
    return mock.patch("tailwise.utils.memory.usable_bytes", return_value=n_bytes)


@pytest.mark.parametrize(("name", "settings"), LINEAR)
def test_a_model_in_memory_gives_the_scores_of_the_parts_on_disk(name, settings, tmp_path):
    fitted(name, **settings).save(tmp_path / "model")
    ready = tailwise.load_model(tmp_path / "model").set_params(n_jobs=2)
    with with_memory(1):
        on_disk = tailwise.load_model(tmp_path / "model")
    expected = on_disk.suggest(texts(300), 40)
    assert [ready.suggest(text, 40) for text in texts(300)] == expected
    assert ready.suggest(texts(300) * 3, 40) == expected * 3
    for labels in (None, "tail", [7, 2, 7]):
        scores = (model.decision_function(texts(), labels) for model in (ready, on_disk))
        np.testing.assert_array_equal(*scores)


IN_PIECES = "br", "tail", "fastxml", "pfastrexml", "sleec", "blend", "reml", "pdsparse"


@pytest.mark.parametrize(
    ("name", "fits"),
    [(x, True) for x in (*IN_PIECES, "knn", "pooled", "leml", "ridge", "coh", "bm25")]
    + [(x, False) for x in IN_PIECES],
)
def test_a_model_is_read_again_only_if_it_is_too_large(name, fits, tmp_path):
    fitted(name).save(tmp_path / "model")
    with with_memory(2**30 if fits else 1000):
        model = tailwise.load_model(tmp_path / "model")
    with mock.patch.object(Store, "read", autospec=True, side_effect=Store.read) as read:
        found = model.top_k(texts(), labels="tail")
    assert read.called != fits
    np.testing.assert_allclose(
        found.scores, fitted(name).top_k(texts(), labels="tail").scores, 1e-5
    )


def test_what_is_kept_follows_a_new_cut_a_refit_and_a_copy():
    model = copy.deepcopy(fitted("br"))
    for fraction in (0.4, 0.1):
        found = model.set_params(tail_fraction=fraction).suggest(texts()[0], 100, "tail")
        assert len(found) == len(model.tail_labels_)
    assert pickle.loads(pickle.dumps(model)).suggest(texts()) == model.suggest(texts())
    model.set_params(C=5).fit(data().train.X, data().train.Y, schema=data().schema)
    assert model.suggest(texts()[0]) == fitted("br", C=5).suggest(texts()[0])


def test_a_subclass_keeps_its_own_scores():
    class Reversed(tailwise.BR):
        def score_blocks(self, test, labels):
            return (x._replace(scores=-x.scores) for x in super().score_blocks(test, labels))

    model = Reversed().fit(data().train.X, data().train.Y, schema=data().schema)
    assert model.suggest(texts()[0])[0].score == -fitted("br").suggest(texts()[0], 100)[-1].score


def assert_same_ranking(found, expected, rows=slice(None)):
    np.testing.assert_array_equal(found.labels, expected.labels[rows], strict=True)
    np.testing.assert_array_equal(found.scores, expected.scores[rows], strict=True)
    np.testing.assert_array_equal(found.label_set, expected.label_set, strict=True)
    assert (found.probabilities, found.floor) == (expected.probabilities, expected.floor)


@pytest.mark.parametrize("calibrate", [False, True])
def test_a_row_alone_is_ranked_as_in_a_batch(calibrate):
    model = tailwise.BR(tail_fraction=0.4, features="tfidf")
    model.fit(data().train, data().train.Y, schema=data().schema, calibrate=calibrate)
    for request in ((1, None), (7, "tail"), (1000, None), (2, [3])):
        ranked, suggested = model.top_k(texts(), *request), model.suggest(texts(), *request)
        assert [model.suggest(text, *request) for text in texts()] == suggested
        for at in range(12):
            alone = model.top_k(data().test.X[[at]], *request)
            assert_same_ranking(alone, ranked, slice(at, at + 1))


def test_a_row_alone_is_narrowed_and_labels_without_a_row_fill_its_ranking():
    def spread(matrix):
        shape = matrix.shape[0], 1000 * matrix.shape[1]
        return as_features(
            sparse.csr_array((matrix.data, 1000 * matrix.indices, matrix.indptr), shape)
        )

    X, Y = spread(data().train.X), spread(data().train.Y)
    model = tailwise.BR(features="tfidf").fit(X, Y)
    assert model.columns_.features is not None and model.columns_.labels is not None
    unknown = np.zeros((4, X.shape[1]), np.float32)
    unknown[1, [5, 1500, -1]], unknown[2, 1:1000], unknown[3, 1:3000:2] = 2, 1, -1
    rows = as_features(X[:4] + unknown)
    for request in ((100, None), (2, [1, 2, 3])):
        ranked = model.top_k(rows, *request)
        for at in range(4):
            assert_same_ranking(model.top_k(rows[[at]], *request), ranked, slice(at, at + 1))


@pytest.mark.parametrize(
    ("values", "features", "message"),
    [
        ([1, 2], [5, 3], None),
        ([1, 2], [3, 3], None),
        ([0, 2], [3, 5], None),
        ([], [], None),
        ([1, np.nan], [3, 5], "NaN"),
        ([np.inf, 1], [3, 5], "infinity"),
        ([1, 2], [-1, 5], "not a valid"),
        ([1, 2], [3, 10**6], "not a valid"),
    ],
)
def test_a_row_alone_is_tidied_and_checked(values, features, message):
    model, X = fitted("br", features="log-tfidf"), data().test.X[[0]]
    X = sparse.csr_array(X.shape, dtype=np.float32)
    X.data, X.indices = np.array(values, np.float32), np.array(features, np.int32)
    X.indptr[1] = len(values)
    if message:
        with pytest.raises(TailwiseError, match=message):
            model.top_k(X)
    else:
        assert_same_ranking(model.top_k(X), model.top_k(X.toarray()))


def test_an_added_label_is_suggested_by_a_word_that_training_never_saw(tmp_path):
    fitted("bm25").save(tmp_path / "model")
    model = tailwise.load_model(tmp_path / "model")
    assert model.suggest("volcanoes", threshold=1e-9) == []
    model.add_labels({"new": "Volcanoes"})
    for labels in (None, "unseen", ["new"]):
        [found] = model.suggest("volcanoes", 1, labels, threshold=1e-9)
        assert (found.label, found.name) == ("new", "Volcanoes")
