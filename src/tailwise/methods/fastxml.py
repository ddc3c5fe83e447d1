"""FastXML (Prabhu and Varma, KDD 2014): a forest whose splits serve nDCG."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tailwise._blocks import slices, thread_map
from tailwise.methods._trees.forest import LABELS_PER_BLOCK, Forest
from tailwise.ranking import Block


class FastXML(Forest):
    """Scores a label by its share of the training rows in the leaves that a row reaches.

    Args:
        trees: The number of trees.
        C: The cost of the logistic loss at a node, against an L1 penalty of 1.
        bias: The value of the constant feature.
        leaf_rows: A node with at most this many rows is a leaf.
        leaf_labels: How many of its best labels a leaf scores; None for all.
    """

    name = "fastxml"
    _title = "FastXML"
    _scoring_settings = ("leaf_labels",)
    _floor = 0.0

    @property
    def _probabilities(self) -> bool:
        return True

    def _score(self, X: sparse.csr_array, labels: np.ndarray) -> Iterator[Block]:
        blocks = [labels[block] for block in slices(len(labels), LABELS_PER_BLOCK)]
        for rows, reached in self._passes(X):
            scores = thread_map(reached.scores, blocks, self._threads)
            for ids, block in zip(blocks, scores, strict=True):
                yield Block(rows.start, ids, np.minimum(block, 1, out=block))  # Sums round up.
