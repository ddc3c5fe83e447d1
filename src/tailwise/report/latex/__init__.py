"""A table as LaTeX. Pandas writes the grid, and graphicx shrinks one that is too wide."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

import pandas as pd

from tailwise.report.latex.characters import CODE_POINT, CODE_POINT_DEFINITION, as_latex, plain
from tailwise.report.table import Cell, Table

#: In characters: where a cell's text and a heading wrap, and what fits one column of two.
_CELL_WIDTH, _HEADING_WIDTH, _COLUMN_WIDTH = 40, 14, 50
#: The lines that fit a page, and the characters of a caption or note that take up one of them. A
#: longer table goes on in further floats.
_PAGE_LINES, _PROSE_WIDTH = 38, 70
_SHRUNK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def render(table: Table) -> str:
    sides = ["r" if numeric else "l" for numeric in table.numeric]
    names = [textwrap.wrap(plain(x), _HEADING_WIDTH, max_lines=6) for x in table.header]
    header = [_stacked(list(map(as_latex, x)), y, "b") for x, y in zip(names, sides, strict=True)]
    widths = (max((len(x.lines()[0]) for x in column), default=0) for column in table.columns)
    kind = "table" if sum(width + 4 for width in widths) <= _COLUMN_WIDTH else "table*"
    # LaTeX puts its own number first.
    title = re.sub(r"^(Table \d+): (.*)", r"\2 (published as \1)", table.title).rstrip(".")
    # The list of tables breaks no long word, and may come before `CODE_POINT` is defined.
    is_plain = CODE_POINT not in as_latex(title) and not re.search(r"\S{20}", title)
    listed = title if is_plain else table.name
    caption = rf"\caption[{{{_prose(listed)}}}]{{{_prose(f'{title}. {table.caption}')}}}"

    pages, floats = list(_pages(table, sides)), []
    for number, rows in enumerate(pages):
        grid = pd.DataFrame(rows, columns=header).style.hide()
        lines = [
            rf"\begin{{{kind}}}\setlength{{\emergencystretch}}{{\linewidth}}",
            r"\addtocounter{table}{-1}\caption[]{Continued.}"
            if number
            else rf"{caption}\label{{tab:{table.name}}}",
            rf"\centering\footnotesize\smallskip{_SHRUNK}{{%",
            grid.to_latex(column_format=f"@{{}}{''.join(sides)}@{{}}", hrules=True).strip() + "}",
            rf"\par\smallskip\raggedright {_prose(' '.join(table.notes))}" * (rows is pages[-1]),
            rf"\end{{{kind}}}" + r"\clearpage" * (len(pages) > 1),
        ]
        floats.append("\n".join(filter(None, lines)))
    text = "\n".join(floats)
    definition = f"{CODE_POINT_DEFINITION}\n" if f"{CODE_POINT}{{" in text else ""
    return f"% Needs booktabs and graphicx.\n{definition}{text}\n"


def _pages(table: Table, sides: list[str]) -> Iterator[list[list[str]]]:
    """The rows of each float. A rule parts the groups of rows that share their first cell."""
    shown, page, height = table.shown(), list[list[str]](), 0
    room = _PAGE_LINES - len("".join([table.title, table.caption, *table.notes])) // _PROSE_WIDTH
    grouped = any(row[0].value is None for row in shown)
    for row, whole in zip(shown, table.cells, strict=True):
        if page and height + max(len(_lines(cell)) for cell in row) > max(room, _PAGE_LINES // 3):
            yield page
            page, height = [], 0
        starts_group = row[0].value is not None
        cells = list(map(_lines, [row[0] if starts_group or page else whole[0], *row[1:]]))
        first, *others = (_stacked(x, side, "t") for x, side in zip(cells, sides, strict=True))
        page.append([r"\midrule " * bool(grouped and starts_group and page) + first, *others])
        height += max(1, *map(len, cells))
    yield page


def _lines(cell: Cell) -> list[str]:
    main, small = cell.lines()
    style = r"\textbf{{{}}}" if cell.bold else "{}"
    return [
        each.format(as_latex(line))
        for text, each in ((main, style), *((x, r"{{\scriptsize {}}}") for x in small))
        for line in textwrap.wrap(plain(text), _CELL_WIDTH, max_lines=_PAGE_LINES // 2)
    ]


def _stacked(lines: list[str], side: str, level: str) -> str:
    text = r" \\ ".join(lines)
    frame = rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}"
    return rf"{frame}{text}\end{{tabular}}" if lines[1:] else text


def _prose(text: str) -> str:
    """Text in which a line can break within a long word, such as a path."""
    words = (textwrap.wrap(word, 16) for word in plain(text).split())
    return " ".join(r"\hspace{0pt}".join(map(as_latex, word)) for word in words)
