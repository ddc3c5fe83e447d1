"""The jobs that choose a method's settings on validation rows. They read no test row."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from tailwise.data.dataset import Dataset
from tailwise.errors import TailwiseError
from tailwise.base.registry import make_method
from tailwise.pipeline import Config
from tailwise.pipeline.plugins import Plugin, weighted
from tailwise.model_selection.validation import VALIDATION_DEPTH, combinations, validation_score
from tailwise.text.shards import stored_vectors
from tailwise.model_selection.strategies import Point, Space, at_edge, best, search
from tailwise.tuning.trials import Trials, can_go_further
from tailwise.model_selection.validation import Validation

#: A space as pairs, whose order counts in a job's key as it does in the search.
_Ranges = Sequence[tuple[str, Sequence[Any]]]


def search_method(
    data: str,
    vectors: Sequence[str],
    method: str,
    settings: Config,
    labels: str,
    tail_fraction: float,
    space: _Ranges,
    start: Point,
    budget: int,
    threads: int,
) -> Config:
    dataset = Dataset.load(data)
    validation = Validation.of(dataset.train, dataset.schema, labels, tail_fraction)
    managed = {"n_jobs": threads, "tail_fraction": validation.tail_fraction}
    base = make_method(method, settings | managed)
    with stored_vectors(vectors):
        found = _record(dict(space), start, budget, Trials(base, validation, dataset.schema))
    edges = [key for key in found["edges"] if can_go_further(base, key, found["chosen"][key])]
    return found | {"edges": edges}


def search_plugin(
    data: str,
    vectors: Sequence[str],
    path: str,
    settings: Config,
    labels: str,
    tail_fraction: float,
    space: _Ranges,
    start: Point,
    budget: int,
    threads: int,
) -> Config:
    """A plugin has no `vectors`."""
    judge = _plugin_judge(data, path, settings, labels, tail_fraction, threads)
    return _record(dict(space), start, budget, judge)


def choose_for_plugin(
    data: str,
    vectors: Sequence[str],
    path: str,
    settings: Config,
    labels: str,
    tail_fraction: float,
    grid: _Ranges,
    features: str,
    threads: int,
) -> Config:
    """Try every combination of listed values, as a built-in method does. The first wins a tie."""
    judge = _plugin_judge(data, path, settings, labels, tail_fraction, threads)
    began, logged = time.process_time(), _logged(lambda x: judge({"features": features} | x))
    chosen = max(combinations(dict(grid)), key=logged)
    return {"fit_seconds": time.process_time() - began, "chosen": chosen}


def _plugin_judge(
    data: str, path: str, settings: Config, labels: str, tail_fraction: float, threads: int
) -> Callable[[Point], float]:
    dataset = Dataset.load(data)
    schema = dataset.schema
    validation = Validation.of(dataset.train, schema, labels, tail_fraction)

    def judge(point: Point) -> float:
        plugin = Plugin(path, settings | {key: point[key] for key in point if key != "features"})
        train, held_out = weighted(point["features"], validation.train, validation.held_out)
        estimator, judged = plugin.fit(train, 0, threads, schema), {"judged": validation.labels}
        last = plugin.ranked_last(train, schema)
        ranked = plugin.rank(estimator, held_out, judged, VALIDATION_DEPTH, last)
        return validation_score(held_out.Y, ranked["judged"])

    return judge


def _logged(judge: Callable[[Point], float]) -> Callable[[Point], float]:
    def logged(point: Point) -> float:
        spelled = ", ".join(f"{key} = {value}" for key, value in point.items())
        print(spelled, end=": ", flush=True)
        try:
            score = judge(point)
        except TailwiseError as error:
            raise TailwiseError(f"In the trial with {spelled}: {error}") from None
        print(f"{100 * score:.3f}", flush=True)
        return score

    return logged


def _record(space: Space, start: Point, budget: int, judge: Callable[[Point], float]) -> Config:
    began = time.process_time()
    tried = search(space, start, budget, _logged(judge))
    chosen = best(tried).settings
    return {
        "fit_seconds": time.process_time() - began,
        "tried": tried,
        "chosen": chosen,
        "edges": at_edge(space, chosen),
    }
