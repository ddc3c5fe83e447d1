"""A pretrained encoder alone: the cosine between the vectors of a row and of a label's text."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods import _text
from tailwise.methods._embedding.least_squares import label_products
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Size, Stage
from tailwise.ranking import Block


class NearestName(Method):
    """Ranks labels by the cosine between an encoder's vectors of the row and of their text."""

    encoder: str = _text.encoder_setting("sentence-transformers/all-MiniLM-L6-v2")
    query_prompt: str | None = _text.prompt_setting()
    document_prompt: str | None = _text.prompt_setting()

    name = "nearest_name"
    title = "Encoder alone"
    seeded = False
    labels_apart = True
    needs_label_text = True
    reads_features = False

    def encoder_name(self) -> str:
        return self.encoder

    def stages(self) -> list[Stage]:
        return [_text.vectors_stage(self)]

    def prepare(self) -> np.ndarray:
        return _text.label_vectors(self, self.parts_["vectors"][0])

    def ranking_cost(self, size: Size) -> Cost:
        megabytes = 200 + (2 * size.labels + size.test_rows) * 3e-3
        return Cost(size.test_rows * size.labels * 1.5e-8, megabytes)

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        names, vectors = self.prepared, _text.row_vectors(self, test.texts or ())
        return label_products(vectors, names, labels, self.threads)
