"""Pooled's cost beside BR, and its propensity-scored precision beside napkinXC's PLT."""

from __future__ import annotations

import tempfile
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Report, Table, Unavailable, cpu_seconds, dataset, race, title
from tailwise import BR, Pooled
from tailwise.data.dataset import Dataset
from tailwise.data.weighting import unit_rows
from tailwise.metrics import evaluate
from tailwise.propensity import JPV
from tailwise.propensity.rules import plug_in
from tailwise.ranking import Ranking
from tailwise.ranking.top import rank_scores

_KS = (1, 3, 5)
_METHOD = """
All methods run on one thread with their default settings, once, and are scored on the test rows.
Times are CPU seconds. WordNet has tf-idf features, and the others unit rows.

PSP is normalised, over all labels, with JPV propensities (A = 0.55, B = 1.5) from the training
rows. Pooled's plug-in rule divides its 100 best probabilities by the propensities. For napkinXC's
PLT, the probabilities of all labels are divided, which is the ranking that its propensity-scored
search is defined to find; that search itself (`labels_weights`) crashes in version 0.7.2. The PLT
runs with its default single tree, and as an ensemble of three.
"""


def run() -> Report:
    try:
        from napkinxc.models import PLT
    except ImportError:
        raise Unavailable("napkinXC is not installed.") from None
    accuracy = [row for name in ("bibtex", "delicious") for row in _against_plt(name, PLT)]
    tables = [Table("Cost on WordNet", _against_br()), Table("Plug-in rule, in percent", accuracy)]
    return Report("Pooled", _METHOD, tables)


def _against_br() -> list[dict[str, Any]]:
    data = dataset("wordnet")
    methods = {"BR": BR(features="tfidf"), "Pooled": Pooled(features="tfidf")}
    fits = race({key: partial(methods[key].fit, data.train.X, data.train.Y) for key in methods}, 1)
    rows = []
    for name, (seconds, model) in fits.items():
        ranked = cpu_seconds(
            partial(model.rank_rows, data.test, {"tail": "tail", "all": "all"}, 100)
        )
        tail = evaluate(data.test.Y, ranked.result["tail"])
        rows.append(
            {"Method": name, "Fit": seconds, "× BR": seconds / fits["BR"].seconds}
            | {"Rank all labels": ranked.seconds}
            | {f"Tail P@{k}": tail[f"P@{k}"] for k in _KS}
        )
    return rows


def _against_plt(name: str, plt: type) -> list[dict[str, Any]]:
    data = dataset(name)
    propensities = JPV().fit(data.train.Y).propensities_
    model = Pooled().fit(data.train.X, data.train.Y)
    rankings = {
        "Pooled": plug_in(model.top_k(data.test.X, 100), propensities),
        "PLT": _plt_ranking(plt, data, propensities, trees=1),
        "PLT, three trees": _plt_ranking(plt, data, propensities, trees=3),
    }
    rows = []
    for method, ranking in rankings.items():
        metrics = evaluate(data.test.Y, ranking, propensities)
        scores = {f"PSP@{k}": metrics[f"PSP@{k}"] for k in _KS}
        rows.append({"Data": title(name), "Method": method} | scores)
    return rows


def _plt_ranking(plt: type, data: Dataset, propensities: np.ndarray, trees: int) -> Ranking:
    train, test = (sparse.csr_matrix(unit_rows(rows.X)) for rows in (data.train, data.test))
    with tempfile.TemporaryDirectory() as folder:
        model = plt(folder, ensemble=trees, threads=1, seed=0)
        model.fit(train, sparse.csr_matrix(data.train.Y))
        predicted = model.predict_proba(test, top_k=len(propensities))
    probabilities = np.zeros(data.test.Y.shape)
    for row, pairs in zip(probabilities, predicted, strict=True):
        labels, values = zip(*pairs, strict=True)
        row[list(labels)] = values
    return rank_scores(probabilities / propensities, max(_KS))
