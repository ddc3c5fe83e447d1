"""Loading a Pooled model with half a million label names, and answering one text."""

from __future__ import annotations

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Report, Table, dataset
from tailwise import Pooled, load_model
from tailwise.data.dataset import Dataset

N_LABELS, N_ROWS, TEXTS = 500_000, 20_000, 100

METHOD = f"""
The model is fitted on {N_ROWS:,} of Gutenberg's training rows. Their labels keep their names. The
other labels, up to {N_LABELS:,}, have no training row, and a synthetic name of one to four words.
The words are drawn evenly from the distinct words of Gutenberg's and WordNet's texts and names.

A fresh process loads the model and answers one text, and then {TEXTS} more. Times are CPU times on
one thread. They leave out the imports, but include loading the compiled kernels. Peak memory
includes the interpreter (Linux only).
"""


def run() -> Report:
    with tempfile.TemporaryDirectory() as folder:
        fit(path := Path(folder, "model"))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            texts = list(dataset("gutenberg").test.texts[: TEXTS + 1])
            figures = process.submit(measure, path, texts).result()
    return Report("Pooled with a large vocabulary", METHOD, [Table("", [figures])])


def fit(path: Path) -> None:
    data = dataset("gutenberg")
    train, names = data.train.take(np.arange(N_ROWS)), list(data.schema.label_texts)
    words, rng = _words(data, dataset("wordnet-text")), np.random.default_rng(0)
    for drawn in rng.integers(len(words), size=(N_LABELS - len(names), 4)).tolist():
        names.append(" ".join(words[at] for at in drawn[: 1 + len(names) % 4]))
    Y = sparse.csr_array((train.Y.data, train.Y.indices, train.Y.indptr), (N_ROWS, N_LABELS))
    keys = list(map(str, range(N_LABELS)))
    schema = replace(data.schema, label_names=keys, label_texts=names, label_descriptions=None)
    Pooled(pooled_rows=2000).fit(replace(train, Y=Y), Y, schema=schema).save(path)


def measure(path: Path, texts: list[str]) -> dict[str, Any]:
    start = time.process_time()
    model = load_model(path)
    model.suggest(texts[0])
    first = time.process_time()
    for text in texts[1:]:
        model.suggest(text)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return {
        "Load and one text (s)": first - start,
        "Each further text (ms)": 1e3 * (time.process_time() - first) / len(texts[1:]),
        "Peak memory (MiB)": peak / 2**10,
    }


def _words(*data_sets: Dataset) -> list[str]:
    texts = (x for data in data_sets for x in (*data.train.texts, *data.schema.label_texts))
    return sorted({word for text in texts for word in text.split() if word.isalpha()})
