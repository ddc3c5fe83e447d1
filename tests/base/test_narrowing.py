"""Narrowing against a plain dense version."""

import numpy as np
import pytest
from scipy import sparse

from tailwise.base.narrowing import SPARE_FEATURES, narrow_features

WIDTH = 4000


@pytest.mark.parametrize("n_kept", [0, 1, 300])
def test_unknown_features_fill_the_spare_columns_and_keep_the_rows_length(n_kept):
    rng = np.random.default_rng(n_kept)
    kept = np.sort(rng.choice(WIDTH, n_kept, replace=False))
    unknown = np.setdiff1d(np.arange(WIDTH), kept)
    counts = [0, 5, SPARE_FEATURES - 1, SPARE_FEATURES, SPARE_FEATURES + 1, 0, 3000]
    X = np.zeros((len(counts), WIDTH), np.float32)
    expected = np.zeros((len(counts), n_kept + SPARE_FEATURES))
    for row, count in enumerate(counts):
        values = rng.standard_normal(count).astype(np.float32)
        X[row, np.sort(rng.choice(unknown, count, replace=False))] = values
        X[row, kept] = expected[row, :n_kept] = row * rng.integers(-1, 2, n_kept)
        first, rest = np.split(values, [SPARE_FEATURES - 1])
        expected[row, n_kept : n_kept + len(first)] = first
        expected[row, -1] = np.linalg.norm(rest)

    found = narrow_features(sparse.csr_array(X), kept)
    assert found.has_canonical_format
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-6)
    lengths = [np.linalg.norm(each, axis=1) for each in (found.toarray(), X)]
    np.testing.assert_allclose(*lengths, rtol=1e-5)
