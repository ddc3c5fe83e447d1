"""The manual's links lead somewhere, and the README repeats the reference's figures."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "results/reference/README.md"]
FIGURE = r"\**\d+\.\d+\**"
BEST = "… of the best other method"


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


def tables(page):
    """Each table of the page, as its head and its lines of cells."""
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / page).read_text(), re.MULTILINE):
        head, _, *lines = (line[2:-2].split(" | ") for line in table.splitlines())
        yield head, lines


def standing(cells):
    """Of each method's cell: Pooled's figure, the best other's, the perfect one, and a count."""
    figures = {name: found[0] for name, cell in cells if (found := re.search(FIGURE, cell))}
    ours, perfect = figures.pop("Pooled"), figures.pop("Perfect ranker")
    return ours, max(figures.values(), key=lambda x: float(x.strip("*"))), perfect, len(figures)


def test_the_headline_tables_repeat_the_reference_with_its_bold_figures():
    ((datasets, tail),) = tables("results/reference/tables/equal-terms.md")
    ((metrics, lines),) = tables("results/reference/tables/equal-terms-all.md")
    on_all_labels, dataset = {}, None
    for line in lines:
        dataset = line[0] or dataset
        on_all_labels.setdefault(dataset, []).append((line[1], line[metrics.index("nDCG@5")]))
    expected = {}
    for at, dataset in enumerate(datasets[1:], 1):
        ours, best, perfect, others = standing((line[0], line[at]) for line in tail)
        rows = [("Tail P@1 of Pooled", ours), (BEST, best), ("… of a perfect ranker", perfect)]
        if dataset in ("TIB-SID", "Gutenberg", "EUR-Lex titles", "EURLEX57K"):
            ours, best, _, _ = standing(on_all_labels[dataset])
            rows += [("nDCG@5 of Pooled, on [all labels]", ours), (BEST, best)]
        expected[dataset] = [*rows, ("Other methods that ran", str(others))]
    shown = {
        dataset: [(line[0].partition("(")[0].strip(), line[at]) for line in lines]
        for head, lines in tables("README.md")
        if head[0].endswith("(%)")
        for at, dataset in enumerate(head[1:], 1)
    }
    assert len(expected) == 9
    assert shown == expected
