"""The jobs that fit a built-in method, shard by shard, and rank the test rows with it.

A job with the output `usage` returns what it cost, and the runner adds its peak memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tailwise.base.fitting import fit_shard as fit_one_shard
from tailwise.base.loading import open_model
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset, default_weighting
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.label_sets import LabelSet, ids_of, store_rankings
from tailwise.pipeline.records import read_record
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.text.shards import stored_vectors
from tailwise.utils.clock import cpu_seconds


def fit_shard(
    data: str,
    tail: Sequence[str],
    vectors: Sequence[str],
    search: Sequence[str],
    method: str,
    settings: Config,
    stage: str,
    shard: int,
    shards: int,
    threads: int,
    parts: str,
    choice: Sequence[str] = (),
    heads: Sequence[str] = (),
    earlier: Sequence[str] = (),
) -> Config:
    """`search` is the record of the search that chooses some of the settings, if there is one.
    `choice`, `heads` and `earlier` are the shards of the stages before this one."""
    dataset = Dataset.load(data)
    settings = with_data_defaults(settings, dataset, *tail) | chosen_in(search)
    estimator = make_method(method, settings | {"n_jobs": threads, "verbose": True})
    start, place = cpu_seconds(), (stage, shard, shards, [*choice, *heads, *earlier])
    with stored_vectors(vectors):
        fit_one_shard(estimator, dataset.train, dataset.schema, *place, parts)
    return {"fit_seconds": cpu_seconds() - start}


def rank(
    data: str,
    tail: str,
    vectors: Sequence[str],
    model: str,
    fitting: Sequence[str],
    label_sets: Sequence[LabelSet],
    depth: int,
    threads: int,
    rankings: str,
) -> Config:
    """The cost counts all jobs of the `fitting`, even those that other fits share."""
    dataset, usages = Dataset.load(data), list(map(read_record, fitting))
    method, sets = open_model(model).set_params(n_jobs=threads), ids_of(label_sets, dataset, tail)
    start = cpu_seconds()
    with stored_vectors(vectors):
        ranked = method.rank_rows(dataset.test, sets, depth, WITH_UNSEEN)
    store_rankings(rankings, ranked, dataset, {"method": method.name})
    usage: Config = total_usage(usages) | {"predict_seconds": cpu_seconds() - start}
    chosen = method.chosen_ | usage.get("chosen", {})
    return usage | {"chosen": chosen, "model_mb": Path(model).stat().st_size / 1e6}


def with_data_defaults(settings: Config, dataset: Dataset, tail: str | None = None) -> Config:
    """The settings with the data set's own weighting and tail, where the plan left those open."""
    features = settings.get("features") or default_weighting(text=dataset.schema.text)
    fraction = (
        {"tail_fraction": settings.get("tail_fraction") or read_record(tail)["fraction"]}
        if tail
        else {}
    )
    return settings | {"features": features} | fraction


def chosen_in(search: Sequence[str]) -> Config:
    """The settings that a search chose, if there was one."""
    return {key: x for path in search for key, x in read_record(path)["chosen"].items()}


def total_usage(usages: Sequence[Config]) -> Config:
    """The summed time and the largest memory of some jobs, with what a search among them found."""
    found = {key: value for usage in usages for key, value in usage.items()}
    peaks = {key: max(x[key] for x in usages) for key in ("peak_mb", "peak_share") if usages}
    return found | peaks | {"fit_seconds": sum(usage["fit_seconds"] for usage in usages)}
