"""Run a method's stages: all of them in memory, or one shard of one stage into a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from tqdm import tqdm

from tailwise.data.dataset import Rows, Schema
from tailwise.data.split import split_labels
from tailwise.data.weighting import default_weighting
from tailwise.errors import TailwiseError, overflowed
from tailwise.methods._columns import Columns, narrowed
from tailwise.methods.contract import Method
from tailwise.methods.model_file import read_shards, write_shard
from tailwise.methods.scoring import rank, ranking_cost
from tailwise.methods.stages import CHOICE, Cost, Part, Size, Stage, Task
from tailwise.selection import VALIDATION_DEPTH, combinations, validation_score, validation_split
from tailwise.text.labels import LabelTexts, has_text_of
from tailwise.text.rows import source_of
from tailwise.utils.blocks import one_blas_thread, thread_map
from tailwise.utils.files import PathLike
from tailwise.utils.memory import require_memory


def plan_stages(method: Method) -> list[Stage]:
    """All stages: the method's own, after the choice among listed settings if there is one."""
    choice = [_choice_stage(method)] if method.listed_settings() else []
    stages = choice + method.settled().stages()
    return [replace(stage, cost=partial(_narrowed_cost, stage)) for stage in stages]


def result_settings(method: Method) -> dict[str, Any]:
    """The settings that can change the fitted model."""
    ignored, listed = {"n_jobs", "verbose"}, method.listed_settings()
    if not method.seeded:
        ignored.add("random_state")
    if not listed:
        ignored.add("choose_on")
    if not (method.uses_tail or (listed and method.choose_on == "tail")):
        ignored |= {"tail_fraction", "tail_at_most"}
    return {key: value for key, value in method.get_params().items() if key not in ignored}


def fit(method: Method, rows: Rows, schema: Schema) -> None:
    """Fit every stage, and keep the parts in memory."""
    begin(method, rows, schema)
    for stage in plan_stages(method):
        fit_stage(method, rows, stage.name)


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
    if earlier:
        read_shards(method, earlier)
    tasks = _tasks(method, rows, stage)
    parts = _run(method, stage, tasks, range(shard, len(tasks), shards))
    write_shard(out, method, stage, len(tasks), parts)


def begin(method: Method, rows: Rows, schema: Schema) -> None:
    """Check the settings and the rows, and start a model without parts."""
    method.check_settings()
    weighting = method.features or default_weighting(text=schema.text or rows.texts is not None)
    columns = Columns.of(rows, weighting, schema)
    method.begin(replace(columns, row_text=_row_text(method.settled(), rows, schema)))
    if method.tail_at_most:  # Refuse a tail that cannot be had now, and not after the fit.
        split_labels(method.counts, method.tail_fraction, method.tail_at_most)


def fit_stage(method: Method, rows: Rows, stage: str) -> None:
    """After `begin` and the earlier stages, add one stage's parts to the model."""
    tasks = _tasks(method, rows, stage)
    method.parts_[stage] = [part for _, part in _run(method, stage, tasks, range(len(tasks)))]


def _row_text(method: Method, rows: Rows, schema: Schema) -> str | None:
    """Where the rows' words come from, if the method reads them."""
    if not method.wants_label_text():
        return None
    if not LabelTexts.of(schema).given.any():
        if method.needs_label_text or method.encoder_name():
            who = method.title if method.needs_label_text else "An encoder"
            raise TailwiseError(f"{who} needs the labels' names. Give them with `label_text`.")
        return None
    if not has_text_of(schema, rows.Y.shape[1]):
        raise TailwiseError(f"The label text is not that of these {rows.Y.shape[1]:,} labels.")
    if method.encoder_name() and rows.texts is None:
        raise TailwiseError("An encoder needs the rows' raw text, but they have only features.")
    return source_of(rows)


def _narrowed_cost(stage: Stage, size: Size) -> Cost:
    return stage.cost(narrowed(size))


def _tasks(method: Method, rows: Rows, name: str) -> Sequence[Task]:
    stage = next(stage for stage in plan_stages(method) if stage.name == name)
    size = Size(len(rows), method.width, len(method.counts), rows.X.nnz, rows.Y.nnz, 0)
    cost, cure = stage.cost(size), "Lower the settings that make the model large."
    # An estimate may be several times too high, so only a small share of it is taken as sure.
    require_memory((cost.megabytes + cost.shared_megabytes) * 1e6 / 4, method.title, cure)
    with one_blas_thread():
        return stage.tasks(rows if name == CHOICE else method.columns_.for_training(rows))


def _finite_part(method: Method, task: Task) -> Part:
    """A task's part, unless its arithmetic overflowed."""
    try:
        with np.errstate(all="ignore"):
            part = task()
        arrays = (value.data if sparse.issparse(value) else value for value in part.values())
        if all(np.isfinite(each).all() for each in arrays if isinstance(each, np.ndarray)):
            return part
    except np.linalg.LinAlgError:
        pass
    raise overflowed(method.title)


def _run(
    method: Method, stage: str, tasks: Sequence[Task], mine: range
) -> Iterator[tuple[int, Part]]:
    """The index and the part of each of `mine`, as they finish."""
    with one_blas_thread():
        threads = min(method.threads, len(mine))
        # Tasks differ in length, so let the other threads run ahead of a long one.
        parts = thread_map(lambda at: _finite_part(method, tasks[at]), mine, threads, ahead=5)
        done = zip(mine, parts, strict=True)
        label = f"{method.name} {stage}"
        yield from tqdm(done, label, len(mine), mininterval=1, disable=not method.verbose)


def _choice_stage(method: Method) -> Stage:
    """One task per candidate fit. Its seed is fixed, so all seeds of a method share the choice."""
    grid, late = method.listed_settings(), method.scoring_settings
    at_scoring = combinations({key: grid[key] for key in grid if key in late})
    fits = combinations({key: grid[key] for key in grid if key not in late})

    def candidate(settings: dict[str, Any]) -> Method:
        quiet: dict[str, Any] = {"random_state": 0, "verbose": False, "n_jobs": 1}
        return replace(method, **settings, **at_scoring[0], **quiet)

    def try_fit(train: Rows, validation: Rows, settings: dict[str, Any]) -> Part:
        model, trials = candidate(settings | method.tail_for_part(train)), []
        fit(model, train, method.schema_)
        for later in at_scoring:
            judged = {"judged": method.choose_on}
            ranking = rank(model.set_params(**later), validation, judged, VALIDATION_DEPTH)
            score = validation_score(validation.Y, ranking["judged"])
            trials.append({"settings": settings | later, "score": score})
        return {"trials": trials}

    def tasks(unweighted: Rows) -> list[Task]:
        train, validation = validation_split(unweighted, method.schema_)
        return [partial(try_fit, train, validation, settings) for settings in fits]

    def cost(size: Size) -> Cost:
        costs = [stage.cost(size) for each in fits for stage in plan_stages(candidate(each))]
        ranking = ranking_cost(method, replace(size, test_rows=size.rows // 5))
        trials = len(fits) * len(at_scoring)
        seconds = sum(each.seconds for each in costs) + ranking.seconds * trials
        held = max(each.megabytes + each.kept_megabytes + each.shared_megabytes for each in costs)
        return Cost(seconds, held + ranking.megabytes, len(fits), serial=True)

    settings = result_settings(method)
    return Stage(CHOICE, tasks, cost, {k: settings[k] for k in settings if k != "random_state"})
