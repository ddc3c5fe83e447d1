"""Cholesky's factorisation in panels of rows, which hold half of what the whole matrix would."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tailwise.utils.blocks import slices

PANEL_ROWS = 512


def factorise(size: int, columns: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
    """The panels of L, where L·Lᵀ = A and `columns(block)` gives `A[: block.stop, block]`.

    A panel is `L[block, : block.stop]`, with its square on the diagonal inverted.
    """
    panels: list[np.ndarray] = []
    for block in slices(size, PANEL_ROWS):
        found = columns(block)
        above = _forward(panels, found[: block.start])
        found[block] = np.linalg.inv(np.linalg.cholesky(found[block] - above.T @ above)).T
        panels.append(np.ascontiguousarray(found.T))
    return panels


def solve(panels: Sequence[np.ndarray], right: np.ndarray) -> np.ndarray:
    """A⁻¹ · `right`, in the precision of the panels."""
    found = _forward(panels, right.astype(panels[0].dtype, order="C"))
    for panel in reversed(panels):
        start, stop = panel.shape[1] - len(panel), panel.shape[1]
        found[start:stop] = panel[:, start:].T @ found[start:stop]
        found[:start] -= panel[:, :start].T @ found[start:stop]
    return found


def _forward(panels: Sequence[np.ndarray], right: np.ndarray) -> np.ndarray:
    """Overwrite `right` with L⁻¹ · `right`."""
    for panel in panels:
        start, stop = panel.shape[1] - len(panel), panel.shape[1]
        rest = right[start:stop] - panel[:, :start] @ right[:start]
        right[start:stop] = panel[:, start:] @ rest
    return right
