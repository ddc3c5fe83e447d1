"""The jobs that fit a built-in method, shard by shard, and rank the test rows with it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tailwise._files import read_json
from tailwise.data.dataset import Dataset
from tailwise.methods import scoring, training
from tailwise.methods.model_file import open_model
from tailwise.methods.registry import make_method
from tailwise.pipeline import Config
from tailwise.pipeline.runner import recording_usage
from tailwise.ranking import save_rankings


def fit_shard(
    data: str,
    earlier: Sequence[str],
    method: str,
    settings: Config,
    stage: str,
    shard: str,
    shards: str,
    threads: int,
    mem_mb: int,
    parts: str,
    usage: str,
) -> None:
    dataset = Dataset.load(data)
    estimator = make_method(method, settings | {"n_jobs": threads, "verbose": True})
    with recording_usage(usage, mem_mb):
        place = stage, int(shard), int(shards)
        training.fit_shard(estimator, dataset.train, dataset.schema, *place, earlier, parts)


def rank(
    data: str,
    model: str,
    cuts: Sequence[str],
    label_sets: Sequence[str],
    depth: int,
    threads: int,
    mem_mb: int,
    rankings: str,
    usage: str,
) -> None:
    test = Dataset.load(data).test
    method = open_model(model).set_params(n_jobs=threads)
    with recording_usage(usage, mem_mb) as notes:
        ranked = scoring.rank(
            method, test, read_label_sets(cuts, label_sets, test.Y.shape[1]), depth
        )
        save_rankings(rankings, ranked, {"method": method.name})
        notes |= {"chosen": method.chosen_, "model_mb": Path(model).stat().st_size / 1e6}


def read_label_sets(
    cuts: Sequence[str], names: Sequence[str], n_labels: int
) -> dict[str, np.ndarray]:
    """The ids of the named label sets, from the files that `split_head_tail` wrote."""
    known = {name: ids for cut in cuts for name, ids in read_json(cut).items()}
    return {name: np.arange(n_labels) if name == "all" else np.array(known[name]) for name in names}
