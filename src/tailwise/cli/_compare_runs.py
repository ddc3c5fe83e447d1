"""Compare two runs, and print the changes as text, CSV or JSON."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, fields

from tailwise.cli import _shared
from tailwise.metrics.uncertainty import Difference
from tailwise.report.comparison.changes import Change, Changes, Outcome, compare_runs
from tailwise.report.comparison.origins import OriginChange
from tailwise.report.contest import Comparison
from tailwise.report.text import as_csv, counted, listed, signed

#: Without --all, each list is cut after this many lines.
_MOST = 12


def compare(arguments: Namespace, metrics: list[str]) -> None:
    changes = compare_runs(arguments.a, arguments.b, metrics)
    if arguments.csv:
        table = as_csv([[x.name for x in fields(Change)], *map(astuple, changes.results)])
        _shared.show(table.removesuffix("\n"))
    elif arguments.json:
        _shared.print_json(asdict(changes) | {"origins": [x._asdict() for x in changes.origins]})
    else:
        _shared.show(_as_text(changes, arguments.all))


def _as_text(changes: Changes, everything: bool) -> str:
    most = None if everything else _MOST

    def having(*outcomes: Outcome) -> list[Change]:
        return [line for line in changes.results if line.outcome in outcomes]

    clear, unclear = having(Outcome.HIGHER, Outcome.LOWER), having(Outcome.UNCLEAR)
    apart = having(Outcome.UNPAIRED)
    others = [*unclear, *(x for x in apart if x.metric), *having(Outcome.SAME)]
    largest = [] if clear else unclear[:3]
    sections = {
        "Significant changes": _table(sorted(clear, key=lambda x: -abs(x.change or 0)), most),
        "Other results" if everything else "Largest changes, none significant": _table(
            others if everything else largest, None
        ),
        "What differs in the data": [
            f"{name}: {line}" for name, lines in changes.data.items() for line in lines
        ],
        "Not compared": _cut(list(_why_not_compared(apart)), most),
        "Only in A": _only_in_one(having(Outcome.ONLY_A), most),
        "Only in B": _only_in_one(having(Outcome.ONLY_B), most),
        "What differs, from A to B": list(_origins(changes, most)),
    }
    blocks = [f"A: {changes.a}\nB: {changes.b}", _summary(changes)]
    blocks += ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)


def _summary(changes: Changes) -> str:
    count = Counter(line.outcome for line in changes.results if line.metric)
    words = {
        Outcome.HIGHER: "significantly higher in B",
        Outcome.LOWER: "significantly lower in B",
        Outcome.UNCLEAR: "changed, but not significantly",
        Outcome.UNPAIRED: "not compared",
        Outcome.SAME: "the same in every row",
    }
    if not count:
        return "The runs share no result."
    parts = "; ".join(f"{count[outcome]:,} {x}" for outcome, x in words.items() if count[outcome])
    tests = counted(changes.tests, "test")
    level = f"\nThe 95% intervals are corrected for {tests}." if changes.tests else ""
    return f"Of {count.total():,} shared results: {parts}.{level}"


def _table(lines: Sequence[Change], most: int | None) -> list[str]:
    """Lay out the first `most` results, with their notes as footnotes."""
    if not lines:
        return []
    titles = ["Data set", "Method", "Labels", "Metric", "A", "B", "B − A"]
    notes = list(dict.fromkeys(x.note for x in lines[:most] if x.note and x.p is not None))
    table = _shared.table_lines(titles, [_cells(line, notes) for line in lines[:most]])
    footnotes = [f"[{number}] {note}" for number, note in enumerate(notes, 1)]
    return [*table, *_more(len(lines), most), *footnotes]


def _cells(line: Change, notes: Sequence[str]) -> list[str | float | None]:
    change = str(line.outcome)
    if line.change is not None and line.low is not None and line.high is not None:
        digits = Comparison(Difference(line.change, line.low, line.high, 1), 1).digits
        mean, low, high = (signed(x, digits) for x in (line.change, line.low, line.high))
        change = f"{mean} ({low} to {high})"
        change += f" [{notes.index(line.note) + 1}]" if line.note else ""
    return [line.dataset, _name(line), _labels(line), line.metric, line.a, line.b, change]


def _name(line: Change) -> str:
    return line.method if line.variant == "default" else f"{line.method}/{line.variant}"


def _labels(line: Change) -> str:
    return f"tail {100 * (line.tail_fraction or 0):.3g}%" if line.labels == "tail" else line.labels


def _why_not_compared(lines: Iterable[Change]) -> Iterator[str]:
    counts = Counter((line.dataset, line.note, bool(line.metric)) for line in lines)
    for (dataset, reason, of_results), count in counts.items():
        yield f"{dataset}: {reason}" + f" ({counted(count, 'result')})" * of_results


def _only_in_one(lines: Sequence[Change], most: int | None) -> list[str]:
    """List the data sets and methods that only one run has, grouped by their label sets."""
    label_sets: dict[tuple[str, str], list[str]] = {}
    for line in (line for line in lines if line.method):
        label_sets.setdefault((line.dataset, _name(line)), []).append(_labels(line))
    names: dict[tuple[str, str], list[str]] = {}
    for (dataset, name), labels in label_sets.items():
        names.setdefault((dataset, listed(labels)), []).append(name)
    whole = [line.dataset for line in lines if not line.method]
    found = [f"the data set{'s' * (len(whole) > 1)} {listed(whole)}"] if whole else []
    for (dataset, labels_named), each in names.items():
        found.append(f"{dataset}, on {labels_named}: {', '.join(_cut(each, most and most // 2))}")
    return _cut(found, most)


def _origins(changes: Changes, most: int | None) -> Iterator[str]:
    shared = {line.dataset for line in changes.results if line.metric}
    for kind in dict.fromkeys(change.kind for change in changes.origins):
        yield from _cut([_origin(x, shared) for x in changes.origins if x.kind == kind], most)
    if shared and not changes.origins:
        yield "nothing that the runs record of their config, data, code and packages"


def _origin(change: OriginChange, shared: set[str]) -> str:
    def shown(value: object) -> str:
        if value is None:
            return "none"
        if change.kind == "config":
            return json.dumps(value, ensure_ascii=False).replace('"', "")
        digest, dash, rest = str(value).partition("-")
        return str(value) if change.kind == "package" else digest[:10] + dash + rest

    where = "" if shared <= set(change.datasets) else f" (on {listed(change.datasets)})"
    name = change.name.replace("tailwise.pipeline.jobs.", "")
    return f"{change.kind} {name}: {shown(change.a)} → {shown(change.b)}{where}"


def _cut(lines: Sequence[str], most: int | None) -> list[str]:
    return [*lines[:most], *_more(len(lines), most)]


def _more(count: int, most: int | None) -> list[str]:
    return [f"and {count - most:,} more (see --all)"] if most and count > most else []
