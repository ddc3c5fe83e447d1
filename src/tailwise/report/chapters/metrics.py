"""The results beyond tail precision: all labels, other metrics, and label frequency."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial

from tailwise.report.chapter import METRICS, Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Role
from tailwise.report.grid import contest_table, plain_table
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import competing, on_all_labels, table

BY_FREQUENCY = (
    "All labels are ranked together, and each column judges the labels with that many training "
    "rows. Labels with none rank last. A cell is blank if the data set has no such label."
)


@cache
def all_labels(results: Results) -> Contest:
    """The methods on all labels, with the prediction rules that aim at PSP@k. The arrows compare
    with the prediction rule of the first method of `compare_with`."""
    cases = results.cases()
    aimed = {x.entrant for x in cases if x.entrant.role is Role.RULE and x.parameter_value == "PSP"}
    entrants = [entrant for entrant in results.entrants() if entrant.competes or entrant in aimed]
    references = [x for first in results.references[:1] for x in aimed if x.method == first.method]
    scopes = [Scope(name, "all") for name in results.ran]
    return Contest(
        results, "all-labels", scopes, entrants, results.at_each_k("P", "PSP"), references
    )


def label_wise(results: Results) -> list[str]:
    """The names of the two metrics that average over labels, at the largest k."""
    return [f"macro-F{results.config['beta']:g}@{results.ks[-1]}", f"coverage@{results.ks[-1]}"]


def show(results: Results) -> Iterator[Table]:
    k, plain = results.ks[-1], partial(plain_table, results, entrants=results.competing)
    if any(map(results.entrants, all_labels(results).scopes)):
        caption = "All labels are ranked together. A method for the tail alone has blank cells."
        yield contest_table(all_labels(results), "All labels", caption, best_first=True)

    others = [f"nDCG@{k}", f"PSP@{k}-unnormalised", f"recall@{k}-micro", *label_wise(results)]
    others.append(f"abandonment@{k}")
    for labels, caption in (
        ("tail", "Only tail labels are ranked and judged."),
        ("all", "All labels are ranked together."),
    ):
        title = f"More metrics on {labels} labels"
        yield plain(f"more-metrics-{labels}", title, caption, labels, metrics=others)

    for name, metric, title in (
        ("frequency-psp", f"PSP@{k}", f"Normalised PSP@{k}"),
        ("frequency-recall", f"recall@{k}-micro", f"Micro recall@{k}"),
    ):
        bins = by_frequency(results, metric)
        yield plain(name, f"{title} by label frequency", BY_FREQUENCY, "all", metrics=bins)

    caption = (
        "Some methods score fewer than k tail labels for a test row. The empty places count as "
        "misses."
    )
    short = results.at_each_k("short-rankings")
    yield plain("short-rankings", "Short rankings", caption, "tail", metrics=short)


def by_frequency(results: Results, metric: str) -> list[str]:
    """The names of a metric in each bin that was measured, rarest first."""
    measured = set(results.table("metrics")["metric"])
    return sorted((x for x in measured if x.startswith(f"{metric}[")), key=_bin_start)


def recall_by_frequency(results: Results, k: int) -> list[str]:
    """The names of recall@k in each bin but that of labels without a training row.

    Those labels rank last among all labels, so their bin has nothing to compare.
    """
    return [x for x in by_frequency(results, f"recall@{k}-micro") if not x.endswith("[count 0]")]


def _bin_start(metric: str) -> int:
    return int(re.findall(r"\[count (\d+)", metric)[0])


TARGETS = [
    table("all-labels", on_all_labels, competing, lambda result: result.role is Role.RULE),
    *(table(x, on_all_labels) for x in ("more-metrics-all", "frequency-psp", "frequency-recall")),
    *(table(x, competing) for x in ("more-metrics-tail", "short-rankings")),
]

CHAPTER = Chapter(METRICS, show, place=40, targets=TARGETS)
