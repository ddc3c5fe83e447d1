"""Check the tables and figures under the config key `show`, before any job starts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tailwise.errors import TailwiseError, unknown_name
from tailwise.pipeline import Config
from tailwise.report.choices import EQUAL_TERMS, Choice, choices
from tailwise.report.metric_names import every_metric, require_known
from tailwise.report.targets import Result


def check_choices(config: Config, results: Sequence[Result]) -> None:
    """Refuse a table or figure that asks for a result which the run will not have."""
    usual = [x for x in results if x.method and x.split == "default" and not x.tail_fraction]
    for choice in choices(config):
        try:
            _check(choice, config, usual)
        except TailwiseError as error:
            raise TailwiseError(f"show.{choice.kind}s.{choice.name}: {error}") from None


def _check(choice: Choice, config: Config, results: Sequence[Result]) -> None:
    for name in choice.datasets:
        _require_in_run("data set", name, (x.dataset for x in results), "datasets")
    results = [x for x in results if x.dataset in (choice.datasets or [x.dataset])]
    if unknown := {*choice.labels} - _label_sets(results):
        raise unknown_name("label set", min(unknown), _label_sets(results))
    require_known(choice.metrics, every_metric(config["ks"], config["beta"]))
    if choice.differences and not choice.against:
        raise TailwiseError("`differences` needs a method under `against`.")
    tuned = _label_sets(x for x in results if x.variant == EQUAL_TERMS)
    if choice.terms == EQUAL_TERMS and not tuned.issuperset(choice.labels):
        raise TailwiseError(
            f"Nothing is tuned on equal terms for {min(set(choice.labels) - tuned)!r}. It needs "
            f"`{EQUAL_TERMS}` in `experiments`, and that label set in `equal_terms.labels`."
        )
    for text in choice.named:
        _check_method(choice, *choice.method_and_variant(text, config), results)


def _check_method(choice: Choice, method: str, variant: str, results: Sequence[Result]) -> None:
    _require_in_run("method", method, (x.method for x in results), "methods")
    own = [x for x in results if x.method == method]
    key = "experiments` and `" + ("equal_terms.methods" if variant == EQUAL_TERMS else "variants")
    _require_in_run(f"variant of {method}", variant, (x.variant for x in own), key)
    own, name = [x for x in own if x.variant == variant], f"{method}/{variant}"
    if _label_sets(own).isdisjoint(choice.labels):
        label_sets = ", ".join(sorted(_label_sets(own)))
        raise TailwiseError(f"{name} is evaluated only on these `labels`: {label_sets}.")
    others = [metric for metric in choice.metrics if not metric.startswith("P@")]
    if others and all(x.precision_only for x in own):
        raise TailwiseError(f"{name} keeps only P@k, so it has no {others[0]}.")


def _label_sets(results: Iterable[Result]) -> set[str]:
    return {labels for result in results for labels in result.label_sets}


def _require_in_run(kind: str, name: str, valid: Iterable[str], key: str) -> None:
    if name not in (valid := set(valid)):
        error = unknown_name(kind, name, valid)
        raise TailwiseError(f"{error} Only what the run has can be shown: see `{key}`.")
