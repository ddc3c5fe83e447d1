"""A pretrained encoder alone: the cosine between the vectors of a row and of a label's text."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tailwise.base import label_text
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.reasons import Pairs, Terms
from tailwise.base.stages import Cost, Size, Stage
from tailwise.linear.least_squares import label_products
from tailwise.ranking import Block


class NearestName(Estimator):
    """Suggests the labels whose names a pretrained language model finds closest in meaning.

    Ranks labels by the cosine between an encoder's vectors of the row and of their text.

    Args:
        encoder: A sentence-transformers model, by its hub name or folder.
        query_prompt, document_prompt: The encoder's prompts for rows and labels, if not its own.
    """

    encoder: str = label_text.encoder_setting("sentence-transformers/all-MiniLM-L6-v2")
    query_prompt: str | None = label_text.prompt_setting()
    document_prompt: str | None = label_text.prompt_setting()

    name = "nearest_name"
    title = "Encoder alone"
    seeded = False
    labels_apart = True
    needs_label_text = True
    reads_features = False

    def encoder_name(self) -> str:
        return self.encoder

    def stages(self) -> list[Stage]:
        return [label_text.vectors_stage(self)]

    def prepare(self) -> np.ndarray:
        return label_text.label_vectors(self, self.parts_["vectors"][0])

    def ranking_cost(self, size: Size) -> Cost:
        megabytes = 200 + (2 * size.labels + size.test_rows) * 3e-3
        return Cost(size.test_rows * size.labels * 1.5e-8, megabytes)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        names, vectors = self.prepared, label_text.row_vectors(self, test.texts or ())
        return label_products(vectors, names, labels, self.threads)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        return [label_text.encoder_terms(self, self.prepared, test, pairs)]
