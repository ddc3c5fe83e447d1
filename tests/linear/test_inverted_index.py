"""Scores by feature, against SciPy's product."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import as_features
from tailwise.linear.inverted_index import TILE_LABELS, InvertedIndex, grouped
from tailwise.linear.weights import Weights
from tailwise.utils.csr import Csr


def problem(n_labels, n_features=60):
    """Some features have a weight for every label, and some for none."""
    rng = np.random.default_rng(n_labels)
    used = rng.random((n_labels, n_features)) < np.linspace(0, 1, n_features) ** 3
    W = as_features(rng.normal(size=used.shape) * used)
    X = rng.normal(size=(20, n_features)) * (rng.random((20, n_features)) < 0.2)
    X[[0, -1]] = 0
    return Weights(W, rng.normal(size=n_labels).astype(np.float32)), as_features(X)


@pytest.mark.parametrize("n_labels", [1, 31, 32, 75, TILE_LABELS + 40])
def test_scores_are_the_plain_product(n_labels):
    weights, X = problem(n_labels)
    expected = (X @ weights.matrix.T).toarray() + weights.bias
    np.testing.assert_allclose(InvertedIndex(weights).scores(Csr.of(X)), expected, atol=1e-5)


def test_a_score_depends_on_neither_the_other_rows_nor_the_other_labels():
    weights, X = problem(300)
    scores, some = InvertedIndex(weights).scores(Csr.of(X)), np.array([250, 3, 77])
    found = InvertedIndex(weights.take(some)).scores(Csr.of(X).rows(slice(3, 9)))
    np.testing.assert_array_equal(found, scores[3:9, some])


@pytest.mark.parametrize("piece", [700, 3 * TILE_LABELS])
def test_groups_hold_each_wanted_label_once(piece):
    weights, X = problem(3 * TILE_LABELS)
    ids = np.random.default_rng(0).permutation(len(weights))
    pieces = [
        (ids[x], weights.take(x)) for x in np.array_split(np.arange(len(ids)), len(ids) // piece)
    ]
    wanted = np.flatnonzero(np.arange(len(ids) - 5) % 5)
    indexes = list(grouped(pieces, wanted))
    assert len(indexes) == 3
    labels = np.concatenate([index.labels for index in indexes])
    np.testing.assert_array_equal(np.sort(labels), wanted)
    expected = InvertedIndex(weights).scores(Csr.of(X))[:, np.argsort(ids)[labels]]
    np.testing.assert_array_equal(np.hstack([x.scores(Csr.of(X)) for x in indexes]), expected)


def test_what_would_misdirect_the_kernel_is_refused():
    weights = Weights.without_bias(sparse.csr_array(np.eye(3, dtype=np.float32)))
    with pytest.raises(ValueError, match="4 features"):
        InvertedIndex(weights).scores(Csr.of(as_features(np.ones((1, 4)))))
    with pytest.raises(ValueError, match="one bias"):
        Weights(weights.matrix, np.zeros(2, np.float32))
