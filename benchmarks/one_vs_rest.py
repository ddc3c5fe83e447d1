"""The block solver beside liblinear, napkinXC and LibMultiLabel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks import _peers
from benchmarks.harness import Report, Table, Timing, dataset, even_sample, race, title
from tailwise.data.weighting import Weighting
from tailwise.linear.liblinear_solver import LiblinearSolver
from tailwise.linear.problem import Problem
from tailwise.utils.lanes import LANES


class Case(NamedTuple):
    data: str
    #: How many labels the peers solve, and how many blocks of labels we do.
    labels: int
    blocks: int
    C: float = 1
    features: str = "tfidf"

    def caption(self) -> str:
        features = "raw counts" if self.features == "raw" else "tf-idf"
        return f"## {title(self.data)}: {features}, C = {self.C}"


CASES = (
    Case("bibtex", 159, 5),
    Case("cve", 64, 24),
    Case("delicious", 64, 16),
    Case("citeulike-t", 32, 16),
    Case("wordnet", 16, 12),
    Case("wiki10-shaped", 32, 4),
    Case("bibtex", 159, 5, C=100),
    Case("bibtex", 159, 5, features="raw"),
    Case("delicious", 32, 8, C=100),
    Case("delicious", 32, 8, features="raw"),
    Case("citeulike-t", 32, 8, C=100),
    Case("citeulike-t", 32, 8, features="raw"),
)


def run() -> Report:
    method = (
        "Squared hinge, a regularised bias, one thread and tolerance 0.1 (liblinear's primal "
        "solver has its own default, 0.01). Peers keep their own limits on passes. Times are CPU "
        "milliseconds per label without set-up, the median of three interleaved runs; a peer that "
        "is over a quarter slower than the fastest in a trial run is not run again. Peers solve "
        "labels spread evenly over the label frequencies. tailwise solves whole blocks of 32, "
        "spread the same way, and its time includes pruning. *Objective* is the ratio to that of "
        "liblinear's dual solver on the peers' labels, before pruning; napkinXC does not hand out "
        "its weights. The raw counts of Bibtex and Delicious are all 1."
    )
    tables = [Table(case.caption(), _measure(case)) for case in CASES]
    return Report("One-vs-rest training", method, tables)


def objectives(
    X: sparse.csr_array, positives: sparse.csr_array, w: np.ndarray, C: float
) -> np.ndarray:
    """The objective of each row of `w`, whose last column is the bias."""
    w = np.asarray(w, float)
    margins = (2 * positives.toarray().T - 1) * (X @ w[:, :-1].T + w[:, -1])
    return (w**2).sum(axis=1) / 2 + C * (np.maximum(0, 1 - margins) ** 2).sum(axis=0)


def _measure(case: Case) -> list[dict[str, Any]]:
    train, C = dataset(case.data).train, case.C
    X, counts = Weighting.fit(case.features, train.X).apply(train.X), train.label_counts
    by_count = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    blocks = np.split(by_count, range(LANES, len(by_count), LANES))
    sampled = [blocks[at] for at in even_sample(np.arange(len(blocks)), case.blocks)]
    rows_of_label = train.Y.T.tocsr()
    few = rows_of_label[even_sample(by_count, case.labels)]
    many = rows_of_label[np.concatenate(sampled)]
    problem = Problem(X, C=C)

    def liblinear(solver: LiblinearSolver) -> np.ndarray:
        return np.array([solver.solve_label(few[[at]].indices) for at in range(few.shape[0])])

    mine = {"tailwise": partial(problem.solve, many)}
    peers = {
        "liblinear, dual": partial(liblinear, LiblinearSolver(X, "squared_hinge", C, 0.1, False)),
        "liblinear, primal": partial(liblinear, LiblinearSolver(X, "squared_hinge", C, 0.01, True)),
        "napkinXC BR": partial(_peers.napkinxc, X, few, C),
        "LibMultiLabel": partial(_peers.libmultilabel, X, few, C),
    }
    timings = _race_the_fastest(mine, peers)
    labels = {who: (many if who in mine else few).shape[0] for who in timings}
    ms = {who: 1e3 * timings[who].seconds / labels[who] for who in timings}
    fastest_peer = min(ms[who] for who in peers)
    reference = objectives(X, few, timings["liblinear, dual"].result, C)
    our_weights = np.column_stack(problem.solve(few, prune=0).dense())
    table = []
    for who in [*mine, *peers]:
        row = {"Solver": who, "Labels": labels[who], "ms per label": ms[who]}
        row["Speed against the fastest peer"] = fastest_peer / ms[who]
        if (w := our_weights if who in mine else timings[who].result) is not None:
            ratios = objectives(X, few, w, C) / reference
            row["Objective, median"] = f"{np.median(ratios):.4f}"
            row["Objective, largest"] = f"{np.max(ratios):.4f}"
        table.append(row)
    return table


def _race_the_fastest(
    mine: Mapping[str, Callable[[], Any]], peers: Mapping[str, Callable[[], Any]]
) -> dict[str, Timing]:
    trial = race(peers, repeats=1)
    limit = 1.25 * min(timing.seconds for timing in trial.values())
    fastest = {who: peers[who] for who in peers if trial[who].seconds <= limit}
    return trial | race({**mine, **fastest})
