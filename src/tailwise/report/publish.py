"""Replace the committed reference with a run's results."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markupsafe import escape

from tailwise._files import PathLike, read_json, write_text
from tailwise.errors import file_error
from tailwise.report.results import read_table
from tailwise.report.text import as_latex, as_markdown

#: What is published, besides `tables/` and `figures/`. Per-label and per-row files stay behind.
_FILES = {
    "report.html": "Everything on one page; download it to read it",
    "claims.csv": "Each verdict with its rule and evidence",
    "metrics.csv": "Every metric of every fit",
    "propensities.csv": "The propensity models' curves, parameters and errors",
    "costs.csv": "Time, memory and size of every fit",
    "datasets.csv": "The data sets, their credits, and why any was not run",
    "data_statistics.csv": "The data audit",
    "provenance.json": "Configuration, commit, package versions, data hashes and seeds",
}
_FOLDERS = ("tables", "figures")
_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.>])(?:/[^\s/,;:'\"`<>()]+){2,}")


def publish(run: PathLike, reference: PathLike) -> None:
    """Build the new reference beside the old one, and swap them only when it is complete."""
    run, reference = Path(run).resolve(), Path(reference).resolve()
    _check(run, reference)
    reference.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".publish-", dir=reference.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        _copy(run, new)
        write_text(new / "README.md", _index(new))
        try:
            if reference.exists():
                reference.rename(old)
            new.rename(reference)
        except BaseException:
            if old.exists() and not reference.exists():
                old.rename(reference)
            raise


def _check(run: Path, reference: Path) -> None:
    for name in (*_FILES, *_FOLDERS):
        if not (run / name).exists():
            raise file_error(run / name, "is missing, so the run cannot be published. Finish it.")
    if read_table(run / "metrics.csv").empty:
        raise file_error(run / "metrics.csv", "holds no result to publish.")
    if run.is_relative_to(reference):
        raise file_error(reference, "holds the run itself, so it cannot be replaced by it.")
    foreign = {path.name for path in reference.glob("[!.]*")} - {*_FILES, *_FOLDERS, "README.md"}
    if foreign and not (reference / "metrics.csv").exists():
        raise file_error(reference, f"is not a reference: it holds {min(foreign)}. Move it away.")


def _copy(run: Path, new: Path) -> None:
    local = _local_paths(run)
    files = [run / name for name in _FILES]
    files += [path for name in _FOLDERS for path in (run / name).glob("[!.]*")]
    for source in files:
        target = new / source.relative_to(run)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix in (".png", ".pdf"):
            shutil.copyfile(source, target)
            continue
        text = source.read_text(encoding="utf-8")
        for path, short in local:
            for written in (str, as_markdown, as_latex, _as_html, _as_json):
                text = text.replace(written(path), written(short))
        target.write_text(text, encoding="utf-8", newline="\n")


def _local_paths(run: Path) -> list[tuple[str, str]]:
    """The paths that a run's texts mention, longest first, each with its last name alone."""
    texts = [*_strings(read_json(run / "provenance.json"))]
    paths = {text for text in texts if text.startswith("/")}
    # In a sentence, a path with spaces can be told only by a start that we know.
    known = [*paths, str(run), str(Path.cwd()), os.environ.get("TAILWISE_DATA", "")]
    known = sorted((path for path in known if path.count("/") > 1), key=len, reverse=True)
    starts = "|".join(map(re.escape, known))
    pattern = re.compile(rf"(?:{starts})(?:/[^\s/,;:'\"`<>()]+)*|{_ABSOLUTE_PATH.pattern}")
    for text in [*texts, *read_table(run / "datasets.csv")["reason"]]:
        paths.update(pattern.findall(text))
    ordered = sorted((path for path in paths if path.count("/") > 1), key=lambda x: (-len(x), x))
    return [(path, Path(path).name) for path in ordered]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(each)


def _as_html(text: str) -> str:
    return str(escape(text))


def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _index(folder: Path) -> str:
    commit = read_json(folder / "provenance.json").get("commit") or "unknown"
    lines = ["# Reference results", ""]
    lines += [f"`./run publish` wrote this folder, from commit `{commit}`. Do not edit it.", ""]
    if (folder / "figures" / "headline.png").exists():
        lines += ["![Tail precision by method and data set](figures/headline.png)", ""]
    lines += ["## Verdicts", "", "[claims.csv](claims.csv) gives the rule behind each.", ""]
    for source, claims in (
        read_table(folder / "claims.csv").fillna("").groupby("source", sort=False)
    ):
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
    lines += [f"| [{name}]({name}) | {words} |" for name, words in _FILES.items()]
    return "\n".join(lines) + "\n"
