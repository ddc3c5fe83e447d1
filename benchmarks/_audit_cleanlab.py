"""cleanlab's lists of suspect labels, and the held-out probabilities that it is given."""

from __future__ import annotations

import importlib
import subprocess
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

import tailwise
from benchmarks.harness import CACHE, Unavailable
from tailwise.data.dataset import Rows
from tailwise.data.holdout import hold_out
from tailwise.utils.blocks import slices

# It needs nothing else that tailwise does not have already.
PACKAGES = ("cleanlab==2.9.0", "termcolor==3.4.0")
FOLDS, CS = 5, (1, 10, 100, 1000)
#: Of each block of labels, so many of the most suspect absent pairs are kept.
_LABELS_PER_BLOCK, _KEPT = 256, 2000


def install() -> None:
    home = CACHE / "cleanlab"
    if not (home / "cleanlab").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(home)]
        if subprocess.run([*pip, *PACKAGES], check=False).returncode:
            raise Unavailable("pip could not install cleanlab.")
    sys.path.append(str(home))


def logistic_regression(rows: Rows) -> tailwise.BR:
    """One-vs-rest logistic regression, with the C that has the least log loss on a fifth."""
    train, validation = map(rows.take, hold_out(rows, 0.2))
    seen = np.flatnonzero(train.label_counts)
    truth = validation.Y[:, seen].toarray() > 0

    def loss(model: tailwise.BR) -> float:
        p = model.with_params().fit(train.X, train.Y).decision_function(validation.X, seen)
        return -np.log(np.where(truth, p, 1 - p).clip(1e-12)).sum(dtype=np.float64)

    return min((tailwise.BR(loss="logistic", C=C, features="tfidf") for C in CS), key=loss)


def held_out_probabilities(method: Any, rows: Rows, folds: np.ndarray) -> np.ndarray:
    """Rows × labels, with 0 where the other folds have no row of a label."""
    found = np.empty(rows.Y.shape, np.float32)
    for fold in np.unique(folds):
        model = method.with_params().fit(rows.X[folds != fold], rows.Y[folds != fold])
        found[folds == fold] = model.decision_function(rows.X[folds == fold]).clip(0)
    return found


def lists(rows: Rows, probabilities: np.ndarray) -> dict[str, list[np.ndarray]]:
    """For each problem, a list for each way of ranking: `row * n_labels + label`, worst first."""
    counts, width = rows.label_counts, rows.Y.shape[1]
    by_count = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    found = defaultdict(list)
    for block in slices(len(by_count), _LABELS_PER_BLOCK):
        labels = by_count[block]
        given, p = rows.Y[:, labels].toarray() > 0, probabilities[:, labels].astype(np.float64)
        cells = np.arange(len(rows))[:, None] * width + labels
        for way, quality in enumerate(_qualities(given, p)):
            worst = np.argpartition(quality[~given], _KEPT)[:_KEPT]
            found["missing", way, False].append((quality[~given][worst], cells[~given][worst]))
            for spared, listed in ((False, given), (True, given & (p > 0))):
                found["wrong", way, spared].append((quality[listed], cells[listed]))
    ranked = defaultdict(list)
    for (problem, *_), blocks in found.items():
        quality, cells = map(np.concatenate, zip(*blocks, strict=True))
        for_ties = np.random.default_rng(0).random(len(cells))
        ranked[problem].append(cells[np.lexsort([for_ties, quality])])
    return ranked


def _qualities(given: np.ndarray, p: np.ndarray) -> Iterator[np.ndarray]:
    """cleanlab's scores of each pair. Its normalised margin would rank as the first does."""
    rank, find = (
        importlib.import_module(f"cleanlab.multilabel_classification.{x}")
        for x in ("rank", "filter")
    )
    labels = [np.flatnonzero(row).tolist() for row in given]
    with warnings.catch_warnings(action="ignore"):
        yield (confidence := rank.get_label_quality_scores_per_class(labels, p))
        yield rank.get_label_quality_scores_per_class(labels, p, adjust_pred_probs=True)
        yield rank.get_label_quality_scores_per_class(
            labels, p, method="confidence_weighted_entropy"
        )
        yield confidence - find.find_multilabel_issues_per_class(labels, p, n_jobs=1)
