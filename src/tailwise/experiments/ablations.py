"""Methods with one part taken away at a time, on the tail labels."""

from __future__ import annotations

from collections.abc import Iterator

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.report.chapter import BEST, Chapter
from tailwise.report.contest import Contest
from tailwise.report.entrants import Role
from tailwise.report.grid import contest_table
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.targets import Outline, Target, of, table


def trials(setup: Setup) -> list[Trial]:
    return setup.variants(setup.config["ablations"], Role.ABLATION)


def show(results: Results) -> Iterator[Table]:
    for method in sorted({case.entrant.method for case in results.cases(EXPERIMENT.name)}):
        cases = [x for x in results.cases(EXPERIMENT.name) if x.entrant.method == method]
        scopes = list(dict.fromkeys(Scope(case.scope.dataset) for case in cases))
        full, reduced = results.plain(method), sorted({case.entrant for case in cases})
        metrics = results.at_each_k("P")
        contest = Contest(results, f"{method}-ablation", scopes, [*full, *reduced], metrics, full)
        title = results.title(reduced[0]._replace(variant="default"))
        caption = f"Tail precision of the full {title}, and with one part left out at a time."
        yield contest_table(contest, f"What each part of {title} adds", caption)


def targets(outline: Outline) -> Iterator[Target]:
    for method in dict.fromkeys(x.method for x in outline.results):
        yield table(f"{method}-ablation", of("ablations", [method]), of("methods", [method]))


EXPERIMENT = Experiment("ablations", trials)
CHAPTER = Chapter(BEST, show, place=8, targets=targets)
