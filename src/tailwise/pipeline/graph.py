"""The jobs that a run consists of. The rules turn each one's wildcards into paths."""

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
    rule: str
    wildcards: dict[str, str]
    #: Its function as `module:function` within `jobs`, and then code that this finds by name.
    code: Sequence[str]
    #: The arguments of its function besides the rule's inputs and outputs.
    settings: Config
    #: The jobs whose outputs it reads, and the user's files that it reads.
    upstream: Sequence[Job] = ()
    files: Sequence[str] = ()
    needs: Callable[[Size], Needs] = resources.holding_data
    #: What stands for the settings and files in its digest, if some of them change no result.
    identity: Any = None
    runs_plugin: bool = False


@dataclass(frozen=True)
class Graph:
    """Adds jobs that have these wildcards in common."""

    wildcards: Mapping[str, str]
    #: Every job, by its wildcards and then its rule.
    jobs: dict[frozenset[tuple[str, str]], dict[str, Job]] = field(default_factory=dict)
    _names: dict[Any, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def within(self, **wildcards: object) -> Graph:
        return replace(
            self, wildcards={**self.wildcards, **{x: str(wildcards[x]) for x in wildcards}}
        )

    def add(self, rule: str, code: Sequence[str], settings: Config, **more: Any) -> Job:
        """The job of this rule here, which is made unless it has been."""
        here = self.jobs.setdefault(frozenset(self.wildcards.items()), {})
        return here.setdefault(rule, Job(rule, dict(self.wildcards), code, settings, **more))

    def named(self, wildcard: str, wanted: str, identity: str) -> Graph:
        """With a readable value of one more wildcard, which is the same for the same `identity`."""
        names = self._names[wildcard, *self.wildcards.values()]
        if identity not in names:
            name = stem = re.sub(r"[^\w.=+-]+", "_", wanted, flags=re.ASCII)[:100].lstrip("._")
            for number in range(2, len(names) + 2):
                if name.lower() in map(str.lower, names.values()):
                    name = f"{stem}-{number}"
            names[identity] = name
        return self.within(**{wildcard: names[identity]})
