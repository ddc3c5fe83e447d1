"""Compare a run with the reference, over the part of the reference that the run covers."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.metrics.uncertainty import worth_of_a_hit
from tailwise.model_selection.search import spelled
from tailwise.report.provenance import NEUTRAL_SETTINGS, config_for
from tailwise.report.reference.local_paths import without_folders
from tailwise.report.results import read_table
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.utils.files import PathLike, read_json

# Another CPU or BLAS rounds differently. That swaps near-ties, and can send a seeded fit down
# another path. So a number may move by the largest of these, and the manual explains them
# in docs/developers/reference.md.
SMALLEST_TOLERANCE = 0.01
SHARE_OF_HALF_INTERVAL = 1 / 3
HITS = 1.25  # One hit, which may weigh a little more than the others.
SHARE_WITHOUT_INTERVAL = 0.02
SEED_DEVIATIONS = 2
#: How many times the reach of its interval an unstable plugin may move. It may take no seed, and
#: two such fits of Bonsai have differed by 1.85 times that reach.
PLUGIN_INTERVALS = 2
#: For numbers that come from the data alone; it covers their rounding in the file.
EXACT = 2e-4
#: Two choices of settings nearly tie if their validation scores differ by at most this share.
NEAR_TIE = 0.05


class Verification(NamedTuple):
    """A line for each problem, and how many numbers were compared. No line means success."""

    drift: list[str]
    compared: int
    #: A line for each fit that chose other settings on its validation rows. That is no problem.
    choices: list[str]


class _Choice(NamedTuple):
    """How a fit's choice of settings differs from the reference's."""

    difference: str = ""
    near_tie: bool = False


class _Layout(NamedTuple):
    file: str
    #: The columns that name one piece of work, those that name a number in it, and the number.
    work: list[str]
    number: list[str]
    value: str


#: The columns that name a fit in costs.csv and metrics.csv.
_FIT = ["dataset", "split", "method", "variant", "seed"]
_VALIDATION = "validation_percent"
_COSTS = _Layout("costs.csv", _FIT, [], "fit_seconds")
_METRICS = _Layout(
    "metrics.csv",
    [*_FIT, "labels", "tail_fraction"],
    ["propensity", "metric"],
    "percent",
)
_PROPENSITIES = _Layout(
    "propensities.csv", ["dataset", "experiment", "model", "seed"], ["quantity", "count"], "value"
)
_STATISTICS = _Layout("data_statistics.csv", ["dataset"], ["statistic"], "value")


def verify(run: PathLike, reference: PathLike, unstable: Collection[str] = ()) -> Verification:
    """Find numbers that moved beyond their tolerance, and those that the run should have had.

    The `unstable` methods may move as far as their interval reaches, and so may a fit that chose
    other settings than the reference's. If the two choices nearly tie on the validation rows,
    either is right. The fit's test metrics are then those of another model, and are not compared.
    An unstable method that is a plugin may move twice as far.
    """
    folders = Path(run), Path(reference)
    published = _provenance(folders[1])
    owed, choices = _Owed(folders[0], published), _other_choices(*folders)
    plugins = published.get("config", {}).get("plugins", {})
    intervals = {name: PLUGIN_INTERVALS if name in plugins else 1 for name in unstable}
    drift, compared = [], 0
    for layout in (_METRICS, _PROPENSITIES, _STATISTICS):
        if layout is not _METRICS and not (folders[1] / layout.file).exists():
            continue
        ours, theirs = (_read(folder / layout.file, layout) for folder in folders)
        behind = (
            _choice_behind(theirs, choices) if layout is _METRICS else [_Choice()] * len(theirs)
        )
        theirs[["choice", "near_tie"]] = pd.DataFrame(behind, theirs.index, _Choice._fields)
        theirs["tolerance"], theirs["spread"] = _tolerances(theirs, layout, intervals)
        covered = _rows_in(theirs, ours, layout.work) | owed.rows(theirs, layout)
        ours = ours[[*layout.work, *layout.number, "point", layout.value]]
        both = theirs[covered].merge(
            ours.rename(columns={layout.value: "found"}), how="left", indicator="presence"
        )
        skipped = both["near_tie"].astype(bool)
        if layout is _METRICS:
            skipped |= both["method"].isin(unstable) & _has_unknown_noise(both)
        both = both[(both["presence"] != "both") | ~skipped]
        count = int((both["presence"] == "both").sum())
        if (
            layout is _METRICS
            and not (both["presence"] == "both")[both["method"] != "perfect"].any()
        ):
            drift.append("No result was compared: the run and the reference share none.")
        compared += count
        drift += _drift(both.rename(columns={layout.value: "expected"}), layout)
    notes = [
        f"{_named(dict(zip(_FIT, fit, strict=True)), _FIT)}: {choice.difference}"
        for fit, choice in choices.items()
        if choice.difference
    ]
    return Verification(drift, compared, notes)


class _Owed:
    """Which of the reference's numbers the run's configuration asked for."""

    def __init__(self, run: Path, reference_provenance: dict[str, Any]) -> None:
        self._config, self._theirs = _provenance(run).get("config", {}), reference_provenance
        lines = read_table(run / "datasets.csv")
        # A data set that ran with a reason attached lacks some of its results.
        self._whole = set(lines["dataset"][(lines["status"] == "ok") & (lines["reason"] == "")])
        self._asked = {
            *lines["dataset"][lines["status"] == "ok"],
            *self._config.get("datasets", []),
        }

    def rows(self, theirs: pd.DataFrame, layout: _Layout) -> pd.Series:
        owed = theirs["dataset"].isin([x for x in self._whole if not self._changed(x)])
        if layout is _METRICS:
            alike = [x for x in self._asked if not self._changed(x) & {"data", "seeds"}]
            plain = (theirs["split"] == "default") & (theirs["variant"] == "default")
            plain &= ~theirs["labels"].isin(WITH_UNSEEN)  # Only an experiment asks for those.
            asked = theirs["method"].isin(self._config.get("methods", []))
            owed |= plain & asked & theirs["dataset"].isin(alike)
        return owed

    def _changed(self, dataset: str) -> set[str]:
        """The settings in which the two runs of a data set differ."""
        run = self._theirs.get("runs", {}).get(dataset, self._theirs)
        if not (self._config and run):
            return {"data"}
        ours, theirs = config_for(dataset, self._config), config_for(dataset, run["config"])
        # A key that only one side has is newer than the other's tailwise.
        changed = {key for key in ours.keys() & theirs if ours[key] != theirs[key]}
        # A run with further methods or experiments still owes all that the reference has.
        grown = {
            key for key in changed & {"methods", "experiments"} if {*ours[key]} >= {*theirs[key]}
        }
        return changed - grown - {*NEUTRAL_SETTINGS}


def _provenance(folder: Path) -> dict[str, Any]:
    path = folder / "provenance.json"
    return dict(without_folders(read_json(path))) if path.exists() else {}


def _other_choices(run: Path, reference: Path) -> dict[Any, _Choice]:
    """For each fit that both folders have, how its choice of settings differs."""
    if not (reference / _COSTS.file).exists():
        return {}
    ours, theirs = _choices(run), _choices(reference)
    return {fit: _difference(ours[fit], theirs[fit]) for fit in ours if fit in theirs}


def _choices(folder: Path) -> dict[Any, list[tuple[dict[str, Any], float]]]:
    """Each fit's chosen settings with their validation score, one pair for each label set."""
    costs = _read(folder / _COSTS.file, _COSTS).reindex(columns=[*_FIT, "chosen", _VALIDATION])
    return {
        fit: [
            (json.loads(settings), score)
            for settings, score in zip(lines["chosen"], lines[_VALIDATION], strict=True)
            if settings
        ]
        for fit, lines in costs.groupby(_FIT)
    }


def _difference(
    ours: list[tuple[dict[str, Any], float]], theirs: list[tuple[dict[str, Any], float]]
) -> _Choice:
    scores = [score for settings, score in ours if settings not in [x for x, _ in theirs]]
    if not (scores and theirs):
        return _Choice()
    new, old = (" and ".join(spelled(settings) for settings, _ in side) for side in (ours, theirs))
    difference = f"the validation rows chose {new}, but the reference's chose {old}"
    if all(any(math.isclose(x, y, rel_tol=NEAR_TIE) for _, y in theirs) for x in scores):
        return _Choice(f"{difference}. They nearly tie, so this fit was not compared", True)
    return _Choice(difference)


def _choice_behind(metrics: pd.DataFrame, choices: dict[Any, _Choice]) -> list[_Choice]:
    """A variant with no fit of its own, such as a prediction rule, rests on the default's."""
    return [
        choices.get((*method, variant, seed)) or choices.get((*method, "default", seed), _Choice())
        for *method, variant, seed in metrics[_FIT].itertuples(index=False)
    ]


def _read(path: Path, layout: _Layout) -> pd.DataFrame:
    table = read_table(path)
    for key in [*layout.work, *layout.number]:
        # As text, 1 and 1.0 are one key, and so are two blanks.
        if pd.api.types.is_numeric_dtype(table[key]):
            table[key] = ["" if np.isnan(value) else f"{value:.12g}" for value in table[key]]
        table[key] = table[key].astype(object).fillna("")
    # Measured propensities are a cloud, with many points for one count. They pair up in order.
    point = table.groupby([*layout.work, *layout.number]).cumcount()
    return table.assign(point=point).astype({layout.value: float})


def _rows_in(table: pd.DataFrame, other: pd.DataFrame, keys: list[str]) -> pd.Series:
    present = set(other[keys].itertuples(index=False, name=None))
    found = [key in present for key in table[keys].itertuples(index=False, name=None)]
    return pd.Series(found, table.index, bool)


def _tolerances(table: pd.DataFrame, layout: _Layout, intervals: dict[str, int]) -> tuple[Any, Any]:
    """Each number's own tolerance, and its standard deviation over the reference's seeds.

    `intervals` gives each unstable method's tolerance, in multiples of an interval's longer side.
    """
    if layout is _STATISTICS:
        return EXACT, 0.0
    keys = [key for key in [*layout.work, *layout.number, "point"] if key != "seed"]
    spread = table.groupby(keys)[layout.value].transform("std").fillna(0)
    tolerance = (SHARE_WITHOUT_INTERVAL * table[layout.value].abs()).fillna(0) + EXACT
    if layout is _METRICS:
        low, percent, high = (table[x].astype(float) for x in ("low", "percent", "high"))
        # Near 0 and 100 an interval is lopsided, and half its width would leave much of it out.
        longer_side = np.maximum(percent - low, high - percent)
        one_swap = np.fmin(HITS * worth_of_a_hit(percent, low, high), longer_side)
        by_interval = np.maximum(SHARE_OF_HALF_INTERVAL * (high - low) / 2, one_swap)
        multiple = table["method"].map(intervals)
        loose = multiple.notna() | (table["choice"] != "")
        by_interval = by_interval.mask(loose, multiple.fillna(1) * longer_side)
        tolerance = by_interval.fillna(tolerance).clip(lower=SMALLEST_TOLERANCE)
        tolerance = tolerance.mask(table["method"] == "perfect", EXACT)
    return tolerance, spread


def _has_unknown_noise(metrics: pd.DataFrame) -> pd.Series:
    """Find the metrics for which no interval says how far another fit may move them.

    The share of short rankings has an interval, but it depends far more on the shape of a tree
    than on the sample of test rows.
    """
    return metrics["low"].isna() | metrics["metric"].str.startswith("short-rankings@")


def _drift(both: pd.DataFrame, layout: _Layout) -> Iterator[str]:
    keys = [*layout.work, *layout.number]
    lost = both["presence"] != "both"
    for work, numbers in both[lost].groupby(layout.work, sort=False):
        example = _named(numbers.iloc[0], layout.number)
        place = _named(dict(zip(layout.work, work, strict=True)), layout.work)
        yield f"{layout.file}: {place}: the run lacks {len(numbers)} numbers, such as {example}"

    both = both[~lost].assign(seeds=1)
    moved = _beyond_tolerance(both)
    yield from _lines(moved, layout, keys)
    if "seed" in keys:
        # Seeds that all move one way are no chance, so their mean has less room.
        keys.remove("seed")
        groups = both[~_rows_in(both, moved, keys)].groupby([*keys, "point"], sort=False)
        means = groups[["expected", "found", "tolerance", "spread"]].mean()
        means = means.assign(seeds=groups.size(), seed="mean", choice=groups["choice"].max())
        means = means.reset_index()
        yield from _lines(_beyond_tolerance(means), layout, [*keys, "seed"])


def _beyond_tolerance(table: pd.DataFrame) -> pd.DataFrame:
    by_seeds = SEED_DEVIATIONS * table["spread"] / np.sqrt(table["seeds"])
    table = table.assign(allowed=np.maximum(table["tolerance"], by_seeds))
    defined_in_one = table["expected"].isna() != table["found"].isna()
    return table[defined_in_one | ((table["found"] - table["expected"]).abs() > table["allowed"])]


def _lines(moved: pd.DataFrame, layout: _Layout, keys: list[str]) -> Iterator[str]:
    for line in moved.to_dict("records"):
        found, expected = (
            "undefined" if np.isnan(line[side]) else f"{line[side]:.6g}"
            for side in ("found", "expected")
        )
        yield (
            f"{layout.file}: {_named(line, keys)}: {found}, but the reference has {expected} "
            f"(tolerance {line['allowed']:.2g}){line['choice'] and '; '}{line['choice']}"
        )


def _named(line: Any, keys: list[str]) -> str:
    return " ".join(f"{key}={line[key]}" for key in keys if line[key] not in ("", "default"))
