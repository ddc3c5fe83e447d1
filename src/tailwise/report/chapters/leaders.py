"""What the comparison shows on each data set, with no paper in mind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tailwise.report import protocols
from tailwise.report.chapter import Chapter
from tailwise.report.chapters.headline import as_published, deciding, measure
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Contest, corrected
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.findings import MARGIN, above_in_all, decided, weakest
from tailwise.report.results import Results, Scope
from tailwise.report.terms import budget
from tailwise.report.text import listed

SOURCE = "What the comparison shows"


def claims(results: Results) -> Iterator[Claim]:
    for dataset in results.ran:
        contest, scope = deciding(results, dataset)
        standing = contest.standing(scope, contest.metrics[0])
        if len(standing) > 1:
            yield _leads(contest, scope, next(iter(standing)), standing)
            for entrant in standing:
                if protocols.is_users(results, entrant):
                    yield _users_method(contest, scope, entrant, standing)
            if results.with_papers:
                yield from _left_out(contest, scope, standing)
    if not results.with_papers:
        for dataset in filter(results.not_run, results.datasets):
            statement = f"The methods are compared on {results.dataset_title(dataset)}."
            reason, rule = results.not_run(dataset), "The data set must be available."
            yield Claim(f"leader-{dataset}", SOURCE, statement, Verdict.NOT_RUN, reason, rule)


def _leads(contest: Contest, scope: Scope, leader: Entrant, values: dict[Entrant, float]) -> Claim:
    results, metric = contest.results, contest.metrics[0]
    found = {x: contest.compare(scope, metric, leader, x) for x in values if x != leader}
    close = [entrant for entrant, each in found.items() if not (each and each.above)]
    ceiling = results.mean(scope, PERFECT, metric)
    finding = f"Its {measure(contest)} is {values[leader]:.2f}"
    finding += "." if ceiling is None else f", where a perfect ranker gets {ceiling:.2f}."
    for words, entrants in (
        ("These test rows cannot tell it from", close),
        ("It is significantly above", [entrant for entrant in found if entrant not in close]),
    ):
        names = [f"{results.title(x, scope.dataset)} at {values[x]:.2f}" for x in entrants]
        finding += f" {words} {listed(names)}." if names else ""
    if contest is as_published(results):
        finding += " This is no advice on which to use: for that, add the experiment `equal-terms`."
    else:
        finding += f" The contest has {len(values)} methods, with {budget(results, scope.dataset)}."
    return Claim(
        f"leader-{scope.dataset}",
        SOURCE,
        f"On {results.dataset_title(scope.dataset)}, {results.title(leader, scope.dataset)} ranks "
        f"{scope.labels} labels best {_terms(contest)}.",
        decided(not (close or results.lacking(scope.dataset)), False),
        f"{finding} {results.lacking(scope.dataset)}".strip(),
        f"The method with the highest {measure(contest)} is named. It holds if that method is "
        "significantly above every other, and no job failed.",
        ["headline", contest.name],
    )


def _users_method(
    contest: Contest, scope: Scope, entrant: Entrant, values: dict[Entrant, float]
) -> Claim:
    results, metric = contest.results, contest.metrics[0]
    others, share = [other for other in values if other != entrant], 1 - MARGIN
    found = corrected({x: contest.test(scope, metric, entrant, x, share) for x in others})
    verdicts = [above_in_all(map(found.get, others))]
    verdicts += [Verdict.INCONCLUSIVE] if results.lacking(scope.dataset) else []
    place = 1 + sum(value > values[entrant] for value in values.values())
    finding = f"Its {measure(contest)} of {values[entrant]:.2f} is number {place} of {len(values)}."
    if found:
        rival = weakest(found)
        finding += f" Against {share:.0%} of {results.title(rival, scope.dataset)}: {found[rival]}."
    return _as_good_as_the_best(contest, scope, entrant, all_of(verdicts), finding)


def _left_out(contest: Contest, scope: Scope, present: Iterable[Entrant]) -> Iterator[Claim]:
    """The claims on users' methods that ran on other data sets only."""
    judged = {_name(entrant) for entrant in present}
    for entrant in contest.results.own:
        if _name(entrant) not in judged:
            reason = "It is not among the methods compared on this data set."
            yield _as_good_as_the_best(contest, scope, entrant, Verdict.NOT_RUN, reason)


def _as_good_as_the_best(
    contest: Contest, scope: Scope, entrant: Entrant, verdict: Verdict, finding: str
) -> Claim:
    results, share = contest.results, 1 - MARGIN
    return Claim(
        f"{_name(entrant)}-{scope.dataset}",
        SOURCE,
        f"On {results.dataset_title(scope.dataset)}, {results.title(entrant, scope.dataset)} is as "
        f"good as the best method {_terms(contest)}.",
        verdict,
        finding,
        f"Its {measure(contest)} must be above {share:.0%} of each other method's, with no job "
        "failed.",
        [] if verdict is Verdict.NOT_RUN else [contest.name],
    )


def _name(entrant: Entrant) -> str:
    variant = "default" if entrant.role is Role.EQUAL_TERMS else entrant.variant
    return f"{entrant.method}-{variant}"


def _terms(contest: Contest) -> str:
    return "as published" if contest is as_published(contest.results) else "on equal terms"


CHAPTER = Chapter(claims=claims, place=95)
