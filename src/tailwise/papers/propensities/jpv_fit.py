"""Whether JPV's curve agrees with the ratings of random items."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tailwise.base.stages import Size
from tailwise.data.ratings import Ratings
from tailwise.experiments.contract import Experiment, Setup, Task
from tailwise.papers.propensities.effects import part
from tailwise.papers.propensities.lookup import SECTION, SOURCE, measured
from tailwise.propensity.misfit import Likes, any_jpv, any_power_law, usual_jpv
from tailwise.report.chapter import Chapter
from tailwise.report.claim import Claim
from tailwise.report.figure import Figure, grid_size, legend_below, panels
from tailwise.report.findings import decided, from_parts
from tailwise.report.lines import Line, quantities
from tailwise.report.results import Results
from tailwise.report.table import Cell, Table
from tailwise.report.targets import figure, of, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

#: A curve fits badly if it is off by more than this factor. The slack is for random ratings that
#: were not given in quite the way of the others.
BADLY = 1.25

#: Each family's title and curves, and whether these may be multiplied by any number.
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
        _, family, any_level = _FAMILIES[name]
        *misfit, predicted = likes.misfit(family, any_level)
        yield from quantities(dict(zip(_MISFIT, misfit, strict=True)), name)
        for share in predicted:
            yield from quantities({"liked": share}, name)


def show(results: Results) -> Iterator[Table | Figure]:
    found = measured(results, EXPERIMENT.name)
    titles = [results.dataset_title(dataset) for dataset in found.datasets]
    yield Table(
        "jpv-fit",
        "How far the curves are from the random ratings",
        "The items are cut into four groups by their count of self-selected likes, and a curve "
        "predicts the share of each group's random ratings that are likes. Shown is the factor by "
        "which a family's best curve misses its worst group; 1 is a perfect fit. A data set's 95% "
        "intervals hold all at once.",
        ["Curves", *titles],
        [
            [title, *(Cell(*_misfit(results, dataset, name)) for dataset in found.datasets)]
            for name, (title, _, _) in _FAMILIES.items()
            if found.datasets
        ],
        [
            "A family is rejected if its interval starts above 1. Multiplying all propensities by "
            "one number changes unnormalised PSP@k, but not normalised PSP@k."
        ],
    )

    def draw(canvas: Canvas) -> None:
        grid = panels(canvas, titles)
        for axes, dataset in zip(grid, found.datasets, strict=True):
            counts = found.values(dataset, "", "mean-count")
            places = range(len(counts))
            for name in (*JUDGED, "power-law"):
                shares = 100 * found.values(dataset, name, "liked")
                axes.plot(places, shares, label=_FAMILIES[name][0])
            share, low, high = (100 * found.values(dataset, "", each) for each in _LIKED)
            errors = [share - low, high - share]
            axes.errorbar(places, share, errors, fmt="o", color="black", label="Random ratings")
            axes.set_xticks(places, [f"{count:,.1f}" for count in counts])
            axes.set(xlabel="The group's mean count of self-selected likes", ylim=(0, None))
        grid[0].set_ylabel("Liked, % of random ratings")
        legend_below(canvas, 5 if len(grid) > 1 else 3)

    if found.datasets:
        caption = (
            "How often the items of each group are liked when drawn at random, with 95% intervals, "
            "and how often they would be under the best curve of each family."
        )
        title = "What the curves predict of the random ratings"
        yield Figure("jpv-likes", title, caption, draw, grid_size(len(titles), 2.5))


def jpv_fits_badly(results: Results) -> Claim:
    found, parts = measured(results, EXPERIMENT.name), []
    for dataset in found.datasets:
        users = "".join(f"on {x:,.0f} users, " for x in found.values(dataset, "", "users"))
        usual, fitted, scaled = (
            "{:.2f} ({:.2f} to {:.2f})".format(*_misfit(results, dataset, name)) for name in JUDGED
        )
        _, low, high = _misfit(results, dataset, "jpv-fitted")
        sentence = (
            f"{users}JPV is off by a factor of {usual} with the usual constants and {fitted} with "
            f"the best; by {scaled} if the usual curve may be multiplied by any number, which "
            "leaves normalised PSP@k as it is"
        )
        parts.append(part(results, dataset, decided(low > BADLY, high < BADLY), sentence))
    return from_parts(
        parts,
        "jpv-fits-badly",
        SOURCE,
        "The JPV model describes measured propensities badly.",
        f"Holds if, on every real set of ratings, JPV is shown to be off by more than a factor of "
        f"{BADLY} in some group of items, whatever its constants. Does not hold if, on one, some "
        "constants are shown to be closer than that in every group.",
        ["jpv-fit", "jpv-likes"],
        "a real set of ratings",
    )


def _misfit(results: Results, dataset: str, family: str) -> tuple[float, float, float]:
    found = measured(results, EXPERIMENT.name)
    factor, low, high = (float(found.values(dataset, family, each)[0]) for each in _MISFIT)
    return factor, low, high


TARGETS = [table("jpv-fit", of("jpv-fit")), figure("jpv-likes", of("jpv-fit"))]

EXPERIMENT = Experiment("jpv-fit", tasks=tasks, kind="ratings", always=True)
CHAPTER = Chapter(SECTION, show, place=61, targets=TARGETS)
