"""The jobs that join all results of a run into its tidy tables, and check that none is missing."""

from __future__ import annotations

import csv
import json
import platform
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from tailwise import __version__
from tailwise._files import read_json, write_json, write_text
from tailwise.data import catalogue
from tailwise.errors import TailwiseError
from tailwise.pipeline import Config
from tailwise.pipeline.config import parse_value
from tailwise.pipeline.evaluation import COLUMNS as METRIC_COLUMNS
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.propensity_rows import COLUMNS as PROPENSITY_COLUMNS
from tailwise.pipeline.study import DataSpec
from tailwise.report.text import as_csv

_DATASET_COLUMNS = (
    *("dataset", "title", "kind", "synthetic", "features", "tail_fraction"),
    *("status", "reason", "credit"),
)
_COST_COLUMNS = (
    *("dataset", "split", "method", "variant", "seed", "title", "features", "own_features"),
    *(
        "reconstruction",
        "chosen",
        "fit_seconds",
        "predict_seconds",
        "peak_mb",
        "peak_share",
        "model_mb",
        "key",
    ),
)
_PACKAGES = (
    *("snakemake", "numpy", "scipy", "scikit-learn", "liblinear-official", "numba", "pandas"),
    "matplotlib",
)


def gather(
    metric_pieces: Sequence[str],
    propensity_pieces: Sequence[str],
    audits: Sequence[str],
    described: Sequence[Config],
    fits: Sequence[Config],
    config: Config,
    metrics: str,
    propensities: str,
    datasets: str,
    statistics: str,
    label_counts: str,
    costs: str,
    provenance: str,
) -> None:
    """`audits` belong, in order, to the `described` data sets of labels that ran."""
    _write(metrics, METRIC_COLUMNS, _lines(metric_pieces))
    _write(propensities, PROPENSITY_COLUMNS, _lines(propensity_pieces))
    _write(datasets, _DATASET_COLUMNS, described)
    _write(
        costs, _COST_COLUMNS, (fit["about"] | _cost(fit) | t for fit in fits for t in fit["trials"])
    )
    ran = [each for each in described if each["status"] == "ok"]
    audited = [each["dataset"] for each in ran if each["kind"] == "labels"]
    _write_audits(dict(zip(audited, map(read_json, audits), strict=True)), statistics, label_counts)
    _write_provenance(config, {each["dataset"]: each["files"] for each in ran}, provenance)


def describe_dataset(spec: DataSpec, statuses: Sequence[Config], plan: Plan | None) -> Config:
    """A line of datasets.csv, from the status of each group of the data set's files."""
    files = {name: known for status in statuses for name, known in status["files"].items()}
    return {
        "dataset": spec.name,
        "title": spec.title,
        "kind": spec.kind,
        "synthetic": spec.synthetic,
        "features": plan.features if plan else "",
        "tail_fraction": plan.tail_fraction if plan else spec.tail_fraction,
        "status": "not run" if statuses[0]["reason"] else "ok",
        "reason": statuses[0]["reason"]
        or "".join(f"Its ten splits were not run. {s['reason']}" for s in statuses if s["reason"]),
        "credit": spec.credit,
        "files": {name: {key: files[name][key] for key in ("sha256", "origin")} for name in files},
    }


def describe_left_out(spec: DataSpec) -> Config:
    """The line of a paper's data set that the run did not ask for."""
    reason = "not among this run's data sets"
    if catalogue.CATALOGUE[spec.name].user_supplied:
        reason = f"It is never downloaded. {catalogue.how_to_supply(spec.name, None)}"
    return describe_dataset(spec, [{"files": {}, "reason": reason}], None)


def _write(path: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    write_text(path, as_csv([columns, *([row.get(key) for key in columns] for row in rows)]))


def _lines(pieces: Sequence[str]) -> Iterator[Config]:
    # A line that came twice would count as another repeat, and narrow the intervals.
    assert len(set(pieces)) == len(pieces), "A file of results is listed twice."
    for piece in pieces:
        with Path(piece).open(encoding="utf-8", newline="") as stream:
            for line in csv.DictReader(stream):
                # A negative number must not be guarded as if it were text.
                yield {key: parse_value(x) if x[:1] == "-" else x for key, x in line.items()}


def _write_audits(found: Config, statistics: str, label_counts: str) -> None:
    values = [(name, *item) for name in found for item in found[name]["statistics"].items()]
    write_text(statistics, as_csv([("dataset", "statistic", "value"), *values]))
    columns = ("label", "name", "count", "tail")
    labels = [
        (name, *label)
        for name in found
        for label in zip(*(found[name]["labels"][column] for column in columns), strict=True)
    ]
    write_text(label_counts, as_csv([("dataset", *columns), *labels]))


def _cost(fit: Config) -> Config:
    """A fit's cost counts all its stages, even those that it shares with other fits."""
    ranking, shards = read_json(fit["ranking_usage"]), list(map(read_json, fit["shard_usage"]))
    if not ranking:
        return {}
    return {
        "chosen": json.dumps(ranking["chosen"]) if ranking.get("chosen") else "",
        "fit_seconds": round(ranking.get("fit_seconds", sum(job["seconds"] for job in shards)), 3),
        "predict_seconds": ranking["seconds"],
        "peak_mb": max(job["peak_mb"] for job in [ranking, *shards]),
        "peak_share": round(max(job["peak_mb"] / job["mem_mb"] for job in [ranking, *shards]), 2),
        "model_mb": round(ranking["model_mb"], 3) if shards else "",
    }


def _write_provenance(config: Config, files: Config, path: str) -> None:
    packages = {"python": platform.python_version(), "tailwise": __version__}
    packages |= {name: metadata.version(name) for name in _PACKAGES}
    record = {
        "config": {key: value for key, value in config.items() if key != "mirror"},
        "commit": _commit(),
        "packages": packages,
        "data": files,
        "seeds": config["seeds"],
    }
    write_json(path, record)


def _commit() -> str | None:
    """The commit that tailwise runs from, in a checkout or installed from a git address."""
    site, checkout = Path(__file__).resolve().parents[2:4]
    if site.name != "src":
        origins = map(read_json, site.glob("tailwise-*.dist-info/direct_url.json"))
        return next((each["vcs_info"]["commit_id"] for each in origins if "vcs_info" in each), None)
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=checkout, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def require_every_dataset(datasets: str, asked: Sequence[str], page: str, done: str) -> None:
    lines = [line for line in _lines([datasets]) if line["dataset"] in asked]
    reasons = {line["dataset"]: line["reason"] for line in lines if line["reason"]}
    if reasons:
        shown = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
        raise TailwiseError(f"Not run:{shown}\nAll else is done. Report: {Path(page).absolute()}")
    write_text(done, "Every data set that was asked for ran.\n")
