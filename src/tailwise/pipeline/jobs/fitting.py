"""The jobs that fit a built-in method, shard by shard, and rank the test rows with it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tailwise.base.fitting import fit_shard as fit_one_shard
from tailwise.base.loading import open_model
from tailwise.base.registry import make_method
from tailwise.data.dataset import Dataset, default_weighting
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.label_sets import LabelSet, ids_of, store_rankings
from tailwise.pipeline.records import read_record, tail_fraction_of
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.text.shards import stored_vectors
from tailwise.utils.clock import cpu_seconds


def fit_shard(
    data: str,
    tail: Sequence[str],
    vectors: Sequence[str],
    search: Sequence[str],
    earlier: Sequence[str],
    method: str,
    settings: Config,
    stage: str,
    shard: int,
    shards: int,
    threads: int,
    parts: str,
) -> Config:
    """Fit one shard of a stage, and write it to `parts`.

    `earlier` lists the shards of the stages before this one. `tail` and `search` each list one
    record, or none if the fit does not depend on the tail or has no search.
    """
    dataset = Dataset.load(data)
    settings = with_data_defaults(settings, dataset, *tail) | chosen_in(search)
    estimator = make_method(method, settings | {"n_jobs": threads, "verbose": True})
    start = cpu_seconds()
    with stored_vectors(vectors):
        fit_one_shard(
            estimator, dataset.train, dataset.schema, stage, shard, shards, earlier, parts
        )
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
    """Rank the test rows within each label set, and return the cost of the whole fit.

    `fitting` lists the usage records of all of the fit's jobs, even those that other fits share.
    """
    dataset, usages = Dataset.load(data), list(map(read_record, fitting))
    method, sets = open_model(model).set_params(n_jobs=threads), ids_of(label_sets, dataset, tail)
    start = cpu_seconds()
    with stored_vectors(vectors):
        ranked = method.rank_rows(dataset.test, sets, depth, WITH_UNSEEN)
    store_rankings(rankings, ranked, dataset, {"method": method.name})
    usage: Config = total_usage(usages) | {"predict_seconds": cpu_seconds() - start}
    usage.setdefault("tried", method.trials_)
    chosen = method.chosen_ | usage.get("chosen", {})
    return usage | {"chosen": chosen, "model_mb": Path(model).stat().st_size / 1e6}


def with_data_defaults(settings: Config, dataset: Dataset, tail: str | None = None) -> Config:
    """The settings with the data set's own weighting and tail, where the plan left those open."""
    features = settings.get("features") or default_weighting(text=dataset.schema.text)
    if tail:
        settings = settings | {
            "tail_fraction": tail_fraction_of(tail, settings.get("tail_fraction"))
        }
    return settings | {"features": features}


def chosen_in(search: Sequence[str]) -> Config:
    """The settings that a search chose, if there was one."""
    return {key: x for path in search for key, x in read_record(path)["chosen"].items()}


def total_usage(usages: Sequence[Config]) -> Config:
    """The total time and the highest memory of some jobs, with the result of any search."""
    found = {key: value for usage in usages for key, value in usage.items()}
    peaks = {key: max(x[key] for x in usages) for key in ("peak_mb", "peak_share") if usages}
    return found | peaks | {"fit_seconds": sum(usage["fit_seconds"] for usage in usages)}
