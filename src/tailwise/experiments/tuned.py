"""Methods with settings chosen on validation rows, shown beside the untuned ones."""

from __future__ import annotations

from dataclasses import replace

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.report.entrants import Role


def trials(setup: Setup) -> list[Trial]:
    return [
        replace(
            trial,
            role=Role.METHOD if trial.method in setup.defaults["tuned"] else Role.OWN,
            chooses=True,
        )
        for trial in setup.variants({"tuned": setup.config["tuned"]}, Role.METHOD)
    ]


EXPERIMENT = Experiment("tuned", trials)
