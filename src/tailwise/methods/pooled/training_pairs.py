"""Sample the re-ranker's training data: pairs of a left-out training row and a candidate label.

A label with two positives, one of which is left out, looks like a label with one positive and has a
known answer. That is how the re-ranker learns to score labels with a single positive. The re-ranker
for unseen labels cannot learn in that way, since it would see no wrong answers. It learns from
pseudo-unseen labels instead, which are the rarest labels, described as if they had no positive.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tailwise.base.stages import Part
from tailwise.methods.pooled.buffers import Candidates
from tailwise.methods.pooled.extractor import FeatureExtractor, ObjectPool, Retrieval
from tailwise.methods.pooled.features.gaps import TOP_CANDIDATES
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.reranking.ensemble import FALLBACK, SEEN, UNSEEN
from tailwise.methods.pooled.retrieval.candidates import bucket_of
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.utils.csr import Csr

#: Each bucket gives at most about this many pairs, so rare labels weigh as much as frequent ones.
_POSITIVES_PER_BUCKET, _NEGATIVES_PER_BUCKET = 8_000, 40_000
#: The fallback learns from at most about this many positives, and from as many negatives.
_FALLBACK_PAIRS = 50_000


class PairSampler:
    """Samples pairs from the first `n_rows` rows of the index. `texts` are in the index's order."""

    def __init__(self, retrieval: Retrieval, texts: Sequence[str] | None, n_rows: int) -> None:
        self._retrieval, self._texts, self._n_rows = retrieval, texts, n_rows
        counts, share = retrieval.index.counts, n_rows / retrieval.index.n_rows
        unseen = retrieval.text.pseudo_unseen if retrieval.text else np.zeros(0, np.int64)
        self._extractors = ObjectPool(lambda: FeatureExtractor(retrieval, unseen))
        n_buckets = bucket_of(counts).max() + 1
        by_bucket = np.bincount(bucket_of(counts - 1), counts * (counts > 1), n_buckets)
        self._seen_positives = by_bucket * share
        self._unseen_positives = np.full(len(by_bucket), counts[unseen].sum() * share)

    def sample(self, block: slice) -> Part:
        """Return the pairs from a block of rows, for both re-rankers and for the fallback."""
        index, text = self._retrieval.index, self._retrieval.text
        X, texts = Csr.of(index.train.X).rows(block), self._texts[block] if self._texts else None
        vectors = text.vectors.part["rows"][block] if text and text.vectors else None
        seen = _CandidateSample(self._seen_positives, self._n_rows, [block.start])
        unseen = _CandidateSample(self._unseen_positives, self._n_rows, [block.start, 1])
        fallback = _FallbackSample(index, block, self._n_rows)
        with self._extractors.borrow() as extractor:
            for rows in extractor.batches(X, texts, vectors, block.start):
                n_queries = rows.stop - rows.start
                extractor.seen.select(n_queries)
                fallback.add(rows, extractor.retrieval_scores, extractor.seen.candidates)
                seen.add(extractor.seen, n_queries)
                if text:
                    extractor.unseen.select(n_queries)
                    unseen.add(extractor.unseen, n_queries)
        parts = {SEEN: seen.part(), FALLBACK: fallback.part()}
        parts |= {UNSEEN: unseen.part()} if text else {}
        return {kind + key: values for kind, part in parts.items() for key, values in part.items()}


class _CandidateSample:
    """A sample of candidates with their features.

    A pair's `offset` is the log of its chance to be kept if it is a positive, over that chance if
    it is a negative. Adding it to the logit during training corrects for the sampling.
    """

    def __init__(self, n_positives: np.ndarray, n_rows: int, seed: list[int]) -> None:
        """`n_positives` is the number of positives that each bucket has in all `n_rows` rows."""
        self._n_rows, self._rng, self._batches = n_rows, np.random.default_rng(seed), list[Part]()
        self._positive_rates = np.minimum(1, _POSITIVES_PER_BUCKET / np.maximum(n_positives, 1))

    def add(self, shortlist: Shortlist, n_queries: int) -> None:
        ranks, candidates = shortlist.ranks(n_queries), shortlist.candidates
        truth, counts = candidates.is_true[: len(ranks)] > 0, candidates.counts[: len(ranks)]
        # Prefer the negatives near the top of a bucket, which a ranking is likeliest to get wrong.
        weights = 1 / np.arange(2, shortlist.k + 2)
        by_rank = np.minimum(1, weights / weights.sum() * _NEGATIVES_PER_BUCKET / self._n_rows)
        if_positive, if_negative = self._positive_rates[bucket_of(counts)], by_rank[ranks]
        kept = self._rng.random(len(truth)) < np.where(truth, if_positive, if_negative)
        offset = np.log(if_positive[kept] / if_negative[kept]).astype(np.float32)

        # Only the kept candidates need features, and the top ones, to which others are relative.
        needed = np.flatnonzero(kept | (ranks < TOP_CANDIDATES))
        shortlist.keep(needed)
        matrix = shortlist.compute_features(n_queries).take(np.flatnonzero(kept[needed]), axis=1)
        features = matrix[list(shortlist.rows.values())].T.astype(np.float16, order="C")
        self._names = list(shortlist.rows)
        self._batches.append({"features": features, "truth": truth[kept], "offset": offset})

    def part(self) -> Part:
        arrays = {key: np.concatenate([x[key] for x in self._batches]) for key in self._batches[0]}
        return {"names": self._names} | arrays


class _FallbackSample:
    """A weighted sample of the pairs of a block's rows and the labels that are not candidates."""

    def __init__(self, index: Index, block: slice, n_rows: int) -> None:
        rng, Y = np.random.default_rng([block.start, 2]), index.train.Y[block]
        # There are few frequent labels, so each is drawn more often.
        rates = np.sqrt(index.counts, dtype=np.float64)
        rates = np.minimum(1, rates / max(rates.sum(), 1) * _FALLBACK_PAIRS / n_rows)
        labels = np.repeat(np.arange(len(rates)), rng.binomial(Y.shape[0], rates))
        rows, (true_rows, true_labels) = rng.integers(Y.shape[0], size=len(labels)), Y.nonzero()
        n_labels = np.int64(len(rates))
        negative = ~np.isin(rows * n_labels + labels, true_rows * n_labels + true_labels)
        if_positive = min(1, _FALLBACK_PAIRS / n_rows / max(index.train.Y.nnz / index.n_rows, 1))
        positive = (rng.random(len(true_rows)) < if_positive) & (index.counts[true_labels] > 1)

        self._rows = np.concatenate([rows[negative], true_rows[positive]])
        self._labels = np.concatenate([labels[negative], true_labels[positive]])
        truth = np.arange(len(self._rows)) >= np.count_nonzero(negative)
        self._kept = np.zeros(len(truth), bool)
        self._pairs = {
            "priority": np.zeros(len(truth), np.float32),
            "counts": (index.counts[self._labels] - truth).astype(np.float32),
            "truth": truth,
            "weight": 1 / np.where(truth, if_positive, rates[self._labels]),
        }

    def add(self, rows: slice, scores: np.ndarray, candidates: Candidates) -> None:
        """Record the retrieval scores of a batch's pairs, and keep those that are no candidates."""
        pairs = np.flatnonzero((rows.start <= self._rows) & (self._rows < rows.stop))
        cells = self._rows[pairs] - rows.start, self._labels[pairs]
        is_candidate = np.zeros(scores.shape, bool)
        indptr = candidates.indptr[: rows.stop - rows.start + 1]
        queries = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        is_candidate[queries, candidates.labels[: len(queries)]] = True
        self._kept[pairs], self._pairs["priority"][pairs] = ~is_candidate[cells], scores[cells]

    def part(self) -> Part:
        return {key: values[self._kept] for key, values in self._pairs.items()}
