import copy
import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from tailwise import Centroid, Pooled, load_model
from tailwise.data.dataset import as_labels
from tailwise.methods.pooled.reranking.ensemble import SEEN, read_ensembles
from tailwise.methods.pooled.reranking.fallback import apply_fallback, fit_fallback
from tailwise.methods.pooled.reranking.forward import Network
from tailwise.methods.pooled.reranking.training import Gradient
from tailwise.methods.pooled.training_pairs import PairSampler
from tailwise.metrics.hits import hit_matrix
from tailwise.utils.csr import read_only
from tailwise.utils.store import Store, write_store
from tests.methods.pooled_support import candidates_of, set_query
from tests.support import named_data, toy_data

DATA = toy_data()
LARGER = toy_data(rows=2000, features=400, labels=300)


@functools.cache
def larger_scores(**settings):
    model = Pooled(networks=1, **settings).fit(LARGER.train.X, LARGER.train.Y)
    seen = np.flatnonzero(model.label_counts_)
    return model, model.decision_function(LARGER.test.X, seen), LARGER.test.Y.toarray()[:, seen]


@pytest.mark.parametrize("settings", [{}, {"shortlist": 1}], ids=["default", "mostly fallback"])
def test_probabilities_are_calibrated(settings):
    model, scores, truth = larger_scores(**settings)
    assert model.top_k(LARGER.test.X[:2]).probabilities
    assert ((scores >= 0) & (scores <= 1)).all()
    levels = np.digitize(scores, [0.003, 0.03, 0.2, 0.6])
    rare = np.broadcast_to(model.label_counts_[model.label_counts_ > 0] <= 7, scores.shape)
    for group in [*(levels == level for level in range(5)), rare]:
        expected, observed = scores[group].sum(), truth[group].sum()
        assert abs(expected - observed) < 0.15 * observed + 3 * observed**0.5


def test_the_offsets_undo_the_thinning_of_the_pairs():
    retrieval = larger_scores()[0].prepared._replace(neighbours=20, shortlist=8)
    # With one row in all, every pair is kept. With many, most positives and negatives are not.
    every, some = (
        PairSampler(retrieval, None, total).sample(slice(0, 2000)) for total in (1, 100_000)
    )
    assert not every["offset"].any() and len(some["truth"]) < len(every["truth"]) / 5
    column = every["names"].index("context/inverse count")
    for least in (2, 8, 32):
        odds = []
        for pairs in (every, some):
            counts = np.rint(1 / pairs["features"][:, column].astype(np.float32))
            in_bucket, truth = (least <= counts) & (counts < 2 * least), pairs["truth"]
            odds.append(
                np.sum(in_bucket & truth) / np.exp(pairs["offset"][in_bucket & ~truth]).sum()
            )
        assert odds[1] == pytest.approx(odds[0], rel=0.25)
    # A pair's features, its gaps among them, do not depend on which other pairs are kept.
    assert set(map(bytes, some["features"])) <= set(map(bytes, every["features"]))


def test_beats_the_centroid_on_a_synthetic_tail():
    baseline = Centroid().fit(LARGER.train.X, LARGER.train.Y)
    ours, theirs = (
        hit_matrix(LARGER.test.Y, model.top_k(LARGER.test.X, 1, "tail").labels).sum()
        for model in (larger_scores()[0], baseline)
    )
    assert ours > 1.1 * theirs


@functools.cache
def fitted_on_few_rows(**settings):
    return Pooled(networks=1, **settings).fit(DATA.train.X[:80], DATA.train.Y[:80])


@pytest.mark.parametrize("group", ["geometry", "linear", "head_labels"])
def test_an_ablation_drops_its_group_and_shares_the_earlier_stages(group):
    full, ablated = fitted_on_few_rows(), fitted_on_few_rows(random_state=3, **{group: False})
    names, fewer = (model.parts_["combiner"][0]["names"] for model in (full, ablated))
    assert fewer == [name for name in names if not name.startswith(group)] != names
    assert np.isfinite(ablated.decision_function(DATA.test.X, "tail")).all()
    assert [s.depends_on for s in full.stages()] == [s.depends_on for s in ablated.stages()]
    np.testing.assert_equal(ablated.parts_["pairs"], full.parts_["pairs"])


def test_dense_features_with_negative_values():
    rng = np.random.default_rng(0)
    Y = rng.random((500, 20)) < 0.4 / np.arange(1, 21)
    X = Y @ rng.normal(size=(20, 16)) + rng.normal(0, 0.3, (500, 16))
    best = Pooled(networks=1).fit(X[:400], Y[:400]).top_k(X[400:], 1).labels[:, 0]
    assert Y[400:][np.arange(100), best].sum() > 0.9 * Y[400:].any(axis=1).sum()


@pytest.mark.parametrize(
    ("X", "Y"),
    [([[1]], [[1]]), (np.zeros((4, 3)), np.eye(4)), (np.eye(4), np.eye(4))],
    ids=["one row", "empty rows", "single positives only"],
)
def test_data_without_a_training_pair_gets_probabilities(X, Y):
    scores = Pooled(networks=1).fit(X, Y).decision_function(X)
    assert ((scores > 0) & (scores < 1)).all()
    assert (scores.diagonal() == scores.max(axis=1)).all()


def logits_of(weights, features):
    inputs = ((features - weights["mean"]) / weights["scale"]).clip(-8, 8)
    hidden = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0)
    return hidden @ weights["output"] + inputs @ weights["direct"] + weights["bias"]


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    shapes = {"hidden": (8, 3), "hidden_bias": 8, "output": 8, "direct": 3, "bias": 1, "mean": 3}
    arrays = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    network = Network(**arrays, scale=np.float32([0.2, 1, 3]))
    features, truth = rng.normal(size=(50, 3)).astype(np.float32), rng.random(50) < 0.5
    offset = rng.normal(size=50).astype(np.float32)

    def loss(step):
        steps = np.split(step, np.cumsum([24, 8, 8, 3]))
        moved = [x + y.reshape(x.shape) for x, y in zip(network[:5], steps, strict=True)]
        weights = Network(moved[0].T, *moved[1:], *network[5:])._asdict()
        scores = logits_of(weights, features) + offset
        return np.mean(np.logaddexp(0, scores) - truth * scores)

    expected = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(44)]
    np.testing.assert_allclose(Gradient(network, 50)(features, truth, offset), expected, atol=1e-4)


def fallback(coefficients, retrieved, counts):
    score, size = retrieved / (np.abs(retrieved) + 0.25), np.log(counts)
    return expit(
        sum(x * y for x, y in zip(coefficients, (1, size, score, score * size), strict=True))
    )


def test_the_fallback_recovers_the_model_that_made_its_sample():
    rng = np.random.default_rng(0)
    retrieved, counts = rng.random((2000, 50)) * 0.4, np.arange(1.0, 51)
    chance = expit(-6 + 0.7 * np.log(counts) + 4 * retrieved / (retrieved + 0.25))
    truth = rng.random(chance.shape) < chance
    kept = truth | (rng.random(chance.shape) < 0.2)
    sample = (each[kept] for each in np.broadcast_arrays(retrieved, counts, truth))
    coefficients = fit_fallback(*sample, np.where(truth, 1, 5)[kept], 2000)
    assert np.median(np.abs(fallback(coefficients, retrieved, counts) / chance - 1)) < 0.05


def test_the_fallback_is_precise_for_small_and_large_probabilities():
    retrieved = np.linspace(-3, 3, 1001, dtype=np.float32)[None]
    counts, scores = np.arange(1.0, 1002), np.empty_like(retrieved)
    fixed = (read_only(x, np.float32) for x in ([-20, 0.5, 30, 1], np.log(counts), np.ones(1001)))
    apply_fallback(*fixed, retrieved, scores)
    np.testing.assert_allclose(scores, fallback([-20, 0.5, 30, 1], retrieved, counts), rtol=2e-5)


def test_scores_are_the_networks_on_the_shortlist_and_the_fallback_off_it():
    model = fitted_with_short_lists()
    seen, parts = np.flatnonzero(model.label_counts_), model.parts_["combiner"]
    rows, (names, networks) = model.columns_.for_training(DATA.test).X, read_ensembles(parts)[SEEN]
    for row, scores in enumerate(model.decision_function(DATA.test.X[:8], seen)):
        query = set_query(model.prepared.index, rows[[row]], neighbours=128, depth=2)
        labels, _, _ = candidates_of(query)
        features = query.seen.compute_features(1)[query.seen.rows_of(names), : len(labels)]
        logits = [logits_of(each, features.T.astype(np.float64)) for each in networks]
        expected = fallback(
            parts[0]["fallback"], query.retrieval_scores[0, seen], model.label_counts_[seen]
        )
        expected[np.searchsorted(seen, labels)] = expit(np.mean(logits, axis=0))
        assert 0 < len(labels) < len(seen)
        np.testing.assert_allclose(scores, expected, rtol=1e-4)


@functools.cache
def fitted_with_short_lists(named=False):
    data = named_data() if named else DATA
    schema = data.schema
    if named:  # More unseen labels than their shortlist holds.
        names = [*schema.label_texts, *(f"w{at} w{at + 7}" for at in range(20))]
        schema = replace(schema, label_texts=names, label_descriptions=None)
    Y = np.pad(data.train.Y.toarray(), [(0, 0), (0, 20 * named)])
    return Pooled(networks=2, shortlist=2).fit(
        replace(data.train, Y=as_labels(Y)), Y, schema=schema
    )


@pytest.mark.parametrize("named", [False, True])
def test_no_bit_of_a_score_depends_on_the_other_rows_or_labels_or_on_the_threads(named):
    model, test = (
        copy.deepcopy(fitted_with_short_lists(named)),
        (named_data() if named else DATA).test,
    )
    order = np.random.default_rng(0).integers(60, size=300)
    alone = np.vstack([model.decision_function(test.take(np.array([x]))) for x in range(60)])[order]
    model.set_params(n_jobs=3)
    np.testing.assert_array_equal(model.decision_function(test.take(order)), alone)
    for labels in np.flatnonzero(model.label_counts_)[:3], np.flatnonzero(alone[0] >= 0)[-3:]:
        np.testing.assert_array_equal(
            model.decision_function(test.take(order), labels), alone[:, labels]
        )


def test_few_training_rows_are_searched_without_a_limit():
    model = copy.deepcopy(larger_scores()[0])
    expected = model.decision_function(LARGER.test.X[:20])
    found = model.set_params(reach=1).decision_function(LARGER.test.X[:20])
    np.testing.assert_array_equal(found, expected)


def test_a_model_that_was_saved_without_a_reach_searches_all_rows(tmp_path):
    fitted_with_short_lists().save(tmp_path / "new.model")
    new = Store(tmp_path / "new.model", "model")
    del new.meta["settings"]["reach"]
    with write_store(tmp_path / "old.model", "model", new.meta) as old:
        for group in new.groups:
            old.copy(new, group)
    assert load_model(tmp_path / "new.model").reach == Pooled().reach
    assert load_model(tmp_path / "old.model").reach is None
