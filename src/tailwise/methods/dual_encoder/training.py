"""Train the terms' vectors, so that a row's vector is near those of its labels.

A batch of rows is compared with all labels of those rows and with 256 random ones. Each true label
has its own softmax against the labels that its row lacks. The optimiser is Adagrad, with one rate
for each term. On validation rows, word dropout and hard negatives gained nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.base.stages import Cost, Part, Size
from tailwise.methods.dual_encoder.embedding import embed, prefetch_term
from tailwise.text.term_weighting import MOST_TERMS, MOST_WORDS
from tailwise.utils.blocks import slices
from tailwise.utils.csr import Csr
from tailwise.utils.kernels import lean_kernel, vectorised
from tailwise.utils.lanes import aligned_zeros
from tailwise.utils.products import dot

_RANDOM_LABELS = 256
#: With few rows, batches shrink to give an epoch this many steps, but not below this many rows.
_LEAST_STEPS, _SMALLEST_BATCH = 48, 32
#: A word and its n-grams make about this many terms, and it has this many characters.
_TERMS_PER_WORD, _CHARACTERS_PER_WORD = 6, 7


class TrainingSettings(NamedTuple):
    """The settings of `DualEncoder` that training reads."""

    dimensions: int
    epochs: int
    batch: int
    learning_rate: float
    scale: float
    rarity: float


def train(
    X: sparse.csr_array,
    Y: sparse.csr_array,
    label_inputs: sparse.csr_array,
    rows: np.ndarray,
    settings: TrainingSettings,
    rng: np.random.Generator,
) -> Part:
    """Train one encoder on these `rows`, and then sum the vectors of all rows by label.

    `X` and `label_inputs` hold the terms of the rows and of the labels. Any further columns of
    `label_inputs` stand for the labels themselves, and start with short vectors.
    """
    table = aligned_zeros(label_inputs.shape[1], settings.dimensions)
    table[:] = (rng.random(table.shape, np.float32) - 0.5) * math.sqrt(12 / settings.dimensions)
    table[X.shape[1] :] /= 10
    squares = np.full(len(table), 1e-3, np.float32)
    counts = np.bincount(Y[rows].indices, minlength=Y.shape[1])
    seen, weights = np.flatnonzero(counts), np.maximum(counts, 1.0) ** -settings.rarity
    size = min(settings.batch, max(len(rows) // _LEAST_STEPS, _SMALLEST_BATCH))

    for _ in range(settings.epochs if len(seen) else 0):
        order = rng.permutation(rows)
        for batch in (order[each] for each in slices(len(order), size)):
            truth = Y[batch]
            drawn = np.concatenate([truth.indices, rng.choice(seen, _RANDOM_LABELS)])
            labels, columns = np.unique(drawn, return_inverse=True)
            inputs = Csr.of(X[batch]), Csr.of(label_inputs[labels])
            (of_rows, row_factors), (of_labels, label_factors) = (embed(x, table) for x in inputs)
            # The logQ correction: frequent labels are negatives in more batches than rare ones.
            draws = counts[labels] * len(batch) / len(rows) + _RANDOM_LABELS / len(seen)
            logits = (settings.scale * of_rows) @ of_labels.T
            logits -= np.log(-np.expm1(-draws), dtype=np.float32)
            positives = truth.indptr, columns[: truth.nnz], weights[truth.indices], len(labels)
            gradients = np.exp(logits, out=logits)
            softmax_gradient(gradients, Csr.from_arrays(*positives))
            state = table, squares, float(settings.learning_rate)
            adagrad_step(inputs[0], of_rows, row_factors, gradients @ of_labels, *state)
            adagrad_step(inputs[1], of_labels, label_factors, gradients.T @ of_rows, *state)

    table[:] = stored = table.astype(np.float16)
    sums = Y.T.tocsr() @ embed(Csr.of(X), table)[0]
    lengths = np.linalg.norm(sums, axis=1)
    centroids = (sums / np.maximum(lengths, 1e-6)[:, None]).astype(np.float16)
    return {"table": stored, "centroids": centroids, "lengths": lengths}


def training_cost(size: Size, settings: TrainingSettings, n_encoders: int) -> Cost:
    words = min(size.characters / _CHARACTERS_PER_WORD, size.rows * MOST_WORDS) or size.nonzeros
    entries = words * _TERMS_PER_WORD
    labels = settings.batch * size.positives / size.rows + _RANDOM_LABELS
    per_epoch = (entries * 8 + size.rows * min(labels, size.labels)) * settings.dimensions
    steps = per_epoch * settings.epochs
    vectors = min(sum(MOST_TERMS.values()), entries) + 2 * size.labels + size.rows
    megabytes = 50 + vectors * settings.dimensions * 1.2e-5
    seconds = 1 + entries * 2e-7 + n_encoders * steps * 8e-11
    return Cost(seconds, megabytes, n_encoders, shared_megabytes=entries * 3e-5)


@lean_kernel
def softmax_gradient(odds: np.ndarray, positives: Csr) -> None:
    """Replace the exponentials of the logits by the gradient of the loss, which is the weighted sum
    over the positives of -log(own odds / (own odds + the odds of the row's negatives))."""
    for row in range(len(odds)):
        values, start, end = odds[row], positives.indptr[row], positives.indptr[row + 1]
        for at in range(start, end):
            values[positives.indices[at]] *= -1
        negatives, factor = _sum_above_zero(values), np.float32(0)
        for at in range(start, end):
            share = positives.data[at] / (negatives - values[positives.indices[at]])
            values[positives.indices[at]], factor = -share * negatives, factor + share
        for label in range(len(values)):
            values[label] *= factor if values[label] > 0 else np.float32(1)


@vectorised
def _sum_above_zero(values: np.ndarray) -> np.float32:
    total = np.float32(0)
    for at in range(len(values)):
        total += values[at] if values[at] > 0 else np.float32(0)
    return total


@lean_kernel
def adagrad_step(
    X: Csr,
    vectors: np.ndarray,
    factors: np.ndarray,
    gradients: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
    rate: float,
) -> None:
    """Update the terms' vectors a row at a time, given the `gradients` of the result of `embed`.

    `squares` holds the sum of each term's squared gradients so far.
    """
    for row in range(X.n_rows):
        gradient, vector = gradients[row], vectors[row]
        along = dot(gradient, vector)
        for column in range(len(gradient)):
            gradient[column] = (gradient[column] - along * vector[column]) * factors[row]
        square = dot(gradient, gradient)
        for at in range(X.indptr[row], X.indptr[row + 1]):
            prefetch_term(X, at, table)
            term, weight = X.indices[at], X.data[at]
            squares[term] += weight * weight * square
            step, of_term = np.float32(rate) * weight / np.sqrt(squares[term]), table[term]
            for column in range(len(gradient)):
                of_term[column] -= step * gradient[column]
