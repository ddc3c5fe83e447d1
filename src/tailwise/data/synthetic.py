"""Seeded synthetic data with a long tail of learnable, correlated labels.

Rows sit on a ring, which stands for their topic. Each label takes its rows from one arc of the
ring, so a rare label co-occurs with the frequent ones whose arcs cover its own. A row's features
are word counts: some words come from its labels' own vocabularies, the rest from Zipf's law.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.split import papers_fraction
from tailwise.errors import TailwiseError, unknown_name
from tailwise.utils.blocks import row_slices

#: The arguments of `make_long_tail` for each named shape.
SHAPES: dict[str, dict[str, Any]] = {
    "demo": {
        "rows": 1200,
        "test_rows": 800,
        "features": 300,
        "labels": 100,
        "features_per_row": 30,
        "labels_per_row": 3,
    },
    "wiki10-shaped": {
        "rows": 14_146,
        "test_rows": 6616,
        "features": 101_938,
        "labels": 30_938,
        "features_per_row": 690,
        "labels_per_row": 18.6,
    },
    "amazon-670k-shaped": {
        "rows": 490_000,
        "test_rows": 153_000,
        "features": 136_000,
        "labels": 670_000,
        "features_per_row": 75,
        "labels_per_row": 5.5,
        "exponent": 0.55,
    },
}

#: The largest share of the rows that one label may have.
_MOST_ROWS = 0.8
#: A label's arc holds this many rows per positive, plus its `spread`.
_ARC_PER_POSITIVE = 2.5
#: A label's vocabulary is this many times what it adds to one row.
_VOCABULARY = 3
#: Word r has a frequency proportional to 1 / (r + this), as in text without its stop words.
_ZIPF_OFFSET = 10


def make_shaped(name: str, seed: int = 0) -> Dataset:
    """Generate the data set of one of `SHAPES`, with the TAIL paper's share of tail labels."""
    if name not in SHAPES:
        raise unknown_name("synthetic shape", name, SHAPES)
    data = make_long_tail(**SHAPES[name], seed=seed)
    return replace(data, schema=Schema(tail_fraction=papers_fraction(data.train.Y.shape[1])))


def make_long_tail(
    rows: int,
    test_rows: int,
    features: int,
    labels: int,
    *,
    features_per_row: float = 30,
    labels_per_row: float = 3,
    exponent: float = 1.0,
    signal: float = 0.25,
    spread: float = 0.03,
    seed: int = 0,
) -> Dataset:
    """A synthetic data set in which every label has at least one training positive.

    Args:
        rows: The number of training rows.
        test_rows: The number of test rows.
        features: The number of features.
        labels: The number of labels.
        features_per_row: About how many non-zero features a row has on average.
        labels_per_row: About how many labels a row has on average; at least `labels / rows`.
        exponent: The label of rank r has a count proportional to r ** -exponent.
        signal: The share of a row's words that come from its labels.
        spread: The share of the ring over which even the rarest label's rows are spread.
        seed: The same seed gives the same data.
    """
    if min(rows, test_rows, features, labels, features_per_row, labels_per_row) <= 0:
        raise TailwiseError("Every size of a synthetic data set must be above 0.")
    if not 0 <= signal <= 1 or min(exponent, spread) < 0:
        raise TailwiseError("signal must be between 0 and 1, and exponent and spread at least 0.")
    rng = np.random.default_rng(seed)
    # Ids say nothing of frequency, as in real files.
    counts = rng.permutation(_zipf_counts(rows, labels, labels_per_row, exponent))
    word_ids = rng.permutation(features)
    arc_starts = rng.random(labels)
    arc_lengths = np.minimum(1, _ARC_PER_POSITIVE * counts / rows + spread)
    words_per_label = signal * features_per_row / labels_per_row
    size = max(1, round(_VOCABULARY * words_per_label))
    vocabularies = rng.integers(features, size=(labels, size), dtype=np.int32)
    draws = _draws_for(features_per_row, signal * features_per_row, features)

    def part(n_rows: int, positives: np.ndarray) -> Rows:
        Y = _labels(rng, n_rows, positives, arc_starts, arc_lengths)
        blocks = [
            _words(rng, Y[block], vocabularies, words_per_label / size, draws, word_ids)
            for block in row_slices(n_rows, 4 * int(draws + features_per_row))
        ]
        return Rows(as_features(sparse.vstack(blocks, format="csr")), Y)

    train = part(rows, counts)
    return Dataset(train, part(test_rows, rng.binomial(test_rows, counts / rows)), synthetic=True)


def _zipf_counts(rows: int, labels: int, labels_per_row: float, exponent: float) -> np.ndarray:
    """Return Zipf counts of at least 1, scaled by bisection to sum to `rows * labels_per_row`."""
    shape = np.arange(1, labels + 1, dtype=float) ** -exponent
    low, high = 0.0, rows * labels_per_row
    for _ in range(40):
        scale = (low + high) / 2
        counts = np.clip(np.rint(scale * shape), 1, max(1, int(_MOST_ROWS * rows)))
        low, high = (scale, high) if counts.sum() < rows * labels_per_row else (low, scale)
    return np.asarray(counts, np.int64)


def _labels(
    rng: np.random.Generator, rows: int, counts: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> sparse.csr_array:
    """Cut each label's arc into as many pieces as it has positives, and take a row from each."""
    label = np.repeat(np.arange(len(counts)), counts)
    piece = np.arange(len(label)) - (np.cumsum(counts) - counts)[label]
    span = np.maximum(counts, (lengths * rows).astype(np.int64))[label]
    offset = rng.integers(piece * span // counts[label], (piece + 1) * span // counts[label])
    row = rng.permutation(rows)[((starts * rows).astype(np.int64)[label] + offset) % rows]
    return as_labels(sparse.coo_array((np.ones(len(row)), (row, label)), (rows, len(counts))))


def _draws_for(distinct: float, label_words: float, features: int) -> float:
    """How many words to draw by Zipf's law for a row to have `distinct` different words in all."""
    edges = np.log1p(np.arange(features + 1) / _ZIPF_OFFSET)
    chances = np.diff(edges) / edges[-1]
    draws = np.linspace(0, 8 * distinct, 33)
    expected = [-np.expm1(-each * chances - label_words / features).sum() for each in draws]
    return float(np.interp(distinct, expected, draws))


def _words(
    rng: np.random.Generator,
    Y: sparse.csr_array,
    vocabularies: np.ndarray,
    chance: float,
    draws: float,
    word_ids: np.ndarray,
) -> sparse.csr_array:
    """Word counts for rows with labels `Y`; each word of a row's labels appears with `chance`."""
    rows, features = Y.shape[0], len(word_ids)
    row_starts = np.arange(rows) * features
    own = np.repeat(row_starts, np.diff(Y.indptr))[:, None] + vocabularies[Y.indices]
    common = np.repeat(row_starts, rng.poisson(draws, rows))
    ranks = _ZIPF_OFFSET * np.expm1(rng.random(len(common)) * np.log1p(features / _ZIPF_OFFSET))
    common += word_ids[np.minimum(ranks.astype(np.int64), features - 1)]
    drawn = np.concatenate([own[rng.random(own.shape) < chance], common])
    cells, counts = np.unique(drawn, return_counts=True)
    starts = np.searchsorted(cells, np.arange(rows + 1) * features).astype(np.int32)
    columns = (cells % features).astype(np.int32)
    return sparse.csr_array((counts.astype(np.float32), columns, starts), (rows, features))
