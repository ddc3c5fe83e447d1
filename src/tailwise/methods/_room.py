"""Whether a model may be held in memory in the form that answers a few rows fastest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tailwise.utils.memory import usable_bytes

if TYPE_CHECKING:
    from tailwise.methods.contract import Method

#: A model that would take more of the memory than this stays on disk.
MEMORY_SHARE = 0.25
#: More rows than this make a pass over the parts worth its while, and need no such form.
FEW_ROWS = 512


def room() -> float:
    """The bytes that a model may take."""
    return MEMORY_SHARE * usable_bytes()


def has_room(entries: int) -> bool:
    """Whether a sparse matrix of this many entries may be built, which takes twice its size."""
    return 16 * entries <= room() and entries <= np.iinfo(np.int32).max


def fits_in_memory(method: Method) -> bool:
    """Whether there is room for those of its parts that are on disk."""
    return sum(getattr(parts, "n_bytes", 0) for parts in method.parts_.values()) <= room()
