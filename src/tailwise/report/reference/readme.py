"""The README of the reference."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tailwise.report.provenance import facts, unequal_settings
from tailwise.report.results import read_table
from tailwise.report.text import as_markdown
from tailwise.utils.files import read_json

_FILES = {
    "report.html": "Everything on one page; download it to read it",
    "claims.csv": "Each verdict with its rule and evidence",
    "metrics.csv": "Every metric of every fit",
    "propensities.csv": "The propensity models' curves, parameters and errors",
    "costs.csv": "Time, memory and size of every fit",
    "trials.csv": "Every setting that a search tried, with its validation score",
    "datasets.csv": "The data sets, their credits, and why any was not run",
    "data_statistics.csv": "The data audit",
    "provenance.json": "Each data set's configuration, commit, packages, machine and checksums",
    "packed": "Each data set's per-row hits and label counts, from which the tables are made",
}


def readme(folder: Path) -> str:
    lines = ["# Reference results", ""]
    lines += ["`./run publish` wrote this folder. Do not edit it."]
    lines += ["[Provenance](#provenance) says where each data set's results come from.", ""]
    if (folder / "figures" / "headline.png").exists():
        lines += ["![Tail precision by method and data set](figures/headline.png)", ""]
    lines += ["## Verdicts", "", "[claims.csv](claims.csv) gives the rule behind each.", ""]
    table = read_table(folder / "claims.csv").fillna("")
    for source, claims in table.groupby("source", sort=False):
        lines += [f"### {as_markdown(source)}", "", "| Claim | Verdict | Finding | Evidence |"]
        lines.append("|---|---|---|---|")
        for claim in claims.to_dict("records"):
            links = ", ".join(f"[{Path(file).stem}]({file})" for file in claim["evidence"].split())
            statement, finding = as_markdown(claim["statement"]), as_markdown(claim["finding"])
            lines.append(f"| {statement} | **{claim['verdict']}** | {finding} | {links} |")
        lines.append("")
    lines += ["## Tables", ""]
    for path in sorted((folder / "tables").glob("*.md")):
        title = path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        stem = f"tables/{path.stem}"
        lines.append(f"- [{title}]({stem}.md) ([CSV]({stem}.csv), [LaTeX]({stem}.tex))")
    lines += ["", "## Figures", ""]
    for path in sorted((folder / "figures").glob("*.png")):
        lines.append(f"- [{path.stem}](figures/{path.name}) ([PDF](figures/{path.stem}.pdf))")
    lines += ["", "## Files", "", "| File | Holds |", "|---|---|"]
    lines += [f"| [{x}]({x}) | {holds} |" for x, holds in _FILES.items() if (folder / x).exists()]
    lines += ["", "## Provenance", "", *_provenance(folder)]
    return "\n".join(lines) + "\n"


def _provenance(folder: Path) -> Iterator[str]:
    provenance = read_json(folder / "provenance.json")
    yield "[provenance.json](provenance.json) has each data set's configuration."
    if unequal := unequal_settings(provenance):
        yield as_markdown(unequal)
    datasets = read_table(folder / "datasets.csv").query("status == 'ok'")
    for name, title in zip(datasets["dataset"], datasets["title"], strict=True):
        yield from ("", f"### {as_markdown(title)}", "")
        for what, text in facts(provenance.get("runs", {}).get(name, provenance)).items():
            yield f"- {what}: {as_markdown(text)}"
        for file, known in provenance["data"].get(name, {}).items():
            yield f"- SHA-256 of {as_markdown(file)}: `{known['sha256']}`"
