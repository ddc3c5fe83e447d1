"""The jobs that bring in rankings from outside tailwise: a plugin, or a file of scores."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tailwise.base.plugins import Plugin, Program, make_plugin
from tailwise.base.plugins.programs import activate
from tailwise.data.dataset import Dataset
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.fitting import chosen_in, total_usage, with_data_defaults
from tailwise.pipeline.jobs.label_sets import LabelSet, ids_of, store_rankings
from tailwise.pipeline.records import read_record
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.utils.clock import cpu_seconds


def run_plugin(
    data: str,
    tail: str,
    search: Sequence[str],
    environment: Sequence[str],
    label_sets: Sequence[LabelSet],
    depth: int,
    seed: int | None,
    threads: int,
    rankings: str,
    **source: Any,
) -> Config:
    """Fit and rank in one job, as a foreign model could be stored only by pickling it."""
    dataset, usage = Dataset.load(data), total_usage(list(map(read_record, search)))
    plugin = open_plugin(dataset, environment, threads, seed, **source)
    plugin = plugin.with_params(**chosen_in(search))
    sets, start = ids_of(label_sets, dataset, tail), cpu_seconds()
    plugin.fit_rows(dataset.train, dataset.schema)
    fitted = cpu_seconds()
    ranked = plugin.rank_rows(dataset.test, sets, depth, WITH_UNSEEN)
    end = cpu_seconds()
    store_rankings(rankings, ranked, dataset, {})
    usage["fit_seconds"] += fitted - start
    if isinstance(
        plugin, Program
    ):  # It fits and scores in one call, so all time counts as fitting.
        return usage | {"fit_seconds": usage["fit_seconds"] + end - fitted}
    return usage | {"predict_seconds": end - fitted}


def open_plugin(
    dataset: Dataset,
    environment: Sequence[str],
    threads: int,
    seed: int | None,
    plugin: Config,
    settings: Config,
    features: str | None,
) -> Plugin:
    """Make a plugin. `environment` lists the file with its conda environment's path, if any."""
    for path in environment:
        activate(Path(path).read_text(encoding="utf-8").strip())
    features = with_data_defaults({"features": features}, dataset)["features"]
    return make_plugin(plugin, settings, features, random_state=seed, n_jobs=threads)


def import_scores(
    data: str,
    tail: str,
    label_sets: Sequence[LabelSet],
    depth: int,
    path: str,
    options: Config,
    probabilities: bool,
    rankings: str,
) -> None:
    from tailwise.data.predictions import ranked_predictions

    dataset = Dataset.load(data)
    sets = ids_of(label_sets, dataset, tail)
    ranked = ranked_predictions(path, dataset, sets, depth, probabilities, options)
    store_rankings(rankings, ranked, dataset, {})
