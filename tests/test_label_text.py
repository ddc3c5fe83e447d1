"""Label text from Python: odd tables of names, labels without a row, and a missing encoder."""

import copy
import functools
import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise import TailwiseError, load_model
from tailwise.base.registry import method_class
from tailwise.data.dataset import Schema
from tailwise.text import encoder as encoders
from tailwise.text import pretrained
from tests.methods.cases import CASES, Case
from tests.stored.write import SMALL
from tests.support import named_data, toy_data
from tests.text.support import ENCODER, write_encoder

pytestmark = pytest.mark.usefixtures("stand_in")

SIZES = {"rows": 80, "features": 24, "labels": 12}
#: Label 11 has neither a row nor text, and label 12 has only text.
DATA = named_data(**SIZES)
READERS = [case for case in CASES if case.text]
OPEN = [case for case in READERS if case.new().takes_new_labels]
NEW = {"moth": "w3 w9", 77: ("w20", "w21 w22")}

WORDS = {"cat": "purr whisker", "dog": "bark leash", "owl": "hoot feather"}
ROWS = pd.DataFrame([(f"{WORDS[x]} day{n}", [x]) for n in range(10) for x in WORDS])
ROWS.columns = ["text", "labels"]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def fit(case, data=DATA, **settings):
    model = case.new(**SMALL.get(case.name, {}) | settings)
    return model.fit(data.train, data.train.Y, schema=data.schema)


fitted = functools.cache(fit)


def read(folder, table):
    (folder / "labels.csv").write_text(table)
    return tailwise.read_dataset(ROWS, ROWS, label_text=folder / "labels.csv")


def with_vocabulary():
    """The data as it would be if it had listed the `NEW` labels from the start."""
    schema = replace(
        DATA.schema,
        label_texts=[*DATA.schema.label_texts, "w3 w9", "w20"],
        label_descriptions=[*DATA.schema.label_descriptions, "", "w21 w22"],
    )
    train = replace(DATA.train, Y=DATA.train.Y[:, [*range(13), 12, 12]])
    return replace(DATA, train=train, schema=schema)


@each(READERS)
@pytest.mark.parametrize(
    "table",
    [
        "id,name\ncat,Purr\n",
        "id,name,description\ncat,purr,\ndog, ,\nowl,,hoot\n",
        "id,name\ncat,purr\ndog,bark\nowl,bark\n",
        "id,name\ncat,purr\ndog,--\nowl,😀\n",
    ],
    ids=["missing", "empty", "repeated", "wordless"],
)
def test_names_may_be_missing_empty_or_repeated(case, table, tmp_path):
    data = read(tmp_path, table)
    model = fit(case, data)
    assert np.isfinite(model.decision_function(data.test)).all()
    assert model.suggest("purr whisker")[0].label == "cat"
    if model.reads_features:  # The examples still tell the labels apart.
        assert [x[0].label for x in model.suggest(list(WORDS.values()))] == list(WORDS)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,name\ncat,a\ndog,b\ncat,c\n", "labels.csv.*4.*'cat' is given twice"),
        ("id,name\ncat,a\nDog,b\n", "labels.csv.*3.*'Dog' is not one of the data's labels"),
    ],
)
def test_ids_that_occur_twice_or_do_not_match_are_refused(table, message, tmp_path):
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path, table)


@each(READERS)
@pytest.mark.parametrize("names", [["a"] * 12, ["a"] * 14, ["a"] * 12 + [np.nan]])
def test_a_schema_whose_text_is_not_that_of_the_labels_is_refused(case, names):
    for descriptions in (None, DATA.schema.label_descriptions):
        schema = replace(DATA.schema, label_texts=names, label_descriptions=descriptions)
        with pytest.raises(TailwiseError, match="not that of these 13 labels"):
            fit(case, replace(DATA, schema=schema))


@each([case for case in READERS if case.encoder or case.new().needs_label_text])
@pytest.mark.parametrize("schema", [Schema(), Schema(label_texts=[""] * 13)])
def test_a_method_that_needs_names_says_so(case, schema):
    with pytest.raises(TailwiseError, match=r"needs the labels' names.*label_text"):
        fit(case, replace(DATA, schema=schema))


@each([case for case in CASES if not case.text])
def test_text_that_a_method_does_not_read_changes_no_score(case):
    """Nor do raw rows beside blank names, for one that would read them."""
    blank = replace(DATA.schema, label_texts=[""] * 13, label_descriptions=None)
    schema = blank if case.new().wants_label_text() else DATA.schema
    texts = DATA.train.texts if case.name == "pdsparse" else None  # Its validation keeps copies.
    bare = replace(DATA, train=replace(DATA.train, texts=texts), schema=Schema(text=True))
    found = fit(case, replace(DATA, schema=schema)).decision_function(DATA.test.X)
    np.testing.assert_array_equal(found, fit(case, bare).decision_function(DATA.test.X))


@each(READERS)
def test_a_label_without_a_row_is_found_by_its_name(case):
    """Three labels lose their rows. A guess among them would be right a third of the time."""
    data, hidden = named_data(), [3, 4, 5]
    Y = data.train.Y.toarray()
    Y[:, hidden] = 0
    model = case.new(**SMALL.get(case.name, {})).fit(data.train, Y, schema=data.schema)
    assert model.top_k(data.test, 1, "unseen").label_set.tolist() == [*hidden, 30]
    truth = data.test.Y.toarray()
    rows = np.flatnonzero(truth[:, hidden].sum(axis=1) == 1)
    assert truth[rows, model.top_k(data.test.take(rows), 1, hidden).labels[:, 0]].mean() > 0.6


@each(READERS)
def test_a_model_of_raw_text_takes_strings_but_no_bare_matrix(case):
    expected = fitted(case).decision_function(DATA.test)
    np.testing.assert_array_equal(fitted(case).decision_function(DATA.test.texts), expected)
    with pytest.raises(TailwiseError, match="raw text, which a matrix lacks"):
        fitted(case).top_k(DATA.test.X)


@each([case for case in READERS if not case.encoder])
def test_without_raw_text_the_names_of_the_features_are_read(case, tmp_path):
    data = named_data()
    fit(case, replace(data, train=replace(data.train, texts=None))).save(tmp_path / "model")
    row = np.isin(data.schema.feature_names, data.schema.label_texts[30].split())[None]
    model = load_model(tmp_path / "model")
    with_name, without = model.decision_function(np.vstack([row, np.roll(row, 1)]), "unseen")
    assert with_name > without


@each(OPEN)
def test_new_labels_leave_the_trained_ones_alone_and_survive_a_file(case, tmp_path):
    before = fitted(case).decision_function(DATA.test)
    fitted(case).save(tmp_path / "before")
    for model in (copy.deepcopy(fitted(case)), load_model(tmp_path / "before")):
        model.suggest("w3")  # What this works out and keeps must not outlive the old labels.
        after = model.add_labels(NEW).decision_function(DATA.test)
        np.testing.assert_array_equal(after[:, :12], before[:, :12])
        if case.new().labels_apart:
            np.testing.assert_array_equal(after[:, 12], before[:, 12])
        assert np.isfinite(after[:, 12:]).all() and after.shape[1] == 15
        assert model.label_counts_[13:].tolist() == [0, 0]
        model.save(tmp_path / "after")
        loaded = load_model(tmp_path / "after")
        np.testing.assert_array_equal(loaded.decision_function(DATA.test), after)
        best = [x[0] for x in loaded.suggest(["w3 w9", "w20 w21 w22"], labels=["moth", "77"])]
        assert [(x.label, x.name) for x in best] == [("moth", "w3 w9"), ("77", "w20")]


@each(OPEN)
def test_new_labels_score_as_if_the_vocabulary_had_held_them(case):
    # BM25 keeps the mean length of the names that it was fitted with, which b = 0 ignores.
    settings = {"b": 0} if "b" in case.new().get_params() else {}
    expected = fit(case, with_vocabulary(), **settings).decision_function(DATA.test)
    in_turn = fit(case, **settings) if settings else copy.deepcopy(fitted(case))
    at_once = copy.deepcopy(in_turn).add_labels(NEW)
    for key, text in NEW.items():
        in_turn.add_labels({key: text})
    for model in (at_once, in_turn):
        np.testing.assert_allclose(model.decision_function(DATA.test), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ({"new": "w1", 3: "w2"}, "id 3 is taken"),
        ({"new": "w1", " new ": "w2"}, "is taken"),
        ({" ": "w1"}, "is empty"),
        *(({"new": x}, "needs a name") for x in (" ", None, 5, ("a",), ("a", None))),
        (["w1"], "as a dict"),
    ],
)
def test_bad_new_labels_are_refused_and_none_is_added(added, message):
    model = fit(Case("bm25", text=True))
    with pytest.raises(TailwiseError, match=message):
        model.add_labels(added)
    assert len(model.classes_) == 13


def test_a_model_that_cannot_take_new_labels_says_why():
    plain = toy_data(**SIZES)
    for model, message in (
        (fit(Case("named_br", text=True)), "needs a refit"),
        (fit(Case("br")), "not fitted with label text"),
        (fit(Case("pooled"), plain), "not fitted with label text"),
    ):
        with pytest.raises(TailwiseError, match=message):
            model.add_labels(NEW)


@each([case for case in READERS if case.encoder])
def test_a_model_names_its_encoder_when_that_is_changed_or_missing(case, tmp_path, monkeypatch):
    def refused(message):
        pretrained._load.cache_clear()
        encoders._probed.cache_clear()
        with pytest.raises(TailwiseError, match=message) as error:
            load_model(tmp_path / "model").top_k(DATA.test)
        assert folder in str(error.value)

    folder = write_encoder(tmp_path / "encoder")
    fit(case, encoder=folder).save(tmp_path / "model")
    write_encoder(tmp_path / "encoder", seed=1)
    refused("weights have changed")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "sentence_transformers", None)
        refused(r"pip install 'tailwise\[encoder\]'")
    shutil.rmtree(folder)
    refused("neither a folder nor")


@each([case for case in READERS if case.encoder])
def test_an_encoder_refuses_rows_without_raw_text(case):
    with pytest.raises(TailwiseError, match="needs the rows' raw text"):
        method_class(case.name)(encoder=ENCODER).fit(DATA.train.X, DATA.train.Y, schema=DATA.schema)
