from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from tailwise.errors import TailwiseError
from tailwise.propensity import optimise_coverage, optimise_macro_f, plug_in
from tailwise.ranking.top import rank_scores

RULES = [
    partial(plug_in, propensities=np.full(6, 0.5)),
    partial(optimise_macro_f, k=2),
    partial(optimise_coverage, k=2),
]


def skewed(rows, labels):
    chances = np.random.default_rng(0).random((rows, labels)) ** 2 / np.arange(1, labels + 1)
    return chances.astype(np.float32)


def predicted(ranking, k, shape):
    chosen = np.zeros(shape)
    np.put_along_axis(chosen, ranking.labels[:, :k], 1, 1)
    return chosen


def macro_f(chances, chosen, beta):
    hits = (chances * chosen).sum(axis=0)
    return np.mean((1 + beta**2) * hits / (beta**2 * chances.sum(axis=0) + chosen.sum(axis=0)))


def coverage(chances, chosen):
    return np.mean(1 - np.prod(1 - chances * chosen, axis=0))


def test_plug_in_by_hand():
    ranking = rank_scores([[0.5, 0.3, 0.125, 0.1]], probabilities=True)
    ruled = plug_in(ranking, [1, 0.5, 0.25, 0.1])
    assert ruled.labels.tolist() == [[3, 1, 0, 2]]  # Labels 0 and 2 tie.
    assert ruled.scores[0] == pytest.approx([1, 0.6, 0.5, 0.5])
    assert not ruled.probabilities


@pytest.mark.parametrize(
    ("rule", "objective"),
    [
        (optimise_macro_f, partial(macro_f, beta=1)),
        (partial(optimise_macro_f, beta=3), partial(macro_f, beta=3)),
        (optimise_coverage, coverage),
    ],
)
def test_no_row_can_improve_the_result_of_the_ascent(rule, objective):
    chances = skewed(25, 8)
    ranking = rank_scores(chances, probabilities=True)
    chosen = predicted(rule(ranking, 2), 2, chances.shape)
    reached = objective(chances, chosen)
    assert reached > objective(chances, predicted(ranking, 2, chances.shape)) + 0.01
    for row in range(25):
        for labels in combinations(range(8), 2):
            other = chosen.copy()
            other[row] = np.isin(np.arange(8), labels)
            assert objective(chances, other) < reached + 1e-6


def test_coverage_moves_a_row_off_a_label_that_is_certain_elsewhere():
    ranking = rank_scores([[1.0, 0.1], [1.0, 0.9]], probabilities=True)
    assert sorted(optimise_coverage(ranking, 1).labels[:, 0]) == [0, 1]


@pytest.mark.parametrize("rule", RULES)
def test_rules_reorder_within_the_label_set_and_leave_unscored_labels_last(rule):
    chances = skewed(40, 6) * (np.random.default_rng(1).random((40, 6)) < 0.6)
    ranking = rank_scores(
        sparse.csr_array(chances), labels=np.array([0, 2, 3, 5]), probabilities=True
    )
    before = ranking.labels.copy()
    ruled = rule(ranking)
    assert np.array_equal(ranking.labels, before)
    assert np.array_equal(np.sort(ruled.labels), np.sort(before))
    assert np.array_equal(ruled.scores > -np.inf, np.take_along_axis(chances, ruled.labels, 1) > 0)
    assert (ruled.scores[:, :-1] >= ruled.scores[:, 1:]).all()


@pytest.mark.parametrize("rule", RULES)
def test_scores_that_are_not_probabilities_are_refused(rule):
    with pytest.raises(TailwiseError, match="need probabilities"):
        rule(rank_scores(skewed(3, 6)))
    with pytest.raises(TailwiseError, match=r"one score is 1\.5"):
        rule(rank_scores([[1.5, 0.5]], probabilities=True))
    with pytest.raises(TailwiseError, match="take a Ranking"):
        rule(skewed(3, 6))


def test_bad_arguments_are_refused():
    ranking = rank_scores(skewed(3, 6), probabilities=True)
    with pytest.raises(TailwiseError, match="only 2 propensities"):
        plug_in(ranking, [1, 1])
    with pytest.raises(TailwiseError, match="k must be"):
        optimise_coverage(ranking, 0)
    with pytest.raises(TailwiseError, match="beta must be"):
        optimise_macro_f(ranking, beta=0)
