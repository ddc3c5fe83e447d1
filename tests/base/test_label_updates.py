"""A new release of the vocabulary, against the model's scores before it."""

import copy
import functools
import gzip

import numpy as np
import pandas as pd
import pytest

import tailwise
from tailwise import TailwiseError
from tests.methods.cases import Case, each_case
from tests.stored.write import SMALL
from tests.support import named_data, real_data

ROWS = pd.DataFrame(
    [
        ("an old coffee house serves espresso", "coffee-house"),
        ("a corner bistro serves soup", "bistro"),
        ("the bistro and its waiters", "bistro"),
        ("steam engines pull wagons", "steam"),
        ("telegraph wires carry morse", "telegraph"),
        ("lending books to readers", "library"),
        ("tulips and daffodils bloom", "garden"),
    ],
    columns=["text", "labels"],
)
BEFORE = {"coffee-house": "Coffee house", "bistro": "Bistro", "steam": "Steam engine"}
BEFORE |= {"telegraph": "Telegraph", "library": "Library", "garden": "Garden", "zoo": "Zoo"}
AFTER = """\
@prefix : <http://example.org/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
:coffee-house owl:deprecated true ; dct:isReplacedBy :bistro .
:bistro a skos:Concept ; skos:prefLabel "Bistro"@en .
:steam owl:deprecated true ; dct:isReplacedBy :railway .
:railway a skos:Concept ; skos:prefLabel "Railway"@en, "Eisenbahn"@de .
:telegraph owl:deprecated true .
:library a skos:Concept ; skos:prefLabel "Mediatheque"@en .
:garden a skos:Concept ; skos:prefLabel "Garden"@en .
:volcano a skos:Concept ; skos:prefLabel "Volcano"@en .
"""


def fitted(method=tailwise.BR):
    return method().fit(tailwise.read_dataset(ROWS, ROWS, label_text=BEFORE))


def best(model, text):
    return [(each.label, each.name) for each in model.suggest(text, k=1)]


@pytest.fixture
def release(tmp_path):
    (path := tmp_path / "new.ttl").write_text(AFTER)
    return path


def test_every_kind_of_change_by_hand(release):
    model = fitted().update_labels(release)
    assert model.label_changes_ == [
        ("added", "railway", "Railway", 0, ""),
        ("added", "volcano", "Volcano", 0, ""),
        ("renamed", "library", "Library", 1, "Mediatheque"),
        ("merged", "coffee-house", "Coffee house", 1, "bistro"),
        ("merged", "steam", "Steam engine", 1, "railway"),
        ("retired", "telegraph", "Telegraph", 1, "deprecated"),
        ("retired", "zoo", "Zoo", 0, "not in the vocabulary"),
    ]
    assert best(model, "espresso") == best(model, "soup") == [("bistro", "Bistro")]
    assert best(model, "wagons") == [("railway", "Railway")]
    assert best(model, "books") == [("library", "Mediatheque")]
    found = [each.label for each in model.suggest("morse wires", k=100)]
    assert sorted(found) == ["bistro", "garden", "library", "railway"]
    assert model.suggest("morse", labels=["telegraph", "steam"]) == []
    counts = dict(zip(model.schema_.label_names, model.label_counts_, strict=True))
    assert (counts["bistro"], counts["railway"], counts["telegraph"]) == (3, 1, 0)


@pytest.mark.parametrize("method", [tailwise.Pooled, tailwise.BM25, tailwise.Blend])
def test_a_model_that_reads_names_finds_new_and_renamed_labels_by_them(method, release, tmp_path):
    fitted(method).update_labels(release).save(tmp_path / "model")
    model = tailwise.load_model(tmp_path / "model")
    assert model.suggest("a volcano", 1, "unseen")[0].label == "volcano"
    if method is not tailwise.Pooled:  # These rows cannot teach it what a synonym is worth.
        assert model.suggest("the mediatheque", 1, ["library", "garden"])[0].label == "library"
    assert "zoo" not in [each.label for each in model.suggest("the zoo", k=100)]


def test_a_merged_label_is_explained_by_the_one_that_won(release):
    before = fitted().explain("espresso", k=1)[0]
    after = fitted().update_labels(release).explain("espresso", k=1)[0]
    assert (before.label, after.label) == ("coffee-house", "bistro")
    assert (after.score, after.reasons) == (before.score, before.reasons)


def test_later_rows_are_read_in_the_new_vocabulary(release):
    model = fitted().update_labels(release)
    Y, names = tailwise.read_for_model(ROWS, model).Y, model.schema_.label_names
    assert [names[at] for at in Y.indices] == [*["bistro"] * 3, "railway", "library", "garden"]


def test_the_same_release_changes_nothing_and_the_old_one_takes_it_back(release):
    model, texts = fitted(), list(ROWS["text"])
    before = model.suggest(texts, k=6)
    assert model.update_labels(BEFORE).label_changes_ == []
    assert model.update_labels(release).update_labels(release).label_changes_ == []
    assert model.update_labels(BEFORE).suggest(texts, k=6) == before
    restored = {each.label for each in model.label_changes_ if each.change == "restored"}
    assert restored == {"coffee-house", "steam", "telegraph", "zoo"}


def test_a_merge_outlasts_a_release_that_no_longer_lists_it(release):
    later = {x: {"name": x.title()} for x in ("bistro", "library", "garden", "volcano", "train")}
    model = fitted().update_labels(release)
    model.update_labels(later | {"railway": {"replaced_by": "train"}})
    assert best(model, "wagons") == [("train", "Train")]
    assert best(model, "espresso") == [("bistro", "Bistro")]


def test_a_label_that_the_first_vocabulary_lacked_too_is_kept():
    names = {key: name for key, name in BEFORE.items() if key != "garden"}
    model = tailwise.BR().fit(tailwise.read_dataset(ROWS, ROWS, label_text=names))
    assert best(model.update_labels(names), "tulips") == [("garden", None)]


def test_a_split_label_and_one_with_a_new_id_are_retired_with_the_reason():
    names = {key: {"name": name} for key, name in BEFORE.items() if key != "garden"}
    names |= {"park": {"name": "Garden"}, "steam": {"replaced_by": "zoo|park"}}
    details = {x.label: x.detail for x in fitted().update_labels(names).label_changes_}
    assert details["steam"] == "deprecated in favour of zoo and park"
    assert details["garden"] == "not in the vocabulary, but park has its name"


def test_a_list_of_just_the_changes_is_refused_and_changes_nothing():
    model = fitted()
    with pytest.raises(TailwiseError, match=r"lacks 6 of the model's 7 labels.*whole vocabulary"):
        model.update_labels({"library": "Mediatheque"})
    assert best(model, "books") == [("library", "Library")]


def random_release(rng, n_labels):
    """A vocabulary with three more labels, and the label that each old one now counts as."""
    gone = rng.permutation(n_labels)[:12]
    current = np.setdiff1d(np.arange(n_labels + 3), gone)
    successors = np.arange(n_labels)
    successors[gone] = [-1, -1, n_labels, *rng.choice(current[::4], 9)]
    names = {str(label): {"name": f"name {label}"} for label in current}
    for label in gone:
        field = {"deprecated": "yes"} if successors[label] < 0 else {}
        names[str(label)] = field or {"replaced_by": str(successors[label])}
    return names, successors


@each_case
def test_scores_are_the_best_of_the_merged_labels(case, tmp_path):
    data = case.data(rows=120)
    model, rows = case.fit_data(data, **SMALL.get(case.name, {})), case.rows(data.test.X[:15])
    n_labels = model.columns_.n_labels
    names, successors = random_release(np.random.default_rng(0), n_labels)
    for label, name in enumerate(model.schema_.label_texts or ()):
        names[str(label)]["name"] = name  # A new name may change the scores.
    if model.reads_text:  # So may further names, in a method that weighs them against each other.
        model.update_labels({key: each.get("name", "") for key, each in names.items()})
        successors = np.append(successors, np.arange(n_labels, n_labels + 3))
    before = model.decision_function(rows)
    expected = np.full((15, n_labels + 3), -np.inf, np.float32)
    for label in np.flatnonzero(successors >= 0):
        expected[:, successors[label]] = np.maximum(
            expected[:, successors[label]], before[:, label]
        )
    if model.tail_only:  # A label that a head label was merged into is no longer in the tail.
        expected[:, [x for x in successors[model.label_split.head] if x >= 0]] = -np.inf

    model.update_labels(names).save(tmp_path / "model")
    for each in (model, tailwise.load_model(tmp_path / "model")):
        np.testing.assert_allclose(each.decision_function(rows), expected, rtol=1e-4, atol=1e-6)
        for k in (1, 3, 100):
            ranking = each.top_k(rows, k)
            best_scores = -np.sort(-expected)[:, : ranking.labels.shape[1]]
            np.testing.assert_allclose(ranking.scores, best_scores, rtol=1e-4, atol=1e-6)
            own = np.take_along_axis(expected, ranking.labels, 1)
            np.testing.assert_allclose(own, best_scores, rtol=1e-4, atol=1e-6)
            assert all(len(set(row)) == len(row) for row in ranking.labels.tolist())
            assert not np.isin(ranking.labels, np.setdiff1d(range(n_labels), successors)).any()


@functools.cache
def calibrated(case):
    model = case.new(**{"networks": 1} if case.text else {})
    return model.fit(named_data(rows=120), calibrate=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", [Case("br"), Case("pooled", text=True)], ids=str)
def test_a_calibrated_model_never_suggests_a_label_that_is_gone(case, seed):
    data, model = named_data(rows=120), copy.deepcopy(calibrated(case))
    names, successors = random_release(np.random.default_rng(seed), model.columns_.n_labels)
    gone = {str(label) for label, now in enumerate(successors) if now != label}
    model.update_labels(names)
    for labels in (None, "head", "tail"):
        for rule in (None, "propensity", "macro-f", "coverage"):
            found = model.explain(data.test.texts[:20], 8, labels, rule=rule)
            ids = [[each.label for each in row] for row in found]
            assert all(len(set(row)) == len(row) and gone.isdisjoint(row) for row in ids)
            assert any(ids) or labels == "tail"


def test_numbered_labels_stay_numbered_unless_some_are_added():
    data = Case("br").data()
    model = tailwise.BR().fit(data.train.X, data.train.Y)
    model.update_labels({str(label): f"name {label}" for label in range(1, 30)})
    assert model.schema_.label_names is None
    assert 0 not in model.top_k(data.test.X, 30).labels


def test_yso_from_2017_to_2019():
    folder = real_data("../samples/vocabularies")
    old, new = (
        dict(x.split("\t") for x in gzip.decompress(path.read_bytes()).decode().splitlines())
        for path in (folder / "yso-fi-2017.tsv.gz", folder / "yso-fi-2019.tsv.gz")
    )
    rows = folder / "archaeology-documents.tsv.gz"
    model = tailwise.BM25().fit(
        tailwise.read_dataset(rows, label_text=folder / "yso-fi-2017.tsv.gz")
    )
    gone = sorted(old.keys() - new.keys())
    assert best(model, old[gone[0]])[0][0] == gone[0]
    changes = pd.DataFrame(model.update_labels(folder / "yso-fi-2019.tsv.gz").label_changes_)
    assert changes.groupby("change")["label"].agg(set).to_dict() == {
        "added": new.keys() - old.keys(),
        "renamed": {key for key in old if new.get(key, old[key]) != old[key]},
        "retired": set(gone),
    }
    found = model.suggest([old[key] for key in gone], k=20)
    assert {each.label for row in found for each in row}.isdisjoint(gone)
