"""Evaluate rankings against the true labels. docs/metrics.md gives every formula."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import as_labels
from tailwise.errors import TailwiseError
from tailwise.metrics import checks
from tailwise.metrics.hits import hit_matrix
from tailwise.metrics.labelwise import f_scores, frequency_bins
from tailwise.metrics.rowwise import FORMULAS, RowHits, best_gains
from tailwise.metrics.uncertainty import Estimate, estimate_ratio
from tailwise.ranking import NO_LABEL, Ranking

ABOVE_100 = "above 100%: evidence against the propensities"


@dataclass(frozen=True)
class Evaluation:
    """Every metric by name, with the numbers of rows and labels that it was computed on."""

    metrics: dict[str, Estimate]
    #: The number of rows that the means are taken over.
    rows: int
    #: The number of rows that have no true label in the label set.
    empty_rows: int
    #: The size of the label set.
    labels: int


def evaluate(
    truth: Any,
    ranking: Ranking | Any,
    propensities: Any = None,
    ks: int | Iterable[int] = (1, 3, 5),
    *,
    labels: Any = None,
    label_counts: Any = None,
    beta: float = 1.0,
    drop_empty_rows: bool = False,
) -> dict[str, float | None]:
    """Return the metrics in percent, by names such as `P@1`. An undefined value is None.

    `truth` is a rows × labels matrix of 0 and 1. `ranking` is a Ranking or a matrix of scores. Both
    may be sparse, and neither is made dense. A label without a score counts as not suggested, so it
    is never a hit.

    `propensities` has a probability for each label, and adds the propensity-scored metrics.
    `label_counts` has each label's number of training rows, and adds results by frequency bucket.
    `beta` is the β of macro-Fβ.

    Only the ids in `labels` are evaluated; by default these are the labels that were ranked. If a
    Ranking holds other labels too, they are taken out and the places left empty are misses, so rank
    within `labels` where you can. A row with no true label among them scores 0, unless
    `drop_empty_rows` leaves it out.
    """
    details = evaluate_in_detail(
        truth,
        ranking,
        propensities,
        ks,
        labels=labels,
        label_counts=label_counts,
        beta=beta,
        drop_empty_rows=drop_empty_rows,
    )
    return {name: estimate.percent for name, estimate in details.metrics.items()}


def evaluate_in_detail(
    truth: Any,
    ranking: Ranking | Any,
    propensities: Any = None,
    ks: int | Iterable[int] = (1, 3, 5),
    *,
    labels: Any = None,
    label_counts: Any = None,
    beta: float = 1.0,
    drop_empty_rows: bool = False,
) -> Evaluation:
    """Like `evaluate`, but with a 95% interval for each value, or the reason why it is
    undefined."""
    truth, ks = as_labels(truth), checks.checked_ks(ks)
    if labels is not None:
        labels = checks.checked_labels(labels, truth.shape[1])
    if not isinstance(ranking, Ranking):
        if np.shape(ranking) != truth.shape:
            raise TailwiseError(
                f"The scores have shape {np.shape(ranking)}, but the truth has {truth.shape}."
            )
        from tailwise.ranking.top import rank_scores  # Imported late: it loads Numba.

        ranking = rank_scores(ranking, ks[-1], labels)
    labels = ranking.label_set if labels is None else labels
    judge = Judge(truth, labels, propensities, ks, drop_empty_rows=drop_empty_rows)
    metrics = judge.row_metrics(ranking) | judge.label_metrics(ranking, beta)
    if label_counts is not None:
        metrics |= judge.bin_metrics(ranking, label_counts, beta)
    return Evaluation(metrics, judge.rows, judge.empty_rows, len(judge.labels))


class _Suggestions(NamedTuple):
    """A ranking's first suggestions within the label set. An empty place holds `NO_LABEL`."""

    labels: np.ndarray
    hits: np.ndarray
    #: Each row's number of suggestions.
    suggested: np.ndarray
    #: The largest k at which the metrics are defined: the depth of a truncated ranking, else inf.
    max_k: float


class Judge:
    """Evaluates any number of rankings against the true labels within one label set.

    The arguments are those of `evaluate`.
    """

    def __init__(
        self,
        truth: Any,
        labels: Any,
        propensities: Any = None,
        ks: int | Iterable[int] = (1, 3, 5),
        *,
        drop_empty_rows: bool = False,
    ) -> None:
        truth = as_labels(truth)
        self._shape = n_rows, n_labels = truth.shape
        self.ks, self.labels = checks.checked_ks(ks), checks.checked_labels(labels, n_labels)
        self._depth = min(self.ks[-1], len(self.labels))
        self._weighted = propensities is not None
        self._gains = np.ones(n_labels)
        if self._weighted:
            self._gains /= checks.checked_propensities(propensities, n_labels)
        truth = _within(truth, self._member(self.labels))
        filled = np.flatnonzero(np.diff(truth.indptr))
        self._kept = filled if drop_empty_rows else slice(None)
        self._truth = truth[filled] if drop_empty_rows else truth
        self.rows, self.empty_rows = int(self._truth.shape[0]), n_rows - len(filled)
        self._positives = np.bincount(self._truth.indices, minlength=n_labels)
        self._perfect_by_subset: dict[bytes, RowHits] = {}

    @cached_property
    def perfect(self) -> RowHits:
        """The hits of a perfect ranker, which lists the true labels by ascending propensity."""
        return self._perfect_for(self._truth)

    def ceiling(self) -> dict[str, Estimate]:
        """Return the upper bound of each row-wise metric, which is a perfect ranker's value."""
        return dict(self._row_metrics(self.perfect, math.inf))

    def hits(self, ranking: Ranking, labels: np.ndarray | None = None) -> RowHits:
        """Return each row's hits. If `labels` is given, only those labels count as true."""
        return self._hits(self._top(ranking), labels)

    def recall_of(self, ranking: Ranking, labels: np.ndarray) -> Estimate:
        """Return the micro recall of the given `labels` at the largest k."""
        top, k = self._top(ranking), self.ks[-1]
        return self._estimate(*self._hits(top, labels).terms(f"recall@{k}-micro"), k, top.max_k)

    def row_metrics(self, ranking: Ranking) -> dict[str, Estimate]:
        """Return the metrics that are sums over rows, such as P@k."""
        top = self._top(ranking)
        metrics = dict(self._row_metrics(self._hits(top), top.max_k))
        for k in self.ks:
            short = np.sum(top.labels != NO_LABEL, axis=1) < min(k, len(self.labels))
            metrics[f"short-rankings@{k}"] = self._estimate(short, np.ones(self.rows), k, top.max_k)
        return metrics

    def label_metrics(self, ranking: Ranking, beta: float = 1.0) -> dict[str, Estimate]:
        """Return the metrics that are means over labels: macro-Fβ and coverage."""
        return dict(self._label_metrics(self._top(ranking), {"": self.labels}, beta))

    def bin_metrics(
        self, ranking: Ranking, label_counts: Any, beta: float = 1.0
    ) -> dict[str, Estimate]:
        """Return the metrics within each frequency bucket, by names like `PSP@5[count 2-4]`."""
        counts = checks.checked_counts(label_counts, self._shape[1])
        bins = {f"[{name}]": ids for name, ids in frequency_bins(counts, self.labels).items()}
        top, metrics = self._top(ranking), {}
        formulas = ("recall@{}-micro", "PSP@{}") if self._weighted else ("recall@{}-micro",)
        for suffix, ids in bins.items():
            hits = self._hits(top, ids)
            for formula, k in product(formulas, self.ks):
                name = formula.format(k)
                metrics[name + suffix] = self._estimate(*hits.terms(name), k, top.max_k)
        return metrics | dict(self._label_metrics(top, bins, beta))

    def _member(self, labels: np.ndarray) -> np.ndarray:
        member = np.zeros(self._shape[1], bool)
        member[labels] = True
        return member

    def _perfect_for(self, truth: sparse.csr_array) -> RowHits:
        best = best_gains(truth, self._gains, self._depth)
        return RowHits(best, best, np.diff(truth.indptr), np.diff(truth.indptr))

    def _hits(self, top: _Suggestions, labels: np.ndarray | None = None) -> RowHits:
        perfect, gains = self.perfect, self._gains
        if labels is not None:
            member, key = self._member(labels), labels.tobytes()
            if key not in self._perfect_by_subset:
                self._perfect_by_subset[key] = self._perfect_for(_within(self._truth, member))
            perfect, gains = self._perfect_by_subset[key], gains * member
        found = top.hits * gains[top.labels]
        return RowHits(found, perfect.best, perfect.true_counts, top.suggested)

    def _top(self, ranking: Ranking) -> _Suggestions:
        """Return the ranking's first suggestions within the label set, and which are hits."""
        if len(ranking.labels) != self._shape[0]:
            raise TailwiseError(
                f"The ranking has {len(ranking.labels)} rows, but the truth has {self._shape[0]}."
            )
        checks.check_in_range(ranking.label_set, self._shape[1], "The ranking")
        labels = ranking.suggested[self._kept]
        max_k = math.inf if labels.shape[1] >= len(ranking.label_set) else labels.shape[1]
        member = self._member(self.labels)
        unknown = None if ranking.unknown is None else ranking.unknown[self._kept]
        if not member[ranking.label_set].all():
            unknown = None
            inside = member[labels] & (labels != NO_LABEL)
            order = np.argsort(~inside, axis=1, kind="stable")[:, : self._depth]
            labels = np.take_along_axis(np.where(inside, labels, NO_LABEL), order, axis=1)
        labels = labels[:, : self.ks[-1]]
        filled = (labels != NO_LABEL) | (unknown is not None and unknown[:, : self.ks[-1]])
        suggested = filled.sum(axis=1, dtype=np.min_scalar_type(self.ks[-1]))
        return _Suggestions(labels, hit_matrix(self._truth, labels), suggested, max_k)

    def _row_metrics(self, hits: RowHits, max_k: float) -> Iterator[tuple[str, Estimate]]:
        largest_gain = float(self._gains[self.labels].max())
        for formula in FORMULAS:
            if formula.startswith("PS") and not self._weighted:
                continue
            bound = largest_gain if "unnormalised" in formula else 1.0
            per_rank = formula.startswith(("P@", "PSP@"))
            for k in self.ks:
                name = formula.replace("@k", f"@{k}")
                yield name, self._estimate(*hits.terms(name), k, max_k, bound, k if per_rank else 1)

    def _label_metrics(
        self, top: _Suggestions, groups: dict[str, np.ndarray], beta: float
    ) -> Iterator[tuple[str, Estimate]]:
        if not 0 < beta < math.inf:
            raise TailwiseError(f"beta must be a number above 0, not {beta}.")
        for k in self.ks:
            labels, n_labels = top.labels[:, :k], self._shape[1]
            found = np.bincount(labels[top.hits[:, :k]], minlength=n_labels)
            predicted = np.bincount(labels[labels != NO_LABEL], minlength=n_labels)
            scores = f_scores(found, predicted, self._positives, beta)
            for name, values in ((f"macro-F{beta:g}@{k}", scores), (f"coverage@{k}", found > 0)):
                for suffix, ids in groups.items():
                    estimate = self._estimate(values[ids], np.ones(len(ids)), k, top.max_k)
                    yield name + suffix, estimate

    def _estimate(
        self,
        gained: np.ndarray,
        possible: np.ndarray,
        k: int,
        max_k: float,
        bound: float = 1.0,
        parts: int = 1,
    ) -> Estimate:
        """Return `estimate_ratio` of the terms, or an undefined value with the reason."""
        if k > max_k:
            return Estimate(None, note=f"the ranking is only {max_k:g} deep")
        if self.rows == 0 or not possible.any():
            return Estimate(None, note="no test row has one of these labels")
        estimate = estimate_ratio(gained, possible, bound, parts)
        above = (estimate.percent or 0) > 100 + 1e-9
        return estimate._replace(note=ABOVE_100) if above else estimate


def _within(truth: sparse.csr_array, member: np.ndarray) -> sparse.csr_array:
    """Return the truth without the labels that are not members. The columns keep their ids."""
    kept = member[truth.indices]
    starts = np.concatenate([[0], np.cumsum(kept)])[truth.indptr]
    return sparse.csr_array((truth.data[kept], truth.indices[kept], starts), truth.shape)
