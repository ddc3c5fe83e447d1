"""The jobs that make tables and figures, the verdicts and the page."""

from __future__ import annotations

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from tailwise.metrics.hits_file import join_hits
from tailwise.pipeline import Config
from tailwise.pipeline.discovery import declared
from tailwise.pipeline.jobs.gathering import TIDY_TABLES, write_tidy_tables
from tailwise.report import latex
from tailwise.report.chapter import Chapter
from tailwise.report.contents import Contents
from tailwise.report.figure import Figure
from tailwise.report.page import render
from tailwise.report.publication import Publication
from tailwise.report.results import Results
from tailwise.report.table import Table
from tailwise.report.targets import Target
from tailwise.report.text import as_csv
from tailwise.utils.files import PathLike, write_json, write_text


def contents_of(folder: PathLike) -> Contents:
    papers = sorted(declared(Publication), key=lambda paper: paper.title)
    return Contents(Results(folder, papers), declared(Chapter))


def write_targets(
    lines: Sequence[str],
    audits: Sequence[str],
    hits: Sequence[str],
    described: Sequence[Config],
    config: Config,
    targets: Sequence[tuple[str, bool]],
    written: Sequence[Path],
) -> None:
    """Make some tables and figures from just the results that they need. Each of the `targets` is
    a name, and whether it is a figure's."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, by_split = Path(scratch), defaultdict(list)
        write_tidy_tables(lines, audits, described, {x: folder / f"{x}.csv" for x in TIDY_TABLES})
        write_json(folder / "provenance.json", {"config": config})
        for path in map(Path, hits):  # They lie in <data set>/<split>/<method>/.
            by_split["/".join(path.parts[-4:-2])].append(path)
        for split, parts in by_split.items():
            join_hits(parts, folder / f"hits/{split}.hits")
        contents, wanted = contents_of(folder), [Target(name, (), kind) for name, kind in targets]
        for target in wanted:
            write_item(contents.item(target), folder / Path(target.files[0]).parent)
        for file, path in zip((x for target in wanted for x in target.files), written, strict=True):
            shutil.move(folder / file, path)


def judge_claims(
    tidy: Sequence[str], hits: Iterable[str], written: Collection[str], claims: PathLike
) -> None:
    write_claims(contents_of(Path(tidy[0]).parent), claims, written)


def write_report(
    tidy: Sequence[str],
    hits: Iterable[str],
    shown: Iterable[str],
    declared: Collection[str],
    page: str,
) -> str:
    contents = contents_of(Path(tidy[0]).parent)
    write_text(page, render(contents, {Path(path).stem for path in shown}))
    return "\n".join(
        f"warning: {name} is only on the page, since its chapter's `targets` lack that name."
        for name in contents.items
        if name not in declared
    )


def write_claims(
    contents: Contents, path: PathLike, written: Collection[str] | None = None
) -> None:
    """Write each claim with its verdict. Its evidence is files of the run: the tables and figures
    that are `written`. One that holds only published figures is on the page alone."""
    files = {
        name: f"tables/{name}.md" if isinstance(item, Table) else f"figures/{name}.png"
        for name, item in contents.items.items()
        if written is None or name in written
    }
    lines = [("claim", "source", "statement", "verdict", "finding", "rule", "evidence")]
    for x in contents.claims:
        evidence = " ".join(files[name] for name in x.evidence if name in files)
        lines.append((x.name, x.source, x.statement, x.verdict, x.finding, x.rule, evidence))
    write_text(path, as_csv(lines))


def write_everything(folder: Path) -> None:
    """The tables, figures, verdicts and page of a folder that holds tidy tables and hits."""
    contents = contents_of(folder)
    for item in contents.items.values():
        write_item(item, folder / ("tables" if isinstance(item, Table) else "figures"))
    write_claims(contents, folder / "claims.csv")
    write_text(folder / "report.html", render(contents))


def write_item(item: Table | Figure, folder: Path) -> None:
    """Write a table or a figure in each of its forms."""
    if isinstance(item, Figure):
        item.write(folder)
        return
    for suffix, text in (("csv", item.csv()), ("md", item.markdown()), ("tex", latex.render(item))):
        write_text(folder / f"{item.name}.{suffix}", text)
