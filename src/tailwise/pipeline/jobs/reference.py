"""The jobs that compare a run with the committed reference, or put it into the reference."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tailwise.errors import TailwiseError
from tailwise.pipeline.jobs.gathering import TIDY_TABLES
from tailwise.pipeline.jobs.reporting import write_everything
from tailwise.pipeline.manifests import Manifests
from tailwise.report.publish import publish, republish
from tailwise.report.verify import verify

_LINES_SHOWN = 20
_TABLES = [f"{name}.csv" for name in TIDY_TABLES]


def verify_run(run: str, reference: str, unstable: Sequence[str]) -> str:
    _require_current(run)
    _require_reference(reference)
    drift, compared, choices = verify(run, reference, unstable)
    print(*drift, *choices, sep="\n")
    note = f"\nThese fits chose other settings than the reference:{_first(choices)}"
    note = note if choices else ""
    if drift:
        places = f"{len(drift):,} places:{_first(drift)}"
        raise TailwiseError(f"{run} differs from {reference} in {places}{note}")
    agreed = f"{compared:,} numbers are within their tolerances."
    return f"{run} agrees with {reference}: {agreed}{note}"


def publish_run(run: str, reference: str) -> str:
    _require_current(run)
    return f"{reference} now holds {run}. {publish(run, reference, write_everything, _TABLES)}"


def republish_run(reference: str) -> str:
    _require_reference(reference)
    return f"{reference} has today's report. {republish(reference, write_everything, _TABLES)}"


def _first(lines: Sequence[str]) -> str:
    return "".join(f"\n  {line}" for line in lines[:_LINES_SHOWN])


def _require_reference(reference: str) -> None:
    if not Path(reference).is_dir():
        raise TailwiseError(f"There is no {reference} here. It comes with a clone of tailwise.")


def _require_current(run: str) -> None:
    if not Path(run, "report.html").exists():
        raise TailwiseError(f"{run} holds no finished run. Run the target `paper` first.")
    try:
        Manifests(run).require_current("report.html")
    except TailwiseError as error:
        raise TailwiseError(
            f"{run} is out of date: {error}. Run the target `paper` again."
        ) from None
