"""The usual baseline for labels without examples: BM25 of the row against the label's text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tailwise.base import label_text
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.reasons import Pairs, Terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Size, Stage
from tailwise.ranking import Block
from tailwise.text.bm25 import Documents
from tailwise.utils.blocks import row_slices, thread_map


class BM25(Estimator):
    """Searches the labels' names for the row's words, as a search engine does.

    Ranks labels by BM25, with each label's text as a document and the row as the query.

    Each distinct term that the row shares with a label's text adds

        ln((N + 1) / (n + 0.5)) * f * (k1 + 1) / (f + k1 * (1 - b + b * length / mean length))

    where f is its count in that text, and n of N texts have it. There is no stemming and no list of
    stop words. `add_labels` keeps the mean length and the counts of the fit.

    Args:
        terms: Whether to match `words`, or character 4-grams (`letters`).
        idf: Whether the N texts are the training `rows` or the `labels`.
        k1: How slowly a repeated term saturates. A higher value also gives `b` more effect.
        b: How much a long text is penalised, from 0 to 1.
    """

    terms: str = setting("words", choices=label_text.TERMS)
    idf: str = setting("rows", choices=label_text.COLLECTIONS)
    k1: float = setting(1.2, above=0, at_most=1000)
    b: float = setting(0.75, at_least=0, at_most=1)

    name = "bm25"
    title = "BM25"
    seeded = False
    labels_apart = True
    needs_label_text = True
    reads_features = False
    uses_blas = False
    floor = 0.0
    scoring_settings = "terms", "idf", "k1", "b"
    search_space = {
        "terms": label_text.TERMS,
        "b": (0.25, 0.5, 0.75, 1.0),
        "k1": (0.4, 1.2, 4.0, 12.0),
        "idf": label_text.COLLECTIONS,
    }

    def name_terms(self) -> str:
        return self.terms

    def stages(self) -> list[Stage]:
        return [label_text.lexicon_stage(self)]

    def ranking_cost(self, size: Size) -> Cost:
        return replace(super().ranking_cost(size), megabytes=300 + size.features * 1e-3)

    def prepare(self) -> Documents:
        return label_text.bm25_documents(self, self.terms, self.idf, self.k1, self.b)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        documents, texts = self.prepared, test.texts or ()

        def score(rows: slice) -> Block:
            queries = documents.queries(texts[rows])
            return Block(rows.start, labels, documents.scores(queries, labels))

        return thread_map(score, row_slices(test.X.n_rows, len(labels)), self.threads)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        return [label_text.bm25_terms(self.prepared, test, pairs)]
