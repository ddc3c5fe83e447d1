"""Made-up runs in which each method has a chosen skill, so that the right verdicts are known."""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.data.split import split_labels
from tailwise.pipeline.jobs import reporting
from tailwise.pipeline.jobs.costing import cost_tables
from tailwise.pipeline.jobs.evaluation import evaluate
from tailwise.pipeline.jobs.gathering import TIDY_TABLES, gather, gather_hits
from tailwise.pipeline.jobs.label_sets import name_of
from tailwise.pipeline.jobs.reporting import contents_of
from tailwise.pipeline.jobs.splitting import audit_data
from tailwise.pipeline.records import write_lines, write_record
from tailwise.pipeline.vectors import write_vector
from tailwise.ranking import save_rankings
from tailwise.ranking.top import rank_scores
from tailwise.report.page import render
from tailwise.report.table import Table
from tests.support import DEFAULTS

LABELS, FRACTION = 40, 0.25
STRONG, FAIR, WEAK = 3.5, 1.5, 0.0

#: The experiment, role, parameter and value of each variant that the tests use.
_VARIANTS = {
    "equal-terms": ("equal-terms", "equal-terms", "tuned_for", "tail"),
    "tuned": ("tuned", "method", "", None),
    "instance-only": ("ablations", "ablation", "", None),
    "label-only": ("ablations", "ablation", "", None),
    "without-reweighting": ("same-weighting", "ablation", "", None),
    "timed": ("row-shares", "probe", "row_share", None),
    "tail-size": ("tail-sizes", "probe", "tail_fraction", None),
    "head-sample": ("head-labels", "probe", "head_sample", 8),
    "plug-in": ("rules", "rule", "aim", "PSP"),
    "gamma=0.1": ("sweeps", "sweep", "gamma", 0.1),
    "gamma=0.02": ("sweeps", "sweep", "gamma", 0.02),
}
_TITLES = {"br": "BR", "tail": "TAIL", "coh": "CoH", "dismec": "DiSMEC", "pooled": "Pooled"}
_BUILT_IN = DEFAULTS.config["presets"]["demo"]["methods"]


def write_everything(folder):
    reporting.write_everything(folder)
    return folder


def write_tables(folder, into=None):
    for item in contents_of(folder).items.values():
        if isinstance(item, Table):
            reporting.write_item(item, into or folder / "tables")


def page_of(folder):
    """The page with empty pictures, since drawing is slow."""
    (folder / "figures").mkdir(exist_ok=True)
    for name in (contents := contents_of(folder)).items:
        (folder / "figures" / f"{name}.png").touch()
    (folder / "report.html").write_text(page := render(contents))
    return page


class MadeUpRun:
    def __init__(self, folder, **config):
        self.folder, self.config = Path(folder), config
        self._gathered = {name: [] for name in ("lines", "audits", "by_label", "described")}
        self._hits = {}

    def describe(self, dataset, kind="labels", reason="", title="", synthetic=False):
        line = {"dataset": dataset, "title": title or dataset, "kind": kind, "synthetic": synthetic}
        status = {"status": "not run" if reason else "ok", "reason": reason}
        self._gathered["described"].append(line | status | {"tail_fraction": FRACTION})
        return self

    def leave_out(self, dataset, reason):
        return self.describe(dataset, reason=reason)

    def measure(self, dataset, experiment, lines):
        write_lines(self._file("lines"), lines, dataset=dataset, experiment=experiment)
        return self

    def add(
        self,
        dataset,
        skills,
        split="default",
        *,
        seeds=(0,),
        seconds=2,
        luck=None,
        names=("word",),
        data=None,
        tuned_on_all=False,
        chosen=(),
        **about,
    ):
        """`skills` has keys such as `tail` or `br/tuned`. Equal `luck` gives equal rankings.

        Methods on equal terms rank all labels too only with `tuned_on_all`.
        """
        data, scratch = data or _data(split, names), self.folder / "work" / dataset / split
        data.save(scratch / "data")
        counts, entries, files, costs = data.train.label_counts, [], [], []
        for key, skill in skills.items():
            for seed in seeds:
                line = _columns(key, split) | {"seed": seed}
                rng = np.random.default_rng(zlib.crc32(f"{luck or key} {split} {seed}".encode()))
                scores = rng.normal(size=data.test.Y.shape) + skill * data.test.Y.toarray()
                sets = _label_sets(line["method"], "" if tuned_on_all else line["variant"], counts)
                method, is_rule = line["method"], line["role"] == "rule"
                marks = {"own_features": method == "dismec", "reconstruction": method == "coh"}
                marks["title"] = _TITLES.get(method, method)
                place = line | {"file": len(files), "precision_only": False}
                place["about"] = None if is_rule else marks
                entries += [place | {"labels": x[0], "tail_fraction": x[1]} for x in sets]
                files.append(scratch / f"{len(files)}.ranking")
                start = f"{line['variant']}/" * is_rule
                ranked = {start + name_of(*x): rank_scores(scores, 5, sets[x]) for x in sets}
                save_rankings(files[-1], ranked, {})
                costs.append(files[-1].with_suffix(".costs"))
                choice = {"chosen": {"C": 3}} if key in chosen else {}
                write_record(costs[-1], {"fit_seconds": seconds, "peak_mb": 150} | choice)
        write_vector(scratch / "vector", (counts + 5) / 800, "jpv")
        inputs = scratch / "data", self._tail(), scratch / "vector", files, costs
        self._hits[dataset, split] = scratch / "hits"
        outputs = self._file("lines"), scratch / "hits", self._file("by_label")
        evaluate(
            *inputs, dataset, split, None, entries, self.config.get("ks", (1, 3, 5)), 1, *outputs
        )
        if split == "default":
            self.audit(dataset, data).describe(dataset, **{"title": dataset.title()} | about)
        return self

    def search(self, dataset, method, scores, edges=()):
        """The record of a search whose trials, of C = 0, 1, …, had these scores."""
        tried = [({"C": C}, score) for C, score in enumerate(scores)]
        record = {"tried": tried, "chosen": {"C": int(np.argmax(scores))}, "edges": edges}
        record["tuned_for"] = "tail"
        write_record(self.folder / "work" / "search", record)
        entry = _columns(f"{method}/equal-terms", "default") | {"file": 0, "seed": 0}
        entry |= {"dataset": dataset, "split": "default", "labels": "tail", "about": {"title": ""}}
        trials = cost_tables([entry], ["fit"], [self.folder / "work" / "search"], "")["trials"]
        write_lines(self._file("lines"), [], more={"trials": trials})
        return self

    def audit(self, dataset, data):
        data.save(self.folder / "work" / "data")
        audit_data(self.folder / "work" / "data", self._tail(), dataset, None, self._file("audits"))
        return self

    def finish(self):
        shutil.rmtree(self.folder / "hits", ignore_errors=True)
        ran = [line["dataset"] for line in self._gathered["described"]]
        config = DEFAULTS.config | {"datasets": ran, "methods": [], "presets": {}} | self.config
        config["show"] = DEFAULTS.config["show"] | {"papers": True} | self.config.get("show", {})
        tables = {
            name: self.folder / f"{name}.csv" for name in (*TIDY_TABLES, "labels", "label_samples")
        }
        origin = {"summaries": [], "prepared": [], "config": config, "origin": {"data": {}}}
        gather(**self._gathered, **origin, **tables, provenance=self.folder / "provenance.json")
        for (dataset, split), hits in self._hits.items():
            gather_hits([hits], self.folder / "hits" / dataset / f"{split}.hits")
        return self.folder

    def _tail(self):
        write_record(self.folder / "work" / "tail", {"fraction": FRACTION})
        return self.folder / "work" / "tail"

    def _file(self, kind):
        self._gathered[kind].append(self.folder / "work" / f"{kind}-{len(self._gathered[kind])}")
        return self._gathered[kind][-1]


def _columns(key, split):
    method, _, variant = key.partition("/")
    usual = "methods", "method" if method in _BUILT_IN else "own", "", None
    experiment, role, parameter, value = _VARIANTS[variant] if variant else usual
    if split.startswith("xc") and role == "method":
        experiment = "splits"
    line = {"method": method, "variant": variant or "default", "experiment": experiment}
    return line | {"role": role, "parameter": parameter, "parameter_value": value}


def _data(split, names):
    rng = np.random.default_rng(zlib.crc32(split.encode()))
    Y = rng.random((1400, LABELS)) < 0.5 / np.arange(1, LABELS + 1) ** 0.8
    # The last label has one training row and no test row, so its frequency bin is undefined.
    Y[:, -1] = np.arange(len(Y)) == 0
    parts = Y[:800], Y[800:]
    rows = (Rows(as_features(rng.random((len(y), 2))), as_labels(y)) for y in parts)
    return Dataset(*rows, Schema(label_names=[names[x % len(names)] for x in range(LABELS)]))


def _label_sets(method, variant, counts):
    cut = split_labels(counts, FRACTION)
    if variant == "tail-size":
        return {("tail", size): split_labels(counts, size).tail for size in (0.2, 0.4)}
    if variant == "head-sample":
        return {("head-sample", FRACTION): cut.head_sample(8)}
    everything = (
        {}
        if method == "tail" or variant == "equal-terms"
        else {("all", FRACTION): np.arange(len(counts))}
    )
    return {("tail", FRACTION): cut.tail} | everything


def read(path):
    return pd.read_csv(path, keep_default_na=False, dtype=str)
