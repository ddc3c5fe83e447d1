"""FastXML (Prabhu and Varma, KDD 2014): a forest whose splits serve nDCG."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods._room import FEW_ROWS
from tailwise.methods._trees.forest import LABELS_PER_BLOCK, Forest
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, slices, thread_map


class FastXML(Forest):
    """Scores a label by its share of the training rows in the leaves that a row reaches."""

    name = "fastxml"
    title = "FastXML"
    scoring_settings = ("leaf_labels",)
    search_space = {
        "C": (0.01, 0.1, 1.0, 10.0, 100.0),
        "leaf_labels": (100, None),
        "leaf_rows": (1, 3, 10, 30, 100),
    }
    floor = 0.0

    def gives_probabilities(self) -> bool:
        return True

    def prepare(self) -> Any:
        return self._in_memory()

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        if len(test) <= FEW_ROWS and self.prepared:
            forest = self.prepared(self.leaf_labels)
            for rows in row_slices(len(test), len(self.counts)):
                yield Block(rows.start, labels, np.minimum(forest.scores(test.X[rows], labels), 1))
            return
        blocks = [labels[block] for block in slices(len(labels), LABELS_PER_BLOCK)]
        for rows, reached in self._passes(test.X):
            scores = thread_map(reached.scores, blocks, self.threads)
            for ids, block in zip(blocks, scores, strict=True):
                yield Block(rows.start, ids, np.minimum(block, 1, out=block))  # Sums round up.
