"""The terms behind a method's scores, which come from words, neighbours and label names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from tailwise.base.columns import Batch
from tailwise.ranking import Block
from tailwise.utils.csr import Csr

WORD, NEIGHBOUR, NAME, ENCODER, BIAS = "word", "neighbour", "name", "encoder", "bias"


class Pairs(NamedTuple):
    """(row, label) pairs, as two (n_pairs,) arrays of row numbers and internal label ids."""

    rows: np.ndarray
    labels: np.ndarray

    def each(self) -> list[tuple[int, int]]:
        return list(zip(self.rows.tolist(), self.labels.tolist(), strict=True))


class Terms(NamedTuple):
    """The terms of one kind, for all pairs. Each array is (n_terms,)."""

    kind: str
    #: The number of the pair that a term belongs to. These ascend.
    pairs: np.ndarray
    #: Where each term comes from: a feature's internal id, a training row's number, or a string.
    sources: np.ndarray
    values: np.ndarray

    @classmethod
    def of_each_pair(cls, kind: str, found: Iterable[tuple[Any, Any]]) -> Terms:
        """Build the terms from a (sources, values) tuple for each pair in turn."""
        sources, values = zip(*found, strict=True)
        pairs = np.repeat(np.arange(len(values)), list(map(len, values)))
        flat = np.array([source for each in sources for source in each], object)
        return cls(kind, pairs, flat, np.concatenate(values))


def linear_terms(
    score_blocks: Callable[[Batch, np.ndarray], Iterable[Block]], X: Csr, pairs: Pairs
) -> list[Terms]:
    """Return the terms of the words and of the bias, for scores that are linear in the rows `X`.

    The weights are found by scoring probe rows. An empty row scores the bias, and a row with a
    single feature scores the bias plus that feature's weight.
    """
    rows = X.to_scipy()[pairs.rows]
    pair_of_term = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    features, probe_of_term = np.unique(rows.indices, return_inverse=True)
    indptr = np.append(0, np.arange(len(features) + 1))
    probes = Csr.from_arrays(indptr, features, np.ones(len(features)), X.n_columns)
    wanted = Pairs(
        np.append(np.zeros_like(pairs.rows), probe_of_term + 1),
        np.append(pairs.labels, pairs.labels[pair_of_term]),
    )
    scores = scores_of(wanted, score_blocks(Batch(probes), np.unique(pairs.labels)), absent=0)
    bias, with_feature = np.split(scores, [len(pairs.rows)])
    return [
        Terms(WORD, pair_of_term, rows.indices, rows.data * (with_feature - bias[pair_of_term])),
        Terms(BIAS, np.arange(len(bias)), np.full(len(bias), "", object), bias),
    ]


def scores_of(pairs: Pairs, blocks: Iterable[Block], absent: float) -> np.ndarray:
    """Pick each pair's score out of the blocks, or `absent`. Columns labelled -1 are skipped."""
    order = np.argsort(pairs.rows)
    rows, scores = pairs.rows[order], np.full(len(order), absent, np.float64)
    column_of = np.full(pairs.labels.max(initial=0) + 1, -1)
    for first, labels, block in blocks:
        (wanted,) = np.nonzero((labels >= 0) & (labels < len(column_of)))
        column_of[labels[wanted]] = wanted
        here = order[slice(*np.searchsorted(rows, [first, first + len(block)]))]
        here = here[column_of[pairs.labels[here]] >= 0]
        scores[here] = block[pairs.rows[here] - first, column_of[pairs.labels[here]]]
        column_of[labels[wanted]] = -1
    return scores
