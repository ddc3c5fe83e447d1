"""Join the data sets of a run with those that the reference keeps, as if they had run together."""

from __future__ import annotations

import io
import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tailwise.data.catalogue import CATALOGUE
from tailwise.errors import TailwiseError, file_error
from tailwise.report.chapters.data import LABEL_NAMES, tail_examples
from tailwise.report.provenance import config_for
from tailwise.report.reference.packing import pack, unpack
from tailwise.report.results import Results
from tailwise.utils.files import sha256, write_json

PACKED, HITS, LABELS = "packed", "hits", "label_counts.csv"
#: They decide what a table's columns mean.
_COLUMN_SETTINGS = ("ks", "beta")
#: They define names, and a name must mean one thing in all lines of a table, unless a data set
#: gives it a meaning of its own.
_NAMING_SETTINGS = ("plugins", "variants", "ablations")


def entrants_of(results: Results, dataset: str) -> list[tuple[str, str]]:
    """The method and variant of each of a data set's lines of metrics.csv, each pair once."""
    lines = results.table("metrics").query("dataset == @dataset")
    return list(dict.fromkeys(zip(lines["method"], lines["variant"], strict=True)))


class Part(NamedTuple):
    """One data set of the new reference: where its lines are, its provenance and its pack."""

    name: str
    folder: Results
    run: dict[str, Any]
    packed: Path

    @property
    def place(self) -> tuple[bool, int, str]:
        """Labels before ratings; then the catalogue's order; then the others by name."""
        known = [*CATALOGUE, self.name].index(self.name)
        return self.folder.finished[self.name]["kind"] != "labels", known, self.name


def new_part(name: str, run: Results, hits: Path) -> Part:
    labels = _as_written(run.path / LABELS).query("dataset == @name").copy()
    # The labels' names are the data's, and large. Only those stay that the report shows.
    shown = tail_examples(run.table("label_counts"), name).index
    labels.loc[~labels.index.isin(shown), labels.columns.intersection(LABEL_NAMES)] = ""
    packed = run.path / f"{name}.xz"
    pack(hits.glob("*.hits"), labels.to_csv(index=False, lineterminator="\n"), packed)

    costs = run.table("costs")
    costs = costs[costs["dataset"] == name].drop_duplicates(["split", "method", "key"])
    config = config_for(name, run.provenance["config"])
    record = {key: x for key, x in run.provenance.items() if key != "code"} | {
        "config": config,
        "data": run.provenance["data"].get(name, {}),
        "seeds": config["data"].get(name, {}).get("seeds", config["seeds"]),
        "fit_seconds": round(float(costs[["fit_seconds", "predict_seconds"]].sum().sum()), 1),
        "packed_sha256": sha256(packed),
    }
    return Part(name, run, record, packed)


def kept_part(name: str, reference: Results) -> Part:
    record, packed = reference.provenance["runs"][name], reference.path / PACKED / f"{name}.xz"
    if not packed.exists() or sha256(packed) != record["packed_sha256"]:
        cure = f"Restore it from version control, or publish {name} again."
        raise file_error(packed, f"is missing, or is not the file that was published. {cure}")
    return Part(name, reference, record, packed)


def require_joinable(parts: Iterable[Part]) -> None:
    for pair in combinations(parts, 2):
        first, second = map(_meanings, pair)
        for key in (key for key in first if first[key] != second.get(key, first[key])):
            raise TailwiseError(
                f"{pair[0].name} ran with {key} = {first[key]} and {pair[1].name} with "
                f"{second[key]}, so they cannot share a table. Give both the same value; if it "
                "is the new one, run and publish them together, or remove the reference to start "
                "a new one."
            )


def _meanings(part: Part) -> dict[str, Any]:
    config = part.run["config"]
    used = {name for entrant in entrants_of(part.folder, part.name) for name in entrant}
    columns = {key: config[key] for key in _COLUMN_SETTINGS} | {"ks": sorted(config["ks"])}
    own = config["data"].get(part.name, {})
    return columns | {
        f"{key}.{name}": meaning
        for key in _NAMING_SETTINGS
        for name, meaning in config[key].items()
        if name in used and name not in own.get(key, {})
    }


def join(parts: Iterable[Part], latest: Results, tables: Iterable[str], new: Path) -> None:
    """Write the tidy `tables` and all else that a report is made from, and the packs.

    The `latest` folder says why the remaining data sets did not run, and how to show results.
    """
    parts = sorted(parts, key=lambda part: part.place)
    names = [part.name for part in parts]
    absent = [name for name in latest.datasets if name not in names]
    (new / PACKED).mkdir(parents=True)
    labels = []
    for part in parts:
        shutil.copyfile(part.packed, new / PACKED / part.packed.name)
        labels.append(_as_written(io.StringIO(unpack(part.packed, new / HITS / part.name))))
    _write(new / LABELS, labels)
    sources, read = [(x.folder, x.name) for x in parts], cache(_as_written)
    for file in tables:
        paths = [(x.path / file, name) for x, name in (*sources, *((latest, x) for x in absent))]
        _write(new / file, [read(x)[read(x)["dataset"] == name] for x, name in paths if x.exists()])
    runs = {part.name: part.run for part in parts}
    write_json(new / "provenance.json", _provenance(runs, latest.provenance["config"], absent))


def _provenance(
    runs: Mapping[str, dict[str, Any]], latest: Mapping[str, Any], absent: list[str]
) -> dict[str, Any]:
    """A run's keys, with what all data sets have in common, and each one's own under `runs`."""
    configs = [run["config"] for run in runs.values()]
    methods = sorted((config["methods"] for config in configs), key=len, reverse=True)
    config = {
        **latest,
        "datasets": [*runs, *(name for name in absent if name in latest["datasets"])],
        "methods": list(dict.fromkeys(name for each in methods for name in each)),
        "data": {name: given for each in configs for name, given in each["data"].items()},
    }
    first, *others = runs.values()
    commits = {run.get("commit") for run in runs.values()}
    return {
        "config": config,
        "data": {name: run["data"] for name, run in runs.items()},
        "seeds": sorted({seed for run in runs.values() for seed in run["seeds"]}),
        "commit": commits.pop() if len(commits) == 1 else None,
        "packages": {
            name: version
            for name, version in first["packages"].items()
            if all(other["packages"].get(name) == version for other in others)
        },
        "runs": runs,
    }


def _as_written(source: Path | io.StringIO) -> pd.DataFrame:
    """A tidy table letter for letter, so that publishing it again changes nothing."""
    try:
        table = pd.read_csv(source, dtype=str, keep_default_na=False)
    except ValueError as error:
        raise file_error(str(source), f"cannot be read ({str(error).strip()}).") from None
    if "dataset" not in table or table["dataset"].str.match("<{7}").any():
        raise file_error(str(source), "is no tidy table, or holds an unfinished merge.")
    return table


def _write(path: Path, pieces: list[pd.DataFrame]) -> None:
    """A column that older results lack stays blank for them."""
    columns = dict.fromkeys(name for x in sorted(pieces, key=lambda x: -x.shape[1]) for name in x)
    pd.concat(pieces)[list(columns)].to_csv(path, index=False, lineterminator="\n")
