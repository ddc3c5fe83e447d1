"""What a module adds to the report. A top-level `Chapter` or `Publication` is found by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tailwise.report.claim import Claim
    from tailwise.report.entrants import Entrant
    from tailwise.report.figure import Figure
    from tailwise.report.results import Results
    from tailwise.report.table import Table
    from tailwise.report.targets import Outline, Target

#: Printed values by data set and entrant, then by metric.
Printed = Mapping[tuple[str, "Entrant"], Mapping[str, float]]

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


@dataclass(frozen=True)
class Publication:
    """What general tables need to know of a paper."""

    #: The title, and the authors with the venue.
    title: str
    authors: str
    #: Its data sets' titles by name. The papers appear only in a run that has any of these.
    datasets: Mapping[str, str]
    #: Its tail results, which stand beside ours. Tables list their data sets, run or not.
    printed: Printed = field(default_factory=dict)
    #: Its names for methods that a run may lack, and for variants.
    titles: Mapping[Entrant, str] = field(default_factory=dict)
    #: Its tables that need no experiment. Any run writes them, but only a page with
    #: the papers shows them.
    extras: Sequence[str] = ()
    #: Sentences on what its verdicts do not cover.
    limits: str = ""
