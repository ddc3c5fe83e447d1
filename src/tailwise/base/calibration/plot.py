"""The reliability plot: how often labels were true, against the probability that they got."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tailwise.base.calibration.judged import BINS, Bins
from tailwise.errors import TailwiseError, file_error
from tailwise.metrics.uncertainty import wilson
from tailwise.utils.files import PathLike, atomic
from tailwise.utils.outputs import PLOT_METADATA, check_output

_COLOURS = {"head": "#0072B2", "tail": "#D55E00", "unseen": "#009E73"}


def plot_format(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".pdf", ".svg"):
        raise file_error(path, "the name of a plot must end in .png, .pdf or .svg.")
    return suffix[1:]


def plot_reliability(path: PathLike, bins: Mapping[str, Bins], title: str) -> None:
    """For each kind of label, its bins with 95% intervals, above the number of labels in each."""
    from matplotlib.figure import Figure

    format = plot_format(path)
    check_output(path, "plot")
    if not bins:
        raise TailwiseError(
            "The model scored no label for these rows, so there is nothing to plot."
        )
    figure = Figure((1 + 3.2 * len(bins), 4.8), dpi=150, layout="constrained")
    grid = figure.subplots(
        2, len(bins), squeeze=False, sharex=True, sharey="row", height_ratios=(4, 1)
    )
    for (shares, counts), (kind, each) in zip(grid.T, bins.items(), strict=True):
        sizes, expected, observed = each
        reach = [np.abs(wilson(observed, sizes, z) - observed) for z in (-1.96, 1.96)]
        shares.plot([0, 1], [0, 1], "--", color="#777777", linewidth=0.8)
        shares.errorbar(expected, observed, reach, fmt="o-", color=_COLOURS[kind], markersize=4)
        error = f"error {each.error:.3f}, by chance alone {each.by_chance:.3f}"
        shares.set_title(f"{kind.capitalize()} labels\n{error}", fontsize=10)
        middles = (np.floor(expected * BINS) + 0.5) / BINS
        counts.bar(middles, sizes, 0.9 / BINS, color=_COLOURS[kind], log=True)
        counts.set_xlabel("Probability given")
    grid[0, 0].set_ylabel("Share that was true, with 95% interval")
    grid[1, 0].set(ylabel="Labels", ylim=(0.5, None))
    figure.suptitle(title, fontsize=10, fontweight="bold")
    with atomic(path) as partial:
        figure.savefig(partial, format=format, metadata=PLOT_METADATA)
