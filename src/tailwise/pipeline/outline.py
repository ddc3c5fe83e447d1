"""List the results, tables and figures that a run will have, without planning any job."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tailwise.base.estimator import Estimator
from tailwise.data.split import GROUPS
from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Trial
from tailwise.pipeline import discovery, sizes
from tailwise.pipeline.fits import estimator_of
from tailwise.pipeline.study import DataSpec
from tailwise.report.chapter import Chapter
from tailwise.report.contents import PAIRED_TESTS
from tailwise.report.entrants import Role
from tailwise.report.targets import AUDIT, LEFT_OUT, Outline, Result, Target
from tailwise.report.text import listed
from tailwise.text.label_sets import WITH_UNSEEN
from tailwise.text.pretrained import folder_of

#: The key of the jobs that a result comes from: its data set, split, method and variant.
Source = tuple[str, str, str, str]


def source_of(result: Result) -> Source:
    """The key of the jobs behind a result.

    All tasks of an experiment share one key, and so do all prediction rules of a method.
    """
    alone = result.method and result.role is not Role.RULE
    return (
        result.dataset,
        result.split,
        result.method,
        result.variant if alone else result.experiment,
    )


def result_of(dataset: str, trial: Trial) -> Result:
    return Result(dataset, *(getattr(trial, name) for name in Result._fields[1:]))


class DataOutline:
    """The trials that can run on a data set, each with the label sets that its method can rank."""

    def __init__(self, spec: DataSpec) -> None:
        self.spec, self.trials = spec, list[Trial]()
        unfit: dict[str, list[Trial]] = defaultdict(list)
        known: dict[str, tuple[str, set[str]]] = {}
        for trial in _with_further_sets(spec.trials, spec.label_sets):
            if (key := f"{trial.method} {trial.settings}") not in known:
                known[key] = self._limits(trial)
            need, beyond = known[key]
            fraction = None if trial.tail_fraction == spec.tail_fraction else trial.tail_fraction
            if trial.search and trial.label_sets[0] in beyond:
                continue
            if label_sets := tuple(x for x in trial.label_sets if x not in beyond):
                trial = replace(trial, label_sets=label_sets, tail_fraction=fraction)
                (unfit[need] if need else self.trials).append(trial)
        #: Sentences that name the methods which cannot run, because the data has no text.
        self.left_out = " ".join(f"Left out {_names(x)}: {need}." for need, x in unfit.items())
        if unfit and not self.trials:
            raise TailwiseError(f"No method can run on {spec.name}. {self.left_out}")

    def _limits(self, trial: Trial) -> tuple[str, set[str]]:
        """Why a trial's method cannot run here, or ""; and the label sets that it cannot rank."""
        spec, estimator = self.spec, estimator_of(trial, self.spec)
        if not estimator:
            return "", {*WITH_UNSEEN}
        need = estimator.unmet_need(
            label_text=spec.setup.has_label_text, raw_text=spec.has_raw_text
        )
        if isinstance(estimator, Estimator) and not need and (encoder := estimator.encoder_name()):
            folder_of(encoder)  # Refuses a folder that is missing.
        if estimator.tail_only:
            return need, {"all", *GROUPS, *WITH_UNSEEN}
        return need, set() if estimator.wants_label_text() else {*WITH_UNSEEN}

    @property
    def results(self) -> list[Result]:
        spec, size = self.spec, sizes.guessed_size(self.spec)
        others = [
            name for name, x in spec.setup.experiments.items() if any(x.tasks(spec.setup, size))
        ]
        others += [AUDIT] * (spec.kind == "labels") + [LEFT_OUT] * bool(self.left_out)
        trials = (result_of(spec.name, trial) for trial in self.trials)
        return [*trials, *(Result(spec.name, name) for name in others)]


def _with_further_sets(trials: list[Trial], label_sets: Sequence[str]) -> list[Trial]:
    """Add a benchmark's own label sets to one trial of each method and variant.

    They are ranked with the same fit. If a method has several searches, the one for all labels
    takes them.
    """
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, x in enumerate(trials):
        if x.split == "default" and x.role in (Role.METHOD, Role.OWN, Role.EQUAL_TERMS):
            places[x.method, x.variant].append(at)
    found = list(trials)
    for own in places.values():
        at = min(own, key=lambda x: (trials[x].adds_unseen, trials[x].label_sets[0] != "all"))
        further = (x for x in label_sets if not any(x in trials[y].label_sets for y in own))
        found[at] = replace(trials[at], label_sets=(*trials[at].label_sets, *further))
    return found


def _names(trials: list[Trial]) -> str:
    """The methods of these trials in words. A variant is named only if its method can run."""
    whole = {x.method for x in trials if x.variant == "default"}
    return listed(sorted({x.method + f" ({x.variant})" * (x.method not in whole) for x in trials}))


class Batch(NamedTuple):
    """Tables and figures that are made from the same results, and so by one job."""

    targets: list[Target]
    sources: frozenset[Source]

    @property
    def name(self) -> str:
        return self.targets[0].name

    @property
    def files(self) -> list[str]:
        return [file for target in self.targets for file in target.files]


def declared_targets(outline: Outline) -> list[Target]:
    """The chapters' tables and figures, whether or not the run has results for them."""
    chapters = sorted(discovery.declared(Chapter), key=lambda chapter: chapter.place)
    return [*(x for chapter in chapters for x in chapter.targets_in(outline)), PAIRED_TESTS]


def batches(outline: Outline) -> list[Batch]:
    """Every table and figure of a run, grouped by the results that they need."""
    found: dict[frozenset[Source], list[Target]] = defaultdict(list)
    for target in declared_targets(outline):
        if not target.needs or any(map(target.needs[0], outline.results)):
            results = [x for needs in target.needs for x in filter(needs, outline.results)]
            found[_with_audits(results)].append(target)
    names = Counter(target.name for targets in found.values() for target in targets)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise TailwiseError(f"Two tables or figures are named {repeated[0]}. Rename yours.")
    return [Batch(targets, sources) for sources, targets in found.items()]


def _with_audits(results: list[Result]) -> frozenset[Source]:
    """The sources of these results, and the statistics of the data sets that they are on."""
    audits = (Result(dataset, AUDIT) for dataset in {x.dataset for x in results})
    return frozenset(map(source_of, [*(x for x in results if x.experiment != LEFT_OUT), *audits]))
