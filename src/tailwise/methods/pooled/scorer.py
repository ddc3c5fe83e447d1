"""Predict probabilities: by the re-ranker for the candidates, and by the fallback for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from tailwise.base.stages import Part
from tailwise.methods.pooled.extractor import (
    ROWS_PER_BLOCK,
    FeatureExtractor,
    ObjectPool,
    Retrieval,
)
from tailwise.methods.pooled.reranking.ensemble import SEEN, UNSEEN, Ensemble, read_ensembles
from tailwise.methods.pooled.reranking.fallback import apply_fallback
from tailwise.methods.pooled.reranking.forward import Activations, forward, write_probabilities
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.ranking import Block
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import bind

_SCORES_PER_BLOCK = 1 << 20


class Scorer:
    """Scores all labels, on any number of threads. `unseen` are the labels that have only text."""

    def __init__(self, retrieval: Retrieval, parts: Sequence[Part], unseen: np.ndarray) -> None:
        counts, text = retrieval.index.counts, retrieval.text
        self._retrieval, self._encoder = retrieval, text.encoder if text else None
        self._labels, self._is_unseen = np.arange(len(counts), dtype=np.int32), counts == 0
        self._n_seen, self._n_unseen = np.count_nonzero(counts), len(unseen)
        unseen_count, ensembles = expected_count(counts, max(len(unseen), 1)), read_ensembles(parts)
        by_label = np.log(np.maximum(counts, 1)), np.where(self._is_unseen, unseen_count, 1)
        arrays = (read_only(x, np.float32) for x in (parts[0]["fallback"], *by_label))
        self._fallback: Callable[..., None] = partial(apply_fallback, *arrays)

        def workspace() -> tuple[FeatureExtractor, list[_Reranker]]:
            extractor = FeatureExtractor(retrieval, unseen)
            rerankers = [_Reranker(ensembles[SEEN], extractor.seen)]
            if text:  # Scale the odds from those of the pseudo-unseen labels that it learned from.
                shift = np.log(unseen_count / text.pseudo_unseen_count)
                rerankers.append(_Reranker(ensembles[UNSEEN], extractor.unseen, shift))
            return extractor, rerankers

        self._workspaces = ObjectPool(workspace)

    def score_blocks(
        self, X: Csr, texts: Sequence[str] | None, asked: np.ndarray, threads: int
    ) -> Iterator[Block]:
        """Yield blocks with all labels. Unseen ones are re-ranked only if one is `asked` for."""
        vectors = self._encoder.encode_rows(list(texts or ())) if self._encoder else None
        with_unseen = self._n_unseen and (len(asked) > self._n_seen or self._is_unseen[asked].any())

        def score(block: slice) -> Block:
            scores = np.empty((block.stop - block.start, len(self._labels)), np.float32)
            of_rows = texts[block] if texts else None, None if vectors is None else vectors[block]
            with self._workspaces.borrow() as (extractor, rerankers):
                for rows in extractor.batches(X.rows(block), *of_rows):
                    self._fallback(extractor.retrieval_scores, scores[rows])
                    rerankers[0].score(scores[rows])
                    if with_unseen:
                        rerankers[1].score(scores[rows])
            return Block(block.start, self._labels, scores)

        # Small blocks stay in the cache, but an encoder's products are quicker on large ones.
        size = min(max(_SCORES_PER_BLOCK // len(self._labels), 2), ROWS_PER_BLOCK)
        blocks = self._retrieval.row_blocks(X.n_rows) if self._encoder else slices(X.n_rows, size)
        return thread_map(score, blocks, min(threads, len(blocks)))


class _Reranker:
    """Applies an ensemble to one thread's shortlist. `shift` is added to every logit."""

    def __init__(self, ensemble: Ensemble, shortlist: Shortlist, shift: float = 0) -> None:
        self._shortlist, self._logits = shortlist, np.zeros(shortlist.features.shape[1], np.float32)
        network, rows = ensemble.merged(shift), shortlist.rows_of(ensemble.names)
        inputs = {"network": network, "features": shortlist.features, "rows": rows}
        outputs = {"activations": Activations.empty(network), "logits": self._logits}
        self._forward = bind(forward, inputs | outputs)

    def score(self, scores: np.ndarray) -> None:
        """Write the candidates' probabilities into `scores`, (n_queries, n_labels)."""
        candidates = self._shortlist.candidates
        self._shortlist.select(len(scores))
        self._shortlist.compute_features(len(scores))
        self._forward(candidates.indptr[len(scores)])
        write_probabilities(self._logits, candidates.indptr, candidates.labels, scores)


def expected_count(counts: np.ndarray, n_unseen: int) -> float:
    """Estimate how many positives an unseen label has in a sample as large as the training set.

    By the Good–Turing estimate, all unseen labels together have as many positives as there are
    labels with one positive. The scores of seen labels do not depend on this.
    """
    return min(1, (int(np.count_nonzero(counts == 1)) + 1) / n_unseen)
