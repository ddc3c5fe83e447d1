"""What the report knows of a paper. A top-level `Publication` is found by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tailwise.report.entrants import Entrant

#: Printed values by data set and method, then by metric.
Printed = Mapping[tuple[str, Entrant], Mapping[str, float]]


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
