"""The graph of a run's jobs. The Snakemake rules turn each job's wildcards into paths."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tailwise.base.stages import Size
from tailwise.pipeline import Config, resources
from tailwise.pipeline.job import Needs


@dataclass(eq=False)
class Job:
    """A planned job: one Snakemake rule with one set of wildcards."""

    rule: str
    wildcards: dict[str, str]
    #: Its function, as `module:function` within `jobs/`, and then any code that it finds by name.
    code: Sequence[str]
    #: The arguments of its function besides the rule's inputs and outputs.
    settings: Config
    #: The jobs whose outputs it reads, and the user's files that it reads.
    upstream: Sequence[Job] = ()
    files: Sequence[str] = ()
    #: Its resources, given the size of the data.
    needs: Callable[[Size], Needs] = resources.holding_data
    #: If given, this replaces the settings and files in its digest, as some change no result.
    identity: Any = None
    runs_plugin: bool = False


@dataclass(frozen=True)
class Graph:
    """A view of a run's jobs. It gives its own `wildcards` to each job that is added through it."""

    wildcards: Mapping[str, str]
    #: Every job, by its wildcards and then its rule.
    jobs: dict[frozenset[tuple[str, str]], dict[str, Job]] = field(default_factory=dict)
    _names: dict[Any, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def within(self, **wildcards: object) -> Graph:
        """A view of the same jobs with further wildcards."""
        return replace(
            self, wildcards={**self.wildcards, **{x: str(wildcards[x]) for x in wildcards}}
        )

    def add(self, rule: str, code: Sequence[str], settings: Config, **more: Any) -> Job:
        """Add a job of this rule with this view's wildcards, or return the one that is there."""
        here = self.jobs.setdefault(frozenset(self.wildcards.items()), {})
        return here.setdefault(rule, Job(rule, dict(self.wildcards), code, settings, **more))

    def named(self, wildcard: str, wanted: str, identity: str) -> Graph:
        """A view with one more wildcard, whose value is `wanted` made safe for a file name.

        The same `identity` always gets the same value. Another identity that wants this value gets
        a numbered one.
        """
        names = self._names[wildcard, *self.wildcards.values()]
        if identity not in names:
            name = stem = re.sub(r"[^\w.=+-]+", "_", wanted, flags=re.ASCII)[:100].lstrip("._")
            for number in range(2, len(names) + 2):
                if name.lower() in map(str.lower, names.values()):
                    name = f"{stem}-{number}"
            names[identity] = name
        return self.within(**{wildcard: names[identity]})
