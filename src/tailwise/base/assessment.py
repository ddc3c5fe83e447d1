"""Recognise training rows among test rows, and measure precision and recall on new rows."""

from __future__ import annotations

import numpy as np
from scipy import sparse, special

from tailwise.base.columns import Batch
from tailwise.base.label_sets import label_ids
from tailwise.base.method import Method
from tailwise.base.suggestions import Request, suggested_ranking
from tailwise.data.copies import row_hashes, text_hashes
from tailwise.metrics.hits import hit_matrix
from tailwise.metrics.thresholds import PrecisionRecallCurve

#: The significance level at which more rows repeat training rows than chance explains.
_LEVEL = 1e-3
#: A new row loses the features that training lacked, and what is left may equal a training row. So
#: when rows are compared by features, the odds of a chance match are multiplied by this factor.
_FEATURE_MARGIN = 3


def training_rows(method: Method, batch: Batch) -> np.ndarray:
    """Return a mask of the rows that the model was fitted on.

    Rows are recognised by a hash of their text, or otherwise of their features. A new row may equal
    a training row by chance, about as often as training rows equal each other. So no row is marked
    unless a binomial test finds significantly more matches than that.
    """
    if batch.texts and (fitted := method.columns_.text_hashes) is not None:
        hashes, margin = text_hashes(batch.texts), 1
    else:
        fitted, hashes = method.columns_.row_hashes, row_hashes(batch.X.to_scipy())
        margin = _FEATURE_MARGIN
    if fitted is None:
        return np.zeros(len(hashes), bool)
    copies = np.isin(hashes, fitted) & (hashes != 0)
    _, sizes = np.unique(fitted[fitted != 0], return_counts=True)
    repeated = sizes[sizes > 1].sum()
    odds = margin * (repeated + 1) / (len(fitted) - repeated + 1)
    by_chance = special.bdtrc(int(copies.sum()) - 1, len(hashes), odds / (1 + odds))
    # Empty rows cannot be recognised. They count as training rows if all the other rows do.
    copies |= np.all(copies | (hashes == 0))
    return np.asarray(copies & (by_chance < _LEVEL))


def curve_on(
    method: Method, batch: Batch, Y: sparse.csr_array, request: Request
) -> PrecisionRecallCurve:
    """Return the precision and recall at every threshold, for rows whose true labels are `Y`."""
    ranking = suggested_ranking(method, batch, request)
    is_all = request.labels is None and not method.tail_only
    is_all |= isinstance(request.labels, str) and request.labels == "all"
    judged = Y if is_all else Y[:, np.unique(label_ids(method, request.labels))]
    hits = hit_matrix(Y, ranking.suggested)
    return PrecisionRecallCurve.of(ranking.scores, hits, np.diff(judged.indptr))
