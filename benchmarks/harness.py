"""What all benchmarks share: data sets, fair timing and the report."""

from __future__ import annotations

import os
import platform
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding

from tailwise import TailwiseError, __version__
from tailwise.data import catalogue, synthetic
from tailwise.data.dataset import Dataset
from tailwise.pipeline.circumstances import machine
from tailwise.utils import clock as own_clock

CACHE = Path(__file__).parent / ".cache"
#: As word counts, and as raw text with the labels' names.
_WORDNETS = ("wordnet", "wordnet-text")


class Unavailable(Exception):
    """A data set or a peer that a benchmark needs cannot be had."""


def dataset(name: str) -> Dataset:
    """A data set of the catalogue, one of `_WORDNETS` or a synthetic shape, memory-mapped."""
    return Dataset.load(dataset_path(name))


def dataset_path(name: str) -> Path:
    """The prepared file of a data set, which is made on first use."""
    path = CACHE / f"{name}.tw"
    if not path.exists():
        try:
            _read(name).save(path)
        except TailwiseError as error:
            raise Unavailable(error) from None
    return path


def _read(name: str) -> Dataset:
    mirror = os.environ.get("TAILWISE_DATA")
    if name in synthetic.SHAPES:
        return synthetic.make_shaped(name)
    if name in _WORDNETS:
        from benchmarks import wordnet
        from tailwise.data.read import read_dataset

        folder = Path(mirror or CACHE, "wordnet").expanduser()
        if not (folder / "train.txt.gz").exists():
            wordnet.derive(wordnet.DEBIAN_NOUNS, folder := CACHE / "wordnet")
        if name == "wordnet-text":
            data = read_dataset(folder / "train.csv.gz", folder / "test.csv.gz", min_word_rows=2)
            names = [key.rpartition(".")[0].replace("_", " ") for key in data.schema.label_names]
            return replace(data, schema=replace(data.schema, label_texts=names))
        return read_dataset(folder / "train.txt.gz", folder / "test.txt.gz")
    return catalogue.load(name, "default", catalogue.fetch(name, "default", mirror, CACHE / name))


def title(name: str) -> str:
    if name in synthetic.SHAPES:
        return f"{name.capitalize().replace('670k', '670K')} (synthetic)"
    return "WordNet" if name in _WORDNETS else catalogue.CATALOGUE[name].title


def even_sample(items: np.ndarray, size: int) -> np.ndarray:
    """The middle item of each of `size` equal stretches."""
    size = min(size, len(items))
    return items[((np.arange(size) + 0.5) * len(items) / size).astype(int)]


class Timing(NamedTuple):
    seconds: float
    result: Any


def cpu_seconds(
    work: Callable[[], Any], clock: Callable[[], float] = own_clock.cpu_seconds
) -> Timing:
    start = clock()
    result = work()
    return Timing(clock() - start, result)


def race(
    contestants: Mapping[str, Callable[[], Any]],
    repeats: int = 3,
    clock: Callable[[], float] = own_clock.cpu_seconds,
) -> dict[str, Timing]:
    """Each contestant's median CPU time and last result. They take turns, to share any noise.

    A contestant that must time itself, to leave out its set-up, returns a `Timing`.
    """
    runs: dict[str, list[float]] = {name: [] for name in contestants}
    results = {}
    for _ in range(repeats):
        for name, work in contestants.items():
            timing = cpu_seconds(work, clock)
            seconds, results[name] = timing.result if isinstance(timing.result, Timing) else timing
            runs[name].append(seconds)
    return {name: Timing(statistics.median(runs[name]), results[name]) for name in contestants}


@dataclass(frozen=True)
class Table:
    caption: str
    #: A dict per row, from column heading to cell. Numbers are shown to three significant digits.
    rows: Sequence[Mapping[str, Any]]

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        cells = [[_cell(row.get(column, "")) for column in columns] for row in self.rows]
        lines = [f"| {' | '.join(line)} |" for line in (columns, ["---"] * len(columns), *cells)]
        return "\n".join([self.caption, "", *lines]).lstrip()


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".")
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value).replace("|", r"\|")


@dataclass(frozen=True)
class Report:
    title: str
    #: How the figures were measured.
    method: str
    tables: Sequence[Table]

    def markdown(self, command: str) -> str:
        origin = f"Written by `{command}` on {date.today()}. {hardware()}"
        tables = [table.markdown() for table in self.tables]
        return "\n\n".join([f"# {self.title}", origin, self.method.strip(), *tables]) + "\n"


def hardware() -> str:
    features = binding.get_host_cpu_features()
    vectors = next((name for name in ("avx512f", "avx2", "neon") if features.get(name)), "plain")
    return (
        f"{machine()}, {vectors} kernels, load {os.getloadavg()[0]:.1f}; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, tailwise {__version__}."
    )
