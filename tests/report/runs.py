"""Made-up runs in which each method has a chosen skill, so that the right verdicts are known."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.data.audit import audit
from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.data.split import split_labels
from tailwise.pipeline import propensity_rows
from tailwise.pipeline.evaluation import COLUMNS, Entry, evaluate_split
from tailwise.ranking import rank_scores, save_rankings
from tailwise.report.text import as_csv

PUBLISHED = Path(__file__).parents[2] / "workflow" / "published"
LABELS, FRACTION = 40, 0.25
STRONG, FAIR, WEAK = 3.5, 1.5, 0.0

_DATASETS = "dataset title kind synthetic features tail_fraction status reason credit"
_COSTS = (
    "dataset split method variant seed title features own_features reconstruction chosen "
    "fit_seconds predict_seconds peak_mb model_mb"
)


class MadeUpRun:
    def __init__(self, folder, **config):
        self.folder, self.config = Path(folder), config
        self._metrics = []
        self._tables = {
            "datasets": [_DATASETS.split()],
            "costs": [_COSTS.split()],
            "data_statistics": [["dataset", "statistic", "value"]],
            "label_counts": [["dataset", "label", "name", "count", "tail"]],
            "propensities": [propensity_rows.COLUMNS],
        }

    def leave_out(self, dataset, reason):
        line = dataset, dataset, "labels", False, "", "", "not run", reason, ""
        self._tables["datasets"].append(line)
        return self

    def add(
        self, dataset, skills, split="default", *, seeds=(0,), ks=(1, 3, 5), seconds=2, **about
    ):
        """`skills` has keys such as `tail` or `br/tuned`. Equal `luck` gives equal rankings."""
        data, scratch = _data(split), self.folder / "work" / dataset / split
        data.save(scratch / "data")
        counts, entries = data.train.label_counts, []
        for key, skill in skills.items():
            method, _, variant = key.partition("/")
            variant = variant or "default"
            for seed in seeds:
                luck = zlib.crc32(f"{about.get('luck', key)} {split} {seed}".encode())
                scores = np.random.default_rng(luck).normal(size=data.test.Y.shape)
                scores += skill * data.test.Y.toarray()
                sets, file = _label_sets(method, variant, counts), scratch / str(len(entries))
                save_rankings(file, {str(x): rank_scores(scores, 5, sets[x]) for x in sets}, {})
                entries += [Entry(method, variant, seed, *x, file, str(x)) for x in sets]
                line = dataset, split, method, variant, seed, method, "unit", method == "dismec"
                self._tables["costs"].append((*line, method == "coh", "", seconds, 0.1, 150, 1.5))
        hits, propensities = self.folder / "hits" / dataset / f"{split}.hits", (counts + 5) / 800
        metrics = scratch / "metrics.csv"
        evaluate_split(
            scratch / "data", dataset, split, entries, propensities, "jpv", ks, 1, metrics, hits
        )
        self._metrics += metrics.read_text().splitlines(keepends=True)[1:]
        if split == "default":
            self._describe(dataset, data, **about)
        return self

    def finish(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "metrics.csv").write_text(as_csv([COLUMNS]) + "".join(self._metrics))
        for name, lines in self._tables.items():
            (self.folder / f"{name}.csv").write_text(as_csv(lines))
        record = {"config": self.config, "commit": "abc123", "packages": {"numpy": "2"}}
        (self.folder / "provenance.json").write_text(
            json.dumps(record | {"data": {}, "seeds": [0]})
        )
        return self.folder

    def _describe(self, dataset, data, title="", synthetic=False, names=("word",), luck=None):
        line = (
            dataset,
            title or dataset.title(),
            "labels",
            synthetic,
            "unit",
            FRACTION,
            "ok",
            "",
            "",
        )
        self._tables["datasets"].append(line)
        self._tables["data_statistics"] += [(dataset, *x) for x in audit(data, FRACTION).items()]
        counts = data.train.label_counts
        tail = split_labels(counts, FRACTION).tail
        self._tables["label_counts"] += [
            (dataset, label, names[label % len(names)], count, label in tail)
            for label, count in enumerate(counts)
        ]


def _data(split):
    rng = np.random.default_rng(zlib.crc32(split.encode()))
    Y = rng.random((1400, LABELS)) < 0.5 / np.arange(1, LABELS + 1) ** 0.8
    # The last label has one training row and no test row, so its frequency bin is undefined.
    Y[:, -1] = np.arange(len(Y)) == 0
    parts = Y[:800], Y[800:]
    return Dataset(*(Rows(as_features(rng.random((len(y), 2))), as_labels(y)) for y in parts))


def _label_sets(method, variant, counts):
    cut = split_labels(counts, FRACTION)
    if variant == "tail-size":
        return {("tail", size): split_labels(counts, size).tail for size in (0.2, 0.4)}
    if variant == "head-sample":
        return {("head-sample", FRACTION): cut.head_sample(8)}
    everything = {} if method == "tail" else {("all", FRACTION): np.arange(LABELS)}
    return {("tail", FRACTION): cut.tail} | everything


def read(path):
    return pd.read_csv(path, keep_default_na=False, dtype=str)
