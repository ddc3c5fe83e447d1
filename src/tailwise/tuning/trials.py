"""Trials of a built-in method, which share all the work that their settings allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from tailwise.data.dataset import Schema
from tailwise.methods import training
from tailwise.methods._text import UNSEEN
from tailwise.methods.contract import Method
from tailwise.methods.scoring import rank, ranking_cost
from tailwise.methods.stages import Cost, Part, Size
from tailwise.selection import VALIDATION_DEPTH, VALIDATION_SHARE, validation_score
from tailwise.tuning.space import Point, Space
from tailwise.tuning.validation import Validation

#: The parts of each stage of a fit, by all that the stage depends on.
_Stages = dict[str, Sequence[Part]]


class Trials:
    """Judges a method's settings. The best fit and the last lend their stages to the next."""

    def __init__(self, method: Method, validation: Validation, schema: Schema) -> None:
        self._method, self._validation, self._schema = method, validation, schema
        self._rows = validation.without_other_labels() if method.labels_apart else validation.train
        self._best_score = -1.0
        self._best: _Stages = {}
        self._last: _Stages = {}

    def __call__(self, settings: Point) -> float:
        model, held_out = self._fit(settings), self._validation.held_out
        ranked = rank(model, held_out, {"judged": self._validation.labels}, VALIDATION_DEPTH)
        score = validation_score(held_out.Y, ranked["judged"])
        if score > self._best_score:
            self._best_score, self._best = score, self._last
        return score

    def _fit(self, settings: Point) -> Method:
        model = replace(self._method, **settings)
        training.begin(model, self._rows, self._schema)
        stages, known = dict(_stage_keys(model)), self._best | self._last
        self._last = {key: known[key] for key in stages.values() if key in known}
        del known  # So that a fit which is no longer needed leaves memory before this one starts.
        for stage, key in stages.items():
            if key not in self._last:
                training.fit_stage(model, self._rows, stage)
                self._last[key] = model.parts_[stage]
            model.parts_[stage] = self._last[key]
        return model


def can_go_further(method: Method, key: str, value: Any) -> bool:
    """Whether a setting allows values on both sides of this one."""
    rule = next(each.metadata["rule"] for each in fields(method) if each.name == key)
    return value not in (rule.at_least, rule.at_most)


def search_cost(method: Method, space: Space, budget: int, size: Size) -> Cost:
    """The time of trials that share nothing, and the memory of the largest beside the best."""
    size = replace(size, test_rows=round(size.rows * VALIDATION_SHARE))
    points, megabytes = 1, _trial_cost(method, size).megabytes
    for key, values in space.items():
        points *= len(values)
        others = (_trial_cost(replace(method, **{key: x}), size).megabytes for x in values)
        megabytes = max(megabytes, *others)
    seconds = _trial_cost(method, size).seconds * min(budget, points) * (1 - VALIDATION_SHARE)
    return Cost(seconds, megabytes)


def _trial_cost(method: Method, size: Size) -> Cost:
    costs = [stage.cost(size) for stage in training.plan_stages(method) if stage.name != UNSEEN]
    ranking = ranking_cost(method, size)
    running = max(each.megabytes + each.shared_megabytes for each in costs)
    kept = sum(each.kept_megabytes for each in costs)
    seconds = sum(each.seconds for each in costs) + ranking.seconds
    return Cost(seconds, running + 2 * kept + ranking.megabytes)


def _stage_keys(method: Method) -> Iterator[tuple[str, str]]:
    settings = method.get_params()
    fitted = {key: settings[key] for key in settings if key not in method.scoring_settings}
    key = str(method.features)
    for stage in method.stages():
        key += repr((stage.name, fitted if stage.depends_on is None else stage.depends_on))
        if stage.name != UNSEEN:  # No trial scores those labels.
            yield stage.name, key
