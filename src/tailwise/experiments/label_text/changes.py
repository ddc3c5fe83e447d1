"""The change from one result to another on the same test rows, as a table's cell."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from tailwise.metrics.uncertainty import paired_test
from tailwise.report.contest import Test, corrected
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell

NOTE = (
    "A change is in percentage points, and is bold if a paired test finds it significant. The 95% "
    "intervals have Bonferroni's correction for all of this table's changes on a data set."
)
_Key = TypeVar("_Key")


def change(
    results: Results, metric: str, before: tuple[Scope, Entrant], after: tuple[Scope, Entrant]
) -> Test | None:
    """Return the paired test of `after` minus `before`, or None if either result is missing."""
    old, new = (results.row_values(*each, metric) for each in (before, after))
    return None if old is None or new is None else partial(paired_test, new, old)


def cells(tests: Mapping[_Key, Test | None]) -> dict[_Key, Cell]:
    """Correct the tests as one family, and return a cell for each. A missing test's is blank."""
    return dict.fromkeys(tests, Cell()) | {
        key: Cell(*x.difference[:3], digits=x.digits, bold=x.above or x.below)
        for key, x in corrected(tests).items()
    }
