"""One line on what each method of a run is."""

from __future__ import annotations

import inspect

from tailwise.base.registry import method_class, method_names
from tailwise.report.entrants import Entrant, Role
from tailwise.report.results import Results, Scope


def descriptions(results: Results) -> dict[str, str]:
    """By the title of each method that ran in its own right, in the order of the config."""
    found: dict[str, str] = {}
    for dataset in results.ran:
        for entrant in results.entrants(Scope(dataset)):
            if entrant.competes or entrant.role is Role.EQUAL_TERMS:
                method = Entrant(entrant.method)
                found[results.plain_title(method)] = description(results, method, dataset)
    return found


def description(results: Results, entrant: Entrant, dataset: str) -> str:
    """A built-in method is described by the first paragraph of its class's docstring. A plugin's
    class is never imported for this, since reading results must not run code that they name."""
    config, name = results.provenance_of(dataset)["config"], entrant.method
    if name in config["predictions"]:
        return "Scores that another tool made, read from a file."
    if (plugin := config["plugins"].get(name)) is not None:
        if "class" in plugin:
            return f"A plugin: the Python class `{plugin['class']}`."
        return "A plugin: an external program that the run started."
    summary = inspect.getdoc(method_class(name)) if name in method_names() else None
    return " ".join((summary or "It has no description.").partition("\n\n")[0].split())
