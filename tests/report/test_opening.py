"""The page is about its run: the answer, the warnings, and nothing that nobody asked for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tailwise.base.registry import method_class
from tailwise.pipeline.jobs import reporting
from tailwise.pipeline.study import load_studies
from tailwise.report.page import render
from tailwise.report.page.answers import answers
from tailwise.report.page.cautions import data_warnings
from tailwise.report.page.methods import descriptions
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of, page_of, read
from tests.support import DEFAULTS, toy_data


def answer_of(run):
    [answer] = answers(contents_of(run.finish()).results)
    return answer


def mean(run, method, variant, labels, metric="P@1"):
    lines = pd.read_csv(run / "metrics.csv").set_index(["method", "variant", "labels", "metric"])
    return lines["percent"].sort_index()[method, variant, labels, metric].mean()


def test_the_answer_follows_equal_terms_and_counts_the_rows_with_a_rare_label(tmp_path):
    skills = {"br": WEAK, "tail": STRONG, "br/equal-terms": STRONG, "tail/equal-terms": FAIR}
    answer = answer_of(MadeUpRun(tmp_path).add("mine", skills))
    assert answer[:2] == ("On Mine, use BR for rare labels.", "significant")
    perfect = mean(tmp_path, "perfect", "default", "tail")
    ours, theirs = (
        100 * mean(tmp_path, x, "equal-terms", "tail") / perfect for x in ("br", "tail")
    )
    assert (
        f"right in {ours:.1f}% of the rows that have one" in answer.points["How often it is right"]
    )
    numbers = re.findall(r"\d+\.\d", answer.points["How sure this is"])
    first, second, difference, low, high = map(float, numbers)
    assert [first, second, difference] == pytest.approx([ours, theirs, ours - theirs], abs=0.051)
    assert 0 < low < difference < high
    untuned = mean(tmp_path, "br", "default", "all")
    assert f"right in {untuned:.1f}% of the test rows" in answer.points["How often it is right"]
    assert "those of the untuned methods" in answer.points["What was compared"]


def test_the_answer_says_what_the_tail_is(tmp_path):
    words = answer_of(MadeUpRun(tmp_path).add("mine", {"br": FAIR})).points["What counts as rare"]
    counts = pd.read_csv(tmp_path / "label_counts.csv").query("count > 0")
    tail = counts.query("tail")["count"]
    assert words.startswith(f"Of the {len(counts)} labels")
    assert f"rarest {len(tail)} count as rare. Each has at most {tail.max()} training" in words


def test_the_answer_names_a_method_that_finds_more_rare_labels_in_an_ordinary_list(tmp_path):
    run = MadeUpRun(tmp_path).add("mine", {"br": STRONG, "centroid": FAIR}, seeds=(0, 1)).finish()
    lines = pd.read_csv(run / "labels.csv")
    rare = lines.query("labels == 'all' and tail and method == 'br'")
    found, total = rare["hits"].sum(), rare["test_rows"].sum()
    [answer] = answers(contents_of(run).results)
    amount = f"finds {found:.0f} ({found / total:.1%}) of the {total} true rare labels"
    assert amount in answer.points["Rare labels in its top 5"]
    assert answer.points["The trade-off"].startswith("There is none")

    lines.assign(
        hits=lines["test_rows"].where(lines["method"] == "centroid", lines["hits"])
    ).to_csv(run / "labels.csv")
    [answer] = answers(contents_of(run).results)
    assert answer.headline.endswith("but centroid gets more rare ones into its top 5.")
    precision = mean(run, "centroid", "default", "all")
    words = f"{total} (100.0%). In return, its first suggestion is right in {precision:.1f}%"
    assert words in answer.points["The trade-off"]


def test_without_results_by_label_the_rarest_frequency_bucket_stands_in(tmp_path):
    run = MadeUpRun(tmp_path).add("mine", {"br": FAIR}).finish()
    (run / "labels.csv").unlink()
    share = mean(run, "br", "default", "all", "recall@5-micro[count 5-19]")
    words = f"finds {share:.1f}% of the true labels that have 5 to 19 training rows."
    assert words in next(answers(contents_of(run).results)).text(1000)


def test_the_answer_says_how_many_methods_were_left_out_and_if_one_is_better(tmp_path):
    skills = {"br": WEAK, "pooled": STRONG, "br/equal-terms": WEAK, "tail/equal-terms": FAIR}
    answer = answer_of(MadeUpRun(tmp_path).add("mine", skills, tuned_on_all=True))
    assert answer.headline == "On Mine, TAIL is the best of 2 tuned methods on rare labels."
    assert answer.points["What was compared"].startswith("Only 2 of the run's 3 methods took part.")
    assert "scores higher than TAIL: Pooled's" in answer.points["What was compared"]
    assert "no ordinary list" in answer.points["Rare labels in its top 5"]
    assert answer.points["The trade-off"].startswith("BR finds the most rare labels")


def test_an_exact_tie_is_no_win(tmp_path):
    run = MadeUpRun(tmp_path).add("mine", {"br": FAIR, "tail": FAIR, "knn": WEAK}, luck="same")
    assert answer_of(run)[:2] == ("On Mine, BR and TAIL are tied on rare labels.", "not sure")
    [claim] = (x for x in contents_of(tmp_path).claims if x.name == "leader-mine")
    assert claim.statement == "On Mine, a single method ranks tail labels best as published."
    assert claim.finding.startswith("BR and TAIL are tied")
    assert claim.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("skills", "headline", "sureness", "words"),
    [
        ({"tail": STRONG, "br": WEAK}, "TAIL is best at ranking", "significant", "`equal-terms`"),
        ({"br": FAIR, "tail": FAIR}, "is not clearly best", "not sure", "either may be the best"),
        ({"tail": FAIR}, "the only method", "no comparison", "of the rows that have one"),
        ({"br": -99, "tail": -99}, "no method gets", "no winner", "right in 0.0% of the rows"),
    ],
)
def test_no_advice_without_grounds(tmp_path, skills, headline, sureness, words):
    answer = answer_of(MadeUpRun(tmp_path).add("mine", skills))
    assert headline in answer.headline
    assert (answer.sureness, words in answer.text(1000)) == (sureness, True)


def test_every_method_has_a_line_and_no_plugin_is_imported_for_it(tmp_path):
    given = {"plugins": {"mine": {"class": "nowhere.Mine"}}, "predictions": {"scores": {}}}
    run = MadeUpRun(tmp_path, **given).add("a", dict.fromkeys(("br", "mine", "scores"), FAIR))
    lines = descriptions(contents_of(run.finish()).results)
    assert " ".join(method_class("br").__doc__.split()).startswith(lines["BR"])
    assert "`nowhere.Mine`" in lines["mine"]
    assert "read from a file" in lines["scores"]


def test_a_failed_job_makes_the_answer_incomplete_and_is_a_warning(tmp_path):
    run = MadeUpRun(tmp_path).add("mine", {"br": STRONG, "tail": WEAK}).finish()
    read(run / "datasets.csv").assign(reason="It crashed.").to_csv(run / "datasets.csv")
    results = contents_of(run).results
    assert next(answers(results)).sureness == "incomplete"
    assert "It crashed." in dict(data_warnings(results))["Mine"]


def test_warnings_count_the_flaws(tmp_path):
    data = toy_data()
    leaky = replace(data, test=data.train.take(np.arange(20)))
    run = MadeUpRun(tmp_path).audit("leaky", leaky).describe("leaky")
    run.leave_out("lost", "No network.").add("made", {"br": FAIR}, synthetic=True)
    found = dict(data_warnings(contents_of(run.finish()).results))
    assert "A tail label occurs in only" in found["leaky"][0]
    assert found["leaky"][1].startswith("20 of 20 test rows have exactly the features")
    assert found["lost"] == ["It was not run: No network."]
    assert "It is synthetic" in found["Made (synthetic)"][0]


def test_only_the_target_paper_asks_for_the_papers():
    studies = load_studies(DEFAULTS, {"datasets": ["bibtex"], "show": {"tables": {}}})
    assert [name for name, x in studies.items() if x.config["show"]["papers"]] == ["paper"]


def test_a_papers_data_set_alone_brings_nothing_of_the_paper(tmp_path):
    run = MadeUpRun(tmp_path, show={"papers": False})
    run.add("bibtex", {"tail": STRONG, "br": WEAK, "coh": FAIR}).add("mine", {"br": FAIR}).finish()
    page = page_of(tmp_path)
    words = re.sub(r'(?s)<(style|script|pre).*?</\1>|data:[^"]*', "", page)
    assert not re.findall(r"(?i)not run|paper|poster|published \d|Delicious|TAIL in detail", words)
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))
    reporting.write_claims(reporting.contents_of(tmp_path), tmp_path / "claims.csv")
    claims = set(read(tmp_path / "claims.csv")["claim"])
    assert "leader-bibtex" in claims
    assert claims.isdisjoint({"tail-beats-br", "jpv-fits-badly"})


def test_the_page_draws_a_figure_that_no_job_wrote(tmp_path):
    folder = MadeUpRun(tmp_path).add("a", {"br": STRONG}).finish()
    page_of(folder)
    (folder / "figures" / "headline.png").unlink()
    written = {path.stem for path in (folder / "figures").iterdir()}
    assert render(contents_of(folder), written).count("data:image/png;base64,iVBOR") == 1


def test_methods_tuned_for_all_labels_are_judged_by_the_final_metric(tmp_path):
    run = MadeUpRun(tmp_path, data={"mine": {"equal_terms": {"labels": ["all"]}}})
    skills = {"br/equal-terms": FAIR, "pooled/equal-terms": STRONG}
    answer = answer_of(run.add("mine", skills, tuned_on_all=True))
    assert answer.headline == "On Mine, use Pooled for all labels."
    score = mean(tmp_path, "pooled", "equal-terms", "all", "nDCG@5")
    assert f"nDCG@5 on all labels is {score:.1f}%" in answer.points["How sure this is"]


def test_without_a_k_of_1_the_answer_speaks_of_the_shortest_list(tmp_path):
    run = MadeUpRun(tmp_path, ks=[2, 4]).add("mine", {"br": STRONG, "centroid": WEAK})
    words = answer_of(run).text(1000)
    precision = mean(tmp_path, "br", "default", "all", "P@2")
    assert f"Of its first 2 suggestions for a row, {precision:.1f}% are right." in words
    assert "top 4" in words and "first suggestion" not in words
