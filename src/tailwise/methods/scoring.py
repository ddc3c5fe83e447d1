"""Turn a fitted method's blocks of scores into rankings or a dense matrix."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from tailwise.data.dataset import Rows
from tailwise.errors import overflowed
from tailwise.methods._columns import Row, narrowed
from tailwise.methods._label_sets import Labels, LabelSet, label_ids, label_set
from tailwise.methods._shortcut import Best, shortcut_of
from tailwise.methods.contract import Method
from tailwise.methods.stages import Cost, Size
from tailwise.ranking import Block, Ranking, TopK
from tailwise.ranking.top import among, distinct
from tailwise.utils.blocks import one_blas_thread
from tailwise.utils.memory import require_memory


def rank(
    method: Method,
    rows: Rows | Row,
    label_sets: Mapping[str, Labels],
    k: int,
    with_unseen: Collection[str] = (),
) -> dict[str, Ranking]:
    """Each row's `k` best labels of several label sets, in one pass over the model.

    Labels without a training row rank last, but for the sets named in `with_unseen`. A data set
    often lists such a label only because a held-out row has it, so scoring it would use a leak.
    Only a method with a shortcut takes a `Row`.
    """
    sets = {name: label_set(method, x, name in with_unseen) for name, x in label_sets.items()}
    method, columns = method.settled(), method.columns_
    if isinstance(rows, Row):
        return {name: _rank_row(method, rows, each, k) for name, each in sets.items()}
    tops = {name: TopK(len(rows), each.ids, k) for name, each in sets.items()}
    known = distinct(np.concatenate([each.known for each in sets.values()]))
    test = columns.for_scoring(rows)
    if (shortcut := shortcut_of(method)) and shortcut.pays_at(test, known, k):
        shortcut.offer(method, test, [(sets[x], tops[x]) for x in sets if len(sets[x].known)])
    else:
        for block in _blocks(method, test, known):
            declared = block._replace(labels=columns.declared(block.labels))
            for name, top in tops.items():
                own = sets[name].known
                top.add_columns(
                    declared, among(block.labels, own) if len(own) < len(known) else None
                )
    probabilities = method.gives_probabilities()
    return {
        name: top.finish(probabilities=probabilities, floor=method.floor)
        for name, top in tops.items()
    }


def best_of_row(method: Method, row: Row, labels: LabelSet, k: int) -> Best:
    """What the shortcut of a settled method gives."""
    shortcut = shortcut_of(method)
    assert shortcut
    return shortcut.best(method, row, labels, k) if len(labels.known) else ([], [])


def _rank_row(method: Method, row: Row, labels: LabelSet, k: int) -> Ranking:
    ids, scores = best_of_row(method, row, labels, k)
    probabilities = method.gives_probabilities()
    if len(ids) == k and scores[-1] > -np.inf:
        arrays = np.array([ids], np.int32), np.array([scores], np.float32)
        return Ranking(*arrays, labels.ids, probabilities, method.floor)
    top = TopK(1, labels.ids, k)
    top.put(0, ids, scores)
    return top.finish(probabilities=probabilities, floor=method.floor)


def dense_scores(method: Method, rows: Rows, labels: Labels) -> np.ndarray:
    """A column per label asked for, or by default per label of the training data."""
    ids = label_ids(method, labels)
    shown = np.arange(method.columns_.n_labels) if labels is None else ids
    columns = distinct(shown)
    require_memory(4 * len(rows) * len(shown), "A dense matrix of these scores", "Use top_k.")
    scores = np.full((len(rows), len(columns)), -np.inf, np.float32)
    for first, scored, block in score_blocks(method, rows, ids):
        scores[first : first + len(block), np.searchsorted(columns, scored)] = block
    return scores if np.array_equal(columns, shown) else scores[:, np.searchsorted(columns, shown)]


def score_blocks(method: Method, rows: Rows, labels: np.ndarray) -> Iterator[Block]:
    """The scores of those `labels` that have a training positive, or text that the method reads."""
    columns, known = method.columns_, label_set(method, labels).known
    for block in _blocks(method.settled(), columns.for_scoring(rows), known):
        yield block._replace(labels=columns.declared(block.labels))


def _blocks(method: Method, test: Rows, known: np.ndarray) -> Iterator[Block]:
    if not (known.size and len(test)):
        return
    with one_blas_thread():
        if (table := method.table) and table.pays(test, known):
            blocks = table.score_blocks(method, test, known)
        else:
            blocks = method.score_blocks(test, known)
        for block in blocks:
            if not block.scores.max(initial=0) < np.inf:
                raise overflowed(method.title)
            yield block


def ranking_cost(method: Method, size: Size) -> Cost:
    """The estimated cost of `rank`. Before a fit, listed settings count with their first value."""
    return method.settled().ranking_cost(narrowed(size))


def gives_probabilities(method: Method) -> bool:
    """Whether the scores estimate the probability that a label is observed."""
    return method.settled().gives_probabilities()
