"""The four jobs that report a run. `published` is the folder of the published figures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tailwise._files import PathLike, write_text
from tailwise.report.contents import Contents
from tailwise.report.figure import Figure
from tailwise.report.page import render
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.text import as_csv


def write_tables(run: PathLike, published: PathLike) -> None:
    """Write `<run>/tables/<name>.csv`, `.md` and `.tex`."""
    _write_all(Contents(Results(run, published)).tables(), Path(run, "tables"))


def write_figures(run: PathLike, published: PathLike) -> None:
    """Write `<run>/figures/<name>.pdf` and `.png`."""
    _write_all(Contents(Results(run, published)).figures(), Path(run, "figures"))


def write_claims(run: PathLike, published: PathLike) -> None:
    """Write `<run>/claims.csv`, whose evidence is files of the run."""
    contents = Contents(Results(run, published))
    sections = contents.sections()
    files = {
        item.name: f"tables/{item.name}.md"
        if isinstance(item, Table)
        else f"figures/{item.name}.png"
        for section in sections
        for item in section.items
    }
    lines = [("claim", "source", "statement", "verdict", "finding", "rule", "evidence")]
    for x in contents.claims(sections):
        evidence = " ".join(files[name] for name in x.evidence)
        lines.append((x.name, x.source, x.statement, x.verdict, x.finding, x.rule, evidence))
    write_text(Path(run, "claims.csv"), as_csv(lines))


def write_report(run: PathLike, published: PathLike) -> None:
    """Write `<run>/report.html`, which embeds the pictures that `write_figures` wrote."""
    write_text(Path(run, "report.html"), render(Contents(Results(run, published))))


def _write_all(items: Sequence[Table | Figure], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for item in items:
        item.write(folder)
    names = {item.name for item in items}
    for path in folder.iterdir():
        if path.suffix in (".csv", ".md", ".tex", ".pdf", ".png") and path.stem not in names:
            path.unlink()  # An earlier run made it, from results that are gone.
