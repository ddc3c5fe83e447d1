"""The estimator: its settings, its stages and its scores."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tailwise.base.columns import Batch
from tailwise.methods.fastxml.forest import Forest
from tailwise.ranking import Block
from tailwise.utils.blocks import cached_row_slices, thread_map
from tailwise.utils.csr import Csr
from tailwise.utils.products import dense_product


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

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        shares, table = self._leaf_shares(test.X, labels), Csr.of(self.prepared)

        def score(rows: slice) -> Block:
            scores = dense_product(shares.rows(rows), table)
            np.minimum(scores, 1, out=scores)  # Sums round up.
            return Block(rows.start, np.arange(table.n_columns, dtype=np.int32), scores)

        blocks = cached_row_slices(shares.n_rows, table.n_columns)
        return thread_map(score, blocks, min(self.threads, len(blocks)))
