"""A figure with one panel for each data set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from tailwise.report.figure import Figure, grid_size, legend_below, panels
from tailwise.report.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def panel_figure(
    results: Results,
    datasets: Iterable[str],
    draw_panel: Callable[[Results, str, Axes], None],
    name: str,
    title: str,
    caption: str,
    published: str = "",
    sharey: bool = False,
) -> Iterator[Figure]:
    """Yield a figure with a panel for each of the `datasets`, or nothing if there is none.

    The panels share one legend. `published` says what the paper's own figure shows.
    """
    names = list(datasets)

    def draw(canvas: Canvas) -> None:
        grid = panels(canvas, [results.dataset_title(x) for x in names], sharey=sharey)
        for dataset, axes in zip(names, grid, strict=True):
            draw_panel(results, dataset, axes)
        n_entries = len(grid[0].get_legend_handles_labels()[1])
        legend_below(canvas, 3 if len(grid) == 1 else 6 if n_entries <= 6 else 4)

    if names:
        yield Figure(name, title, caption, draw, grid_size(len(names), height=2.3), published)
