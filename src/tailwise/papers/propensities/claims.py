"""The claims of the propensities poster. Synthetic data is reported, but decides no verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import TypeVar

from tailwise.metrics.uncertainty import resplit_test, sum_test
from tailwise.papers.judging import paper_claim
from tailwise.papers.propensities import jpv_fit, lookup, missing_by_row, missing_together
from tailwise.papers.propensities.controlled import precision
from tailwise.papers.propensities.effect_lines import baseline
from tailwise.papers.propensities.jpv_constants import GAP, RISE
from tailwise.papers.propensities.lookup import POSTER_MODELS, measured
from tailwise.papers.propensities.missing_labels import COMMON, HARM, RARE, on_complete_labels
from tailwise.papers.propensities.sweep import MORE_ROWS, USUAL_JPV
from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.contest import Comparison, Test, corrected, unrounded
from tailwise.report.entrants import Entrant
from tailwise.report.findings import ARITHMETIC, Part, above_in_all, any_of, between, decided
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed, signed

#: An effect of at most this many points counts as no effect.
_NEGLIGIBLE = 1.0
_YAHOO, _PRECISION = "yahoo-r3", "controlled-P@1"
_Key = TypeVar("_Key")
_Pair = tuple[str, str]
_claim = partial(paper_claim, lookup.SOURCE)


@_claim(
    "jpv-fits-badly",
    statement="The JPV model describes measured propensities badly.",
    criterion="The claim holds if, on every real set of ratings, JPV misses some group of items by "
    f"significantly more than a factor of {jpv_fit.BADLY}, whatever its constants are. It does not "
    "hold if, on any such set, some constants are significantly closer than that in every group.",
    evidence=["jpv-fit", "jpv-likes"],
    needs="a real set of ratings",
)
def jpv_fits_badly(results: Results) -> Iterator[Part]:
    found = measured(results, "jpv-fit")
    for dataset in found.datasets:
        users = "".join(f"with {x:,.0f} users, " for x in found.values(dataset, "", "users"))
        misfits = [jpv_fit.misfit(results, dataset, name) for name in jpv_fit.JUDGED]
        usual, fitted, scaled = ("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in misfits)
        text = (
            f"{users}JPV is off by a factor of {usual} with the usual constants, and by {fitted} "
            "with the best ones. If the usual curve may be rescaled, which does not change "
            f"normalised PSP@k, it is off by {scaled}"
        )
        _, low, high = misfits[1]
        yield _part(results, dataset, decided(low > jpv_fit.BADLY, high < jpv_fit.BADLY), text)


@_claim(
    "jpv-depends-on-n",
    statement="JPV's propensities grow towards 1 with the number of rows, even if the label "
    "frequencies stay the same.",
    criterion=f"{ARITHMETIC} The claim holds if, on every real data set, the mean propensity rises "
    "when the numbers of rows and of each label's occurrences are multiplied by 10, and rises "
    "again when they are multiplied by 100. Otherwise it does not hold.",
    evidence=["jpv-propensities", "propensity-sensitivity"],
    needs="the `propensity-sweep` experiment on real data",
)
def jpv_depends_on_n(results: Results) -> Iterator[Part]:
    sweep, models = measured(results, "propensity-sweep"), [USUAL_JPV, *MORE_ROWS.values()]
    for dataset in sweep.datasets:
        means = [float(sweep.values(dataset, model, "mean-propensity")[0]) for model in models]
        rising = all(after > before for before, after in pairwise(means))
        text = "the mean propensity goes from {:.2f} to {:.2f} and then to {:.2f}".format(*means)
        yield _part(results, dataset, decided(rising, not rising), text)


@_claim(
    "rows-move-estimates",
    statement="With fewer training rows, JPV credits the same predictions with a higher precision.",
    criterion="The claim holds if, on every real data set, counting the labels in only half of the "
    f"training rows raises unnormalised PSP@1 by significantly more than {_NEGLIGIBLE:g} point. "
    "The rise must exceed by as much that of a control, in which JPV is given the full number of "
    "rows.",
    evidence=["jpv-rows", "jpv-propensities"],
    needs="the `jpv-constants` experiment on real data",
)
def rows_move_estimates(results: Results) -> list[Part]:
    def judge(method: str, rise: Comparison, from_n: Comparison) -> Part:
        return Part(
            all_of(between(each, low=_NEGLIGIBLE) for each in (rise, from_n)),
            f"giving JPV half of the training rows changes its estimate for {method} by "
            f"{_interval(rise)} points, of which {_interval(from_n)} come from the number of rows "
            "alone",
        )

    effects = [("half", "jpv", RISE), ("half", "n-alone", RISE)]
    return _judge_effects(results, "jpv-constants", effects, judge)


@_claim(
    "constants-move-scores",
    statement="The arbitrary choice of JPV's constants A and B changes the reported scores.",
    criterion="JPV's authors estimated one pair of constants on Wikipedia and one on Amazon. The "
    "claim holds if, on every real data set, the normalised PSP@1 of the same predictions differs "
    f"between the two pairs by significantly more than {_NEGLIGIBLE:g} point.",
    evidence=["jpv-constants", "jpv-estimates"],
    needs="the `jpv-constants` experiment on real data",
)
def constants_move_scores(results: Results) -> list[Part]:
    def judge(method: str, gap: Comparison) -> Part:
        text = f"going from Amazon's constants to Wikipedia's changes the PSP@1 of {method}"
        return Part(_substantial(gap), f"{text} by {_interval(gap)} points")

    return _judge_effects(results, "jpv-constants", [("counts", "", GAP)], judge)


@_claim(
    "normalisation-hides",
    statement="Normalisation hides that the propensities give impossible estimates of precision.",
    criterion="Unnormalised PSP@1 estimates a precision, which cannot exceed 100%. The claim holds "
    "if it is significantly above 100% for some method on some real data set. It does not hold, on "
    "this run's data, if it is significantly below 100% for every method.",
    evidence=["psp-normalisation"],
    needs="a real data set",
)
def normalisation_hides(results: Results) -> list[Part]:
    def tests(scope: Scope) -> dict[Entrant, Test]:
        plain = [each for each in results.entrants(scope) if each in results.plain(each.method)]
        rows = {each: results.row_values(scope, each, "PSP@1-unnormalised") for each in plain}
        return {each: partial(sum_test, [x]) for each, x in rows.items() if x is not None}

    def judge(dataset: str, found: dict[Entrant, Comparison]) -> Part:
        best = max(found, key=lambda entrant: found[entrant].difference.mean)
        mean, low, high, _ = found[best].difference
        return Part(
            any_of(between(each, low=100) for each in found.values()),
            f"the PSP@1 of {results.title(best, dataset)} is {mean:.1f}% ({low:.1f} to {high:.1f}) "
            f"before normalisation and {results.mean(Scope(dataset, 'all'), best, 'PSP@1'):.1f}% "
            "after it",
        )

    return _on_any(_judge_tests(results, {x: tests(Scope(x, "all")) for x in results.ran}, judge))


@_claim(
    "controlled-sets-rank-models",
    statement="A bias-controlled test set can rank propensity models by precision.",
    criterion="The poster's six models are compared in pairs, by a t-test that allows for repeats "
    "sharing their users. The claim holds if some pair differs significantly in P@1 on some real "
    "set of ratings. Otherwise it is inconclusive, because a larger test set might still separate "
    "them.",
    evidence=["controlled-precision"],
    needs="two or more repeats on a real set of ratings",
)
def controlled_sets_rank_models(results: Results) -> list[Part]:
    def judge(dataset: str, found: dict[_Pair, Comparison]) -> Part:
        measures = {"P@1": found} | {
            f"{kind} P@1": corrected(_model_pairs(results, dataset, f"{kind}-P@1"))
            for kind in ("rated", "true")
        }
        differing = {
            name: sum(each.above or each.below for each in pairs.values())
            for name, pairs in measures.items()
            if pairs
        }
        counts = listed(f"{count or 'none'} of them by {name}" for name, count in differing.items())
        text = f"there are 15 pairs of models, and the test set significantly separates {counts}"
        return Part(decided(differing["P@1"] > 0, False), text)

    tests = {x: _model_pairs(results, x) for x in measured(results, "controlled").datasets}
    return _on_any(_judge_tests(results, tests, judge))


@_claim(
    "order-on-yahoo",
    statement="On Yahoo! R3, the order of the propensity models by P@1, from the best, is: direct "
    "estimates, Richards, PEJL, JPV, the power law and fitted JPV.",
    criterion="The claim holds if every pair of models differs significantly in that direction. It "
    "does not hold if any pair differs significantly in the other. The poster does not give its "
    "protocol, so ours may differ from it.",
    evidence=["controlled-precision"],
    needs="two or more repeats on Yahoo! R3",
)
def order_on_yahoo(results: Results) -> list[Part]:
    def judge(dataset: str, found: dict[_Pair, Comparison]) -> Part:
        means = {x: precision(results, dataset, x, _PRECISION).mean() for x in POSTER_MODELS}
        order = " > ".join(lookup.TITLES[x] for x in sorted(means, key=lambda x: -means[x]))
        return Part(above_in_all(found.values()), f"our order is {order}")

    printed = {x: lookup.published(results, _YAHOO, x, _PRECISION) or 0 for x in POSTER_MODELS}
    pairs = _model_pairs(results, _YAHOO, models=sorted(printed, key=lambda x: -printed[x]))
    return _judge_tests(results, {_YAHOO: pairs}, judge)


@_claim(
    "missing-is-not-rare",
    statement="Missing labels and rare labels are separate problems.",
    criterion="The claim holds if, on every real data set, each does significant harm without the "
    "other: rare labels have a lower recall when no label is removed, and removing all labels at "
    "the same rate lowers P@5. The data set's own labels count as complete. The tests allow for "
    "chance in the test rows, which all repeats share, and for chance between the repeats.",
    evidence=["missing-or-rare", "missing-training"],
    needs="two or more repeats of the `missing-labels` experiment on real data",
)
def missing_is_not_rare(results: Results) -> list[Part]:
    found = measured(results, "missing-labels")

    def judge(dataset: str, harms: dict[str, Comparison]) -> Part:
        rare, common, whole = (
            on_complete_labels(results, dataset, "complete", "none", x).mean()
            for x in (RARE, COMMON, "true-P@5")
        )
        return Part(
            above_in_all(harms.values()),
            f"with no label removed, recall@5 is {rare:.1f}% for the rarest third of the labels "
            f"and {common:.1f}% for the commonest third, a gap of {_interval(harms['rare'])} "
            "points. Artificially removing all labels at the same rate costs "
            f"{_interval(harms['missing'])} points of a P@5 of {whole:.1f}%",
        )

    tests = {
        name: {x: found.effect_test(name, HARM, "none", "", x) for x in ("rare", "missing")}
        for name in found.datasets
        if on_complete_labels(results, name, "complete", "none", "true-P@5").size > 1
    }
    return _judge_tests(results, tests, judge)


@_claim(
    "rows-bias-estimates",
    statement="If the chance that a label goes missing depends on the row, one propensity for each "
    "label gives a biased estimate of precision.",
    criterion="Labels are kept more often on long rows, or on rows that are typical of the label. "
    "The claim holds if, on every real data set, one of these two biases PSP@1 by significantly "
    f"more than {_NEGLIGIBLE:g} point, and both controls by significantly less. This shows what "
    "such a dependence would do, not that real labels have it.",
    evidence=["missing-by-row"],
    needs="the `missing-by-row` experiment on real data",
)
def rows_bias_estimates(results: Results) -> list[Part]:
    def judge(method: str, long: Comparison, typical: Comparison, *controls: Comparison) -> Part:
        return Part(
            all_of([any_of(map(_substantial, (long, typical))), *map(_negligible, controls)]),
            f"with labels removed artificially, the PSP@1 of {method} is off by {_interval(long)} "
            f"points if long rows keep their labels more often, and by {_interval(typical)} if "
            f"typical rows do. The controls are off by {listed(map(_interval, controls))}",
        )

    effects = [(*case, missing_by_row.BIAS) for case in missing_by_row.CASES]
    return _judge_effects(results, "missing-by-row", effects, judge)


@_claim(
    "joint-removal-biases",
    statement="If labels go missing together, their propensities still correct precision, but not "
    "the metrics that do not decompose by label.",
    criterion="The claim holds if, on every real data set, removing a row's labels together biases "
    f"the corrected abandonment and recall by significantly more than {_NEGLIGIBLE:g} point, and "
    "the corrected precision by significantly less. As a control, removing labels independently "
    "must bias abandonment by significantly less.",
    evidence=["missing-together"],
    needs="the `missing-together` experiment on real data",
)
def joint_removal_biases(results: Results) -> list[Part]:
    def judge(method: str, *biases: Comparison) -> Part:
        p_at_k, abandonment, recall, control = biases
        verdicts = *map(_substantial, (abandonment, recall)), *map(_negligible, (p_at_k, control))
        return Part(
            all_of(verdicts),
            "with a row's labels artificially removed together, the corrected "
            f"{missing_together.PRECISION} of {method} is off by {_interval(p_at_k)} points, "
            f"abandonment by {_interval(abandonment)} and recall by {_interval(recall)}. With "
            f"independent removal, abandonment is off by {_interval(control)}",
        )

    effects = [("together", "", f"{name}-bias") for name in missing_together.METRICS]
    effects.append(("apart", "", f"{missing_together.ABANDONMENT}-bias"))
    return _judge_effects(results, "missing-together", effects, judge)


def claims(results: Results) -> list[Claim]:
    judges = (
        *(jpv_fits_badly, jpv_depends_on_n, rows_move_estimates, constants_move_scores),
        *(normalisation_hides, controlled_sets_rank_models, order_on_yahoo, missing_is_not_rare),
        *(rows_bias_estimates, joint_removal_biases),
    )
    return [judge(results) for judge in judges if results.with_papers]


def _substantial(effect: Comparison) -> Verdict:
    """Judge whether an effect is more than negligible, in either direction."""
    return any_of([between(effect, low=_NEGLIGIBLE), between(effect, high=-_NEGLIGIBLE)])


def _negligible(effect: Comparison) -> Verdict:
    return between(effect, -_NEGLIGIBLE, _NEGLIGIBLE)


def _interval(effect: Comparison) -> str:
    return "{} ({} to {})".format(*map(signed, effect.difference[:3]))


def _part(results: Results, dataset: str, verdict: Verdict, text: str) -> Part:
    """Return one data set's part of a claim. That of synthetic data is only a remark."""
    verdict = Verdict.NOT_RUN if results.synthetic(dataset) else verdict
    return Part(verdict, f"On {results.dataset_title(dataset)}, {text}.")


def _on_any(parts: Sequence[Part]) -> list[Part]:
    """Combine the verdicts of a claim for which one data set is enough."""
    verdict = any_of(each.verdict for each in parts)
    return [each._replace(verdict=verdict) for each in parts]


def _judge_tests(
    results: Results,
    tests: Mapping[str, Mapping[_Key, Test | None]],
    judge: Callable[[str, dict[_Key, Comparison]], Part],
) -> list[Part]:
    """Judge each data set that has all of its `tests`. Those on real data form one family."""
    complete = [name for name, own in tests.items() if own and all(own.values())]
    real = [name for name in complete if not results.synthetic(name)]
    found: dict[tuple[str, _Key], Comparison] = {}
    for family in (real, *([name] for name in complete if name not in real)):
        found |= corrected({(x, key): test for x in family for key, test in tests[x].items()})
    return [
        _part(results, name, *judge(name, {key: found[name, key] for key in tests[name]}))
        for name in complete
    ]


def _judge_effects(
    results: Results,
    experiment: str,
    effects: Sequence[tuple[str, str, str]],
    judge: Callable[..., Part],
) -> list[Part]:
    """Judge an experiment's effects on the predictions of each data set's `baseline`.

    Each effect is the `variant`, `propensity` and `metric` of its lines in metrics.csv. `judge`
    gets the method's title, and then the `Comparison` of each effect.
    """
    found = measured(results, experiment)
    methods = {name: baseline(found.methods(name)) for name in found.datasets}
    tests = {
        name: {key: found.effect_test(name, key[0], method, *key[1:]) for key in effects}
        for name, method in methods.items()
    }
    titles = {name: results.title(Entrant(method)) for name, method in methods.items()}
    return _judge_tests(results, tests, lambda name, own: judge(titles[name], *own.values()))


def _model_pairs(
    results: Results, dataset: str, metric: str = _PRECISION, models: Sequence[str] = POSTER_MODELS
) -> dict[_Pair, Test]:
    """Return a test of each pair of propensity models, the earlier minus the later."""
    values = {model: precision(results, dataset, model, metric) for model in models}
    return {
        (a, b): partial(resplit_test, unrounded(values[a] - values[b]), lookup.SHARED_USERS)
        for a, b in combinations(models, 2)
        if values[a].size > 1
    }


CHAPTER = Chapter(claims=claims, place=60)
