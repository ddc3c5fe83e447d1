import numpy as np
import pytest
from scipy import sparse, stats

from benchmarks.worlds.ratings import COAT_SIZE, draw, jpv_with
from tailwise._jpv import jpv
from tailwise.data.ratings import Ratings
from tailwise.propensity.misfit import Likes, any_jpv, expected_counts, usual_jpv


def ratings_with(counts, liked):
    """Every user rates every item at random, and likes those in the matrix `liked`."""
    chosen = np.arange(len(liked))[:, None] < np.asarray(counts)
    return Ratings(sparse.csr_array(5.0 * chosen), sparse.csr_array(1.0 + 4 * liked))


def constant(p):
    return lambda counts, n_rows: np.full((1, len(counts)), p)


@pytest.fixture(scope="module")
def halved():
    """Each item is seen half as often as it is liked."""
    counts = np.array([100, 200, 300, 400])
    return Likes(ratings_with(counts, np.arange(1000)[:, None] < 2 * counts))


def test_independent_ratings_get_clopper_and_pearsons_intervals(halved):
    for group, likes in enumerate([200, 400, 600, 800]):
        expected = stats.binomtest(likes, 1000).proportion_ci(1 - 0.05 / 4)
        assert (halved.low[group], halved.high[group]) == pytest.approx(tuple(expected))


def test_a_user_who_likes_all_or_nothing_counts_once():
    likes = Likes(ratings_with([7] * 30, np.tile(np.arange(100)[:, None] < 20, 30)))
    expected = stats.binomtest(20, 100).proportion_ci()
    assert (*likes.low, *likes.high) == pytest.approx(tuple(expected), abs=0.002)


@pytest.mark.parametrize(("p", "factor"), [(0.5, 1), (1, 2), (0.125, 4)])
def test_the_misfit_is_the_factor_by_which_the_curve_is_off(halved, p, factor):
    found = halved.misfit(constant(p))
    assert found.factor == pytest.approx(factor, rel=0.03)
    assert factor / 1.1 < found.low <= found.factor < found.high < factor * 1.25
    assert found.predicted == pytest.approx(np.array([0.1, 0.2, 0.3, 0.4]) / p, rel=0.03)


def test_any_scale_forgives_a_common_factor_but_not_a_shape(halved):
    assert halved.misfit(constant(0.125), any_scale=True).factor == pytest.approx(1, abs=0.03)
    # From the first group to the last this curve rises fourfold, so it is off by 2 at each end.
    rising = halved.misfit(lambda counts, n_rows: counts[None] / n_rows, any_scale=True)
    assert rising.factor == pytest.approx(2, rel=0.03)


def test_expected_counts_shrink_as_a_gamma_prior_says():
    counts = np.arange(40)
    items = 1e4 * stats.nbinom.pmf(counts, 3, 1 / 3)  # Poisson, with means from Gamma(3, 2).
    means, chances = expected_counts(counts, items)
    assert (chances @ means)[:15] == pytest.approx((counts[:15] + 3) * 2 / 3, rel=0.03)


def test_the_grid_comes_within_a_tenth_of_jpvs_curves():
    counts, rng = np.geomspace(1, 50, 8), np.random.default_rng(0)
    grid = np.log(any_jpv(counts, 290))
    assert (grid == np.log(usual_jpv(counts, 290))).all(axis=1).any()
    for a, b in zip(rng.uniform(-0.5, 2, 50), np.geomspace(0.02, 1000, 50) - 1, strict=True):
        assert np.abs(grid - np.log(jpv(counts + 1, 290, a, b))).max(axis=1).min() < 0.1


@pytest.mark.parametrize("liked", [0, 1])
def test_ratings_that_are_all_alike_give_numbers(liked):
    found = Likes(ratings_with([0, 0, 3], np.full((10, 3), liked))).misfit(any_jpv)
    assert 1 <= found.low <= found.factor <= found.high < np.inf


@pytest.mark.parametrize("world", [{}, {"redrawn": False}, {"scatter": 0.5}])
def test_jpv_is_seldom_rejected_when_true_and_always_when_halved(world):
    rng = np.random.default_rng(0)

    def rejected(curve, runs):
        drawn = (draw(rng, COAT_SIZE, curve, **world) for _ in range(runs))
        return np.mean([Likes(each).misfit(usual_jpv).low > 1 for each in drawn])

    assert rejected(jpv_with(0.55, 1.5), 100) <= 0.05
    assert rejected(jpv_with(0.55, 1.5, 0.5), 10) == 1
