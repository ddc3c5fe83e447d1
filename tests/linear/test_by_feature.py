"""The layout by feature gives the bits of the layout by label."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from tailwise import TailwiseError
from tailwise.data.dataset import as_features
from tailwise.linear.weights import Weights
from tailwise.linear import by_feature as module
from tailwise.linear.by_feature import ByFeature
from tailwise.ranking.top import TopK, rank_scores


def drawn(n_labels, scale=1):
    """Weights that run from empty to full features, with twins; their ids; and rows."""
    rng = np.random.default_rng(n_labels)
    W = scale * rng.normal(size=(n_labels, 30)) * (rng.random((n_labels, 30)) < np.arange(30) / 60)
    twins = rng.integers(0, n_labels, n_labels)
    weights = Weights(as_features(W[twins]), rng.normal(size=n_labels).astype("f4")[twins])
    X = rng.normal(size=(20, 30)) * (rng.random((20, 30)) < np.arange(20)[:, None] / 20)
    X[::2] = abs(X[::2])
    return weights, 2 * rng.permutation(n_labels), as_features(X)


def by_feature(weights, ids, **options):
    pieces = np.array_split(np.arange(len(ids)), 3)
    return ByFeature(lambda: ((ids[x], weights.take(x)) for x in pieces), 30, **options)


@pytest.mark.parametrize("n_labels", [1, 63, 4096, 9001])
def test_scores(n_labels):
    weights, ids, X = drawn(n_labels)
    found = by_feature(weights, ids).scores(X)
    np.testing.assert_array_equal(found, weights.scores(X))
    np.testing.assert_allclose(found, (X @ weights.matrix.T).toarray() + weights.bias, atol=1e-4)


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize(("n_labels", "k"), [(2, 5), (63, 63), (4096, 1), (9001, 7)])
def test_the_best_of_a_label_set_with_ties_to_the_lower_id(n_labels, k, logistic):
    weights, ids, X = drawn(n_labels, scale=8)  # Sigmoids of unequal values then tie at 1.
    table, asked = by_feature(weights, ids), np.sort(ids[::2])
    scores = np.full((20, 2 * n_labels), -np.inf, np.float32)
    scores[:, ids] = expit(weights.scores(X)) if logistic else weights.scores(X)
    expected, request, top = (
        rank_scores(scores, k, asked),
        table.request(asked),
        TopK(20, asked, k),
    )
    table.offer(X, request, logistic, top.heaps(slice(None)))
    found = top.finish()
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.scores, expected.scores)
    for row in range(20):
        labels, best = table.best(X[[row]].indices, X[[row]].data, request, logistic, k)
        assert labels[: len(asked)] == expected.labels[row].tolist()
        assert best == [*expected.scores[row].tolist(), *[-np.inf] * (len(best) - len(asked))]


def awkward(seed):
    """Weights, biases and rows of any scale, with outliers, ties and near ties."""
    rng = np.random.default_rng(seed)
    n_labels, width = rng.choice([5, 127, 129, 700]), rng.choice([1, 7, 70])
    scales = 10.0 ** rng.choice([0, 0, 0, 0, -42, -20, -3, 4, 12], 3)
    W = rng.standard_t(2, (n_labels, width)) + rng.choice([0, 0, -3, 3])
    W *= rng.random(W.shape) < rng.random(width) ** 3
    bias = rng.normal(size=n_labels) * rng.choice([0, 1e-6, 0.1, 1]) + rng.choice([0, -1, 1e4])
    X = rng.exponential(size=(12, width)) * (rng.random((12, width)) < rng.random((12, 1)))
    if seed % 3 == 0:
        W, bias, X = W.round(), bias.round(), X.round()
    elif seed % 3 == 1:
        W = W[rng.integers(0, 4, n_labels)] * (1 + 2e-7 * rng.normal(size=W.shape))
    weights = Weights(as_features(scales[0] * W), (scales[1] * bias).astype("f4"))
    asked = rng.permutation(n_labels)[: rng.choice([1, n_labels // 2, n_labels])]
    return weights, rng.permutation(n_labels), np.sort(asked), as_features(scales[2] * X)


@pytest.mark.parametrize("patience", [1e6, 0.1])
def test_a_search_by_ceilings_misses_no_label(patience, monkeypatch):
    monkeypatch.setattr(module, "SEARCH_SHARE", patience)
    for seed in range(150):
        weights, ids, asked, X = awkward(seed)
        table = ByFeature(lambda piece=(ids, weights): [piece], X.shape[1])
        scores = weights.scores(X)[:, np.argsort(ids)]
        for logistic, k in ((False, 1), (False, 5), (True, 3), (False, 70)):
            expected = rank_scores(expit(scores) if logistic else scores, k, asked)
            top = TopK(X.shape[0], asked, k)
            table.offer(X, table.request(asked), logistic, top.heaps(slice(None)))
            found = top.finish()
            np.testing.assert_array_equal(found.labels, expected.labels, f"seed {seed}")
            np.testing.assert_array_equal(found.scores, expected.scores, f"seed {seed}")


def test_a_label_with_a_low_ceiling_is_not_scored_unless_a_value_is_negative():
    weights = Weights(
        as_features(np.linspace([1, 1], [2, 2], 5000) ** 200 / 2.0**200), np.zeros(5000, "f4")
    )
    table = ByFeature(lambda: [(np.arange(5000), weights)], 2)
    vars(table._layout)["dense"][0, 17] = 100  # The ceilings know nothing of this.
    request = table.request(np.arange(5000))
    assert table.best([0, 1], [1, 1], request, False, 1)[0] == [4999]
    assert table.best([0, 1], [1, -1], request, False, 1)[0] == [17]


@pytest.mark.parametrize("second", [0, -3e38])
def test_infinity_or_nan_is_an_error_only_in_a_label_that_is_asked_for(second):
    matrix = sparse.csr_array(np.pad([[3e38, second], [1, 1]], [(0, 0), (0, 28)]), dtype="f4")
    table, row = by_feature(Weights(matrix, np.zeros(2, "f4")), np.arange(2)), ([0, 1], [4, 4])
    assert table.best(*row, table.request([1]), False, 1) == ([1], [8])
    with pytest.raises(TailwiseError, match="overflowed"):
        table.best(*row, table.request([0, 1]), False, 1)


def test_it_does_without_ceilings_where_only_the_weights_fit():
    weights, ids, X = drawn(9001)
    roomy = by_feature(weights, ids)
    tight = by_feature(weights, ids, most_bytes=roomy._bytes.sum())
    assert roomy._levels and not tight._levels
    row = X[[10]].indices, X[[10]].data
    assert tight.best(*row, tight.request(ids), False, 3) == roomy.best(
        *row, roomy.request(ids), False, 3
    )


def test_it_refuses_more_memory_than_it_may_have():
    with pytest.raises(MemoryError):
        by_feature(*drawn(63)[:2], most_bytes=1000)
