"""Simulate missing labels: remove labels with known propensities, and measure the effect."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, as_labels
from tailwise.data.holdout import sample
from tailwise.metrics.checks import checked_propensities
from tailwise.metrics.hits import hit_matrix
from tailwise.propensity.learning import UnbiasedLogistic
from tailwise.propensity.models import JPV, richards, smoothed_priors

KS = (1, 5)

#: Multi-label data need larger weights than ratings do, and larger steps reach them sooner.
_LEARNER = {"step": 0.1}


class Measurement(NamedTuple):
    """One metric of one case. The fields are columns of metrics.csv."""

    #: The model that removed labels, or the control `complete` or `fewer-rows`.
    variant: str
    #: The model assumed in training.
    method: str
    #: The model assumed in evaluation, or "" for an evaluation on the complete labels.
    propensity: str
    metric: str
    percent: float


class Harm(NamedTuple):
    """Each test row's loss in points, where the `cause` is `rare` labels or `missing` ones."""

    cause: str
    values: np.ndarray


def by_row(gained: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Linearise `gained.sum() / possible.sum()` by the delta method.

    Returns a percentage for each row. Their mean is that ratio, and has its sampling variance.
    """
    ratio = gained.sum() / possible.sum()
    return np.asarray(100 * (ratio + (gained - ratio * possible) / possible.mean()))


def remove_labels(Y: Any, propensities: Any, seed: Any = 0) -> sparse.csr_array:
    """Keep each positive of label j in `Y` (rows × labels) with the chance `propensities[j]`."""
    kept = as_labels(Y).copy()
    chances = checked_propensities(propensities, kept.shape[1])[kept.indices]
    kept.data *= np.random.default_rng(seed).random(kept.nnz) < chances
    kept.eliminate_zeros()
    return kept


def removal_models(train: Rows) -> dict[str, np.ndarray]:
    """Return four propensity vectors of different shapes that keep the same share of positives.

    The share is the one that JPV keeps.
    """
    from scipy.optimize import brentq

    counts, jpv = train.label_counts, JPV().fit(train.Y).propensities_
    share = np.average(jpv, weights=counts)
    priors = smoothed_priors(counts, len(train))
    relative = priors / priors.max()

    def matched(curve: Callable[[float], np.ndarray], low: float, high: float) -> np.ndarray:
        """Return the curve at the parameter between `low` and `high` that keeps that share."""

        def excess(parameter: float) -> float:
            return float(np.average(curve(parameter), weights=counts) - share)

        if excess(low) * excess(high) > 0:  # All labels are about equally frequent.
            return np.full(len(counts), share)
        return curve(brentq(excess, low, high))

    return {
        "constant": np.full(len(counts), share),
        "jpv": jpv,
        "power-law": matched(lambda gamma: relative**gamma, 0, 5),
        "richards": matched(lambda g: richards(relative, 0.1, 1, 1, 50, g, 1), 0, 1e6),
    }


def train_and_evaluate(
    train: Rows, test: Rows, seed: int, learner: Mapping[str, Any] = {}
) -> Iterator[Measurement | Harm]:
    """Run one repeat: remove labels under each model, then train and evaluate under each model.

    Two controls remove no label. `complete` trains on all rows. `fewer-rows` trains on as few
    positives as a removal leaves, so that its labels are equally rare but not missing.
    """
    models = removal_models(train)
    groups = _frequency_thirds(train.label_counts)

    def ranked(rows: Rows, propensities: np.ndarray | None) -> np.ndarray:
        model = UnbiasedLogistic(**{**_LEARNER, **learner}, random_state=seed)
        return model.fit(rows.X, rows.Y, propensities).top_k(test.X, max(KS)).labels

    def true_metrics(removal: str, trained: str, top: np.ndarray) -> Iterator[Measurement]:
        hits = hit_matrix(test.Y, top)
        for k in KS:
            yield Measurement(removal, trained, "", f"true-P@{k}", _precision(hits, k))
        for group, labels in groups.items():
            if positives := test.label_counts[labels].sum():
                recall = 100 * np.isin(top[hits], labels).sum() / positives
                yield Measurement(removal, trained, "", f"true-recall@5[{group}]", recall)

    complete = ranked(train, None)
    yield from true_metrics("complete", "none", complete)
    yield from _estimator_errors(test.Y, complete, models, seed)
    yield from _harm_of_rarity(test.Y, complete, groups)
    fewer = sample(len(train), models["constant"][0], seed)
    yield from true_metrics("fewer-rows", "none", ranked(train.take(fewer), None))

    assumed = {"none": np.ones(train.Y.shape[1]), **models}
    for number, (removal, propensities) in enumerate(models.items()):
        rng = np.random.default_rng([seed, 1, number])
        thinned = Rows(train.X, remove_labels(train.Y, propensities, rng))
        observed = remove_labels(test.Y, propensities, rng)
        for trained in assumed:
            top = ranked(thinned, assumed[trained])
            yield from true_metrics(removal, trained, top)
            if (removal, trained) == ("constant", "none"):
                before, after = (hit_matrix(test.Y, x).sum(axis=1) for x in (complete, top))
                yield Harm("missing", 100 * (before - after) / max(KS))
            hits = hit_matrix(observed, top)
            for evaluated, vector in assumed.items():
                estimate = _precision(hits / vector[top], 1)
                yield Measurement(removal, trained, evaluated, "PSP@1-unnormalised", estimate)


def estimates_over_removals(
    truth: sparse.csr_array,
    top: np.ndarray,
    propensities: np.ndarray,
    assumed: Mapping[str, np.ndarray],
    removals: int,
    seed: Any,
) -> dict[tuple[str, int], np.ndarray]:
    """Unnormalised PSP@k of fixed predictions after each removal, by assumed model and k.

    `truth` is rows × labels, and `top` holds the predicted labels as rows × depth.
    """
    rng = np.random.default_rng(seed)
    weights = {name: 1 / vector[top] for name, vector in assumed.items()}
    estimates = {(name, k): np.empty(removals) for name in assumed for k in KS}
    for removal in range(removals):
        hits = hit_matrix(remove_labels(truth, propensities, rng), top)
        for (name, k), values in estimates.items():
            values[removal] = _precision(hits * weights[name], k)
    return estimates


def _estimator_errors(
    truth: sparse.csr_array, top: np.ndarray, models: dict[str, np.ndarray], seed: int
) -> Iterator[Measurement]:
    """The bias and spread of PSP@k as an estimate of P@k, over 100 removals of test labels."""
    assumed = {"none": np.ones(truth.shape[1]), **models}
    hits = hit_matrix(truth, top)
    for number, (removal, propensities) in enumerate(models.items()):
        found = estimates_over_removals(truth, top, propensities, assumed, 100, [seed, 2, number])
        for (evaluated, k), values in found.items():
            errors = {"bias": values.mean() - _precision(hits, k), "sd": values.std(ddof=1)}
            for name, value in errors.items():
                metric = f"PSP@{k}-unnormalised-{name}"
                yield Measurement(removal, "complete", evaluated, metric, float(value))


def _harm_of_rarity(
    truth: sparse.csr_array, top: np.ndarray, groups: dict[str, np.ndarray]
) -> Iterator[Harm]:
    """Yield the recall of the commonest labels minus that of the rarest, if both occur."""
    hits = hit_matrix(truth, top)
    terms = [
        ((hits & np.isin(top, labels)).sum(axis=1), np.diff(truth[:, labels].indptr))
        for labels in groups.values()
    ]
    if all(positives.any() for _, positives in terms):
        rarest, commonest = (by_row(*each) for each in terms)
        yield Harm("rare", commonest - rarest)


def _frequency_thirds(counts: np.ndarray) -> dict[str, np.ndarray]:
    seen = np.flatnonzero(counts)
    rarest, _, commonest = np.array_split(seen[np.argsort(counts[seen], kind="stable")], 3)
    return {"rarest third": rarest, "commonest third": commonest}


def _precision(gains: np.ndarray, k: int) -> float:
    """The mean of the first k columns of `gains` (rows × depth), in percent."""
    return float(100 * gains[:, :k].sum() / (k * len(gains)))
