"""The manual's links lead somewhere, and the README's figures and example are right."""

import json
import os
import pkgutil
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "results/reference/README.md"]
REFERENCE = ROOT / "results/reference"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", sorted(str(page.relative_to(ROOT)) for page in PAGES))
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", (ROOT / page).read_text()):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / (path or Path(page).name)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_names_that_the_manual_and_the_messages_give_exist():
    sources = ROOT.glob("src/tailwise/**/*.py")
    texts = (path.read_text() for path in [*PAGES, *sources] if path.name != "CHANGELOG.md")
    quoted_or_called = r"(?<=`)tailwise(?:\.\w+)+(?=`)|\btailwise(?:\.\w+)+(?=\()"
    names = {name for text in texts for name in re.findall(quoted_or_called, text)}
    names = {name for name in names if not name.endswith((".yaml", ".lock"))}
    assert "tailwise.rank_scores" in names
    for name in names:
        pkgutil.resolve_name(name)  # It raises an error that says what is missing.


def tables(page):
    """Each table of the page, as its head and its lines of cells."""
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / page).read_text(), re.MULTILINE):
        head, _, *lines = (line[2:-2].split(" | ") for line in table.splitlines())
        yield head, lines


def reference_results():
    """The default split's metrics by data set, label set, metric, method and variant."""
    lines = pd.read_csv(REFERENCE / "metrics.csv", low_memory=False)
    datasets = pd.read_csv(REFERENCE / "datasets.csv")[["dataset", "title", "tail_fraction"]]
    lines = lines.merge(datasets).query("split == 'default'")
    lines = lines[lines["variant"].isin(["default", "equal-terms", "tuned"])]
    keys = ["title", "labels", "metric", "method", "variant"]
    return lines.groupby(keys)["percent"].mean()


def test_the_readmes_results_are_the_references():
    results = reference_results()
    (_, lines), *_ = tables("README.md")
    assert len(lines) == 9
    for title, _, *cells, others in lines:
        perfect = results[title, "tail", "P@1", "perfect", "default"]
        columns = [results[title, "all", "P@1"], results[title, "all", "PSP@5"]]
        columns.append(100 * results[title, "tail", "P@1"] / perfect)
        rest = [column.drop(["pooled", "perfect"]) for column in columns]
        assert cells == [
            f"{column['pooled', 'default']:.1f} ({theirs.max():.1f})"
            for column, theirs in zip(columns, rest, strict=True)
        ]
        assert int(others) == rest[-1].index.get_level_values("method").nunique()


def test_the_readmes_comparison_with_published_results_is_in_the_linked_tables():
    _, (_, lines), *_ = tables("README.md")
    results = reference_results()
    assert len(lines) == 6
    for title, metric, ours, published, source in lines:
        table = (ROOT / re.search(r"\]\((.*)\)", source)[1]).read_text()
        assert f"published {published}" in table
        if title == "TIB-SID":  # Its official test also trains on the development rows.
            assert f"| Pooled | {ours}<" in table
        else:
            assert ours == f"{results[title, 'all', metric, 'pooled', 'default']:.2f}"


def test_the_readmes_example_finds_both_subjects(tmp_path):
    subjects = ["Engraving", "Portraits", "Geese", "Tea", "Opera", "Coal"]
    books = [f"Book {n} of {subjects[n % 6]},s{n % 6}" for n in range(120)]
    (tmp_path / "train.csv").write_text("\n".join(["text,labels", *books]))
    names = [f"s{n},{name}" for n, name in enumerate(subjects)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,name", *names]))
    readme = (ROOT / "README.md").read_text()
    commands = " && ".join(re.findall(r"^\$ (?!pip)(.*)", readme, re.MULTILINE))
    program = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = partial(subprocess.check_output, cwd=tmp_path, env=os.environ | path, text=True)
    answer = json.loads(run(commands, shell=True).splitlines()[-1])["labels"]
    assert {label["name"] for label in answer[:2]} == {"Engraving", "Portraits"}
    printed = run([sys.executable, "-c", program])
    assert sorted(re.findall(r"'(s\d)'", printed)[:2]) == ["s0", "s1"]
