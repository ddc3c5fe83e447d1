"""Data that many tests share."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.pipeline.config import Defaults

ROOT = Path(__file__).parents[1]
DEFAULTS = Defaults.of_workflow(ROOT)


def real_data(relative):
    """A file of the mirror that TAILWISE_DATA names. Skips the test where there is none."""
    mirror = os.environ.get("TAILWISE_DATA")
    if not mirror or not Path(mirror, relative).exists():
        pytest.skip(f"needs {relative} in the mirror that TAILWISE_DATA names")
    return Path(mirror, relative)


@functools.cache
def toy_data(rows=300, features=120, labels=30, seed=0):
    """A small learnable set with a long tail: each label adds its own few words to a row.

    The last label has no training positive, and the one before it has exactly one.
    """
    rng = np.random.default_rng(seed)
    total = rows + rows // 2
    Y = rng.random((total, labels)) < 0.45 / np.arange(1, labels + 1) ** 0.9
    Y[:rows, -2:] = False
    Y[0, -2] = True
    words = rng.random((labels, features)) < 6 / features
    X = rng.poisson(1.2 * (Y @ words.astype(float)) + 0.04)
    train, test = (
        Rows(as_features(sparse.csr_array(X[part])), as_labels(Y[part]))
        for part in (slice(rows), slice(rows, None))
    )
    return Dataset(train, test)
