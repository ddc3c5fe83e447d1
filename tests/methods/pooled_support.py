"""Ways into Pooled's kernels."""

import numpy as np

from tailwise.methods.pooled.extractor import FeatureExtractor, Search
from tailwise.utils.csr import Csr


def set_query(index, X, *, own=-1, neighbours=9, depth=4096, reach=None, text=None, **row):
    """An extractor whose query is the one row of `X`, with its `words` and its `vectors`."""
    labels = np.arange(index.n_labels)
    extractor = FeatureExtractor(index, text, Search(neighbours, depth, reach), labels)
    next(extractor.batches(Csr.of(X), [row.get("words", "")], row.get("vectors"), own))
    extractor.counts = index.counts
    return extractor


def features_of(extractor, labels, *, by_text=False):
    """The features of these labels, which are made the candidates whatever their priority."""
    shortlist, size = extractor.unseen if by_text else extractor.seen, len(labels)
    candidates, own = shortlist.candidates, extractor.queries.own
    candidates.indptr[1:] = candidates.band_starts[1:] = size
    candidates.labels[:size] = labels
    candidates.own[:size] = np.isin(labels, own.indices[: own.indptr[1]])
    candidates.counts[:size] = extractor.counts[labels] - candidates.own[:size]
    features = shortlist.describe(1)[:, :size].copy()
    return {name: features[row] for name, row in shortlist.rows.items() if "behind" not in name}


def candidates_of(extractor):
    """The query's shortlist: the labels, whether each is its own, and their other positives."""
    extractor.seen.select(1)
    candidates = extractor.seen.candidates
    return [each[: candidates.indptr[1]].copy() for each in candidates[2:]]
