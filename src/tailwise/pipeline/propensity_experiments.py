"""The jobs of the propensity experiments. Each writes lines of the run's tidy tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tailwise._files import PathLike, read_json
from tailwise.data import catalogue
from tailwise.data.dataset import Dataset, Rows
from tailwise.data.ratings import Ratings, read_coat, read_yahoo, simulate_ratings
from tailwise.data.weighting import Weighting
from tailwise.metrics import Judge
from tailwise.pipeline.propensities import model_name
from tailwise.pipeline.propensity_rows import (
    Line,
    curve,
    quantities,
    write_metrics,
    write_propensities,
)
from tailwise.propensity import controlled, missing
from tailwise.propensity.learning import too_large
from tailwise.propensity.models import fit_error, jpv, smoothed_priors
from tailwise.ranking import load_rankings

#: The usual constants (the default, Wikipedia's, Amazon's), and then A and B moved alone.
_JPV_CONSTANTS = ((0.55, 1.5), (0.5, 0.4), (0.6, 2.6), (0.3, 1.5), (0.9, 1.5), (0.55, 20))
_ROW_FACTORS = (10, 100)


def load_ratings(dataset: str, files: catalogue.Files, simulated: Mapping[str, int]) -> Ratings:
    """Coat or Yahoo! R3 from their fetched `files`, or else the simulated set."""
    if dataset not in catalogue.CATALOGUE:
        return simulate_ratings(**simulated)
    read = read_coat if dataset == "coat" else read_yahoo
    return read(*catalogue.paths(dataset, "default", files))


def run_controlled(
    dataset: str,
    record: PathLike,
    repeats: Sequence[int],
    settings: Mapping[str, Any],
    metrics: PathLike,
    table: PathLike,
) -> None:
    """Some repeats of the bias-controlled experiment. `record` lists the fetched `files`."""
    ratings = load_ratings(dataset, read_json(record)["files"], settings.get("simulated", {}))
    keys = settings.keys() - {"repeats", "simulated"}
    protocol = controlled.Protocol(**{key: settings[key] for key in keys})
    measured: list[Line] = []
    described: list[Line] = []
    for seed in repeats:
        repeat = controlled.divide(ratings, seed)
        outcomes = list(controlled.compare_models(repeat, protocol, seed))
        for each in outcomes:
            key = {"method": each.model, "variant": each.correction, "seed": seed}
            measured += [{**key, "metric": name, "percent": x} for name, x in each.metrics.items()]
        described += _fit_lines(repeat, outcomes, seed)
        if seed == 0:
            described += _picture_lines(repeat, outcomes, protocol)
    write_metrics(metrics, measured, dataset=dataset, split="controlled", propensity="controlled")
    write_propensities(table, described, dataset=dataset, experiment="controlled")


def _fit_lines(
    repeat: controlled.Repeat, outcomes: Sequence[controlled.Outcome], seed: int
) -> Iterator[Line]:
    references = {
        "error-validation": controlled.measure(repeat, repeat.validation),
        "error-test": controlled.measure(repeat, repeat.test),
    }
    if repeat.propensities is not None:
        references["error-true"] = repeat.propensities
    for each in outcomes:
        if each.propensities is not None:
            values = {name: fit_error(each.propensities, p) for name, p in references.items()}
            if repeat.propensities is not None:
                values["log-error-true"] = fit_error(each.propensities, repeat.propensities, "log")
            # Richards's parameters are not identified, so another machine would find others.
            whole = seed == 0 and each.model != "richards"
            kept = each.parameters if whole else {"penalty": each.parameters["penalty"]}
            yield from quantities({**values, **kept}, model=each.model, seed=seed)


def _picture_lines(
    repeat: controlled.Repeat, outcomes: Sequence[controlled.Outcome], protocol: controlled.Protocol
) -> Iterator[Line]:
    """The first repeat's sizes, its curves, and every label's direct estimate."""
    counts = repeat.train.label_counts
    facts = {
        "rows": len(repeat.train),
        "test-users": len(repeat.test),
        "controlled-propensity": repeat.controlled_propensity,
        "leak-test-users": int(protocol.leak_test_users),
        "drop-empty-users": int(protocol.drop_empty_users),
    }
    yield from quantities(facts, seed=0)
    for each in outcomes:
        if each.propensities is None or each.model in ("none", "true"):
            continue
        if each.model != "direct":
            yield from curve(counts, each.propensities, model=each.model, seed=0)
            continue
        for count, value in sorted(set(zip(counts, each.propensities, strict=True))):
            yield {
                "model": "direct",
                "seed": 0,
                "quantity": "propensity",
                "count": count,
                "value": value,
            }


def run_missing_labels(
    data: PathLike,
    dataset: str,
    repeats: Sequence[int],
    settings: Mapping[str, Any],
    metrics: PathLike,
    table: PathLike,
) -> None:
    """Some repeats of the experiment with simulated missing labels."""
    prepared = Dataset.load(data)
    weighting = Weighting.fit("tfidf" if prepared.schema.text else "unit", prepared.train.X)
    train, test = (Rows(weighting.apply(x.X), x.Y) for x in (prepared.train, prepared.test))
    measured: list[Line] = []
    described: list[Line] = []
    if reason := too_large(train.X.shape[1], train.Y.shape[1]):
        measured.append({"seed": repeats[0], "metric": "not-run", "note": reason})
        repeats = []
    for seed in repeats:
        for each in missing.train_and_evaluate(train, test, seed, settings.get("learner", {})):
            key = {"variant": each.removal, "method": each.trained, "propensity": each.evaluated}
            measured.append({**key, "seed": seed, "metric": each.metric, "percent": each.percent})
    if 0 in repeats:
        for name, propensities in missing.removal_models(train).items():
            described += curve(train.label_counts, propensities, model=name)
    write_metrics(metrics, measured, dataset=dataset, split="missing-labels")
    write_propensities(table, described, dataset=dataset, experiment="missing-labels")


def sweep_propensities(
    data: PathLike,
    dataset: str,
    methods: Sequence[str],
    sources: Sequence[PathLike],
    seed: int,
    metrics: PathLike,
    table: PathLike,
) -> None:
    """PSP@k of each method's ranking of all labels, under other constants, sizes and models."""
    prepared = Dataset.load(data)
    counts = prepared.train.label_counts
    found = {name: load_rankings(path)[0] for name, path in zip(methods, sources, strict=True)}
    rankings = {name: found[name]["all"] for name in sorted(found) if "all" in found[name]}
    measured: list[Line] = []
    described: list[Line] = []
    for name, propensities in _alternatives(counts, len(prepared.train)).items():
        described += quantities({"mean-propensity": float(propensities.mean())}, model=name)
        for method, ranking in rankings.items():
            hits = Judge(prepared.test.Y, ranking.label_set, propensities, (1, 5)).hits(ranking)
            for metric in ("PSP@1", "PSP@5", "PSP@1-unnormalised", "PSP@5-unnormalised"):
                gained, possible = (float(each.sum()) for each in hits.terms(metric))
                line = {"method": method, "propensity": name, "metric": metric}
                if possible:
                    measured.append({**line, "percent": 100 * gained / possible})
    shared = {"dataset": dataset, "seed": seed}
    write_metrics(metrics, measured, split="default", variant="propensity-sweep", **shared)
    write_propensities(table, described, experiment="propensity-sweep", **shared)


def _alternatives(counts: np.ndarray, n_rows: int) -> dict[str, np.ndarray]:
    """The propensities of the sweep, by name."""
    vectors = {
        model_name("jpv", {"a": a, "b": b}): jpv(counts, n_rows, a, b) for a, b in _JPV_CONSTANTS
    }
    a, b = _JPV_CONSTANTS[0]
    for factor in _ROW_FACTORS:  # The same label frequencies, in more rows.
        name = model_name("jpv", {"a": a, "b": b, "rows-times": factor})
        vectors[name] = jpv(counts * factor, n_rows * factor, a, b)
    priors = smoothed_priors(counts, n_rows)
    for gamma in (0.5, 1):
        vectors[model_name("power-law", {"gamma": gamma})] = (priors / priors.max()) ** gamma
    return vectors | {"none": np.ones(len(counts))}
