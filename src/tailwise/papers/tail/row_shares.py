"""Fit TAIL on growing shares of the training rows, to see whether its cost is linear."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.metrics.uncertainty import ALPHA, Difference
from tailwise.papers.judging import paper_claim
from tailwise.papers.tail.published import SOURCE, TAIL, paper_datasets
from tailwise.report.chapter import COSTS, Chapter
from tailwise.report.chapters.costs import cost
from tailwise.report.contest import Comparison, corrected
from tailwise.report.entrants import Entrant, Role
from tailwise.report.findings import Part, between, unjudged
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import of, table

#: The share of the rows in each split. Seeds share their head classifiers and so their timing,
#: which is why the repeated measurements are further shares and not further seeds.
SHARES = {f"rows{x}": x / 100 for x in (25, 30, 35, 42, 50, 60, 70, 85, 100)}
#: The paper's largest tail. With a tenth of the labels, small sets fit too quickly to be timed.
_TAIL_FRACTION = 0.5
TIMED = Entrant(TAIL.method, "timed", Role.PROBE)
#: At these shares, metrics.csv also has TAIL's precision on the data set's own tail.
_AT_USUAL_TAIL = (0.25, 0.5)
#: The largest exponent that counts as linear.
LINEAR_UP_TO = 1.25
#: The CPU seconds that a fit may take whatever the data, as to load libraries. We measure 0.05.
FIXED_SECONDS = 0.08


def trials(setup: Setup) -> Iterator[Trial]:
    for split, share in SHARES.items() if TAIL.method in setup.methods else ():
        usual = Trial(
            *TAIL,
            parameter="row_share",
            parameter_value=share,
            split=split,
            row_share=share,
            precision_only=True,
        )
        if share in _AT_USUAL_TAIL:
            yield usual
        timed = replace(usual, variant=TIMED.variant, role=TIMED.role)
        yield replace(timed, tail_fraction=_TAIL_FRACTION, first_seed_only=True)


def timings(results: Results) -> dict[str, list[float]]:
    """TAIL's fit seconds at each share, on the data sets that have them all."""
    found = {
        dataset: [cost(results, dataset, TIMED, "fit_seconds", split) or 0.0 for split in SHARES]
        for dataset in results.ran
    }
    return {dataset: seconds for dataset, seconds in found.items() if all(seconds)}


def exponent(seconds: Sequence[float], level: float = ALPHA) -> Difference:
    """Return the slope of log `seconds` against log rows, with Student's t interval.

    A fixed cost makes any growth look slower, so the interval also covers the slope without it.
    """
    from scipy import stats

    shares, t_value = np.log(list(SHARES.values())), stats.t.isf(level / 2, len(SHARES) - 2)
    line, high = stats.linregress(shares, np.log(seconds)), math.inf
    if min(seconds) > FIXED_SECONDS:
        net = stats.linregress(shares, np.log(np.subtract(seconds, FIXED_SECONDS)))
        high = max(each.slope + t_value * each.stderr for each in (line, net))
    return Difference(line.slope, line.slope - t_value * line.stderr, high, line.pvalue)


def _exponents(results: Results) -> dict[str, Comparison]:
    return corrected({name: partial(exponent, each) for name, each in timings(results).items()})


def show(results: Results) -> Iterator[Table]:
    seconds = timings(results)
    rows = [
        [results.dataset_title(name), *seconds[name], _cell(found.difference)]
        for name, found in _exponents(results).items()
    ]
    caption = (
        "The CPU seconds that it takes to fit TAIL on a share of the training rows, with the rarer "
        "half of the labels as the tail. The time grows like the number of rows raised to the "
        "exponent, so 1 is linear. The 95% intervals are simultaneous for all data sets."
    )
    header = ["Data set", *(f"{share:.0%} of the rows" for share in SHARES.values()), "Exponent"]
    yield Table("cost-growth", "How TAIL's cost grows", caption, header, rows)


def _cell(found: Difference) -> Cell:
    if math.isinf(found.high):
        return Cell(found.mean, note="The fits are too short for an upper bound.")
    return Cell(found.mean, found.low, found.high)


@paper_claim(
    SOURCE,
    "linear-cost",
    statement="TAIL's cost grows linearly with the size of the data.",
    criterion="We time our own code on a quarter to all of the training rows, and fit a power law. "
    f"The claim holds if the exponent's interval lies below {LINEAR_UP_TO} on every data set, and "
    "does not hold if it lies above that on any. The interval allows for a fixed cost of up to "
    f"{FIXED_SECONDS:g} s for each fit. The paper's own bound is cluster centres × sampled rows, "
    "and a label's centres grow with its positives. So the cost is linear only as long as the "
    "sample does not grow, which our setting `most_negatives` ensures.",
    evidence=["cost-growth"],
    needs="the `row-shares` experiment on one of the paper's data sets",
)
def linear_cost(results: Results) -> Iterator[Part]:
    judged = {x: each for x, each in _exponents(results).items() if x in paper_datasets(results)}
    for dataset, found in judged.items():
        mean, low, high, _ = found.difference
        ends = f"at least {low:.2f}" if math.isinf(high) else f"{low:.2f} to {high:.2f}"
        text = f"the time to fit grows like the number of rows to the power {mean:.2f} ({ends})"
        verdict = between(found, high=LINEAR_UP_TO)
        yield Part(verdict, f"On {results.dataset_title(dataset)}, {text}.")
    yield from unjudged(results, paper_datasets(results), judged)


TARGETS = [table("cost-growth", of("row-shares", variant=TIMED.variant))]

EXPERIMENT = Experiment("row-shares", trials)
CHAPTER = Chapter(COSTS, show, place=82, targets=TARGETS)
