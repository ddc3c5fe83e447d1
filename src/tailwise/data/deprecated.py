"""Labels that a vocabulary marks as deprecated.

Such a label counts as its replacement if it has exactly one, and is otherwise dropped.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Rows, Schema, as_labels
from tailwise.data.interpret.align import label_keys


def followed(replacements: dict[str, list[str]]) -> dict[str, list[str]]:
    """Resolve chains of replacements: if a is replaced by b and b by c, a is replaced by c."""

    def of(key: str) -> list[str]:
        others, passed = replacements[key], {key}
        while len(others) == 1 and others[0] in replacements and others[0] not in passed:
            passed.add(others[0])
            others = replacements[others[0]]
        return others

    return {key: of(key) for key in replacements}


def successors(schema: Schema, n_labels: int) -> np.ndarray:
    """Return the column that each label counts as: its own, its replacement's, or -1 if none."""
    keys, deprecated = label_keys(schema, n_labels), schema.deprecated_labels
    current = {key: at for at, key in enumerate(keys) if key not in deprecated}
    targets = (deprecated.get(key, [key]) for key in keys)
    return np.array([current.get(x[0], -1) if len(x) == 1 else -1 for x in targets], np.int32)


def without_deprecated(rows: Rows, schema: Schema) -> Rows:
    """Replace or drop the rows' deprecated labels. Their columns remain, and are empty."""
    if not (schema.deprecated_labels and rows.Y.nnz):
        return rows
    known = successors(schema, width := rows.Y.shape[1])
    targets = np.append(known, np.arange(len(known), width))  # Further columns have no id.
    (kept,) = np.nonzero(targets >= 0)
    moving = sparse.csr_array((np.ones(len(kept)), (kept, targets[kept])), (width, width))
    return replace(rows, Y=as_labels(rows.Y @ moving > 0))
