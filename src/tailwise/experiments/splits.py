"""Repeat the comparison on each further split that the catalogue has of a data set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant
from tailwise.report.grid import contest_table
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import of, table


def on_each_split(
    setup: Setup, trials: Sequence[Trial], methods: Sequence[str] | None = None
) -> list[Trial]:
    """Repeat the `trials` of the `methods`, by default `split_methods`, on each further split."""
    methods = setup.config["split_methods"] if methods is None else methods
    wanted = {*setup.among(methods)} - {*setup.config["predictions"]}
    brief = [replace(x, first_seed_only=True, precision_only=True) for x in trials]
    return [
        replace(trial, split=split, parameter="split", parameter_value=number)
        for number, split in enumerate(setup.further_splits, 1)
        for trial in brief
        if trial.method in wanted
    ]


def trials(setup: Setup) -> list[Trial]:
    return on_each_split(setup, setup.trials_of("methods", "tuned"))


def all_splits(dataset: str) -> Scope:
    """The scope that stands for all of a data set's further splits."""
    return Scope(dataset, split="further")


def over_splits(
    results: Results,
    name: str,
    experiment: str,
    entrants: Sequence[Entrant],
    references: Sequence[Entrant],
) -> Contest:
    """Return the comparison over further splits, on the data sets where the `experiment` has
    them."""
    repeats: dict[Scope, list[Scope]] = {}
    for scope in dict.fromkeys(case.scope for case in results.cases(experiment)):
        if scope.labels == "tail" and scope.split != "default":
            repeats.setdefault(all_splits(scope.dataset), []).append(scope)
    metrics = results.at_each_k("P")
    return Contest(results, name, list(repeats), entrants, metrics, references, repeats)


@cache
def ten_splits(results: Results) -> Contest:
    return over_splits(results, "ten-splits", "splits", results.competing, results.references)


def splits_table(contest: Contest, title: str, remark: str = "") -> Table:
    count = max(map(len, contest.repeats.values()), default=0)
    source = "the Extreme Classification Repository"
    caption = f"Precision on the tail labels, averaged over {count} splits from {source}.{remark}"
    table = contest_table(contest, title, caption)
    note = (
        "The values are percentages, and ± is the standard deviation over splits. The splits "
        "overlap, so the intervals and tests use Nadeau and Bengio's corrected t-test."
    )
    return replace(table, notes=[note, *table.notes[1:]])


def show(results: Results) -> Iterator[Table]:
    yield splits_table(ten_splits(results), "As published, over repeated splits")


EXPERIMENT = Experiment("splits", trials)
CHAPTER = Chapter(BEST, show, place=4, targets=[table("ten-splits", of("splits"))])
