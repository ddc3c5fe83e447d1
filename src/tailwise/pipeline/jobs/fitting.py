"""The jobs that fit a built-in method, shard by shard, and rank the test rows with it.

A job with the output `usage` returns what it cost, and the runner adds its peak memory.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tailwise.base.fitting import fit_shard as fit_one_shard
from tailwise.base.loading import open_model
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset
from tailwise.data.filtering import without_pairs
from tailwise.pipeline import Config
from tailwise.pipeline.records import read_record
from tailwise.ranking import Ranking, save_rankings
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.text.shards import stored_vectors
from tailwise.utils.clock import cpu_seconds


def fit_shard(
    data: str,
    vectors: Sequence[str],
    earlier: Sequence[str],
    search: Sequence[str],
    method: str,
    settings: Config,
    stage: str,
    shard: int,
    shards: int,
    threads: int,
    parts: str,
) -> Config:
    """`search` is the record of the search that chooses some of the settings, if there is one."""
    dataset, chosen = Dataset.load(data), chosen_in(search)
    estimator = make_method(method, settings | chosen | {"n_jobs": threads, "verbose": True})
    start = cpu_seconds()
    place = stage, shard, shards
    with stored_vectors(vectors):
        fit_one_shard(estimator, dataset.train, dataset.schema, *place, earlier, parts)
    return {"fit_seconds": cpu_seconds() - start}


def rank(
    data: str,
    vectors: Sequence[str],
    model: str,
    fitting: Sequence[str],
    label_sets: Sequence[str],
    with_all: bool,
    depth: int,
    threads: int,
    rankings: str,
) -> Config:
    """The cost counts all jobs of the `fitting`, even those that other fits share."""
    dataset, shards = Dataset.load(data), list(map(read_record, fitting))
    method = open_model(model).set_params(n_jobs=threads)
    start = cpu_seconds()
    sets = ids_of(label_sets, with_all, dataset)
    with stored_vectors(vectors):
        ranked = method.rank_rows(dataset.test, sets, depth, WITH_UNSEEN)
    store_rankings(rankings, ranked, dataset, {"method": method.name})
    return {
        "predict_seconds": cpu_seconds() - start,
        "fit_seconds": sum(shard["fit_seconds"] for shard in shards),
        "chosen": method.chosen_ | chosen_in(fitting),
        "model_mb": Path(model).stat().st_size / 1e6,
    } | {key: max(shard[key] for shard in shards) for key in ("peak_mb", "peak_share")}


def chosen_in(records: Sequence[str]) -> Config:
    """The settings that a search chose, if one of the jobs that left these records was a search."""
    return {key: x for path in records for key, x in read_record(path).get("chosen", {}).items()}


def ids_of(label_sets: Sequence[str], with_all: bool, dataset: Dataset) -> dict[str, np.ndarray]:
    """The ids of each label set by its name, from the files that `split_head_tail` wrote."""
    found = {"all": np.arange(dataset.test.Y.shape[1])} if with_all else {}
    return found | {x: np.array(ids) for cut in label_sets for x, ids in read_record(cut).items()}


def store_rankings(
    path: str, ranked: Mapping[str, Ranking], dataset: Dataset, meta: Config
) -> None:
    save_rankings(path, {x: without_pairs(ranked[x], dataset.filtered) for x in ranked}, meta)
