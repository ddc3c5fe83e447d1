"""The four jobs that report a run. `tidy` is the outputs of `gather`, by name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tailwise.pipeline.discovery import declared
from tailwise.report.chapter import Chapter, Publication
from tailwise.report.contents import Contents
from tailwise.report.figure import Figure
from tailwise.report.page import render
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.text import as_csv
from tailwise.utils.files import write_text


def contents_of(**tidy: str) -> Contents:
    return _contents(tidy)


def write_tables(tables: str, **tidy: str) -> None:
    """Write `<name>.csv`, `.md` and `.tex` of each table."""
    _write_each(Table, contents_of(**tidy), Path(tables))


def draw_figures(figures: str, **tidy: str) -> None:
    """Write `<name>.pdf` and `.png` of each figure."""
    _write_each(Figure, contents_of(**tidy), Path(figures))


def judge_claims(claims: str, **tidy: str) -> None:
    """Write each claim with its verdict. Its evidence is files of the run."""
    contents = contents_of(**tidy)
    files = {
        name: f"tables/{name}.md" if isinstance(item, Table) else f"figures/{name}.png"
        for name, item in contents.items.items()
    }
    lines = [("claim", "source", "statement", "verdict", "finding", "rule", "evidence")]
    for x in contents.claims:
        evidence = " ".join(files[name] for name in x.evidence if name in files)
        lines.append((x.name, x.source, x.statement, x.verdict, x.finding, x.rule, evidence))
    write_text(claims, as_csv(lines))


def write_report(figures: str, page: str, **tidy: str) -> None:
    write_text(page, render(contents_of(**tidy), Path(figures)))


def _contents(tidy: Mapping[str, str]) -> Contents:
    papers = sorted(declared(Publication), key=lambda paper: paper.title)
    return Contents(Results(tidy, papers), declared(Chapter))


def _write_each(kind: type[Table | Figure], contents: Contents, folder: Path) -> None:
    folder.mkdir()
    for item in contents.items.values():
        if isinstance(item, kind):
            item.write(folder)
