"""Validation splits, and choosing a setting on them. Test rows never come here."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, Schema
from tailwise.data.holdout import hold_out
from tailwise.metrics.hits import hit_matrix
from tailwise.ranking import Ranking
from tailwise.text.rows import FEATURES, texts_of

VALIDATION_SHARE = 0.2
VALIDATION_DEPTH = 5


def words_of(rows: Rows, schema: Schema) -> list[str] | None:
    """The word that each feature counts, if the features are the schema's word counts."""
    words = schema.feature_names
    return words if schema.text and len(words or ()) == rows.X.shape[1] else None


def for_splitting(rows: Rows, schema: Schema) -> Rows:
    """Word counts that came without their raw text get their words, by which copies are found."""
    if rows.texts is None and words_of(rows, schema):
        return replace(rows, texts=texts_of(rows, FEATURES, schema))
    return rows


def validation_split(train: Rows, schema: Schema | None = None, seed: int = 0) -> tuple[Rows, Rows]:
    """The rows to fit on and the rows to validate on.

    The split takes the only positive of some labels, so find the tail again on the first part.
    """
    kept, held_out = hold_out(for_splitting(train, schema or Schema()), VALIDATION_SHARE, seed)
    return train.take(kept), train.take(held_out)


def validation_score(truth: sparse.csr_array, ranking: Ranking) -> float:
    """The mean of P@1, P@3 and P@5, which is steadier than any one of them."""
    hits = hit_matrix(truth, ranking.suggested)
    return float(np.mean([hits[:, :k].sum(axis=1).mean() / k for k in (1, 3, 5)]))


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every way to take one value of each setting, in the order given."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
