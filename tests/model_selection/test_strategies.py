import itertools

import numpy as np
import pytest

from tailwise.model_selection.strategies import (
    Trial,
    at_edge,
    best,
    grid_search,
    local_search,
    space_with,
)


def search(space, start, n_trials, judge):
    strategy, tried = local_search(space, start, n_trials), []
    while (point := strategy(tried)) is not None:
        tried.append(Trial(point, judge(point)))
    return tried


def test_a_grid_gives_every_combination_in_order():
    strategy = grid_search({"a": [1, 2], "b": "xy"})
    points = [strategy([None] * count) for count in range(5)]
    assert points == [*({"a": a, "b": b} for a in (1, 2) for b in "xy"), None]


def test_a_search_worked_by_hand():
    space = {"features": ["a", "b", "c"], "C": [1, 2, 3, 4, 5], "fast": [True, False]}

    def judge(point):
        return (point["features"] == "b") - abs(point["C"] - 4) - 0.5 * (not point["fast"])

    tried = search(space, {"features": "a", "C": 2, "fast": True}, 9, judge)
    assert [tuple(each.settings.values()) for each in tried] == [
        *(("a", 2, True), ("b", 2, True), ("c", 2, True)),  # Every weighting.
        *(("b", 1, True), ("b", 3, True), ("b", 4, True), ("b", 5, True)),  # On while it gains.
        ("b", 4, False),
        ("a", 4, True),  # Nothing new is next to the best, so values come again.
    ]
    assert best(tried).settings == {"features": "b", "C": 4, "fast": True}


@pytest.mark.parametrize("seed", range(20))
def test_it_spends_its_trials_on_distinct_points_and_in_the_end_finds_the_best(seed):
    rng = np.random.default_rng(seed)
    space = {"kind": ["x", "y", None][: rng.integers(1, 4)], "n": list(range(rng.integers(1, 6)))}
    scores = {point: rng.random() for point in itertools.product(*space.values())}
    start = {key: values[rng.integers(len(values))] for key, values in space.items()}
    for n_trials in (1, 4, 100):
        tried = search(space, start, n_trials, lambda point: scores[tuple(point.values())])
        assert tried[0].settings == start
        assert len({tuple(x.settings.values()) for x in tried}) == len(tried)
        assert len(tried) == min(n_trials, len(scores))
    assert best(tried).score == max(scores.values())


def test_the_start_wins_a_tie():
    tried = search({"C": [1, 2, 3]}, {"C": 2}, 3, lambda point: 0.0)
    assert best(tried).settings == {"C": 2}


def test_the_start_joins_its_range():
    ranges = {"C": [10, 1.0, 1], "loss": ["b", "a"], "cut": [None, 5]}
    space = space_with(ranges, {"C": 3, "loss": "c", "cut": 5})
    assert space == {"C": [1, 3, 10], "loss": ["b", "a", "c"], "cut": [None, 5]}


def test_only_a_range_of_numbers_has_edges():
    space = {"low": [1, 2], "high": [1, 2], "mid": [1, 2, 3], "one": [1], "flag": [False, True]}
    point = {"low": 1, "high": 2, "mid": 2, "one": 1, "flag": True}
    assert at_edge(space, point) == ["low", "high"]
