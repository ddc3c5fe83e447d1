"""`tailwise compare`: what changed between two models or two runs, and what is significant."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.cli import _flags, _shared
from tailwise.errors import TailwiseError

#: The exit status for a new model that is worse. Errors have 1, and wrong usage has 2.
WORSE = 3
_FOR_MODELS = "fail_if_worse", "labels", "rule", "threshold", "precision", "best_f1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="OLD", help="A model, or a run's or a reference's folder (A).")
    parser.add_argument("b", metavar="NEW", help="The later one (B). A change is NEW minus OLD.")
    parser.add_argument(
        "--metrics",
        metavar="NAMES",
        help="The metrics to compare, such as P@1,nDCG@5 (default for runs: P@k at each k, and "
        "PSP@k at the largest; for models: P@1, nDCG@k, F1@k, PSP@k and tail-recall@k).",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--all", action="store_true", help="List every result.")
    form.add_argument("--csv", action="store_true", help="Print every result as CSV.")
    form.add_argument("--json", action="store_true", help="Print the whole comparison as JSON.")
    group = parser.add_argument_group("for two models")
    _flags.add_test_rows(group)
    group.add_argument(
        "--fail-if-worse",
        action="store_true",
        help=f"Exit with status {WORSE} if NEW is significantly worse in any of the metrics.",
    )
    _flags.add_k(group)
    _flags.add_label_set(group, ("tail", "all"))
    _flags.add_rule_and_threshold(group)
    _shared.add_threads(group)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> int:
    """Import only the comparison that is needed, since each has slow imports of its own."""
    metrics = (arguments.metrics or "").replace(",", " ").split()
    if arguments.test:
        from tailwise.cli import _compare_models

        is_worse = _compare_models.compare(arguments, metrics)
        return WORSE if is_worse and arguments.fail_if_worse else 0
    if Path(arguments.a).is_file() or Path(arguments.b).is_file():
        raise TailwiseError("To compare two models, name a file of labelled rows in `test`.")
    _shared.refuse_flags(arguments, _FOR_MODELS, "test")
    from tailwise.cli import _compare_runs

    _compare_runs.compare(arguments, metrics)
    return 0
