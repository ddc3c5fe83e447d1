"""The lines of costs.csv and trials.csv, from what the jobs of a fit recorded."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from tailwise.pipeline import Config
from tailwise.pipeline.records import read_record
from tailwise.report.entrants import Role
from tailwise.text.label_sets import WITH_UNSEEN

_MEASURES = "fit_seconds", "predict_seconds", "peak_mb", "peak_share", "model_mb"


def cost_tables(
    entries: Sequence[Config], rankings: Sequence[str], usages: Sequence[str], features: str
) -> dict[str, list[Config]]:
    """The lines of both tables for the entries of `evaluate`.

    `features` is the data set's default weighting.
    """
    costs: dict[tuple[object, ...], Config] = {}
    trials: dict[str, list[Config]] = {}
    for entry in sorted(entries, key=lambda entry: entry["labels"] in WITH_UNSEEN):
        if not (about := entry["about"]):
            continue
        usage, key = read_record(usages[entry["file"]]), Path(rankings[entry["file"]]).stem
        line = entry | about | {name: round(usage[name], 3) for name in _MEASURES if name in usage}
        chosen = usage.get("chosen") or {}
        if "features" in about:
            line.setdefault("own_features", (about["features"] or features) != features)
            line["features"] = chosen.get("features") or about["features"] or features
        line |= {"key": key, "chosen": json.dumps(chosen) if chosen else ""}
        if tried := usage.get("tried"):
            line["validation_percent"] = round(100 * max(score for _, score in tried), 4)
        costs.setdefault((key, entry["seed"], str(entry["parameter_value"])), line)
        if entry["role"] == Role.EQUAL_TERMS and usage.get("tuned_for") == entry["labels"]:
            trials[entry["labels"]] = [entry | each for each in _trials(usage)]
    return {"costs": list(costs.values()), "trials": [x for each in trials.values() for x in each]}


def _trials(search: Config) -> Iterator[Config]:
    for number, (settings, score) in enumerate(search["tried"], 1):
        best = settings.items() <= search["chosen"].items()
        yield {
            "trial": number,
            "settings": json.dumps(settings),
            "percent": round(100 * score, 4),
            "best": best,
            "edges": ", ".join(search["edges"]) if best else "",
        }
