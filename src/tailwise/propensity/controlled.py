"""The bias-controlled experiment: train on self-selected ratings, and test on random ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from tailwise.data.dataset import Rows, as_labels
from tailwise.data.holdout import sample
from tailwise.data.ratings import LIKED, Ratings
from tailwise.metrics.hits import hit_matrix
from tailwise.propensity.learning import PEJL, PEJL_VARIANTS, UnbiasedLogistic
from tailwise.propensity.models import CONTROLLED_MODELS, JPV, SMALLEST, Direct, fit_controlled


@dataclass(frozen=True)
class Protocol:
    """The choices of protocol that the poster leaves open, and that affect the results."""

    fit_target: str = "inverse"
    #: Estimate propensities from the test users too. This leaks on purpose, to show the effect.
    leak_test_users: bool = False
    #: Leave out test users who liked none of their random items.
    drop_empty_users: bool = False
    #: Settings of `UnbiasedLogistic` and `PEJL`.
    learner: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Repeat:
    """One random division of the ratings. Items are both the features and the labels."""

    train: Rows
    #: Labels are the liked ones among a user's random items.
    validation: Rows
    test: Rows
    #: The random items of the test users, liked or not.
    asked: sparse.csr_array
    controlled_propensity: float
    #: In a simulation: all that the test users like, and the training labels' propensities.
    relevant: sparse.csr_array | None
    propensities: np.ndarray | None


class Outcome(NamedTuple):
    """The results of one propensity model with one way of correcting for missing labels."""

    model: str
    #: `unbiased-loss`, or `plug-in` for the uncorrected model's probabilities over p.
    correction: str
    metrics: dict[str, float]
    propensities: np.ndarray | None = None
    parameters: Mapping[str, float] = {}


def divide(ratings: Ratings, seed: int) -> Repeat:
    """Split each user's liked items into features and labels, and the users into three sets.

    The users without random ratings are the training rows if they are at least half of all users;
    otherwise all users are. The users with random ratings are halved into validation and test.
    """
    liked = as_labels(ratings.chosen >= LIKED)
    features, labels = _halves(liked, np.random.default_rng([seed, 1]))
    from tailwise.data.weighting import unit_rows  # It loads Numba, which is slow.

    X, controlled = unit_rows(features), ratings.controlled_users
    users = np.arange(liked.shape[0])
    training = np.setdiff1d(users, controlled) if 2 * len(controlled) <= len(users) else users
    test = controlled[sample(len(controlled), 0.5, seed)]
    validation = np.setdiff1d(controlled, test)
    random = Rows(X, as_labels(ratings.random >= LIKED))
    known = ratings.propensities
    return Repeat(
        Rows(X, labels).take(training),
        random.take(validation),
        random.take(test),
        ratings.random[test],
        ratings.controlled_propensity,
        None if ratings.relevant is None else as_labels(ratings.relevant[test]),
        # Using half of the likes as features hides labels too.
        None if known is None else np.clip(known * labels.nnz / liked.nnz, SMALLEST, 1),
    )


def measure(repeat: Repeat, users: Rows) -> np.ndarray:
    """Return the direct estimates of the propensities from the random ratings of these `users`."""
    return Direct().fit(repeat.train.Y, users.Y, repeat.controlled_propensity).propensities_


def compare_models(repeat: Repeat, protocol: Protocol, seed: int) -> Iterator[Outcome]:
    """Train a classifier under each propensity model, and evaluate it on the test users.

    Each classifier chooses its penalty on held-out training rows. The validation users would give a
    biased choice, because the direct estimates are made from their labels.
    """
    X, Y = repeat.train.X, repeat.train.Y
    controlled = repeat.validation.Y
    if protocol.leak_test_users:
        controlled = sparse.vstack([controlled, repeat.test.Y])
    models: dict[str, Any] = {"jpv": JPV().fit(Y)}
    for name in CONTROLLED_MODELS:
        models[name] = fit_controlled(
            name, Y, controlled, repeat.controlled_propensity, protocol.fit_target
        )
    vectors = {"none": np.ones(Y.shape[1])}
    vectors |= {name: model.propensities_ for name, model in models.items()}
    if repeat.propensities is not None:
        vectors["true"] = repeat.propensities
    settings = {"batch": 500 if len(repeat.train) > 2000 else 32, **protocol.learner}

    def judged(scores: np.ndarray) -> dict[str, float]:
        return judge(repeat, scores, protocol.drop_empty_users)

    for name, propensities in vectors.items():
        learner = UnbiasedLogistic(**settings, random_state=seed).fit(X, Y, propensities)
        scores = learner.decision_function(repeat.test.X)
        parameters = {**(models[name].parameters_ if name in models else {})}
        parameters["penalty"] = learner.penalty_
        yield Outcome(name, "unbiased-loss", judged(scores), propensities, parameters)
        if name == "none":
            observed = expit(scores)
        else:
            yield Outcome(name, "plug-in", judged(observed / propensities.astype(np.float32)))
    for variant in PEJL_VARIANTS:
        joint = PEJL(variant, **settings, random_state=seed).fit(X, Y)
        metrics = judged(joint.decision_function(repeat.test.X))
        yield Outcome(
            f"pejl-{variant}", "unbiased-loss", metrics, joint.propensities_, joint.parameters_
        )
    popularity = np.broadcast_to(repeat.train.label_counts.astype(np.float32), repeat.test.Y.shape)
    yield Outcome("popularity", "unbiased-loss", judged(popularity))


def judge(repeat: Repeat, scores: np.ndarray, drop_empty_users: bool = False) -> dict[str, float]:
    """Return precisions in percent, given the test users' scores of all items (users × items).

    `controlled-P@k` is the poster's estimate: hits / (k · users · controlled propensity).
    `rated-P@1` ranks only a user's random items. Simulated ratings also have a `true-P@1`.
    """
    truth, asked = repeat.test.Y, repeat.asked
    users = np.diff(truth.indptr) > 0 if drop_empty_users else slice(None)
    from tailwise.ranking.top import rank_scores  # It loads Numba, which is slow.

    top = rank_scores(scores, 5).suggested
    hits = hit_matrix(truth, top)[users]
    shares = {
        f"controlled-P@{k}": hits[:, :k].sum(axis=1).mean() / k / repeat.controlled_propensity
        for k in (1, 5)
    }
    rated = sparse.csr_array((scores[asked.nonzero()], asked.indices, asked.indptr), asked.shape)
    shares["rated-P@1"] = hit_matrix(truth, rank_scores(rated, 1).suggested)[users].mean()
    if repeat.relevant is not None:
        shares["true-P@1"] = hit_matrix(repeat.relevant, top[:, :1])[users].mean()
    return {name: 100 * float(share) for name, share in shares.items()}


def _halves(
    liked: sparse.csr_array, rng: np.random.Generator
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Split each row at random into two halves. The second gets the extra item of an odd row."""
    users, items = liked.nonzero()
    items = items[np.lexsort((rng.random(len(users)), users))]
    second = (np.arange(len(users)) - liked.indptr[users]) % 2 == 0

    def half(kept: np.ndarray) -> sparse.csr_array:
        cells = users[kept], items[kept]
        return as_labels(sparse.csr_array((np.ones(kept.sum()), cells), liked.shape))

    return half(~second), half(second)
