"""A table, and its CSV, Markdown and LaTeX. The HTML page draws it from the same cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING

from tailwise.report.text import as_csv, as_markdown

if TYPE_CHECKING:
    from tailwise.report.contest import Contest


@dataclass(frozen=True)
class Cell:
    """A number with what is known about it, or a text. CSV gives each part its own column."""

    value: float | str | None = None
    low: float | None = None
    high: float | None = None
    #: The standard deviation over seeds or splits.
    spread: float | None = None
    published: float | None = None
    digits: int = 2
    bold: bool = False
    #: A sign before the value, which one of the table's notes explains.
    mark: str = ""
    #: Why there is no value, or a warning about it.
    note: str = ""
    #: Whether a value that rounds to zero is shown as `< 0.0001`, as a p-value should be.
    never_zero: bool = False

    def lines(self) -> tuple[str, list[str]]:
        """The value as shown, and the small print under it."""
        main = self.value if isinstance(self.value, str) else self._shown(self.value)
        if self.spread is not None:
            main += f" ±{self._shown(self.spread)}"
        small = []
        if self.low is not None:
            small.append(f"{self._shown(self.low)} to {self._shown(self.high)}")
        if self.published is not None:
            small.append(f"published {self._shown(self.published)}")
        if self.note:
            small.append(self.note)
        return f"{self.mark} {main}".strip(), small

    def _shown(self, number: float | None) -> str:
        if number is None:
            return ""
        if self.never_zero and not round(number, self.digits):
            return f"< {10**-self.digits:.{self.digits}f}"
        return f"{round(number, self.digits) + 0.0:,.{self.digits}f}".replace("-", "−")


def as_cell(value: object) -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, Integral):
        return Cell(int(value), digits=0)
    if isinstance(value, Real):
        return Cell(None if math.isnan(value) else float(value))
    return Cell(None if value is None else str(value))


@dataclass(frozen=True)
class Table:
    """Rows of cells, plain numbers or text. Every writer escapes the text."""

    #: The file name without its suffix, and the anchor in the page.
    name: str
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()
    #: The paired tests behind its marks.
    contest: Contest | None = None
    #: Whether a cell shows its value alone, as in a paper. The CSV file still has its other parts.
    values_only: bool = False

    @property
    def cells(self) -> list[list[Cell]]:
        return [[as_cell(value) for value in row] for row in self.rows]

    def csv(self) -> str:
        columns: list[list[object]] = []
        for name, cells in zip(self.header, self.columns, strict=True):
            columns.append([name, *(_stored(cell.value, cell.digits) for cell in cells)])
            for part in ("low", "high", "spread", "published", "bold", "mark", "note"):
                values = [_stored(getattr(cell, part), cell.digits) for cell in cells]
                if any(value != "" for value in values):
                    columns.append([f"{name} {part}", *values])
        return as_csv(zip(*columns, strict=True))

    def markdown(self) -> str:
        def shown(cell: Cell) -> str:
            main, small = cell.lines()
            main = f"**{as_markdown(main)}**" if cell.bold else as_markdown(main)
            small = [f"<sub>{as_markdown(line)}</sub>" for line in small]
            return "<br>".join(filter(None, [main, *small]))

        rules = ["--:" if numeric else ":--" for numeric in self.numeric]
        rows = [map(as_markdown, self.header), rules, *(map(shown, row) for row in self.shown())]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts = f"# {as_markdown(self.title)}", as_markdown(self.caption), grid
        return "\n\n".join([*parts, *map(as_markdown, self.notes)]) + "\n"

    @property
    def columns(self) -> list[list[Cell]]:
        cells = self.cells
        return [[row[place] for row in cells] for place in range(len(self.header))]

    @property
    def texts(self) -> set[str]:
        """The distinct texts among the cells."""
        return {value for row in self.rows for value in row if isinstance(value, str)}

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        return [
            any(isinstance(cell.value, Real) or cell.published is not None for cell in column)
            for column in self.columns
        ]

    def shown(self) -> list[list[Cell]]:
        """The cells as a reader sees them. A text in the first column stands where it changes."""
        rows, previous = self.cells, None
        if self.values_only:
            rows = [[Cell(x.value, digits=x.digits, bold=x.bold) for x in row] for row in rows]
        for row in rows:
            if row[0] == previous and isinstance(row[0].value, str):
                row[0] = Cell()
            else:
                previous = row[0]
        return rows


def _stored(value: object, digits: int) -> object:
    if value is None or value is False:
        return ""
    if value is True:
        return "yes"
    return round(float(value), digits + 2) + 0.0 if isinstance(value, float) else value
