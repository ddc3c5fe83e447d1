"""The usual baseline for labels without examples: BM25 of the row against the label's text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.methods import _text
from tailwise.methods._settings import setting
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Size, Stage
from tailwise.ranking import Block
from tailwise.utils.blocks import row_slices, thread_map


class BM25(Method):
    """Ranks labels by BM25, with each label's text as a document and the row as the query."""

    terms: str = setting("words", choices=_text.TERMS)
    idf: str = setting("rows", choices=_text.COLLECTIONS)
    k1: float = setting(1.2, above=0, at_most=1000)
    b: float = setting(0.75, at_least=0, at_most=1)

    name = "bm25"
    title = "BM25"
    seeded = False
    labels_apart = True
    needs_label_text = True
    reads_features = False
    floor = 0.0
    scoring_settings = "terms", "idf", "k1", "b"
    search_space = {
        "terms": _text.TERMS,
        "b": (0.25, 0.5, 0.75, 1.0),
        "k1": (0.4, 1.2, 4.0, 12.0),
        "idf": _text.COLLECTIONS,
    }

    def name_terms(self) -> str:
        return self.terms

    def stages(self) -> list[Stage]:
        return [_text.lexicon_stage(self)]

    def ranking_cost(self, size: Size) -> Cost:
        return replace(super().ranking_cost(size), megabytes=300 + size.features * 1e-3)

    def prepare(self) -> Any:
        return _text.bm25_documents(self)

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        documents, texts = self.prepared(self.terms, self.idf, self.k1, self.b), test.texts or ()

        def score(rows: slice) -> Block:
            return Block(
                rows.start, labels, documents.scores(documents.queries(texts[rows]), labels)
            )

        return thread_map(score, row_slices(len(test), len(labels)), self.threads)
