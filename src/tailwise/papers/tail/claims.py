"""The claims of the TAIL paper, judged on those of its data sets that ran."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from tailwise.experiments.splits import all_splits, ten_splits
from tailwise.metrics.uncertainty import sum_test
from tailwise.papers.judging import paper_claim
from tailwise.papers.tail import published
from tailwise.papers.tail.head_labels import HEAD_BR, HEAD_TAIL
from tailwise.papers.tail.published import BR, RIVALS, ROWS, SOURCE, TAIL, paper_datasets
from tailwise.papers.tail.row_shares import linear_cost
from tailwise.papers.tail.tables import contest
from tailwise.papers.tail.tail_sizes import by_size, resized
from tailwise.report import findings
from tailwise.report.chapter import Chapter
from tailwise.report.chapters import leaders
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison, Contest, Test, corrected, same_as
from tailwise.report.entrants import Entrant
from tailwise.report.findings import ARITHMETIC, MARGIN, Part, above_in_all
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed, signed

#: The share of its precision that TAIL keeps, by the paper, without the scores of head labels.
_KEPT_SHARE = 1 - 0.3
_ON_PAPERS_DATA = "on one of the paper's data sets"
_Key = TypeVar("_Key")
_claim = partial(paper_claim, SOURCE)


@_claim(
    "tail-beats-br",
    statement="TAIL beats Binary Relevance (BR) on tail labels.",
    criterion="The claim holds if TAIL's tail P@k is significantly higher than BR's, at every k on "
    "every data set. Where the repeated splits of the Extreme Classification Repository ran, they "
    "decide. BR uses C = 1, as TAIL's own classifiers do. BR with a tuned C is reported too, but "
    "does not affect the verdict. The paper itself calls Bibtex a close result.",
    evidence=["table2-published", "ten-splits"],
    needs=f"TAIL and BR {_ON_PAPERS_DATA}",
)
def beats_br(results: Results) -> list[Part]:
    repeated = ten_splits(results)

    def on_splits(dataset: str) -> bool:
        scope = all_splits(dataset)
        return scope in repeated.repeats and any(_at_each_k(repeated, scope, TAIL, BR).values())

    def tests(dataset: str) -> dict[str, Test | None]:
        if on_splits(dataset):
            return _at_each_k(repeated, all_splits(dataset), TAIL, BR)
        return _at_each_k(contest(results, "table2"), Scope(dataset), TAIL, BR)

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        where = "over the repeated splits, " if on_splits(dataset) else ""
        text = f"{where}TAIL differs from BR by {_in_points(found)}"
        if tuned := findings.by_metric(repeated, all_splits(dataset), TAIL, published.TUNED_BR):
            text += f". It differs from BR with a tuned C by {_in_points(tuned)}"
        return Part(above_in_all(found.values()), text)

    return _on_each_dataset(results, tests, judge)


@_claim(
    "tail-lead-as-printed",
    statement="TAIL's advantage over Binary Relevance in P@1 is as large as the paper reports.",
    criterion="The claim holds if, on every data set, the whole interval of our difference in tail "
    f"P@1 lies above {1 - MARGIN:.0%} of the published difference.",
    evidence=["table2-published"],
    needs=f"TAIL and BR {_ON_PAPERS_DATA}",
)
def lead_as_printed(results: Results) -> list[Part]:
    table, printed = contest(results, "table2"), published.printed(results, 2)

    def tests(dataset: str) -> dict[str, Test | None]:
        return {"P@1": table.test(Scope(dataset), "P@1", TAIL, BR)}

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        theirs, ours = printed[dataset, TAIL]["P@1"] - printed[dataset, BR]["P@1"], found["P@1"]
        text = f"the paper reports a difference of {signed(theirs)} points, and we measure {ours}"
        return Part(findings.at_least(ours, theirs), text)

    return _on_each_dataset(results, tests, judge)


@_claim(
    "best-or-second",
    statement="Compared with seven baselines, TAIL is best or second best in 23 of 24 cases.",
    criterion="A case is one metric of Table 3 on one data set. The claim holds if, in at least 23 "
    "of every 24 cases, TAIL is significantly better than all baselines but one. It does not hold "
    "if there are two cases in which two baselines are significantly better than TAIL.",
    evidence=["table3", "table3-published"],
    needs=f"TAIL and the paper's baselines {_ON_PAPERS_DATA}",
)
def best_or_second(results: Results) -> list[Part]:
    table, datasets = contest(results, "table3"), _ran(results)
    found = corrected(
        {
            (dataset, metric, baseline): table.test(Scope(dataset), metric, baseline, TAIL)
            for dataset in datasets
            for metric in dict.fromkeys(map(same_as, table.metrics))
            for baseline in RIVALS
        }
    )
    if not found:
        return []
    cases = [
        [
            found[key]
            for baseline in RIVALS
            if (key := (dataset, same_as(metric), baseline)) in found
        ]
        for dataset in datasets
        for metric in table.metrics
    ]
    top_two = sum(sum(x.difference.mean > 1e-9 for x in case) <= 1 for case in cases if case)
    confirmed = sum(sum(x.below for x in case) >= len(RIVALS) - 1 for case in cases)
    refuted = sum(sum(x.above for x in case) >= 2 for case in cases)
    text = (
        f"This run has {len({baseline for *_, baseline in found})} of the {len(RIVALS)} baselines, "
        f"and TAIL comes first or second in {top_two} of {len(cases)} cases. It is significantly "
        f"better than all baselines but one in {confirmed or 'none'} of the cases, and "
        f"significantly worse than two or more baselines in {refuted or 'none'} of them."
    )
    verdict = findings.decided(24 * confirmed >= 23 * len(cases), refuted > 1)
    return [Part(verdict, text), *findings.unjudged(results, paper_datasets(results), datasets)]


@_claim(
    "both-kinds-needed",
    statement="TAIL needs both of its kinds of feature: the distances to cluster centres, and the "
    "scores of head labels.",
    criterion="The claim holds if TAIL with both kinds has a significantly higher tail P@k than "
    "with either kind alone, at every k on every data set.",
    evidence=["table4-published", "table5-published"],
    needs=f"the `ablations` experiment {_ON_PAPERS_DATA}",
)
def both_kinds_needed(results: Results) -> list[Part]:
    without = {
        "head scores": (contest(results, "table4"), published.INSTANCE_ONLY),
        "distances": (contest(results, "table5"), published.LABEL_ONLY),
    }

    def tests(dataset: str) -> dict[tuple[str, str], Test | None]:
        return {
            (kind, metric): test
            for kind, (table, ablated) in without.items()
            for metric, test in _at_each_k(table, Scope(dataset), TAIL, ablated).items()
        }

    def judge(dataset: str, found: dict[tuple[str, str], Comparison]) -> Part:
        kinds: dict[str, dict[str, Comparison]] = {}
        for (kind, metric), comparison in found.items():
            kinds.setdefault(kind, {})[metric] = comparison
        texts = (f"the {kind} add {_in_points(each)}" for kind, each in kinds.items())
        return Part(above_in_all(found.values()), ". In turn, ".join(texts))

    return _on_each_dataset(results, tests, judge)


@_claim(
    "head-scores-worth-30-percent",
    statement="Without the scores of head labels, TAIL loses over 30% of its precision.",
    criterion="The claim holds if tail P@k with the distances alone is significantly lower than "
    f"{_KEPT_SHARE:.0%} of the full method's, at every k on every data set.",
    evidence=["table4-published"],
    needs=f"the `ablations` experiment {_ON_PAPERS_DATA}",
)
def loss_without_head_scores(results: Results) -> list[Part]:
    table, ablated = contest(results, "table4"), published.INSTANCE_ONLY

    def tests(dataset: str) -> dict[str, Test | None]:
        return _at_each_k(table, Scope(dataset), ablated, TAIL, _KEPT_SHARE)

    def judge(dataset: str, found: dict[str, Comparison]) -> Part:
        means = {metric: table.standing(Scope(dataset), metric) for metric in found}
        changes = listed(
            f"{name} from {x[TAIL]:.2f} to {x[ablated]:.2f}" for name, x in means.items()
        )
        text = (
            f"leaving out the head scores changes {changes}. The result differs from "
            f"{_KEPT_SHARE:.0%} of the full method's by {_in_points(found)}"
        )
        return Part(above_in_all(each.reversed() for each in found.values()), text)

    return _on_each_dataset(results, tests, judge)


@_claim(
    "raw-features-favour-head",
    statement="Raw features suit head labels better than they suit tail labels.",
    criterion="The claim holds if, on every data set, the advantage in P@1 of raw features (BR) "
    "over label-specific features (TAIL) is significantly larger on head labels than on tail "
    "labels.",
    evidence=["figure2"],
    needs=f"the `head-labels` experiment {_ON_PAPERS_DATA}",
)
def raw_features_favour_head(results: Results) -> list[Part]:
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
        text = (
            f"the advantage of raw features is {signed(on_heads)} points on head labels and "
            f"{signed(on_tail)} on tail labels, a difference of {found['P@1']}"
        )
        return Part(above_in_all(found.values()), text)

    return _on_each_dataset(results, tests, judge)


@_claim(
    "leads-at-every-tail-size",
    statement="TAIL has a higher P@5 than LEML, FastXML and SLEEC at every size of the tail.",
    criterion="The claim holds if TAIL is significantly better than each of the three, at every "
    "size on every data set.",
    evidence=["figure3", "tail-sizes"],
    needs=f"the `tail-sizes` experiment {_ON_PAPERS_DATA}",
)
def leads_at_every_size(results: Results) -> list[Part]:
    table = by_size(results)
    sizes = dict.fromkeys(scope.fraction or 0.0 for scope in table.scopes)
    tail, *baselines = map(resized, ("tail", "fastxml", "leml", "sleec"))

    def tests(dataset: str) -> dict[tuple[float, Entrant], Test | None]:
        return {
            (size, baseline): table.test(Scope(dataset, fraction=size), "P@5", tail, baseline)
            for size in sizes
            for baseline in baselines
        }

    def judge(dataset: str, found: dict[tuple[float, Entrant], Comparison]) -> Part:
        size, baseline = findings.weakest(found)
        text = (
            f"TAIL has the higher P@5 in {sum(x.difference.mean > 0 for x in found.values())} of "
            f"{len(found)} comparisons. It is significantly better in "
            f"{sum(x.above for x in found.values()) or 'none'} of the comparisons, and "
            f"significantly worse in {sum(x.below for x in found.values()) or 'none'}. It does "
            f"worst against {results.title(baseline, dataset)} when {size:.0%} of the labels are "
            f"in the tail, where the difference in points is {found[size, baseline]}"
        )
        return Part(above_in_all(found.values()), text)

    return _on_each_dataset(results, tests, judge)


@_claim(
    "printed-rows-possible",
    statement="The results that the paper prints are arithmetically possible.",
    criterion=f"{ARITHMETIC} In each row of Tables 2 to 5, nDCG@1 must equal P@1, and the number "
    "of hits, k·P@k, must not fall as k grows by more than rounding allows.",
    evidence=["impossible-rows"],
)
def _rows_are_possible(results: Results) -> list[Part]:
    impossible = sum(row.impossible for row in ROWS)
    text = (
        f"In our copy of the paper, {impossible} of the {len(ROWS)} rows of results are "
        f"impossible. nDCG@1 differs from P@1 in {sum(bool(row.ndcg_fault) for row in ROWS)} rows, "
        "and the number of hits falls as k grows in "
        f"{sum(bool(row.falling_hits_fault) for row in ROWS)}. The cause may be the typesetting, "
        "or our reading of it."
    )
    return [Part(Verdict.FAILS if impossible else Verdict.HOLDS, text)]


def claims(results: Results) -> list[Claim]:
    judges = (
        *(beats_br, lead_as_printed, best_or_second, both_kinds_needed, loss_without_head_scores),
        *(raw_features_favour_head, leads_at_every_size, linear_cost, _rows_are_possible),
    )
    return [judge(results) for judge in judges if results.with_papers]


def on_other_data(results: Results) -> Iterator[Claim]:
    """Judge the paper's main claim separately on each data set that is not one of the paper's."""
    for dataset in (name for name in results.ran if name not in paper_datasets(results)):
        if found := corrected(_at_each_k(contest(results, "table2"), Scope(dataset), TAIL, BR)):
            yield Claim(
                f"tail-beats-br-{dataset}",
                leaders.SOURCE,
                f"On {results.dataset_title(dataset)}, TAIL beats Binary Relevance.",
                above_in_all(found.values()),
                f"TAIL differs from BR by {_in_points(found)}.",
                "The claim holds if TAIL's tail P@k is significantly higher than BR's at every k.",
                ["table2"],
            )


def _ran(results: Results) -> list[str]:
    return [dataset for dataset in paper_datasets(results) if dataset in results.ran]


def _at_each_k(
    table: Contest, scope: Scope, first: Entrant, second: Entrant, share: float = 1.0
) -> dict[str, Test | None]:
    """Return the tests of `first` against a `share` of `second`, in each P@k."""
    return {x: table.test(scope, x, first, second, share) for x in table.results.at_each_k("P")}


def _in_points(found: Mapping[str, Comparison]) -> str:
    """Describe the difference in the first metric in full, and the significance of the others."""
    (metric, first), *rest = found.items()
    others: dict[str, list[str]] = {}
    for name, each in rest:
        kind = "positive" if each.above else "negative" if each.below else ""
        others.setdefault(f"a significant {kind}" if kind else "no clear", []).append(name)
    text = listed(f"{kind} difference in {listed(names)}" for kind, names in others.items())
    return f"{first} points of {metric}" + (f", with {text}" if others else "")


def _on_each_dataset(
    results: Results,
    tests: Callable[[str], Mapping[_Key, Test | None]],
    judge: Callable[[str, dict[_Key, Comparison]], Part],
) -> list[Part]:
    """Correct the `tests` of all data sets as one family, and `judge` each data set by its own.

    A data set that lacks the results for one of its tests is at best inconclusive.
    """
    wanted = {dataset: tests(dataset) for dataset in _ran(results)}
    found = corrected({(x, key): test for x in wanted for key, test in wanted[x].items()})
    if not found:
        return []
    parts = []
    for dataset, keys in wanted.items():
        own = {key: found[dataset, key] for key in keys if (dataset, key) in found}
        judged = [judge(dataset, own)] if own else []
        if lacking := len(keys) - len(own):
            text = f"{lacking} of {len(keys)} comparisons did not run"
            judged.append(Part(Verdict.INCONCLUSIVE, text))
        verdicts, texts = zip(*judged, strict=True)
        text = f"On {results.dataset_title(dataset)}, {'; '.join(texts)}."
        parts.append(Part(all_of(verdicts), text))
    return parts + findings.unjudged(results, paper_datasets(results), wanted)


CHAPTER = Chapter(claims=claims, place=20)
ON_OTHER_DATA = Chapter(claims=on_other_data, place=96)
