"""Rankings: what every method produces and all that evaluation sees.

Only making a ranking from scores, in `top` and `lists`, imports Numba.
"""

from tailwise.ranking.ranking import (
    NO_LABEL,
    Block,
    Ranking,
    distinct,
    load_rankings,
    save_rankings,
)

__all__ = ["NO_LABEL", "Block", "Ranking", "distinct", "load_rankings", "save_rankings"]
