"""The one reader of a run's folder or of the reference: its tidy tables, as data frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.errors import file_error
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.metrics.rowwise import RowHits
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.provenance import config_for
from tailwise.report.publication import Printed, Publication
from tailwise.report.text import unguarded
from tailwise.utils.files import PathLike, read_json
from tailwise.utils.secrets import masked

NOT_ASKED_FOR = "not among this run's data sets"

# Columns that hold names. A data set called `1e3` or a label called `NA` must stay as it is.
_TEXT = (
    *("dataset", "split", "method", "variant", "propensity", "labels", "metric", "note", "title"),
    *("kind", "features", "status", "reason", "credit", "chosen", "statistic", "name", "model"),
    *("experiment", "role", "parameter", "parameter_value", "settings", "edges", "text"),
    *("left_out", "id", "hit_rows", "missed_rows", "wrong_rows", "suggested_instead"),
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


def row_values(seeds: Sequence[RowHits], metric: str) -> np.ndarray:
    """Each test row's share of a metric in percent, as seeds × rows. Their mean is the metric."""
    terms = (hits.terms(metric) for hits in seeds)
    return 100 * np.array([gained / possible.mean() for gained, possible in terms])


class Results:
    """What was measured, by any release. A file is read when it is first needed."""

    def __init__(self, folder: PathLike, publications: Sequence[Publication] = ()) -> None:
        self.path = Path(folder)
        for name in ("datasets.csv", "provenance.json"):
            if not (self.path / name).is_file():
                cure = "Name the folder of a finished run, such as results/study."
                fault = f"holds no {name}" if self.path.exists() else "does not exist"
                raise file_error(folder, f"{fault}. {cure}")
        #: A tidy table by its file's name without `.csv`, and the file of a split's per-row hits.
        self.table = cache(lambda name: read_table(self.path / f"{name}.csv"))
        self._hits = cache(lambda name, split: HitsFile(self.path / f"hits/{name}/{split}.hits"))
        self.provenance = _read_provenance(self.path / "provenance.json")
        self.config: dict[str, Any] = self.provenance["config"]
        self.ks: list[int] = sorted(self.config["ks"])
        #: The line of datasets.csv of each data set, and of each that has results.
        self.datasets = {x["dataset"]: x for x in self.table("datasets").to_dict("records")}
        self.finished = {name: x for name, x in self.datasets.items() if x["status"] == "ok"}
        theirs = {name for paper in publications for name in paper.datasets}
        self.on_papers_data = any(x in theirs and not self.synthetic(x) for x in self.datasets)
        #: Whether the run asked for the papers, and for any of their data sets.
        self.with_papers: bool = self.on_papers_data and self.config["show"]["papers"]
        self.publications = publications if self.with_papers else ()
        #: The tables and figures that are written, but have no place on this run's page.
        self.off_page = {x for paper in publications if not self.with_papers for x in paper.extras}
        self._titles = {x: title for paper in publications for x, title in paper.titles.items()}

    @cached_property
    def costs(self) -> list[dict[str, Any]]:
        return list(self.table("costs").to_dict("records"))

    def provenance_of(self, dataset: str) -> dict[str, Any]:
        """A run has one provenance for all its data sets, and the reference one for each."""
        whole = self.provenance
        own = whole.get("runs", {}).get(dataset) or whole | {"data": whole["data"].get(dataset, {})}
        return {**own, "config": config_for(dataset, own["config"])}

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
        scope = scope and self.settled(scope)
        found = {case.entrant for case in self._cases if scope in (None, case.scope)}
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

    def plain_title(self, entrant: Entrant) -> str:
        """The title without its marks, for a place that has no note to explain them."""
        return self.title(entrant).rstrip("†‡")

    # The numbers.

    def at_each_k(self, *families: str) -> list[str]:
        return [f"{family}@{k}" for family in families for k in self.ks]

    def value(self, scope: Scope, entrant: Entrant, metric: str) -> Summary | None:
        """A metric over the seeds, or None if it was not measured."""
        return self._summaries.get((*self.settled(scope), *entrant, metric))

    def mean(self, scope: Scope, entrant: Entrant, metric: str) -> float | None:
        summary = self.value(scope, entrant, metric)
        return summary.mean if summary else None

    def hits(self, scope: Scope) -> HitsFile:
        return self._hits(scope.dataset, scope.split)

    def row_values(self, scope: Scope, entrant: Entrant, metric: str) -> np.ndarray | None:
        """The `row_values` of an entrant, or None if the metric or its hits were not kept.

        The hits within a bin of frequency are kept as a label set, such as `all[count 1]`.
        """
        if self.mean(scope, entrant, metric) is None:
            return None
        scope, file, name = self.settled(scope), self.hits(scope), metric.partition("[")[0]
        labels = scope.labels + metric.removeprefix(name)
        wanted = HitsKey(entrant.method, entrant.variant, 0, labels, scope.fraction or 0.0)
        seeds = [file.read(key) for key in file.keys if key._replace(seed=0) == wanted]
        return row_values(seeds, name) if seeds else None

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
        table = self.table("data_statistics").dropna(subset="value")
        return dict(table.set_index(["dataset", "statistic"])["value"].astype(float).items())

    @cached_property
    def _metrics(self) -> pd.DataFrame:
        """The lines of metrics.csv whose labels are cut into head and tail."""
        numbers = dict.fromkeys(("tail_fraction", "percent", "low", "high"), float)
        return self.table("metrics").dropna(subset="tail_fraction").astype(numbers)

    @cached_property
    def _cases(self) -> list[Case]:
        lines = self._metrics[[*_SCOPE, *_ENTRANT, *Case._fields[2:]]].drop_duplicates()
        return [
            Case(Scope(*x[:4]), Entrant(x[4], x[5], Role(x[6])), *x[7:])
            for x in lines.itertuples(index=False, name=None)
        ]

    @cached_property
    def _summaries(self) -> dict[tuple[Any, ...], Summary]:
        """By scope, entrant and metric. What one seed leaves undefined is undefined."""
        lines = self._metrics.assign(note=self._metrics["note"].mask(lambda note: note == ""))
        groups, numbers = lines.groupby([*_SCOPE, *_ENTRANT, "metric"]), ["percent", "low", "high"]
        table = groups[numbers].mean().where(groups[numbers].count().eq(groups.size(), axis=0))
        table = table.assign(spread=groups["percent"].std()).where(table["percent"].notna(), axis=0)
        table = table.astype(object).where(table.notna(), None).assign(seeds=groups.size())
        summaries = zip(table.itertuples(name=None), groups["note"].first(), strict=True)
        return {
            key: Summary._make([*x, note if pd.notna(note) else ""])
            for (key, *x), note in summaries
        }


def _read_provenance(path: Path) -> dict[str, Any]:
    try:
        found = dict(read_json(path))
    except ValueError as error:
        raise file_error(path, f"cannot be read ({error}).") from None
    if not found.get("config"):
        raise file_error(path, "does not hold a run's config.")
    for run in (found, *found.get("runs", {}).values()):
        run["config"] = masked(run["config"])  # Not every release has done so.
    return found


def is_true(value: object) -> bool:
    """A flag as CSV holds it. A blank is false."""
    return str(value).lower() in ("true", "1", "1.0")
