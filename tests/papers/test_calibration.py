"""A quick version of the benchmark `verdicts`. All its worlds are synthetic."""

from fnmatch import fnmatch

import pytest
from scipy import stats

from benchmarks.worlds import all_worlds
from tailwise.metrics.uncertainty import ALPHA
from tailwise.report import contest
from tailwise.report.findings import ARITHMETIC
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of

WORLDS = all_worlds()


def most_by_chance(runs):
    return stats.binom.ppf(0.99, runs, ALPHA)


@pytest.mark.parametrize("world", WORLDS, ids=lambda x: f"{x.claim}: {x.description}")
def test_a_verdict_is_seldom_wrong_and_finds_a_clear_effect(world):
    counts = world.verdicts(world.quick_runs)
    assert counts[world.wrong] <= most_by_chance(world.quick_runs)
    if world.clear:
        assert counts[world.right] > world.quick_runs / 2


def test_the_worlds_expose_a_missing_correction(monkeypatch):
    uncorrected = classmethod(lambda cls, test, family: cls(test(ALPHA), 1.0))
    monkeypatch.setattr(contest.Comparison, "of", uncorrected)
    [world] = (x for x in WORLDS if x.description.startswith("The rivals are 0.1% lower"))
    assert world.verdicts(120)[world.wrong] > most_by_chance(120)


def test_every_claim_has_true_and_false_worlds_or_is_arithmetic(tmp_path):
    skills = {"tail": STRONG, "br": FAIR, "own": WEAK}
    run = MadeUpRun(tmp_path).add("bibtex", skills).add("mine", skills)
    uncovered = {
        claim.name
        for claim in contents_of(run.finish()).claims
        if not claim.rule.startswith(ARITHMETIC)
        if {x.true for x in WORLDS if fnmatch(claim.name, x.claim)} != {True, False}
    }
    assert uncovered == set()
