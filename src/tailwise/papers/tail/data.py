"""The paper's Table 1 and Figure 1: the data sets, and how often their labels occur."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tailwise.experiments.panels import panel_figure
from tailwise.papers.tail import published
from tailwise.report.chapter import DATA, Chapter
from tailwise.report.chapters.data import statistic_cell
from tailwise.report.figure import COLOURS, Figure
from tailwise.report.grid import not_run_notes
from tailwise.report.results import Results, is_true
from tailwise.report.table import Table
from tailwise.report.targets import AUDIT, Outline, Target, figure, of, table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The one data set of the paper's Figure 1.
_SHOWN = "wiki10"
# Each column's heading, our statistic, and the column of the published table.
_TABLE_1 = (
    ("Training rows", "train_rows", "train_rows"),
    ("Features", "features", "feature_count"),
    ("Labels", "labels", "label_count"),
    ("Test rows", "test_rows", "test_rows"),
    ("Labels per row", "labels_per_point", "labels_per_row"),
    ("Rows per label", "points_per_label", "rows_per_label"),
)


def show(results: Results) -> Iterator[Table | Figure]:
    yield from _tables(results)
    caption = (
        "The labels are sorted by their number of training rows, and the shaded ones are the tail. "
        "Labels without a training row are left out."
    )
    if results.with_papers and (_SHOWN not in results.ran or results.synthetic(_SHOWN)):
        caption += " The paper's figure shows Wiki10, which was not run here."
    title = published.numbered(results, "Figure 1", "How often each label occurs")
    theirs = "It shows Wiki10, where over 70% of the labels have at most 15 training rows."
    yield from panel_figure(results, results.ran, _draw, "figure1", title, caption, theirs)


def _tables(results: Results) -> Iterator[Table]:
    def row(name: str, printed: dict[str, float]) -> list[object]:
        cells = (
            statistic_cell(results.statistic(name, x), " per " in heading, printed.get(column))
            for heading, x, column in _TABLE_1
        )
        return [results.dataset_title(name), *cells]

    caption = "The size of each data set. The averages are over training and test rows together."
    header = ["Data set", *(heading for heading, _, _ in _TABLE_1)]
    title = published.numbered(results, "Table 1", "The data sets")
    notes = published.stand_in_notes(results, results.ran) + not_run_notes(results, results.shown)
    yield Table("table1", title, caption, header, [row(name, {}) for name in results.ran], notes)

    printed = published.DATA.to_dict("index")
    rows = [row(x, printed[x]) for x in published.paper_datasets(results) if x in results.ran]
    caption += " For Wiki10 alone, the paper's rows per label count only the training rows."
    yield Table("table1-published", "Table 1 beside the published figures", caption, header, rows)


def targets(outline: Outline) -> Iterator[Target]:
    yield from (table("table1", of(AUDIT)), figure("figure1", of(AUDIT)))
    if outline.config["show"]["papers"]:
        yield table("table1-published", published.on_papers_data(of(AUDIT)))


def _draw(results: Results, dataset: str, axes: Axes) -> None:
    counted = results.table("label_counts")
    labels = counted[(counted["dataset"] == dataset) & (counted["count"] > 0)]
    counts, n_labels = np.unique(labels["count"], return_counts=True)
    edges = np.concatenate([[0], np.cumsum(n_labels)])
    cut = int(labels["tail"].map(is_true).sum())
    axes.stairs(counts, edges, baseline=None, color=COLOURS[0], lw=1.3)
    axes.axvspan(0, cut, color=COLOURS[1], alpha=0.12, lw=0)
    axes.axvline(cut, color=COLOURS[1], lw=0.9)
    at_cut, share = counts[np.searchsorted(edges, cut) - 1], cut / edges[-1]
    text = f"tail: {cut:,}\nlabels with\n≤ {at_cut:,} {'row' if at_cut == 1 else 'rows'}"
    left = 0.03 + (share if share < 0.45 else 0)
    axes.text(left, 0.97, text, transform=axes.transAxes, va="top", size=7)
    axes.set(xlabel="Labels, rarest first", ylabel="Training rows", yscale="log")
    axes.set_xlim(0, edges[-1] * 1.02)
    axes.set_ylim(10 ** np.floor(np.log10(counts[0])) * 0.8, max(counts[-1] * 1.5, 12))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")


CHAPTER = Chapter(DATA, show, place=70, targets=targets)
