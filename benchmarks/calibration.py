"""How well calibrated probabilities, and thresholds for a wanted precision, hold on test rows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import tailwise
from benchmarks.harness import Report, Table, cpu_seconds, dataset, title
from tailwise.base.calibration.judged import Judged
from tailwise.base.calibration.pairs import kinds_of
from tailwise.data.dataset import Rows
from tailwise.metrics.hits import hit_matrix

DATA_SETS = ("bibtex", "delicious", "cve", "wordnet")
METHODS = (tailwise.BR, tailwise.Pooled)
PRECISIONS = (0.5, 0.8)
DRAWS = 1000

METHOD = f"""
Each method has its default settings, and is fitted with `calibrate=True` on the training rows. The
test rows serve only to measure.

- The *error* is the expected calibration error, in ten bins of equal width, of the head or the tail
  labels that are among a row's top five of all labels. *Tail alone* is that of the top five when
  only the tail is ranked.
- *By chance* is the mean error if the probabilities were exactly right, from {DRAWS} draws of the
  truth; 19 in 20 draws stay under *up to*. *Uncalibrated* is the error of the method's own scores,
  where those are probabilities.
- Test rows may be unlike the training rows. So BR is also fitted and calibrated on a random four
  fifths of the training rows, and judged on the rest. *New* is the percentage of the judged rows'
  true labels that no row of the fit has.
- A threshold is that of `threshold_for` for the top five. *Kept* counts the labels that reach it.
"""


def run() -> Report:
    errors, thresholds, costs = [], [], []
    for name, method in product(DATA_SETS, METHODS):
        data, case = dataset(name), {"Data": title(name), "Method": method.title}
        plain, calibrated = (_timed_fit(method, data.train, x) for x in (False, True))
        errors += [case | row for row in _errors(calibrated.result, data.test)]
        thresholds += [case | row for row in _thresholds(calibrated.result, data.test)]
        cost = {"Fit (s)": plain.seconds, "Calibrated fit (s)": calibrated.seconds}
        for heading, model in (("P@1", plain.result), ("Calibrated P@1", calibrated.result)):
            hits = hit_matrix(data.test.Y, model.top_k(data.test.X, 1).labels)
            cost[heading] = f"{100 * hits.mean():.2f}"
        costs.append(case | cost)
    tables = {
        "Error": errors,
        "Error on held-out training rows": [row for x in DATA_SETS for row in _held_out(x)],
        "Thresholds": thresholds,
        "Cost, and the best label": costs,
    }
    return Report("Calibration", METHOD, [Table(f"## {x}", rows) for x, rows in tables.items()])


def _timed_fit(method: Any, train: Rows, calibrate: bool) -> Any:
    return cpu_seconds(lambda: method().fit(train.X, train.Y, calibrate=calibrate))


def _held_out(name: str) -> Iterator[dict[str, Any]]:
    rows = dataset(name).train
    order, cut = np.random.default_rng(1).permutation(len(rows)), len(rows) // 5
    held_out, train = rows.take(np.sort(order[:cut])), rows.take(np.sort(order[cut:]))
    model = tailwise.BR().fit(train.X, train.Y, calibrate=True)
    return ({"Data": title(name)} | row for row in _errors(model, held_out))


def _errors(model: Any, test: Rows) -> Iterator[dict[str, Any]]:
    def bins(ranking: tailwise.Ranking, hits: np.ndarray | None = None) -> Any:
        hits = hit_matrix(test.Y, ranking.labels) if hits is None else hits
        given = ranking.scores.clip(0, 1 - 1e-7)
        return Judged(given, hits, kinds_of(model)[ranking.labels], np.diff(test.Y.indptr)).bins()

    rng, own = np.random.default_rng(0), model.rank_rows(test, {"all": "all", "tail": "tail"}, 5)
    for labels, kinds in (("all", ("head", "tail")), ("tail", ("tail",))):
        ranking = model.top_k(test.X, 5, labels)
        draws = rng.random((DRAWS, *ranking.scores.shape)) < ranking.scores
        found, by_chance = bins(ranking), [bins(ranking, hits) for hits in draws]
        for kind in kinds:
            drawn = [each[kind].error for each in by_chance]
            yield {
                "Labels": kind.capitalize() + " alone" * (labels == "tail"),
                "Pairs": found[kind].sizes.sum(),
                "Error": f"{found[kind].error:.3f}",
                "By chance": f"{np.mean(drawn):.3f}",
                "Up to": f"{np.quantile(drawn, 0.95):.3f}",
                "Uncalibrated": f"{bins(own[labels])[kind].error:.3f}"
                if own[labels].probabilities
                else "",
                "New": f"{100 * np.mean(model.label_counts_[test.Y.indices] == 0):.1f}",
            }


def _thresholds(model: Any, test: Rows) -> Iterator[dict[str, Any]]:
    for labels in ("all", "tail"):
        ranking = model.top_k(test.X, 5, labels)
        hits = hit_matrix(test.Y, ranking.labels)
        for wanted in PRECISIONS:
            row = {"Labels": labels.capitalize(), "Wanted": f"{wanted:g}"}
            try:
                chosen = model.threshold_for(wanted, labels=labels)
            except tailwise.TailwiseError:
                yield row | {"Threshold": "none"}
                continue
            kept = hits[ranking.scores >= chosen.threshold]
            yield row | {
                "Threshold": chosen.threshold,
                "Validation precision": chosen.precision,
                "Test precision": kept.mean() if kept.size else "",
                "Kept": kept.size,
            }
