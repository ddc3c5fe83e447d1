"""The job that runs one task of an experiment."""

from __future__ import annotations

from collections.abc import Sequence
from pkgutil import resolve_name

from tailwise.data.dataset import Dataset
from tailwise.data.ratings import Ratings
from tailwise.pipeline import Config
from tailwise.pipeline.records import write_lines
from tailwise.ranking import load_rankings


def run_experiment(
    data: str,
    rankings: Sequence[str],
    methods: Sequence[str] | None,
    kind: str,
    measure: str,
    settings: Config,
    shared: Config,
    lines: str,
) -> None:
    """The `rankings` are those of the `methods`, if the task takes any."""
    if methods is not None:
        loaded = (load_rankings(path)[0]["all"] for path in rankings)
        settings = settings | {"rankings": dict(zip(methods, loaded, strict=True))}
    content = Ratings.load(data) if kind == "ratings" else Dataset.load(data)
    write_lines(lines, resolve_name(measure)(content, **settings), **shared)
