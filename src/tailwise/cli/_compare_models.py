"""Compare two saved models on the same rows, and print the result as text, CSV or JSON."""

from __future__ import annotations

from argparse import Namespace

from tailwise.cli import _models, _shared
from tailwise.report.comparison.models import (
    compare_models,
    is_worse,
    label_differences,
    share_vocabulary,
)
from tailwise.report.text import as_csv, listed


def compare(arguments: Namespace, metrics: list[str]) -> bool:
    """Return whether the new model is significantly worse in any of the metrics."""
    paths = arguments.a, arguments.b
    old, new = models = [_models.open_with_threads(path, arguments.threads) for path in paths]
    arguments.labels = arguments.labels or ("tail" if old.tail_only and new.tail_only else "all")
    requests = [_models.request_for(model, arguments) for model in models]
    differences = list(label_differences(old, new))
    share_vocabulary(old, new)
    data = _models.read_test_rows(list(zip(paths, models, strict=True)), arguments)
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
        _shared.print_json(about | {"worse": bool(worse), "results": lines})
    elif arguments.csv:
        print(as_csv([list(lines[0]), *(list(line.values()) for line in lines)]), end="")
    else:
        _shared.show(f"Old: {paths[0]}\nNew: {paths[1]}")
        print(f"Metrics in percent on {n_rows:,} rows. The 95% intervals hold for all at once.\n")
        cells = [(metric, before, after, str(found)) for metric, before, after, found in results]
        _shared.print_table(("Metric", "Old", "New", "New − old"), cells)
        verdict = f"significantly worse in {listed(worse)}" if worse else "not significantly worse"
        print("", *differences, f"The new model is {verdict}.", sep="\n")
    return bool(worse)
