"""The headline and the advice follow equal terms, whoever leads as published."""

import matplotlib.figure
import pytest

from tailwise.pipeline.jobs import reporting
from tests.report.runs import (
    FAIR,
    STRONG,
    WEAK,
    MadeUpRun,
    contents_of,
    read,
    write_everything,
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = MadeUpRun(tmp_path_factory.mktemp("run"), plugins={"mine": {}})
    published = {"pooled": STRONG, "br": WEAK, "mine": WEAK, "scores": WEAK}
    tuned = {"pooled/equal-terms": FAIR, "br/equal-terms": STRONG, "mine/equal-terms": FAIR}
    run.add("a", published | tuned).add("b", published)
    run.search("a", "br", [0.1, 0.2, 0.3], ["C"]).search("a", "pooled", [0.2, 0.2])
    return write_everything(run.search("a", "mine", [0.2, 0.3, 0.1]).finish())


def test_the_leader_is_that_of_equal_terms_where_they_ran(run):
    claims = read(run / "claims.csv").set_index("claim")
    assert claims.loc["leader-a", "statement"] == "On A, BR ranks tail labels best on equal terms."
    assert claims.loc["leader-a", "verdict"] == "holds"
    assert (
        claims.loc["leader-b", "statement"] == "On B, Pooled ranks tail labels best as published."
    )
    assert "no advice" in claims.loc["leader-b", "finding"]
    assert claims.loc["mine-default-a", "statement"].endswith("on equal terms.")


def test_each_protocol_has_its_table_and_the_figure_shows_equal_terms(run):
    equal, published = (
        read(run / "tables" / f"{x}.csv") for x in ("equal-terms", "tail-precision")
    )
    assert equal.query("`A bold` == 'yes'")["Method"].tolist() == ["BR"]
    assert published.query("`A bold` == 'yes'")["Method"].tolist() == ["Pooled"]
    assert sorted(equal["Method"]) == sorted(published["Method"])
    assert "without a search: scores." in (run / "tables" / "equal-terms.md").read_text()
    contents_of(run).items["headline"].draw(canvas := matplotlib.figure.Figure())
    [axes] = canvas.axes
    assert axes.get_yticklabels()[0].get_text() == "BR"


def test_a_choice_at_the_edge_and_a_blind_choice_get_a_warning(run):
    lines = read(run / "tables" / "equal-terms-choices.csv").set_index("Method")
    assert lines["Chosen"].to_dict() == {"BR": "C = 2", "Pooled": "C = 0", "mine": "C = 1"}
    assert lines["At the edge"].to_dict() == {"BR": "C", "Pooled": "", "mine": ""}
    text = (run / "tables" / "equal-terms-choices.md").read_text()
    assert "edge of its range" in text
    assert "all trials scored the same for Pooled on A." in text


@pytest.mark.parametrize(("other", "verdicts"), [("bibtex", ["not run"]), ("b", [])])
def test_a_users_method_that_a_data_set_lacks_is_named_in_a_study_of_the_papers(
    tmp_path, other, verdicts
):
    run, built_in = MadeUpRun(tmp_path, plugins={"mine": {}}), {"pooled": STRONG, "br": WEAK}
    run.add(other, built_in | {"mine": FAIR}).add("a", built_in)
    reporting.write_claims(contents_of(run.finish()), tmp_path / "claims.csv")
    claims = read(tmp_path / "claims.csv")
    assert claims.query("claim == 'mine-default-a'")["verdict"].tolist() == verdicts
    assert claims.query(f"claim == 'mine-default-{other}'")["verdict"].tolist() == ["does not hold"]
