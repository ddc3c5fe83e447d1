"""The page is about its run: the answer, the warnings, and nothing that nobody asked for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tailwise.pipeline.jobs import reporting
from tailwise.pipeline.study import load_studies
from tailwise.report.page import render
from tailwise.report.page.answers import answers
from tailwise.report.page.cautions import data_warnings
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of, page_of, read
from tests.support import DEFAULTS, toy_data


def answer_of(run):
    [answer] = answers(contents_of(run.finish()).results)
    return answer


def test_the_answer_follows_equal_terms_and_gives_the_tables_lead(tmp_path):
    skills = {"br": WEAK, "tail": STRONG, "br/equal-terms": STRONG, "tail/equal-terms": FAIR}
    answer = answer_of(MadeUpRun(tmp_path).add("mine", skills))
    assert answer[:2] == ("On Mine, use BR for rare labels.", "significant")
    lines = read(tmp_path / "metrics.csv").query("variant == 'equal-terms' and metric == 'P@1'")
    ours, theirs = (float(lines.set_index("method")["percent"][x]) for x in ("br", "tail"))
    assert f"BR's tail P@1 is {ours:.2f}" in answer.reasons[0]
    lead = re.search(r"other, TAIL, is \+(\S+) \(\+(\S+) to \+(\S+), sig", answer.reasons[0])
    mean, low, high = map(float, lead.groups())
    assert low < mean < high
    assert mean == pytest.approx(ours - theirs, abs=0.006)
    assert "together, as published: BR's P@1" in answer.reasons[1]


def test_the_answer_says_what_the_tail_is(tmp_path):
    answer = answer_of(MadeUpRun(tmp_path).add("mine", {"br": FAIR}))
    counts = pd.read_csv(tmp_path / "label_counts.csv").query("count > 0")
    tail = counts.query("tail")["count"]
    assert answer.reasons[-1].startswith(f"Of the {len(counts)} labels")
    assert answer.reasons[-1].endswith(f"rarest {len(tail)}, with at most {tail.max()} rows each.")


@pytest.mark.parametrize(
    ("skills", "luck", "headline", "sureness", "words"),
    [
        ({"tail": STRONG, "br": WEAK}, None, "TAIL leads on", "significant", "`equal-terms`"),
        (
            {"br": FAIR, "tail": FAIR},
            "same",
            "no method is clearly",
            "not sure",
            "tell it from TAIL",
        ),
        ({"tail": FAIR}, None, "the only method", "no comparison", "a perfect ranker"),
        ({"br": -99, "tail": -99}, None, "no method gets", "no winner", "P@1 is 0.00"),
    ],
)
def test_no_advice_without_grounds(tmp_path, skills, luck, headline, sureness, words):
    answer = answer_of(MadeUpRun(tmp_path).add("mine", skills, luck=luck))
    assert headline in answer.headline
    assert (answer.sureness, words in answer.reasons[0]) == (sureness, True)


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
