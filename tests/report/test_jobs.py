import base64
import re

import matplotlib.figure
import pytest

from tailwise.report.metric_names import every_metric
from tailwise.report.page.glossary import explained
from tests.report.runs import (
    FAIR,
    STRONG,
    WEAK,
    MadeUpRun,
    contents_of,
    read,
    write_everything,
    write_tables,
)

NAMES = ("=1+1", "<script>", "a_b & c", r"$\x$")


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    skills = {"tail": STRONG, "br": WEAK, "coh": FAIR, "dismec": STRONG, "own": FAIR}
    skills |= dict.fromkeys(("tail/gamma=0.1", "tail/gamma=0.02", "tail/tail-size"), FAIR)
    skills |= dict.fromkeys(("tail/head-sample", "br/head-sample", "own/tail-size"), FAIR)
    run = MadeUpRun(tmp_path_factory.mktemp("paper")).add("bibtex", skills, seeds=(0, 1))
    return write_everything(run.leave_out("eurlex", "No network.").finish())


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    run = MadeUpRun(tmp_path_factory.mktemp("own"), ks=[2, 4])
    skills = {"br": FAIR, "tail": FAIR} | dict.fromkeys(NAMES[1:], WEAK)
    run.add("1e3", skills, title=" ".join(NAMES), synthetic=True, names=NAMES)
    return write_everything(run.finish())


def table(run, name):
    return read(run / "tables" / f"{name}.csv").set_index(["Data set", "Method"])


def test_a_cell_is_the_mean_over_seeds_beside_the_published_figure(paper):
    metrics = read(paper / "metrics.csv").query("variant == 'default' and metric == 'P@3'")
    seeds = metrics.query("method == 'tail'")["percent"].astype(float)
    assert float(table(paper, "table2").loc["Bibtex", "TAIL"]["P@3"]) == round(seeds.mean(), 4)
    line = table(paper, "table2-published").loc["Bibtex", "TAIL"]
    assert float(line["P@3"]) == pytest.approx(seeds.mean(), abs=1e-4)
    assert float(line["P@3 spread"]) == pytest.approx(seeds.std(), abs=1e-4)
    assert line["P@1 published"] == "9.18"


def test_only_a_significant_lead_over_all_others_is_bold(paper):
    lines = table(paper, "table2")
    assert lines.index[lines["P@1 bold"] == "yes"].tolist() == [("Bibtex", "TAIL")]
    assert table(paper, "table2-published").loc["Bibtex", "BR"]["P@1 mark"] == "↓"
    assert "P@1 bold" not in table(paper, "table3-published")  # DiSMEC is as strong as TAIL.


def test_what_did_not_run_says_so(paper):
    assert set(table(paper, "table2-published").index.get_level_values(0)) == {"Bibtex"}
    assert "eurlex was not run: No network." in (paper / "tables" / "table2.md").read_text()
    assert "not run" not in (paper / "tables" / "table3.csv").read_text()


def test_marks_and_users_methods_reach_every_comparison(paper):
    for name in ("table3", "table3-psp", "tail-precision", "all-labels", "costs", "short-rankings"):
        text = (paper / "tables" / f"{name}.md").read_text()
        for words in ("CoH†", "† A reconstruction", "DiSMEC‡", "‡ Uses", "| own |"):
            assert words in text, name


def test_blank_and_undefined_cells(paper):
    assert set(table(paper, "all-labels").loc["Bibtex", "TAIL"]) == {""}
    line = table(paper, "frequency-psp").loc["Bibtex", "BR"]
    assert line["count 1"] == "undefined"
    assert "no test row" in line["count 1 note"]


@pytest.mark.parametrize("run", ["paper", "own"])
def test_the_page_stands_alone_and_opens_with_the_answer(run, request):
    run = request.getfixturevalue(run)
    page = (run / "report.html").read_text()
    assert re.findall("<h2>(.*?)<", page)[:2] == ["The answer", "Warnings about the data"]
    ids = re.findall(r' id="(.*?)"', page)
    assert len(ids) == len(set(ids))
    for target in re.findall(r'(?:href|src)="(.*?)"', page):
        assert target.startswith("data:") or (target[0] == "#" and target[1:] in ids)
    for file in " ".join(read(run / "claims.csv")["evidence"]).split():
        assert (run / file).exists()


def test_own_data_leaves_out_the_papers_and_keeps_names_as_text(own):
    page = (own / "report.html").read_text()
    assert page.count("<script") == 2  # The table of labels, and its data.
    page = re.sub(r'(?s)<(style|pre)>.*?</\1>|data:[^"]*', "", page)
    assert not re.search(r"paper|published \d|poster|Table 2", page)
    assert ">=1+1</th>" in page
    assert ">&lt;script&gt;</th>" in page
    for path in (own / "tables").glob("*.md"):
        assert "(synthetic)" in path.read_text(), path.name


def test_each_table_downloads_as_its_own_csv_file(own):
    links = re.findall(
        r'base64,([^"]*)" download="(.*?)"', page := (own / "report.html").read_text()
    )
    assert len(links) == page.count("<table") - 1 > 10  # The table of labels has its own button.
    for content, name in (link for link in links if not link[1].startswith("answer-")):
        assert base64.b64decode(content).decode("utf-8-sig") == (own / "tables" / name).read_text()


def test_metrics_are_explained_under_the_table_that_shows_them(paper):
    page = (paper / "report.html").read_text()
    part = page.partition('id="more-metrics-all"')[2].partition("</details>")[0]
    terms = {
        "nDCG@k",
        "PSP@k",
        "Recall@k",
        "Macro-F@k",
        "Coverage@k",
        "Abandonment@k",
        "Propensity",
    }
    assert set(re.findall("<dt>(.*?)<", part)) == terms
    assert [name for name in every_metric([5], 1) if not explained(name)] == []


def test_a_picture_is_described_by_what_it_shows(paper):
    page = (paper / "report.html").read_text()
    start = "A chart. Its panels are Bibtex. The horizontal axis shows Training rows of the label."
    assert f'alt="{start} The vertical axis shows Recall@5 (%). Its legend lists' in page


def test_the_headline_table_lists_the_best_method_first(paper):
    *values, _ = read(paper / "tables" / "tail-precision.csv")["Bibtex"].astype(float)
    assert values == sorted(values, reverse=True)


def test_figures_show_the_numbers_of_the_tables(paper):
    figures = contents_of(paper).items
    assert {"headline", "figure1", "figure2", "figure3", "sensitivity-gamma"} <= set(figures)
    canvas = matplotlib.figure.Figure()
    figures["headline"].draw(canvas)
    [axes] = canvas.axes
    place = [label.get_text() for label in axes.get_yticklabels()].index("TAIL")
    marks = {x.get_marker(): x.get_xdata()[0] for x in axes.lines if list(x.get_ydata()) == [place]}
    measured = float(table(paper, "table2").loc["Bibtex", "TAIL"]["P@1"])
    assert marks == pytest.approx({"o": measured, "x": 9.18}, abs=1e-4)


def test_writing_again_gives_the_same_bytes(own, tmp_path):
    write_tables(own, tmp_path / "tables")
    contents_of(own).items["headline"].write(tmp_path / "figures")
    again = {path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.glob("*/*")}
    assert len(again) > 20
    assert again == {path: (own / path).read_bytes() for path in again}


@pytest.mark.parametrize("dataset", ["bibtex", "mine"])
def test_a_run_without_any_result_still_reports_why(tmp_path, dataset):
    write_everything(MadeUpRun(tmp_path).leave_out(dataset, "No `<file>`.").finish())
    assert "No <code>&lt;file&gt;</code>." in (tmp_path / "report.html").read_text()
