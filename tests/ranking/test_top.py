import numpy as np
import pytest
from scipy import sparse

from tailwise import TailwiseError, rank_scores
from tailwise.ranking import Block
from tailwise.ranking.top import TopK


@pytest.mark.parametrize("seed", range(20))
def test_blocks_in_any_order_equal_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-3, 4, (9, 40)).astype(np.float32)
    scores[rng.random(scores.shape) < seed / 20] = -np.inf
    labels, depth = np.flatnonzero(rng.random(40) < 0.6), rng.integers(1, 30)
    top = TopK(9, labels, depth)
    for columns in np.array_split(rng.permutation(40), 3):
        top.add(Block(4, columns, scores[4:, columns]))
        top.add(Block(0, columns, scores[:4, columns]))
    ranking = top.finish()
    expected = labels[np.argsort(-scores[:, labels], axis=1, kind="stable")[:, :depth]]
    np.testing.assert_array_equal(ranking.labels, expected)
    np.testing.assert_array_equal(ranking.scores, np.take_along_axis(scores, expected, axis=1))


def test_a_label_without_a_score_ranks_below_zero_and_negative_scores():
    ranking = rank_scores(sparse.csr_array(([-5.0, 0.0], [1, 3], [0, 2]), (1, 5)), 4)
    assert ranking.labels.tolist() == [[3, 1, 0, 2]]
    assert ranking.scored.tolist() == [2]


@pytest.mark.parametrize("as_given", [np.array, sparse.csr_array])
def test_scores_that_only_float64_tells_apart_keep_their_order(as_given):
    row = [-2e300, -1e300, -1e-60, 1e-70, 1e-60, 1 - 2e-12, 1 - 1e-12, 1, 1e300, 2e300, np.inf]
    assert rank_scores(as_given([row]), 11).labels.tolist() == [list(range(11))[::-1]]


def test_nan_is_refused():
    with pytest.raises(TailwiseError, match="NaN"):
        rank_scores([[1, np.nan]], 1)
