"""The targets that we set for our own method, judged as strictly as the papers' claims."""

from __future__ import annotations

from collections.abc import Iterator

from tailwise.experiments.splits import all_splits, ten_splits
from tailwise.papers.pooled.tables import PLAIN_POOLED, POOLED, same_weighting
from tailwise.papers.tail.published import BR, TAIL, TUNED_BR, printed
from tailwise.report.chapter import Chapter
from tailwise.report.chapters.costs import cost
from tailwise.report.chapters.headline import headline
from tailwise.report.chapters.metrics import all_labels
from tailwise.report.claim import Claim, Verdict
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.findings import (
    Part,
    above_in_all,
    by_metric,
    decided,
    from_parts,
    spelled,
    unjudged,
)
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed, signed

SOURCE = "Our targets for Pooled"

#: The paper's two small data sets, with the tail P@1 that we aimed for on each.
_AIMS = {"bibtex": 10.0, "delicious": 5.8}
_OTHER_DATASETS = ("cve", "citeulike-t", "wordnet")
_MARGIN = 0.15
_MOST_TIMES_BR = 6

_ALL_ABOVE = (
    "Holds if significantly above in every case; does not hold if significantly below in any."
)
_BY_MARGIN = (
    "Holds if the lead is significant and at least 15% of the other's value; does not hold if its "
    "95% interval ends below that."
)


def claims(results: Results) -> Iterator[Claim]:
    if not results.with_papers:
        return
    splits = "the `splits` and `tuned` experiments on Bibtex or Delicious"
    others = "Pooled and another method on CVE, CiteULike-t or WordNet"
    for name, judge, statement, rule, evidence, needs in (
        (
            "pooled-above-baselines",
            lambda each: _above_baselines(ten_splits(each), POOLED),
            "Over the repository's splits of Bibtex and Delicious, Pooled is above TAIL and tuned "
            "BR in tail P@1 and P@5.",
            _ALL_ABOVE,
            "ten-splits",
            splits,
        ),
        (
            "pooled-above-on-same-weighting",
            lambda each: _above_baselines(same_weighting(each), PLAIN_POOLED),
            "That is so without Pooled's own feature weighting, too.",
            _ALL_ABOVE,
            "same-weighting",
            "the `splits`, `tuned` and `ablations` experiments on Bibtex or Delicious",
        ),
        (
            "pooled-margin-on-delicious",
            _margin_on_delicious,
            "Over those splits of Delicious, Pooled's tail P@1 is 15% above both.",
            _BY_MARGIN,
            "ten-splits",
            splits,
        ),
        (
            "pooled-above-printed",
            _above_printed,
            "On the default splits it is above the paper's six P@k for TAIL, with a P@1 of 10 on "
            "Bibtex and 5.8 on Delicious.",
            "Means are compared as they are, since the printed figures have no interval.",
            "baselines",
            "Pooled on Bibtex or Delicious",
        ),
        (
            "pooled-never-below",
            _never_below,
            "On CVE, CiteULike-t and WordNet, no method is significantly above it in tail P@1.",
            "Does not hold if any is, and holds otherwise.",
            "tail-precision",
            others,
        ),
        (
            "pooled-above-tail-on-two",
            _above_tail_on_two,
            "On two of those three, it is significantly above TAIL in tail P@1.",
            "Holds if on two; does not hold if it ran on two where it is not.",
            "tail-precision",
            others,
        ),
        (
            "pooled-margin-elsewhere",
            _margin_elsewhere,
            "On those three, its tail P@1 is 15% above the best other method's.",
            _BY_MARGIN,
            "tail-precision",
            others,
        ),
        (
            "pooled-psp",
            _psp,
            "With the plug-in rule, its all-label PSP@k on Bibtex and Delicious is above "
            "PfastreXML's and a propensity-scored PLT's.",
            f"{_ALL_ABOVE} The PLT counts where a run has it as the plugin `plt`.",
            "all-labels",
            "PfastreXML and the `rules` experiment on Bibtex or Delicious",
        ),
        (
            "pooled-fit-time",
            _fit_time,
            f"On WordNet it takes at most {_MOST_TIMES_BR} times as long to fit as BR.",
            "Median CPU seconds are compared as they are.",
            "costs",
            "Pooled and BR on a data set named `wordnet`",
        ),
    ):
        yield from_parts(judge(results), name, SOURCE, statement, rule, [evidence], needs)


def _above(
    contest: Contest, scope: Scope, ours: Entrant, other: Entrant, metrics: list[str]
) -> Iterator[Part]:
    found = by_metric(contest, scope, ours, other, "")
    found = {metric: found[metric] for metric in metrics if metric in found}
    if found:
        names = contest.results.dataset_title(scope.dataset), contest.results.title(other)
        words = f"{names[0]}, against {names[1]}: {spelled(found)}."
        yield Part(above_in_all(list(found.values())), words)


def _by_margin(contest: Contest, scope: Scope, other: Entrant) -> Iterator[Part]:
    results, found = contest.results, contest.compare(scope, "P@1", POOLED, other)
    theirs = contest.standing(scope, "P@1").get(other)
    if found and theirs:
        gain, low, high = (value / theirs for value in found.difference[:3])
        words = f"{signed(100 * gain, 0)}% ({signed(100 * low, 0)}% to {signed(100 * high, 0)}%)"
        words = f"{results.dataset_title(scope.dataset)}, against {results.title(other)}: {words}."
        yield Part(decided(found.above and gain >= _MARGIN, high < _MARGIN), words)


def _above_baselines(contest: Contest, ours: Entrant) -> Iterator[Part]:
    for dataset in _AIMS:
        scope = all_splits(dataset)
        parts = [list(_above(contest, scope, ours, x, ["P@1", "P@5"])) for x in (TAIL, TUNED_BR)]
        yield from _all_or_remark(contest.results, dataset, parts)


def _margin_on_delicious(results: Results) -> Iterator[Part]:
    scope = all_splits("delicious")
    parts = [list(_by_margin(ten_splits(results), scope, other)) for other in (TAIL, TUNED_BR)]
    yield from _all_or_remark(results, scope.dataset, parts)


def _all_or_remark(results: Results, dataset: str, parts: list[list[Part]]) -> list[Part]:
    """A data set counts only if it was compared with every method that the target names."""
    if all(parts):
        return [part for each in parts for part in each]
    return unjudged(results, [dataset], [])


def _above_printed(results: Results) -> Iterator[Part]:
    metrics = ("P@1", "P@3", "P@5")
    for dataset, aim in _AIMS.items():
        theirs = printed(results, 2).get((dataset, TAIL))
        means = [results.mean(Scope(dataset), POOLED, metric) for metric in metrics]
        ours = [mean for mean in means if mean is not None]
        if not theirs or len(ours) < len(metrics):
            yield from unjudged(results, [dataset], [])
            continue
        targets = [theirs[metric] for metric in metrics]
        met = ours[0] >= aim and all(x > target for x, target in zip(ours, targets, strict=True))
        shown = [" / ".join(f"{value:.2f}" for value in values) for values in (ours, targets)]
        words = f"{results.dataset_title(dataset)}: P@1 / 3 / 5 is {shown[0]}, printed {shown[1]}."
        yield Part(decided(met, not met), words)


def _rivals_elsewhere(results: Results) -> dict[Scope, list[Entrant]]:
    """On each of the other data sets where Pooled ran, the other methods, best first."""
    standings = {Scope(x): headline(results).standing(Scope(x), "P@1") for x in _OTHER_DATASETS}
    return {
        scope: [entrant for entrant in standing if entrant.method != "pooled"]
        for scope, standing in standings.items()
        if POOLED in standing and {entrant.method for entrant in standing} != {"pooled"}
    }


def _elsewhere_remark(results: Results) -> list[Part]:
    ran = [scope.dataset for scope in _rivals_elsewhere(results)]
    return unjudged(results, _OTHER_DATASETS, ran)


def _never_below(results: Results) -> Iterator[Part]:
    for scope, others in _rivals_elsewhere(results).items():
        found = [headline(results).compare(scope, "P@1", POOLED, other) for other in others]
        if found[0]:
            below = any(each and each.below for each in found)
            names = results.dataset_title(scope.dataset), results.title(others[0])
            words = f"{names[0]}, against the best other, {names[1]}: {found[0]}."
            yield Part(decided(not below, below), words)
    yield from _elsewhere_remark(results)


def _above_tail_on_two(results: Results) -> Iterator[Part]:
    tried = {x: headline(results).compare(Scope(x), "P@1", POOLED, TAIL) for x in _OTHER_DATASETS}
    found = {results.dataset_title(name): each for name, each in tried.items() if each}
    if found:
        wins = sum(each.above for each in found.values())
        words = listed(f"{name} {each}" for name, each in found.items())
        yield Part(decided(wins >= 2, len(found) - wins >= 2), f"Pooled minus TAIL: {words}.")
    yield from _elsewhere_remark(results)


def _margin_elsewhere(results: Results) -> Iterator[Part]:
    for scope, others in _rivals_elsewhere(results).items():
        yield from _by_margin(headline(results), scope, others[0])
    yield from _elsewhere_remark(results)


def _psp(results: Results) -> Iterator[Part]:
    contest, metrics = all_labels(results), results.at_each_k("PSP")
    ours, plt = (Entrant(method, "plug-in", Role.RULE) for method in ("pooled", "plt"))
    for dataset in _AIMS:
        parts = [
            list(_above(contest, Scope(dataset, "all"), ours, x, metrics))
            for x in (Entrant("pfastrexml"), plt)
        ]
        yield from _all_or_remark(results, dataset, parts[:1])
        yield from parts[1]
    if plt not in contest.entrants:
        yield Part(Verdict.NOT_RUN, "The PLT was not in this run.")


def _fit_time(results: Results) -> Iterator[Part]:
    ours, theirs = (cost(results, "wordnet", x, "fit_seconds") for x in (POOLED, BR))
    if ours and theirs:
        met = ours <= _MOST_TIMES_BR * theirs
        words = f"It took {ours:.1f} s against {theirs:.1f} s: {ours / theirs:.1f} times as long."
        yield Part(decided(met, not met), words)


CHAPTER = Chapter(claims=claims, place=90)
