"""One contestant of prediction.py, in a process of its own, so that its memory can be told.

Each line of standard input calls a method of `Contestant`, and gets one line of JSON back. The
peers' environment has no tailwise, so this imports its sources, and only those that count words.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.data.dataset import Dataset
from tailwise.data.weighting import Weighting
from tailwise.data.word_counts import Vocabulary

K = 5


class Ours:
    def __init__(self, data: Dataset) -> None:
        from tailwise import load_model

        self._open, self._test = load_model, data.test

    def load(self, folder: Path) -> None:
        self._model = self._open(folder / "model")

    def suggest(self, texts: list[str]) -> list[Any]:
        return self._model.suggest(texts, K)

    def row(self, at: int) -> Any:
        return self._test.take(np.array([at])) if self._model.reads_text else self._test.X[[at]]

    def predict(self, X: Any) -> Any:
        return self._model.top_k(X, K)

    def suggest_tail(self, texts: list[str]) -> list[Any]:
        return self._model.suggest(texts, 1, "tail")


class Peer:
    """Gets its features from tailwise's own code, and has its labels named as `suggest` does."""

    module: str

    def __init__(self, data: Dataset) -> None:
        self.library, self._data = importlib.import_module(self.module), data
        self._weighting = Weighting.fit("tfidf", data.train.X)
        self._width = data.train.X.shape[1]

    def fit(self, folder: Path) -> None:
        train = self._data.train
        seen = np.flatnonzero(train.label_counts)
        X, Y = self._weighting.apply(train.X), train.Y[:, seen]
        self.train(*(sparse.csr_matrix(each, copy=True) for each in (X, Y)), str(folder / "model"))

    def load(self, folder: Path) -> None:
        schema, seen = self._data.schema, np.flatnonzero(self._data.train.label_counts)
        self._vocabulary = Vocabulary(schema, self._width)
        self._names = [(schema.label_names[at], schema.label_texts[at]) for at in seen]
        self.model = self.open(str(folder / "model"))

    def suggest(self, texts: list[str]) -> list[Any]:
        names, found = self._names, self.pairs(self.predict(self._input(texts)))
        return [[(names[at][0], score, names[at][1]) for at, score in row] for row in found]

    def row(self, at: int) -> Any:
        return self._input([self._data.test.texts[at]])

    def _input(self, texts: list[str]) -> Any:
        indptr, features, values, *_ = self._weighting.apply_csr(self._vocabulary.counts(texts))
        return self.input(values, features.view(np.int32), indptr.tolist())

    def input(self, values: np.ndarray, features: np.ndarray, starts: list[int]) -> Any:
        """Rows in the form that the peer takes fastest."""
        pairs = list(zip(features.tolist(), values.tolist(), strict=True))
        return [pairs[start:end] for start, end in pairwise(starts)]

    def pairs(self, predicted: Any) -> Any:
        """Each row's labels and scores, best first."""
        return predicted


class Pecos(Peer):
    module = "pecos.xmc.xlinear.model"

    def train(self, X: Any, Y: Any, path: str) -> None:
        from pecos.xmc import Indexer, LabelEmbeddingFactory

        embedded = LabelEmbeddingFactory.create(Y, X, method="pifa", threads=1)
        tree = Indexer.gen(embedded, indexer_type="hierarchicalkmeans", threads=1)
        self.library.XLinearModel.train(X, Y, C=tree, threads=1).save(path)

    def open(self, path: str) -> Any:
        fastest = {"is_predict_only": True, "weight_matrix_type": "HASH_CHUNKED"}
        return self.library.XLinearModel.load(path, **fastest)

    def input(self, values: np.ndarray, features: np.ndarray, starts: list[int]) -> Any:
        return sparse.csr_matrix((values, features, starts), (len(starts) - 1, self._width))

    def predict(self, X: Any) -> Any:
        return self.model.predict(X, only_topk=K, threads=1)

    def pairs(self, predicted: Any) -> Any:
        rows = Peer.input(self, predicted.data, predicted.indices, predicted.indptr.tolist())
        return [sorted(row, key=lambda pair: -pair[1]) for row in rows]


class PecosLibrary(Pecos):
    """The call into the C++ library that `predict` ends in, without its checks and its matrix."""

    def open(self, path: str) -> Any:
        self._core = importlib.import_module("pecos.core")
        return super().open(path)

    def input(self, values: np.ndarray, features: np.ndarray, starts: list[int]) -> Any:
        return self._core.ScipyCsrF32.init_from(super().input(values, features, starts))

    def predict(self, X: Any) -> Any:
        found = self._core.ScipyCompressedSparseAllocator()
        self._core.clib.xlinear_predict(self.model.model.model_chain, X, None, None, K, 1, found)
        return found


class NapkinXC(Peer):
    module = "napkinxc.models"

    def train(self, X: Any, Y: Any, path: str) -> None:
        self.library.PLT(path, threads=1, seed=0).fit(X, Y)

    def open(self, path: str) -> Any:
        model = self.library.PLT(path, threads=1)
        model.load()
        return model

    def predict(self, rows: Any) -> Any:
        return self.model.predict_proba(rows, top_k=K)


class Omikuji(Peer):
    module = "omikuji"

    def train(self, X: Any, Y: Any, path: str) -> None:
        from sklearn.datasets import dump_svmlight_file

        filled = np.diff(X.indptr) > 0  # Its reader refuses a row without features.
        X, Y = X[filled], Y[filled]
        with tempfile.NamedTemporaryFile(suffix=".txt") as text:
            text.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
            dump_svmlight_file(X, Y, text, multilabel=True)
            text.flush()
            settings = self.library.Model.default_hyper_param()
            settings.n_trees = 1
            self.library.Model.train_on_data(text.name, settings, n_threads=1).save(path)

    def open(self, path: str) -> Any:
        model = self.library.Model.load(path)
        model.init_prediction_thread_pool(1)
        model.densify_weights()
        return model

    def predict(self, rows: Any) -> Any:
        return [self.model.predict(row, top_k=K) for row in rows]


KINDS = {
    "ours": Ours,
    "pecos": Pecos,
    "pecos-clib": PecosLibrary,
    "napkinxc": NapkinXC,
    "omikuji": Omikuji,
}


class Contestant:
    def __init__(self, kind: str, data: str, folder: str) -> None:
        self._data, self._folder = Dataset.load(data), Path(folder)
        self._model, self._texts = KINDS[kind](self._data), list(self._data.test.texts)

    def fit(self) -> None:
        self._model.fit(self._folder)

    def load(self) -> float:
        self._before = _resident_bytes()
        return _seconds(self._model.load, self._folder)

    def precision(self) -> dict[str, float]:
        found = self._model.suggest(self._texts)
        return {f"P@{k}": self._percent_right(found, k) for k in (1, K)}

    def tail_precision(self) -> dict[str, float]:
        return {"Tail P@1": self._percent_right(self._model.suggest_tail(self._texts), 1)}

    def _percent_right(self, found: list[Any], k: int) -> float:
        names, Y, hits = self._data.schema.label_names, self._data.test.Y, 0
        for labels, (start, end) in zip(found, pairwise(Y.indptr), strict=True):
            true = {names[at] for at in Y.indices[start:end]}
            hits += sum(each[0] in true for each in labels[:k])
        return 100 * hits / (k * len(found))

    def from_text(self, rows: list[int]) -> list[float]:
        return [_seconds(self._model.suggest, [self._texts[at]]) for at in rows]

    def from_features(self, rows: list[int]) -> list[float]:
        return [_seconds(self._model.predict, row) for row in list(map(self._model.row, rows))]

    def batch(self, rows: list[int]) -> float:
        return _seconds(self._model.suggest, [self._texts[at] for at in rows]) / len(rows)

    def memory(self) -> int:
        return _resident_bytes() - self._before


def _seconds(work: Any, argument: Any) -> float:
    start = time.process_time()
    work(argument)
    return time.process_time() - start


def _resident_bytes() -> int:
    """Without mapped files, which are the data set and the libraries."""
    return 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # The peers print their progress.
    contestant = Contestant(*sys.argv[1:])
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(contestant, name)(*arguments)), file=answers, flush=True)
