"""The claims of the TAIL paper, judged on those of its data sets that ran."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from tailwise.experiments.splits import all_splits, ten_splits
from tailwise.metrics.uncertainty import sum_test
from tailwise.papers.tail.head_labels import HEAD_BR, HEAD_TAIL
from tailwise.papers.tail.published import (
    BR,
    INSTANCE_ONLY,
    LABEL_ONLY,
    RIVALS,
    ROWS,
    TAIL,
    TUNED_BR,
    paper_datasets,
    printed,
)
from tailwise.papers.tail.row_shares import linear_cost
from tailwise.papers.tail.tables import contest
from tailwise.papers.tail.tail_sizes import by_size, resized
from tailwise.report.chapter import Chapter
from tailwise.report.chapters import leaders
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison, Contest, Test, corrected, same_as
from tailwise.report.entrants import Entrant
from tailwise.report.findings import (
    ARITHMETIC,
    MARGIN,
    Part,
    above_in_all,
    at_least,
    by_metric,
    decided,
    from_parts,
    spelled,
    unjudged,
    weakest,
)
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed, signed

SOURCE = "The TAIL paper"

_CLAIMED_LOSS = 0.3
_Key = TypeVar("_Key")


def claims(results: Results) -> list[Claim]:
    judges = (
        *(beats_br, lead_as_printed, best_or_second, both_kinds_needed, loss_without_head_scores),
        *(raw_features_favour_head, leads_at_every_size, linear_cost, _rows_are_possible),
    )
    return [judge(results) for judge in judges if results.with_papers]


def beats_br(results: Results) -> Claim:
    repeated = ten_splits(results)

    def on_splits(dataset: str) -> bool:
        scope = all_splits(dataset)
        return scope in repeated.repeats and any(_at_each_k(repeated, scope, TAIL, BR).values())

    def tests(dataset: str) -> dict[str, Test | None]:
        if on_splits(dataset):
            return _at_each_k(repeated, all_splits(dataset), TAIL, BR)
        return _at_each_k(contest(results, "table2"), Scope(dataset), TAIL, BR)

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        words = "over the repository's splits, " if on_splits(dataset) else ""
        words += f"TAIL minus BR is {spelled(found)}"
        if tuned := by_metric(repeated, all_splits(dataset), TAIL, TUNED_BR):
            words += f"; against BR with a tuned C, {spelled(tuned)}"
        return Part(above_in_all(found.values()), words)

    return _claim(
        _on_each_dataset(results, tests, judge),
        "tail-beats-br",
        "TAIL beats Binary Relevance on tail labels.",
        "TAIL must be above BR in each P@k on each data set. The repository's splits decide where "
        "they ran. BR has C = 1, as TAIL's classifiers do; tuned BR is reported, and decides "
        "nothing. The paper itself calls Bibtex a close result.",
        ["table2-published", "ten-splits"],
        "TAIL and BR",
    )


def lead_as_printed(results: Results) -> Claim:
    table, theirs = contest(results, "table2"), printed(results, 2)

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        lead = theirs[dataset, TAIL]["P@1"] - theirs[dataset, BR]["P@1"]
        return Part(at_least(found["P@1"], lead), f"printed {signed(lead)}, ours {found['P@1']}")

    return _claim(
        _on_each_dataset(results, lambda x: {"P@1": table.test(Scope(x), "P@1", TAIL, BR)}, judge),
        "tail-lead-as-printed",
        "TAIL's lead over Binary Relevance in P@1 is as large as printed.",
        f"On each data set, our lead must fall short of the printed one by less than {MARGIN:.0%} "
        "of it.",
        ["table2-published"],
        "TAIL and BR",
    )


def best_or_second(results: Results) -> Claim:
    table, datasets = contest(results, "table3"), _ran(results)
    found = corrected(
        {
            (dataset, metric, rival): table.test(Scope(dataset), metric, rival, TAIL)
            for dataset in datasets
            for metric in dict.fromkeys(map(same_as, table.metrics))
            for rival in RIVALS
        }
    )
    cases = [
        [found[key] for rival in RIVALS if (key := (dataset, same_as(metric), rival)) in found]
        for dataset in datasets
        for metric in table.metrics
    ]
    top_two = sum(sum(x.difference.mean > 1e-9 for x in case) <= 1 for case in cases if case)
    surely_in = sum(sum(x.below for x in case) >= len(RIVALS) - 1 for case in cases)
    surely_out = sum(sum(x.above for x in case) >= 2 for case in cases)
    words = (
        f"Against {len({rival for *_, rival in found})} of the {len(RIVALS)} rivals, TAIL is first "
        f"or second in {top_two} of {len(cases)} cases. That is significant in {surely_in}; in "
        f"{surely_out}, two or more rivals are significantly above it."
    )
    verdict = decided(24 * surely_in >= 23 * len(cases), surely_out > 1)
    parts = [Part(verdict, words), *unjudged(results, paper_datasets(results), datasets)]
    return _claim(
        parts if found else [],
        "best-or-second",
        "Against seven rivals, TAIL is best or second best in 23 of 24 cases.",
        "A case is a data set and a metric of Table 3. TAIL must be above all rivals but one in 23 "
        "of every 24 cases. Two cases in which two rivals are above it refute that.",
        ["table3", "table3-published"],
        "TAIL and its rivals",
    )


def both_kinds_needed(results: Results) -> Claim:
    without = {"head scores": ("table4", INSTANCE_ONLY), "distances": ("table5", LABEL_ONLY)}

    def tests(dataset: str) -> dict[tuple[str, str], Test | None]:
        return {
            (kind, metric): test
            for kind, (name, rest) in without.items()
            for metric, test in _at_each_k(
                contest(results, name), Scope(dataset), TAIL, rest
            ).items()
        }

    def judge(dataset: str, found: dict[tuple[str, str], Comparison]) -> Part:
        kinds: dict[str, dict[str, Comparison]] = {}
        for (kind, metric), comparison in found.items():
            kinds.setdefault(kind, {})[metric] = comparison
        words = "; ".join(f"{kind} add {spelled(each)}" for kind, each in kinds.items())
        return Part(above_in_all(found.values()), words)

    return _claim(
        _on_each_dataset(results, tests, judge),
        "both-kinds-needed",
        "TAIL needs both kinds of feature: distances and head scores.",
        "TAIL must be above each kind alone in each P@k on each data set.",
        ["table4-published", "table5-published"],
        "the `ablations` experiment",
    )


def loss_without_head_scores(results: Results) -> Claim:
    table, share = contest(results, "table4"), 1 - _CLAIMED_LOSS

    def tests(dataset: str) -> dict[str, Test | None]:
        return _at_each_k(table, Scope(dataset), INSTANCE_ONLY, TAIL, share)

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        standings = {metric: table.standing(Scope(dataset), metric) for metric in found}
        changes = listed(
            f"{metric} from {means[TAIL]:.2f} to {means[INSTANCE_ONLY]:.2f}"
            for metric, means in standings.items()
        )
        words = f"leaving them out takes {changes}; against {share:.0%} of TAIL, {spelled(found)}"
        return Part(above_in_all(each.reversed() for each in found.values()), words)

    return _claim(
        _on_each_dataset(results, tests, judge),
        "head-scores-worth-30-percent",
        "Without the head scores, TAIL loses over 30% of its precision.",
        f"Distances alone must be below {share:.0%} of TAIL's value in each P@k on each data set.",
        ["table4-published"],
        "the `ablations` experiment",
    )


def raw_features_favour_head(results: Results) -> Claim:
    def tests(dataset: str) -> dict[str, Test | None]:
        heads, tail = Scope(dataset, "head-sample"), Scope(dataset)
        signs = {(heads, HEAD_BR): 1, (heads, HEAD_TAIL): -1, (tail, BR): -1, (tail, TAIL): 1}
        rows = {key: results.row_values(*key, "P@1") for key in signs}
        terms = [signs[key] * each for key, each in rows.items() if each is not None]
        return {"P@1": partial(sum_test, terms) if len(terms) == len(signs) else None}

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        means = contest(results, "table2").standing(Scope(dataset), "P@1")
        on_tail = means[BR] - means[TAIL]
        on_heads = on_tail + found["P@1"].difference.mean
        words = (
            f"raw features lead by {signed(on_heads)} on head labels and by {signed(on_tail)} on "
            f"the tail, a difference of {found['P@1']}"
        )
        return Part(above_in_all(found.values()), words)

    return _claim(
        _on_each_dataset(results, tests, judge),
        "raw-features-favour-head",
        "Raw features favour head labels over tail labels.",
        "On each data set, the lead in P@1 of raw over label-specific features must be larger on "
        "head labels than on tail labels.",
        ["figure2"],
        "the `head-labels` experiment",
    )


def leads_at_every_size(results: Results) -> Claim:
    table = by_size(results)
    sizes = dict.fromkeys(scope.fraction or 0.0 for scope in table.scopes)
    ours, *rivals = map(resized, ("tail", "fastxml", "leml", "sleec"))

    def tests(dataset: str) -> dict[tuple[float, Entrant], Test | None]:
        return {
            (size, rival): table.test(Scope(dataset, fraction=size), "P@5", ours, rival)
            for size in sizes
            for rival in rivals
        }

    def judge(dataset: str, found: dict[tuple[float, Entrant], Comparison]) -> Part:
        size, rival = weakest(found)
        words = (
            f"TAIL is ahead in {sum(x.difference.mean > 0 for x in found.values())} of "
            f"{len(found)} comparisons, significantly in {sum(x.above for x in found.values())}, "
            f"and significantly behind in {sum(x.below for x in found.values())}; it fares worst "
            f"against {results.title(rival, dataset)} with a tail of {size:.0%}, at "
            f"{found[size, rival]}"
        )
        return Part(above_in_all(found.values()), words)

    return _claim(
        _on_each_dataset(results, tests, judge),
        "leads-at-every-tail-size",
        "TAIL is above LEML, FastXML and SLEEC in P@5 at every size of the tail.",
        "TAIL must be above each of them at each size on each data set.",
        ["figure3", "tail-sizes"],
        "the `tail-sizes` experiment",
    )


def _rows_are_possible(results: Results) -> Claim:
    impossible = sum(row.impossible for row in ROWS)
    return Claim(
        "printed-rows-possible",
        SOURCE,
        "The printed results are arithmetically possible.",
        Verdict.FAILS if impossible else Verdict.HOLDS,
        f"In our copy of the paper, {impossible} of {len(ROWS)} rows are not. nDCG@1 differs from "
        f"P@1 in {sum(bool(row.ndcg_fault) for row in ROWS)}, and the number of hits falls as k "
        f"grows in {sum(bool(row.falling_hits_fault) for row in ROWS)}. Typesetting, or our "
        "reading of it, may be the cause.",
        f"{ARITHMETIC} In each row of Tables 2 to 5, nDCG@1 must equal P@1, and k·P@k must never "
        "fall by more than rounding allows.",
        ["impossible-rows"],
    )


def on_other_data(results: Results) -> Iterator[Claim]:
    """The paper's main claim, as a finding of its own on each data set that is not the paper's."""
    for dataset in results.ran:
        if dataset in paper_datasets(results):
            continue
        if found := corrected(_at_each_k(contest(results, "table2"), Scope(dataset), TAIL, BR)):
            yield Claim(
                f"tail-beats-br-{dataset}",
                leaders.SOURCE,
                f"On {results.dataset_title(dataset)}, TAIL beats Binary Relevance.",
                above_in_all(found.values()),
                f"TAIL minus BR is {spelled(found)}.",
                "TAIL must be above BR in each tail P@k.",
                ["table2"],
            )


def _ran(results: Results) -> list[str]:
    return [dataset for dataset in paper_datasets(results) if dataset in results.ran]


def _at_each_k(
    table: Contest, scope: Scope, first: Entrant, second: Entrant, share: float = 1.0
) -> dict[str, Test | None]:
    return {x: table.test(scope, x, first, second, share) for x in table.results.at_each_k("P")}


def _on_each_dataset(
    results: Results,
    tests: Callable[[str], Mapping[_Key, Test | None]],
    judge: Callable[[str, dict[_Key, Comparison]], Part],
) -> list[Part]:
    """Correct the tests of all data sets together, and judge each by its own comparisons."""
    wanted = {dataset: tests(dataset) for dataset in _ran(results)}
    found = corrected({(x, key): test for x in wanted for key, test in wanted[x].items()})
    if not found:
        return []
    parts = []
    for dataset, keys in wanted.items():
        own = {key: found[dataset, key] for key in keys if (dataset, key) in found}
        judged = [judge(dataset, own)] if own else []
        if lacking := len(keys) - len(own):
            words = f"{lacking} of {len(keys)} comparisons did not run"
            judged.append(Part(Verdict.INCONCLUSIVE, words))
        verdicts, findings = zip(*judged, strict=True)
        words = f"{results.dataset_title(dataset)}: {'; '.join(findings)}."
        parts.append(Part(all_of(verdicts), words))
    return parts + unjudged(results, paper_datasets(results), wanted)


def _claim(
    parts: list[Part], name: str, statement: str, rule: str, evidence: Sequence[str], needs: str
) -> Claim:
    needs += " on one of the paper's data sets"
    return from_parts(parts, name, SOURCE, statement, rule, evidence, needs)


CHAPTER = Chapter(claims=claims, place=20)
ON_OTHER_DATA = Chapter(claims=on_other_data, place=96)
