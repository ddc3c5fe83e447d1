"""Binary Relevance, plus multiples of BM25 and of an encoder's cosine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import label_text, linear
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.reasons import Pairs, Terms, linear_terms
from tailwise.base.settings import setting
from tailwise.base.stages import Cost, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.linear.inverted_index import InvertedIndex, grouped
from tailwise.linear.problem import Problem
from tailwise.linear.weights import Weights
from tailwise.ranking import Block
from tailwise.text.bm25 import Documents
from tailwise.text.terms import GRAM

#: The decision value of a classifier that has seen only negatives.
NO_POSITIVE = -1


class Blend(Estimator):
    """Adds to BR's score how well the row's text matches the label's name.

    Adds multiples of BM25 and of an encoder's cosine to BR's decision values.

    Only `C` and the feature weighting need a new fit. `add_labels` changes no other label's score.

    Args:
        C: The weight of BR's loss against the regulariser.
        bm25_weight, encoder_weight: The two multiples. A character 4-gram counts a quarter.
        terms: Whether to match `words`, or character 4-grams (`letters`).
        idf: Whether a term's rarity is that among the training `rows` or among the `labels`.
        k1, b: BM25's constants. The higher they are, the more a long name is penalised.
        encoder: A sentence-transformers model, by its hub name or folder. By default none.
        query_prompt, document_prompt: What goes before rows and labels, if not the encoder's own.
    """

    C: float = setting(1.0, above=0)
    bm25_weight: float = setting(0.03, at_least=0, at_most=1e6)
    encoder_weight: float = setting(0.5, at_least=0, at_most=1e6)
    terms: str = setting("letters", choices=label_text.TERMS)
    idf: str = setting("rows", choices=label_text.COLLECTIONS)
    k1: float = setting(1.2, above=0, at_most=1000)
    b: float = setting(0.75, at_least=0, at_most=1)
    encoder: str | None = label_text.encoder_setting()
    query_prompt: str | None = label_text.prompt_setting()
    document_prompt: str | None = label_text.prompt_setting()

    name = "blend"
    title = "BR blended with names"
    seeded = False
    labels_apart = True
    needs_label_text = True
    scoring_settings = "bm25_weight", "encoder_weight", "terms", "idf", "k1", "b"
    search_space = {
        "bm25_weight": (0.0, 0.003, 0.007, 0.015, 0.03, 0.06, 0.12, 0.25),
        "C": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
        "terms": label_text.TERMS,
        "k1": (0.4, 1.2, 4.0, 12.0),
    }

    def ranges(self) -> Mapping[str, Sequence[Any]]:
        of_encoder = {"encoder_weight": (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}
        return {
            **self.listed_settings(),
            **(of_encoder if self.encoder else {}),
            **self.search_space,
        }

    def encoder_name(self) -> str | None:
        return self.encoder

    def name_terms(self) -> str | None:
        return self.terms if self.bm25_weight else None

    def stages(self) -> list[Stage]:
        check = partial(linear.check_parts, self)
        classifiers = Stage("classifiers", self._tasks, self._cost, {"C": self.C}, check)
        return [label_text.lexicon_stage(self), classifiers, label_text.vectors_stage(self)]

    def _tasks(self, train: Rows) -> list[Task]:
        problem = Problem(train.X, "squared_hinge", self.C, 0.1, "block")
        return linear.label_tasks(problem, train.Y, self.columns_.seen)

    def _cost(self, size: Size) -> Cost:
        return linear.fit_cost(size, size.labels)

    def ranking_cost(self, size: Size) -> Cost:
        alone = linear.ranking_cost(size, size.labels)
        return replace(alone, seconds=3 * alone.seconds, megabytes=alone.megabytes + 300)

    def prepare(self) -> tuple[Documents, np.ndarray | None]:
        vectors = [label_text.label_vectors(self, part) for part in self.parts_["vectors"]]
        documents = label_text.bm25_documents(self, self.terms, self.idf, self.k1, self.b)
        return documents, next(iter(vectors), None)

    @property
    def _weight_of_a_term(self) -> float:
        """A character is in four 4-grams, so each counts a quarter of what a word does."""
        return self.bm25_weight / (GRAM if self.terms == "letters" else 1)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        (documents, names), texts = self.prepared, test.texts or ()
        queries = cache(lambda start, end: documents.queries(texts[start:end]))
        vectors = label_text.row_vectors(self, texts) if self.encoder else None
        for first, ids, scores in self._decision_blocks(test, labels):
            end = first + len(scores)
            scores += self._weight_of_a_term * documents.scores(queries(first, end), ids)
            if vectors is not None:
                scores += self.encoder_weight * (vectors[first:end] @ names[ids].T)
            yield Block(first, ids, scores)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        documents, names = self.prepared
        terms = linear_terms(self._decision_blocks, test.X, pairs)
        terms.append(label_text.bm25_terms(documents, test, pairs, self._weight_of_a_term))
        if self.encoder:
            terms.append(label_text.encoder_terms(self, names, test, pairs, self.encoder_weight))
        return terms

    def _decision_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        indexes = self.pieces(self._indexes, labels)
        # Every index gets the same blocks of rows, so that each is made into queries once.
        return linear.index_blocks(indexes, test.X, self.threads, width=256)

    def _indexes(self, labels: np.ndarray) -> Iterator[InvertedIndex]:
        unseen = self.columns_.unseen
        nothing = sparse.csr_array((len(unseen), self.width), dtype=np.float32)
        bias = np.full(len(unseen), NO_POSITIVE, np.float32)
        seen = linear.classifiers_in(self.parts_["classifiers"])
        return grouped(chain(seen, [(unseen, Weights(nothing, bias))]), labels)
