import functools
import math
from ctypes import POINTER
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from tailwise import Pooled
from tailwise.data.dataset import Rows, Schema, as_features, as_labels
from tailwise.data.weighting import Weighting
from tailwise.data.words import RULE
from tailwise.methods import training
from tailwise.methods.pooled import vectors
from tailwise.methods.pooled.kernels import kernel
from tailwise.methods.pooled.scorer import rate_of_unseen
from tailwise.methods.pooled.shortlist import band_of
from tailwise.methods.pooled.spelling import SPELLING, Dictionary, Kind, Spelling
from tailwise.methods.pooled.titles import check_titles, fit_titles
from tailwise.metrics.hits import hit_matrix
from tailwise.native import LONGS, SIZE
from tailwise.text.encoder import encode
from tailwise.text.lexicon import Lexicon
from tailwise.text.terms import folded_words, grams
from tests.methods.pooled_support import examining, features_of, shortlist_of
from tests.support import named_data
from tests.text.support import ENCODER, use_stand_in

TEXTS = ["Whale hunting at sea", "The sea, the sea", "A history of whale oil", "Cooking with oil"]
NAMES = ["Whale hunting", "Sea stories", "Oil", "Walfang", "", "Sea food"]
DESCRIPTIONS = ["", "Ocean tales; life at sea", "", "", "Cooking", ""]
LABELS = [[1, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [1, 0, 1, 1, 0, 0], [0, 0, 1, 0, 1, 0]]


def indexed(rows, schema, **settings):
    model = Pooled(reweight=False, **settings)
    training.begin(model, rows, schema)
    training.fit_stage(model, rows, "index")
    return model.prepare()


def read(indexes, X, words, own=-1):
    index, text = indexes
    encoded = None
    if text.vectors:
        labels = index.train.Y[[own]] if own >= 0 else None
        (encoded,) = text.vectors.compare(encode(ENCODER, [words]), labels)
    return examining(index, X, own=own, text=text, words=words, encoded=encoded)


def test_features_of_names_worked_by_hand():
    train = Rows(as_features(np.eye(4)), as_labels(np.array(LABELS)), texts=TEXTS)
    indexes = indexed(train, Schema(label_texts=NAMES, label_descriptions=DESCRIPTIONS))
    text = "Life on the SEA: " + "and " * 10 + "whale hunting, Walfangschiffe, sea cooking"
    found = features_of(read(indexes, as_features(np.eye(4)[[1]]), text), range(5))

    def idf(rows):
        return math.log(5 / (rows + 0.5))

    sea = idf(2) / (idf(2) + idf(0))
    expected = {
        "names/share": [1, sea, 0, 0, 1],  # The label without a name goes by its description.
        "names/share in lead": [0, sea, 0, 0, 0],
        "names/word pairs": [1, 0, 0, 0, 0],
        "names/rarest missing": [0, idf(0), idf(2), idf(0), 0],
        "names/repeats": [math.log(2), sea * math.log(3), 0, 0, math.log(2)],
        # Both rows with "sea" have the second label, and one is added to their number.
        "names/precision": np.sqrt([2 / 3, 2 / 3, 0, 0, 1 / 2]),
        # The compound lacks the last of the six runs of " walfang ", which are all equally rare.
        "letters/worst word": [0, 1, 1, 1 / 6, 0],
        "descriptions/best share": [0, (idf(0) + idf(2)) / (idf(0) + idf(1) + idf(2)), 0, 0, 0],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-5, err_msg=name)


def test_a_label_does_not_vouch_for_its_own_name():
    train = Rows(as_features(np.eye(4)), as_labels(np.array(LABELS)), texts=TEXTS)
    indexes = indexed(train, Schema(label_texts=NAMES))
    # The one neighbour has "Sea stories" alone. That is evidence for "Sea food", not for itself.
    found = features_of(read(indexes, as_features(np.eye(4)[[1]]), "sea"), [1, 5], by_text=True)
    assert found["related/share"][0] == pytest.approx(0.01)
    assert found["related/share"][1] > 0.1
    np.testing.assert_allclose(found["names/best promise"], np.sqrt([0.1 / 4, 2.1 / 4]), rtol=1e-5)


def test_a_left_out_text_looks_like_a_new_text_to_a_model_without_it(monkeypatch):
    use_stand_in(monkeypatch)
    # Hold fixed the averages that keep the row: the idf of runs of letters, and the mean vectors.
    frequency, lexicon_of = Lexicon.frequency, Lexicon.of
    monkeypatch.setattr(Lexicon, "of", lambda *given: replace(lexicon_of(*given), n_texts=98))
    monkeypatch.setattr(
        Lexicon,
        "frequency",
        lambda self, terms, letters=False: frequency(self, terms) * (not letters),
    )
    monkeypatch.setattr(
        Weighting,
        "fit",
        lambda kind, X: Weighting(kind, np.ones(X.shape[1]) if kind == "tfidf" else None),
    )
    monkeypatch.setattr(vectors, "_mean", lambda each: np.zeros(each.shape[1], np.float32))
    data = named_data(rows=60, features=40, labels=12)
    noise = np.random.default_rng(0).uniform(1, 1.1, data.train.X.nnz).astype(np.float32)
    X = data.train.X
    train = replace(data.train, X=sparse.csr_array((X.data * noise, X.indices, X.indptr), X.shape))
    order = np.random.default_rng(0).permutation(60)
    whole = indexed(train, data.schema, encoder=ENCODER)
    for own in range(4):
        rest, text = train.take(np.delete(order, own)), train.texts[order[own]]
        smaller = indexed(rest, data.schema, encoder=ENCODER)
        seen, row = np.flatnonzero(rest.label_counts), whole[0].train.X[[own]]
        found = features_of(read(whole, row, text, own), seen)
        expected = features_of(read(smaller, row, text), seen)
        # These weigh words by an idf that keeps the row.
        kept = "names/priority", "descriptions/"
        plain = "context/", "geometry/", "linear/", "head_labels/"
        for name in [name for name in expected if not name.startswith(kept + plain)]:
            np.testing.assert_allclose(found[name], expected[name], atol=3e-3, err_msg=name)


@pytest.mark.parametrize(
    "change", [lambda x: x[:-1], lambda x: np.append(x, x[:1]), lambda x: x[None]]
)
def test_damaged_letters_of_titles_are_refused(change):
    part = fit_titles(TEXTS, RULE)
    check_titles(part, len(TEXTS))
    with pytest.raises(ValueError, match="not lines of text"):
        check_titles(part | {"grams": change(part["grams"])}, len(TEXTS))


TERMS = {
    Kind.WORD: lambda words: words,
    Kind.WORD_PAIR: lambda words: [" ".join(pair) for pair in pairwise(words)],
    Kind.WORD_START: lambda words: [word[:5] for word in words],
    Kind.RUN: lambda words: [run for word in words for run in grams(word)],
}


@pytest.mark.parametrize("kind", Kind)
def test_a_dictionary_finds_what_a_dict_finds(kind):
    look_up = kernel("spelling", "look_up", SIZE, POINTER(Dictionary), SPELLING, LONGS)
    rng, letters = np.random.default_rng(0), list("aabbbé鯨ж\U00010437 ,\n")
    texts = ["".join(rng.choice(letters, size)) for size in rng.integers(0, 40, 600)]
    known = dict.fromkeys(x for text in texts[:300] for x in TERMS[kind](folded_words(text, RULE)))
    ids, terms, row = {x: at for at, x in enumerate(known)}, Dictionary(kind, known), Spelling()
    for text in texts:
        row.take_up(text, RULE)
        found = np.empty(row.size, np.int64)
        expected = [ids.get(term, -1) for term in TERMS[kind](folded_words(text, RULE))]
        assert found[: look_up(terms, row, found)].tolist() == expected


def test_the_likeness_of_titles_is_the_cosine_of_their_leads():
    data = named_data(rows=60, features=40, labels=12)
    index, _ = indexes = indexed(data.train, data.schema)
    texts = [data.train.texts[at] for at in np.random.default_rng(0).permutation(60)]
    new = "w1 w22 w1 unknown " * 3 + "w30 w31"
    leads = [set(TERMS[Kind.RUN](folded_words(each, RULE)[:12])) for each in (*texts, new)]
    has = np.array([[run in lead for run in sorted(set().union(*leads[:-1]))] for lead in leads])
    weights = has * (np.log(61 / (1 + has[:-1].sum(axis=0))) + 1)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-9)
    cosines, seen = weights[:-1] @ weights[-1], np.flatnonzero(index.counts)
    found = features_of(read(indexes, data.test.X[[0]], new), seen)
    expected = (index.train.Y.toarray()[:, seen] * cosines[:, None]).max(axis=0)
    np.testing.assert_allclose(found["titles/nearest"], expected, atol=1e-6)
    np.testing.assert_allclose(found["titles/closest row"], cosines.max(), atol=1e-6)


def test_the_bound_on_a_names_priority_loses_no_label_of_the_shortlist():
    train, test, names = named_world(rows=400, labels=300)
    names = [f"{name} {names[at % 7]}" for at, name in enumerate(names)]
    index, text = indexed(train, Schema(label_texts=names))
    seen, bands = np.flatnonzero(index.counts), band_of(index.counts)
    for row in range(20):
        words = f"{test.texts[row]} {names[row]}"
        examiner = examining(index, test.X[[row]], depth=3, text=text, words=words)
        priority = examiner.reading.priorities.of(examiner.query, seen)
        order = seen[np.argsort(-priority, kind="stable")[: np.sum(priority > 0)]]
        best = [label for band in range(9) for label in order[bands[order] == band][:3]]
        assert shortlist_of(examiner).pairs.listed.labels.tolist() == best


def named_world(seed=0, rows=1500, labels=900):
    """Synthetic rows of which six in ten have their one label's name, among unrelated words."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(labels + 200)]
    truth = rng.integers(labels, size=2 * rows)
    ids = rng.integers(len(words), size=(2 * rows, 6))
    ids[:, 0] = np.where(rng.random(2 * rows) < 0.6, truth, ids[:, 0])
    ids = rng.permuted(ids, axis=1)
    X = sparse.csr_array((np.ones(ids.size), (np.arange(ids.size) // 6, ids.ravel())))
    Y = sparse.csr_array((np.ones(len(truth)), (np.arange(len(truth)), truth)), (len(ids), labels))
    data = Rows(as_features(X), as_labels(Y), texts=[" ".join(words[x] for x in y) for y in ids])
    return data.take(np.arange(rows)), data.take(np.arange(rows, 2 * rows)), words[:labels]


@functools.cache
def fitted_in_named_world(**settings):
    train, test, names = named_world()
    model = Pooled(networks=1, shortlist=4, neighbours=16, **settings)
    return model.fit(train, train.Y, schema=Schema(label_texts=names)), test


def test_names_help_where_they_occur_in_the_rows():
    (named, test), (plain, _) = fitted_in_named_world(), fitted_in_named_world(names=False)
    ours, without = (
        hit_matrix(test.Y, x.top_k(test, 3, "tail").labels).sum() for x in (named, plain)
    )
    assert ours > 1.3 * without


def test_unseen_labels_are_found_and_their_probabilities_add_up():
    model, test = fitted_in_named_world()
    truth = test.Y[:, model.label_counts_ == 0]
    assert hit_matrix(test.Y, model.top_k(test, 3, "unseen").labels).sum() > 0.5 * truth.sum()
    assert model.decision_function(test, "unseen").sum() == pytest.approx(truth.sum(), rel=0.4)


def test_unseen_labels_share_the_mass_of_those_with_one_positive():
    counts = np.array([0, 1, 1, 1, 5])
    assert rate_of_unseen(counts, 400) == 0.01
    assert rate_of_unseen(counts, 2) == 1


@pytest.mark.parametrize("group", ["descriptions", "letters", "related", "titles"])
def test_an_ablation_hides_its_group_from_both_combiners(group):
    data = named_data(rows=60, features=40, labels=12)
    model = Pooled(networks=1, **{group: False}).fit(data.train, data.train.Y, schema=data.schema)
    offered, used = model.parts_["pairs"][0], model.parts_["combiner"][0]
    assert used["names"] != offered["names"]
    for key in ("names", "unseen_names"):
        assert used[key] == [name for name in offered[key] if not name.startswith(group)]
