import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tailwise.data.words import RULE
from tailwise.text import term_weighting
from tailwise.text.term_weighting import TermWeighting
from tailwise.text.terms import folded_words, ngrams


def plain_terms(text, ordered):
    """The word terms and the n-ngrams of a text, each with the place of its word."""
    words = folded_words(text, RULE)[: 64 if ordered else None]
    singles = [(at, term) for at, word in enumerate(words, 1) for term in (word, word[:5])]
    pairs = list(enumerate(pairwise(words), 2)) if ordered else []
    return singles + pairs, [(at, x) for at, word in enumerate(words, 1) for x in ngrams(word)]


def plain_products(rows, labels, new, ordered):
    """The dot products of the `new` texts with each other."""
    products = np.zeros((len(new), len(new)))
    for group in range(2):
        in_rows, in_labels = (
            Counter(x for text in texts for x in {x for _, x in plain_terms(text, ordered)[group]})
            for texts in (rows, labels)
        )
        kept = [term for term, count in (in_rows + in_labels).items() if count > 1]
        X = np.zeros((len(new), len(kept)))
        for row, text in enumerate(new):
            terms = plain_terms(text, ordered)[group]
            for column, term in enumerate(kept):
                if places := [at for at, found in terms if found == term]:
                    idf = math.log((len(rows) + 1) / (in_rows[term] + 1)) + 0.1
                    X[row, column] = idf * math.sqrt(len(places) / (1 + ordered * places[0] / 4))
        X /= np.linalg.norm(X, axis=1, keepdims=True).clip(1e-9)
        products += X @ X.T
    return products


def weighting_of(rows, labels=(), ordered=True):
    return TermWeighting(TermWeighting.fit(rows, labels, RULE, ordered), RULE, ordered)


@pytest.mark.parametrize("ordered", [True, False])
def test_weights_match_a_plain_count(ordered):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcé鯨"), size)) for size in rng.integers(1, 9, 40)]
    texts = [" ".join(rng.choice(words, size)) for size in (*rng.integers(0, 9, 26), 90, 90, 0, 3)]
    rows, labels, new = texts[:18], texts[18:22], texts[22:]
    X = weighting_of(rows, labels, ordered).matrix(new)
    expected = plain_products(rows, labels, new, ordered)
    np.testing.assert_allclose((X @ X.T).toarray(), expected, atol=1e-5)


def test_hidden_markup_does_not_use_up_the_start_of_a_text():
    weighting, page = weighting_of(["whale oil"] * 2), f"<style>{'p {} ' * 900}</style>whale oil"
    X = weighting.matrix([page, "whale oil"]).toarray()
    assert X[0].any()
    np.testing.assert_array_equal(X[0], X[1])


def test_a_term_of_both_rows_and_labels_is_kept_before_a_commoner_one(monkeypatch):
    monkeypatch.setitem(term_weighting.MOST_TERMS, "words", 1)
    weighting = weighting_of(["the"] * 5 + ["oil"], ["oil"])
    found = weighting.matrix(["the", "oil"]).toarray()[:, : weighting.n_word_terms]
    assert found.tolist() == [[0], [1]]
