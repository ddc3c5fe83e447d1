"""Judge a claim from its parts, by the standard of evidence that all claims share.

A claim holds if the evidence shows every part of it, does not hold if the evidence shows a part to
be false, and is otherwise inconclusive. The evidence is intervals that hold all at once: put a
claim's tests, on all its data sets, through `corrected`, and judge each with `between`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison, Contest
from tailwise.report.entrants import Entrant
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed

#: "As good as" and "as large as" allow a shortfall of this share of the figure to be matched.
MARGIN = 0.05
#: The criterion of a claim that involves no chance starts with this.
ARITHMETIC = "This is arithmetic, not a test."

_Key = TypeVar("_Key")


class Part(NamedTuple):
    """A verdict with its sentence. `Verdict.NOT_RUN` adds a remark that decides nothing."""

    verdict: Verdict
    finding: str


def from_parts(
    parts: Iterable[Part],
    name: str,
    source: str,
    statement: str,
    rule: str,
    evidence: Sequence[str],
    needs: str,
) -> Claim:
    """A claim that needs all its parts. `needs` says what a run must have to judge it."""
    parts = list(parts)
    verdict = all_of(part.verdict for part in parts)
    findings = [part.finding for part in parts]
    if verdict is Verdict.NOT_RUN:
        findings, evidence = [f"It needs {needs}."], ()
    return Claim(name, source, statement, verdict, " ".join(findings), rule, evidence)


def decided(holds: bool, fails: bool) -> Verdict:
    """A verdict from the evidence for and against. Both, or neither, decide nothing."""
    if holds == fails:
        return Verdict.INCONCLUSIVE
    return Verdict.HOLDS if holds else Verdict.FAILS


def between(found: Comparison | None, low: float = -math.inf, high: float = math.inf) -> Verdict:
    """Whether a quantity lies between two bounds, as its whole interval must. None decides nothing.

    With one bound this is "above" or "below"; with both it is a test of equivalence.
    """
    if found is None:
        return Verdict.INCONCLUSIVE
    _, start, end, _ = found.difference
    return decided(low < start and end < high, end < low or high < start)


def at_least(found: Comparison | None, figure: float) -> Verdict:
    """Whether a quantity is at least a figure, less the `MARGIN`."""
    return between(found, low=figure - MARGIN * abs(figure))


def any_of(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a part that needs only one of its cases, and so fails only if all do."""
    found = set(verdicts)
    order = Verdict.HOLDS, Verdict.INCONCLUSIVE, Verdict.FAILS
    return next((verdict for verdict in order if verdict in found), Verdict.NOT_RUN)


def above_in_all(found: Iterable[Comparison | None]) -> Verdict:
    return all_of(between(each, low=0) for each in found)


def weakest(found: Mapping[_Key, Comparison]) -> _Key:
    """The comparison that gives the least support to a claim that all are above zero."""
    return min(found, key=lambda key: (found[key].above, found[key].difference.high))


def by_metric(
    contest: Contest, scope: Scope, first: Entrant, second: Entrant, prefix: str = "P@"
) -> dict[str, Comparison]:
    """The comparisons of two entrants in each metric whose name starts with `prefix`."""
    names = [metric for metric in contest.metrics if metric.startswith(prefix)]
    found = {metric: contest.compare(scope, metric, first, second) for metric in names}
    return {metric: comparison for metric, comparison in found.items() if comparison}


def unjudged(results: Results, datasets: Iterable[str], judged: Iterable[str]) -> list[Part]:
    """A remark that names the `datasets` which a verdict does not cover."""
    covered = set(judged)
    missing = [results.dataset_title(name) for name in datasets if name not in covered]
    return [Part(Verdict.NOT_RUN, f"Not run on {listed(missing)}.")] if missing else []
