"""Calibrate a model on out-of-fold scores of its own training rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from tailwise.base.calibration.curves import Curves
from tailwise.base.calibration.judged import Judged
from tailwise.base.calibration.model import ALL, DEPTH, Calibration, adjustable_settings
from tailwise.base.calibration.pairs import KINDS, PairFeatures, kinds_of, ranked_pairs
from tailwise.base.columns import Batch
from tailwise.base.folds import fit_without
from tailwise.base.label_sets import Labels
from tailwise.base.method import Method
from tailwise.data.dataset import Rows
from tailwise.data.holdout import fold_numbers, held_out_folds
from tailwise.errors import TailwiseError
from tailwise.metrics.hits import hit_matrix
from tailwise.model_selection.validation import for_splitting
from tailwise.utils.blocks import one_blas_thread

FOLDS = 5
#: The fewest training rows that calibration needs, and the most that it holds out.
LEAST_ROWS, MOST_ROWS = 50, 10_000


class _Ranked(NamedTuple):
    """The (n_rows, DEPTH) best pairs of one label set, and whether each is true."""

    pairs: PairFeatures
    hits: np.ndarray
    #: Each row's part, for cross-validating the curves: it is scored by curves of the other parts.
    parts: np.ndarray
    true_counts: np.ndarray


def require_rows(rows: Rows) -> None:
    if len(rows) < LEAST_ROWS:
        raise TailwiseError(
            f"`calibrate` needs at least {LEAST_ROWS} training rows, but there are {len(rows)}."
        )


def fit_calibration(method: Method, rows: Rows) -> Calibration:
    """Return the calibration of a `method` that was fitted on these `rows`."""
    require_rows(rows)
    folds = validation_folds(for_splitting(rows, method.schema_))
    folds = tqdm(folds, "calibration", disable=not method.verbose)
    ranked = [_rank_held_out(method, rows, fold) for fold in folds]
    sets = {
        name: _joined(found)
        for name in (ALL, *KINDS)
        if (found := [each[name] for each in ranked if name in each])
    }
    with one_blas_thread():
        fitted = [_fit_curves(sets, without) for without in (None, *range(FOLDS))]
    if not all(fitted):
        raise TailwiseError(
            f"{method.title} found too few true labels of the validation rows to be calibrated."
        )
    curves, *without_part = filter(None, fitted)
    held_out = {name: _judged(each, without_part) for name, each in sets.items()}
    return Calibration(curves, held_out, adjustable_settings(method))


def validation_folds(rows: Rows) -> list[np.ndarray]:
    """Return folds of at most a fifth of the rows, the same for every method and seed."""
    total = min(len(rows), MOST_ROWS)
    even_parts = np.array_split(np.arange(total), math.ceil(FOLDS * total / len(rows)))
    return held_out_folds(rows, list(map(len, even_parts)))


def _rank_held_out(method: Method, rows: Rows, fold: np.ndarray) -> dict[str, _Ranked]:
    """Fit a model without the fold, and rank each label set for the fold's rows."""
    model, train, held_out = fit_without(method, rows, fold)
    # A label whose rows are all held out may compete by its name only if such labels will later.
    with_unseen = bool(method.columns_.unseen.size and model.columns_.unseen.size)
    sets: dict[str, Labels] = {ALL: None, "tail": "tail"}
    if model.label_split.head.size and not model.tail_only:
        sets["head"] = "head"
    if with_unseen:
        sets["unseen"] = "unseen"
    true = {kind: held_out.Y @ (kinds_of(model) == at) for at, kind in enumerate(KINDS)}
    true[ALL] = true["tail"] if model.tail_only else sum(true.values())
    found = ranked_pairs(model, Batch.of(held_out), sets, DEPTH, sets if with_unseen else ())
    parts = fold_numbers(for_splitting(held_out, method.schema_), FOLDS)
    growth = len(rows) / len(train)  # Scales the fold's label counts up to those of all rows.
    return {
        name: _Ranked(
            PairFeatures(*map(_padded, pairs._replace(positives=pairs.positives * growth))),
            _padded(hit_matrix(held_out.Y, ranking.labels)),
            parts,
            true[name].astype(np.int32),
        )
        for name, (ranking, pairs) in found.items()
    }


def _padded(values: np.ndarray) -> np.ndarray:
    """Pad to `DEPTH` columns. The extra places of a small label set count as unscored."""
    return np.pad(values, [(0, 0), (0, DEPTH - values.shape[1])])


def _joined(pieces: list[_Ranked]) -> _Ranked:
    pairs, *arrays = zip(*pieces, strict=True)
    return _Ranked(PairFeatures.joined(pairs), *map(np.concatenate, arrays))


def _fit_curves(sets: dict[str, _Ranked], without: int | None = None) -> Curves | None:
    """Fit curves on all rows, or without one part. Return None if no true label was scored."""
    # The head, tail and unseen sets together hold each pair once.
    pairs, hits, parts, _ = _joined([sets[name] for name in KINDS if name in sets])
    used = pairs.scored & (parts != without)[:, None]
    return Curves.fit(pairs.take(used), hits[used]) if hits[used].any() else None


def _judged(ranked: _Ranked, without_part: list[Curves]) -> Judged:
    """Give each row the probabilities of the curves that were fitted without its part."""
    probabilities = np.zeros(ranked.hits.shape, np.float32)
    for part, curves in enumerate(without_part):
        rows = ranked.parts == part
        probabilities[rows] = curves.probabilities(ranked.pairs.take(rows))
    return Judged(probabilities, ranked.hits, ranked.pairs.kind, ranked.true_counts)
