import itertools

import numpy as np
import pytest
from scipy import stats

from tailwise.metrics.uncertainty import estimate_ratio, holm, paired_test, resplit_test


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


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (9, 2), (4, 4), (30, 52), (170, 130)])
def test_on_hits_the_paired_test_is_mcnemars(wins, losses):
    first = np.repeat([1.0, 0, 1, 0], [wins, losses, 40, 900])
    second = np.repeat([0.0, 1, 1, 0], [wins, losses, 40, 900])
    result = paired_test(first, second)
    assert result.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, rel=0.01)
    assert result.mean == pytest.approx((wins - losses) / len(first))


def test_the_paired_test_equals_trying_every_sign():
    differences = np.array([3, 1, 2, -1, 3, 2, -2, 1, 1, 3])
    sums = np.array(list(itertools.product((-1, 1), repeat=10))) @ differences
    expected = np.mean(np.abs(sums) >= differences.sum())
    assert paired_test(differences / 3, np.zeros(10)).p == pytest.approx(expected)


def test_equal_methods_seldom_differ_though_only_one_is_averaged_over_seeds():
    rng, findings = np.random.default_rng(0), 0
    for _ in range(600):
        hits = rng.random((4, 60)) < 0.15
        findings += paired_test(hits[:3].mean(axis=0), hits[3] * 1.0).p < 0.05
    assert findings <= 40


def test_identical_hits_leave_the_interval_open():
    result = paired_test(np.eye(50)[0], np.eye(50)[0])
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


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([]).size == 0
