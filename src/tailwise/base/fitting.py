"""Fit all stages of a method, either in memory or one shard at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from tailwise.base.method import Method
from tailwise.base.narrowing import narrowed
from tailwise.base.shards import StoredParts, open_shards, places_of_parts, write_shard
from tailwise.base.stages import CHOICE, UNSEEN, Cost, Part, Size, Stage, Task
from tailwise.base.training import begin, result_settings, run_stage, stage_keys
from tailwise.data.dataset import Rows, Schema
from tailwise.model_selection.search import Reusable, Searchable, search
from tailwise.model_selection.strategies import Point, combinations, grid_search
from tailwise.model_selection.validation import VALIDATION_SHARE, Validation
from tailwise.utils.files import PathLike
from tailwise.utils.store import Store


def all_stages(method: Method) -> list[Stage]:
    """Return the method's stages, preceded by a grid search if any setting lists several values."""
    choice = [_choice_stage(method)] if method.listed_settings() else []
    return choice + method.with_best_params().stages()


def fit(method: Method, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
    """Fit every stage in memory, and return the parts of each by its key from `stage_keys`.

    A trial of a search passes an earlier trial's result as `reusable`, and stages with the same key
    are not fitted again. A trial also skips the stage for labels without a training row.
    """
    begin(method, rows, schema)
    keys = {stage.name: repr(key) for stage, key in stage_keys(method, all_stages(method))}
    finished: Reusable = {}
    if reusable is not None:
        keys.pop(UNSEEN, None)
        finished = {key: reusable[key] for key in keys.values() if key in reusable}
        reusable.clear()
    for name, key in keys.items():
        if key not in finished:
            finished[key] = [part for _, part in run_stage(method, _stage(method, name), rows)[1]]
        method.parts_[name] = finished[key]
    return finished


def fit_shard(
    method: Method,
    rows: Rows,
    schema: Schema,
    stage: str,
    shard: int,
    shards: int,
    earlier: Sequence[PathLike],
    out: PathLike,
) -> None:
    """Write shard number `shard` of a stage to `out`, given all shards of the earlier stages."""
    begin(method, rows, schema)
    method.n_shards_ = shards
    if earlier:
        attach_parts(method, open_shards(earlier), whole=False)
    count, parts = run_stage(method, _stage(method, stage), rows, shard, shards)
    write_shard(out, method, stage, count, parts)


def attach_parts(method: Method, stores: Sequence[Store], *, whole: bool) -> None:
    """Validate each stored stage in order, and give its parts to the method.

    The stores must hold all of the method's stages if `whole` is set, and otherwise its first ones.
    """
    stored, names = places_of_parts(stores), [stage.name for stage in all_stages(method)]
    with stores[-1].reporting_damage():
        if list(stored) != names[: None if whole else len(stored)]:
            raise ValueError("its stages are not the method's")
    for name, places in stored.items():
        parts = StoredParts(places)
        with (places[-1][0] if places else stores[-1]).reporting_damage():
            if check := _stage(method, name).check:
                check(parts)
        method.parts_[name] = list(parts) if name == CHOICE else parts


def trial_cost(method: Method, size: Size) -> Cost:
    """Estimate one trial of a search, including the memory that holds the best fit so far."""
    size = narrowed(replace(size, test_rows=round(size.rows * VALIDATION_SHARE)))
    costs = [stage.cost(size) for stage in method.stages() if stage.name != UNSEEN]
    ranking = method.ranking_cost(size)
    running = max(each.megabytes + each.shared_megabytes for each in costs)
    kept = sum(each.kept_megabytes for each in costs)
    seconds = (sum(each.seconds for each in costs) + ranking.seconds) * (1 - VALIDATION_SHARE)
    return Cost(seconds, running + 2 * kept + ranking.megabytes)


def _stage(method: Method, name: str) -> Stage:
    """Return the named stage, built with the settings that have been chosen so far."""
    return next(stage for stage in all_stages(method) if stage.name == name)


def _choice_stage(method: Method) -> Stage:
    """Return the stage that runs a grid search over the listed settings, with one task per fit.

    Its seed is fixed, so that all seeds of a method share one choice.
    """
    grid, first = method.listed_settings(), method.with_best_params()
    at_scoring = {key: grid[key] for key in grid if key in method.scoring_settings}
    fits = combinations({key: grid[key] for key in grid if key not in at_scoring})

    def try_fit(validation: Validation, settings: Point) -> Part:
        fixed = {"random_state": 0, "verbose": False, "n_jobs": 1}
        candidate = first.with_params(**fixed, tail_fraction=validation.tail_fraction)
        space = {key: [value] for key, value in settings.items()}
        trials = search(cast(Searchable, candidate), validation, grid_search(space | at_scoring))
        return {"trials": [trial._asdict() for trial in trials]}

    def tasks(unweighted: Rows) -> list[Task]:
        fraction = method.label_split.fraction
        validation = Validation.of(unweighted, method.schema_, method.choose_on, fraction)
        return [partial(try_fit, validation, settings) for settings in fits]

    def cost(size: Size) -> Cost:
        costs = [trial_cost(first.with_params(**settings), size) for settings in fits]
        ranking = first.ranking_cost(replace(size, test_rows=round(size.rows * VALIDATION_SHARE)))
        rankings = len(combinations(grid)) - len(fits)
        seconds = sum(each.seconds for each in costs) + rankings * ranking.seconds
        return Cost(seconds, max(each.megabytes for each in costs), len(fits), serial=True)

    settings = {key: x for key, x in result_settings(method).items() if key != "random_state"}
    return Stage(CHOICE, tasks, cost, settings, partial(_check_choice, method))


def _check_choice(method: Method, parts: Iterable[Part]) -> None:
    trials = [trial for part in parts for trial in part["trials"]]
    if not trials or not all(0 <= trial["score"] <= 1 for trial in trials):
        raise ValueError("its validation scores are missing or out of range")
    for trial in trials:
        tried = {key: [trial["settings"][key]] for key in method.listed_settings()}
        method.with_params(**tried).check_settings()
