"""The comparison that every run makes: each method with its settings, and the user's variants."""

from __future__ import annotations

from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.report.entrants import Role


def methods(setup: Setup) -> list[Trial]:
    own = {*setup.config["plugins"], *setup.config["predictions"]}
    return [Trial(name, role=Role.OWN if name in own else Role.METHOD) for name in setup.methods]


def variants(setup: Setup) -> list[Trial]:
    if "default" in setup.config["variants"]:
        raise TailwiseError("A variant cannot be named 'default': use `settings` for that.")
    return setup.variants(setup.config["variants"], Role.OWN)


METHODS = Experiment("methods", methods, always=True)
VARIANTS = Experiment("variants", variants, always=True)
