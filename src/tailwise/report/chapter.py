"""What a module adds to the report. A top-level `Chapter` is found by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tailwise.report.claim import Claim
    from tailwise.report.figure import Figure
    from tailwise.report.results import Results
    from tailwise.report.table import Table
    from tailwise.report.targets import Outline, Target

#: The titles of the sections that several modules add to.
BEST = "Which method is best"
METRICS = "All labels and other metrics"
DATA = "The data"
COSTS = "Costs"


def _nothing(results: Results) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Chapter:
    """Tables, figures and claims. Each function finds out for itself whether there are results to
    show, since it may get only a part of them. The page leaves out a table without rows."""

    #: The section of the page. Chapters with one title share it.
    title: str = ""
    show: Callable[[Results], Iterable[Table | Figure]] = _nothing
    claims: Callable[[Results], Iterable[Claim]] = _nothing
    #: Chapters come in this order, from 0 to 100.
    place: int = 50
    #: Each table and figure that `show` may yield. A function serves if they depend on the run.
    targets: Sequence[Target] | Callable[[Outline], Iterable[Target]] = ()

    def targets_in(self, outline: Outline) -> list[Target]:
        return list(self.targets(outline) if callable(self.targets) else self.targets)
