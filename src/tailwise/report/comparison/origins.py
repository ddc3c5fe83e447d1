"""How two runs differ in their config, data, code and packages."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tailwise.report.reference.local_paths import without_folders
from tailwise.report.results import Results


class OriginChange(NamedTuple):
    #: `config`, `data`, `code` or `package`.
    kind: str
    name: str
    #: None where a run has no such thing.
    a: Any
    b: Any
    datasets: list[str]


def origin_changes(a: Results, b: Results, datasets: Sequence[str]) -> list[OriginChange]:
    """List the differences for each data set, since a reference has a provenance for each."""
    found: dict[str, OriginChange] = {}
    published = any("runs" in run.provenance for run in (a, b))
    for dataset in datasets:
        records = [run.provenance_of(dataset) for run in (a, b)]
        for change in _changes(*(map(without_folders, records) if published else records)):
            found.setdefault(json.dumps(change), OriginChange(*change, [])).datasets.append(dataset)
    kinds = ["config", "data", "code", "package"]
    return sorted(found.values(), key=lambda change: kinds.index(change.kind))


def _changes(a: Mapping[str, Any], b: Mapping[str, Any]) -> Iterator[tuple[str, str, Any, Any]]:
    # A key that only one config has comes from a newer tailwise, and `show` changes no result.
    keys = [key for key in a["config"] if key in b["config"] and key != "show"]
    jobs = [key for key in a.get("code", {}) if key in b.get("code", {})]
    sides = [
        {
            "config": dict(_flat({key: x["config"][key] for key in keys})),
            "data": {name: file["sha256"] for name, file in x["data"].items()},
            "code": {"commit": x.get("commit")} | {job: x["code"][job] for job in jobs},
            "package": x.get("packages", {}),
        }
        for x in (a, b)
    ]
    for kind, ours in sides[0].items():
        theirs = sides[1][kind]
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                yield kind, name, ours.get(name), theirs.get(name)


def _flat(settings: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{start}{key}.")
        else:
            yield f"{start}{key}", value
