"""The two ways to compare methods: each as published, or all on equal terms."""

from __future__ import annotations

from collections.abc import Sequence

from tailwise.report import grid
from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope
from tailwise.report.text import listed

AS_PUBLISHED = (
    "Each method runs as published, with its own weighting and settings, so some are tuned for "
    "the tail and others are not."
)
EQUAL_TERMS = (
    "Every method has the same feature weightings to choose from, the same budget of trials and "
    "the same validation rows."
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


def is_tuned_for_tail(results: Results, dataset: str) -> bool:
    """If not, a data set's methods are tuned for all labels, and their tail is reported beside."""
    own = results.config["data"].get(dataset, {}).get("equal_terms", {})
    return "tail" in own.get("labels", results.config["equal_terms"]["labels"])


def tuning(contest: Contest) -> str:
    """A sentence on the labels that the methods of a contest on equal terms were tuned for."""
    results, scopes = contest.results, contest.scopes
    on_all = [x for x in scopes if x.labels == "all" or not is_tuned_for_tail(results, x.dataset)]
    if on_all == list(scopes):
        return "Here they are tuned for all labels."
    titles = listed([results.dataset_title(scope.dataset) for scope in on_all])
    return "Here they are tuned for the tail" + (
        f", but for all labels on {titles}." if on_all else "."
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
    notes = [f"Taken as given, without a search: {', '.join(names)}."] if names else []
    return notes + grid.not_run_notes(contest.results, (x.dataset for x in contest.scopes))


def _is_tuned(entrant: Entrant) -> bool:
    return entrant.role is Role.EQUAL_TERMS
