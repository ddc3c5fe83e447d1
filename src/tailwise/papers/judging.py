"""Declare a paper's claim, above the function that finds the evidence for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from tailwise.report.claim import Claim
from tailwise.report.findings import Part, from_parts
from tailwise.report.results import Results


def paper_claim(
    source: str,
    name: str,
    *,
    statement: str,
    criterion: str,
    evidence: Sequence[str],
    needs: str = "",
) -> Callable[[Callable[[Results], Iterable[Part]]], Callable[[Results], Claim]]:
    """Turn a function that judges a claim's parts into one that returns the whole `Claim`.

    `name` is the claim's id, and `evidence` names the tables and figures that show it. `needs`
    completes the sentence "It needs …" for a run that has no result to judge it by.
    """

    def decorate(parts: Callable[[Results], Iterable[Part]]) -> Callable[[Results], Claim]:
        return lambda x: from_parts(parts(x), name, source, statement, criterion, evidence, needs)

    return decorate
