"""The jobs that bring in rankings from outside tailwise: a user's class, or a file of scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tailwise.data.dataset import Dataset
from tailwise.errors import file_error
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.fitting import chosen_in, ids_of, store_rankings
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.records import read_record
from tailwise.ranking.lists import rank_lists
from tailwise.text.label_sets import VOCABULARY, WITH_UNSEEN
from tailwise.utils.clock import cpu_seconds


def run_plugin(
    data: str,
    search: Sequence[str],
    label_sets: Sequence[str],
    with_all: bool,
    depth: int,
    path: str,
    settings: Config,
    features: str,
    seed: int | None,
    threads: int,
    rankings: str,
) -> Config:
    """Fit and rank in one job, as a foreign model could be stored only by pickling it."""
    dataset, chosen = Dataset.load(data), chosen_in(search)
    plugin = Plugin(path, settings, features, seed, threads).with_params(**chosen)
    start = cpu_seconds()
    plugin.fit_rows(dataset.train, dataset.schema)
    fitted = cpu_seconds()
    ranked = plugin.rank_rows(
        dataset.test, ids_of(label_sets, with_all, dataset), depth, WITH_UNSEEN
    )
    store_rankings(rankings, ranked, dataset, {"class": path})
    return {
        "fit_seconds": fitted - start + sum(read_record(x)["fit_seconds"] for x in search),
        "predict_seconds": cpu_seconds() - fitted,
        "chosen": chosen,
    }


def import_scores(
    data: str,
    label_sets: Sequence[str],
    with_all: bool,
    depth: int,
    path: str,
    options: Config,
    probabilities: bool,
    rankings: str,
) -> None:
    from tailwise.data.scores import read_predictions

    dataset = Dataset.load(data)
    matrix = read_predictions(path, dataset, **options)
    if probabilities and ((matrix.data < 0) | (matrix.data > 1)).any():
        raise file_error(path, "`probabilities` is set, but some scores lie outside 0 to 1.")
    ranked = {}
    for name, labels in ids_of(label_sets, with_all, dataset).items():
        unknown_from = len(labels) if name in ("all", VOCABULARY) else None
        ranking = rank_lists(matrix, depth, labels, unknown_from)
        ranked[name] = replace(ranking, probabilities=probabilities)
    store_rankings(rankings, ranked, dataset, {})
