"""Pooled beside the baselines, and over repeated splits without its own feature weighting."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.experiments.splits import on_each_split, over_splits, splits_table
from tailwise.papers.tail.published import BR, TAIL, TUNED_BR
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.grid import contest_table
from tailwise.report.protocols import AS_PUBLISHED
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import of, own, table

POOLED, PLAIN_POOLED = Entrant("pooled"), Entrant("pooled", "without-reweighting", Role.ABLATION)


def trials(setup: Setup) -> list[Trial]:
    plain = [x for x in setup.trials_of("ablations") if (x.method, x.variant) == PLAIN_POOLED[:2]]
    return on_each_split(setup, plain) if "splits" in setup.experiments else []


@cache
def same_weighting(results: Results) -> Contest:
    alike = [BR, TUNED_BR, TAIL, PLAIN_POOLED]
    return over_splits(results, "same-weighting", EXPERIMENT.name, alike, [PLAIN_POOLED])


def show(results: Results) -> Iterator[Table]:
    if POOLED in results.competing:
        entrants = [BR, TUNED_BR, Entrant("centroid"), TAIL, POOLED, *results.own]
        scopes, metrics = [Scope(name) for name in results.ran], results.at_each_k("P")
        contest = Contest(results, "baselines", scopes, entrants, metrics, [POOLED])
        caption = f"Precision on the tail labels of the default split. {AS_PUBLISHED}"
        yield contest_table(contest, "As published: Pooled and the baselines", caption)
    remark = (
        " Pooled normally weights its input by inverse document frequency (idf). Here it does not, "
        "so that all methods see the same features."
    )
    yield splits_table(same_weighting(results), "As published: Pooled without its idf", remark)


TARGETS = [
    table(
        "baselines",
        of("methods", ["pooled"]),
        *(of(experiment, ["br", "centroid", "tail"]) for experiment in ("methods", "tuned")),
        own,
    ),
    table("same-weighting", of("same-weighting"), of("splits", ["br", "tail"])),
]

EXPERIMENT = Experiment("same-weighting", trials, always=True)
CHAPTER = Chapter(BEST, show, place=6, targets=TARGETS)
