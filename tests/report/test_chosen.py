"""The tables and figures of the config's key `show`."""

import re

import matplotlib.figure
import pytest
import yaml

from tailwise.errors import TailwiseError
from tailwise.pipeline.report_jobs import Report
from tailwise.pipeline.run import Run
from tailwise.pipeline.study import load_studies
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of, read, write_everything
from tests.support import DEFAULTS, ROOT

SKILLS = {"br": WEAK, "br/tuned": FAIR, "br/equal-terms": STRONG, "tail": FAIR, "mine": STRONG}
SHOW = {
    "tables": {
        "main": {
            "methods": ["tail", "br/equal-terms", "lost"],
            "datasets": ["two"],
            "metrics": ["P@1", "coverage@5", "abandonment@1"],
            "labels": ["tail", "all"],
            "against": "br",
            "differences": True,
        },
        "equal": {"terms": "equal-terms", "methods": ["br", "br/default"], "intervals": False},
        "usual": {},
    },
    "figures": {"main": {"methods": ["mine"], "against": "br", "metrics": ["P@3"]}},
}


@pytest.mark.parametrize("seeds", [(0,), (0, 1)])
def test_a_note_explains_the_spread_only_where_there_is_one(tmp_path, seeds):
    run = MadeUpRun(tmp_path).add("mine", {"br": FAIR}, seeds=seeds).finish()
    assert ("±" in contents_of(run).items["tail-precision"].notes[0]) == (len(seeds) > 1)


def guide(language):
    page = (ROOT / "docs" / "report.md").read_text()
    return re.search(rf"(?s)```{language}\n(.*?)```", page)[1]


def checked_study(config):
    study = load_studies(DEFAULTS, config)["default"]
    assert Report(Run(study, None, None)).batches
    return study


def follow_the_guide(folder):
    """Its config, with made-up results in place of fits."""
    show = checked_study(yaml.safe_load(guide("yaml"))).config["show"]
    run = MadeUpRun(folder / "results" / "study", show=show)
    run.add("synthetic", {"br": WEAK, "br/tuned": FAIR, "centroid": STRONG}, synthetic=True)
    return write_everything(run.finish())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    made = MadeUpRun(tmp_path_factory.mktemp("chosen"), show=SHOW)
    for name in ("one", "two"):
        made.add(name, SKILLS, seeds=(0, 1), luck=name == "one" and "one").search(name, "br", [0.1])
    return made.finish()


@pytest.fixture(scope="module")
def items(run):
    return contents_of(run).items


def mean(run, method, variant, metric):
    lines = read(run / "metrics.csv").query("dataset == 'two' and labels == 'tail'")
    lines = lines.set_index(["method", "variant", "metric"]).sort_index()
    return lines.loc[(method, variant, metric), "percent"].astype(float).mean()


def cells(table):
    rows = (row for row in table.cells if row[0].value == "Two")
    return {row[1].value: dict(zip(table.header, row, strict=True)) for row in rows}


def test_a_table_shows_what_was_chosen_in_that_order(run, items):
    lines = cells(items["table-main"])
    assert list(lines) == ["TAIL", "BR (equal terms)", "lost", "BR"]
    assert len(items["table-main"].rows) == 4
    tuned, plain = (mean(run, "br", variant, "P@1") for variant in ("equal-terms", "default"))
    cell, gap = (lines["BR (equal terms)"][f"Tail P@1{x}"] for x in ("", " difference"))
    assert (cell.value, gap.value) == pytest.approx((tuned, tuned - plain), abs=1e-3)
    assert (cell.mark, cell.bold) == ("↑", True)
    assert 0 < gap.low < gap.value < gap.high
    assert lines["BR"]["Tail coverage@5"].value == pytest.approx(
        mean(run, "br", "default", "coverage@5")
    )
    assert lines["TAIL"]["All P@1"].value is None
    assert lines["lost"]["Tail P@1"].value == "not run"
    assert not lines["BR"]["Tail abandonment@1"].bold


def test_terms_decide_what_a_bare_name_means(run, items):
    lines = cells(items["table-equal"])
    for name, variant in {"BR": "equal-terms", "BR (no search)": "default"}.items():
        assert lines[name]["Tail P@5"].value == pytest.approx(mean(run, "br", variant, "P@5"))
        assert lines[name]["Tail P@5"].low is None
    assert set(cells(items["table-usual"])) == {"BR", "BR (tuned)", "TAIL", "mine"}


def test_a_caption_says_only_what_holds_for_its_metrics(tmp_path):
    tables = {name: {"metrics": [name.upper() + "@1"]} for name in ("p", "psp")}
    run = MadeUpRun(tmp_path, show={"tables": tables}).add("one", {"br": FAIR}).finish()
    items = contents_of(run).items
    assert "far below 100" in items["table-p"].caption
    assert items["table-psp"].caption.endswith("Only tail labels are ranked and judged.")


def test_its_tests_are_listed_and_can_be_told_apart(items):
    listed = [tuple(row[1:5]) for row in items["paired-tests"].rows if row[0] == "table-main"]
    assert ("Two, tail labels", "P@1", "BR (default)", "BR (equal-terms)") in listed
    assert len(set(listed)) == len(listed)


def test_a_figure_shows_the_numbers(run, items):
    items["figure-main"].draw(canvas := matplotlib.figure.Figure())
    points = [line.get_xdata()[0] for line in canvas.axes[1].lines if line.get_marker() == "o"]
    assert points == pytest.approx([mean(run, x, "default", "P@3") for x in ("mine", "br")])
    assert canvas.axes[1].texts[0].get_text() == f"↑ {points[0]:.2f}"


def test_the_guide_gives_the_files_that_it_names(tmp_path):
    run = follow_the_guide(tmp_path)
    for name in ("tables/table-main.tex", "tables/table-main.md", "figures/figure-main.pdf"):
        assert (run / name).exists()
    assert read(run / "tables" / "table-main.csv")["Tail P@1 mark"].tolist() == ["↑", "", "↑"]
    assert 'id="table-main"' in (page := (run / "report.html").read_text())
    assert 'id="figure-main"' in page


def test_no_built_in_name_starts_like_a_chosen_one():
    names = [path.name for path in (ROOT / "results" / "reference").glob("*/*")]
    assert len(names) > 100
    assert [name for name in names if name.startswith(("table-", "figure-"))] == []


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"t": {"methods": ["centriod"]}}, "show.tables.t: .*Did you mean 'centroid'"),
        ({"t": {"against": "leml"}}, "method 'leml'.*see `methods`"),
        ({"t": {"methods": ["br/tund"]}}, "Did you mean 'tuned'"),
        ({"t": {"datasets": ["bibtex"]}}, "Valid names: synthetic.*see `datasets`"),
        ({"t": {"metrics": ["P@10"]}}, "Did you mean 'P@1'"),
        ({"t": {"labels": ["tial"]}}, "Did you mean 'tail'"),
        ({"t": {"metric": ["P@1"]}}, "Did you mean 'metrics'"),
        ({"t": {"terms": "equal"}}, "equal-terms"),
        ({"t": {"terms": "equal-terms"}}, "needs `equal-terms` in `experiments`"),
        ({"t": {"methods": ["tail"], "labels": ["all"]}}, "only on these `labels`: tail"),
        ({"t": {"methods": ["tail/gamma=0.1"], "metrics": ["PSP@1"]}}, "keeps only P@k"),
        ({"t": {"differences": True}}, "needs a method under `against`"),
        *(({name: {}}, "is not a name of") for name in ("../t", "a/b", "a.b", "T", "t\n", "")),
    ],
)
def test_an_impossible_choice_is_refused(tables, message):
    config = {"datasets": ["synthetic"], "experiments": ["tuned", "sweeps"]}
    with pytest.raises(TailwiseError, match=message):
        checked_study(config | {"show": {"tables": tables}})
