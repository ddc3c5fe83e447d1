"""The jobs that choose an estimator's settings on validation rows. They read no test row.

`search_settings` runs the search. Before it, parallel `try_settings` jobs may run the trials that
it will probably ask for. That saves time, and never changes what the search tries or chooses.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.plugins import Plugin
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset
from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Search
from tailwise.model_selection import strategies
from tailwise.model_selection.search import search, spelled
from tailwise.model_selection.strategies import Strategy, Trial
from tailwise.model_selection.validation import Validation
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.fitting import total_usage, with_data_defaults
from tailwise.pipeline.jobs.plugins import open_plugin
from tailwise.pipeline.records import read_record, tail_fraction_of
from tailwise.pipeline.searches import search_terms
from tailwise.text.shards import stored_vectors
from tailwise.utils.clock import cpu_seconds


def search_settings(**given: Any) -> Config:
    """Run the search. Its time counts each trial that it asked for, wherever that ran."""
    task = _SearchJob(**given)
    tried = task.run(task.strategy)
    chosen = strategies.best(tried).settings
    at_edge = strategies.at_edge(task.space, chosen)
    edges = [key for key in at_edge if not task.estimator.is_at_bound(key, chosen[key])]
    seconds = sum(task.seconds[spelled(trial.settings)] for trial in tried)
    found = {"fit_seconds": seconds, "tried": tried, "chosen": chosen, "edges": edges}
    return total_usage(task.earlier) | found | {"tuned_for": given["labels"]}


def try_settings(shard: int, shards: int, **given: Any) -> Config:
    """Run this shard's part of the trials that the search will probably ask for next."""
    task = _SearchJob(**given)
    points = strategies.foreseen(task.strategy, task.known, None if task.is_grid else shards)
    tried: list[Trial] = []
    for point in points[shard::shards]:
        with suppress(TailwiseError):  # If the search does ask for these, it will fail itself.
            tried += task.run(strategies.grid_search({key: [x] for key, x in point.items()}))
    return {"fit_seconds": 0, "tried": tried, "seconds": task.seconds}


class _SearchJob:
    """What both jobs need for a search on equal `terms`, or else over a `grid`.

    `source` holds a built-in `method` with its `settings`, or the arguments of `open_plugin`.
    `trials` lists the records of the `try_settings` jobs so far.
    """

    def __init__(
        self,
        data: str,
        tail: str,
        vectors: Sequence[str],
        environment: Sequence[str],
        trials: Sequence[str],
        labels: str,
        tail_fraction: float | None,
        threads: int,
        terms: Config | None = None,
        grid: Sequence[tuple[str, Sequence[Any]]] = (),
        **source: Any,
    ) -> None:
        dataset, fraction = Dataset.load(data), tail_fraction_of(tail, tail_fraction)
        self._validation = Validation.of(dataset.train, dataset.schema, labels, fraction)
        self._vectors, self.earlier = vectors, list(map(read_record, trials))
        self.known = [Trial(*trial) for record in self.earlier for trial in record["tried"]]
        self.seconds = {key: x for record in self.earlier for key, x in record["seconds"].items()}
        self.estimator: Estimator | Plugin
        if "plugin" in source:
            self.estimator = open_plugin(dataset, environment, threads, 0, **source)
        else:
            managed = {"n_jobs": threads, "tail_fraction": self._validation.tail_fraction}
            settings = with_data_defaults(source["settings"], dataset) | managed
            self.estimator = make_method(source["method"], settings)
        self.is_grid, self.space = not terms, dict(grid)
        self.strategy = strategies.grid_search(self.space)
        if terms:
            offered = Search(terms["budget"], terms["features"], dict(terms["ranges"]))
            where = search_terms(self.estimator.name, self.estimator, offered)
            self.space = where["space"]
            self.strategy = strategies.local_search(self.space, where["start"], offered.budget)

    def run(self, strategy: Strategy) -> list[Trial]:
        began = cpu_seconds()

        def report(trial: Trial) -> None:
            nonlocal began
            began, before = cpu_seconds(), began
            self.seconds.setdefault(spelled(trial.settings), began - before)
            print(f"{spelled(trial.settings)}: {100 * trial.score:.3f}", flush=True)

        with stored_vectors(self._vectors):
            return search(self.estimator, self._validation, strategy, report, self.known)
