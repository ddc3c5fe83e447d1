"""Migrate the content of a model file from an earlier format version to the current one."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailwise.data.split import papers_fraction
from tailwise.utils.store import Group


def upgrade(meta: dict[str, Any], common: Group, calibration: Group | None) -> None:
    """Fill in, in place, the entries that an earlier format's `meta` and groups lack."""
    # Format 2 added the narrowing of columns.
    common.setdefault("labels", len(common["label_counts"]))
    common.setdefault("kept_features", None)
    common.setdefault("kept_labels", None)
    # Format 3 added label text and Pooled's setting `reach`.
    common.setdefault("row_text", None)
    if meta["method"] == "pooled":
        meta["settings"].setdefault("reach", None)
    # Format 4 added stop words and `tail_at_most`. Until then the default tail was the paper's
    # share of the labels, and TAIL's parts are for that tail.
    common.setdefault("stop_words", None)
    n_seen = int(np.count_nonzero(common["label_counts"]))
    common["schema"].setdefault("tail_fraction", papers_fraction(n_seen))
    if calibration:
        calibration["settings"].setdefault("tail_at_most", None)
    # Format 5 added updates of the labels, the training rows' number and hashes, and each
    # validation row's number of true labels where there was only their total.
    for key in ("scoring_texts", "rows", "row_hashes", "text_hashes"):
        common.setdefault(key, None)
    if calibration:
        for name in calibration["sets"]:
            calibration.setdefault(f"{name}.true_counts", calibration.get(f"{name}.n_true"))
    # Format 6 added the models that Pooled trains on the text.
    if meta["method"] == "pooled":
        meta["settings"] = {"dual_encoder": False, "classifiers": 0} | meta["settings"]
