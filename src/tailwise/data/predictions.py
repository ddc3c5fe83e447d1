"""Turn a file of predictions into rankings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.scores import read_predictions
from tailwise.errors import file_error
from tailwise.ranking import Ranking
from tailwise.ranking.lists import rank_lists
from tailwise.utils.files import PathLike


def ranked_predictions(
    path: PathLike,
    dataset: Dataset,
    label_sets: Mapping[str, np.ndarray],
    k: int,
    probabilities: bool,
    options: Mapping[str, Any],
) -> dict[str, Ranking]:
    """Rank a file's scores within each label set.

    In the set of all labels, a label that the data lacks keeps its rank and counts as a miss.
    """
    matrix, n_labels = read_predictions(path, dataset, **options), dataset.test.Y.shape[1]
    if probabilities and ((matrix.data < 0) | (matrix.data > 1)).any():
        raise file_error(path, "`probabilities` is set, but some scores lie outside 0 to 1.")
    return {
        name: replace(
            rank_lists(matrix, k, labels, n_labels if len(labels) == n_labels else None),
            probabilities=probabilities,
        )
        for name, labels in label_sets.items()
    }
