"""The headline and the advice follow equal terms, whoever leads as published."""

import matplotlib.figure
import pytest

from tailwise.pipeline.jobs import reporting
from tailwise.report.page.answers import answers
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
    assert "Tuning may change this order" in claims.loc["leader-b", "finding"]
    assert claims.loc["mine-default-a", "statement"].endswith("on equal terms.")


def test_each_protocol_has_its_table_and_the_figure_shows_equal_terms(run):
    equal, published = (
        read(run / "tables" / f"{x}.csv") for x in ("equal-terms", "tail-precision")
    )
    assert equal.query("`A bold` == 'yes'")["Method"].tolist() == ["BR"]
    assert published.query("`A bold` == 'yes'")["Method"].tolist() == ["Pooled"]
    assert sorted(equal["Method"]) == sorted(published["Method"])
    assert (
        "no search for the settings of scores." in (run / "tables" / "equal-terms.md").read_text()
    )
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


def tuned(*skills):
    return {f"{x}/equal-terms": y for x, y in zip(("pooled", "br", "knn"), skills, strict=False)}


def notes_of(run, name):
    return " ".join(contents_of(run).items[name].notes)


def test_a_table_of_untuned_methods_names_those_that_chose_settings(tmp_path):
    run, skills = MadeUpRun(tmp_path), tuned(STRONG, FAIR) | {"br": FAIR, "knn": FAIR}
    run.add("a", skills, chosen=["knn"]).add("b", skills).finish()
    said = "had settings chosen on validation rows."
    notes = notes_of(tmp_path, "tail-precision")
    assert f"On A, knn {said}".lower() in notes.lower() and notes.count(said) == 1
    assert said not in notes_of(tmp_path, "equal-terms")


def test_a_table_says_how_its_contests_differ(tmp_path):
    small = {"trials": 3, "features": ["tfidf"], "ranges": {"br": {"C": [1]}}}
    run = MadeUpRun(tmp_path, data={"b": {"equal_terms": small}})
    for name, skills in (("a", (STRONG, FAIR, WEAK)), ("b", (STRONG, FAIR))):
        run.add(name, tuned(*skills) | {"br": FAIR, "knn": FAIR})
    contents = contents_of(run.finish())
    for name in ("equal-terms", "equal-terms-tail"):
        notes = notes_of(tmp_path, name)
        assert "The comparisons differ" in notes
        assert "On A, the comparison has 3 methods, with up to 12 trials and the feature" in notes
        assert "has 2 methods, with up to 3 trials and the feature weighting tfidf." in notes
        assert "its own search ranges for BR on B." in notes
    assert "differ" not in notes_of(tmp_path, "tail-precision")
    assert "On B, the comparison has 2 methods" in contents.items["headline"].caption
    findings = {claim.name: claim.finding for claim in contents.claims}
    assert "has 2 methods, with up to 3 trials" in findings["leader-b"]
    first, second = (answer.points for answer in answers(contents.results))
    assert "for BR, the next best." in first["How sure this is"]
    assert "with up to 3 trials and the feature weighting tfidf." in second["What was compared"]


def test_contests_that_are_alike_give_their_terms_once(tmp_path):
    run = MadeUpRun(tmp_path).add("a", tuned(STRONG, FAIR)).add("b", tuned(FAIR, STRONG))
    notes = notes_of(run.finish(), "equal-terms")
    assert "On A and B, the comparison has 2 methods, with up to 12 trials" in notes
    assert "differ" not in notes and "ranges" not in notes


def test_a_table_names_the_methods_that_leave_the_tail_unranked(tmp_path):
    run = MadeUpRun(tmp_path).add("a", tuned(STRONG, FAIR)).finish()
    assert "empty place" not in notes_of(run, "equal-terms")
    lines = read(run / "metrics.csv")
    for k, percent in ((1, "2.5"), (5, "40")):
        lines.loc[lines.eval(f"method == 'br' and metric == 'short-rankings@{k}'"), "percent"] = (
            percent
        )
    lines.to_csv(run / "metrics.csv", index=False)
    for name, words in (
        ("equal-terms", "no tail label"),
        ("equal-terms-tail", "than 5 tail labels"),
    ):
        assert f"{words}, and an empty place counts as a miss." in notes_of(run, name)
    assert "On A, that is 2.5% of the rows for BR." in notes_of(run, "equal-terms")
    assert "On A, that is 40.0% of the rows for BR." in notes_of(run, "equal-terms-tail")


@pytest.mark.parametrize(
    ("labels", "chosen_for"),
    [(["tail"], "the tail, so a method may do better"), (["tail", "all"], "all labels.")],
)
def test_all_labels_have_the_usual_numbers_and_say_what_was_tuned(tmp_path, labels, chosen_for):
    run = MadeUpRun(tmp_path, data={"a": {"equal_terms": {"labels": labels}}})
    items = contents_of(run.add("a", tuned(STRONG, FAIR), tuned_on_all=True).finish()).items
    shown = items["equal-terms-all"]
    assert shown.header[2:] == ["P@1", "P@3", "P@5", "nDCG@5", "PSP@5"]
    cells = {row[1]: row[2:] for row in shown.rows}
    assert all(x.bold and x.low < x.value < x.high for x in cells["Pooled"])
    assert [x.mark for x in cells["BR"]] == ["↓"] * 5
    for name in ("equal-terms-all", "equal-terms-frequency"):
        assert f"were chosen for {chosen_for}" in items[name].caption


def test_recall_by_frequency_is_tested_on_the_hits_of_each_bin(tmp_path):
    run = MadeUpRun(tmp_path).add("a", tuned(STRONG, WEAK), tuned_on_all=True).finish()
    shown = contents_of(run).items["equal-terms-frequency"]
    cells = {row[1]: dict(zip(shown.header, row, strict=True)) for row in shown.rows}
    assert list(cells) == ["BR", "Pooled"]
    assert len(shown.contest.comparisons) > 1
    for pair, found in shown.contest.comparisons.items():
        ours, theirs = (cells[x][pair.metric.partition("[")[2][:-1]] for x in ("Pooled", "BR"))
        assert found.difference.mean == pytest.approx(ours.value - theirs.value, abs=1e-3)
        assert ours.bold and theirs.mark == "↓"


def test_the_tail_is_also_judged_on_the_rows_that_have_a_tail_label(tmp_path):
    run = MadeUpRun(tmp_path).add("a", tuned(STRONG, FAIR)).finish()
    lines = read(run / "metrics.csv").query("labels == 'tail' and metric == 'P@1'")
    percent = lines.set_index("method")["percent"].astype(float)
    contents = contents_of(run)
    shown = contents.items["equal-terms-tail"]
    cell, share = shown.rows[1][-1], 100 * percent["pooled"] / percent["perfect"]
    assert (shown.header[-1], shown.rows[1][1]) == ("RP@1", "Pooled")
    assert cell.low < share < cell.high and cell.value == pytest.approx(share, abs=0.01)
    assert f"right in {share:.1f}% of the rows" in next(answers(contents.results)).text(1000)
