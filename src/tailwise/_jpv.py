"""The propensity model of Jain, Prabhu and Varma (JPV), and its usual constants A and B."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

USUAL_A, USUAL_B = 0.55, 1.5


def jpv(counts: Any, n_rows: float, a: float = USUAL_A, b: float = USUAL_B) -> np.ndarray:
    """The propensities of labels that `counts` of the `n_rows` training rows have."""
    import numpy as np  # The catalogue reads the constants, and must be quick to import.

    odds = (math.log(n_rows) - 1) * ((b + 1) / (np.asarray(counts, np.float64) + b)) ** a
    return np.asarray(1 / (1 + odds))
