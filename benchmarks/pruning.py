"""What pruning costs in accuracy, and saves in model size."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.harness import Report, Table, dataset, even_sample, title
from tailwise.data.split import split_labels
from tailwise.data.weighting import Weighting
from tailwise.linear.inverted_index import InvertedIndex
from tailwise.linear.problem import DEFAULT_PRUNE, Problem
from tailwise.linear.pruning import Pruner, Solved
from tailwise.linear.weights import Weights
from tailwise.metrics.hits import hit_matrix
from tailwise.model_selection.validation import validation_split
from tailwise.ranking import Block
from tailwise.ranking.top import TopK
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr
from tailwise.utils.lanes import LANES, aligned_zeros

#: Data set, loss, and the most labels to use.
CASES = [
    ("bibtex", "squared_hinge", 1000),
    ("delicious", "squared_hinge", 1000),
    ("cve", "squared_hinge", 3000),
    ("citeulike-t", "squared_hinge", 3200),
    ("wordnet", "squared_hinge", 1600),
    ("wiki10-shaped", "squared_hinge", 256),
    ("delicious", "logistic", 1000),
    ("cve", "logistic", 3000),
]
RULES = [(0.0, False), (0.003, False), (0.01, False), (0.02, False), (0.05, False), (0.01, True)]


def run() -> Report:
    method = (
        "BR with C = 1 on unit rows is fitted on 80% of the training rows and judged on the other "
        "20%; no test row is used. Each label is solved once and then pruned by each rule. On the "
        "larger sets only a sample of the labels, even over their frequencies, is fitted and "
        "ranked, so precision is lower than with all labels, and the size is scaled up from the "
        "sample. Precision is in percent. *Same best* is the share of rows whose best tail label "
        "is the one without pruning. The absolute rule is DiSMEC's."
    )
    tables = [Table(f"## {title(case[0])}, {case[1]}", _measure(*case)) for case in CASES]
    return Report("Pruning", method, tables)


def _measure(name: str, loss: str, most: int) -> list[dict[str, Any]]:
    train, held_out = validation_split(dataset(name).train)
    X, later = (Weighting("unit").apply(rows.X) for rows in (train, held_out))
    counts, rows_of_label = train.label_counts, train.Y.T.tocsr()
    seen = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    labels = even_sample(seen, most)
    sets = {"tail": np.intersect1d(labels, split_labels(counts).tail), "all": np.sort(labels)}
    tops = {rule: {key: TopK(len(held_out), sets[key], 5) for key in sets} for rule in RULES}
    kept = dict.fromkeys(RULES, 0)
    problem, pruner = Problem(X, loss), Pruner(X)
    for block in slices(len(labels), LANES):
        ids = labels[block]
        whole = _as_block(problem.solve(rows_of_label[ids], prune=0))
        for rule in RULES:
            weights = pruner(whole, *rule)
            kept[rule] += weights.matrix.nnz
            scores = Block(0, ids, InvertedIndex(weights).scores(Csr.of(later)))
            for top in tops[rule].values():
                top.add(scores)
    best = {rule: {key: top.finish().labels for key, top in tops[rule].items()} for rule in RULES}
    table = []
    for rule in RULES:
        note = " (absolute)" if rule[1] else " (default)" if rule[0] == DEFAULT_PRUNE else ""
        row = {
            "prune": f"{rule[0]:g}{note}",
            "Weights per label": round(kept[rule] / len(labels)),
            "Model MB": 8e-6 * kept[rule] * len(seen) / len(labels),
        }
        for key in sets:
            hits = hit_matrix(held_out.Y, best[rule][key])
            row |= {f"{key} P@{k}": f"{100 * hits[:, :k].mean():.2f}" for k in (1, 5)}
        same = np.mean(best[rule]["tail"][:, 0] == best[RULES[0]]["tail"][:, 0])
        table.append(row | {"Same best": f"{same:.0%}"})
    return table


def _as_block(weights: Weights) -> Solved:
    """Weights in the form that the solver hands to the pruner."""
    block = aligned_zeros(weights.matrix.shape[1], LANES)
    block[:, : len(weights)] = weights.matrix.toarray().T
    return Solved(block, weights.bias, converged=True)
