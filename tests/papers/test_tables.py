"""What the papers' tables and captions say, on made-up runs."""

import pytest

from tailwise.papers.tail.published import TAIL, PrintedRow
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of

SKILLS = dict.fromkeys(("tail", "br", "tail/instance-only", "tail/label-only"), FAIR)


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    run = MadeUpRun(tmp_path_factory.mktemp("run")).add("delicious", SKILLS | {"br": STRONG})
    run.add("eurlex57k-5000", SKILLS, title="Acts").add("eurlex57k", {"br": WEAK})
    return contents_of(run.add("lf-amazontitles-131k", {"centroid": WEAK}).finish())


@pytest.mark.parametrize("name", ["table2", "table4", "table5"])
def test_a_stand_in_is_listed_as_one_and_data_sets_without_tail_are_not(contents, name):
    assert {row[0] for row in contents.items[name].rows} == {"Delicious", "Acts"}
    assert "Acts stands in for the paper's EUR-Lex" in " ".join(contents.items[name].notes)
    assert {row[0] for row in contents.items[f"{name}-published"].rows} == {"Delicious"}


def test_a_stand_in_has_no_say_in_the_papers_claims(contents):
    about_it = {claim.source for claim in contents.claims if "Acts" in claim.finding}
    assert "The TAIL paper" in {claim.source for claim in contents.claims} - about_it


def test_published_figures_stand_only_under_all_labels(contents):
    table = contents.items["eurlex57k-results"]
    bert = dict(zip(table.header, table.cells[1], strict=True))
    figures = {name: round(x.published, 1) for name, x in bert.items() if x.published}
    assert figures == {"All RP@5": 78.5, "All nDCG@5": 81.0}
    assert contents.items["lf-amazontitles-131k-results"].cells[1][2].published == 46.44


def test_rows_without_a_hit_after_rank_one_are_counted(contents):
    (note,) = contents.items["impossible-rows"].notes
    assert note.startswith("In 7 of the 8 printed rows of FastXML and LEML")
    for third, expected in ((1.97, True), (2.0, False)):
        row = PrintedRow(3, "", TAIL, {"P@1": 5.9, "P@3": third, "P@5": 1.18})
        assert row.hits_only_first == expected


def test_the_fidelity_table_names_what_does_not_match(contents):
    table = contents.items["fidelity"]
    gap = table.cells[0][2].value - 65.02
    assert f"published figures: BR on Delicious, by {gap:+.1f} in P@1" in table.notes[-1]


def test_figure_1_says_if_it_lacks_the_papers_data_set(contents, tmp_path):
    assert "Wiki10, which was not run" in contents.items["figure1"].caption
    with_it = contents_of(MadeUpRun(tmp_path).add("wiki10", {"br": FAIR}).finish())
    assert "Wiki10" not in with_it.items["figure1"].caption
