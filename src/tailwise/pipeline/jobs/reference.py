"""The jobs that compare a run with the committed reference, or put it into the reference."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from tailwise.errors import TailwiseError
from tailwise.pipeline.digest import code_of
from tailwise.pipeline.jobs import reporting
from tailwise.report.publish import publish, republish
from tailwise.report.verify import verify
from tailwise.utils.files import read_json

_LINES_SHOWN = 20


def verify_run(run: str, reference: str, unstable: Sequence[str]) -> str:
    _require_current(run)
    _require_reference(reference)
    drift, compared, choices = verify(run, reference, unstable)
    print(*drift, *choices, sep="\n")
    note = f"\nFits that chose other settings, and so have more room:{_first(choices)}"
    note = note if choices else ""
    if drift:
        places = f"{len(drift):,} places:{_first(drift)}"
        raise TailwiseError(f"{run} differs from {reference} in {places}{note}")
    agreed = f"{compared:,} numbers are within their tolerances."
    return f"{run} agrees with {reference}: {agreed}{note}"


def publish_run(run: str, reference: str, tidy: Mapping[str, str]) -> str:
    """`tidy` gives the file name of each output of `gather`."""
    _require_current(run)
    changes = publish(run, reference, partial(_show, tidy), _tables(tidy))
    return f"{reference} now holds {run}. {changes}"


def republish_run(reference: str, tidy: Mapping[str, str]) -> str:
    _require_reference(reference)
    changes = republish(reference, partial(_show, tidy), _tables(tidy))
    return f"{reference} has today's report. {changes}"


def _tables(tidy: Mapping[str, str]) -> list[str]:
    return [name for name in tidy.values() if name.endswith(".csv")]


def _show(names: Mapping[str, str], folder: Path) -> None:
    tidy = {key: str(folder / name) for key, name in names.items() if (folder / name).exists()}
    reporting.write_tables(str(folder / "tables"), **tidy)
    reporting.draw_figures(str(folder / "figures"), **tidy)
    reporting.judge_claims(str(folder / "claims.csv"), **tidy)
    reporting.write_report(str(folder / "figures"), str(folder / "report.html"), **tidy)


def _first(lines: Sequence[str]) -> str:
    return "".join(f"\n  {line}" for line in lines[:_LINES_SHOWN])


def _require_reference(reference: str) -> None:
    if not Path(reference).is_dir():
        raise TailwiseError(f"There is no {reference} here. It comes with a clone of tailwise.")


def _require_current(run: str) -> None:
    if not Path(run, "report.html").exists():
        raise TailwiseError(f"{run} holds no finished run. Run the target `paper` first.")
    sys.path.append(str(Path.cwd()))  # Where a plugin may lie.
    if not (digests := read_json(Path(run, "provenance.json")).get("code")):
        raise TailwiseError(f"{run} was made by an older tailwise. Run the target `paper` again.")
    for code, digest in digests.items():
        if code_of(*code.split()).digest != digest:
            raise TailwiseError(
                f"The code has changed since {run} was made ({code.split()[-1]} or what it "
                "imports). Run the target `paper` again first."
            )
