"""FastXML beside two other tree methods: napkinXC's PLT and omikuji's Parabel."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import omikuji
from napkinxc.models import PLT
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from benchmarks.harness import Report, Table, Timing, cpu_seconds, dataset, title
from tailwise import FastXML
from tailwise.data.dataset import Dataset
from tailwise.data.weighting import unit_rows
from tailwise.metrics.hits import hit_matrix

DATA_SETS = ("bibtex", "delicious", "cve")
DEPTH = 5

METHOD = """
One run of each method on the default split, on one thread, in CPU seconds. Accuracy is on all
labels, in percent. These are three different algorithms, so the table shows what each costs and
gives, not which implementation is better: FastXML's trees divide the rows, the peers' the labels.

FastXML has its published settings (50 trees, raw features, C = 1); its default choice among three
values of C costs three more fits on 80% of the rows. The peers have their own defaults (one tree
for PLT, three for omikuji) and rows of unit length. omikuji's Python interface trains from a file
and predicts a row at a time, so its times include reading that file and a loop in Python.
"""


def fastxml(data: Dataset, model_folder: Path) -> tuple[Timing, Timing]:
    model = FastXML(C=1.0)
    fit = cpu_seconds(lambda: model.fit(data.train.X, data.train.Y))
    model.save(model_folder / "model")
    return fit, cpu_seconds(lambda: model.top_k(data.test.X, DEPTH).suggested)


def plt(data: Dataset, model_folder: Path) -> tuple[Timing, Timing]:
    X, test_X = (sparse.csr_matrix(unit_rows(part.X)) for part in (data.train, data.test))
    model = PLT(str(model_folder), threads=1, seed=0)
    fit = cpu_seconds(lambda: model.fit(X, sparse.csr_matrix(data.train.Y)))
    model.load()
    return fit, cpu_seconds(lambda: model.predict(test_X, top_k=DEPTH))


def parabel(data: Dataset, model_folder: Path) -> tuple[Timing, Timing]:
    X, Y = unit_rows(data.train.X), data.train.Y
    with tempfile.NamedTemporaryFile(suffix=".txt") as text:
        text.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
        dump_svmlight_file(X, Y, text, multilabel=True)
        text.flush()
        fit = cpu_seconds(lambda: omikuji.Model.train_on_data(text.name, n_threads=1))
    model = fit.result
    model.save(str(model_folder))
    model.init_prediction_thread_pool(1)
    model.densify_weights()
    test = unit_rows(data.test.X).tolil()
    rows = [list(zip(*row, strict=True)) for row in zip(test.rows, test.data, strict=True)]
    return fit, cpu_seconds(
        lambda: [[label for label, _ in model.predict(row, top_k=DEPTH)] for row in rows]
    )


CONTESTANTS = {"tailwise FastXML": fastxml, "napkinXC PLT": plt, "omikuji": parabel}


def measure(name: str, contestant: str) -> dict[str, Any]:
    data = dataset(name)
    with tempfile.TemporaryDirectory() as folder:
        fit, predict = CONTESTANTS[contestant](data, Path(folder))
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    hits = hit_matrix(data.test.Y, np.asarray(predict.result, np.int32))
    return {
        "Data": title(name),
        "Method": contestant,
        "Fit (s)": fit.seconds,
        "Predict (s)": predict.seconds,
        "Model (MB)": size / 1e6,
    } | {f"P@{k}": f"{100 * hits[:, :k].mean():.2f}" for k in (1, 3, 5)}


def run() -> Report:
    rows = [measure(name, contestant) for name in DATA_SETS for contestant in CONTESTANTS]
    return Report("Tree methods", METHOD, [Table("", rows)])
