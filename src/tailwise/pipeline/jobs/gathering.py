"""The job that joins all results of a run into its tidy tables."""

from __future__ import annotations

import json
import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from tailwise.pipeline import Config
from tailwise.pipeline.circumstances import circumstances
from tailwise.pipeline.records import read_record
from tailwise.report.labels.writing import write_labels
from tailwise.report.lines import Metric, Quantity
from tailwise.report.text import as_csv
from tailwise.utils.files import write_json, write_text

_DATASET_COLUMNS = (
    *("dataset", "title", "kind", "synthetic", "features", "tail_fraction"),
    *("status", "reason", "credit", "left_out"),
)
_COST_COLUMNS = (
    *("dataset", "split", "method", "variant", "seed", "title", "features", "own_features"),
    *("reconstruction", "chosen", "fit_seconds", "predict_seconds", "peak_mb", "peak_share"),
    *("model_mb", "key", "experiment", "role", "parameter", "parameter_value"),
)
_TRIAL_COLUMNS = (
    *("dataset", "split", "method", "labels"),
    *("trial", "settings", "percent", "best", "edges"),
)


def gather(
    lines: Sequence[str],
    audits: Sequence[str],
    usage: Sequence[str],
    row_hits: Sequence[str],
    by_label: Sequence[str],
    fits: Sequence[Sequence[Config]],
    splits: Sequence[Sequence[str]],
    described: Sequence[Config],
    origin: Config,
    metrics: str,
    propensities: str,
    datasets: str,
    statistics: str,
    label_counts: str,
    labels: str,
    label_samples: str,
    costs: str,
    hits: str,
    provenance: str,
    trials: str,
    searches: Sequence[str] = (),
    searched: Sequence[Config] = (),
) -> str:
    """`fits` has the lines of costs.csv for each `usage`, `splits` names the `row_hits`, and
    `searched` the `searches`. Returns warnings for the user."""
    # A line that came twice would count as another repeat, and narrow the intervals.
    assert len(set(lines)) == len(lines), "A file of results is listed twice."
    records = list(map(read_record, lines))
    for path, kind in ((metrics, Metric), (propensities, Quantity)):
        columns = [each.name for each in fields(kind)]
        _write(path, columns, (line for record in records for line in record[kind.__name__]))
    _write(datasets, _DATASET_COLUMNS, described)
    measured = zip(fits, (_cost(read_record(path)) for path in usage), strict=True)
    _write(costs, _COST_COLUMNS, (line | cost for of_fit, cost in measured for line in of_fit))
    outcomes = zip(searched, map(read_record, searches), strict=True)
    tried = [place | line for place, record in outcomes for line in _trials(record)]
    _write(trials, _TRIAL_COLUMNS, tried)

    found = list(map(read_record, audits))
    values = (line for each in found for line in each["statistics"])
    write_text(statistics, as_csv([("dataset", "statistic", "value"), *values]))
    counts = (line for each in found for line in zip(*each["labels"], strict=True))
    write_text(
        label_counts, as_csv([("dataset", "label", "name", "count", "tail", "text"), *counts])
    )
    audited = {each["labels"][0][0]: each["labels"] for each in found}
    with_texts = origin["config"]["show"]["texts"]
    write_labels(map(read_record, by_label), audited, with_texts, labels, label_samples)

    Path(hits).mkdir()
    for (dataset, split), path in zip(splits, row_hits, strict=True):
        Path(hits, dataset).mkdir(exist_ok=True)
        shutil.copyfile(path, Path(hits, dataset, f"{split}.hits"))
    write_json(provenance, origin | circumstances())
    warnings = [f"warning: {x['dataset']}: {x['left_out']}" for x in described if x.get("left_out")]
    warnings += (
        f"warning: {x['method']} on {x['dataset']} chose {x['edges']} at the edge of the range, "
        "and may be better beyond it. See the table equal-terms-choices."
        for x in tried
        if x["edges"] and x["split"] == "default"
    )
    return "\n".join(warnings)


def _write(path: str, columns: Sequence[str], lines: Iterable[Config]) -> None:
    write_text(path, as_csv([columns, *([_cell(x.get(key)) for key in columns] for x in lines)]))


def _cell(value: Any) -> Any:
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return None if math.isnan(value) else int(value)
    return value


def _cost(usage: Config) -> Config:
    numbers = {key: round(x, 3) for key, x in usage.items() if key != "chosen"}
    chosen = usage.get("chosen") or {}
    weighting = {"features": chosen["features"]} if "features" in chosen else {}
    return numbers | weighting | {"chosen": json.dumps(chosen) if chosen else ""}


def _trials(search: Config) -> Iterator[Config]:
    for number, (settings, score) in enumerate(search["tried"], 1):
        best = settings == search["chosen"]
        yield {
            "trial": number,
            "settings": json.dumps(settings),
            "percent": round(100 * score, 4),
            "best": best,
            "edges": ", ".join(search["edges"]) if best else "",
        }
