"""The job that chooses an estimator's settings on validation rows. It reads no test row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset
from tailwise.model_selection.search import search, spelled
from tailwise.model_selection.strategies import (
    Point,
    Trial,
    at_edge,
    best,
    grid_search,
    local_search,
)
from tailwise.model_selection.validation import Validation
from tailwise.pipeline import Config
from tailwise.pipeline.plugins import Plugin
from tailwise.text.shards import stored_vectors
from tailwise.utils.clock import cpu_seconds


def search_settings(
    data: str,
    vectors: Sequence[str],
    method: str,
    settings: Config,
    labels: str,
    tail_fraction: float,
    space: Sequence[tuple[str, Sequence[Any]]],
    threads: int,
    start: Point | None = None,
    budget: int = 0,
    features: str | None = None,
) -> Config:
    """Search from `start` for a `budget` of trials, or without one try every combination.

    `method` is the name of a built-in method, or with `features` the class of a plugin. `space`
    comes as pairs, whose order counts in a job's key as it does in the search.
    """
    dataset, values = Dataset.load(data), dict(space)
    validation = Validation.of(dataset.train, dataset.schema, labels, tail_fraction)
    managed = {"n_jobs": threads, "tail_fraction": validation.tail_fraction}
    estimator: Estimator | Plugin = (
        Plugin(method, settings, features, n_jobs=threads)
        if features
        else make_method(method, settings | managed)
    )
    strategy = grid_search(values) if start is None else local_search(values, start, budget)
    began = cpu_seconds()
    with stored_vectors(vectors):
        tried = search(estimator, validation, strategy, _log)
    chosen = best(tried).settings
    edges = [key for key in at_edge(values, chosen) if not estimator.is_at_bound(key, chosen[key])]
    return {"fit_seconds": cpu_seconds() - began, "tried": tried, "chosen": chosen, "edges": edges}


def _log(trial: Trial) -> None:
    print(f"{spelled(trial.settings)}: {100 * trial.score:.3f}", flush=True)
