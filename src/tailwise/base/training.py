"""Run one stage of a method's training: all of its tasks, or those of one shard."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from tqdm import tqdm

from tailwise.base.columns import Columns
from tailwise.base.method import RUNTIME_SETTINGS, Method
from tailwise.base.narrowing import narrowed
from tailwise.base.stages import CHOICE, Part, Size, Stage, Task
from tailwise.data.dataset import Rows, Schema, default_weighting
from tailwise.data.split import split_labels
from tailwise.errors import TailwiseError, overflowed
from tailwise.text.labels import LabelTexts
from tailwise.text.rows import source_of
from tailwise.utils.blocks import one_blas_thread, thread_map
from tailwise.utils.memory import require_memory


def result_settings(method: Method) -> dict[str, Any]:
    """Return the settings that can change the fitted model."""
    ignored, listed = set(RUNTIME_SETTINGS), method.listed_settings()
    if not method.seeded:
        ignored.add("random_state")
    if not listed:
        ignored.add("choose_on")
    if not (method.uses_tail or (listed and method.choose_on == "tail")):
        ignored |= {"tail_fraction", "tail_at_most"}
    return {key: value for key, value in method.get_params().items() if key not in ignored}


def stage_keys(method: Method, stages: Iterable[Stage]) -> Iterator[tuple[Stage, list[Any]]]:
    """Yield each stage with a key of everything that its parts depend on, apart from the rows.

    Fits whose keys are equal share the stage, both in a search and in the workflow.
    """
    settings = result_settings(method)
    fitted = {key: settings[key] for key in settings if key not in method.scoring_settings}
    key: list[Any] = [method.name, method.features]
    for stage in stages:
        key = [*key, stage.name, fitted if stage.depends_on is None else stage.depends_on]
        yield stage, key


def begin(method: Method, rows: Rows, schema: Schema) -> None:
    """Validate the settings and the rows, and start a model that has no parts yet."""
    method.check_settings()
    weighting = method.features or default_weighting(text=schema.text or rows.texts is not None)
    columns = Columns.of(rows, weighting, schema)
    method.begin(replace(columns, row_text=_row_text(method.with_best_params(), rows, schema)))
    if method.tail_at_most:  # Refuse an impossible tail before the fit, not after it.
        split_labels(method.counts, method.tail_fraction, method.tail_at_most)


def run_stage(
    method: Method, stage: Stage, rows: Rows, shard: int = 0, shards: int = 1
) -> tuple[int, Iterator[tuple[int, Part]]]:
    """Return the stage's number of tasks, and an iterator that runs this shard's tasks.

    The iterator yields each task's index and part. `begin` and the earlier stages must have run.
    """
    size = Size(len(rows), method.width, len(method.counts), rows.X.nnz, rows.Y.nnz, 0)
    cost, cure = stage.cost(narrowed(size)), "Lower the settings that make the model large."
    # An estimate may be several times too high, so refuse only if even a quarter does not fit.
    require_memory((cost.megabytes + cost.shared_megabytes) * 1e6 / 4, method.title, cure)
    with one_blas_thread():
        tasks = stage.tasks(rows if stage.name == CHOICE else method.columns_.for_training(rows))

    def run(mine: range) -> Iterator[tuple[int, Part]]:
        with one_blas_thread():
            threads = min(method.threads, len(mine))
            # Tasks differ in length, so let the other threads run ahead of a long one.
            parts = thread_map(lambda at: _finite_part(method, tasks[at]), mine, threads, ahead=5)
            done, label = zip(mine, parts, strict=True), f"{method.name} {stage.name}"
            yield from tqdm(done, label, len(mine), mininterval=1, disable=not method.verbose)

    return len(tasks), run(range(shard, len(tasks), shards))


def _row_text(method: Method, rows: Rows, schema: Schema) -> str | None:
    """Return where the rows' words come from, or None if the method reads no text."""
    if not method.wants_label_text():
        return None
    if not LabelTexts.of(schema).given.any():
        if method.needs_label_text or method.encoder_name():
            who = method.title if method.needs_label_text else "An encoder"
            raise TailwiseError(f"{who} needs the labels' names. Give them with `label_text`.")
        return None
    if not LabelTexts.of(schema).cover(rows.Y.shape[1]):
        raise TailwiseError(f"The label text is not that of these {rows.Y.shape[1]:,} labels.")
    if method.encoder_name() and rows.texts is None:
        raise TailwiseError("An encoder needs the rows' raw text, but they have only features.")
    return source_of(rows)


def _finite_part(method: Method, task: Task) -> Part:
    """Run a task and return its part. Raise an error if its arithmetic overflowed."""
    try:
        with np.errstate(all="ignore"):
            part = task()
        arrays = (value.data if sparse.issparse(value) else value for value in part.values())
        if all(np.isfinite(each).all() for each in arrays if isinstance(each, np.ndarray)):
            return part
    except np.linalg.LinAlgError:
        pass
    raise overflowed(method.title)
