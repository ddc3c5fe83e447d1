"""Say how a file was read, so that a person can see whether that is what they meant."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, Schema
from tailwise.data.interpret.cells import folded


def describe(rows: Rows, schema: Schema) -> str:
    """Summarise the options that were used, the shape, the first rows and some of the labels."""

    def labels(ids: Iterable[int]) -> str:
        names = schema.label_names
        return _some(repr(names[at]) if names else str(at + schema.label_base) for at in ids)

    decided = ", ".join(f"{name} {value!r:.80}" for name, value in schema.options.items())
    kind = "words" if schema.text else "features"
    no_features, no_labels = count_empty_rows(rows.X), count_empty_rows(rows.Y)
    lines = [
        f"Read with {decided or 'no options'}.",
        f"{len(rows):,} rows, {rows.X.shape[1]:,} {kind} and {rows.Y.shape[1]:,} labels; "
        f"{no_features:,} rows have no {kind} and {no_labels:,} no label.",
    ]
    if schema.left_out:
        lines.append(f"Columns left out: {', '.join(map(repr, schema.left_out))}.")
    if schema.vocabulary_notes:
        lines.append("\n  ".join(["The vocabulary:", *schema.vocabulary_notes]))
    if schema.label_texts:
        texts = filter(None, (schema.label_texts, schema.label_descriptions))
        named = np.array(list(map(any, zip(*texts, strict=True))))
        unseen = np.sum(named & (rows.label_counts == 0))
        lines.append(f"{named.sum():,} labels have text. {unseen:,} of them have no training row.")
    if alike := lookalikes(schema):
        lines.append(f"These labels look alike, but count as different: {_some(alike)}")
    lines.append("The first rows, and their labels:")
    for at in range(min(3, len(rows))):
        row = rows.take(np.array([at]))
        names, entries = schema.feature_names, zip(row.X.indices, row.X.data, strict=True)
        pairs = (f"{names[x] if names else x + schema.feature_base}:{n:g}" for x, n in entries)
        shown = repr(row.texts[0][:60]) if row.texts else _some(pairs)
        lines.append(f"  {row.ids[0] if row.ids else at}: {shown} -> {labels(row.Y.indices)}")
    ids, counts = np.unique(rows.Y.indices, return_counts=True)
    order = ids[np.argsort(-counts, kind="stable")]
    return "\n".join(
        [*lines, f"Commonest labels: {labels(order)}", f"Rarest labels: {labels(order[::-1])}"]
    )


def lookalikes(schema: Schema) -> list[str]:
    """List the pairs of label names that differ only in case, width or a final full stop."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(folded(name), name), name) for name in schema.label_names or ())
    return [f"{earlier!r} and {name!r}" for earlier, name in pairs if earlier != name]


def count_empty_rows(matrix: sparse.csr_array) -> int:
    return int(np.sum(np.diff(matrix.indptr) == 0))


def _some(items: Iterable[str]) -> str:
    first = list(islice(items, 6))
    return ", ".join(first[:5] + ["..."] * (len(first) > 5)) or "none"
