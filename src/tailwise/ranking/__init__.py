"""Rankings: what every method produces and all that evaluation sees."""

from tailwise.ranking.lists import rank_lists
from tailwise.ranking.ranking import NO_LABEL, Ranking, load_rankings, save_rankings
from tailwise.ranking.top import Block, TopK, rank_scores

__all__ = [
    "NO_LABEL",
    "Block",
    "Ranking",
    "TopK",
    "load_rankings",
    "rank_lists",
    "rank_scores",
    "save_rankings",
]
