"""An `Entrant` is a method in one variant and role, which makes one row of a table."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Role(StrEnum):
    """Why a result was measured, which decides where it is shown."""

    #: A built-in method, as it is meant to be used.
    METHOD = "method"
    #: A plugin, a file of predictions or a variant that the user brought.
    OWN = "own"
    #: A method or plugin with the settings that a search on equal terms chose.
    EQUAL_TERMS = "equal-terms"
    #: A method with a part taken away.
    ABLATION = "ablation"
    #: A method at one value of a swept setting.
    SWEEP = "sweep"
    #: A method's probabilities, ranked again by a prediction rule.
    RULE = "rule"
    #: A method on other labels or under other propensities, or an experiment's own model.
    PROBE = "probe"
    #: What a perfect ranker gets.
    CEILING = "ceiling"


class Entrant(NamedTuple):
    method: str
    variant: str = "default"
    role: Role = Role.METHOD

    @property
    def competes(self) -> bool:
        """Whether this is a method in its own right, as published or as the user gave it."""
        return self.role in (Role.METHOD, Role.OWN)


PERFECT = Entrant("perfect", role=Role.CEILING)
