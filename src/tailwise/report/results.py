"""A run's tidy tables: all that tables, figures and claims may read."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.errors import file_error
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.report.chapter import Printed, Publication
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.text import unguarded
from tailwise.utils.files import PathLike, read_json

NOT_ASKED_FOR = "not among this run's data sets"

# Columns that hold names. A data set called `1e3` or a label called `NA` must stay as it is.
_TEXT = (
    *("dataset", "split", "method", "variant", "propensity", "labels", "metric", "note", "title"),
    *("kind", "features", "status", "reason", "credit", "chosen", "statistic", "name", "model"),
    *("experiment", "role", "parameter", "parameter_value", "settings", "edges", "text"),
    *("left_out", "id", "hit_rows", "missed_rows", "wrong_rows"),
)
_SCOPE = ["dataset", "labels", "split", "tail_fraction"]
_ENTRANT = ["method", "variant", "role"]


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


class Case(NamedTuple):
    """An entrant in a scope, with the experiment that measured it."""

    scope: Scope
    entrant: Entrant
    experiment: str
    parameter: str
    parameter_value: str


def read_table(path: PathLike, **part: Any) -> pd.DataFrame:
    """A tidy CSV file, with blank names as "" and blank numbers as NaN.

    `part` holds pandas's `usecols` or `skiprows`.
    """
    types: Any = dict.fromkeys(_TEXT, object)
    try:
        frame: pd.DataFrame = pd.read_csv(
            path, dtype=types, keep_default_na=False, na_values=[""], **part
        )
    except (OSError, ValueError) as error:
        raise file_error(path, f"cannot be read ({getattr(error, 'strerror', error)}).") from None
    for column in frame.columns.intersection(_TEXT):
        texts = {text: unguarded(text) for text in frame[column].dropna().unique()}
        frame[column] = frame[column].map(texts).astype(object).fillna("")
    return frame


class Results:
    """What one run measured. `files` are the outputs of the rule `gather`, by name."""

    def __init__(
        self, files: Mapping[str, PathLike], publications: Sequence[Publication] = ()
    ) -> None:
        self._files = files
        self._tables: dict[str, pd.DataFrame] = {}
        self._hits: dict[Path, HitsFile] = {}
        self.provenance: dict[str, Any] = read_json(files["provenance"])
        self.config: dict[str, Any] = self.provenance["config"]
        self.ks: list[int] = sorted(self.config["ks"])
        self.costs: list[dict[str, Any]] = self.table("costs").to_dict("records")
        #: Each line of datasets.csv, by the data set's name.
        self.datasets = {x["dataset"]: x for x in self.table("datasets").to_dict("records")}
        theirs = {name for paper in publications for name in paper.datasets}
        self.on_papers_data = any(x in theirs and not self.synthetic(x) for x in self.datasets)
        #: Whether the run asked for the papers, and for any of their data sets.
        self.with_papers: bool = self.on_papers_data and self.config["show"]["papers"]
        self.publications = publications if self.with_papers else ()
        #: The tables and figures that are written, but have no place on this run's page.
        self.off_page = {x for paper in publications if not self.with_papers for x in paper.extras}
        self._titles = {x: title for paper in publications for x, title in paper.titles.items()}

    def file(self, name: str) -> Path | None:
        """The path of a table that not all results have, or that is too large to read whole."""
        path = self._files.get(name)
        return Path(path) if path and Path(path).exists() else None

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = read_table(self._files[name])
        return self._tables[name]

    # The data sets.

    @cached_property
    def ran(self) -> list[str]:
        """The multi-label data sets that have results."""
        return [name for name in self._label_datasets if not self.not_run(name)]

    @cached_property
    def shown(self) -> list[str]:
        """The multi-label data sets that tables list: the papers' first, whether run or not."""
        asked = [name for name in self._label_datasets if name in self.config["datasets"]]
        return list(dict.fromkeys([*(name for name, _ in self.printed), *asked]))

    @cached_property
    def printed(self) -> Printed:
        """The papers' tail results on real data."""
        pairs = (pair for paper in self.publications for pair in paper.printed.items())
        return {key: values for key, values in pairs if not self.synthetic(key[0])}

    def synthetic(self, dataset: str) -> bool:
        return is_true(self.datasets.get(dataset, {}).get("synthetic"))

    def not_run(self, dataset: str) -> str:
        """Why a data set has no results, or "" if it has."""
        line = self.datasets.get(dataset, {"status": "not run", "reason": NOT_ASKED_FOR})
        return "" if line["status"] == "ok" else line["reason"]

    def lacking(self, dataset: str) -> str:
        """What did not finish on a data set that has other results."""
        return "" if self.not_run(dataset) else self.datasets[dataset]["reason"]

    def unasked(self, dataset: str) -> bool:
        """Whether any result that a data set lacks is one that nobody asked for."""
        return not (self.with_papers or self.not_run(dataset) or self.lacking(dataset))

    def dataset_title(self, dataset: str) -> str:
        """The name to show. That of synthetic data says so."""
        titles = [self.datasets.get(dataset, {}).get("title")]
        titles += [paper.datasets.get(dataset) for paper in self.publications]
        title = next(filter(None, titles), dataset)
        unmarked = self.synthetic(dataset) and "synthetic" not in title.lower()
        return f"{title} (synthetic)" if unmarked else title

    def statistic(self, dataset: str, name: str) -> float | None:
        return self._statistics.get((dataset, name))

    # The entrants.

    def cases(self, experiment: str | None = None) -> list[Case]:
        """The entrants of an experiment's trials, or of all, in each of their scopes."""
        return [case for case in self._cases if experiment in (None, case.experiment)]

    def entrants(self, scope: Scope | None = None) -> list[Entrant]:
        """Every entrant with results in a scope, or in any, in the order of the config."""
        scopes = list(self._index) if scope is None else [self.settled(scope)]
        found = {entrant for each in scopes for entrant in self._index.get(each, {})}
        places = defaultdict(lambda: np.inf, {x: n for n, x in enumerate(self.config["methods"])})
        return sorted(found, key=lambda x: (places[x.method], x.method, x.variant != "default", x))

    @cached_property
    def competing(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants() if entrant.competes]

    @cached_property
    def own(self) -> list[Entrant]:
        return [entrant for entrant in self.competing if entrant.role is Role.OWN]

    @cached_property
    def references(self) -> list[Entrant]:
        """The methods of `compare_with` that ran."""
        return [x for name in self.config["compare_with"] for x in self.plain(name)]

    def plain(self, method: str) -> list[Entrant]:
        """The entrant of a method with its usual settings, if it ran."""
        return [x for x in self.competing if (x.method, x.variant) == (method, "default")]

    def title(self, entrant: Entrant, dataset: str | None = None) -> str:
        """An entrant's name to show, with † if a reconstruction and ‡ if on features of its own."""
        if entrant == PERFECT:
            return "Perfect ranker"
        fits = [fit for fit in self.costs if fit["method"] == entrant.method]
        same = [fit for fit in fits if fit["variant"] == entrant.variant]
        plain = [fit for fit in fits if fit["variant"] == "default"]
        here = [fit for fit in same or plain if dataset in (None, fit["dataset"])]
        marks = "†" * any(is_true(fit["reconstruction"]) for fit in fits)
        marks += "‡" * any(is_true(fit["own_features"]) for fit in here)
        name = fits[0]["title"] if fits else self._titles.get(Entrant(entrant.method))
        words = {
            Role.ABLATION: entrant.variant.replace("-", " "),
            Role.RULE: f"{entrant.variant} rule",
        }.get(entrant.role, entrant.variant)
        title = name or entrant.method
        if entrant.variant != "default" and entrant.role not in (Role.PROBE, Role.EQUAL_TERMS):
            title = self._titles.get(entrant, f"{title} ({words})")
        return title + marks

    # The numbers.

    def at_each_k(self, *families: str) -> list[str]:
        return [f"{family}@{k}" for family in families for k in self.ks]

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary | None:
        """A metric over the seeds, or None if it was not measured."""
        lines = self._index.get(self.settled(scope), {}).get(entrant, {}).get(metric)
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

    def hits(self, scope: Scope) -> HitsFile:
        path = Path(self._files["hits"], scope.dataset, f"{scope.split}.hits")
        if path not in self._hits:
            self._hits[path] = HitsFile(path)
        return self._hits[path]

    def row_values(self, scope: Scope, entrant: Entrant, metric: str) -> np.ndarray | None:
        """Each test row's share of a metric, as seeds × rows. Their mean is the metric."""
        if self.mean(scope, entrant, metric) is None:
            return None
        scope, file = self.settled(scope), self.hits(scope)
        wanted = HitsKey(entrant.method, entrant.variant, 0, scope.labels, scope.fraction or 0.0)
        terms = [
            file.read(key).terms(metric) for key in file.keys if key._replace(seed=0) == wanted
        ]
        return 100 * np.array([gained / possible.mean() for gained, possible in terms])

    def settled(self, scope: Scope) -> Scope:
        """The scope with the size of its tail filled in."""
        if scope.fraction is not None:
            return scope
        fraction = self.datasets.get(scope.dataset, {}).get("tail_fraction", 0.0)
        return scope._replace(fraction=float(np.nan_to_num(fraction)))

    @property
    def _label_datasets(self) -> list[str]:
        return [name for name, line in self.datasets.items() if line["kind"] == "labels"]

    @cached_property
    def _statistics(self) -> dict[tuple[str, str], float]:
        lines = self.table("statistics").dropna(subset="value").to_dict("records")
        return {(line["dataset"], line["statistic"]): line["value"] for line in lines}

    def _lines(self, *columns: str) -> list[tuple[Any, ...]]:
        """The scope, the entrant and the `columns` of each line that has a head and a tail."""
        table = self.table("metrics").dropna(subset="tail_fraction")
        lines = table[[*_SCOPE, *_ENTRANT, *columns]].itertuples(index=False, name=None)
        return [(Scope(*x[:4]), Entrant(x[4], x[5], Role(x[6])), *x[7:]) for x in lines]

    @cached_property
    def _cases(self) -> list[Case]:
        return [Case(*line) for line in dict.fromkeys(self._lines(*Case._fields[2:]))]

    @cached_property
    def _index(self) -> dict[Scope, dict[Entrant, dict[str, list[list[Any]]]]]:
        index: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for scope, entrant, metric, *rest in self._lines(
            "metric", "percent", "low", "high", "note"
        ):
            index[scope][entrant][metric].append(rest)
        return dict(index)


def is_true(value: object) -> bool:
    """A flag as CSV holds it. A blank is false."""
    return str(value).lower() in ("true", "1", "1.0")
