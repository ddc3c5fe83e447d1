"""What the page opens with: which method to use on each data set, by how much, and how sure."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tailwise.report import protocols
from tailwise.report.chapters.headline import as_published, deciding, equal_terms, measure
from tailwise.report.chapters.metrics import all_labels
from tailwise.report.claim import Verdict
from tailwise.report.contest import Contest
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.results import Results, Scope
from tailwise.report.terms import budget
from tailwise.report.text import listed

_MOST_NAMED = 4
_NOT_TUNED = (
    "The methods ran as published, so tuning may change their order. For advice on which to use, "
    "add the experiment `equal-terms`."
)


class Answer(NamedTuple):
    headline: str
    #: How sure it is in a word or two, and the verdict whose colour those get.
    sureness: str
    verdict: Verdict
    reasons: list[str]


class _Race(NamedTuple):
    """The methods of a contest that have a value in one scope, best first."""

    contest: Contest
    scope: Scope
    values: dict[Entrant, float]

    @classmethod
    def of(cls, contest: Contest, scope: Scope) -> _Race:
        standing = contest.standing(scope, contest.metrics[0])
        return cls(contest, scope, {x: standing[x] for x in standing if x.role is not Role.RULE})

    @property
    def close(self) -> list[Entrant]:
        """Those that the leader is not significantly above."""
        leader, *others = self.values
        metric = self.contest.metrics[0]
        found = {x: self.contest.compare(self.scope, metric, leader, x) for x in others}
        return [entrant for entrant, each in found.items() if not (each and each.above)]

    def title(self, entrant: Entrant) -> str:
        return self.contest.results.title(entrant, self.scope.dataset).rstrip("†‡")

    def sentences(self, measure: str) -> Iterator[str]:
        leader, *others = self.values
        metric = self.contest.metrics[0]
        ceiling = self.contest.results.mean(self.scope, PERFECT, metric)
        score = f"{self.title(leader)}'s {measure} is {self.values[leader]:.2f}"
        yield score + ("." if ceiling is None else f", where a perfect ranker gets {ceiling:.2f}.")
        if ceiling and (self.scope.labels, metric) == ("tail", "P@1"):
            share = self.values[leader] / ceiling
            yield f"So its first tail label is right in {share:.0%} of the rows that have one."
        if not others:
            return
        lead = self.contest.compare(self.scope, metric, leader, others[0])
        rival = f"best of {len(others)} others" if others[1:] else "only other"
        yield f"Its lead over the {rival}, {self.title(others[0])}, is {lead}."
        if close := [self.title(entrant) for entrant in self.close]:
            if len(close) > _MOST_NAMED + 1:
                close[_MOST_NAMED:] = [f"{len(close) - _MOST_NAMED} others"]
            yield f"These test rows cannot tell it from {listed(close)}."
        elif others[1:]:
            yield f"It is significantly above all {len(others)} others."


def answers(results: Results) -> Iterator[Answer]:
    """One for each data set with results, from the tests behind the headline's table."""
    for dataset in results.ran:
        if (race := _Race.of(*deciding(results, dataset))).values:
            yield _answer(race, race.contest is not as_published(results))


def _answer(race: _Race, tuned: bool) -> Answer:
    results, dataset = race.contest.results, race.scope.dataset
    leader, *others = map(race.title, race.values)
    reasons = [" ".join(race.sentences(measure(race.contest)))]
    kind, labels = ("rare ", "rare labels") if race.scope.labels == "tail" else ("", "all labels")
    verdict = Verdict.INCONCLUSIVE
    if not others:
        finding, sureness = f"{leader} is the only method", "no comparison"
    elif not any(race.values.values()):
        finding, sureness = f"no method gets a {kind}label right", "no winner"
    elif race.close:
        finding, sureness = f"no method is clearly best on {labels}", "not sure"
    elif results.lacking(dataset):
        finding, sureness = f"{leader} leads the methods that finished", "incomplete"
    else:
        finding = f"use {leader} for {labels}" if tuned else f"{leader} leads on {labels}"
        sureness, verdict = "significant", Verdict.HOLDS
    if others:
        reasons[0] += f" {_terms(race) if tuned else _NOT_TUNED}"
    beside = _on_all_labels if race.scope.labels == "tail" else _on_the_tail
    reasons += [*beside(results, dataset), *_the_tail(results, dataset)]
    return Answer(f"On {results.dataset_title(dataset)}, {finding}.", sureness, verdict, reasons)


def _terms(race: _Race) -> str:
    given = [race.title(x) for x in race.values if x.role is not Role.EQUAL_TERMS]
    terms = budget(race.contest.results, race.scope.dataset)
    but = f", but for {listed(given)}" if given else ""
    return f"The methods were tuned on equal terms{but}, with {terms}."


def _the_tail(results: Results, dataset: str) -> list[str]:
    names = "tail_labels", "head_labels", "count_at_cut"
    tail, head, most = (results.statistic(dataset, name) for name in names)
    if tail is None or head is None or most is None:
        return []
    rows = "one row" if most == 1 else f"at most {most:,.0f} rows"
    return [
        f"Of the {tail + head:,.0f} labels that occur in training, the tail is the rarest "
        f"{tail:,.0f}, with {rows} each."
    ]


def _on_the_tail(results: Results, dataset: str) -> list[str]:
    race = _Race.of(equal_terms(results), Scope(dataset))
    start = "With the same models ranking only the tail:"
    return [" ".join([start, *race.sentences(measure(race.contest))])] if race.values else []


def _on_all_labels(results: Results, dataset: str) -> list[str]:
    scope, contest = Scope(dataset, "all"), protocols.all_labels_on_equal_terms(results)
    if scope not in contest.scopes:
        contest, how = all_labels(results), "as published"
    elif protocols.tuned_for(results, scope) == "all":
        how = "on equal terms"
    else:
        how = "and the settings that were chosen for the tail"
    race, start = _Race.of(contest, scope), f"With all labels ranked together, {how}:"
    return [" ".join([start, *race.sentences(contest.metrics[0])])] if race.values else []
