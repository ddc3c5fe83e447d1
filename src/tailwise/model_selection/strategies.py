"""The values that a search may try, and two strategies for the order in which it tries them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

#: The values of each setting. Numbers ascend, and a search moves along them a step at a time.
Space = Mapping[str, Sequence[Any]]
#: One value of each setting.
Point = dict[str, Any]


class Trial(NamedTuple):
    settings: Point
    score: float


#: Takes the trials so far, and returns the next settings, or None when the search is over.
Strategy = Callable[[Sequence[Trial]], Point | None]


def combinations(space: Space) -> list[Point]:
    """Return every way to take one value of each setting, in the order given."""
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def middle(values: Sequence[Any]) -> Any:
    return values[(len(values) - 1) // 2]


def space_with(ranges: Space, start: Point) -> dict[str, list[Any]]:
    """Return the ranges with the start's values added, repeats removed and numbers sorted."""
    space = {}
    for key, given in ranges.items():
        values = [*given, start[key]]
        values = [value for at, value in enumerate(values) if value not in values[:at]]
        space[key] = sorted(values) if _is_ordered(values) else values
    return space


def grid_search(space: Space) -> Strategy:
    """Try every combination of the values."""
    points = combinations(space)
    return lambda tried: points[len(tried)] if len(tried) < len(points) else None


def local_search(space: Space, start: Point, n_trials: int) -> Strategy:
    """Try `n_trials` points, or the whole space if that is smaller, beginning with `start`.

    Each later point changes one setting of the best point that still has an untried neighbour: a
    number by one step along its range, and anything else to any other value. The value that has
    been tried least often goes first, and of those the one of the earliest setting.
    """

    def next_point(tried: Sequence[Trial]) -> Point | None:
        if not tried:
            return start
        return _next_point(space, tried) if len(tried) < n_trials else None

    return next_point


def foreseen(strategy: Strategy, known: Sequence[Trial], count: int | None) -> list[Point]:
    """Return the points that follow the `known` trials, assuming that none of them scores better.

    There are at most `count` of them, or all if it is None. They can be tried in parallel.
    """
    tried: list[Trial] = []
    points: list[Point] = []
    while len(points) != count and (point := strategy(tried)) is not None:
        score = score_of(point, known)
        points += [point] if score is None else []
        tried.append(Trial(point, -math.inf if score is None else score))
    return points


def score_of(point: Point, trials: Sequence[Trial]) -> float | None:
    return next((trial.score for trial in trials if trial.settings == point), None)


def best(tried: Sequence[Trial]) -> Trial:
    """Return the first of the best trials, so that a default gives way only to a higher score."""
    return max(tried, key=lambda each: each.score)


def at_edge(space: Space, point: Point) -> list[str]:
    """Return the numeric settings whose value is the lowest or highest of its range."""
    return [
        key
        for key, values in space.items()
        if len(values) > 1 and _is_ordered(values) and point[key] in (values[0], values[-1])
    ]


def _next_point(space: Space, tried: Sequence[Trial]) -> Point | None:
    points = [each.settings for each in tried]
    for centre, _ in sorted(tried, key=lambda each: -each.score):
        steps = [(key, x) for key, x in _steps(space, centre) if centre | {key: x} not in points]
        if steps:
            key, value = min(steps, key=lambda step: sum(x[step[0]] == step[1] for x in points))
            return centre | {key: value}
    return None


def _steps(space: Space, centre: Point) -> Iterator[tuple[str, Any]]:
    """Yield each change of one setting that leads to a neighbour of `centre`."""
    for key, values in space.items():
        here = values.index(centre[key])
        for at, value in enumerate(values):
            if abs(at - here) == 1 or (at != here and not _is_ordered(values)):
                yield key, value


def _is_ordered(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
