import csv
import io
import re

import pytest

from tailwise.report.latex import render
from tailwise.report.latex.characters import as_latex
from tailwise.report.table import Cell, Table
from tailwise.report.text import as_csv, unguarded

AWKWARD = ["=1+1", "<script>", "a_b & c", "$x$", "a|b\nc", "[x]\\"]
TABLE = Table("t", "<T>", "50% #1", ["=name", "n"], [[name, -1.5] for name in AWKWARD], ["_note_"])


def test_csv_guards_text_but_not_numbers():
    lines = list(csv.reader(io.StringIO(TABLE.csv())))
    assert lines[:3] == [["'=name", "n"], ["'=1+1", "-1.5"], ["<script>", "-1.5"]]


@pytest.mark.parametrize("text", ["=1+1", " @x", "-x", "+x", "'=x", "'tis", "a=b"])
def test_guarded_text_comes_back_as_it_was(text):
    [[written]] = csv.reader(io.StringIO(as_csv([[text]])))
    assert written.lstrip()[0] not in "=+-@"
    assert unguarded(written) == text


def test_markdown_keeps_text_as_text():
    text = TABLE.markdown()
    for escaped in ("&lt;script&gt;", r"a\_b &amp; c", r"\$x\$", r"a\|b c", r"\_note\_", "&lt;T"):
        assert escaped in text


def test_latex_keeps_text_as_text():
    text = render(TABLE)
    for escaped in (
        r"a\_b \& c",
        r"$\$$x$\$$",
        r"\textless{}script",
        r"{[}x]\textbackslash{}",
        r"50\%",
    ):
        assert escaped in text


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("Dvor\u030cák", r"Dvo\v{r}\'{a}k"),
        ("λ ≥ 東", r"$\lambda$ $\geq$ \codepoint{6771}"),
        ("a--b – c—''", "a-{}-b {--} c{---}'{}'"),
    ],
)
def test_latex_spells_any_character_in_ascii(text, spelled):
    assert as_latex(text) == spelled


@pytest.mark.parametrize(("rows", "columns"), [(3, 2), (3, 30), (200, 2), (200, 30)])
def test_latex_shows_each_number_once_in_the_line_of_its_name(rows, columns):
    lines = [[f"name{x}", *(x + y / 100 for y in range(columns))] for x in range(rows)]
    text = render(Table("t", "", "", ["Name", *"v" * columns], lines))
    found = [
        (name, float(number))
        for name, rest in re.findall(r"^(name\d+) (.*)", text, re.MULTILINE)
        for number in re.findall(r"[\d.]+", rest)
    ]
    assert sorted(found) == sorted((x[0], round(y, 2)) for x in lines for y in x[1:])
    assert ("Continued." in text) == (rows > 3)


def test_latex_does_not_number_a_table_twice():
    text = render(Table("t", "Table 2: Results", "Means.", ["a"], [[1]]))
    assert "{Results (published as Table 2). Means.}" in text


def test_a_tiny_p_value_is_not_shown_as_zero():
    shown = [Cell(p, digits=4, never_zero=True).lines()[0] for p in (1e-9, 0.00012)]
    assert shown == ["< 0.0001", "0.0001"]


def test_a_cells_parts_get_columns_of_their_own_in_csv():
    cell = Cell(8.39, 7.4, 9.5, published=9.18, bold=True)
    table = Table("t", "", "", ["P@1"], [[cell], [Cell("undefined", note="no rows")]])
    assert table.csv().splitlines() == [
        "P@1,P@1 low,P@1 high,P@1 published,P@1 bold,P@1 note",
        "8.39,7.4,9.5,9.18,yes,",
        "undefined,,,,,no rows",
    ]
    assert "**8.39**<br><sub>7.40 to 9.50</sub><br><sub>published 9.18</sub>" in table.markdown()
