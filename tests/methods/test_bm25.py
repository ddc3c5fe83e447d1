"""BM25 by hand, and against plain loops."""

import math

import numpy as np
import pytest
from scipy import sparse

from tailwise import BM25, Blend, TailwiseError
from tailwise.data.dataset import Rows, Schema, as_features
from tailwise.text.terms import folded_words, ngrams


def rows(texts):
    """BM25 reads no feature, so these have none that tells them apart."""
    ones = as_features(np.ones((len(texts), 1)))
    return Rows(ones, ones[:, :0], texts=texts)


def fitted(texts, names, descriptions=None, **settings):
    """Only the first label has a training row."""
    schema = Schema(label_texts=names, label_descriptions=descriptions)
    Y = sparse.eye_array(len(texts), len(names)) @ sparse.diags_array(np.eye(len(names))[0])
    return BM25(**settings).fit(rows(texts), Y, schema=schema)


def test_by_hand():
    model = fitted(["red fox", "red hen", "red red owl"], ["fox", "red fox den", "bat"], k1=1, b=1)
    fox, red, bat = math.log(4 / 1.5), math.log(4 / 3.5), math.log(4 / 0.5)
    short, long = 2 / (1 + 1 / (5 / 3)), 2 / (1 + 3 / (5 / 3))  # A name has 5/3 words on average.
    expected = [[fox * short, (red + fox) * long, 0], [0, 0, bat * short], [0, 0, 0]]
    found = model.decision_function(rows(["A red fox, a FOX!", "bat", "hen"]))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def plain_bm25(query, documents, collection, letters, k1, b):
    def terms(word):
        return [f" {word} "[at : at + 4] for at in range(len(word) - 1)] if letters else [word]

    def idf(term):
        # A text counts once for each of its distinct words that has the term.
        found = sum(term in terms(word) for text in collection for word in set(text.split()))
        found = min(found, len(collection))
        return math.log(1 + (len(collection) - found + 0.5) / (found + 0.5))

    asked, *bags = ([t for word in x.split() for t in terms(word)] for x in (query, *documents))
    usual = np.mean([len(bag) for bag in bags if bag])
    for bag in bags:
        damping = k1 * (1 - b + b * len(bag) / usual)
        counts = {term: bag.count(term) for term in asked if term in bag}
        yield sum(idf(term) * n * (k1 + 1) / (n + damping) for term, n in counts.items())


@pytest.mark.parametrize("terms", ["words", "letters"])
@pytest.mark.parametrize(("idf", "k1", "b"), [("rows", 1.2, 0.75), ("labels", 4, 0.25)])
def test_agrees_with_plain_loops(terms, idf, k1, b):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"ab"], rng.integers(2, 8))) for _ in range(25)]
    train, test, names, notes = (
        [" ".join(rng.choice(words, rng.integers(most))) for _ in range(12)]
        for most in (9, 9, 4, 3)
    )
    names[0] = notes[0] = ""
    documents = [f"{name} {note}" for name, note in zip(names, notes, strict=True)]
    collection = train if idf == "rows" else documents
    expected = np.array(
        [[*plain_bm25(text, documents, collection, terms == "letters", k1, b)] for text in test]
    )
    expected[:, [at for at in range(1, 12) if not documents[at].strip()]] = -np.inf
    model = fitted(train, names, notes, terms=terms, idf=idf, k1=k1, b=b)
    assert np.count_nonzero(expected > 0) > 20
    np.testing.assert_allclose(model.decision_function(rows(test)), expected, rtol=1e-5)


def test_only_runs_of_letters_match_inside_a_compound():
    for terms, matches in (("words", [False, False]), ("letters", [True, False])):
        model = fitted(["a", "b"], ["Schiff", "Auto"], terms=terms)
        assert (model.decision_function(rows(["Dampfschifffahrt"]))[0] > 0).tolist() == matches


def test_a_label_that_matches_nothing_does_not_count_as_ranked():
    ranking = fitted(["a", "b"], ["fox", "hen", "owl"]).top_k(rows(["owl", "bat"]), 2)
    assert ranking.labels.tolist() == [[2, 0], [0, 1]]
    assert (ranking.scores > ranking.floor).sum(axis=1).tolist() == [1, 0]


def test_without_raw_text_a_row_is_read_by_the_names_of_its_features():
    schema = Schema(feature_names=["fox", "hen_house"], label_texts=["Hen", "Fox"])
    model = BM25().fit(np.eye(2), np.eye(2), schema=schema)
    np.testing.assert_allclose(model.decision_function([[0, 3]]), [[math.log(3 / 1.5), 0]], 1e-6)


@pytest.mark.parametrize("method", [BM25, Blend])
def test_rows_without_any_word_are_refused(method):
    with pytest.raises(TailwiseError, match="needs rows of text, or features that are words"):
        method().fit(np.eye(2), np.eye(2), schema=Schema(label_texts=["Hen", "Fox"]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café, CAFE\u0301 & Straße", ["cafe", "cafe", "strasse"]),
        ("vitamin C (ﬁ\xadsh)", ["vitamin", "c", "fish"]),
        ("中国 हिंदी", ["中", "国", "हिंदी"]),
        ("--\n", []),
    ],
)
def test_words_lose_their_case_and_accents(text, words):
    assert folded_words(text, 1) == folded_words(text, 2) == words
    assert [word for word in folded_words(text, 3) if word != "中国"] == words


def test_runs_of_letters_mark_the_ends_of_a_word():
    assert (ngrams("moth"), ngrams("c")) == ([" mot", "moth", "oth "], [" c "])
