"""The plain answer for each data set, for a reader who knows no machine learning."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tailwise.report import protocols
from tailwise.report.chapters.headline import as_published, deciding, measure
from tailwise.report.chapters.leaders import Standing
from tailwise.report.chapters.metrics import all_labels
from tailwise.report.claim import Verdict
from tailwise.report.entrants import PERFECT, Entrant, Role
from tailwise.report.page.methods import description
from tailwise.report.page.rare_hits import RareHits, rare_hits
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table
from tailwise.report.terms import search_in_words
from tailwise.report.text import counted, listed

_MOST_NAMED = 4


class Answer(NamedTuple):
    headline: str
    #: How sure it is in a word or two, and the verdict whose colour those words get.
    sureness: str
    verdict: Verdict
    #: A paragraph under each of a few headings.
    points: dict[str, str]
    #: The same figures for every method that was compared.
    table: Table

    def text(self, width: int) -> str:
        """The answer without its table, wrapped for a terminal."""
        lines = [textwrap.fill(self.headline, width)]
        for heading, words in self.points.items():
            point = f"{heading}: {words}"
            lines.append(textwrap.fill(point, width, initial_indent="- ", subsequent_indent="  "))
        return "\n".join(lines)


def answers(results: Results) -> Iterator[Answer]:
    """One for each data set with results, from the paired tests behind the headline's table."""
    found = rare_hits(results)
    for dataset in results.ran:
        if (standing := Standing(*deciding(results, dataset))).values:
            yield _Writer(standing, found[dataset]).answer()


class _Writer:
    """Writes one data set's answer, which is about the method with the highest score."""

    def __init__(self, standing: Standing, rare: RareHits) -> None:
        self.standing, self.rare, self.results = standing, rare, standing.contest.results
        self.dataset, self.title = standing.scope.dataset, standing.title
        self.first_k, self.last_k = self.results.ks[0], self.results.ks[-1]
        self.tuned = standing.contest is not as_published(self.results)
        self.leader = standing.leader
        self.name = self.title(self.leader)

    def answer(self) -> Answer:
        finding, sureness = self._finding()
        finder = self._finds_most
        if sureness == "significant" and self.leader in self._on_all and finder != self.leader:
            finding += f", but {self.title(finder)} gets more rare ones into its top {self.last_k}"
        points = {
            f"What {self.name} is": [description(self.results, self.leader, self.dataset)],
            "What counts as rare": self._what_is_rare(),
            "How often it is right": self._how_often_right(),
            f"Rare labels in its top {self.last_k}": self._rare_labels_found(),
            "The trade-off": self._trade_off(),
            "How sure this is": self._how_sure(),
            "What was compared": self._what_was_compared(),
        }
        paragraphs = {heading: " ".join(sentences) for heading, sentences in points.items()}
        return Answer(
            f"On {self.results.dataset_title(self.dataset)}, {finding}.",
            sureness,
            Verdict.HOLDS if sureness == "significant" else Verdict.INCONCLUSIVE,
            {heading: words for heading, words in paragraphs.items() if words},
            self._table(),
        )

    # The figures, in percent. Each is None for a method that lacks it.

    @cached_property
    def _on_all(self) -> dict[Entrant, Entrant]:
        """Whose results on all labels stand for each method. Where the tuned methods ranked only
        the tail, their untuned fits do."""
        present, compared = self.results.entrants(Scope(self.dataset, "all")), self.standing.values
        if any(entrant.role is Role.EQUAL_TERMS for entrant in present):
            return {entrant: entrant for entrant in compared if entrant in present}
        untuned = {x[:2]: x for x in present if x.competes}
        keys = {x: (x.method, "default") if x.role is Role.EQUAL_TERMS else x[:2] for x in compared}
        return {entrant: untuned[key] for entrant, key in keys.items() if key in untuned}

    def _precision(self, entrant: Entrant, k: int) -> float | None:
        fit = self._on_all.get(entrant)
        return fit and self.results.mean(Scope(self.dataset, "all"), fit, f"P@{k}")

    def _rare_recall(self, entrant: Entrant) -> float | None:
        fit = self._on_all.get(entrant)
        return fit and self.rare.percent.get(fit)

    def _rare_precision(self, entrant: Entrant) -> float | None:
        """Tail P@k as a share of a perfect ranker's. At k = 1, that is the share of the rows with
        a tail label in which the first tail label is right."""
        own, perfect = (
            self.results.mean(Scope(self.dataset), each, f"P@{self.first_k}")
            for each in (entrant, PERFECT)
        )
        return 100 * own / perfect if own is not None and perfect else None

    @cached_property
    def _finds_most(self) -> Entrant:
        """Whose ordinary list has the most rare labels. In a tie, that is the leader."""
        return max(self.standing.values, key=lambda entrant: self._rare_recall(entrant) or 0.0)

    @cached_property
    def _not_compared(self) -> dict[Entrant, float]:
        """The deciding score of the methods that ran only untuned, best first."""
        compared = {entrant.method for entrant in self.standing.values}
        others = [x for x in self.results.entrants(Scope(self.dataset)) if x.competes]
        scope, metric = self.standing.scope, self.standing.metric
        scores = {x: self.results.mean(scope, x, metric) or 0.0 for x in others}
        best_first = sorted(scores, key=lambda entrant: -scores[entrant])
        return {x: scores[x] for x in best_first if x.method not in compared}

    # The words.

    def _finding(self) -> tuple[str, str]:
        """The headline, and how sure it is."""
        standing, count = self.standing, len(self.standing.values)
        labels = "rare labels" if standing.scope.labels == "tail" else "all labels"
        if count == 1:
            only = "tuned method" if self._not_compared else "method"
            return f"{self.name} is the only {only}", "no comparison"
        if not any(standing.values.values()):
            return f"no method gets any of the {labels.removeprefix('all ')} right", "no winner"
        if standing.tied:
            names = self._names([self.leader, *standing.tied])
            return f"{names} are tied on {labels}", "not sure"
        if standing.close:
            return f"{self.name} scores highest on {labels}, but is not clearly best", "not sure"
        if self.results.lacking(self.dataset):
            return f"{self.name} is best on {labels} of the methods that finished", "incomplete"
        if not self.tuned:
            return f"{self.name} is best at ranking {labels}", "significant"
        if self._not_compared:
            return f"{self.name} is the best of {count} tuned methods on {labels}", "significant"
        return f"use {self.name} for {labels}", "significant"

    def _what_is_rare(self) -> Iterator[str]:
        names = "tail_labels", "head_labels", "count_at_cut", "test_rows_with_tail_label"
        tail, head, most, rows = (self.results.statistic(self.dataset, name) for name in names)
        if tail is not None and head is not None and most is not None:
            yield (
                f"Of the {tail + head:,.0f} labels that occur in training, the rarest {tail:,.0f} "
                f"count as rare. Each has {'at most ' * (most > 1)}{counted(most, 'training row')}."
            )
        if rows is not None and (total := self.results.statistic(self.dataset, "test_rows")):
            yield f"A rare label occurs in {rows:,.0f} of the {total:,.0f} test rows."

    def _how_often_right(self) -> Iterator[str]:
        k = self.first_k
        if (usual := self._precision(self.leader, k)) is not None:
            yield (
                f"Its first suggestion is right in {usual:.1f}% of the test rows."
                if k == 1
                else f"Of its first {k} suggestions for a row, {usual:.1f}% are right."
            )
        if (rare := self._rare_precision(self.leader)) is not None:
            yield "When it may choose only among the rare labels,"
            yield (
                f"its first choice is right in {rare:.1f}% of the rows that have one."
                if k == 1
                else f"its first {k} choices have {rare:.1f}% of the hits of a perfect ranker."
            )

    def _rare_labels_found(self) -> Iterator[str]:
        if self.leader not in self._on_all:
            yield f"{self.name} ranked only the rare labels, so it has no ordinary list."
        elif (share := self._rare_recall(self.leader)) is not None:
            yield (
                f"An ordinary list of its {self.last_k} best labels for each row finds "
                f"{self.rare.amount(share)} of {self.rare.whole}."
            )

    def _trade_off(self) -> Iterator[str]:
        sentences = [*self._finds_more(), *self._is_right_more_often()]
        others = [entrant for entrant in self._on_all if entrant != self.leader]
        if others and not sentences and self._rare_recall(self.leader) is not None:
            yield (
                "There is none among these methods: no other starts its list with a right label "
                f"more often, or finds more rare labels in its top {self.last_k}."
            )
        yield from sentences

    def _finds_more(self) -> Iterator[str]:
        if (best := self._finds_most) != self.leader:
            amount = self.rare.amount(self._rare_recall(best) or 0.0)
            more = "more" if self.leader in self._on_all else "the most"
            yield f"{self.title(best)} finds {more} rare labels in its top {self.last_k}: {amount}."
            theirs, ours = (self._precision(x, self.first_k) or 0.0 for x in (best, self.leader))
            if theirs < ours:
                yield f"In return, {self._is_right(theirs)}, against {ours:.1f}%."

    def _is_right_more_often(self) -> Iterator[str]:
        shares = {x: self._precision(x, self.first_k) or 0.0 for x in self.standing.values}
        best = max(shares, key=shares.__getitem__)
        if shares[best] > shares[self.leader]:
            yield f"Over all labels, {self.title(best)} scores highest:"
            yield f"{self._is_right(shares[best])}."
            if self.leader in self._on_all:
                fits = self._on_all[best], self._on_all[self.leader]
                tuned = any(fit.role is Role.EQUAL_TERMS for fit in fits)
                on_all = protocols.all_labels_on_equal_terms if tuned else all_labels
                place = Scope(self.dataset, "all"), f"P@{self.first_k}"
                found = on_all(self.results).compare(*place, *fits)
                clear = "significant" if found and found.above else "not significant"
                yield f"Its advantage over {self.name} there is {clear}."

    def _is_right(self, percent: float) -> str:
        if self.first_k == 1:
            return f"its first suggestion is right in {percent:.1f}% of the rows"
        return f"{percent:.1f}% of its first {self.first_k} suggestions are right"

    def _how_sure(self) -> Iterator[str]:
        standing = self.standing
        others = [entrant for entrant in standing.values if entrant != self.leader]
        if not others or not standing.values[self.leader]:
            return
        if standing.tied:
            yield f"{self._names([self.leader, *standing.tied])} have exactly the same score."
        elif found := standing.comparisons[others[0]]:
            difference = found.difference.within(100 / self._scale)
            mean, low, high = (self._scale * x for x in difference[:3])
            digits = 1 if min(mean, abs(low)) >= 0.1 else found.digits
            interval = f"{low:.{digits}f} to {high:.{digits}f}".replace("-", "−")
            yield (
                f"{self._score(self.leader, standing.values[self.leader])}, against "
                f"{self._scale * standing.values[others[0]]:.1f}% for {self.title(others[0])}"
                f"{', the next best' * (len(others) > 1)}. The difference is {mean:.{digits}f} "
                f"percentage points, with a 95% confidence interval from {interval}."
            )
        if not standing.close:
            every = ", and so is its advantage over every other method" * (len(others) > 1)
            yield f"That is significant (unlikely to be chance){every}."
        elif close := [entrant for entrant in standing.close if entrant not in standing.tied]:
            which = "any of these methods" if standing.close[1:] else "either"
            yield (
                f"These test rows cannot tell {self.name} from {self._names(close)}, so {which} "
                "may be the best choice."
            )

    @cached_property
    def _scale(self) -> float:
        """Turns tail P@1 into a share of the rows that have a tail label, and keeps any other."""
        scope, metric = self.standing.scope, self.standing.metric
        perfect = self.results.mean(scope, PERFECT, metric)
        return 100 / perfect if perfect and (scope.labels, metric) == ("tail", "P@1") else 1.0

    def _score(self, entrant: Entrant, value: float) -> str:
        name, percent = self.title(entrant), f"{self._scale * value:.1f}%"
        if (self.standing.scope.labels, self.standing.metric) == ("tail", "P@1"):
            return f"{name}'s first choice among the rare labels is right {percent} of the time"
        return f"{name}'s {measure(self.standing.contest)} is {percent}"

    def _what_was_compared(self) -> Iterator[str]:
        compared, left_out = list(self.standing.values), self._not_compared
        total = len(compared) + len({entrant.method for entrant in left_out})
        if unfinished := self.results.lacking(self.dataset):
            yield f"The comparison has only {counted(len(compared), 'method')}. {unfinished}"
        elif left_out:
            yield f"Only {len(compared)} of the run's {total} methods took part."
        elif total > 1:
            yield f"{'Both' if total == 2 else f'All {total}'} methods of the run took part."
        if not self.tuned:
            if total > 1:
                yield (
                    "They did not get the same search for their best settings, which may change "
                    "their order. For that, add the experiment `equal-terms`."
                )
            return
        search = search_in_words(self.results, self.dataset)
        yield f"Each had the same search for its best settings, with {search}."
        if given := [x for x in compared if x.role is not Role.EQUAL_TERMS]:
            yield f"The search did not cover {self._names(given)}."
        if any(entrant != fit for entrant, fit in self._on_all.items()):
            yield "The figures on all labels are those of the untuned methods."
        elif self._on_all and protocols.tuned_for(self.results, Scope(self.dataset)) == "tail":
            if protocols.tuned_for(self.results, Scope(self.dataset, "all")) == "all":
                yield "The figures on all labels come from a second search, for all labels."
            else:
                yield "The search aimed at the rare labels."
        for best, value in list(left_out.items())[:1]:
            if value > self.standing.values[self.leader]:
                yield f"An untuned method scores higher than {self.name}:"
                yield f"{self._score(best, value)}. Add it to `equal_terms.methods` to test that."

    def _names(self, entrants: list[Entrant]) -> str:
        names = list(map(self.title, entrants))
        if len(names) > _MOST_NAMED + 1:
            names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} other methods"]
        return listed(names)

    def _table(self) -> Table:
        k, last = self.first_k, self.last_k
        header = [
            "Method",
            "First suggestion right" if k == 1 else f"First {k} suggestions right",
            "First rare label right" if k == 1 else "Rare hits, of a perfect ranker's",
            f"Rare labels found in top {last}",
        ]
        rows = [
            [
                self.title(entrant),
                Cell(self._precision(entrant, k), digits=1),
                Cell(self._rare_precision(entrant), digits=1),
                Cell(self._rare_recall(entrant), digits=1),
            ]
            for entrant in self.standing.values
        ]
        caption = (
            f"All values are in percent. The last column is a share of {self.rare.whole}. The one "
            "before it leaves out the rows without a rare label. The tables under Details count "
            "those rows as wrong, so their scores on rare labels are lower."
        )
        return Table(f"answer-{self.dataset}", "The methods side by side", caption, header, rows)
