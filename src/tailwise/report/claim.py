"""A claim, and the verdict on it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Claim:
    """A statement, the rule that decides it, and what this run found."""

    #: A short id, such as `tail-beats-br`.
    name: str
    #: Who makes the claim. The page groups claims under this heading.
    source: str
    statement: str
    verdict: Verdict
    finding: str
    rule: str
    #: The names of the tables and figures that show it.
    evidence: Sequence[str] = ()


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a claim that needs every one of its parts, over the parts that were run."""
    found = set(verdicts)
    order = Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.HOLDS
    return next((verdict for verdict in order if verdict in found), Verdict.NOT_RUN)
