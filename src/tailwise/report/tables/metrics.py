"""The results beyond tail precision: all labels, other metrics, label frequency, the rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tailwise.report.contests import Contests
from tailwise.report.entrants import BR, RULES, Entrant
from tailwise.report.published import repository
from tailwise.report.results import Results, Scope
from tailwise.report.table import Table
from tailwise.report.tables import grid

_FIDELITY_METRICS = ("P@1", "P@3", "P@5", "PSP@1", "PSP@3", "PSP@5")


def tables(contests: Contests) -> Iterator[Table]:
    results, competing = contests.results, contests.competing
    if not results.ran:
        return
    k = results.ks[-1]
    names = sorted(set(results.metrics["metric"]))
    macro_f = [name for name in names if re.fullmatch(rf"macro-F[^@]*@{k}", name)]
    label_wise = [*macro_f, f"coverage@{k}"]

    caption = "PSP@k is normalised. TAIL scores tail labels only, so its cells are blank."
    if any(results.entrants(scope) for scope in contests.all_labels.scopes):
        yield grid.contest_table(contests.all_labels, "All labels", caption)
    yield from _fidelity(results)

    others = [f"nDCG@{k}", f"PSP@{k}-unnormalised", f"recall@{k}-micro", *label_wise]
    others.append(f"abandonment@{k}")
    caption = "Abandonment is the share of rows without a hit, so lower is better."
    for labels in ("tail", "all"):
        name, title = f"more-metrics-{labels}", f"More metrics on {labels} labels"
        yield from _plain(results, name, title, caption, labels, competing, others)

    for family, title in (("PSP@{}", "Normalised PSP@{}"), ("recall@{}-micro", "Micro recall@{}")):
        stem = family.format(k)
        bins = sorted((name for name in names if name.startswith(f"{stem}[")), key=_bin_start)
        caption = (
            "All labels are ranked together, and each column judges the labels with that many "
            "training rows. A blank column has no label in that data set."
        )
        name, title = f"frequency-{stem.split('@')[0].lower()}", title.format(k)
        title += " by label frequency"
        yield from _plain(results, name, title, caption, "all", competing, bins)

    found = results.entrants()
    ruled = {entrant.method for entrant in found if entrant.variant in RULES}
    entrants = [x for x in found if x.method in ruled and x.variant in ("default", *RULES)]
    caption = (
        "Ways to choose labels from the same probabilities, on all labels. The plug-in rule aims "
        "at PSP@k, and the other two at the metric that they are named after."
    )
    metrics = [f"P@{k}", f"PSP@{k}", *label_wise]
    yield from _plain(results, "rules", "Prediction rules", caption, "all", entrants, metrics)

    caption = (
        "The share of test rows for which a method scores fewer than k tail labels. The lowest "
        "label ids fill the other places, so hits there are luck."
    )
    short = contests.at_each_k("short-rankings")
    yield from _plain(
        results, "short-rankings", "Short rankings", caption, "tail", competing, short
    )


def _plain(
    results: Results,
    name: str,
    title: str,
    caption: str,
    labels: str,
    entrants: Sequence[Entrant],
    metrics: Sequence[str],
) -> Iterator[Table]:
    rows = grid.metric_rows(results, labels, entrants, metrics)
    header = ["Data set", "Method", *(metric.split("[")[-1].rstrip("]") for metric in metrics)]
    if rows:
        yield Table(name, title, caption, header, rows, [grid.SPREAD_NOTE])


def _bin_start(metric: str) -> int:
    return int(re.findall(r"\[count (\d+)", metric)[0])


def _fidelity(results: Results) -> Iterator[Table]:
    theirs = repository(results)
    rows: list[list[object]] = []
    for dataset in results.ran:
        scope = Scope(dataset, "all")
        for entrant in results.entrants(scope):
            stand_in = theirs.get((dataset, BR), {}) if entrant == Entrant("dismec") else {}
            published = theirs.get((dataset, entrant), stand_in)
            if published:
                values = {x: results.value(scope, entrant, x) for x in _FIDELITY_METRICS}
                cells = [grid.summary_cell(value, published[x]) for x, value in values.items()]
                rows.append(
                    [results.dataset_title(dataset), results.title(entrant, dataset), *cells]
                )
    if rows:
        caption = (
            "Our methods on all labels, beside the Extreme Classification Repository's figures. "
            "Its 1-vs-All stands beside BR, and beside DiSMEC where it lists none. Its splits and "
            "features may differ from ours; splits alone move P@1 by up to a point."
        )
        header = ["Data set", "Method", *_FIDELITY_METRICS]
        title = "How faithful the methods are"
        yield Table("fidelity", title, caption, header, rows, [grid.SPREAD_NOTE])
