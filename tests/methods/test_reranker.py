"""The re-ranker's features against plain loops, and its trees against scikit-learn's own."""

import functools
from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from tailwise import BR, Reranker, read_dataset
from tailwise.base.columns import Batch
from tailwise.methods.reranker.trees import check_trees, fit_trees, logits
from tests.support import named_data

SIZE = 3
BUCKETS = range(1), range(1, 2), range(2, 5), range(5, 17), range(17, 65), range(65, 1000)


@functools.cache
def data():
    """Synthetic, with rows of up to 29 words, labels in every bucket, and some with synonyms."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcde"), rng.integers(1, 7))) for _ in range(150)]

    def phrase(most):
        return " ".join(rng.choice(words, rng.integers(1, most)))

    names = [phrase(4) for _ in range(60)]
    synonyms = ["; ".join(phrase(4) for _ in range(at % 3)) for at in range(60)]
    labels = np.minimum(rng.zipf(1.5, 330), rng.integers(55, size=330))
    texts = [f"{phrase(15)} {names[label]} {phrase(13)}" for label in labels]
    rows = pd.DataFrame({"text": texts, "labels": [f"L{label}" for label in labels]})
    ids = [f"L{label}" for label in range(60)]
    table = pd.DataFrame({"id": ids, "name": names, "description": synonyms})
    return read_dataset(rows[:320], rows[320:], label_text=table)


@functools.cache
def fitted():
    return Reranker(shortlist=SIZE, trees=10, features="unit").fit(data())


def candidates():
    return fitted().prepared[0](fitted().columns_.for_scoring(Batch.of(data().test)))


@functools.cache
def rows_with(word):
    return sum(word in text.split() for text in data().train.texts)


def grams(word):
    return {f" {word} "[at : at + 4] for at in range(max(1, len(word) - 1))}


def idf(rows):
    return log((len(data().train) + 1) / (min(rows, len(data().train)) + 0.5))


@functools.cache
def idf_of_gram(gram):
    words = set(" ".join(data().train.texts).split())
    return idf(sum(rows_with(word) for word in words if gram in grams(word)))


def share(name, found):
    """The mean of `found(word)` over the words of a name, weighted by their idf."""
    words = list(set(name.split()))
    return np.average(list(map(found, words)), weights=[idf(rows_with(x)) for x in words])


def name_shares(name, words):
    def spelled(word):
        own = list(grams(word))
        found = [any(gram in grams(other) for other in words) for gram in own]
        return np.average(found, weights=list(map(idf_of_gram, own)))

    return share(name, words.__contains__), share(name, spelled)


def plain_scores(row, label, margin):
    train, test, schema = data().train, data().test, data().schema
    X, x = train.X.toarray(), test.X.toarray()[row]
    centroid = train.Y.toarray()[:, label] @ (X / np.linalg.norm(X, axis=1, keepdims=True))
    cosine = centroid.any() and x @ centroid / np.linalg.norm(x) / np.linalg.norm(centroid)
    words, name = test.texts[row].split(), schema.label_texts[label]
    opening, whole = name_shares(name, words[:12]), name_shares(name, words)
    phrases = filter(None, schema.label_descriptions[label].split("; "))
    synonym = max((share(phrase, words.__contains__) for phrase in phrases), default=0)
    retrieval_score = cosine + margin / 4 + (opening[1] ** 2 + whole[1] ** 2 + synonym**2) / 6
    return [cosine, margin, *opening, *whole, synonym, retrieval_score]


@pytest.mark.parametrize("row", range(3))
def test_candidates_and_features_are_those_of_plain_loops(row):
    counts, found = data().train.label_counts, candidates()
    margins = np.where(counts, BR(features="unit").fit(data()).decision_function(data().test), -1)
    scores = np.array([plain_scores(row, *each) for each in enumerate(margins[row])])
    order = np.argsort(-scores[:, -1].round(6), kind="stable")
    buckets = [[label for label in order if counts[label] in bucket][:SIZE] for bucket in BUCKETS]
    best, expected = scores[np.concatenate(buckets[1:])].max(axis=0), []
    for bucket in buckets:
        for rank, label in enumerate(bucket, 1):
            own, name = scores[label], set(data().schema.label_texts[label].split())
            total_idf = sum(idf(rows_with(word)) for word in name)
            lengths = total_idf, len(name), len(data().test.texts[row].split())
            gaps = *own - scores[bucket].max(axis=0), *own - best
            expected.append([*own, *gaps, counts[label], *lengths, rank])
    assert all(buckets) and scores.any(axis=0).all()
    np.testing.assert_array_equal(found.labels[row], np.concatenate(buckets))
    np.testing.assert_allclose(found.features[row], expected, atol=1e-5)


def test_labels_off_the_shortlist_follow_it_in_the_order_of_their_retrieval_scores():
    found, ranking = candidates(), fitted().top_k(data().test, 60)
    for ranked, listed, retrieval_scores in zip(ranking.labels, *found[1::-1], strict=True):
        assert set(ranked[: len(listed)]) == set(listed)
        assert np.diff(retrieval_scores[ranked[len(listed) :]]).max() < 1e-4


def test_the_odds_are_corrected_for_the_wrong_labels_that_the_trees_never_saw():
    named = named_data(rows=1000)
    model = Reranker(trees=30).fit(named)
    seen = np.flatnonzero(named.train.label_counts)
    chances = 1 / (1 + np.exp(-model.decision_function(named.test, seen)))
    assert chances.sum() == pytest.approx(named.test.Y[:, seen].sum(), rel=0.15)


def test_the_trees_learn_from_rows_that_centroids_and_br_have_not_seen():
    """With shuffled labels, only a fit that had seen a row could tell its label by its words."""
    order = np.random.default_rng(0).permutation(len(data().train))
    shuffled = replace(data(), train=replace(data().train, Y=data().train.Y[order]))
    pairs = Reranker(trees=1).fit(shuffled).parts_["pairs"]
    true = np.vstack([part["X"][part["y"]] for part in pairs])
    assert len(true) == len(order)
    assert np.mean(true[:, 1] > 0) < 0.2
    own = BR().fit(shuffled).decision_function(shuffled.train)[shuffled.train.Y.nonzero()]
    assert np.mean(own > 0) > 0.4


@pytest.mark.parametrize(("rows", "folds"), [(1, 1), (130, 2), (10**6, 5)])
def test_the_held_out_rows_are_whole_fifths(rows, folds):
    model = Reranker(held_out_rows=rows, trees=1, br=False).fit(data())
    assert [part["y"].sum() for part in model.parts_["pairs"]] == [64] * folds
    assert not model.parts_["classifiers"]


def test_the_stored_trees_give_scikit_learns_logits():
    rng = np.random.default_rng(0)
    X = rng.integers(20, size=(2000, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + rng.normal(0, 50, 2000) > 150
    settings = {"max_iter": 20, "max_depth": 6, "max_features": 0.5, "random_state": 3}
    theirs = HistGradientBoostingClassifier(early_stopping=False, **settings).fit(X, y)
    new = rng.integers(-2, 44, size=(500, 4)) / 2  # The halves lie on the thresholds.
    found = logits(fit_trees(X, y, **settings), new)
    np.testing.assert_allclose(found, theirs.decision_function(new), atol=1e-12)


def test_a_tree_with_a_circle_is_refused():
    trees = dict(fitted().parts_["trees"][0])
    check_trees(29, [trees])
    trees["children"] = trees["children"].copy()
    trees["children"][1, 0, 1] = 0
    with pytest.raises(ValueError, match="not those of trees"):
        check_trees(29, [trees])
