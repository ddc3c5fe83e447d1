"""The text of rows, which is matched against that of labels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from tailwise.data.dataset import Rows, Schema
from tailwise.errors import TailwiseError
from tailwise.utils.csr import Csr

#: Rows are read by their raw text if training had it, and else by the names of their features.
RAW, FEATURES = ROW_TEXTS = "raw", "features"


def source_of(train: Rows) -> str:
    return FEATURES if train.texts is None else RAW


def texts_of(X: Csr, texts: Sequence[str] | None, source: str, schema: Schema) -> Sequence[str]:
    """Return each row's raw text, or the names of its features. Without names, it is empty."""
    if source == RAW:
        if texts is None:
            raise TailwiseError(
                "This model matches labels against the rows' raw text, which a matrix lacks. Give "
                "it strings or the rows themselves, as in top_k(data.test)."
            )
        return texts
    if (names := schema.feature_names) is None:
        return [""] * X.n_rows
    if len(names) != X.n_columns:
        raise TailwiseError(
            f"The {X.n_columns:,} features are not the schema's {len(names):,} words, so they "
            "cannot be matched with the labels' names. Fit on rows that have their raw text."
        )
    present = [names[feature] for feature in X.indices.tolist()]
    return [" . ".join(present[start:end]) for start, end in pairwise(X.indptr.tolist())]
