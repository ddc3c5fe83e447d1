"""The tables that show how much label text adds to a method, and which part of the text does."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tailwise.experiments.label_text import NAME, TITLE, WITHOUT, changes
from tailwise.report import grid
from tailwise.report.chapter import Chapter
from tailwise.report.chapters import headline
from tailwise.report.chapters.costs import cost
from tailwise.report.chapters.metrics import BY_FREQUENCY, recall_by_frequency
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope
from tailwise.report.table import Cell, Table
from tailwise.report.targets import Outline, Result, Target, competing, of, on_equal_terms, table
from tailwise.text.label_sets import UNSEEN


def show(results: Results) -> Iterator[Table]:
    """Yield the tables. A variant that several methods have, such as one with an encoder, gets a
    table of its own. The other variants are ablations of their method."""
    own = {x.entrant for x in results.cases(NAME) if x.scope.split == "default"}
    variants = [x for x in results.entrants() if x in own and x.role is Role.ABLATION]
    by_name = {x.variant: [y for y in variants if y.variant == x.variant] for x in variants}
    shared = {name: each for name, each in by_name.items() if each[1:] and name != WITHOUT}
    for without in by_name.get(WITHOUT, ()):
        others = [*results.competing, *(x for x in variants if x.variant in shared)]
        contest = _against(results, without, [x for x in others if x.method == without.method])
        yield _gains(contest)
        yield _by_frequency(contest)
    for name, entrants in shared.items():
        yield _beside_the_others(results, name, entrants)
    for full in (x for x in results.competing if x.variant == "default"):
        if parts := [x for x in variants if x.method == full.method and x.variant not in shared]:
            added = [x for x in variants if x.method == full.method and x not in parts]
            yield _ablation(results, full, [*parts, *added])


def _datasets(results: Results, entrants: list[Entrant]) -> list[str]:
    return [name for name in results.ran if {*entrants} & {*results.entrants(Scope(name))}]


def _against(results: Results, without: Entrant, others: list[Entrant]) -> Contest:
    datasets, name = _datasets(results, [without]), f"{without.method}-{NAME}"
    scopes = [Scope(dataset, labels) for dataset in datasets for labels in ("tail", "all")]
    return Contest(results, name, scopes, [without, *others], results.at_each_k("P"), [without])


def _lines(contest: Contest) -> Iterator[tuple[Scope, Entrant, list[object]]]:
    """Yield each line of a table: its tail scope, its method, and the cells that name them."""
    results = contest.results
    for tail in (scope for scope in contest.scopes if scope.labels == "tail"):
        title = results.dataset_title(tail.dataset)
        for entrant in (x for x in contest.entrants if x in results.entrants(tail)):
            yield tail, entrant, [title, results.title(entrant, tail.dataset)]


def _gains(contest: Contest) -> Table:
    results, first, rows = contest.results, contest.metrics[0], []
    for tail, entrant, row in _lines(contest):
        for scope, metrics in ((tail, contest.metrics), (tail._replace(labels="all"), [first])):
            row += [grid.contest_cell(contest, scope, entrant, metric) for metric in metrics]
            row.append(_gain(contest, scope, entrant))
        rows.append(row)
    header = ["Data set", "Method", *(f"Tail {metric}" for metric in contest.metrics)]
    header += ["Tail gain (%)", f"All {first}", "All gain (%)"]
    title = results.title(contest.references[0]._replace(variant="default"))
    caption = (
        f"{title} with and without label text. A gain is the relative change in {first} from the "
        "value without label text. Among all labels, those with no training row rank last."
    )
    notes = [grid.spread_note(rows), *grid.significance_notes(contest)]
    notes += grid.not_run_notes(results, (scope.dataset for scope in contest.scopes))
    return Table(contest.name, f"{TITLE} to {title}", caption, header, rows, notes, contest)


def _gain(contest: Contest, scope: Scope, entrant: Entrant) -> Cell:
    values, (without,) = contest.standing(scope, contest.metrics[0]), contest.references
    if entrant == without or entrant not in values or not values.get(without):
        return Cell()
    return Cell(100 * (values[entrant] / values[without] - 1), digits=1)


def _by_frequency(contest: Contest) -> Table:
    results, rows, k = contest.results, [], contest.results.ks[-1]
    bins = recall_by_frequency(results, k)
    for tail, entrant, names in _lines(contest):
        values = [results.value(tail._replace(labels="all"), entrant, metric) for metric in bins]
        rows.append([*names, *(grid.summary_cell(x) if x else Cell() for x in values)])
    header = ["Data set", "Method", *(metric.partition("[")[2].rstrip("]") for metric in bins)]
    title = f"{TITLE}, in micro recall@{k} by label frequency"
    return Table(
        f"{contest.name}-frequency", title, BY_FREQUENCY, header, rows, [grid.spread_note(rows)]
    )


def _beside_the_others(results: Results, variant: str, entrants: list[Entrant]) -> Table:
    """Compare the methods that have this variant with those of the headline table."""
    scopes = list(map(Scope, _datasets(results, entrants)))
    tuned = {*scopes} <= {*headline.equal_terms(results).scopes}
    others = (headline.equal_terms if tuned else headline.as_published)(results).entrants
    first = [x for name in results.config["compare_with"] for x in entrants if x.method == name]
    metrics, words = results.at_each_k("P"), variant.replace("-", " ")
    contest = Contest(
        results, f"{NAME}-{variant}", scopes, [*entrants, *others], metrics, first[:1]
    )
    caption = (
        f"The methods {words} have the settings that the config gives them, and a list of values "
        "is decided on validation rows. The other methods are shown "
        f"{'on equal terms' if tuned else 'as published'}. {grid.PROTOCOL}"
    )
    return grid.contest_table(contest, f"Methods {words}, beside the others", caption)


def _ablation(results: Results, full: Entrant, variants: list[Entrant]) -> Table:
    first, last, rows = results.ks[0], results.ks[-1], []
    columns = [("tail", f"P@{first}"), ("tail", f"P@{last}"), ("all", f"P@{first}")]
    columns = [*dict.fromkeys(columns), (UNSEEN, f"recall@{last}-micro")]
    for dataset in _datasets(results, variants):
        here = [x for x in variants if x in results.entrants(Scope(dataset))]
        judged = [(Scope(dataset, labels), metric) for labels, metric in columns]
        cells = changes.cells(
            {
                (x, scope, metric): changes.change(results, metric, (scope, full), (scope, x))
                for x in here
                for scope, metric in judged
            }
        )
        for scope, metric in judged:
            value = results.value(scope, full, metric)
            cells[full, scope, metric] = grid.summary_cell(value) if value else Cell()
        for x in (full, *here):
            times = (cost(results, dataset, x, key) for key in ("fit_seconds", "predict_seconds"))
            names = results.dataset_title(dataset), results.title(x, dataset)
            values = (cells[x, *each] for each in judged)
            rows.append([*names, *values, *(Cell(seconds, digits=1) for seconds in times)])
    title = results.title(full)
    caption = (
        f"The line of the full {title} shows its values, and every other line shows the change "
        "from those. Unseen labels have no training row, and are ranked among themselves. The time "
        "to fit includes any encoder, and the whole of any stage that several lines share."
    )
    header = ["Data set", "Method", *(f"{x.capitalize()} {metric}" for x, metric in columns)]
    header += ["Fit (CPU s)", "Rank (CPU s)"]
    name, notes = f"{full.method}-{NAME}-ablation", [grid.spread_note(rows), changes.NOTE]
    return Table(name, f"What each use of text adds to {title}", caption, header, rows, notes)


def _on_default_split(result: Result) -> bool:
    return competing(result) or of(NAME, split="default")(result)


def targets(outline: Outline) -> Iterator[Target]:
    mine = list(filter(of(NAME, split="default", role=Role.ABLATION), outline.results))
    methods = {x.variant: {y.method for y in mine if y.variant == x.variant} for x in mine}
    shared = [name for name, each in methods.items() if len(each) > 1 and name != WITHOUT]
    for method in sorted(methods.get(WITHOUT, ())):
        for name in (f"{method}-{NAME}", f"{method}-{NAME}-frequency"):
            yield table(name, _of_method(method))
    for name in shared:
        yield table(f"{NAME}-{name}", _on_default_split, on_equal_terms)
    for method in sorted({x.method for x in mine if x.variant not in shared}):
        yield table(f"{method}-{NAME}-ablation", _of_method(method))


def _of_method(method: str) -> Callable[[Result], bool]:
    return lambda result: result.method == method and _on_default_split(result)


CHAPTER = Chapter(TITLE, show, place=20, targets=targets)
