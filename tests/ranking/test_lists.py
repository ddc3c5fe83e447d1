import numpy as np
import pytest

import tailwise
from tailwise.data.formats.content import csr
from tailwise.ranking.lists import rank_lists


@pytest.mark.parametrize("unknown_from", [None, 8])
@pytest.mark.parametrize("seed", range(10))
def test_it_equals_a_stable_sort_of_each_list(seed, unknown_from):
    rng = np.random.default_rng(seed)
    lists = [rng.permutation(10)[: rng.integers(10)] for _ in range(12)]
    scores = [rng.integers(-2, 3, len(each)) / 3 for each in lists]
    matrix = csr(np.concatenate(scores), np.concatenate(lists), list(map(len, lists)), 10)
    labels, k = np.sort(rng.permutation(8)[: rng.integers(1, 9)]), int(rng.integers(1, 9))
    ranking = rank_lists(matrix, k, labels, unknown_from)
    for found, listed, values in zip(ranking.suggested.tolist(), lists, scores, strict=True):
        ordered = listed[np.argsort(-values, kind="stable")]
        kept = [
            x if x in labels else -1 for x in ordered if x in labels or x >= (unknown_from or 10)
        ]
        assert found + [-1] * (k - len(found)) == (kept + [-1] * k)[:k]


@pytest.mark.parametrize("rule", [tailwise.optimise_macro_f, tailwise.optimise_coverage])
def test_a_rule_makes_no_suggestion_of_an_unknown_labels_place(rule):
    ranking = rank_lists(csr([0.9, 0.5, 0.2], [3, 1, 2], [3], 4), 3, np.arange(3), 3)
    ruled = rule(tailwise.Ranking(**vars(ranking) | {"probabilities": True}), 1)
    assert ruled.suggested.tolist() == [[1, 2, -1]]
