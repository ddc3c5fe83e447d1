"""What the prediction rules and the chosen thresholds of a model in service give on test rows."""

from __future__ import annotations

from pathlib import Path

import tailwise
from benchmarks.harness import Report, Table, dataset, title
from tailwise.base.assessment import curve_on
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.suggestions import Request
from tailwise.data.dataset import Dataset
from tailwise.report import rule_trade

CASES = [("bibtex", "Pooled"), ("cve", "BR"), ("eurlex-titles", "Pooled"), ("wordnet-text", "BR")]
FIGURE, FIGURE_OF = Path(__file__).parent / "results" / "rules.png", "eurlex-titles"
PRECISION = 0.7
METHOD = f"""
Each method is fitted and calibrated on the training rows with its default settings, and judged on
the test rows, in percent. The constants of the macro-F and coverage rules were chosen on validation
rows of Bibtex, Delicious, CVE, EUR-Lex titles and Gutenberg; WordNet had no part in that. The lines
marked "whole batch" are `optimise_macro_f` and `optimise_coverage`, which see all test rows at once
and always fill five places. Thresholds are chosen on the validation rows of the calibration.

![What each rule trades on EUR-Lex titles]({FIGURE.name})
"""


def _rules(model: Estimator, data: Dataset, name: str) -> list[dict[str, object]]:
    trade = rule_trade.measure(model, data, Request(labels="all"))
    if name == FIGURE_OF:
        heading = f"What each rule trades: {model.title} on {title(name)}"
        rule_trade.figure(trade, 5, heading).save({FIGURE: {"Software": None}})
    candidates, metrics = model.top_k(data.test, 100), ("P@5", "macro-F1@5", "coverage@5")
    rules = {"macro-f": tailwise.optimise_macro_f, "coverage": tailwise.optimise_coverage}
    for rule, optimise in rules.items():
        found = tailwise.evaluate(data.test.Y, optimise(candidates), ks=5)
        trade[f"{rule}, whole batch"] = {metric: found[metric] for metric in metrics}
    titles = {"labels_per_row": "Labels per row", "precision": "Precision"}
    return [
        {"Rule": rule} | {titles.get(key, key): value for key, value in values.items()}
        for rule, values in trade.items()
    ]


def _thresholds(model: Estimator, data: Dataset) -> dict[str, object]:
    curve = curve_on(model, Batch.of(data.test), data.test.Y, Request())
    assert curve.f1 is not None
    for_f1, for_precision = (
        curve.place_of(model.threshold_for(aim).threshold) for aim in (None, PRECISION)
    )
    return {
        "F1@5, no threshold": 100 * curve.f1[-1],
        "F1@5, threshold for F1": 100 * curve.f1[for_f1],
        "F1@5, best in hindsight": 100 * curve.f1.max(),
        f"Precision, when {PRECISION:.0%} is asked for": 100 * curve.precision[for_precision],
    }


def run() -> Report:
    rules, thresholds = [], []
    for name, method in CASES:
        data, case = dataset(name), {"Data set": title(name), "Method": method}
        model = getattr(tailwise, method)(n_jobs=-1).fit(data, calibrate=True)
        rules += [case | line for line in _rules(model, data, name)]
        thresholds.append(case | _thresholds(model, data))
    tables = [Table("The rules.", rules), Table("The thresholds.", thresholds)]
    return Report("Rules and thresholds", METHOD, tables)
