"""Run Pooled's kernels on one query, and read what they computed."""

import numpy as np

from tailwise.methods.pooled.extractor import FeatureExtractor, Retrieval
from tailwise.utils.csr import Csr


def set_query(index, X, *, own=-1, neighbours=9, depth=4096, reach=None, text=None, **row):
    """An extractor whose query is the one row of `X`, with its `words` and its `vectors`."""
    labels = np.arange(index.n_labels)
    extractor = FeatureExtractor(Retrieval(index, text, neighbours, depth, reach), labels)
    extractor.counts = index.counts
    return next_query(extractor, X, own, **row)


def next_query(extractor, X, own=-1, words="", vectors=None):
    """Give an extractor another query, which is much quicker than making a new extractor."""
    next(extractor.batches(Csr.of(X), [words], vectors, own))
    return extractor


def features_of(extractor, labels, *, by_text=False):
    """The features of these labels, which are made the candidates whatever their scores."""
    shortlist, size = extractor.unseen if by_text else extractor.seen, len(labels)
    candidates, own = shortlist.candidates, extractor.queries.true_labels
    candidates.indptr[1:] = candidates.bucket_starts[1:] = size
    candidates.labels[:size] = labels
    candidates.is_true[:size] = np.isin(labels, own.indices[: own.indptr[1]])
    candidates.counts[:size] = extractor.counts[labels] - candidates.is_true[:size]
    features = shortlist.compute_features(1)[:, :size].copy()
    return {name: features[row] for name, row in shortlist.rows.items() if "behind" not in name}


def candidates_of(extractor):
    """The query's shortlist: the labels, whether each is true, and their other positives."""
    extractor.seen.select(1)
    candidates = extractor.seen.candidates
    return [each[: candidates.indptr[1]].copy() for each in candidates[2:]]
