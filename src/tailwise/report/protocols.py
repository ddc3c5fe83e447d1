"""The two ways to compare methods: each as published, or all on equal terms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from tailwise.report import grid
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope
from tailwise.report.terms import search_terms
from tailwise.report.text import listed

AS_PUBLISHED = (
    "Each method runs untuned, with its default settings, unless the config says otherwise. A "
    "published method's defaults are its authors' settings where we know them."
)
EQUAL_TERMS = (
    "Every method gets the same search for its settings: the same feature weightings to choose "
    "from, the same number of trials and the same validation rows."
)


def as_published(results: Results, name: str, metrics: Sequence[str]) -> Contest:
    scopes = [Scope(dataset) for dataset in results.ran]
    return Contest(results, name, scopes, results.competing, metrics, results.references[:1])


def on_equal_terms(results: Results, name: str, labels: str, metrics: Sequence[str]) -> Contest:
    """A contest on the data sets where tuned methods ranked these labels, if there are any."""
    scopes = [Scope(dataset, labels) for dataset in results.ran]
    scopes = [x for x in scopes if any(map(_is_tuned, results.entrants(x)))]
    references = equal_references(results)[:1]
    return Contest(results, name, scopes, equal_entrants(results), metrics, references)


@cache
def all_labels_on_equal_terms(results: Results) -> Contest:
    metrics = [*results.at_each_k("P"), *(f"{x}@{results.ks[-1]}" for x in ("nDCG", "PSP"))]
    return on_equal_terms(results, "equal-terms-all", "all", metrics)


def tuned_for(results: Results, scope: Scope) -> str:
    """`tail` or `all`. Labels that have no search of their own are ranked by the other's models."""
    searched = search_terms(results, scope.dataset)["labels"]
    return str(scope.labels if scope.labels in searched else searched[0])


def tuning(contest: Contest) -> str:
    """What the methods of a contest on equal terms were tuned for, and what follows from that."""
    results, words = contest.results, {"tail": "the tail", "all": "all labels"}
    if not contest.scopes:
        return ""
    shown = contest.scopes[0].labels
    others = [x.dataset for x in contest.scopes if tuned_for(results, x) != shown]
    if not others:
        return f"The settings were chosen for {words[shown]}."
    where = f" on {listed(map(results.dataset_title, others))}" * (
        len(others) < len(contest.scopes)
    )
    return (
        f"The settings{where} were chosen for {words['all' if shown == 'tail' else 'tail']}, "
        f"so a method may do better with settings chosen for {words[shown]}."
    )


def equal_entrants(results: Results) -> list[Entrant]:
    """The tuned methods, and what the user brought that was not tuned, such as a file of scores."""
    tuned = list(filter(_is_tuned, results.entrants()))
    replaced = {(entrant.method, "default") for entrant in tuned}
    return [*tuned, *(entrant for entrant in results.own if entrant[:2] not in replaced)]


def equal_references(results: Results) -> list[Entrant]:
    tuned = {x.method: x for x in results.entrants() if _is_tuned(x)}
    return [tuned[name] for name in results.config["compare_with"] if name in tuned]


def is_users(results: Results, entrant: Entrant) -> bool:
    """Whether an entrant is a plugin, a file of scores or a variant that the user brought."""
    plugin = _is_tuned(entrant) and entrant.method in results.config["plugins"]
    return plugin or entrant.role is Role.OWN


def equal_terms_notes(contest: Contest) -> list[str]:
    names = [contest.results.title(x) for x in contest.entrants if not _is_tuned(x)]
    notes = [f"There was no search for the settings of {listed(names)}."] if names else []
    return notes + grid.not_run_notes(contest.results, (x.dataset for x in contest.scopes))


def _is_tuned(entrant: Entrant) -> bool:
    return entrant.role is Role.EQUAL_TERMS
