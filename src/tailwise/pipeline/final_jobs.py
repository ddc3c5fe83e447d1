"""Plan the jobs that choose a data set's best method on validation rows, and fit it on all rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tailwise.base.calibration.fitting import FOLDS
from tailwise.base.estimator import Estimator
from tailwise.base.fitting import trial_cost
from tailwise.base.registry import method_names
from tailwise.base.stages import Cost, Size
from tailwise.experiments.contract import Trial
from tailwise.pipeline.data_jobs import Split
from tailwise.pipeline.fit_jobs import FitPlanner
from tailwise.pipeline.fits import Fit, fit_of
from tailwise.pipeline.graph import Job
from tailwise.pipeline.job import Needs
from tailwise.pipeline.outline import DataOutline
from tailwise.report.entrants import Role


def plan_final(outline: DataOutline, split: Split) -> Job | None:
    """Plan a validation job for each candidate, and return the job that fits the best one.

    Returns None if no method of the study can be the final model.
    """
    spec, terms = outline.spec, outline.spec.setup.config["final"]
    candidates, methods, validations, shared = [], [], [], []
    for trial, fit, method in _candidates(outline):
        planner = FitPlanner(split, trial.method)
        vectors = planner.vectors(fit)
        source = {"method": trial.method, "settings": fit.settings}
        name = f"{trial.variant}-{terms['labels']}"
        validation = (
            split.graph.within(method=trial.method)
            .named("candidate", name, name)
            .add(
                "validate_candidate",
                ["final:validate_candidate", type(method).__module__],
                source | {"labels": terms["labels"], "depth": spec.setup.config["depth"]},
                upstream=[split.data, split.tail, *vectors, *planner.search(trial, fit)],
                needs=partial(_needs, split, [method], 1),
            )
        )
        candidates.append({"method": trial.method, "variant": trial.variant})
        methods.append(method)
        validations.append(validation)
        shared += vectors
    if not candidates:
        return None
    settings = {key: terms[key] for key in ("labels", "metric", "calibrate")} | {
        "dataset": f"{spec.title} (synthetic)" if spec.synthetic else spec.title,
        "candidates": candidates,
        "unsaved": [name for name in spec.setup.methods if name not in method_names()],
        "beta": spec.setup.config["beta"],
        "tail_size": {"tail_fraction": spec.tail_fraction, "tail_at_most": spec.tail_at_most},
    }
    return split.whole.add(
        "fit_final",
        ["final:fit_final", *sorted({type(method).__module__ for method in methods})],
        settings,
        upstream=[split.data, split.tail, split.propensities, *shared, *validations],
        needs=partial(_needs, split, methods, 2 + FOLDS * terms["calibrate"]),
    )


def _candidates(outline: DataOutline) -> Iterator[tuple[Trial, Fit, Estimator]]:
    """The built-in methods that rank `final.labels`, with the user's variants of them.

    A method that the study tunes on equal terms is tuned for those labels here.
    """
    spec, terms = outline.spec, outline.spec.setup.config["final"]
    labels, allowed = terms["labels"], spec.setup.among(terms["methods"] or spec.setup.methods)
    trials = [x for x in outline.trials if x.split == "default" and x.method in allowed]
    tuned = {
        x.method: replace(x, label_sets=(labels,)) for x in trials if x.role is Role.EQUAL_TERMS
    }
    for trial in trials:
        if trial.role in (Role.METHOD, Role.OWN) and labels in trial.label_sets:
            trial = tuned.get(trial.method, trial) if trial.variant == "default" else trial
            fit = fit_of(trial, spec.setup.seeds[0], spec)
            if isinstance(fit.estimator, Estimator):
                yield trial, fit, fit.estimator


def _needs(split: Split, methods: list[Estimator], n_fits: int, size: Size) -> Needs:
    """Resources for `n_fits` fits of the costliest method, since the winner is not known yet."""
    costs = [trial_cost(method.with_best_params(), size) for method in methods]
    seconds, megabytes = max(x.seconds for x in costs), max(x.megabytes for x in costs)
    needs = split.shard_needs(size, Cost(n_fits * seconds, megabytes), 1)
    return replace(needs, estimated=len(methods) == 1)
