"""The poster's claims, each decided by a stated rule. Synthetic data decides none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import TypeVar

import numpy as np

from tailwise.metrics.uncertainty import ALPHA, holm, resplit_test
from tailwise.papers.propensities.controlled import precision
from tailwise.papers.propensities.lookup import (
    INDEPENDENT,
    POSTER_MODELS,
    SHARED_USERS,
    TITLES,
    measured,
    published,
)
from tailwise.papers.propensities.missing_labels import COMMON, RARE, truly
from tailwise.papers.propensities.sweep import MORE_ROWS, USUAL_JPV
from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim, Verdict, all_of
from tailwise.report.results import Results, Scope

_SOURCE = "The propensities poster"
_YAHOO = "yahoo-r3"
_Key = TypeVar("_Key")


class _Findings:
    """What each data set says on one claim."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.verdicts: list[Verdict] = []
        self._sentences: list[str] = []

    def add(self, dataset: str, verdict: Verdict, sentence: str) -> None:
        if not self._results.synthetic(dataset):
            self.verdicts.append(verdict)
        self._sentences.append(f"{self._results.dataset_title(dataset)}: {sentence}.")

    def claim(
        self,
        name: str,
        statement: str,
        rule: str,
        evidence: Sequence[str],
        *,
        anywhere: bool = False,
    ) -> Claim:
        """The claim holds if it does on every real data set, or with `anywhere` on one."""
        shown = anywhere and Verdict.HOLDS in self.verdicts
        verdict = Verdict.HOLDS if shown else all_of(self.verdicts)
        lacking = [] if self.verdicts else ["This run has no real data for it."]
        finding = " ".join([*lacking, *self._sentences])
        return Claim(
            name, _SOURCE, statement, verdict, finding, rule, evidence if self._sentences else ()
        )


def claims(results: Results) -> list[Claim]:
    judges = (
        *(jpv_fits_badly, jpv_depends_on_n, normalisation_hides),
        *(controlled_sets_rank_models, order_on_yahoo, missing_is_not_rare),
    )
    return [judge(results) for judge in judges if results.with_papers]


def jpv_fits_badly(results: Results) -> Claim:
    found, findings = measured(results, "controlled"), _Findings(results)
    for dataset in found.datasets:
        jpv, fitted, power, richards = (
            float(found.values(dataset, model, "error-test").mean()) for model in POSTER_MODELS[:4]
        )
        verdict = Verdict.INCONCLUSIVE
        if max(power, richards) <= min(jpv, fitted) / 2:
            verdict = Verdict.HOLDS
        elif jpv <= min(power, richards):
            verdict = Verdict.FAILS
        sentence = (
            f"the error is {jpv:,.0f} for JPV and {fitted:,.0f} for fitted JPV, against "
            f"{power:,.0f} for the power law and {richards:,.0f} for Richards"
        )
        findings.add(dataset, verdict, sentence + _against_truth(results, dataset))
    return findings.claim(
        "jpv-fits-badly",
        "The JPV model describes measured propensities badly.",
        "Errors are mean squared differences in 1/p from the test users' direct estimates. Holds "
        "if, on every real set of ratings, the power law and Richards have at most half the error "
        "of both default and fitted JPV. Does not hold if default JPV is as good as both on one.",
        ["controlled-fit", "controlled-propensities"],
    )


def jpv_depends_on_n(results: Results) -> Claim:
    sweep, findings = measured(results, "propensity-sweep"), _Findings(results)
    for dataset in sweep.datasets:
        models = [USUAL_JPV, *MORE_ROWS.values()]
        means = [float(sweep.values(dataset, model, "mean-propensity")[0]) for model in models]
        rising = all(after > before for before, after in pairwise(means))
        steps = " to ".join(f"{mean:.2f}" for mean in means)
        findings.add(
            dataset, Verdict.HOLDS if rising else Verdict.FAILS, f"the mean goes from {steps}"
        )
    return findings.claim(
        "jpv-depends-on-n",
        "JPV's propensities grow towards 1 with the number of rows, at the same label frequencies.",
        "Holds if, on every real data set, the labels' mean propensity rises when the rows and "
        "label counts are multiplied by 10, and again by 10. Otherwise it does not hold.",
        ["jpv-propensities", "propensity-sensitivity"],
    )


def normalisation_hides(results: Results) -> Claim:
    findings = _Findings(results)
    for dataset in results.ran:
        scope = Scope(dataset, "all")
        estimates = {
            entrant: summary
            for entrant in results.entrants(scope)
            if entrant in results.plain(entrant.method)
            if (summary := results.value(scope, entrant, "PSP@1-unnormalised")) and summary.mean
        }
        if not estimates:
            continue
        best = max(estimates, key=lambda entrant: estimates[entrant].mean or 0)
        impossible = (estimates[best].low or 0) > 100
        sentence = (
            f"PSP@1 of {results.title(best, dataset)} is {estimates[best].mean:.1f}% unnormalised "
            f"and {results.mean(scope, best, 'PSP@1'):.1f}% normalised"
        )
        findings.add(dataset, Verdict.HOLDS if impossible else Verdict.INCONCLUSIVE, sentence)
    return findings.claim(
        "normalisation-hides",
        "Normalisation hides that the propensities give impossible estimates of precision.",
        "Holds if, on some real data set, the whole 95% interval of the highest unnormalised PSP@1 "
        "is above 100%. Otherwise it is inconclusive, as other data might still show it.",
        ["psp-normalisation"],
        anywhere=True,
    )


def controlled_sets_rank_models(results: Results) -> Claim:
    findings = _Findings(results)
    for dataset in measured(results, "controlled").datasets:
        found = {
            measure: sum(map(abs, _model_pairs(results, dataset, metric).values()))
            for measure, metric in (
                ("P@1", "controlled-P@1"),
                ("rated P@1", "rated-P@1"),
                ("true P@1", "true-P@1"),
            )
            if precision(results, dataset, "jpv", metric).size
        }
        counts = ", ".join(f"{count} in {measure}" for measure, count in found.items())
        verdict = Verdict.HOLDS if found["P@1"] else Verdict.INCONCLUSIVE
        findings.add(
            dataset, verdict, f"of 15 pairs of models, those that differ significantly are {counts}"
        )
    return findings.claim(
        "controlled-sets-rank-models",
        "A bias-controlled test set can rank propensity models by precision.",
        "The poster's six models are compared in pairs, by a t-test corrected for repeats that "
        "share users, with Holm's correction. Holds if some pair differs in P@1 on some real set "
        "of ratings. Otherwise it is inconclusive: the test set is too small to tell.",
        ["controlled-precision"],
        anywhere=True,
    )


def order_on_yahoo(results: Results) -> Claim:
    findings, metric = _Findings(results), "controlled-P@1"
    if _YAHOO in measured(results, "controlled").datasets and not results.synthetic(_YAHOO):
        ours = {model: precision(results, _YAHOO, model, metric).mean() for model in POSTER_MODELS}
        theirs = {model: published(results, _YAHOO, model, metric) or 0 for model in POSTER_MODELS}
        signs = _model_pairs(results, _YAHOO, metric)
        order = sorted(ours, key=lambda model: -ours[model])
        verdict = Verdict.INCONCLUSIVE
        if any(sign * (theirs[a] - theirs[b]) < 0 for (a, b), sign in signs.items()):
            verdict = Verdict.FAILS
        elif order == sorted(theirs, key=lambda model: -theirs[model]):
            verdict = Verdict.HOLDS
        findings.add(_YAHOO, verdict, f"the order is {' > '.join(TITLES[m] for m in order)}")
    return findings.claim(
        "order-on-yahoo",
        "On Yahoo! R3, P@1 falls from direct estimates through Richards, PEJL, JPV and the power "
        "law to fitted JPV.",
        "Holds if our means have that order. Does not hold if a pair is significantly reversed. "
        "The poster does not give its protocol, so ours may differ from it.",
        ["controlled-precision"],
    )


def missing_is_not_rare(results: Results) -> Claim:
    findings = _Findings(results)
    for dataset in measured(results, "missing-labels").datasets:
        rare, common, whole = (
            truly(results, dataset, "complete", "none", m) for m in (RARE, COMMON, "true-P@5")
        )
        thinned = truly(results, dataset, "constant", "none", "true-P@5")
        if not (rare.size and common.size):
            continue
        signs = _signs({"rare": common - rare, "missing": whole - thinned}, INDEPENDENT).values()
        verdict = {1: Verdict.HOLDS, 0: Verdict.INCONCLUSIVE, -1: Verdict.FAILS}[min(signs)]
        sentence = (
            f"with no label removed, recall@5 is {rare.mean():.1f}% on the rarest third of the "
            f"labels and {common.mean():.1f}% on the commonest; removing all labels at one rate "
            f"takes P@5 from {whole.mean():.1f}% to {thinned.mean():.1f}%"
        )
        findings.add(dataset, verdict, sentence)
    return findings.claim(
        "missing-is-not-rare",
        "Missing labels and rare labels are separate problems.",
        "Holds if, on every real data set, each does significant harm without the other: rare "
        "labels are recalled less when none is removed, and removal at one rate for all lowers "
        "P@5. Does not hold if either is significantly reversed. The data's own labels count as "
        "complete. Tests are t-tests over repeats, with Holm's correction.",
        ["missing-or-rare", "missing-training"],
    )


def _against_truth(results: Results, dataset: str) -> str:
    """What a simulation adds: a good fit to noisy estimates need not be a good fit to the truth."""
    found = measured(results, "controlled")
    if not found.values(dataset, "jpv", "log-error-true").size:
        return ""
    jpv, jpv_log, power, power_log = (
        found.values(dataset, model, error).mean()
        for model in ("jpv", "power-law")
        for error in ("error-true", "log-error-true")
    )
    return (
        f"; from the true propensities, it is {jpv:,.0f} for JPV and {power:,.0f} for the power "
        f"law, or {jpv_log:.2f} and {power_log:.2f} in ln p"
    )


def _model_pairs(results: Results, dataset: str, metric: str) -> dict[tuple[str, str], int]:
    values = {model: precision(results, dataset, model, metric) for model in POSTER_MODELS}
    differences = {(a, b): values[a] - values[b] for a, b in combinations(POSTER_MODELS, 2)}
    return _signs(differences, SHARED_USERS)


def _signs(differences: Mapping[_Key, np.ndarray], overlap: float) -> dict[_Key, int]:
    """For each difference over repeats: its sign if it is significant, and otherwise 0."""
    p_values = [resplit_test(x, overlap).p if x.size > 1 else 1.0 for x in differences.values()]
    return {
        key: int(np.sign(differences[key].mean())) if p < ALPHA else 0
        for key, p in zip(differences, holm(p_values), strict=True)
    }


CHAPTER = Chapter(claims=claims, place=60)
