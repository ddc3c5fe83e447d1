"""The types by which an experiment declares the trials to fit and the tasks to run.

An `Experiment` at the top level of any module here or under `papers/` is found automatically. A
`Chapter` beside it shows the results. See docs/developers/extending.md.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tailwise.errors import unknown_name
from tailwise.report.entrants import Role
from tailwise.text.label_sets import WITH_UNSEEN

if TYPE_CHECKING:
    import numpy as np

    from tailwise.base.stages import Size
    from tailwise.ranking import Ranking
    from tailwise.report.lines import Line

#: A prediction rule. It takes a ranking by probability, the propensities, the largest k and β.
Rule = Callable[["Ranking", "np.ndarray", int, float], "Ranking"]


@dataclass(frozen=True)
class Search:
    """How a method's settings are chosen on validation rows."""

    #: The largest number of trials, and the feature weightings to choose from.
    budget: int
    features: Sequence[str]
    #: Values to try for some settings, in place of those in the method's `search_space`.
    ranges: Mapping[str, Sequence[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """A method to fit and evaluate for each seed. Trials that need the same fit share it."""

    method: str
    #: The trial's name in the tables. It must be unique for this method and split.
    variant: str = "default"
    role: Role = Role.METHOD
    #: What this trial changes in the method's settings.
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: What the experiment varies, and its value in this trial.
    parameter: str = ""
    parameter_value: Any = None

    #: One of the data set's splits; or a name for a `row_share` of the default split's rows.
    split: str = "default"
    row_share: float | None = None
    #: By default the data set's.
    tail_fraction: float | None = None
    #: The label sets to rank: `tail`, `all`, `head-sample` (`head_sample` random head labels), or
    #: those of `WITH_UNSEEN`, which are left out for a method that reads no text.
    label_sets: tuple[str, ...] = ("tail", "all")
    head_sample: int | None = None
    #: A prediction rule to apply. The trial is left out if the method gives no probabilities.
    rule: Rule | None = None
    #: Starts from the method's settings, and looks for the best on the first of the `label_sets`.
    search: Search | None = None
    #: Whether a list in `settings` gives a plugin values to choose from, as it does a method.
    chooses: bool = False
    first_seed_only: bool = False
    #: Whether to keep only P@k, which saves space in an experiment with many trials.
    precision_only: bool = False
    #: Filled in by `Setup.trials_of`.
    experiment: str = ""

    @property
    def adds_unseen(self) -> bool:
        """Whether it ranks only label sets `WITH_UNSEEN`. It may then share another trial's
        name."""
        return set(self.label_sets) <= set(WITH_UNSEEN)


@dataclass(frozen=True)
class Task:
    """A job that calls `measure(data, **settings)` and keeps the lines that it yields."""

    #: A function at the top level of a module. `data` is a `Dataset`, or else `Ratings`.
    measure: Callable[..., Iterable[Line]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: Whether it also gets `rankings`: each method's ranking of all labels, at the first seed.
    takes_rankings: bool = False
    #: Rough estimates of its CPU time, and of its memory beyond that of the data set.
    seconds: float = 1
    megabytes: float = 300


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Experiment:
    """A named set of trials and tasks, which may depend on the config and the data set."""

    #: Its name in the config's `experiments` and in the tidy tables.
    name: str
    trials: Callable[[Setup], Iterable[Trial]] = _nothing
    tasks: Callable[[Setup, Size], Iterable[Task]] = _nothing
    #: The kind of data set that it runs on: `labels` or `ratings`.
    kind: str = "labels"
    #: Whether it runs without being listed in `experiments`.
    always: bool = False


@dataclass(frozen=True)
class Setup:
    """What an experiment knows about one data set before any of the data is read."""

    #: The run's config, and config.yaml as it is shipped.
    config: Mapping[str, Any]
    defaults: Mapping[str, Any]
    #: The methods that run here, and every name that the config may give a method.
    methods: Sequence[str]
    known_methods: Sequence[str]
    seeds: Sequence[int]
    #: The data set's random splits besides the default one.
    further_splits: Sequence[str]
    #: The experiments that run here, by name.
    experiments: Mapping[str, Experiment]
    #: Its splits with a purpose of their own, such as `with-dev`. A trial may name one.
    special_splits: Sequence[str] = ()
    has_label_text: bool = False

    def among(self, methods: Iterable[str]) -> list[str]:
        """Return those of the `methods` that run on this data set. An unknown name is an error."""
        for name in (names := list(methods)):
            if name not in self.known_methods:
                raise unknown_name("method", name, self.known_methods)
        return [name for name in names if name in self.methods]

    def variants(self, named: Mapping[str, Mapping[str, Any]], role: Role) -> list[Trial]:
        """The trials of a config key of the form `{variant: {method: settings}}`."""
        return [
            Trial(method, variant, role, settings[method])
            for variant, settings in named.items()
            for method in self.among(settings)
        ]

    def trials_of(self, *experiments: str) -> list[Trial]:
        """The trials of those of the `experiments` that run here."""
        return [
            replace(trial, experiment=name)
            for name in experiments
            if name in self.experiments
            for trial in self.experiments[name].trials(self)
        ]
