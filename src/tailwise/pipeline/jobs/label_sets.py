"""The label sets that a job ranks within, and the file of its rankings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.filtering import without_pairs
from tailwise.data.split import GROUPS, label_group, split_labels
from tailwise.pipeline import Config
from tailwise.pipeline.records import tail_fraction_of
from tailwise.ranking import Ranking, save_rankings
from tailwise.text.label_sets import UNSEEN, WITH_UNSEEN, unseen_labels

#: A label set's kind, its share of tail labels (None for the data set's), and a head sample's size.
LabelSet = tuple[str, float | None, int | None]
#: The label sets that may be empty in a data set.
OPTIONAL = (*WITH_UNSEEN, *GROUPS)


def name_of(labels: str, tail_fraction: float) -> str:
    """A label set's name in a file of rankings."""
    return labels if labels in ("all", *OPTIONAL) else f"{labels}@{tail_fraction}"


def ids_of(label_sets: Sequence[LabelSet], dataset: Dataset, tail: str) -> dict[str, np.ndarray]:
    """The columns of each label set, by its name. An empty `OPTIONAL` set is left out."""
    found, counts = {}, dataset.train.label_counts
    for labels, fraction, head_sample in label_sets:
        fraction = tail_fraction_of(tail, fraction)
        if labels in WITH_UNSEEN and not len(unseen_labels(dataset)):
            continue
        if labels in GROUPS:
            if not len(ids := label_group(counts, labels)):
                continue
        elif labels in ("all", *WITH_UNSEEN):
            ids = unseen_labels(dataset) if labels == UNSEEN else np.arange(len(counts))
        else:
            split = split_labels(counts, fraction)
            ids = split.tail if labels == "tail" else split.head_sample(head_sample or 0)
        found[name_of(labels, fraction)] = ids
    return found


def store_rankings(
    path: str, ranked: Mapping[str, Ranking], dataset: Dataset, meta: Config
) -> None:
    """Save rankings without the pairs of row and label that the data set filters out."""
    save_rankings(path, {x: without_pairs(ranked[x], dataset.filtered) for x in ranked}, meta)
