"""The search for a row's best labels, against a scan of all scores."""

import numpy as np
import pytest
from scipy import sparse

from tailwise import BR
from tailwise.data.dataset import as_features
from tailwise.linear.block_max import push_best
from tailwise.linear.inverted_index import TILE_LABELS, InvertedIndex
from tailwise.linear.weights import Weights
from tailwise.ranking import NO_LABEL, Block
from tailwise.ranking.top import NanScores, TopK
from tailwise.utils.csr import Csr
from tests.linear.test_inverted_index import problem


def searched(weights, X, k, wanted):
    """The ranking, which must be that of the scan to the last bit."""
    n_rows, n_labels = X.shape[0], len(weights)
    index = InvertedIndex(weights, labels=np.random.default_rng(0).permutation(n_labels))
    id_of = np.where(np.isin(np.arange(n_labels), wanted), np.arange(n_labels), NO_LABEL)
    search, scan = (TopK(n_rows, wanted, k, id_of.astype(np.int32)) for _ in range(2))
    for rows in (slice(0, 1), slice(1, n_rows)):
        push_best(index, Csr.of(X), search, rows)
    scan.add(Block(0, index.labels, index.scores(Csr.of(X))))
    found, expected = search.finish(), scan.finish()
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.scores, expected.scores)
    return found


@pytest.mark.parametrize("n_labels", [1, 33, 700, 2 * TILE_LABELS + 40])
@pytest.mark.parametrize("k", [1, 5, 300])
@pytest.mark.parametrize("step", [1, 50])
def test_it_finds_what_a_scan_finds(n_labels, k, step):
    weights, X = problem(n_labels)
    for rows in (X, abs(X)):
        searched(weights, rows, k, np.arange(0, n_labels, step))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_close", [30, 3000])
def test_labels_that_only_rounding_tells_apart(seed, n_close):
    rng = np.random.default_rng(seed)
    W = np.zeros((3000, 40))
    W[:, ::2] = rng.random((3000, 20)) / 100
    W[rng.permutation(3000)[:n_close]] = rng.permuted(np.tile(rng.random(40), (n_close, 1)), axis=1)
    X = as_features(np.ones((3, 40)) * rng.random((3, 1)))
    found = searched(Weights.without_bias(as_features(W)), X, 5, np.arange(3000))
    np.testing.assert_allclose(found.scores, found.scores[:, :1].repeat(5, axis=1), rtol=1e-6)


def test_of_labels_that_all_tie_the_lowest_win():
    weights = Weights.without_bias(sparse.csr_array((TILE_LABELS + 5, 4), dtype=np.float32))
    found = searched(weights, as_features(np.ones((2, 4))), 3, np.arange(len(weights)))
    assert found.labels.tolist() == [[0, 1, 2]] * 2


def test_a_score_that_overflows_is_not_passed_over():
    W = np.ones((100, 2))
    W[77] = 1e30, -1e30
    index, ids = InvertedIndex(Weights.without_bias(as_features(W))), np.arange(100, dtype=np.int32)
    with pytest.raises(NanScores):
        push_best(index, Csr.of(as_features([[1e30, 1e30]])), TopK(1, ids, 1, ids), slice(0, 1))


def test_a_subclass_is_ranked_by_its_own_scores():
    class Reversed(BR):
        def score_blocks(self, test, labels):
            return (x._replace(scores=-x.scores) for x in super().score_blocks(test, labels))

    X = np.eye(2)
    assert BR().fit(X, X).top_k(X, 1).labels.tolist() == [[0], [1]]
    assert Reversed().fit(X, X).top_k(X, 1).labels.tolist() == [[1], [0]]
