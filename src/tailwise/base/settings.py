"""Declare a method's settings with their valid values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from tailwise.errors import TailwiseError

#: The bound on settings that count repeats of work, such as trees or epochs.
MOST_REPEATS = 100_000


@dataclass(frozen=True)
class Constraint:
    """The values that a setting accepts. `setting` explains the fields."""

    kind: type
    at_least: float | None
    above: float | None
    at_most: float | None
    choices: Sequence[Any]
    optional: bool
    searchable: bool
    blank: bool

    def allows(self, value: Any) -> bool:
        if value is None:
            return self.optional
        if self.choices:
            return isinstance(value, str) and value in self.choices
        if self.kind is str:
            return isinstance(value, str) and (self.blank or bool(value.strip()))
        if self.kind is bool or isinstance(value, bool | np.bool_):
            return self.kind is bool and isinstance(value, bool | np.bool_)
        number: Any = value
        return (
            isinstance(value, Integral if self.kind is int else Real)
            and abs(number) < 1e300  # Neither infinite nor NaN.
            and (self.at_least is None or number >= self.at_least)
            and (self.above is None or number > self.above)
            and (self.at_most is None or number <= self.at_most)
        )

    def __str__(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.blank:
            return "a text"
        nouns = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
        bounds = {"of at least": self.at_least, "above": self.above, "at most": self.at_most}
        limits = " and ".join(f"{word} {at}" for word, at in bounds.items() if at is not None)
        return f"{nouns[self.kind]} {limits}".strip()


def setting(
    default: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    choices: Sequence[str] = (),
    kind: type | None = None,
    optional: bool = False,
    searchable: bool = True,
    blank: bool = False,
) -> Any:
    """Declare a constructor argument of a method, with its default and its valid values.

    `kind` is the value's type, and by default that of `default`. None is valid if `optional` is set
    or if it is the default, and an empty string only if `blank` is set.

    A `searchable` setting also takes a list of values, or a tuple as its default. The method then
    chooses one of them on a validation part of the training rows.
    """
    kind = kind or type(default[0] if is_grid(default) else default)
    optional = optional or default is None
    constraint = Constraint(kind, at_least, above, at_most, choices, optional, searchable, blank)
    return field(default=default, metadata={"constraint": constraint})


def is_grid(value: Any) -> bool:
    """Whether a setting is given as a list of values to choose from."""
    return isinstance(value, list | tuple)


def constraints(method: Any) -> dict[str, Constraint]:
    """Return the constraint of each of a method's settings, by name."""
    return {each.name: each.metadata["constraint"] for each in fields(method)}


def check_settings(method: Any) -> None:
    for key, allowed in constraints(method).items():
        value = getattr(method, key)
        for each in value if allowed.searchable and is_grid(value) and value else [value]:
            if not allowed.allows(each):
                raise TailwiseError(f"{method.name}: {key} must be {allowed}, not {each!r}.")
