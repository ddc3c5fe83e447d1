import numpy as np
import pytest

from tailwise import Centroid, TailwiseError
from tailwise.data.split import split_labels
from tailwise.data.synthetic import make_long_tail, make_shaped
from tailwise.metrics.hits import hit_matrix

DEMO = make_shaped("demo")


def tail_hits_and_ceiling(data):
    ranking = Centroid().fit(data.train.X, data.train.Y).top_k(data.test.X, 1, "tail")
    possible = np.count_nonzero(data.test.Y[:, ranking.label_set].sum(axis=1))
    return hit_matrix(data.test.Y, ranking.labels).sum(), possible


def test_sizes_and_densities_are_those_asked_for():
    data = make_long_tail(2000, 500, 5000, 3000, features_per_row=80, labels_per_row=9)
    assert data.synthetic
    assert (data.train.X.shape, data.test.Y.shape) == ((2000, 5000), (500, 3000))
    for part in (data.train, data.test):
        assert part.X.nnz / len(part) == pytest.approx(80, rel=0.03)
        assert part.Y.nnz / len(part) == pytest.approx(9, rel=0.05)
    counts = np.sort(data.train.label_counts)[::-1]
    assert counts[-1] == 1
    assert counts[9] / counts[99] == pytest.approx(10, rel=0.1)


def test_the_seed_alone_decides_the_data():
    assert (make_shaped("demo").test.X != DEMO.test.X).nnz == 0
    assert (make_shaped("demo", seed=1).train.Y != DEMO.train.Y).nnz > 0


def test_the_tail_is_learnable_but_not_trivial():
    hits, possible = tail_hits_and_ceiling(DEMO)
    assert 0.3 * possible < hits < 0.9 * possible


def test_without_signal_the_tail_is_not_learnable():
    hits, possible = tail_hits_and_ceiling(make_long_tail(1200, 800, 300, 100, signal=0))
    assert hits < 0.25 * possible


def test_labels_that_co_occur_in_training_rows_do_so_in_test_rows():
    split = split_labels(DEMO.train.label_counts, 0.5)
    train, test = DEMO.train.Y.toarray(), DEMO.test.Y.toarray()
    shared = train[:, split.tail].T @ train[:, split.head]
    partners = split.head[np.argmax(shared / np.sqrt(train[:, split.head].sum(axis=0)), axis=1)]
    if_independent = test[:, split.tail].sum(axis=0) @ test[:, partners].mean(axis=0)
    assert np.sum(test[:, split.tail] * test[:, partners]) > 2 * if_independent


def test_the_smallest_sizes_work_and_bad_ones_are_refused():
    assert make_long_tail(1, 1, 1, 1).train.Y.nnz == 1
    with pytest.raises(TailwiseError, match="above 0"):
        make_long_tail(0, 1, 1, 1)
    with pytest.raises(TailwiseError, match="Did you mean 'wiki10-shaped'"):
        make_shaped("wiki10")
