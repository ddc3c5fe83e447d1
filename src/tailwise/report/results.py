"""A run's folder and the published figures: all that tables, figures and claims may read."""

from __future__ import annotations

import statistics
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise._files import PathLike, read_json
from tailwise.errors import file_error
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.report.entrants import Entrant, default_title, entrant_order
from tailwise.report.text import unguarded

# Columns that hold names. A data set called `1e3` or a label called `NA` must stay as it is.
_TEXT = (
    *("dataset", "split", "method", "variant", "propensity", "labels", "metric", "note", "title"),
    *("kind", "features", "status", "reason", "credit", "chosen", "statistic", "name"),
)
_POSTER_DATASETS = ("coat", "yahoo-r3", "amazon-670k")


class Summary(NamedTuple):
    """One metric over the seeds. `low` and `high` are the mean ends of the seeds' intervals."""

    mean: float | None
    low: float | None
    high: float | None
    spread: float | None
    seeds: int
    note: str


class Scope(NamedTuple):
    """The test rows and labels that a result is taken over."""

    dataset: str
    labels: str = "tail"
    split: str = "default"
    #: The size of the tail; by default the data set's own.
    fraction: float | None = None


def read_table(path: Path) -> pd.DataFrame:
    """A tidy CSV file, with blank names as "" and blank numbers as NaN."""
    try:
        frame = pd.read_csv(
            path, dtype=dict.fromkeys(_TEXT, object), keep_default_na=False, na_values=[""]
        )
    except (OSError, ValueError) as error:
        raise file_error(path, f"cannot be read ({getattr(error, 'strerror', error)}).") from None
    for column in frame.columns.intersection(_TEXT):
        texts = {text: unguarded(text) for text in frame[column].dropna().unique()}
        frame[column] = frame[column].map(texts).astype(object).fillna("")
    return frame


class Results:
    """What one run measured."""

    def __init__(self, run: PathLike, published: PathLike) -> None:
        self.folder, self.published_folder = Path(run), Path(published)
        self._tables: dict[Path, pd.DataFrame] = {}
        self._hits: dict[Path, HitsFile] = {}

    def read(self, name: str) -> pd.DataFrame | None:
        """The run's table `<name>.csv`, if it has one."""
        path = self.folder / f"{name}.csv"
        return self._table(path) if path.exists() else None

    def published(self, name: str) -> pd.DataFrame:
        return self._table(self.published_folder / f"{name}.csv")

    @property
    def metrics(self) -> pd.DataFrame:
        return self._table(self.folder / "metrics.csv")

    @cached_property
    def costs(self) -> list[dict[str, Any]]:
        return self._records("costs")

    @cached_property
    def provenance(self) -> dict[str, Any]:
        path = self.folder / "provenance.json"
        return read_json(path) if path.exists() else {}

    @cached_property
    def datasets(self) -> dict[str, dict[str, Any]]:
        """Each line of datasets.csv, by the data set's name."""
        lines = self._table(self.folder / "datasets.csv").to_dict("records")
        return {line["dataset"]: line for line in lines}

    @cached_property
    def ran(self) -> list[str]:
        """The multi-label data sets that have results."""
        return [name for name in self._label_datasets if not self.not_run(name)]

    @cached_property
    def shown(self) -> list[str]:
        """The multi-label data sets that tables list: the paper's first, whether run or not."""
        asked = {*self.ran, *self.provenance.get("config", {}).get("datasets", ())}
        others = [x for x in self._label_datasets if x in asked or x not in _POSTER_DATASETS]
        return list(dict.fromkeys([*self.paper_datasets, *others]))

    @cached_property
    def with_papers(self) -> bool:
        """Whether the run asked for any data set of the two papers."""
        theirs = {*self.published("tail-data")["dataset"], *_POSTER_DATASETS}
        return any(name in theirs and not self.synthetic(name) for name in self.datasets)

    @cached_property
    def paper_datasets(self) -> dict[str, str]:
        """The titles of the TAIL paper's data sets by name; empty for a run on other data."""
        table = self.published("tail-data")
        pairs = zip(table["dataset"], table["title"], strict=True) if self.with_papers else ()
        return {name: title for name, title in pairs if not self.synthetic(name)}

    @cached_property
    def ks(self) -> list[int]:
        """The depths that the methods were judged at, or the paper's if none was."""
        names = set(self.metrics.dropna(subset="tail_fraction")["metric"])
        found = {int(name[2:]) for name in names if name[:2] == "P@" and name[2:].isdigit()}
        return sorted(found or (1, 3, 5))

    def synthetic(self, dataset: str) -> bool:
        return is_true(self.datasets.get(dataset, {}).get("synthetic"))

    def not_run(self, dataset: str) -> str:
        """Why a data set has no results, or "" if it has."""
        if dataset not in self.datasets:
            return "not among this run's data sets"
        line = self.datasets[dataset]
        return "" if line["status"] == "ok" else line["reason"] or "no reason was recorded"

    def dataset_title(self, dataset: str) -> str:
        """The name to show. That of synthetic data says so."""
        title = self.datasets.get(dataset, {}).get("title") or self.paper_datasets.get(dataset)
        title = title or dataset
        unmarked = self.synthetic(dataset) and "synthetic" not in title.lower()
        return f"{title} (synthetic)" if unmarked else title

    def title(self, entrant: Entrant, dataset: str | None = None) -> str:
        """A method's name to show, with † if a reconstruction and ‡ if on features of its own."""
        fits = [fit for fit in self.costs if fit["method"] == entrant.method]
        same = [fit for fit in fits if fit["variant"] == entrant.variant]
        plain = [fit for fit in fits if fit["variant"] == "default"]
        here = [fit for fit in same or plain if dataset in (None, fit["dataset"])]
        marks = "†" * any(is_true(fit["reconstruction"]) for fit in fits)
        marks += "‡" * any(is_true(fit["own_features"]) for fit in here)
        return default_title(entrant, next((fit["title"] for fit in plain + fits), "")) + marks

    def statistic(self, dataset: str, name: str) -> float | None:
        return self._statistics.get((dataset, name))

    def entrants(self, scope: Scope | None = None) -> list[Entrant]:
        """Every method and variant with results in a scope, or in any, in the order shown."""
        scopes = list(self._index) if scope is None else [self._settled(scope)]
        found = {entrant for each in scopes for entrant in self._index.get(each, {})}
        return sorted(found, key=entrant_order)

    def scopes(self, dataset: str) -> list[Scope]:
        return sorted(scope for scope in self._index if scope.dataset == dataset)

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary | None:
        """A metric over the seeds, or None if it was not measured."""
        lines = self._index.get(self._settled(scope), {}).get(entrant, {}).get(metric)
        if not lines:
            return None
        percents, lows, highs, notes = zip(*lines, strict=True)
        note = next(filter(None, notes), "")
        if np.isnan(percents).any():
            return Summary(None, None, None, None, len(lines), note)
        low, high = (None if np.isnan(x).any() else statistics.fmean(x) for x in (lows, highs))
        spread = float(np.std(percents, ddof=1)) if len(lines) > 1 else None
        return Summary(statistics.fmean(percents), low, high, spread, len(lines), note)

    def mean(self, scope: Scope, entrant: Entrant, metric: str) -> float | None:
        summary = self.value(scope, entrant, metric)
        return summary.mean if summary else None

    def hits(self, scope: Scope) -> HitsFile | None:
        path = self.folder / "hits" / scope.dataset / f"{scope.split}.hits"
        if path not in self._hits and path.exists():
            self._hits[path] = HitsFile(path)
        return self._hits.get(path)

    def row_values(self, scope: Scope, entrant: Entrant, metric: str) -> np.ndarray | None:
        """Each test row's share of a metric, averaged over seeds. Their mean is the metric."""
        scope, file = self._settled(scope), self.hits(scope)
        if file is None or self.mean(scope, entrant, metric) is None:
            return None
        wanted = HitsKey(*entrant, 0, scope.labels, scope.fraction or 0.0)
        keys = [key for key in file.keys if key._replace(seed=0) == wanted]
        if not keys:
            return None
        terms = [file.read(key).terms(metric) for key in keys]
        return 100 * np.mean([gained / possible.mean() for gained, possible in terms], axis=0)

    def _table(self, path: Path) -> pd.DataFrame:
        if path not in self._tables:
            self._tables[path] = read_table(path)
        return self._tables[path]

    def _records(self, name: str) -> list[dict[str, Any]]:
        table = self.read(name)
        return [] if table is None else table.to_dict("records")

    @property
    def _label_datasets(self) -> list[str]:
        return [name for name, line in self.datasets.items() if line["kind"] == "labels"]

    @cached_property
    def _statistics(self) -> dict[tuple[str, str], float]:
        lines = self._records("data_statistics")
        return {(x["dataset"], x["statistic"]): x["value"] for x in lines if pd.notna(x["value"])}

    @cached_property
    def _index(self) -> dict[Scope, dict[Entrant, dict[str, list[tuple[Any, ...]]]]]:
        index: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        columns = "dataset", "labels", "split", "tail_fraction", "method", "variant", "metric"
        table = self.metrics[[*columns, "percent", "low", "high", "note"]]
        # The propensity experiments have no cut between head and tail, and tables of their own.
        for line in table.dropna(subset="tail_fraction").itertuples(index=False, name=None):
            index[Scope(*line[:4])][Entrant(*line[4:6])][line[6]].append(line[7:])
        return dict(index)

    def _settled(self, scope: Scope) -> Scope:
        if scope.fraction is not None:
            return scope
        fraction = self.datasets.get(scope.dataset, {}).get("tail_fraction", 0.0)
        return scope._replace(fraction=float(np.nan_to_num(fraction)))


def is_true(value: object) -> bool:
    """A flag as CSV holds it. A blank is false."""
    return str(value).lower() in ("true", "1", "1.0")
