"""The job that turns the rankings of one variant of a method into metrics and per-row hits."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tailwise.data.dataset import Dataset, default_weighting
from tailwise.errors import file_error
from tailwise.metrics import Estimate, Judge
from tailwise.metrics.hits_file import HitsKey, row_digests, write_hits
from tailwise.metrics.labelwise import frequency_bins
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.costing import cost_tables
from tailwise.pipeline.jobs.label_sets import OPTIONAL, name_of
from tailwise.pipeline.records import tail_fraction_of, write_lines, write_record
from tailwise.pipeline.vectors import read_vector
from tailwise.ranking import load_rankings
from tailwise.report.entrants import PERFECT, Role
from tailwise.report.labels.counting import LabelCounter
from tailwise.report.lines import Metric
from tailwise.text.label_sets import VOCABULARY

_PERFECT_RANKER = PERFECT._asdict() | {"seed": 0, "experiment": "methods"}


def evaluate(
    data: str,
    tail: str,
    vector: str,
    rankings: Sequence[str],
    costs: Sequence[str],
    dataset: str,
    split: str,
    features: str | None,
    entries: Sequence[Config],
    ks: Sequence[int],
    beta: float,
    lines: str,
    hits: str,
    by_label: str,
) -> None:
    """Evaluate the `entries` and a perfect ranker.

    The metrics and costs go to `lines`, the per-row hits to `hits`, and the default split's results
    for each label to `by_label`. An entry holds the columns that its lines share, and three more
    keys:

    - `file`: its index in `rankings` and `costs`.
    - `precision_only`: whether to keep only P@k.
    - `about`: its columns of costs.csv, or None if it comes from a prediction rule.
    """
    prepared, (propensities, model) = Dataset.load(data), read_vector(vector)
    counts, load = prepared.train.label_counts, functools.lru_cache(1)(load_rankings)
    brief_perfect = split != "default" and all(entry["precision_only"] for entry in entries)
    entries = [x | {"tail_fraction": tail_fraction_of(tail, x["tail_fraction"])} for x in entries]
    judges: dict[tuple[str, float], Judge] = {}
    found: list[Metric] = []
    counter = LabelCounter(prepared, max(ks), beta)
    digests = row_digests(prepared.test) if split == "default" else None
    with write_hits(hits, len(prepared.train), len(prepared.test), digests) as stored:
        for entry in sorted(entries, key=_hits_key):
            columns, key = dict(entry), _hits_key(entry)
            file, brief = rankings[columns.pop("file")], columns.pop("precision_only")
            rule = "" if columns.pop("about") else f"{key.variant}/"
            name = rule + name_of(key.labels, key.tail_fraction)
            if key.labels in OPTIONAL and name not in load(file)[0]:
                continue  # The data has no such label.
            ranking, scope = load(file)[0][name], (key.labels, key.tail_fraction)
            if scope not in judges:
                judges[scope] = Judge(prepared.test.Y, ranking.label_set, propensities, ks)
                perfect = _PERFECT_RANKER | {
                    "labels": key.labels,
                    "tail_fraction": key.tail_fraction,
                }
                found += _lines(perfect, judges[scope].ceiling(), brief_perfect)
            judge = judges[scope]
            if not np.array_equal(judge.labels, ranking.label_set):
                raise file_error(file, f"its {key.labels} labels differ from the others'.")
            metrics = judge.row_metrics(ranking)
            metrics |= {} if brief else judge.label_metrics(ranking, beta)
            if not brief and key.labels in ("all", VOCABULARY):
                bins = judge.bin_metrics(ranking, counts, beta)
                metrics |= {name: bins[name] for name in bins if _at_depth(name, judge.ks[-1])}
            found += _lines(columns, metrics, brief)
            stored.add(key, judge.hits(ranking))
            if split == "default":
                counter.add(entry, ranking)
            if not brief and key.labels == "all" and entry["role"] in (Role.EQUAL_TERMS, Role.OWN):
                for name, ids in frequency_bins(counts, judge.labels).items():
                    stored.add(key._replace(labels=f"all[{name}]"), judge.hits(ranking, ids))
    write_record(by_label, counter.record(dataset))
    place = {"dataset": dataset, "split": split}
    features = features or default_weighting(text=prepared.schema.text)
    tables = cost_tables([place | entry for entry in entries], rankings, costs, features)
    write_lines(lines, found, 10, tables, **place, propensity=model)


def _hits_key(entry: Config) -> HitsKey:
    return HitsKey(*(entry[column] for column in HitsKey._fields))


def _lines(columns: Config, metrics: Mapping[str, Estimate], brief: bool) -> Iterator[Metric]:
    for name, (*numbers, note) in metrics.items():
        if not brief or name.startswith("P@"):
            percent, low, high = map(_rounded, numbers)
            yield Metric(**columns, metric=name, percent=percent, low=low, high=high, note=note)


def _at_depth(name: str, k: int) -> bool:
    return f"@{k}[" in name or f"@{k}-" in name


def _rounded(value: float | None) -> float | None:
    """Round to four decimals, or to four significant digits if the value is smaller than that."""
    if not value:
        return value
    return round(value, min(10, max(4, 3 - math.floor(math.log10(abs(value))))))
