import json

import pytest

from tailwise.papers.propensities import claims as poster
from tailwise.papers.tail import claims as paper
from tailwise.papers.tail.published import RIVALS, ROWS
from tailwise.papers.tail.row_shares import SHARES
from tailwise.report.chapters import leaders
from tailwise.report.claim import Verdict
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of
from tests.support import ROOT

ON_ONE_SPLIT = (
    "tail-beats-br",
    "tail-lead-as-printed",
    "best-or-second",
    "both-kinds-needed",
    "head-scores-worth-30-percent",
    "leads-at-every-tail-size",
)


def verdicts(run):
    """Asks the chapters themselves, since `Contents.claims` would first build every table."""
    results = contents_of(run.finish()).results
    chapters = paper.CHAPTER, paper.ON_OTHER_DATA, poster.CHAPTER, leaders.CHAPTER
    return {claim.name: claim.verdict for each in chapters for claim in each.claims(results)}


def paper_skills(tail, others):
    rivals = [rival.method for rival in RIVALS]
    keys = ["br", "tail/instance-only", "tail/label-only", *rivals]
    keys += [f"{method}/tail-size" for method in rivals[:3]]
    return dict.fromkeys(keys, others) | dict.fromkeys(("tail", "tail/tail-size"), tail)


@pytest.mark.parametrize(
    ("tail", "others", "verdict"), [(STRONG, WEAK, Verdict.HOLDS), (WEAK, STRONG, Verdict.FAILS)]
)
def test_verdicts_follow_the_evidence(tmp_path, tail, others, verdict):
    found = verdicts(MadeUpRun(tmp_path).add("delicious", paper_skills(tail, others)))
    assert {name: found[name] for name in ON_ONE_SPLIT} == dict.fromkeys(ON_ONE_SPLIT, verdict)
    assert found["linear-cost"] == found["raw-features-favour-head"] == Verdict.NOT_RUN


def test_equal_methods_settle_no_order_but_refute_a_large_gap(tmp_path):
    found = verdicts(MadeUpRun(tmp_path).add("delicious", paper_skills(FAIR, FAIR), luck="same"))
    sized = "tail-lead-as-printed", "head-scores-worth-30-percent"
    assert {found[name] for name in sized} == {Verdict.FAILS}
    assert {found[name] for name in ON_ONE_SPLIT if name not in sized} == {Verdict.INCONCLUSIVE}
    assert found["leader-delicious"] == Verdict.INCONCLUSIVE


def test_beating_only_some_rivals_cannot_confirm_a_claim_about_all(tmp_path):
    skills = {"tail": STRONG, "leml": WEAK, "tail/tail-size": STRONG, "leml/tail-size": WEAK}
    found = verdicts(MadeUpRun(tmp_path).add("bibtex", skills))
    assert found["best-or-second"] == found["leads-at-every-tail-size"] == Verdict.INCONCLUSIVE


def test_only_the_papers_data_sets_judge_its_claims(tmp_path):
    run = MadeUpRun(tmp_path).add("delicious", {"tail": STRONG, "br": WEAK})
    run.add("mine", {"tail": WEAK, "br": STRONG})
    assert verdicts(run)["tail-beats-br"] == Verdict.HOLDS


@pytest.mark.parametrize("skills", [{"tail": FAIR, "br": FAIR}, {"tail": STRONG}])
def test_no_data_set_that_ran_is_exempt(tmp_path, skills):
    run = MadeUpRun(tmp_path).add("delicious", {"tail": STRONG, "br": WEAK})
    assert verdicts(run.add("bibtex", skills, luck=1))["tail-beats-br"] == Verdict.INCONCLUSIVE


@pytest.mark.parametrize(("raw", "verdict"), [(STRONG, Verdict.HOLDS), (WEAK, Verdict.FAILS)])
def test_raw_features_on_head_labels(tmp_path, raw, verdict):
    skills = {"tail": FAIR, "br": FAIR, "br/head-sample": raw, "tail/head-sample": FAIR}
    assert (
        verdicts(MadeUpRun(tmp_path).add("bibtex", skills))["raw-features-favour-head"] == verdict
    )


@pytest.mark.parametrize(
    ("power", "scale", "verdict"),
    [(1, 9, Verdict.HOLDS), (2, 9, Verdict.FAILS), (0.5, 0.1, Verdict.INCONCLUSIVE)],
)
def test_linear_cost(tmp_path, power, scale, verdict):
    run = MadeUpRun(tmp_path)
    for split, share in ({"default": 1} | SHARES).items():
        run.add("bibtex", {"tail/timed": FAIR}, split, seconds=scale * share**power)
    assert verdicts(run)["linear-cost"] == verdict


def test_own_data_gets_findings_and_no_papers(tmp_path):
    found = verdicts(MadeUpRun(tmp_path).add("mine", {"br": STRONG, "tail": FAIR, "own": WEAK}))
    assert found == {
        "leader-mine": Verdict.HOLDS,
        "own-default-mine": Verdict.FAILS,
        "tail-beats-br-mine": Verdict.FAILS,
    }


def test_impossible_printed_rows():
    rows = ROWS
    assert (len(rows), sum(row.impossible for row in rows)) == (46, 37)
    assert sum(bool(row.ndcg_fault) for row in rows) == 31
    falling = [row.table for row in rows if row.falling_hits_fault]
    assert (len(falling), falling.count(4), falling.count(5)) == (10, 3, 3)


def test_a_finding_names_the_metrics_that_settle_nothing(tmp_path):
    run = MadeUpRun(tmp_path).add("delicious", {"tail": FAIR, "br": FAIR}, luck="same")
    claim = paper.beats_br(contents_of(run.finish()).results)
    assert "no clear difference in P@3 and P@5" in claim.finding


@pytest.mark.parametrize("asked", [[], ["amazon-670k"]])
def test_tables_list_the_posters_data_set_only_if_it_was_asked_for(tmp_path, asked):
    run = MadeUpRun(tmp_path, datasets=["bibtex", *asked]).add("bibtex", {"tail": FAIR})
    results = contents_of(run.leave_out("amazon-670k", "No copy.").finish()).results
    assert results.shown == ["bibtex", "delicious", "eurlex", "wiki10", *asked]


def test_the_released_claims_keep_their_ids(tmp_path):
    run = MadeUpRun(tmp_path)
    with_text = ("wordnet", "tib-sid", "gutenberg", "eurlex-titles")
    for dataset in ("bibtex", "delicious", "cve", "citeulike-t", *with_text):
        run.add(dataset, {"pooled": STRONG, "tail": FAIR, "br": FAIR, "plt": WEAK})
    found = verdicts(run)
    for release in ROOT.glob("tests/released/*.json"):
        released = json.loads(release.read_text())["claims"]
        # The changelog tells users that these are gone.
        assert {x for x in released if not x.startswith("pooled-")} <= found.keys()
