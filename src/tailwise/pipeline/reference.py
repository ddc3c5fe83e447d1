"""The jobs that compare a run with the committed reference, or make it the reference."""

from __future__ import annotations

from pathlib import Path

from tailwise.errors import TailwiseError
from tailwise.report.publish import publish
from tailwise.report.verify import verify

_LINES_SHOWN = 20


def verify_run(run: str, reference: str) -> str:
    _require_finished(run)
    if not Path(reference).is_dir():
        raise TailwiseError(f"There is no {reference} here. It comes with a clone of tailwise.")
    drift, compared = verify(run, reference)
    if drift:
        print(*drift, sep="\n")
        shown = "".join(f"\n  {line}" for line in drift[:_LINES_SHOWN])
        raise TailwiseError(f"{run} differs from {reference} in {len(drift):,} places:{shown}")
    return f"{run} agrees with {reference}: {compared:,} numbers are within their tolerances."


def publish_run(run: str, reference: str) -> str:
    _require_finished(run)
    publish(run, reference)
    return f"{reference} now holds {run}."


def _require_finished(run: str) -> None:
    if not Path(run, "report.html").exists():
        raise TailwiseError(f"{run} holds no finished run. Run the target `paper` first.")
