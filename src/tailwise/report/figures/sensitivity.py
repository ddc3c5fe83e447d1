"""How TAIL's precision depends on each of its three settings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailwise.report.entrants import Entrant
from tailwise.report.figure import COLOURS, MARKERS, Figure, grid_size, legend_below, panels
from tailwise.report.results import Results, Scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_SETTINGS = {
    "gamma": "γ, the centres per positive row",
    "neighbours": "Head neighbours",
    "negatives": "Negatives sampled per positive row",
}


def figures(results: Results) -> Iterator[Figure]:
    for setting, words in _SETTINGS.items():
        points = {name: _points(results, name, setting) for name in results.ran}
        points = {name: found for name, found in points.items() if found}
        if points:
            yield Figure(
                f"sensitivity-{setting}",
                f"TAIL's sensitivity to {setting}",
                "Means over seeds, with 95% intervals as bands. The values tried are evenly "
                "spaced. They are judged on test rows, so they must not be used to choose one.",
                partial(_draw, results, points, words),
                grid_size(len(points), height=2.0),
            )


def _points(results: Results, dataset: str, setting: str) -> dict[str, Entrant]:
    """The variants of a sweep by the setting's value, smallest first."""
    entrants = [x for x in results.entrants(Scope(dataset)) if x.method == "tail"]
    found = {
        x.variant.partition("=")[2]: x for x in entrants if x.variant.startswith(f"{setting}=")
    }
    return {value: found[value] for value in sorted(found, key=_size)}


def _size(value: str) -> float:
    try:
        return float(value)
    except ValueError:  # A word, such as the one for "every negative".
        return np.inf


def _draw(
    results: Results, points: dict[str, dict[str, Entrant]], words: str, canvas: Canvas
) -> None:
    titles = [results.dataset_title(name) for name in points]
    for axes, (dataset, entrants) in zip(panels(canvas, titles), points.items(), strict=True):
        places = range(len(entrants))
        for k, colour, marker in zip(results.ks, COLOURS, MARKERS, strict=False):
            values = [results.value(Scope(dataset), x, f"P@{k}") for x in entrants.values()]
            means, lows, highs = np.array([x[:3] if x else [None] * 3 for x in values], float).T
            axes.plot(places, means, marker=marker, color=colour, label=f"P@{k}")
            axes.fill_between(places, lows, highs, color=colour, alpha=0.15, lw=0)
        axes.set_xticks(places, list(entrants))
        axes.set(xlabel=words, ylabel="Tail precision (%)", ylim=(0, None))
    legend_below(canvas)
