"""The evaluation job: every ranking of one split, into tidy metrics and per-row hits."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tailwise._files import PathLike, atomic
from tailwise.data.dataset import Dataset
from tailwise.errors import file_error
from tailwise.metrics import Estimate, Judge
from tailwise.metrics.hits_file import HitsKey, write_hits
from tailwise.ranking import Ranking, load_rankings

COLUMNS = (
    *("dataset", "split", "method", "variant", "propensity", "seed", "labels", "tail_fraction"),
    *("metric", "percent", "low", "high", "note"),
)

# Sweeps and further splits are many, and are read only for precision.
_SWEEPS = ("gamma=", "neighbours=", "negatives=", "head-sample", "tail-size", "propensity-sweep")


class Entry(NamedTuple):
    """One ranking to evaluate: whose it is, within which labels, and where it is stored."""

    method: str
    variant: str
    seed: int
    labels: str
    tail_fraction: float
    #: A ranking file, and the name of a ranking in it.
    file: PathLike
    ranking: str


def evaluate_split(
    dataset_file: PathLike,
    dataset: str,
    split: str,
    entries: Iterable[Entry],
    propensities: np.ndarray | None,
    propensity_name: str,
    ks: Sequence[int],
    beta: float,
    metrics_out: PathLike,
    hits_out: PathLike,
) -> None:
    """Write the metrics of the `entries` and of a perfect ranker, and the entries' hits."""
    data = Dataset.load(dataset_file)
    counts = data.train.label_counts
    judges: dict[tuple[str, float], Judge] = {}
    lines: list[tuple[object, ...]] = []

    def record(key: HitsKey, metrics: dict[str, Estimate]) -> None:
        if split != "default" or key.variant.startswith(_SWEEPS):
            metrics = {name: metrics[name] for name in metrics if name.startswith("P@")}
        start = dataset, split, key.method, key.variant, propensity_name, key.seed, key.labels
        for name, (*numbers, note) in metrics.items():
            lines.append((*start, key.tail_fraction, name, *map(_number, numbers), note))

    with write_hits(hits_out, len(data.train), len(data.test)) as hits:
        for entry, ranking in _rankings(entries):
            key = HitsKey(*entry[:5])
            scope = key.labels, key.tail_fraction
            if scope not in judges:
                judges[scope] = Judge(data.test.Y, ranking.label_set, propensities, ks)
                perfect = key._replace(method="perfect", variant="default", seed=0)
                record(perfect, judges[scope].ceiling())
            judge = judges[scope]
            if not np.array_equal(judge.labels, ranking.label_set):
                raise file_error(entry.file, f"its {key.labels} labels differ from the others'.")
            metrics = judge.row_metrics(ranking) | judge.label_metrics(ranking, beta)
            if split == "default" and key.labels == "all":
                bins = judge.bin_metrics(ranking, counts, beta)
                metrics |= {name: bins[name] for name in bins if _at_depth(name, judge.ks[-1])}
            record(key, metrics)
            hits.add(key, judge.hits(ranking))
    with atomic(metrics_out) as path, path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([COLUMNS, *lines])


def _rankings(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Ranking]]:
    """Each entry with its ranking, in an order that does not depend on the order given."""
    loaded: PathLike | None = None
    rankings: dict[str, Ranking] = {}
    for entry in sorted(entries, key=lambda each: each[:5]):
        if entry.file != loaded:
            loaded, (rankings, _) = entry.file, load_rankings(entry.file)
        if entry.ranking not in rankings:
            raise file_error(entry.file, f"it holds no ranking named {entry.ranking!r}.")
        yield entry, rankings[entry.ranking]


def _at_depth(name: str, k: int) -> bool:
    return f"@{k}[" in name or f"@{k}-" in name


def _number(value: float | None) -> str:
    """Four decimals, or four digits of a value so small that they would hide it."""
    if value is None:
        return ""
    decimals = 4 if value == 0 else max(4, 3 - math.floor(math.log10(abs(value))))
    return f"{round(value, min(decimals, 10)):.10g}"
