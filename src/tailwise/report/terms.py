"""A table's notes on its comparisons: their sizes, their searches and their short rankings."""

from __future__ import annotations

from typing import Any

from tailwise.report.contest import Contest
from tailwise.report.entrants import Entrant, Role
from tailwise.report.metric_names import depth_of
from tailwise.report.results import Results
from tailwise.report.text import counted, listed

#: Short rankings are named from this percentage of the test rows.
_SHORT_PERCENT = 0.1


def search_terms(results: Results, dataset: str) -> dict[str, Any]:
    """The config's `equal_terms` as they applied to a data set."""
    config = results.provenance.get("runs", {}).get(dataset, results.provenance)["config"]
    general, own = config["equal_terms"], config["data"].get(dataset, {}).get("equal_terms", {})
    return {**general, **own, "ranges": general["ranges"] | own.get("ranges", {})}


def search_in_words(results: Results, dataset: str) -> str:
    """Such as `up to 8 trials and the feature weightings tfidf and unit`."""
    terms = search_terms(results, dataset)
    weightings = (
        f"feature weighting{'s' * (len(terms['features']) > 1)} {listed(terms['features'])}"
    )
    return f"up to {counted(terms['trials'], 'trial')} and the {weightings}"


def contest_notes(contest: Contest) -> list[str]:
    """Each data set's number of methods and its search, if they differ or there is a search."""
    results, ranged = contest.results, []
    alike: dict[str, list[str]] = {}
    fields = {name: here for name, here in _entrants_by_dataset(contest).items() if here}
    searched = any(x.role is Role.EQUAL_TERMS for here in fields.values() for x in here)
    for dataset, here in fields.items():
        title, words = results.dataset_title(dataset), counted(len(here), "method")
        if tuned := [x for x in here if x.role is Role.EQUAL_TERMS]:
            words += f", with {search_in_words(results, dataset)}"
            ranges = search_terms(results, dataset)["ranges"]
            ranged += [f"{results.title(x)} on {title}" for x in tuned if ranges.get(x.method)]
        alike.setdefault(words, []).append(title)
    sentences = [
        f"On {listed(names)}, the comparison has {words}." for words, names in alike.items()
    ]
    if sentences[1:]:
        sentences.insert(
            0, "The comparisons differ, so a first place does not mean the same in each."
        )
    if ranged:
        sentences.append(f"The config sets its own search ranges for {listed(ranged)}.")
    notes = [" ".join(sentences)] if searched or sentences[1:] else []
    return notes + _own_search_notes(results, fields)


def _own_search_notes(results: Results, fields: dict[str, list[Entrant]]) -> list[str]:
    """The methods that were given several values of a setting, where the others are untuned."""
    chose = {(x["dataset"], x["method"], x["variant"]) for x in results.costs if x["chosen"]}
    alike: dict[str, list[str]] = {}
    for dataset, here in fields.items():
        plain = (x for x in here if x.competes and x.variant == "default")
        if titles := [results.title(x) for x in plain if (dataset, x.method, x.variant) in chose]:
            alike.setdefault(listed(titles), []).append(results.dataset_title(dataset))
    sentences = [
        f"On {listed(datasets)}, {methods} had settings chosen on validation rows."
        for methods, datasets in alike.items()
    ]
    return [" ".join(sentences)] if sentences else []


def short_ranking_notes(contest: Contest) -> list[str]:
    """The entrants that leave places of the tail's ranking empty, as a tree's beam can."""
    results, k, parts = contest.results, max(map(depth_of, contest.metrics), default=1), []
    for scope in (x for x in contest.scopes if x.labels == "tail"):
        shares = {x: results.mean(scope, x, f"short-rankings@{k}") or 0 for x in contest.entrants}
        short = {results.title(x): share for x, share in shares.items() if share >= _SHORT_PERCENT}
        if named := [f"{share:.1f}% of the rows for {name}" for name, share in short.items()]:
            parts.append(f"On {results.dataset_title(scope.dataset)}, that is {listed(named)}.")
    few = "no tail label" if k == 1 else f"fewer than {k} tail labels"
    start = f"For some test rows, a method suggests {few}, and an empty place counts as a miss."
    return [" ".join([start, *parts])] if parts else []


def _entrants_by_dataset(contest: Contest) -> dict[str, list[Entrant]]:
    found: dict[str, set[Entrant]] = {scope.dataset: set() for scope in contest.scopes}
    for scope in contest.scopes:
        found[scope.dataset].update(*(contest.standing(scope, x) for x in contest.metrics))
    return {name: [x for x in contest.entrants if x in here] for name, here in found.items()}
