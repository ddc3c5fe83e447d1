"""Test whether JPV's curve agrees with the ratings of random items.

propensities.csv gets the number of `users`, each family's `misfit`, and a line `liked` for each
group of items.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tailwise.base.stages import Size
from tailwise.data.ratings import Ratings
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.experiments.panels import panel_figure
from tailwise.papers.propensities.lookup import SECTION, measured
from tailwise.propensity.misfit import Likes, any_jpv, any_power_law, usual_jpv
from tailwise.report.chapter import Chapter
from tailwise.report.figure import Figure
from tailwise.report.lines import Line, quantities
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import figure, of, table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A curve fits badly if it is off by more than this factor. The slack allows for random ratings
#: that were given in another mood, or by other users, than the self-selected ones.
BADLY = 1.25

#: Each family's title and curves, and whether these may be rescaled.
_FAMILIES = {
    "jpv": ("JPV", usual_jpv, False),
    "jpv-fitted": ("JPV, any A and B", any_jpv, False),
    "jpv-scaled": ("JPV, times any number", usual_jpv, True),
    "jpv-fitted-scaled": ("JPV, any A and B, times any number", any_jpv, True),
    "power-law": ("Any power law", any_power_law, False),
}
#: The families that the claim speaks of.
JUDGED = "jpv", "jpv-fitted", "jpv-scaled"
_MISFIT = "misfit", "misfit-low", "misfit-high"
_LIKED = "liked", "liked-low", "liked-high"


def tasks(setup: Setup, size: Size) -> Iterator[Task]:
    yield Task(measure)


def measure(ratings: Ratings, families: Iterable[str] = _FAMILIES) -> Iterator[Line]:
    likes = Likes(ratings)
    yield from quantities({"users": len(ratings.controlled_users)})
    for group in zip(likes.mean_counts, likes.share, likes.low, likes.high, strict=True):
        yield from quantities(dict(zip(("mean-count", *_LIKED), group, strict=True)))
    for name in families:
        _, family, any_scale = _FAMILIES[name]
        *factors, predicted = likes.misfit(family, any_scale)
        yield from quantities(dict(zip(_MISFIT, factors, strict=True)), name)
        for share in predicted:
            yield from quantities({"liked": share}, name)


def show(results: Results) -> Iterator[Table | Figure]:
    datasets = measured(results, EXPERIMENT.name).datasets
    if not datasets:
        return
    yield Table(
        "jpv-fit",
        "How far the curves are from the random ratings",
        "The items are split into four groups by their number of self-selected likes. A propensity "
        "curve predicts which share of each group's random ratings are likes. Each value is the "
        "factor by which the best curve of a family misses its worst group, so 1 is a perfect fit. "
        "The 95% intervals of a data set are simultaneous.",
        ["Curves", *map(results.dataset_title, datasets)],
        [
            [title, *(Cell(*misfit(results, dataset, name)) for dataset in datasets)]
            for name, (title, _, _) in _FAMILIES.items()
        ],
        [
            "A family is rejected if its interval starts above 1. Multiplying all propensities by "
            "one number changes unnormalised PSP@k, but not normalised PSP@k."
        ],
    )
    title = "What the curves predict of the random ratings"
    caption = (
        "The dots show how often the items of each group are liked when they are drawn at random, "
        "with 95% intervals. The lines show what the best curve of each family predicts."
    )
    yield from panel_figure(results, datasets, _draw, "jpv-likes", title, caption)


def _draw(results: Results, dataset: str, axes: Axes) -> None:
    found = measured(results, EXPERIMENT.name)
    counts = found.values(dataset, "", "mean-count")
    places = range(len(counts))
    for name in (*JUDGED, "power-law"):
        axes.plot(places, 100 * found.values(dataset, name, "liked"), label=_FAMILIES[name][0])
    share, low, high = (100 * found.values(dataset, "", each) for each in _LIKED)
    errors = [share - low, high - share]
    axes.errorbar(places, share, errors, fmt="o", color="black", label="Random ratings")
    axes.set_xticks(places, [f"{count:,.1f}" for count in counts])
    axes.set(xlabel="The group's mean count of self-selected likes", ylim=(0, None))
    axes.set_ylabel("Liked, % of random ratings")


def misfit(results: Results, dataset: str, family: str) -> tuple[float, float, float]:
    """Return the factor by which a family misses the random ratings, and its interval's ends."""
    found = measured(results, EXPERIMENT.name)
    factor, low, high = (float(found.values(dataset, family, each)[0]) for each in _MISFIT)
    return factor, low, high


TARGETS = [table("jpv-fit", of("jpv-fit")), figure("jpv-likes", of("jpv-fit"))]

EXPERIMENT = Experiment("jpv-fit", tasks=tasks, kind="ratings", always=True)
CHAPTER = Chapter(SECTION, show, place=61, targets=TARGETS)
