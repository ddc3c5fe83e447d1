"""Find the change in each result that two runs share, and test it on their test rows."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np

from tailwise.errors import TailwiseError
from tailwise.metrics.uncertainty import partly_paired_test
from tailwise.report.comparison.origins import OriginChange, origin_changes
from tailwise.report.comparison.pairing import Pairing
from tailwise.report.comparison.stored import Entry, StoredData
from tailwise.report.contest import Comparison, Test
from tailwise.report.metric_names import largest_value, require_known, row_metrics
from tailwise.report.results import Results, row_values
from tailwise.utils.files import PathLike


class Outcome(StrEnum):
    """What the comparison of a result found, in the order in which outcomes are shown."""

    HIGHER = "higher"
    LOWER = "lower"
    UNCLEAR = "not significant"
    UNPAIRED = "not compared"
    ONLY_A = "only in A"
    ONLY_B = "only in B"
    SAME = "same"


@dataclass(frozen=True)
class Change:
    """One result in both runs. The `change` is B minus A, in percentage points.

    A line about a whole data set or method leaves the later fields blank.
    """

    outcome: Outcome
    dataset: str
    method: str = ""
    variant: str = ""
    labels: str = ""
    #: If the runs' tails differ in size, this is B's.
    tail_fraction: float | None = None
    metric: str = ""
    a: float | None = None
    b: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    corrected_p: float | None = None
    #: What else differs, and may be the cause of the change; or why there is no test.
    note: str = ""


@dataclass
class Changes:
    a: str
    b: str
    #: How many tests the intervals and p-values are corrected for.
    tests: int = 0
    results: list[Change] = field(default_factory=list)
    #: In words, how the test rows, the labels and the tail differ, for each data set where they do.
    data: dict[str, list[str]] = field(default_factory=dict)
    origins: list[OriginChange] = field(default_factory=list)


def compare_runs(first: PathLike, second: PathLike, metrics: Sequence[str] = ()) -> Changes:
    """Compare two runs. The default `metrics` are P@k at each k, and PSP@k at the largest."""
    a, b = Results(first), Results(second)
    shared = [name for name in a.finished if name in b.finished]
    lines = [
        Change(outcome, name)
        for run, outcome in ((a, Outcome.ONLY_A), (b, Outcome.ONLY_B))
        for name in run.finished
        if name not in shared
    ]
    metrics = _checked(metrics, *(run.provenance["config"]["ks"] for run in (a, b)))
    found: list[tuple[Change, Test | None]] = []
    data: dict[str, list[str]] = {}
    for name in shared:
        if any(run.finished[name]["kind"] != "labels" for run in (a, b)):
            lines.append(Change(Outcome.UNPAIRED, name, note="ratings have no per-row hits"))
            continue
        with tempfile.TemporaryDirectory() as scratch:
            sides = StoredData(a, name, Path(scratch, "a")), StoredData(b, name, Path(scratch, "b"))
            pairing = Pairing(*sides)
            found += _of_dataset(pairing, metrics)
            if differences := list(pairing.differences()):
                data[name] = differences
    # A result that is the same in every row cannot be significant, so it does not count.
    tests = sum(test is not None for _, test in found)
    lines += [_judged(line, Comparison.of(test, tests)) if test else line for line, test in found]
    lines.sort(key=lambda x: (list(Outcome).index(x.outcome), -abs(x.change or 0)))
    return Changes(str(first), str(second), tests, lines, data, origin_changes(a, b, shared))


def _checked(metrics: Sequence[str], *ks: Sequence[int]) -> list[str]:
    depth = min(map(max, ks))
    usual = sorted({k for each in ks for k in each if k <= depth})
    try:
        require_known(metrics, row_metrics(usual))
    except TailwiseError as error:
        reach = "Only metrics that are sums over test rows can be compared, at a k that both have."
        raise TailwiseError(f"{reach} {error}") from None
    return list(dict.fromkeys(metrics)) or [*(f"P@{k}" for k in usual), f"PSP@{depth}"]


def _of_dataset(pairing: Pairing, metrics: Sequence[str]) -> Iterator[tuple[Change, Test | None]]:
    a, b = pairing.a, pairing.b
    pairs = _matched(a, b)
    for data, matched, outcome in ((a, pairs, Outcome.ONLY_A), (b, pairs.values(), Outcome.ONLY_B)):
        yield from ((Change(outcome, a.name, *x), None) for x in data.entries if x not in matched)
    for first, second in pairs.items():
        hits = a.read(first), b.read(second)
        for metric in metrics:
            line = Change(Outcome.UNPAIRED, a.name, *second, metric)
            ours, theirs = (row_values(x, metric) if x[0].true_counts.any() else None for x in hits)
            line = replace(line, a=_mean(ours), b=_mean(theirs))
            if ours is None or theirs is None:
                yield replace(line, note="no test row has one of these labels"), None
            elif pairing.same_in_every_row(ours, theirs):
                yield replace(line, outcome=Outcome.SAME, change=0.0), None
            else:
                causes = pairing.other_causes(first, second, hits[0][0], hits[1][0], metric)
                test = partial(partly_paired_test, theirs, ours, pairing.shared_rows[::-1])
                yield replace(line, note="; ".join(causes)), test


def _matched(a: StoredData, b: StoredData) -> dict[Entry, Entry]:
    """Match each entry of A with one of B: at the same tail size, or else at each run's own."""
    pairs = {entry: entry for entry in a.entries if entry in b.entries}
    for entry in (x for x in a.entries if x not in pairs and x.tail_fraction == a.tail_fraction):
        like = entry._replace(tail_fraction=b.tail_fraction)
        if like in b.entries and like not in pairs:
            pairs[entry] = like
    return pairs


def _mean(values: np.ndarray | None) -> float | None:
    return None if values is None else float(values.mean())


def _judged(line: Change, found: Comparison) -> Change:
    outcome = Outcome.HIGHER if found.above else Outcome.LOWER if found.below else Outcome.UNCLEAR
    change, low, high, p = found.difference.within(largest_value(line.metric))
    line = replace(line, outcome=outcome, change=change, low=low, high=high)
    return replace(line, p=p, corrected_p=found.adjusted_p)
