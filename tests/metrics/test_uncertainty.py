import itertools

import numpy as np
import pytest
from scipy import stats

from tailwise.metrics.uncertainty import (
    estimate_ratio,
    paired_test,
    partly_paired_test,
    resplit_test,
)


@pytest.mark.parametrize("hits", [0, 1, 7, 200])
def test_hits_and_misses_get_wilsons_interval(hits):
    estimate = estimate_ratio(np.arange(200) < hits, np.ones(200))
    expected = stats.binomtest(hits, 200).proportion_ci(method="wilson")
    assert (estimate.low / 100, estimate.high / 100) == pytest.approx(expected, abs=1e-12)


def test_intervals_cover_with_a_handful_of_weighted_hits():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        possible = (rng.random(400) < 0.1) * rng.uniform(1, 10, 400)
        estimate = estimate_ratio(possible * (rng.random(400) < 0.12), possible)
        covered += estimate.low <= 12 <= estimate.high
    assert 930 <= covered <= 985


def won_and_lost(wins, losses):
    counts = [wins, losses, 40, 900]
    return np.repeat([100.0, 0, 100, 0], counts), np.repeat([0.0, 100, 100, 0], counts)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (6, 0), (9, 2), (4, 4), (30, 52), (170, 130)])
def test_on_hits_the_interval_ends_where_the_score_test_rejects(wins, losses):
    first, second = won_and_lost(wins, losses)
    result, counts = paired_test(first, second, 0.01), np.array([wins + 1, losses + 1])
    assert result.mean == pytest.approx(first.mean() - second.mean())
    assert result.p == pytest.approx(stats.chisquare(counts).pvalue)
    for end in np.array([result.low, result.high]) * len(first) / 100:
        # The likeliest Poisson rates that differ by this much, found by search.
        rates = np.linspace(1e-6, 300, 100_000)[:, None] + [max(end, 0), max(-end, 0)]
        best = rates[(counts * np.log(rates) - rates).sum(axis=1).argmax()]
        assert np.sum((counts - best) ** 2 / best) == pytest.approx(stats.chi2.isf(0.01, 1), 0.01)


@pytest.mark.parametrize("level", [0.05, 0.001])
@pytest.mark.parametrize("rates", [(2, 2), (6, 6), (12, 12), (4, 0), (12, 0.5), (14, 5)])
def test_intervals_cover_however_few_rows_differ(rates, level):
    missed, truth = 0, 100 * (rates[0] - rates[1])
    chances = [stats.poisson.pmf(range(40), rate) for rate in rates]
    for counts in itertools.product(range(40), range(30)):
        if (chance := chances[0][counts[0]] * chances[1][counts[1]]) > 1e-7:
            first, second = won_and_lost(*counts)
            _, low, high, _ = paired_test(first, second, level)
            missed += chance * (not low <= truth / len(first) <= high)
    assert missed <= level


def test_an_interval_excludes_zero_exactly_when_its_test_is_significant():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(500):
        rows, level = rng.choice([1, 5, 40, 400]), rng.choice([0.05, 0.004, 1e-5])
        sizes = rng.choice([0, 1, 1]) * rng.exponential(size=rows) ** rng.choice([0, 1, 3])
        first, second = (
            sizes * (rng.random((seeds, rows)) < rng.random() * rng.uniform(0.7, 1, (seeds, 1)))
            for seeds in rng.integers(1, 4, 2)
        )
        gaps = rng.normal() + rng.choice([0, 1]) * rng.normal(size=rng.integers(2, 12))
        for mean, low, high, p in paired_test(first, second, level), resplit_test(gaps, 0.3, level):
            assert low <= mean <= high
            assert (low > 0 or high < 0) == (p < level)
            outcomes.add(p < level)
    assert outcomes == {True, False}


def test_one_lucky_seed_is_no_finding():
    steady = np.tile(np.arange(2000) < 100, (3, 1)) * 100.0
    lucky = (np.arange(2000) < [[100], [100], [280]]) * 100.0
    assert paired_test(lucky.mean(axis=0), steady).p < 1e-6
    assert paired_test(lucky, steady).p > 0.2


def test_equal_methods_seldom_differ_though_only_one_is_averaged_over_seeds():
    rng, findings = np.random.default_rng(0), 0
    for _ in range(600):
        hits = rng.random((4, 60)) < 0.15
        findings += paired_test(hits[:3].mean(axis=0), hits[3] * 1.0).p < 0.05
    assert findings <= 40


@pytest.mark.parametrize("values", [np.eye(50)[0], np.zeros(50)])
def test_identical_hits_leave_the_interval_open(values):
    result = paired_test(values, values)
    assert result.p == 1
    assert result.low < 0 < result.high


def test_the_test_over_splits_is_a_t_test_widened_for_overlap():
    differences = np.array([0.4, 0.1, 0.5, -0.1, 0.3])
    plain = stats.ttest_1samp(differences, 0)
    assert resplit_test(differences, 0)[1:] == pytest.approx(
        (*plain.confidence_interval(), plain.pvalue)
    )
    expected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 5 * 0.5), 4)
    assert resplit_test(differences, 0.5).p == pytest.approx(expected)


def test_without_shared_rows_the_test_is_that_for_two_proportions():
    first, second = (
        100.0 * (np.arange(n) < hits)[None] for hits, n in ((2850, 3000), (1860, 2000))
    )
    found = partly_paired_test(first, second, np.empty((2, 0), int))
    expected = stats.chi2_contingency([[2850, 150], [1860, 140]], correction=False).pvalue
    assert found.mean == pytest.approx(2)
    assert expected < found.p < 1.5 * expected  # The imagined win and loss make it cautious.


@pytest.mark.parametrize("shared", [0, 60, 290])
@pytest.mark.parametrize("ease", [(0.1, 5), (1, 1), (5, 0.3)])
def test_with_some_rows_shared_the_interval_covers_the_true_difference(shared, ease):
    rng, covered = np.random.default_rng(0), 0
    places = np.array([np.arange(300 - shared, 300), np.arange(shared)])
    truth = 0.2 * 100 * ease[0] / sum(ease)
    for _ in range(300):
        chances = rng.beta(*ease, (1, 700 - shared))
        first = 100.0 * (rng.random(300) < chances[:, :300])
        second = 100.0 * (rng.random(400) < 0.8 * chances[:, -400:])
        found = partly_paired_test(first, second, places)
        covered += found.low <= truth <= found.high
    assert covered >= 0.93 * 300


def test_an_interval_from_one_row_is_cut_at_the_largest_possible_difference():
    hit = np.zeros(100)
    hit[0] = 100 * 100  # The only row with such a label carries the whole mean of 100.
    found = paired_test(hit, hit)
    assert found.high > 100
    assert found.within(100) == (0, -100, 100, 1)
    assert found.within(np.inf) == found
