"""Pooled's kernels, against dense formulas in float64."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Rows, as_features, as_labels
from tailwise.methods.pooled.index import Index, index_tasks
from tailwise.methods.pooled.retrieval.candidates import bucket_of
from tests.methods.pooled_support import candidates_of, features_of, next_query, set_query
from tests.support import toy_data


def index_of(rows, reweight=False):
    return Index([task() for task in index_tasks(rows, reweight)])


def signed_rows(rows=60, shares=0.3):
    """Rows without tied cosines, with negative values, and with labels of one to three rows."""
    rng = np.random.default_rng(1)
    X = rng.normal(0.5, 1, (rows, 25)) * (rng.random((rows, 25)) < shares)
    Y = rng.random((rows, 12)) < [0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.03, 0.03, 0.03, 0, 0, 0]
    Y[:, 6] = Y[:2, 9] = Y[:3, 10] = Y[0, 11] = True
    Y[4:, 6] = False
    return Rows(as_features(X), as_labels(Y))


def unit(X):
    return X / np.linalg.norm(X, axis=-1, keepdims=True).clip(1e-12)


def root(values):
    return values / np.sqrt(np.abs(values) + 1e-3)


def idf_of(X):
    return np.log((1 + len(X)) / (1 + (X != 0).sum(axis=0))) + 1


def followed(values, rows, limit):
    """Zeros in place of the commonest terms, as `prune_terms` describes."""
    order = [at for at in np.argsort(rows, kind="stable") if values[at]]
    usual = rows[order[np.argmax(np.cumsum(values[order] ** 2) >= 0.5)]]
    kept = values.copy()
    for at in order[::-1]:
        if rows[kept != 0].sum() <= limit or rows[at] <= 2 * usual:
            break
        if np.sum((values - kept) ** 2) + values[at] ** 2 > 0.25:
            break
        kept[at] = 0
    return kept


def ridge(inputs, Y, penalty, row):
    A = np.column_stack([inputs, np.ones(len(inputs))])
    return np.append(row, 1) @ np.linalg.solve(A.T @ A + penalty * np.eye(A.shape[1]), A.T @ Y)


def dense_features(given, Y, row, neighbours, reach, own=()):
    """All features of a new row; or of the training row `own`, which only the averages keep."""
    X, x = (unit(np.sign(each) * np.abs(each) ** 0.5 * idf_of(given)) for each in (given, row))
    label_idf, mean_row = idf_of(Y), X.mean(axis=0)
    heads = np.argsort(-Y.sum(axis=0), kind="stable")[: Y.shape[1] // 2]
    given, X, Y = (np.delete(each, list(own), axis=0) for each in (given, X, Y))
    counts, frequency = Y.sum(axis=0), (X != 0).sum(axis=0)
    limit = (reach or np.inf) * np.count_nonzero(x)
    searched = followed(x, frequency, limit)
    similarity = X @ searched
    near = np.argsort(-similarity)[: min(neighbours, np.sum(similarity > 0))]
    near = near[np.argsort(-X[near] @ x)][: np.sum(X[near] @ x > 0)]
    cosines = X[near] @ x

    def kernel(values):
        return 0.3 * values + 0.4 * values**2 + 0.3 * values**3

    def spread(likeness):
        values = [np.sort(likeness[np.flatnonzero(label)[:64]])[::-1] for label in Y.T]
        return np.array([[x.mean(), x[0], x[1] if len(x) > 1 else 0] for x in values]).T

    def vote(power):
        return np.log(cosines**power @ Y[near] / np.sum(cosines**power) + 1e-3)

    gram = kernel(X[near] @ X[near].T) + 0.5 * np.eye(len(near))
    local, linear = kernel(cosines) @ np.linalg.solve(gram, Y[near]), ridge(X, Y, 2, x)
    likely = local.copy()
    likely[heads] = np.clip((linear + local)[heads] / 2, 0, 1)
    transfer = ridge(Y[:, heads], Y, 20, likely[heads])
    profile = unit(likely * (likely > 0.1 * likely.max()) * label_idf)
    agreement = spread(unit(Y * label_idf) @ followed(profile, counts, limit))
    together = ((X != 0).T @ Y) * (searched != 0)[:, None]
    precision, recall = together / (frequency[:, None] + 1), together / counts
    nearest = [(ids := np.flatnonzero(label)[:64])[similarity[ids].argmax()] for label in Y.T]
    mean, first, second = spread(similarity)
    given_mean, given_first, _ = spread(unit(given) @ (unit(row) * (searched != 0)))
    products = np.sum((Y.T @ X) ** 2, axis=1) - counts
    return {
        "context/log count": np.log(counts),
        "context/inverse count": 1 / counts,
        "context/row length": np.log1p(np.count_nonzero(row)),
        "context/closest row": cosines[0],
        "context/density": cosines[:16].sum() / min(16, neighbours),
        "context/expected labels": root(local.sum()),
        "geometry/centroid": unit(Y.T @ X) @ searched,
        "geometry/cohesion": root(products / np.maximum(counts**2 - counts, 1)),
        "geometry/mean": root(mean),
        "geometry/nearest": first,
        "geometry/second nearest": second,
        "geometry/mean as given": root(given_mean),
        "geometry/nearest as given": given_first,
        "geometry/hubness of nearest": root(X[nearest] @ mean_row),
        "geometry/labels of nearest": np.log1p(Y[nearest].sum(axis=1)),
        "geometry/local ridge": root(local),
        "geometry/broad vote": vote(2),
        "geometry/sharp vote": vote(10),
        "linear/ridge": root(linear),
        "linear/ridge lift": np.arcsinh(linear * len(X) / counts),
        "linear/precise keyword": np.sqrt(precision.max(axis=0)),
        "linear/keyword": np.sqrt((precision * recall).max(axis=0)),
        "linear/all keywords": np.sqrt((precision * recall).sum(axis=0)),
        "linear/recall": np.sqrt(x**2 @ recall),
        "head_labels/transfer": root(transfer),
        "head_labels/transfer lift": np.arcsinh(transfer * len(X) / counts),
        "head_labels/mean agreement": agreement[0],
        "head_labels/best agreement": agreement[1],
        "head_labels/second agreement": agreement[2],
    }


#: Some features are in nearly every row, and some in few.
UNEVEN = np.geomspace(0.05, 0.95, 25)


@pytest.mark.parametrize(("neighbours", "reach"), [(9, None), (70, None), (33, 12)])
def test_every_feature_matches_its_dense_formula(neighbours, reach):
    index, rng = index_of(signed_rows(200, UNEVEN), reweight=True), np.random.default_rng(2)
    given, Y = (each.toarray().astype(np.float64) for each in (index.train.X, index.train.Y))
    skipped = 0
    for row in rng.normal(0.5, 1, (6, 25)) * (rng.random((6, 25)) < 0.5):
        query = set_query(index, as_features(row[None]), neighbours=neighbours, reach=reach)
        found = features_of(query, np.arange(12))
        expected = dense_features(given, Y, row, neighbours, reach)
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=3e-4, err_msg=name)
        skipped += n_skipped(query)
    assert skipped > 10 if reach else not skipped


def n_skipped(extractor):
    return extractor.queries.terms.indptr[1] - extractor.queries.searched.indptr[1]


def test_a_search_follows_every_dense_feature():
    index = index_of(signed_rows(200, 1))
    query = set_query(index, index.train.X[[0]], reach=1)
    assert not any(n_skipped(next_query(query, index.train.X[[x]])) for x in range(10))


@pytest.mark.parametrize(("shares", "reach"), [(0.3, None), (UNEVEN, 4)])
def test_a_left_out_row_looks_like_a_new_row_to_the_other_rows(shares, reach):
    index = index_of(signed_rows(200, shares), reweight=True)
    given, Y = (each.toarray().astype(np.float64) for each in (index.train.X, index.train.Y))
    # The first label has over 64 positives, so a row may or may not be among those compared.
    rows = [*np.flatnonzero(Y[:, 10]), *np.flatnonzero(Y[:, 0])[[5, 63, 64, 65]]]
    for row in [row for row in rows if not Y[row, 11]]:
        query = set_query(index, index.train.X[[row]], own=row, reach=reach)
        found = features_of(query, np.arange(12))
        expected = dense_features(given, Y, given[row], 9, reach, [row])
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=2e-3, err_msg=name)


def test_a_row_never_shortlists_the_label_that_only_it_has():
    index = index_of(signed_rows())
    query = set_query(index, index.train.X[[0]])
    lists = [candidates_of(next_query(query, index.train.X[[x]], x)) for x in range(60)]
    labels, own, counts = np.concatenate(lists, axis=1)
    assert counts.min() == 1
    assert not own[labels == 11].any()
    # A label with two positives is where labels with one are learned from.
    assert set(counts[(labels == 9) & (own == 1)]) == {1}


@pytest.mark.parametrize("left_out", [False, True])
def test_each_frequency_bucket_has_its_own_candidates_and_gaps(left_out):
    data = toy_data(rows=2000, features=400, labels=300)
    index = index_of(data.train, reweight=True)
    query = set_query(index, data.test.X[[0]], neighbours=20, depth=8)
    for row in range(20):
        X, own = (index.train.X, row) if left_out else (data.test.X, -1)
        next_query(query, X[[row]], own)
        counts = index.counts - left_out * index.train.Y[[row]].toarray()[0]
        buckets, seen = bucket_of(counts), np.flatnonzero(counts)
        scores, (labels, _, _) = query.retrieval_scores[0, seen], candidates_of(query)
        order = seen[np.argsort(-scores, kind="stable")[: np.sum(scores > 0)]]
        assert labels.tolist() == [x for at in range(12) for x in order[buckets[order] == at][:8]]

        features = query.seen.compute_features(1)[:, : len(labels)]
        inputs = {name: features[at] for name, at in query.seen.rows.items()}
        values, is_top = inputs["linear/ridge"], query.seen.ranks(1) < 6
        best = [values[is_top & (buckets[labels] == buckets[label])].max() for label in labels]
        np.testing.assert_equal(inputs["linear/ridge, behind its band"], values - best)
        np.testing.assert_equal(inputs["linear/ridge, behind its row"], values - max(best))


def test_a_row_with_a_repeated_feature_cannot_overrun_the_kernel():
    index = index_of(signed_rows())
    row = sparse.csr_array((np.ones(26, "f4"), np.zeros(26, "i4"), [0, 26]), (1, 25))
    with pytest.raises(ValueError, match="more than once"):
        set_query(index, row)


@pytest.mark.parametrize("neighbours", [1, 40, 700])
def test_of_equally_near_rows_the_first_are_the_neighbours(neighbours):
    rng = np.random.default_rng(0)
    X = np.eye(8)[rng.integers(8, size=3000)] + np.eye(8)[rng.integers(8, size=3000)]
    index = index_of(Rows(as_features(X), as_labels(rng.random((3000, 4)) < 0.5)))
    cosines = unit(index.train.X.toarray().astype(np.float64))[:, 3].round(5)
    found = set_query(index, as_features(np.eye(8)[[3]]), neighbours=neighbours).queries.neighbours
    expected = np.argsort(-cosines, kind="stable")[: min(neighbours, np.sum(cosines > 0))]
    np.testing.assert_array_equal(found.indices[: found.indptr[1]], expected)
