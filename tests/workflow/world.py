"""A user's folder, written from a few values, so that another folder can be given the same."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support import ROOT, toy_data

LONG_AGO = 10**9
PLUGIN = '''\
"""A plugin, edition {remark}."""
import os, pathlib, time

import helper


class Mine:
    def __init__(self, weights):
        self.weight = float(pathlib.Path(weights).read_text())

    def fit(self, X, Y):
        pathlib.Path("fitting").touch()
        if pathlib.Path("hold").exists():
            held = pathlib.Path("hold").rename(f"held-{{os.getpid()}}")
            while held.exists():
                time.sleep(0.02)
        fault = {fault}
        if fault == 1:
            raise MemoryError
        if fault == 2:
            os.kill(os.getpid(), 9)
        self.sums_, self.counts_ = X.T @ Y, Y.getnnz(axis=0)

    def decision_function(self, X):
        return (X @ self.sums_).toarray() / (self.counts_ + self.weight) ** {power} * helper.SIGN
'''


@dataclass(frozen=True)
class World:
    rows: int = 0
    scores: int = 0
    power: int = 1
    sign: str = "+"
    weight: int = 1
    #: 1 raises an error in the plugin, and 2 has it killed.
    fault: int = 0
    bad_scores: bool = False
    remark: int = 0
    datasets: tuple = ("a",)
    methods: tuple = ("centroid",)
    experiments: tuple = ()
    C: int = 1
    #: The sign of the scores in a copy of tailwise's own Centroid.
    library: str = "+"
    #: Whether the plugin and the file of scores take part. They cost four jobs in each run.
    outside: bool = True

    @property
    def fails(self):
        return bool(self.fault) or (self.bad_scores and "a" in self.datasets)

    def write(self, folder):
        """Every file gets one old date, and most edits keep its size too."""
        folder.mkdir(exist_ok=True)
        files = {
            "mine.py": PLUGIN.format(**vars(self)),
            "helper.py": f"SIGN = {self.sign}1\n",
            "weights.txt": f"{self.weight}\n",
            "scores.txt": "a mistake\n" if self.bad_scores else _scores(self.scores),
            "tailwise.yaml": json.dumps(self._config()),
        }
        for name, seed in {"a": self.rows, "b": 9}.items():
            data = toy_data(rows=120, features=40, labels=12, seed=seed)
            files |= {f"{name}-train.txt": _text(data.train), f"{name}-test.txt": _text(data.test)}
        for name, text in files.items():
            write_long_ago(folder / name, text)
        return folder

    def write_library(self, folder):
        """A copy of tailwise to edit, and the variable that makes a run use it."""
        if not folder.exists():
            for name in ("src/tailwise", "workflow", "envs"):
                shutil.copytree(ROOT / name, folder / name)
            for name in ("Snakefile", "config.yaml"):
                shutil.copy(ROOT / name, folder)
        edits = {
            "methods/centroid.py": f"""
# Edition {self.remark}.
_scores = Centroid.score_blocks
Centroid.score_blocks = lambda *given: (
    each._replace(scores={self.library}each.scores) for each in _scores(*given)
)
""",
            "__init__.py": f'__version__ = "0.{self.remark}"\n',
        }
        for name, more in edits.items():
            path = Path("src", "tailwise", name)
            write_long_ago(folder / path, (ROOT / path).read_text() + more)
        return {"PYTHONPATH": folder / "src"}

    def _config(self):
        files = {x: {"train": f"{x}-train.txt", "test": f"{x}-test.txt"} for x in "ab"}
        outside = {
            "plugins": {"mine": {"class": "mine.Mine", "settings": {"weights": "weights.txt"}}},
            "predictions": {"tool": {"files": {"a": "scores.txt"}}},
        }
        return (outside if self.outside else {}) | {
            "datasets": self.datasets,
            "data": {name: given | {"tail_fraction": 0.5} for name, given in files.items()},
            "methods": self.methods,
            "experiments": self.experiments,
            "seeds": [0],
            "settings": {"br": {"C": self.C}},
            "tail_sizes": {"fractions": [0.3], "methods": ["centroid", "br"]},
        }


def write_long_ago(path, text):
    path.write_text(text)
    os.utime(path, (LONG_AGO, LONG_AGO))


def _text(rows):
    lines = [f"{len(rows)} {rows.X.shape[1]} {rows.Y.shape[1]}"]
    for x, y in zip(rows.X.toarray(), rows.Y.toarray(), strict=True):
        features = " ".join(f"{at}:{x[at]:g}" for at in np.flatnonzero(x))
        lines.append(f"{','.join(map(str, np.flatnonzero(y)))} {features}")
    return "\n".join(lines) + "\n"


def _scores(seed):
    scores = np.random.default_rng(seed).random((60, 12))
    lines = (" ".join(f"{label}:{x:.3f}" for label, x in enumerate(row)) for row in scores)
    return "60 12\n" + "\n".join(lines) + "\n"
