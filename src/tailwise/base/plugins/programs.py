"""A command-line program as a plugin. It reads two data files, and writes a file of scores."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.base.plugins.adapter import Plugin, files_named
from tailwise.base.plugins.commands import SUPPLIED, Command
from tailwise.base.plugins.text import missing_text
from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.weighting import Weighting
from tailwise.errors import TailwiseError
from tailwise.model_selection.search import Reusable
from tailwise.ranking import Ranking
from tailwise.utils import clock
from tailwise.utils.secrets import revealed

_ACTIVE = "TAILWISE_CONDA_PREFIX"


class Program(Plugin):
    """A program whose entry under the config key `plugins` is the `source`."""

    def _open(self) -> None:
        self._command = Command(revealed(self.source["command"]))
        self.name, fields = self._command.name, self._command.fields
        self._require_taken(fields - {*SUPPLIED})
        self.search_space = self.source.get("search_space", {})
        if key := min(fields - {*SUPPLIED, *self.settings}, default=None):
            raise TailwiseError(f"The command of {self.name} has {{{key}}}, but no such setting.")
        self.seeded, self.threaded = "seed" in fields, "threads" in fields
        self.probabilities = self.source.get("probabilities", False)
        self.reads_features = not self.source.get("raw_text")

    def files(self) -> list[str]:
        conda = self.source.get("conda", "")
        environment = files_named(conda) if conda.endswith((".yaml", ".yml")) else []
        return sorted({*super().files(), *self._command.files(), *environment})

    def unmet_need(self, *, label_text: bool, raw_text: bool) -> str:
        return "" if raw_text or self.reads_features else "the rows have no raw text"

    def fit_rows(self, rows: Rows, schema: Schema, reusable: Reusable | None = None) -> Reusable:
        """Only keep the rows. The program fits and scores in one call, which `rank_rows` makes."""
        if reason := self.unmet_need(label_text=True, raw_text=rows.texts is not None):
            raise missing_text(self.name, reason)
        by_id = Schema(label_base=schema.label_base, label_names=schema.label_names)
        self._train, self._schema = rows, Schema() if self.reads_features else by_id
        return {}

    def rank_rows(
        self,
        rows: Rows,
        label_sets: Mapping[str, np.ndarray],
        k: int,
        with_unseen: Collection[str] = (),
    ) -> dict[str, Ranking]:
        with tempfile.TemporaryDirectory() as folder, clock.paused():  # Only the program counts.
            from tailwise.data.predictions import ranked_predictions

            no_labels = sparse.csr_array(rows.Y.shape, dtype=rows.Y.dtype)
            test = Rows(rows.X, no_labels, texts=rows.texts)
            suffix = ".txt" if self.reads_features else ".csv"
            paths = {name: Path(folder, name + suffix) for name in ("train", "test")}
            self._write(self._train, paths["train"])
            self._write(test, paths["test"])
            self._run(paths | {"scores": Path(folder, "scores.txt")})
            # NumPy and SciPy add a suffix of their own.
            if not (scores := sorted(Path(folder).glob("scores.txt*"))):
                raise TailwiseError(f"{self.name} ended without writing {{scores}}.")
            data, options = Dataset(self._train, test, self._schema), self.source.get("options", {})
            return ranked_predictions(scores[0], data, label_sets, k, self.probabilities, options)

    def _write(self, rows: Rows, path: Path) -> None:
        from tailwise.data.export import write_texts, write_xc

        if self.reads_features:
            write_xc(path, Weighting.fit(self.features, self._train.X).apply(rows.X), rows.Y)
        else:
            write_texts(path, rows, self._schema)

    def _run(self, paths: Mapping[str, Path]) -> None:
        supplied = {**paths, "seed": self.random_state or 0, "threads": self.n_jobs}
        words = self._command.filled(revealed(self.settings) | supplied)
        unused = "conda" in self.source and _ACTIVE not in os.environ
        hint = " Its conda environment is used only under --sdm conda." if unused else ""
        if not shutil.which(words[0]):
            raise TailwiseError(f"The program {words[0]} was not found, or cannot be run.{hint}")
        if status := subprocess.run(words, stdin=subprocess.DEVNULL).returncode:
            raise TailwiseError(f"{self.name} ended with status {status}.{hint}")


def activate(prefix: str) -> None:
    """Give this process the variables of a conda environment, which its programs then inherit."""
    with tempfile.NamedTemporaryFile() as file:
        conda, dump = os.environ.get("CONDA_EXE", "conda"), ["sh", "-c", 'env -0 > "$0"', file.name]
        subprocess.run([conda, "run", "--prefix", prefix, *dump], check=True)
        pairs = (entry.partition("=") for entry in os.fsdecode(file.read()).split("\0"))
        os.environ.update({name: value for name, _, value in pairs if name} | {_ACTIVE: prefix})
