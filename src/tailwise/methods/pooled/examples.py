"""The training pairs of the combiners: training rows, each scored as if it were new.

Labels without a training row have a combiner of their own. It learns from *pseudo-unseen* labels:
the rarest ones, described as if they had no positive.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tailwise.base.stages import Part
from tailwise.methods.pooled.arrays import Candidates
from tailwise.methods.pooled.candidates import band_of
from tailwise.methods.pooled.combiner import SEEN, UNSEEN
from tailwise.methods.pooled.extractor import FeatureExtractor, Search
from tailwise.methods.pooled.features.gaps import LEADERS
from tailwise.methods.pooled.index import Index
from tailwise.methods.pooled.pool import Pool
from tailwise.methods.pooled.shortlist import Shortlist
from tailwise.methods.pooled.text_index import TextIndex
from tailwise.utils.csr import Csr

#: About how many positives and negatives each band gives, so that rare labels weigh as much
#: as frequent ones, and how many pairs of either kind come from outside the shortlists.
_POSITIVES_PER_BAND = 8_000
_NEGATIVES_PER_BAND = 40_000
_OUTSIDE = 50_000


class Sampler:
    """Samples pairs from the index's first `total_rows` rows, whose `texts` are in its order."""

    def __init__(
        self,
        index: Index,
        text: TextIndex | None,
        search: Search,
        texts: Sequence[str] | None,
        total_rows: int,
    ) -> None:
        self._index, self._text, self._texts, self._total_rows = index, text, texts, total_rows
        counts, share = index.counts, total_rows / len(index.train)
        unseen = text.pseudo_unseen if text else np.zeros(0, np.int64)
        self._extractors = Pool(lambda: FeatureExtractor(index, text, search, unseen))
        per_band = np.bincount(
            band_of(counts - 1), counts * (counts > 1), band_of(counts).max() + 1
        )
        self._positives = per_band * share, np.full(len(per_band), counts[unseen].sum() * share)

    def examples(self, block: slice) -> Part:
        index, text, total_rows = self._index, self._text, self._total_rows
        X, texts = Csr.of(index.train.X).rows(block), self._texts[block] if self._texts else None
        vectors = text.vectors.part["rows"][block] if text and text.vectors else None
        seen = _Sample(self._positives[0], total_rows, [block.start])
        unseen = _Sample(self._positives[1], total_rows, [block.start, 1])
        outside = _Outside(index, block, total_rows)
        with self._extractors.borrow() as extractor:
            for rows in extractor.batches(X, texts, vectors, block.start):
                size = rows.stop - rows.start
                extractor.seen.select(size)
                outside.draw(rows, extractor.priorities, extractor.seen.candidates)
                seen.draw(extractor.seen, size)
                if text:
                    extractor.unseen.select(size)
                    unseen.draw(extractor.unseen, size)
        parts = {SEEN: seen.part(), "outside_": outside.part()}
        parts |= {UNSEEN: unseen.part()} if text else {}
        return {kind + key: values for kind, part in parts.items() for key, values in part.items()}


class _Sample:
    """Pairs from the shortlists of one kind.

    A pair's `offset` is the log of how much likelier it was to be kept as a positive than as a
    negative. Adding it to the logit in training, and only then, undoes the sampling.
    """

    def __init__(self, expected: np.ndarray, total_rows: int, seed: list[int]) -> None:
        """`expected` is the number of positives that each band has in all rows."""
        self._total_rows, self._rng, self._drawn = (
            total_rows,
            np.random.default_rng(seed),
            list[Part](),
        )
        self._if_positive = np.minimum(1, _POSITIVES_PER_BAND / np.maximum(expected, 1))

    def draw(self, shortlist: Shortlist, size: int) -> None:
        places = shortlist.places(size)
        own, counts = (x[: len(places)].copy() for x in shortlist.candidates[-2:])
        # Negatives near the top of a shortlist are the ones that a ranking can get wrong.
        share = 1 / np.arange(2, shortlist.depth + 2)
        by_place = np.minimum(1, share / share.sum() * _NEGATIVES_PER_BAND / self._total_rows)
        if_positive, if_negative = self._if_positive[band_of(counts)], by_place[places]
        kept = self._rng.random(len(own)) < np.where(own, if_positive, if_negative)

        # Only the kept candidates need features, and the leaders, from which the gaps are measured.
        needed = np.flatnonzero(kept | (places < LEADERS))
        shortlist.keep(needed)
        features = shortlist.describe(size).take(np.flatnonzero(kept[needed]), axis=1)
        self._names, features = list(shortlist.rows), features[list(shortlist.rows.values())]
        self._drawn.append(
            {
                "features": features.T.astype(np.float16, order="C"),
                "truth": own[kept] > 0,
                "offset": np.log(if_positive[kept] / if_negative[kept]).astype(np.float32),
            }
        )

    def part(self) -> Part:
        drawn = self._drawn
        return {"names": self._names} | {x: np.concatenate([y[x] for y in drawn]) for x in drawn[0]}


class _Outside:
    """Pairs that missed the shortlist, for the fallback."""

    def __init__(self, index: Index, block: slice, total_rows: int) -> None:
        rng, Y = np.random.default_rng([block.start, 2]), index.train.Y[block]
        # Frequent labels are few, so they are drawn more often.
        rate = np.sqrt(index.counts, dtype=np.float64)
        rate = np.minimum(1, rate / max(rate.sum(), 1) * _OUTSIDE / total_rows)
        labels = np.repeat(np.arange(len(rate)), rng.binomial(Y.shape[0], rate))
        rows, (true_rows, true_labels) = rng.integers(Y.shape[0], size=len(labels)), Y.nonzero()
        negative = ~np.isin(
            rows * len(rate) + labels, true_rows * np.int64(len(rate)) + true_labels
        )
        if_positive = min(1, _OUTSIDE / total_rows / max(index.train.Y.nnz / len(index.train), 1))
        positive = (rng.random(len(true_rows)) < if_positive) & (index.counts[true_labels] > 1)

        self._rows = np.concatenate([rows[negative], true_rows[positive]])
        self._labels = np.concatenate([labels[negative], true_labels[positive]])
        truth = np.arange(len(self._rows)) >= np.count_nonzero(negative)
        self._open = np.zeros(len(truth), bool)
        self._drawn = {
            "priority": np.zeros(len(truth), np.float32),
            "counts": (index.counts[self._labels] - truth).astype(np.float32),
            "truth": truth,
            "weight": 1 / np.where(truth, if_positive, rate[self._labels]),
        }

    def draw(self, rows: slice, priorities: np.ndarray, candidates: Candidates) -> None:
        """Note the priorities of the pairs of a batch, and which of them are no candidates."""
        pairs = np.flatnonzero((rows.start <= self._rows) & (self._rows < rows.stop))
        cells = self._rows[pairs] - rows.start, self._labels[pairs]
        listed = np.zeros(priorities.shape, bool)
        indptr = candidates.indptr[: rows.stop - rows.start + 1]
        queries = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        listed[queries, candidates.labels[: len(queries)]] = True
        self._open[pairs], self._drawn["priority"][pairs] = ~listed[cells], priorities[cells]

    def part(self) -> Part:
        return {key: values[self._open] for key, values in self._drawn.items()}
