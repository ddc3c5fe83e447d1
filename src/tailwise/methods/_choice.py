"""The stage that chooses among listed settings on a validation part of the training rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tailwise.data.dataset import Rows
from tailwise.methods._stages import Cost, Part, Size, Stage, Task
from tailwise.selection import VALIDATION_DEPTH, combinations, validation_score, validation_split

if TYPE_CHECKING:
    from tailwise.methods._base import Method

CHOICE = "choice"


def choice_stage(method: Method) -> Stage:
    """One task per candidate fit. Its seed is fixed, so all seeds of a method share the choice."""
    grid = method._grid
    at_scoring = combinations({key: grid[key] for key in grid if key in method._scoring_settings})
    fits = combinations({key: grid[key] for key in grid if key not in method._scoring_settings})

    def try_fit(train: Rows, validation: Rows, settings: dict[str, Any]) -> Part:
        quiet: dict[str, Any] = {"random_state": 0, "verbose": False, "n_jobs": 1}
        candidate = replace(method, **settings, **at_scoring[0], **quiet).fit(train.X, train.Y)
        trials = []
        for later in at_scoring:
            ranking = candidate.set_params(**later).top_k(
                validation.X, VALIDATION_DEPTH, method.choose_on
            )
            score = validation_score(validation.Y, ranking)
            trials.append({"settings": settings | later, "score": score})
        return {"trials": trials}

    def tasks(unweighted: Rows) -> list[Task]:
        train, validation = validation_split(unweighted)
        return [partial(try_fit, train, validation, settings) for settings in fits]

    def cost(size: Size) -> Cost:
        candidates = [replace(method, **settings, **at_scoring[0]) for settings in fits]
        costs = [stage.cost(size) for each in candidates for stage in each._stages()]
        ranking = method._settled()._ranking_cost(replace(size, test_rows=size.rows // 5))
        seconds = sum(each.seconds for each in costs) + ranking.seconds * len(fits) * len(
            at_scoring
        )
        fitting = max(
            each.megabytes + each.kept_megabytes + each.shared_megabytes for each in costs
        )
        return Cost(seconds, fitting + ranking.megabytes, len(fits), serial=True)

    settings = method._result_settings()
    return Stage(CHOICE, tasks, cost, {k: settings[k] for k in settings if k != "random_state"})


def best_settings(parts: Sequence[Part]) -> dict[str, Any]:
    """The best trial's settings; of equal trials, the one listed first."""
    trials = [trial for part in parts for trial in part["trials"]]
    return dict(max(trials, key=lambda trial: trial["score"])["settings"])
