"""A figure, the style that all figures share, and files whose bytes repeat."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tailwise.report.text import as_plot_text, listed
from tailwise.utils.files import atomic

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#777777"

#: The width of two columns of a paper, in inches.
PAGE_WIDTH = 7.0
PNG_DPI = 170
_TITLE_LETTERS = 66

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


@dataclass(frozen=True)
class Figure:
    """A picture that is drawn only when it is written."""

    #: The file name without its suffix, and the anchor in the page.
    name: str
    title: str
    caption: str
    #: Draws on an empty matplotlib figure. Pass users' names through `as_plot_text`.
    draw: Callable[[Canvas], object]
    size: tuple[float, float] = (PAGE_WIDTH, 2.6)
    #: What the paper's own figure shows.
    published: str = ""

    def write(self, folder: Path) -> None:
        """As PNG and PDF, without the date or the versions. The PNG describes itself in words."""
        of_pdf = dict.fromkeys(("CreationDate", "Creator", "Producer"))
        png, pdf = (folder / f"{self.name}.{suffix}" for suffix in ("png", "pdf"))
        self.save({png: {"Software": None}, pdf: of_pdf})

    def save(self, files: Mapping[Path, Mapping[str, Any]]) -> None:
        """Write these files, each with its metadata and in the format of its suffix."""
        from matplotlib import layout_engine, rcsetup, style
        from matplotlib.figure import Figure as Canvas

        colours: dict[Any, Any] = {"axes.prop_cycle": rcsetup.cycler(color=COLOURS)}
        with style.context(["default", _STYLE, colours]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            canvas = Canvas(self.size, PNG_DPI, layout="constrained")
            self.draw(canvas)
            # Laying out costs more than drawing, so do it once for all files.
            layout_engine.ConstrainedLayoutEngine().execute(canvas)
            canvas.set_layout_engine(None)
            for file, metadata in files.items():
                form = file.suffix[1:].lower()
                described = {"Description": _description(canvas)} if form == "png" else {}
                with atomic(file) as path:
                    canvas.savefig(path, format=form, metadata={**metadata, **described})


def _description(canvas: Canvas) -> str:
    """What a drawn figure shows, for a reader who cannot see it."""
    parts = {
        "Its panels are": [axes.get_title("left") for axes in canvas.axes],
        "The horizontal axis shows": [axes.get_xlabel().partition("\n")[0] for axes in canvas.axes],
        "The vertical axis shows": [axes.get_ylabel() for axes in canvas.axes],
        "Its legend lists": [text.get_text() for x in canvas.legends for text in x.get_texts()],
    }
    sentences = ["A chart."]
    for start, texts in parts.items():
        if distinct := dict.fromkeys(" ".join(text.split()) for text in texts if text):
            sentences.append(f"{start} {listed(distinct)}.")
    return " ".join(sentences)


def grid_size(count: int, height: float = 2.2, extra: float = 0.4) -> tuple[float, float]:
    """The size of a figure of `count` panels, with `extra` inches for a legend."""
    rows, columns = grid_shape(count)
    return PAGE_WIDTH if columns > 1 else 4.6, rows * height + extra


def panels(canvas: Canvas, titles: Sequence[str], across: int = 3, **shared: Any) -> list[Axes]:
    """One titled panel for each title, at most `across` in a row."""
    shape = grid_shape(len(titles), across)
    grid = list(canvas.subplots(*shape, squeeze=False, **shared).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(textwrap.fill(as_plot_text(title), _TITLE_LETTERS // shape[1]))
    for axes in grid[len(titles) :]:
        axes.remove()
    return grid[: len(titles)]


def line_styles() -> Iterator[dict[str, Any]]:
    """A style for each of many lines. The colours come round again dotted, and then dashed."""
    for line, colour in cycle(product(("-", ":", "--"), COLOURS)):
        yield {"linestyle": line, "color": colour}


def legend_below(canvas: Canvas, columns: int = 5) -> None:
    """One legend for all panels, with each label once."""
    handles: dict[str, Any] = {}
    for axes in canvas.axes:
        found, labels = axes.get_legend_handles_labels()
        handles.update(zip(labels, found, strict=True))
    if handles:
        canvas.legend(handles.values(), list(handles), loc="outside lower center", ncols=columns)


def grid_shape(count: int, across: int = 3) -> tuple[int, int]:
    """The fewest rows for `count` panels, and the fewest columns for those rows."""
    rows = -(-count // across)
    return rows, -(-count // rows)
