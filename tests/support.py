"""Data that many tests share."""

import functools
import os
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.pipeline.config import Defaults

ROOT = Path(__file__).parents[1]
DEFAULTS = Defaults(ROOT / "config.yaml")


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
    return _toy(rows, features, labels, seed)[0]


@functools.cache
def named_data(rows=300, features=120, labels=30, seed=0):
    """The toy data as text. A label's first three words are its name, and the rest describe it.

    The label without a positive has no text. One more label follows it, with text but no row.
    """
    data, words = _toy(rows, features, labels, seed)
    spelled = [[f"w{at}" for at in np.flatnonzero(own)] for own in words]
    spelled[-1:] = [], spelled[-1]
    schema = replace(
        word_schema(features),
        label_texts=[" ".join(each[:3]) for each in spelled],
        label_descriptions=[" ".join(each[3:]) for each in spelled],
    )
    train, test = (
        in_words(Rows(x.X, as_labels(np.pad(x.Y.toarray(), [(0, 0), (0, 1)]))))
        for x in (data.train, data.test)
    )
    return Dataset(train, test, schema)


def word_schema(features):
    return Schema(feature_names=[f"w{at}" for at in range(features)], text=True)


def in_words(rows):
    """The rows with texts that have feature 7 as the word w7, up to nine times."""
    counts = np.clip(rows.X.data, 1, 9).astype(int)
    words = [f"w{at} " * count for at, count in zip(rows.X.indices, counts, strict=True)]
    return replace(rows, texts=["".join(words[a:b]).strip() for a, b in pairwise(rows.X.indptr)])


def _toy(rows, features, labels, seed):
    """The data, and which words each label adds."""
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
    return Dataset(train, test), words
