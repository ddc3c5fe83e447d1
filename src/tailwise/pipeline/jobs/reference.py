"""The jobs that compare a run with the committed reference, or make it the reference."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from tailwise._files import read_json
from tailwise.errors import TailwiseError
from tailwise.pipeline.digest import code_of
from tailwise.report.publish import publish
from tailwise.report.verify import verify

_LINES_SHOWN = 20


def verify_run(run: str, reference: str, unstable: Sequence[str]) -> str:
    _require_current(run)
    if not Path(reference).is_dir():
        raise TailwiseError(f"There is no {reference} here. It comes with a clone of tailwise.")
    drift, compared = verify(run, reference, unstable)
    if drift:
        print(*drift, sep="\n")
        shown = "".join(f"\n  {line}" for line in drift[:_LINES_SHOWN])
        raise TailwiseError(f"{run} differs from {reference} in {len(drift):,} places:{shown}")
    return f"{run} agrees with {reference}: {compared:,} numbers are within their tolerances."


def publish_run(run: str, reference: str) -> str:
    _require_current(run)
    publish(run, reference)
    return f"{reference} now holds {run}."


def _require_current(run: str) -> None:
    if not Path(run, "report.html").exists():
        raise TailwiseError(f"{run} holds no finished run. Run the target `paper` first.")
    sys.path.append(str(Path.cwd()))  # Where a plugin may lie.
    # A run of the first release recorded no code, and is taken as it stands.
    for code, digest in read_json(Path(run, "provenance.json")).get("code", {}).items():
        if code_of(*code.split()).digest != digest:
            raise TailwiseError(
                f"The code has changed since {run} was made ({code.split()[-1]} or what it "
                "imports). Run the target `paper` again first."
            )
