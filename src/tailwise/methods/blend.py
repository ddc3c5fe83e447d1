"""Binary Relevance, plus multiples of BM25 and of an encoder's cosine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.linear import Problem
from tailwise.linear.by_feature import ByFeature
from tailwise.methods import _linear, _text
from tailwise.methods._room import FEW_ROWS, fits_in_memory, room
from tailwise.methods._settings import setting
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Size, Stage, Task
from tailwise.ranking import Block
from tailwise.text.terms import GRAM
from tailwise.utils.blocks import row_slices, slices

#: The decision value of a classifier that has seen only negatives.
NO_POSITIVE = -1


class Blend(Method):
    """Adds multiples of BM25 and of an encoder's cosine to BR's decision values."""

    C: float = setting(1.0, above=0)
    bm25_weight: float = setting(0.03, at_least=0, at_most=1e6)
    encoder_weight: float = setting(0.5, at_least=0, at_most=1e6)
    terms: str = setting("letters", choices=_text.TERMS)
    idf: str = setting("rows", choices=_text.COLLECTIONS)
    k1: float = setting(1.2, above=0, at_most=1000)
    b: float = setting(0.75, at_least=0, at_most=1)
    encoder: str | None = _text.encoder_setting()
    query_prompt: str | None = _text.prompt_setting()
    document_prompt: str | None = _text.prompt_setting()

    name = "blend"
    title = "BR blended with names"
    seeded = False
    labels_apart = True
    needs_label_text = True
    scoring_settings = "bm25_weight", "encoder_weight", "terms", "idf", "k1", "b"
    search_space = {
        "bm25_weight": (0.0, 0.003, 0.007, 0.015, 0.03, 0.06, 0.12, 0.25),
        "C": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
        "terms": _text.TERMS,
        "k1": (0.4, 1.2, 4.0, 12.0),
    }

    def ranges(self) -> Mapping[str, Sequence[Any]]:
        of_encoder = {"encoder_weight": (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}
        return (of_encoder if self.encoder else {}) | self.search_space

    def encoder_name(self) -> str | None:
        return self.encoder

    def name_terms(self) -> str | None:
        return self.terms if self.bm25_weight else None

    def stages(self) -> list[Stage]:
        check = partial(_linear.check_parts, self)
        classifiers = Stage("classifiers", self._tasks, self._cost, {"C": self.C}, check)
        return [_text.lexicon_stage(self), classifiers, _text.vectors_stage(self)]

    def _tasks(self, train: Rows) -> list[Task]:
        problem = Problem(train.X, "squared_hinge", self.C, 0.1, "block")
        return _linear.label_tasks(problem, train.Y, self.columns_.seen)

    def _cost(self, size: Size) -> Cost:
        return _linear.fit_cost(size, size.labels)

    def ranking_cost(self, size: Size) -> Cost:
        alone = _linear.ranking_cost(size, size.labels)
        return replace(alone, seconds=3 * alone.seconds, megabytes=alone.megabytes + 300)

    def prepare(self) -> Any:
        vectors = [_text.label_vectors(self, part) for part in self.parts_["vectors"]]
        return _text.bm25_documents(self), next(iter(vectors), None), cache(self._by_feature)

    def _by_feature(self) -> ByFeature | None:
        if fits_in_memory(self):
            with suppress(MemoryError):
                pieces = partial(_linear.classifiers, self.parts_["classifiers"])
                return ByFeature(pieces, self.width, room())
        return None

    def score_blocks(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        (documents_for, names, _), texts = self.prepared, test.texts or ()
        documents = documents_for(self.terms, self.idf, self.k1, self.b)
        queries = cache(lambda start, end: documents.queries(texts[start:end]))
        vectors = _text.row_vectors(self, texts) if self.encoder else None
        # A letter is in several runs. Counted once, one weight suits both kinds of term.
        weight = self.bm25_weight / (GRAM if self.terms == "letters" else 1)
        for first, ids, scores in self._decision_values(test, labels):
            end = first + len(scores)
            scores = scores + weight * documents.scores(queries(first, end), ids)
            if vectors is not None:
                scores += self.encoder_weight * (vectors[first:end] @ names[ids].T)
            yield Block(first, ids, scores)

    def _decision_values(self, test: Rows, labels: np.ndarray) -> Iterator[Block]:
        *_, by_feature = self.prepared
        if len(test) <= FEW_ROWS and (weights := by_feature()):
            width = max(len(self.counts), labels[-1] + 1)
            for rows in row_slices(len(test), width):
                values = np.full((rows.stop - rows.start, width), NO_POSITIVE, np.float32)
                values[:, weights.ids] = weights.scores(test.X[rows])
                yield Block(rows.start, labels, values.take(labels, axis=1))
            return
        yield from _linear.score_blocks(self.parts_["classifiers"], test.X, labels, self.threads)
        unseen = np.intersect1d(labels, self.columns_.unseen)
        for some in slices(len(unseen), _linear.LABELS_PER_PART):
            for rows in row_slices(len(test), _linear.LABELS_PER_PART):
                shape = rows.stop - rows.start, len(unseen[some])
                yield Block(rows.start, unseen[some], np.full(shape, NO_POSITIVE, np.float32))
