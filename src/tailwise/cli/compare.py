"""`tailwise compare`: what changed between two runs or two models, and whether significantly."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.cli import _requests, _shared, _test_rows
from tailwise.errors import TailwiseError
from tailwise.report.comparison import writing
from tailwise.report.comparison.changes import compare_runs
from tailwise.report.comparison.models import (
    compare_models,
    is_worse,
    label_differences,
    share_vocabulary,
)
from tailwise.report.text import as_csv, listed

#: The exit status for a new model that is worse. Errors have 1, and wrong usage has 2.
WORSE = 3
_FOR_MODELS = "fail_if_worse", "labels", "rule", "threshold", "precision", "best_f1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "a", metavar="OLD", help="A model, a run's folder or a published reference."
    )
    parser.add_argument("b", metavar="NEW", help="The later one. Changes are NEW less OLD.")
    parser.add_argument(
        "--metrics",
        metavar="NAMES",
        help="Such as P@1,nDCG@5 (default for runs: P@k at each k, and PSP@k at the largest; for "
        "models: P@1, nDCG@k, F1@k, PSP@k and tail-recall@k).",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--all", action="store_true", help="List every result.")
    form.add_argument("--csv", action="store_true", help="Print every result as CSV.")
    form.add_argument("--json", action="store_true", help="Print all that was found as JSON.")
    group = parser.add_argument_group("for two models")
    _test_rows.add_arguments(group)
    group.add_argument(
        "--fail-if-worse",
        action="store_true",
        help=f"Exit with status {WORSE} if NEW is significantly worse in any of the metrics.",
    )
    _requests.add_choice(group, ("tail", "all"))
    _requests.add_threshold(group)
    _shared.add_threads(group)
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> int:
    metrics = (arguments.metrics or "").replace(",", " ").split()
    if arguments.test:
        return _of_models(arguments, metrics)
    if Path(arguments.a).is_file() or Path(arguments.b).is_file():
        raise TailwiseError("To compare two models, name a file of labelled rows in `test`.")
    for flag in (flag for flag in _FOR_MODELS if getattr(arguments, flag)):
        raise TailwiseError(f"`{flag}` is for two models, with `test`.")
    changes = compare_runs(arguments.a, arguments.b, metrics)
    if arguments.csv:
        text = writing.as_table(changes)
    elif arguments.json:
        text = writing.as_json(changes)
    else:
        text = writing.as_text(changes, arguments.all)
    _shared.show(text.removesuffix("\n"))
    return 0


def _of_models(arguments: Namespace, metrics: list[str]) -> int:
    paths = arguments.a, arguments.b
    old, new = models = [_requests.open_with_threads(path, arguments.threads) for path in paths]
    arguments.labels = arguments.labels or ("tail" if old.tail_only and new.tail_only else "all")
    requests = [_requests.request_for(model, arguments) for model in models]
    differences = list(label_differences(old, new))
    share_vocabulary(old, new)
    data = _test_rows.read_for(list(zip(paths, models, strict=True)), arguments)
    results, n_rows = compare_models(models, data, requests, metrics), len(data[0].test)
    worse = [result.metric for result in results if is_worse(result)]
    lines = [
        {"metric": metric, "old": before, "new": after}
        | dict(zip(("change", "low", "high", "p"), found.difference, strict=True))
        | {"corrected_p": found.adjusted_p, "worse": metric in worse}
        for metric, before, after, found in results
    ]
    if arguments.json:
        about = {"old": paths[0], "new": paths[1], "rows": n_rows, "labels": differences}
        print(json.dumps(about | {"worse": bool(worse), "results": lines}, indent=1))
    elif arguments.csv:
        print(as_csv([list(lines[0]), *(list(line.values()) for line in lines)]), end="")
    else:
        _shared.show(f"Old: {paths[0]}\nNew: {paths[1]}")
        print(f"Percent on {n_rows:,} rows, with 95% intervals corrected for all these metrics.\n")
        cells = [(metric, before, after, str(found)) for metric, before, after, found in results]
        _shared.print_table(("Metric", "Old", "New", "New − old"), cells)
        verdict = f"significantly worse in {listed(worse)}" if worse else "not significantly worse"
        print("", *differences, f"The new model is {verdict}.", sep="\n")
    return WORSE if worse and arguments.fail_if_worse else 0
