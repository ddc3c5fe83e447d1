"""The jobs that bring in rankings from outside tailwise: a user's class, or a file of scores."""

from __future__ import annotations

import time
from collections.abc import Sequence

from tailwise._files import write_json
from tailwise.data.dataset import Dataset, Rows
from tailwise.data.scores import read_predictions
from tailwise.data.weighting import Weighting
from tailwise.errors import file_error
from tailwise.pipeline import Config
from tailwise.pipeline.fitting import read_label_sets
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.runner import recording_usage
from tailwise.ranking import rank_scores, save_rankings


def run_plugin(
    data: str,
    cuts: Sequence[str],
    label_sets: Sequence[str],
    settings: Config,
    depth: int,
    threads: int,
    mem_mb: int,
    rankings: str,
    usage: str,
) -> None:
    """Fit and rank in one job, as a foreign model could be stored only by pickling it."""
    dataset = Dataset.load(data)
    plugin = Plugin(settings["class"], settings["settings"])
    weighting = Weighting.fit(settings["features"], dataset.train.X)
    train, test = (Rows(weighting.apply(rows.X), rows.Y) for rows in (dataset.train, dataset.test))
    start = time.process_time()
    estimator = plugin.fit(train, settings["seed"], threads)
    fit_seconds = time.process_time() - start
    with recording_usage(usage, mem_mb) as notes:
        ranked = plugin.rank(
            estimator, test, read_label_sets(cuts, label_sets, test.Y.shape[1]), depth
        )
        save_rankings(rankings, ranked, {"class": plugin.path})
        notes["fit_seconds"] = fit_seconds


def import_scores(
    data: str,
    scores: str,
    cuts: Sequence[str],
    label_sets: Sequence[str],
    settings: Config,
    depth: int,
    rankings: str,
    usage: str,
) -> None:
    dataset = Dataset.load(data)
    matrix = read_predictions(scores, dataset)
    if settings["probabilities"] and ((matrix.data < 0) | (matrix.data > 1)).any():
        raise file_error(scores, "`probabilities` is set, but some scores lie outside 0 to 1.")
    ranked = {
        name: rank_scores(matrix, depth, labels, probabilities=settings["probabilities"])
        for name, labels in read_label_sets(cuts, label_sets, dataset.test.Y.shape[1]).items()
    }
    save_rankings(rankings, ranked, {})
    write_json(usage, {})
