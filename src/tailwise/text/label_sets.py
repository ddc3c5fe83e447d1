"""The label sets in which labels without a training row are ranked by their text."""

from __future__ import annotations

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.text.labels import LabelTexts

#: `UNSEEN` has the labels with text and no training row, and `VOCABULARY` has all labels. In any
#: other label set, the labels with no training row are ranked last.
UNSEEN, VOCABULARY = WITH_UNSEEN = "unseen", "vocabulary"


def unseen_labels(dataset: Dataset) -> np.ndarray:
    named = np.flatnonzero(LabelTexts.of(dataset.schema).given)
    return named[dataset.train.label_counts[named] == 0]
