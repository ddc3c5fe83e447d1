"""Answering one text, and many, beside PECOS, napkinXC and omikuji.

    python -m benchmarks.prediction [--data NAME ...] [--only CONTESTANT ...]

runs a part of it, and prints the report without storing it. With `--fit`, it only fits the models
that the cache lacks, which needs no quiet machine.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tailwise
from benchmarks.harness import (
    CACHE,
    Report,
    Table,
    Unavailable,
    dataset,
    dataset_path,
    even_sample,
    title,
)
from tailwise.base.registry import method_class
from tailwise.data.dataset import Dataset, Rows, Schema, as_labels
from tailwise.pipeline.digest import code_of, short_digest
from tailwise.text.labels import LabelTexts
from tailwise.utils.files import read_json, remove, write_json

DATA_SETS = ("gutenberg", "wordnet-text", "tib-sid")
ROWS, TURNS, BATCH_TURNS = 2000, 10, 3
#: PECOS's own requirements would bring PyTorch, which XR-Linear does not use.
_INSTALLS = (
    ("numpy<2", "scipy<1.14", "scikit-learn", "napkinxc==0.7.2", "omikuji==0.5.2"),
    ("numpy<2", "numba", "platformdirs", "regex"),
    ("--no-deps", "libpecos==1.2.8"),
)
_PEERS = CACHE / "prediction" / "peers"
_Ask = Callable[..., Any]
_LIGHT = {"neighbours": 48, "shortlist": 10, "networks": 1}

METHOD = f"""
Every model has a process of its own and one thread, and gives the five best labels. They take
{TURNS} turns at the same {ROWS:,} test rows, and all times are CPU times.

- *One text* runs from a string to named labels. The peers have no such call, so tailwise's code
  counts and weights the words for them and names their labels, and that is timed for all alike.
- *From features* is the median for one row without those steps. For tailwise it is `top_k`, which
  still checks and weights the row, and reads its text if the model has names. A peer's row is ready
  in the form that it takes.
- *Batch* is one call for all {ROWS:,} strings, and the median of {BATCH_TURNS} turns.
- *Load* and *Memory* leave out the imports and compiling, but not loading the compiled kernels.
  Memory is what the process has gained after the single rows.
- Precision is in percent, on all test rows. A text with no known word gets no label from tailwise,
  so it is a miss there, while the peers answer it. *Tail P@1* ranks the rarer half of the labels
  alone. A peer's search cannot be held to those.

All have tf-idf features. The peers are PECOS's XR-Linear 1.2.8, loaded with `is_predict_only=True`
and hashed weights; napkinXC's PLT 0.7.2; and omikuji 0.5.2, with densified weights and, like the
others, one tree. Other settings are the defaults. *PECOS* is called by `predict`, and *PECOS's
library* by `clib.xlinear_predict`, which skips the Python around it. The peers search their tree
with a beam, so they can miss a label that their model scores highest. BR cannot.

Pooled *with names* ranks the same labels as the others. *With names and unseen labels*, it also
ranks those that the data set names but no training row has. *Exact search* is `reach=None`, and
*light* is {", ".join(f"`{key}={value}`" for key, value in _LIGHT.items())}.

*A tenth of the labels* keeps every tenth in order of frequency. *A tenth of the rows* keeps every
tenth training row. That loses labels too, so it is compared with a fit on all rows and only *the
labels of that tenth*.
"""


class Entry(NamedTuple):
    title: str
    #: One of our methods; or None for the peer that the entry's key names.
    method: str | None = None
    names: bool = False
    #: One of `_CUTS`, or None for all of the training data.
    cut: str | None = None
    settings: Mapping[str, Any] = {}
    #: The key of an entry whose model this one extends by the unseen labels.
    extends: str | None = None


_CUTS = {
    "few-labels": "a tenth of the labels",
    "few-rows": "a tenth of the rows",
    "their-labels": "the labels of that tenth",
}
_SCALED = {"br": "BR", "pooled": "Pooled"}
ENTRIES = {
    "br": Entry("BR", "br"),
    "pooled": Entry("Pooled", "pooled"),
    "pooled-names": Entry("Pooled with names", "pooled", names=True),
    "pooled-unseen": Entry("Pooled with names and unseen labels", "pooled", extends="pooled-names"),
    "pooled-light": Entry("Pooled, light", "pooled", settings=_LIGHT),
    "pooled-exact": Entry("Pooled with exact search", "pooled", settings={"reach": None}),
    "pecos": Entry("PECOS"),
    "pecos-clib": Entry("PECOS's library"),
    "napkinxc": Entry("napkinXC"),
    "omikuji": Entry("omikuji"),
} | {
    f"{method}-{cut}": Entry(f"{name}, {_CUTS[cut]}", method, cut=cut)
    for method, name in _SCALED.items()
    for cut in _CUTS
}
#: The keys of the two entries whose times make each ratio.
RATIOS = {
    "Pooled with names over Pooled": ("pooled-names", "pooled"),
    "The same, with unseen labels": ("pooled-unseen", "pooled"),
    "BR, ten times the labels": ("br", "br-few-labels"),
    "BR, ten times the rows": ("br-their-labels", "br-few-rows"),
    "Pooled, ten times the labels": ("pooled", "pooled-few-labels"),
    "Pooled, ten times the rows": ("pooled-their-labels", "pooled-few-rows"),
}
_TEXT, _FEATURES = "One text, median (ms)", "From features (ms)"
_BATCH, _MEMORY = "Batch (ms a row)", "Memory (MiB)"
_CASES = {_TEXT: "One text", _FEATURES: "From features", _BATCH: "Batch", _MEMORY: "Memory"}
#: The figures of each entry, by its key.
_Figures = dict[str, dict[str, Any]]


def run(data_sets: Sequence[str] = DATA_SETS, keys: Sequence[str] = tuple(ENTRIES)) -> Report:
    folders = {name: {key: _fitted(name, key) for key in keys} for name in data_sets}
    _compile_kernels(data_sets[0], folders[data_sets[0]])
    figures = {name: _measure(name, folders[name]) for name in data_sets}
    tables = [Table(_caption(name), list(figures[name].values())) for name in data_sets]
    return Report(
        "Prediction", METHOD, [*_against_peers(figures, keys), *_ratios(figures, keys), *tables]
    )


def _caption(name: str) -> str:
    data = dataset(name)
    labels, words = np.count_nonzero(data.train.label_counts), data.test.X.nnz / len(data.test)
    sizes = f"{len(data.train):,} training rows, {labels:,} labels with a positive"
    return f"{title(name)}: {sizes}, {words:.0f} distinct known words a test row."


def _against_peers(figures: dict[str, _Figures], keys: Sequence[str]) -> list[Table]:
    peers = [key for key in keys if not ENTRIES[key].method]

    def cell(of: _Figures, key: str, case: str) -> str:
        best = min(peers, key=lambda peer: of[peer][case])
        return f"{of[key][case] / of[best][case]:.2f} ({ENTRIES[best].title})"

    rows = [
        {"Data set": title(name), "Method": ENTRIES[key].title}
        | {heading: cell(figures[name], key, case) for case, heading in _CASES.items()}
        for name in figures
        for key in keys
        if peers and key not in peers and not ENTRIES[key].cut
    ]
    caption = "Time over that of the fastest peer in each case, and memory over the smallest's."
    return [Table(caption, rows)] if rows else []


def _ratios(figures: dict[str, _Figures], keys: Sequence[str]) -> list[Table]:
    def cell(of: _Figures, over: str, under: str) -> str:
        return " / ".join(f"{of[over][x] / of[under][x]:.2f}" for x in (_TEXT, _FEATURES))

    rows = [
        {"Ratio": ratio} | {title(name): cell(figures[name], *pair) for name in figures}
        for ratio, pair in RATIOS.items()
        if set(pair) <= set(keys)
    ]
    return [Table("Median time for one row: from a text / from features.", rows)] if rows else []


def _compile_kernels(name: str, folders: dict[str, Path]) -> None:
    for key in filter(lambda key: ENTRIES[key].method, folders):
        with _started(name, key, folders[key]) as ask:
            ask("load")
            ask("from_text", [0])


def _measure(name: str, folders: dict[str, Path]) -> _Figures:
    rows = even_sample(np.arange(len(dataset(name).test)), ROWS).tolist()
    with ExitStack() as stack:
        asks = {key: stack.enter_context(_started(name, key, folders[key])) for key in folders}
        loads = {key: ask("load") for key, ask in asks.items()}
        texts, features = (_in_turns(asks, call, rows) for call in ("from_text", "from_features"))
        memory = {key: ask("memory") for key, ask in asks.items()}
        batches = [
            {key: ask("batch", rows) for key, ask in asks.items()} for _ in range(BATCH_TURNS)
        ]
        return {
            key: {
                "Method": ENTRIES[key].title,
                _TEXT: 1e3 * np.median(texts[key]),
                "99th percentile (ms)": 1e3 * np.percentile(texts[key], 99),
                _FEATURES: 1e3 * np.median(features[key]),
                _BATCH: 1e3 * np.median([turn[key] for turn in batches]),
                "Load (s)": loads[key],
                _MEMORY: round(memory[key] / 2**20),
            }
            | _precision(ENTRIES[key], folders[key], ask)
            for key, ask in asks.items()
        }


def _in_turns(asks: dict[str, _Ask], call: str, rows: list[int]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {key: [] for key in asks}
    for turn in range(TURNS):
        for key, ask in asks.items():
            seconds[key] += ask(call, rows[turn::TURNS])
    return seconds


def _precision(entry: Entry, folder: Path, ask: _Ask) -> dict[str, float]:
    """Ours is measured anew, since the code that scores may change without a refit."""
    if not entry.method:
        return read_json(folder / "precision.json")
    return {} if entry.cut or entry.extends else ask("precision") | ask("tail_precision")


def _fitted(name: str, key: str) -> Path:
    """The folder of a contestant's model. It is fitted again only if its code or data changed."""
    entry, data = ENTRIES[key], dataset(name)
    modules = f"tailwise.methods.{entry.method}", "tailwise.base.fitting"
    code = code_of(*modules).digest if entry.method else _INSTALLS
    sizes = [(*each.shape, each.nnz) for each in (data.train.X, data.train.Y, data.test.X)]
    folder = (
        CACHE
        / "prediction"
        / name
        / key
        / short_digest([code, sizes, entry.settings] if entry.settings else [code, sizes])
    )
    if not (folder / ("model" if entry.method else "precision.json")).exists():
        print(f"Fitting {entry.title} on {title(name)} ...", file=sys.stderr, flush=True)
        remove(folder.parent)
        folder.mkdir(parents=True)
        if entry.extends:
            model = tailwise.load_model(_fitted(name, entry.extends) / "model")
            model.add_labels(_unseen_texts(data)).save(folder / "model")
        elif entry.method:
            _fit_ours(entry, data).save(folder / "model")
        else:
            with _started(name, key, folder) as ask:
                ask("fit")
                ask("load")
                write_json(folder / "precision.json", ask("precision"))
    return folder


def _fit_ours(entry: Entry, data: Dataset) -> Any:
    train, schema = _cut(data.train, entry.cut), data.schema
    if entry.method == "pooled" and not entry.names:
        schema = replace(schema, label_texts=None, label_descriptions=None)
    elif entry.names:
        schema = _without_unseen(schema, train.label_counts)
    model = method_class(entry.method)(features="tfidf", n_jobs=-1, **entry.settings)
    model.fit(train, train.Y, schema=schema)
    if entry.names and not model.reads_text:
        raise Unavailable(f"{entry.title} found no names to read.")
    return model


def _without_unseen(schema: Schema, counts: np.ndarray) -> Schema:
    texts = LabelTexts.of(schema)
    names, descriptions = (
        [text if count else "" for text, count in zip(each, counts, strict=True)]
        for each in (texts.names, texts.descriptions)
    )
    return replace(schema, label_texts=names, label_descriptions=descriptions)


def _unseen_texts(data: Dataset) -> dict[str, tuple[str, str]]:
    texts, unseen = LabelTexts.of(data.schema), np.flatnonzero(data.train.label_counts == 0)
    return {f"unseen {at}": (texts.names[at], texts.descriptions[at]) for at in unseen}


def _cut(train: Rows, cut: str | None) -> Rows:
    if cut is None:
        return train
    few_rows = train.take(np.arange(0, len(train), 10))
    if cut == "few-rows":
        return few_rows
    kept = few_rows.label_counts > 0
    if cut == "few-labels":
        kept = np.isin(np.arange(len(kept)), np.argsort(-train.label_counts, kind="stable")[::10])
    return replace(train, Y=as_labels(train.Y.multiply(kept)))


@contextmanager
def _started(name: str, key: str, folder: Path) -> Iterator[_Ask]:
    """A function that calls the methods of a `Contestant` in _predictors.py."""
    python, kind = (sys.executable, "ours") if ENTRIES[key].method else (_peers_python(), key)
    script = Path(__file__).with_name("_predictors.py")
    command = [python, "-P", script, kind, dataset_path(name), folder]
    sources = {} if kind == "ours" else {"PYTHONPATH": str(Path(tailwise.__file__).parents[1])}
    environment = os.environ | sources | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryFile() as log,  # The peers draw long progress bars.
        subprocess.Popen(command, env=environment, stderr=log, **pipes) as process,
    ):

        def ask(*call: Any) -> Any:
            print(json.dumps(call), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                log.seek(0)
                end = log.read()[-2000:].decode(errors="replace")
                raise Unavailable(f"{ENTRIES[key].title} failed at {call[0]}:\n{end}")
            return json.loads(answer)

        yield ask


def _peers_python() -> Path:
    """PECOS needs NumPy 1, so the peers have an environment of their own."""
    python, done = _PEERS / "bin" / "python", _PEERS / short_digest(_INSTALLS)
    if not done.exists():
        installs = ([python, "-m", "pip", "install", "-q", *each] for each in _INSTALLS)
        for command in ([sys.executable, "-m", "venv", _PEERS], *installs):
            if subprocess.run(command, check=False).returncode:
                raise Unavailable("pip could not install PECOS, napkinXC and omikuji.")
        done.touch()
    return python


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.prediction")
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--only", nargs="+", choices=ENTRIES, default=tuple(ENTRIES))
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    if options.fit:
        for pair in product(options.data, options.only):
            _fitted(*pair)
    else:
        print(run(options.data, options.only).markdown(" ".join([parser.prog, *sys.argv[1:]])))
