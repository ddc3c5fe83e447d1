"""Score all labels: the candidates by their combiner's networks, and the others by the fallback."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from tailwise.base.stages import Part
from tailwise.methods.pooled.combiner import SEEN, UNSEEN, Combiner, combiners
from tailwise.methods.pooled.extractor import ROWS_PER_BLOCK, FeatureExtractor, Search, row_blocks
from tailwise.methods.pooled.fallback import apply_fallback
from tailwise.methods.pooled.forward import Activations, forward, put_probabilities
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.network import merged
from tailwise.methods.pooled.pool import Pool
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.ranking import Block
from tailwise.utils.blocks import slices, thread_map
from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import bind

_SCORES_PER_BLOCK = 1 << 20


class Scorer:
    """Threads can share it. `unseen` are the labels that the model knows by their text alone."""

    def __init__(
        self,
        index: Index,
        text: TextIndex | None,
        search: Search,
        parts: Sequence[Part],
        unseen: np.ndarray,
    ) -> None:
        self._index, self._encoder = index, text.encoder if text else None
        self._labels, self._is_unseen = np.arange(index.n_labels, dtype=np.int32), index.counts == 0
        self._n_seen, self._n_unseen = np.count_nonzero(index.counts), len(unseen)
        rate, of_kind = rate_of_unseen(index.counts, max(len(unseen), 1)), combiners(parts)
        by_label = np.log(np.maximum(index.counts, 1)), np.where(self._is_unseen, rate, 1)
        arrays = (read_only(x, np.float32) for x in (parts[0]["fallback"], *by_label))
        self._fallback: Callable[..., None] = partial(apply_fallback, *arrays)

        def workspace() -> tuple[FeatureExtractor, list[Reranker]]:
            extractor = FeatureExtractor(index, text, search, unseen)
            rerankers = [Reranker(of_kind[SEEN], extractor.seen)]
            if text:
                shift = np.log(rate / text.pseudo_unseen_count)
                rerankers.append(Reranker(of_kind[UNSEEN], extractor.unseen, shift))
            return extractor, rerankers

        self._workspaces = Pool(workspace)

    def score_blocks(
        self, X: Csr, texts: Sequence[str] | None, asked: np.ndarray, threads: int
    ) -> Iterator[Block]:
        """Blocks with all labels. Unseen ones have only the fallback, unless one is `asked` for."""
        vectors = self._encoder.encode_rows(list(texts or ())) if self._encoder else None
        with_unseen = self._n_unseen and (len(asked) > self._n_seen or self._is_unseen[asked].any())

        def score(block: slice) -> Block:
            scores = np.empty((block.stop - block.start, len(self._labels)), np.float32)
            of_rows = texts[block] if texts else None, None if vectors is None else vectors[block]
            with self._workspaces.borrow() as (extractor, rerankers):
                for rows in extractor.batches(X.rows(block), *of_rows):
                    self._fallback(extractor.priorities, scores[rows])
                    rerankers[0].score(scores[rows])
                    if with_unseen:
                        rerankers[1].score(scores[rows])
            return Block(block.start, self._labels, scores)

        # Small blocks stay in the cache, but an encoder's products are quicker on large ones.
        size = min(max(_SCORES_PER_BLOCK // len(self._labels), 2), ROWS_PER_BLOCK)
        blocks = row_blocks(X.n_rows, self._index) if self._encoder else slices(X.n_rows, size)
        return thread_map(score, blocks, min(threads, len(blocks)))


class Reranker:
    """One thread's use of a combiner. Its logit is the mean of the networks', plus `shift`."""

    def __init__(self, combiner: Combiner, shortlist: Shortlist, shift: float = 0) -> None:
        self._shortlist, self._logits = shortlist, np.zeros(shortlist.features.shape[1], np.float32)
        network, rows = merged(combiner.networks, shift), shortlist.rows_of(combiner.names)
        inputs = {"network": network, "features": shortlist.features, "rows": rows}
        outputs = {"kept": Activations.empty(network), "logits": self._logits}
        self._forward = bind(forward, inputs | outputs)

    def score(self, scores: np.ndarray) -> None:
        """Write the candidates' probabilities into `scores`, (n_queries, n_labels)."""
        indptr, _, labels, _, _ = self._shortlist.candidates
        self._shortlist.select(len(scores))
        self._shortlist.describe(len(scores))
        self._forward(indptr[len(scores)])
        put_probabilities(self._logits, indptr, labels, scores)


def rate_of_unseen(counts: np.ndarray, n_unseen: int) -> float:
    """The positives that an unseen label would have among as many rows as training had.

    By Good and Turing's estimate, all unseen labels together have as many as the labels with one.
    """
    return min(1, (int(np.count_nonzero(counts == 1)) + 1) / n_unseen)
