"""The block solver beside liblinear, napkinXC and LibMultiLabel."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import _peers
from benchmarks.harness import Report, Table, cpu_seconds, dataset, even_sample, race, title
from tailwise.data.weighting import Weighting
from tailwise.linear import Problem, kernel
from tailwise.linear.reference import LiblinearSolver

#: How many labels the peers solve, and how many blocks of labels we do.
SAMPLES = {
    "delicious": (16, 8),
    "citeulike-t": (12, 12),
    "wordnet": (6, 8),
    "wiki10-shaped": (4, 2),
}


def run() -> Report:
    method = (
        "Squared hinge, C = 1, a regularised bias, tf-idf rows, one thread and tolerance 0.1 "
        "(liblinear's primal solver has its own default, 0.01). Times are CPU milliseconds per "
        "label without set-up, the median of three interleaved runs; the primal solver is run once "
        "unless it is near the dual. Peers solve a few labels, spread evenly over the label "
        "frequencies. tailwise solves whole blocks of 32, spread the same way, and its time "
        "includes pruning. *Objective* is the largest ratio to that of liblinear's dual solver "
        "over the peers' labels, before pruning; napkinXC does not hand out its weights."
    )
    tables = [Table(f"## {title(name)}", _measure(name, *SAMPLES[name])) for name in SAMPLES]
    return Report("One-vs-rest training", method, tables)


def objectives(X: sparse.csr_array, positives: sparse.csr_array, w: np.ndarray) -> np.ndarray:
    """The objective of each row of `w`, whose last column is the bias."""
    w = np.asarray(w, float)
    margins = (2 * positives.toarray().T - 1) * (X @ w[:, :-1].T + w[:, -1])
    return (w**2).sum(axis=1) / 2 + (np.maximum(0, 1 - margins) ** 2).sum(axis=0)


def _measure(name: str, n_labels: int, n_blocks: int) -> list[dict[str, Any]]:
    train = dataset(name).train
    X, counts = Weighting.fit("tfidf", train.X).apply(train.X), train.label_counts
    by_count = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    rows_of_label = train.Y.T.tocsr()
    few = rows_of_label[even_sample(by_count, n_labels)]
    firsts = even_sample(np.arange(len(by_count) - kernel.LANES), n_blocks)
    many = rows_of_label[by_count[firsts[:, None] + np.arange(kernel.LANES)].ravel()]
    problem = Problem(X)

    def ours(path: str) -> None:
        with kernel.forced_path(path):
            problem.solve(many)

    def liblinear(solver: LiblinearSolver) -> np.ndarray:
        return np.array([solver.solve_label(few[[at]].indices) for at in range(n_labels)])

    mine = {f"tailwise, {path}": partial(ours, path) for path in kernel.available_paths()[::-1]}
    dual = partial(liblinear, LiblinearSolver(X, "squared_hinge", 1, 0.1, primal=False))
    primal = partial(liblinear, LiblinearSolver(X, "squared_hinge", 1, 0.01, primal=True))
    peers = {
        "liblinear, dual": dual,
        "napkinXC BR": partial(_peers.napkinxc, X, few),
        "LibMultiLabel": partial(_peers.libmultilabel, X, few),
    }
    timings = race(mine | peers) | {"liblinear, primal": cpu_seconds(primal)}
    if timings["liblinear, primal"].seconds < 1.5 * timings["liblinear, dual"].seconds:
        timings |= race({"liblinear, primal": primal})
    ms = {
        who: 1e3 * timing.seconds / (many.shape[0] if who in mine else n_labels)
        for who, timing in timings.items()
    }
    fastest_peer = min(ms[who] for who in ms if who not in mine)
    reference = objectives(X, few, timings["liblinear, dual"].result)
    our_weights = np.column_stack(problem.solve(few, prune=0).dense())
    table = []
    for who, timing in timings.items():
        w = our_weights if who in mine else timing.result
        ratio = "" if w is None else f"{np.max(objectives(X, few, w) / reference):.4f}"
        speed = {"ms per label": ms[who], "Speed against the fastest peer": fastest_peer / ms[who]}
        table.append({"Solver": who, **speed, "Objective": ratio})
    return table
