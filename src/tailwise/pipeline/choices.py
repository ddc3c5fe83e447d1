"""Refuse, before any job, a chosen table or figure that the study cannot give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailwise.base.registry import make_method, method_names
from tailwise.errors import TailwiseError, unknown_name
from tailwise.pipeline.study import DataSpec, Study
from tailwise.report.choices import EQUAL_TERMS, Choice, choices
from tailwise.report.metric_names import every_metric, require_known


class _Result(NamedTuple):
    method: str
    variant: str
    labels: str
    precision_only: bool


def check_choices(study: Study) -> None:
    for choice in choices(study.config):
        try:
            _check(choice, study)
        except TailwiseError as error:
            raise TailwiseError(f"show.{choice.kind}s.{choice.name}: {error}") from None


def _check(choice: Choice, study: Study) -> None:
    config = study.config
    specs = {name: spec for name, spec in study.datasets.items() if spec.kind == "labels"}
    for name in (name for name in choice.datasets if name not in specs):
        raise _not_in_run("data set", name, list(specs), "datasets")
    results = [x for name in choice.datasets or specs for x in _results(specs[name])]
    if any(choice.file_name == f"{x.method}-ablation" for x in results):
        raise TailwiseError(f"{choice.file_name} is a built-in table. Choose another name.")
    for name in (x for x in choice.labels if x not in {each.labels for each in results}):
        raise unknown_name("label set", name, {each.labels for each in results})
    require_known(choice.metrics, every_metric(config["ks"], config["beta"]))
    if choice.differences and not choice.against:
        raise TailwiseError("`differences` needs a method under `against`.")
    tuned = {x.labels for x in results if x.variant == EQUAL_TERMS}
    if choice.terms == EQUAL_TERMS and not tuned.issuperset(choice.labels):
        raise TailwiseError(
            f"Nothing is tuned on equal terms for {min(set(choice.labels) - tuned)!r}. It needs "
            f"`{EQUAL_TERMS}` in `experiments`, and that label set in `equal_terms.labels`."
        )
    for text in choice.named:
        _check_entrant(choice, *choice.method_and_variant(text, config), results)


def _check_entrant(choice: Choice, method: str, variant: str, results: Sequence[_Result]) -> None:
    if method not in (methods := [x.method for x in results]):
        raise _not_in_run("method", method, methods, "methods")
    own = [x for x in results if x.method == method]
    if variant not in (variants := [x.variant for x in own]):
        key = "equal_terms.methods" if variant == EQUAL_TERMS else "variants"
        raise _not_in_run(f"variant of {method}", variant, variants, f"experiments` and `{key}")
    own, name = [x for x in own if x.variant == variant], f"{method}/{variant}"
    if not any(x.labels in choice.labels for x in own):
        label_sets = ", ".join(sorted({x.labels for x in own}))
        raise TailwiseError(f"{name} is judged only on these `labels`: {label_sets}.")
    others = [metric for metric in choice.metrics if not metric.startswith("P@")]
    if others and all(x.precision_only for x in own):
        raise TailwiseError(f"{name} keeps only P@k, so it has no {others[0]}.")


def _results(spec: DataSpec) -> Iterator[_Result]:
    """What will be judged on the default split, with the data set's own tail."""
    for trial in spec.trials:
        tail_only = trial.method in method_names() and make_method(trial.method, {}).tail_only
        usual = trial.split == "default" and trial.tail_fraction in (None, spec.tail_fraction)
        for labels in trial.label_sets if usual else ():
            if not (tail_only and labels == "all"):
                yield _Result(trial.method, trial.variant, labels, trial.precision_only)


def _not_in_run(kind: str, name: str, valid: Sequence[str], key: str) -> TailwiseError:
    error = unknown_name(kind, name, set(valid))
    return TailwiseError(f"{error} Only what the run has can be shown: see `{key}`.")
