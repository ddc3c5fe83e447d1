"""The jobs that join the results of a run into its tidy tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from tailwise.pipeline import Config
from tailwise.pipeline.circumstances import circumstances
from tailwise.pipeline.records import read_record
from tailwise.report.entrants import Role
from tailwise.report.labels.writing import write_labels
from tailwise.report.lines import Metric, Quantity
from tailwise.report.text import as_csv
from tailwise.utils.files import write_json, write_text

_COLUMNS = {
    "metrics": [each.name for each in fields(Metric)],
    "propensities": [each.name for each in fields(Quantity)],
    "datasets": [
        *("dataset", "title", "kind", "synthetic", "features", "tail_fraction"),
        *("status", "reason", "credit", "left_out"),
    ],
    "costs": [
        *("dataset", "split", "method", "variant", "seed", "title", "features", "own_features"),
        *("reconstruction", "chosen", "fit_seconds", "predict_seconds", "peak_mb", "peak_share"),
        *("model_mb", "key", "experiment", "role", "parameter", "parameter_value"),
        "validation_percent",
    ],
    "trials": [
        *("dataset", "split", "method", "labels"),
        *("trial", "settings", "percent", "best", "edges"),
    ],
}
TIDY_TABLES = *_COLUMNS, "data_statistics", "label_counts"


def gather(
    lines: Sequence[str],
    audits: Sequence[str],
    by_label: Sequence[str],
    summaries: Sequence[str],
    prepared: Sequence[str],
    described: Sequence[Config],
    config: Config,
    origin: Config,
    labels: str,
    label_samples: str,
    provenance: str,
    **tables: str,
) -> str:
    """Write the tidy tables, the results by label and provenance.json, and return any warnings.

    `prepared` names the data set of each of the `summaries`.
    """
    tried = write_tidy_tables(lines, audits, described, tables)
    audited = {each["labels"][0][0]: each["labels"] for each in map(read_record, audits)}
    write_labels(
        map(read_record, by_label), audited, config["show"]["texts"], labels, label_samples
    )
    for dataset, summary in zip(prepared, map(read_record, summaries), strict=True):
        origin["data"][dataset] = summary["files"] | origin["data"][dataset]
    write_json(provenance, {"config": config} | origin | circumstances())
    warnings = [f"warning: {x['dataset']}: {x['left_out']}" for x in described if x.get("left_out")]
    warnings += (
        f"warning: {x['method']} on {x['dataset']} chose {x['edges']} at the edge of the range, "
        "and may be better beyond it. See the table equal-terms-choices."
        for x in tried
        if x["edges"] and x["split"] == "default"
    )
    return "\n".join(warnings)


def gather_hits(parts: Sequence[str], hits: str) -> None:
    from tailwise.metrics.hits_file import join_hits

    join_hits(parts, hits)


def write_tidy_tables(
    lines: Sequence[str],
    audits: Sequence[str],
    described: Sequence[Config],
    paths: Mapping[str, Any],
) -> list[Config]:
    """Write each of the `TIDY_TABLES` to its path, and return the lines of trials.csv."""
    # A line that came twice would count as another repeat, and narrow the intervals.
    assert len(set(lines)) == len(lines), "A file of results is listed twice."
    records, found = list(map(read_record, lines)), list(map(read_record, audits))
    tables = {name: [x for each in records for x in each.get(name, ())] for name in _COLUMNS}
    # Each evaluation has the perfect ranker's lines.
    perfect = {str(x): x for x in tables["metrics"] if x["role"] == Role.CEILING}.values()
    metrics = [*perfect, *(x for x in tables["metrics"] if x["role"] != Role.CEILING)]
    places = {line["dataset"]: place for place, line in enumerate(described)}
    tables["metrics"] = sorted(metrics, key=lambda line: places[line["dataset"]])
    audited = {each["described"]["dataset"]: each["described"] for each in found}
    tables["datasets"] = [line | audited.get(line["dataset"], {}) for line in described]
    for name, columns in _COLUMNS.items():
        _write(paths[name], columns, tables[name])
    values = (line for each in found for line in each["statistics"])
    write_text(paths["data_statistics"], as_csv([("dataset", "statistic", "value"), *values]))
    counts = (line for each in found for line in zip(*each["labels"], strict=True))
    header = "dataset", "label", "name", "count", "tail", "text"
    write_text(paths["label_counts"], as_csv([header, *counts]))
    return tables["trials"]


def _write(path: str, columns: Sequence[str], lines: Iterable[Config]) -> None:
    write_text(path, as_csv([columns, *([_cell(x.get(key)) for key in columns] for x in lines)]))


def _cell(value: Any) -> Any:
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return None if math.isnan(value) else int(value)
    return value
