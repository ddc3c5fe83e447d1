"""The claims that every run judges: which method is best, and whether the user's is as good."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from tailwise.report import protocols
from tailwise.report.chapter import Chapter
from tailwise.report.chapters.headline import as_published, deciding, measure
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison, Contest, corrected
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.findings import MARGIN, above_in_all, decided, weakest
from tailwise.report.results import Results, Scope
from tailwise.report.terms import search_in_words
from tailwise.report.text import listed

SOURCE = "What the comparison shows"
#: Stored scores are rounded, so the means over seeds of equally many hits can differ this much.
_ROUNDING = 1e-4


class Standing:
    """The methods of a comparison on one data set, by their score in its first metric."""

    def __init__(self, contest: Contest, scope: Scope) -> None:
        self.contest, self.scope, self.metric = contest, scope, contest.metrics[0]
        values = contest.standing(scope, self.metric)
        top = [x for x in values if max(values.values()) - values[x] < _ROUNDING]
        on_all = scope._replace(labels="all")
        top.sort(key=lambda x: -(contest.results.mean(on_all, x, self.metric) or 0))
        #: Each method's score, best first. In a tie for first place, all labels decide the order.
        self.values = {x: values[x] for x in [*top, *values]}
        #: The other methods that have the leader's score.
        self.tied = top[1:]

    @property
    def leader(self) -> Entrant:
        return next(iter(self.values))

    @cached_property
    def comparisons(self) -> dict[Entrant, Comparison | None]:
        """The leader's advantage over each other method."""
        others = list(self.values)[1:]
        return {x: self.contest.compare(self.scope, self.metric, self.leader, x) for x in others}

    @property
    def close(self) -> list[Entrant]:
        """The methods that the leader is not significantly better than."""
        return [x for x, found in self.comparisons.items() if not (found and found.above)]

    def title(self, entrant: Entrant) -> str:
        return self.contest.results.plain_title(entrant)


def claims(results: Results) -> Iterator[Claim]:
    for dataset in results.ran:
        contest, scope = deciding(results, dataset)
        standing = Standing(contest, scope)
        if len(standing.values) > 1:
            yield _is_best(standing)
            for entrant in standing.values:
                if protocols.is_users(results, entrant):
                    yield _users_method(contest, scope, entrant, standing.values)
            if results.with_papers:
                yield from _left_out(contest, scope, standing.values)
    if not results.with_papers:
        for dataset in filter(results.not_run, results.datasets):
            statement = f"The methods are compared on {results.dataset_title(dataset)}."
            reason, rule = results.not_run(dataset), "The data set must be available."
            yield Claim(f"leader-{dataset}", SOURCE, statement, Verdict.NOT_RUN, reason, rule)


def _is_best(standing: Standing) -> Claim:
    contest, dataset = standing.contest, standing.scope.dataset
    results, labels = contest.results, standing.scope.labels
    who = "a single method" if standing.tied else standing.title(standing.leader)
    return Claim(
        f"leader-{dataset}",
        SOURCE,
        f"On {results.dataset_title(dataset)}, {who} ranks {labels} labels best {_terms(contest)}.",
        decided(not (standing.close or results.lacking(dataset)), False),
        " ".join([*_finding(standing), results.lacking(dataset)]).strip(),
        f"The claim holds if the method with the highest {measure(contest)} is significantly "
        "better than every other, and no job failed.",
        ["headline", contest.name],
    )


def _finding(standing: Standing) -> Iterator[str]:
    contest, scope, values = standing.contest, standing.scope, standing.values
    results, name, best = contest.results, standing.title(standing.leader), values[standing.leader]
    if standing.tied:
        names = listed(map(standing.title, [standing.leader, *standing.tied]))
        yield f"{names} are tied, with a {measure(contest)} of {best:.2f}."
    else:
        yield f"{name}'s {measure(contest)} is {best:.2f}."
    perfect = results.mean(scope, PERFECT, standing.metric)
    if perfect and (scope.labels, standing.metric) == ("tail", "P@1"):
        share = f"{best / perfect:.1%} of the rows that have one"
        yield f"That means that the first tail label is right in {share}."
    elif perfect is not None:
        yield f"A perfect ranker gets {perfect:.2f}."
    close = [x for x in standing.close if x not in standing.tied]
    worse = [x for x in standing.comparisons if x not in standing.close]
    for words, entrants in (
        (f"These test rows cannot tell {name} from", close),
        (f"{name} is significantly better than", worse),
    ):
        if entrants:
            yield f"{words} {listed(f'{standing.title(x)} ({values[x]:.2f})' for x in entrants)}."
    if contest is as_published(results):
        yield "Tuning may change this order. To test that, add the experiment `equal-terms`."
    else:
        search = search_in_words(results, scope.dataset)
        yield f"The comparison has {len(values)} methods, with {search}."


def _users_method(
    contest: Contest, scope: Scope, entrant: Entrant, values: dict[Entrant, float]
) -> Claim:
    results, metric = contest.results, contest.metrics[0]
    others, share = [other for other in values if other != entrant], 1 - MARGIN
    found = corrected({x: contest.test(scope, metric, entrant, x, share) for x in others})
    verdicts = [above_in_all(map(found.get, others))]
    verdicts += [Verdict.INCONCLUSIVE] if results.lacking(scope.dataset) else []
    place = 1 + sum(value > values[entrant] for value in values.values())
    finding = (
        f"Its {measure(contest)} of {values[entrant]:.2f} takes place {place} of {len(values)}."
    )
    if found:
        other = weakest(found)
        name = results.title(other, scope.dataset)
        finding += f" Its difference from {share:.0%} of {name}'s score is {found[other]}."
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
