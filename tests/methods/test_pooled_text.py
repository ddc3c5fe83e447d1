import functools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tailwise import Pooled
from tailwise.base import training
from tailwise.data.dataset import Rows, Schema, as_features, as_labels
from tailwise.data.words import RULE
from tailwise.methods.pooled.retrieval.candidates import bucket_of
from tailwise.methods.pooled.scorer import expected_count
from tailwise.methods.pooled.word_index import check_titles, fit_titles
from tailwise.metrics.hits import hit_matrix
from tailwise.text.encoder import encode, on_grid
from tailwise.text.terms import folded_words, ngrams
from tests.methods.pooled_support import candidates_of, features_of, next_query, set_query
from tests.support import named_data
from tests.text.support import ENCODER

TEXTS = ["Whale hunting at sea", "The sea, the sea", "A history of whale oil", "Cooking with oil"]
NAMES = ["Whale hunting", "Sea stories", "Oil", "Walfang", "", "Sea food"]
DESCRIPTIONS = ["", "Ocean tales; life at sea", "", "", "Cooking", ""]
LABELS = [[1, 1, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [1, 0, 1, 1, 0, 0], [0, 0, 1, 0, 1, 0]]


def with_index(rows, schema, **settings):
    model = Pooled(features="unit", reweight=False, **settings)
    training.begin(model, rows, schema)
    model.parts_["index"] = [x for _, x in training.run_stage(model, model.stages()[0], rows)[1]]
    return model


def indexed(rows, schema, **settings):
    return with_index(rows, schema, **settings).prepare()


def read(indexes, X, words, own=-1):
    index, text = indexes.index, indexes.text
    vectors = encode(ENCODER, [words]) if text.vectors else None
    return set_query(index, X, own=own, text=text, words=words, vectors=vectors)


def test_features_of_names_worked_by_hand():
    train = Rows(as_features(np.eye(4)), as_labels(np.array(LABELS)), texts=TEXTS)
    indexes = indexed(train, Schema(label_texts=NAMES, label_descriptions=DESCRIPTIONS))
    text = "Life on the SEA: " + "and " * 10 + "whale hunting, Walfangschiffe, sea cooking"
    found = features_of(read(indexes, as_features(np.eye(4)[[1]]), text), np.arange(5))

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
        # The compound lacks the last of the six 4-grams of " walfang ", which are all equally rare.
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


def test_a_left_out_text_looks_like_a_new_text_to_a_model_without_it():
    data = named_data(rows=60, features=40, labels=12)
    noise = np.random.default_rng(0).uniform(1, 1.1, data.train.X.nnz).astype(np.float32)
    X = data.train.X
    train = replace(data.train, X=sparse.csr_array((X.data * noise, X.indices, X.indptr), X.shape))
    order, whole = np.random.default_rng(0).permutation(60), with_index(train, data.schema)
    indexes, lexicon = whole.prepare(), whole.parts_["index"][4]
    for own in range(4):
        rest, text = train.take(np.delete(order, own)), train.texts[order[own]]
        smaller = with_index(rest, data.schema)
        # The number of texts and the idf of n-grams keep the row.
        smaller.parts_["index"][4] |= {x: lexicon[x] for x in ("n_texts", "grams", "grams_counts")}
        seen, row = np.flatnonzero(rest.label_counts), indexes.index.train.X[[own]]
        found = features_of(read(indexes, row, text, own), seen)
        expected = features_of(read(smaller.prepare(), row, text), seen)
        # The retrieval score weighs words by an idf that keeps the row.
        for name in expected.keys() - {"names/priority"}:
            if name.startswith(("names/", "letters/", "related/")):
                np.testing.assert_allclose(found[name], expected[name], atol=3e-3, err_msg=name)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def voted(cosines, Y):
    """The features of a similarity of under 64 rows."""
    of_labels = [np.sort(cosines[label > 0])[::-1] for label in Y.T]
    mean, shares = np.array([x.mean() for x in of_labels]), cosines.clip(0) / cosines.max()
    return {
        "mean": mean / np.sqrt(np.abs(mean) + 1e-3),
        "nearest": [x[0] for x in of_labels],
        "second nearest": [x[1] if len(x) > 1 else 0 for x in of_labels],
        "broad vote": np.log(shares**2 @ Y / np.sum(shares**2) + 1e-3),
        "sharp vote": np.log(shares**10 @ Y / np.sum(shares**10) + 1e-3),
        "closest row": cosines.max(),
    }


@pytest.mark.parametrize("own", [-1, 0, 3])
@pytest.mark.usefixtures("stand_in")
def test_features_of_titles_and_of_an_encoder_match_their_dense_formulas(own):
    data = named_data(rows=60, features=40, labels=12)
    indexes = indexed(data.train, data.schema, encoder=ENCODER)
    index, text = indexes.index, indexes.text
    texts = [data.train.texts[at] for at in np.random.default_rng(0).permutation(60)]
    words = texts[own] if own >= 0 else "w1 w22 w1 unknown " * 3 + "w30 w31"
    others = np.arange(60) != own
    Y = index.train.Y.toarray()[others]
    seen, query = np.flatnonzero(Y.any(axis=0)), read(indexes, index.train.X[[own]], words, own)

    openings = [{y for x in folded_words(x, RULE)[:12] for y in ngrams(x)} for x in (*texts, words)]
    has = np.array(
        [[x in opening for x in sorted(set().union(*openings[:-1]))] for opening in openings]
    )
    weights = has * (np.log(61 / (1 + has[:-1].sum(axis=0))) + 1)
    cosines = unit(weights[:-1][others]) @ unit(weights[-1] * has[:-1][others].any(axis=0))
    expected = {f"titles/{name}": x for name, x in voted(cosines, Y[:, seen]).items()}

    names, rows = text.vectors.labels, text.vectors.rows[others].astype(np.float64)
    (vector,) = on_grid(encode(ENCODER, [words]) - text.vectors.part["row_centre"])
    expected |= {f"encoder/{name}": x for name, x in voted(rows @ vector, Y[:, seen]).items()}
    mapping = np.linalg.solve(rows.T @ rows + np.eye(len(vector)), rows.T @ unit(Y @ names))
    sums = Y.T[seen] @ rows
    centroids = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 0.01)
    expected |= {
        "encoder/name": names[seen] @ vector,
        "encoder/mapped name": names[seen] @ unit(vector @ mapping),
        "encoder/centroid": centroids @ vector,
        "encoder/name of centroid": np.sum(centroids * names[seen], axis=1),
    }
    found = features_of(query, seen)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=2e-3, err_msg=name)


@pytest.mark.parametrize(
    "change", [lambda x: x[:-1], lambda x: np.append(x, x[:1]), lambda x: x[None]]
)
def test_damaged_ngrams_of_titles_are_refused(change):
    part = fit_titles(TEXTS, RULE)
    check_titles(part, len(TEXTS))
    with pytest.raises(ValueError, match="not lines of text"):
        check_titles(part | {"grams": change(part["grams"])}, len(TEXTS))


def test_a_name_raises_the_score_by_which_its_label_is_retrieved():
    train, test, names = named_world(rows=400, labels=300)
    names = [f"{name} {names[at % 7]}" for at, name in enumerate(names)]
    index, text, *_ = indexed(train, Schema(label_texts=names))
    seen, buckets = np.flatnonzero(index.counts), bucket_of(index.counts)
    query, plain = set_query(index, test.X[[0]], depth=3, text=text), set_query(index, test.X[[0]])
    for row in range(20):
        next_query(query, test.X[[row]], words=f"{test.texts[row]} {names[seen[row]]}")
        scores, without = (
            x.retrieval_scores[0, seen] for x in (query, next_query(plain, test.X[[row]]))
        )
        assert np.all(scores >= without) and scores[row] > without[row] + 0.5
        order = seen[np.argsort(-scores, kind="stable")[: np.sum(scores > 0)]]
        best = [label for bucket in range(9) for label in order[buckets[order] == bucket][:3]]
        assert candidates_of(query)[0].tolist() == best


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
    assert expected_count(counts, 400) == 0.01
    assert expected_count(counts, 2) == 1


@pytest.mark.parametrize("group", ["descriptions", "letters", "related", "titles"])
def test_an_ablation_hides_its_group_from_both_rerankers(group):
    data = named_data(rows=60, features=40, labels=12)
    model = Pooled(networks=1, **{group: False}).fit(data.train, data.train.Y, schema=data.schema)
    offered, used = model.parts_["pairs"][0], model.parts_["combiner"][0]
    assert used["names"] != offered["names"]
    for key in ("names", "unseen_names"):
        assert used[key] == [name for name in offered[key] if not name.startswith(group)]
