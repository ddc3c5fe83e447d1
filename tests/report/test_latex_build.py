"""Every table compiles and fits the page. `.ci/report` installs LaTeX and runs this."""

import random
import string

import pytest

from tailwise.report.reference import joining
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tests.report.latex import document, faults, needs_latex
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of
from tests.report.test_chosen import follow_the_guide, guide
from tests.support import ROOT

pytestmark = needs_latex

HOSTILE = [
    r"\input{missing} \end{table} $x^_ & 50% #1 ~ ^^M [a] * }",
    '"q" `b\' -- ?` <|> “c” – — \x00\n\u2028\u202e',
    "Dvořák ß ąþ λΩ e\u0301\u0323 Москва 東京 عربى 🙂",
    "W" * 150,
    "a long name " * 60,
]
PAGES = ["a4paper", "letterpaper", "letterpaper,12pt", "a4paper,twocolumn"]


def tables_of(folder):
    return [item for item in contents_of(folder).items.values() if isinstance(item, Table)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """The tables that today's code makes of the published results."""
    folder, new = Results(ROOT / "results" / "reference"), tmp_path_factory.mktemp("joined")
    tidy = {path.name for path in folder.path.glob("*.csv")} - {"claims.csv"}
    joining.join([joining.kept_part(name, folder) for name in folder.finished], folder, tidy, new)
    return tables_of(new)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    run = MadeUpRun(tmp_path_factory.mktemp("hostile"), ks=[1, 2, 3, 4, 5])
    skills = {"br": STRONG, "br/tuned": FAIR, "M" * 60: WEAK, HOSTILE[0]: FAIR}
    for number, title in enumerate(HOSTILE):
        run.add(f"set{number}", skills, title=title, names=HOSTILE)
    return tables_of(run.leave_out("eurlex", f"No /{'folder' * 40}. {HOSTILE[2]}").finish())


@pytest.fixture(scope="module")
def drawn():
    """Tables of any shape, with runs of one character, so that no width can be guessed too low."""
    rng = random.Random(0)
    alphabet = string.printable + "±−×·≥≤≈…↑↓→†‡–—“”ßÆŒøŁıíÅçšőαμψωΓΩ東🙂"

    def text():
        letters = rng.sample(alphabet, rng.choice([1, 1, 5]))
        words = ("".join(rng.choices(letters, k=rng.choice([1, 4, 30]))) for _ in range(40))
        return " ".join(next(words) for _ in range(rng.choice([1, 1, 1, 2, 9])))

    def cell(numeric):
        x, bold = rng.choice([1, -1e3, 1e30]) * rng.random(), rng.random() < 0.3
        return Cell(x, x, x, x, mark="↑", bold=bold) if numeric else Cell(text(), note=text())

    tables = []
    for number in range(25):
        kinds = [rng.random() < 0.4 for _ in range(rng.choice([1, 2, 5, 14]))]
        rows = [list(map(cell, kinds)) for _ in range(rng.choice([1, 3, 8]))]
        tables.append(Table(f"t{number}", text(), text(), [text() for _ in kinds], rows, [text()]))
    lines = [[Cell(x * 130, bold=bold, note=x * 130)] for x in alphabet for bold in (False, True)]
    return [*tables, Table("each", "Each character", "", ["Text"], lines)]


@pytest.mark.parametrize("options", PAGES)
@pytest.mark.parametrize("tables", ["reference", "hostile", "drawn"])
def test_every_table_fits(tables, options, tmp_path, request):
    tables = request.getfixturevalue(tables)
    assert len(tables) > 10
    # The list of tables is read in the second pass.
    passes = 2 if options == PAGES[0] else 1
    assert faults(tmp_path, document(tmp_path, tables, options), passes) == []


def test_the_guide_leads_to_a_paper(tmp_path):
    follow_the_guide(tmp_path)
    assert faults(tmp_path, guide("latex"), passes=2) == []
    assert "undefined" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_a_table_that_overflows_would_be_noticed(tmp_path):
    source = document(tmp_path, [Table("t", "T", "", ["a"], [["word " * 30]])], "a4paper")
    unshrunk = source.replace(
        r"\begin{document}", r"\def\resizebox#1#2{}\textwidth=99pt\begin{document}"
    )
    assert any("Overfull" in line for line in faults(tmp_path, unshrunk))
