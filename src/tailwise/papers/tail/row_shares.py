"""TAIL on a share of the training rows, to see how its cost grows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tailwise.experiments.contract import Experiment, Setup, Trial
from tailwise.papers.tail.published import TAIL
from tailwise.report.chapter import COSTS, Chapter
from tailwise.report.chapters.costs import cost
from tailwise.report.results import Results
from tailwise.report.table import Table

#: The share of the rows in each split.
_SHARES = {"rows25": 0.25, "rows50": 0.5, "default": 1.0}


class Growth(NamedTuple):
    """TAIL's fit seconds at each share of the rows, and the power of the rows that they follow."""

    seconds: list[float]
    exponent: float


def trials(setup: Setup) -> Iterator[Trial]:
    for split, share in _SHARES.items():
        if share < 1 and TAIL.method in setup.methods:
            yield Trial(
                *TAIL,
                parameter="row_share",
                parameter_value=share,
                split=split,
                row_share=share,
                precision_only=True,
            )


def growth(results: Results) -> dict[str, Growth]:
    found = {}
    for dataset in results.ran:
        seconds = [cost(results, dataset, TAIL, "fit_seconds", split) or 0.0 for split in _SHARES]
        if all(seconds):
            slope = np.polyfit(np.log(list(_SHARES.values())), np.log(seconds), 1)[0]
            found[dataset] = Growth(seconds, float(slope))
    return found


def show(results: Results) -> Iterator[Table]:
    rows = [[results.dataset_title(x), *y.seconds, y.exponent] for x, y in growth(results).items()]
    caption = "CPU seconds to fit TAIL on a share of the rows. An exponent of 1 is linear."
    header = ["Data set", *(f"{share:.0%} of the rows" for share in _SHARES.values()), "Exponent"]
    yield Table("cost-growth", "How TAIL's cost grows", caption, header, rows)


EXPERIMENT = Experiment("row-shares", trials)
CHAPTER = Chapter(COSTS, show, place=82)
