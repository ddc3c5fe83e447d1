"""Score rows, and collect a method's blocks of scores into rankings or a dense matrix."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.label_sets import Labels, LabelSet, label_ids, label_set
from tailwise.base.method import Method
from tailwise.errors import overflowed
from tailwise.ranking import NO_LABEL, Ranking, distinct
from tailwise.ranking.top import NanScores, TopK
from tailwise.utils.blocks import one_blas_thread
from tailwise.utils.memory import require_memory


def rank(
    method: Method,
    batch: Batch,
    label_sets: Mapping[str, Labels],
    k: int,
    with_unseen: Collection[str] = (),
) -> dict[str, Ranking]:
    """Rank each row's `k` best labels in each of several label sets, in one pass over the model.

    Labels without a training row are scored only in the sets named in `with_unseen`, and rank last
    in the others. A data set often lists such a label only because a test row has it, so scoring it
    would leak test labels.
    """
    method = method.with_best_params()
    sets = [label_set(method, x, name in with_unseen) for name, x in label_sets.items()]
    return dict(zip(label_sets, rank_sets(method, batch, sets, k), strict=True))


def rank_sets(method: Method, batch: Batch, sets: Sequence[LabelSet], k: int) -> list[Ranking]:
    """Rank label sets that are already resolved. Each setting must have a single value."""
    n_rows = batch.X.n_rows
    tops = [TopK(n_rows, x.scored_ids, x.merges.depth(k) if x.merges else k, x.id_of) for x in sets]
    known = sets[0].known if len(sets) == 1 else np.unique(np.hstack([x.known for x in sets]))
    test, rankings = method.columns_.for_scoring(batch), []
    try:
        if known.size and n_rows:
            with _blas_limit(method):
                method.push_scores(test, known, tops)
    except NanScores:
        raise overflowed(method.title) from None
    for top, wanted in zip(tops, sets, strict=True):
        ranking = top.finish(probabilities=method.gives_probabilities(), floor=method.floor)
        if top.has_infinity:
            raise overflowed(method.title)
        rankings.append(wanted.merges.ranking(ranking, k) if wanted.merges else ranking)
    return rankings


def dense_scores(method: Method, batch: Batch, labels: Labels) -> np.ndarray:
    """Return (n_rows, n_labels) scores of `labels`, or by default of all label columns."""
    method, n_rows = method.with_best_params(), batch.X.n_rows
    wanted = label_set(method, labels)
    shown = np.arange(method.columns_.n_labels) if labels is None else label_ids(method, labels)
    require_memory(4 * n_rows * len(shown), "A dense matrix of these scores", "Use top_k.")
    columns = distinct(shown if labels is None else wanted.scored_ids)
    scores = own_scores(method, batch, wanted, columns)
    if wanted.merges:
        wanted.merges.move_scores(scores, columns)
    return scores if np.array_equal(columns, shown) else scores[:, np.searchsorted(columns, shown)]


def own_scores(method: Method, batch: Batch, wanted: LabelSet, columns: np.ndarray) -> np.ndarray:
    """Return (n_rows, n_columns) scores before any merges. The ascending `columns` include the
    `wanted` labels, and the others get -inf."""
    scores = np.full((batch.X.n_rows, len(columns)), -np.inf, np.float32)
    test = method.columns_.for_scoring(batch)
    if not (wanted.known.size and len(scores)):
        return scores
    with _blas_limit(method):
        for first, scored, block in method.score_blocks(test, wanted.known):
            ids = wanted.id_of[scored]
            block, ids = block.compress(ids != NO_LABEL, axis=1), ids[ids != NO_LABEL]
            if not block.max(initial=0) < np.inf:
                raise overflowed(method.title)
            scores[first : first + len(block), np.searchsorted(columns, ids)] = block
    return scores


def _blas_limit(method: Method) -> AbstractContextManager[None]:
    return one_blas_thread() if method.uses_blas or method.encoder_name() else nullcontext()
