"""Compare saved models' suggestions for the same rows, with paired tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tailwise._jpv import jpv
from tailwise.base.columns import Batch
from tailwise.base.label_updates import with_deprecated
from tailwise.base.method import Method
from tailwise.base.suggestions import Request, suggested_ranking
from tailwise.data.dataset import Dataset
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import label_key
from tailwise.errors import TailwiseError
from tailwise.metrics import Judge
from tailwise.metrics.uncertainty import paired_test
from tailwise.ranking import Ranking
from tailwise.report.contest import Comparison, corrected
from tailwise.report.metric_names import largest_value, lower_is_better, require_known, row_metrics
from tailwise.report.results import row_values


class Scorecard:
    """Evaluates rankings against true labels, with the tail and the propensities of one model.

    `data` holds the rows in that model's columns, which are followed by `more` empty ones.
    """

    def __init__(self, model: Method, data: Dataset, request: Request, more: int = 0) -> None:
        truth, self.k = data.test.Y.copy(), request.k
        truth.resize(len(data.test), width := truth.shape[1] + more)
        counts = np.pad(model.label_counts_, (0, width - model.columns_.n_labels))
        self._tail, self.tail_recall = model.tail_labels_, f"tail-recall@{self.k}"
        labels = self._tail if request.labels == "tail" else np.arange(width)
        n_rows = model.columns_.n_rows or 0
        self._weighted = n_rows >= 3  # As JPV needs.
        self.judge = Judge(truth, labels, jpv(counts, n_rows) if self._weighted else None, self.k)

    def row_values(self, ranking: Ranking, metric: str) -> np.ndarray | None:
        """Return each row's value of a metric in percent, or None if the metric is undefined."""
        if metric.startswith("PS") and not self._weighted:
            return None
        of_tail = metric == self.tail_recall
        hits = self.judge.hits(ranking, self._tail if of_tail else None)
        metric = f"recall@{self.k}-micro" if of_tail else metric
        return row_values([hits], metric)[0] if hits.true_counts.any() else None


class Result(NamedTuple):
    metric: str
    old: float
    new: float
    #: New minus old.
    comparison: Comparison


def share_vocabulary(old: Method, new: Method) -> None:
    """Make each model merge and retire the labels that the other has merged and retired.

    A change of the vocabulary alone then makes neither model look worse.
    """
    deprecated = old.schema_.deprecated_labels | new.schema_.deprecated_labels
    for model in (old, new):
        model.columns_ = with_deprecated(model, deprecated)


def compare_models(
    models: Sequence[Method],
    data: Sequence[Dataset],
    requests: Sequence[Request],
    metrics: Sequence[str] = (),
) -> list[Result]:
    """Test the difference between two models in each metric.

    Each sequence holds the old model's item and then the new one's. Labels are joined by their ids,
    and both models are evaluated with the new one's tail and propensities.
    """
    old_ids, new_ids = (_ids(each) for each in data)
    columns = {key: at for at, key in enumerate(dict.fromkeys([*new_ids, *old_ids]))}
    card = Scorecard(models[1], data[1], requests[1], len(columns) - len(new_ids))
    usual = ["P@1", *(f"{name}@{card.k}" for name in ("nDCG", "F1", "PSP")), card.tail_recall]
    require_known(metrics, [*row_metrics(range(1, card.k + 1)), card.tail_recall])
    rankings = []
    for model, each, request in zip(models, data, requests, strict=True):
        moved = np.array([columns[key] for key in _ids(each)], np.int32)
        if request.labels == "tail":
            (own,) = np.nonzero(np.isin(moved, card.judge.labels)[: model.columns_.n_labels])
            scorable = np.isin(own, model.columns_.current(model.scorable()))
            request = request._replace(labels=own[scorable])
        found = suggested_ranking(model, Batch.of(each.test), request)
        labels, label_set = moved[found.labels], np.sort(moved[found.label_set])
        rankings.append(replace(found, labels=labels, label_set=label_set))
    results = _paired(card, rankings, metrics or usual)
    for metric in set(metrics or usual[:1]) - {result.metric for result in results}:
        raise TailwiseError(
            f"{metric} is undefined: no row has a label that it counts, or the new model did not "
            "keep the number of its training rows."
        )
    return results


def _paired(card: Scorecard, rankings: Sequence[Ranking], metrics: Sequence[str]) -> list[Result]:
    """Run a paired test for each metric that is defined, corrected for their number."""
    means, tests = {}, {}
    for metric in metrics:
        old, new = (card.row_values(ranking, metric) for ranking in rankings)
        if old is not None and new is not None:
            means[metric] = float(old.mean()), float(new.mean())
            tests[metric] = partial(paired_test, new, old)
    return [
        Result(metric, *means[metric], Comparison(found.within(largest_value(metric)), p))
        for metric, (found, p) in corrected(tests).items()
    ]


def is_worse(result: Result) -> bool:
    return result.comparison.above if lower_is_better(result.metric) else result.comparison.below


def label_differences(old: Method, new: Method) -> Iterator[str]:
    """Yield sentences on the labels that only one model can suggest, and on deprecated ones."""
    first, second = (
        {label_key(x.columns_.key(at)) for at in x.columns_.current(x.scorable()).tolist()}
        for x in (old, new)
    )
    gone = set(map(label_key, [*old.schema_.deprecated_labels, *new.schema_.deprecated_labels]))
    if count := len((first | second) & gone):
        yield f"Labels that one model has merged or retired, treated so in both: {count:,}."
    for which, only in (("old", first - second - gone), ("new", second - first - gone)):
        if only:
            yield f"Labels that only the {which} model can suggest: {len(only):,}."


def _ids(data: Dataset) -> list[str]:
    return list(map(label_key, label_keys(data.schema, data.test.Y.shape[1])))
