"""Which results each table or figure needs. The workflow plans its jobs from this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from tailwise.report.entrants import Role

#: What stands for the experiment of a data set's audit and of its propensities.
AUDIT = "audit"
#: What stands for the experiment of a trial that a data set lacks the text for.
LEFT_OUT = "left-out"


class Result(NamedTuple):
    """What a run will measure: one trial of a method, or else an experiment's tasks."""

    dataset: str
    experiment: str
    method: str = ""
    variant: str = ""
    role: Role | None = None
    split: str = "default"
    label_sets: Sequence[str] = ()
    parameter: str = ""
    #: If it is not the data set's own.
    tail_fraction: float | None = None
    precision_only: bool = False


class Outline(NamedTuple):
    """The results that a run will have, going by its config alone."""

    config: Mapping[str, Any]
    results: Sequence[Result]


Needs = Callable[[Result], bool]


class Target(NamedTuple):
    """A table or figure. A run makes it if any result matches the first of its `needs`."""

    name: str
    needs: tuple[Needs, ...]
    is_figure: bool

    @property
    def files(self) -> list[str]:
        """Its paths in a run's folder."""
        if self.is_figure:
            return [f"figures/{self.name}.{form}" for form in ("pdf", "png")]
        return [f"tables/{self.name}.{form}" for form in ("csv", "md", "tex")]


def table(name: str, *needs: Needs) -> Target:
    return Target(name, needs, is_figure=False)


def figure(name: str, *needs: Needs) -> Target:
    return Target(name, needs, is_figure=True)


def of(experiment: str, methods: Collection[str] = (), **fields: object) -> Needs:
    """The results of an experiment: all, or those of some methods or with some fields' values."""
    return lambda x: (
        x.experiment == experiment
        and (not methods or x.method in methods)
        and all(getattr(x, name) == value for name, value in fields.items())
    )


def competing(result: Result) -> bool:
    """The methods in their own right, as published or as the user gave them."""
    return result.split == "default" and result.role in (Role.METHOD, Role.OWN)


def on_all_labels(result: Result) -> bool:
    return competing(result) and "all" in result.label_sets


def own(result: Result) -> bool:
    return competing(result) and result.role is Role.OWN


def on_equal_terms(result: Result) -> bool:
    return result.split == "default" and result.role is Role.EQUAL_TERMS


def ranks_on_equal_terms(labels: str) -> Needs:
    return lambda result: on_equal_terms(result) and labels in result.label_sets
