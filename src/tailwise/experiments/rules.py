"""Prediction rules: other ways to choose k labels from a method's probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.propensity import optimise_coverage, optimise_macro_f, plug_in
from tailwise.report.chapter import METRICS, Chapter
from tailwise.report.chapters.metrics import label_wise
from tailwise.report.entrants import Role
from tailwise.report.grid import plain_table
from tailwise.report.targets import of, table

if TYPE_CHECKING:
    import numpy as np

    from tailwise.ranking import Ranking
    from tailwise.report.results import Results
    from tailwise.report.table import Table


def for_psp(ranking: Ranking, propensities: np.ndarray, k: int, beta: float) -> Ranking:
    return plug_in(ranking, propensities)


def for_macro_f(ranking: Ranking, propensities: np.ndarray, k: int, beta: float) -> Ranking:
    return optimise_macro_f(ranking, k, beta)


def for_coverage(ranking: Ranking, propensities: np.ndarray, k: int, beta: float) -> Ranking:
    return optimise_coverage(ranking, k)


#: Each prediction rule's variant, the metric that it aims at, and its function.
_RULES = (
    ("plug-in", "PSP", for_psp),
    ("macro-f", "macro-F", for_macro_f),
    ("coverage", "coverage", for_coverage),
)


def trials(setup: Setup) -> list[Trial]:
    return [
        Trial(method, variant, Role.RULE, parameter="aim", parameter_value=aim, rule=rule)
        for method in setup.methods
        for variant, aim, rule in _RULES
    ]


def show(results: Results) -> Iterator[Table]:
    ruled = {case.entrant for case in results.cases(EXPERIMENT.name)}
    plain = {x for entrant in ruled for x in results.plain(entrant.method)}
    entrants = [entrant for entrant in results.entrants() if entrant in ruled | plain]
    caption = (
        "A prediction rule chooses a row's labels from the same probabilities, so as to suit a "
        "metric other than precision. The plug-in rule aims at PSP@k, and the other two aim at the "
        "metric that they are named after. All labels are ranked."
    )
    metrics = [f"P@{results.ks[-1]}", f"PSP@{results.ks[-1]}", *label_wise(results)]
    yield plain_table(results, "rules", "Prediction rules", caption, "all", entrants, metrics)


EXPERIMENT = Experiment("rules", trials)
CHAPTER = Chapter(METRICS, show, place=44, targets=[table("rules", of("rules"), of("methods"))])
