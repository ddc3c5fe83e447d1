"""The jobs that give a data set its propensities, and apply the prediction rules."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.errors import file_error
from tailwise.pipeline.records import write_lines
from tailwise.pipeline.vectors import read_vector, write_vector
from tailwise.propensity import JPV, PEJL
from tailwise.propensity.models import fit_controlled
from tailwise.propensity.vector import read_propensities
from tailwise.ranking import load_rankings, save_rankings
from tailwise.report.lines import curve, model_name, quantities
from tailwise.text.label_sets import WITH_UNSEEN


def fit_propensities(
    data: str, dataset: str, setting: Mapping[str, Any], vector: str, lines: str
) -> None:
    """Write the propensities that a checked `setting` describes, and their lines of the table."""
    prepared = Dataset.load(data)
    propensities, name, parameters = propensities_for(prepared, setting)
    write_vector(vector, propensities, name)
    described = [
        *quantities({"rows": len(prepared.train), **parameters}, name),
        *curve(prepared.train.label_counts, propensities, name),
    ]
    write_lines(lines, described, dataset=dataset, experiment="evaluation")


def propensities_for(
    data: Dataset, setting: Mapping[str, Any]
) -> tuple[np.ndarray, str, dict[str, float]]:
    """The propensities, a name that gives their constants or their file, and the constants."""
    kind, X, Y = setting["model"], data.train.X, data.train.Y
    model: Any
    if kind == "file":
        path, inverse = setting["file"], setting.get("inverse", False)
        vector = read_propensities(path, Y.shape[1], data.schema, inverse=inverse)
        return vector, f"file({Path(path).name})", {}
    if kind == "jpv":
        model = JPV(setting["a"], setting["b"]).fit(Y)
    elif kind.startswith("pejl-"):
        from tailwise.data.weighting import unit_rows  # It loads Numba, which is slow.

        variant = kind.removeprefix("pejl-")
        model = PEJL(variant, setting.get("start", PEJL.start)).fit(unit_rows(X), Y)
    else:
        from tailwise.data.read import read_like

        path, labels = setting["controlled"], setting.get("controlled_labels")
        sample = read_like(path, data.schema, X.shape[1], Y.shape[1], labels).Y
        sample = sample[:, : Y.shape[1]]  # Without the labels that only the sample knows.
        if not sample.nnz:
            raise file_error(path, "this controlled sample has no label, so it measures nothing.")
        target = setting.get("fit_target", "inverse")
        model = fit_controlled(kind, Y, sample, setting["controlled_propensity"], target)
    return model.propensities_, model_name(kind, model.parameters_), model.parameters_


def apply_rules(
    source: str, vector: str, rules: Mapping[str, str], k: int, beta: float, rankings: str
) -> None:
    """For each of the `rules` and each ranking of the source, write a ranking `<rule>/<name>`."""
    (propensities, _), (given, meta) = read_vector(vector), load_rankings(source)
    ruled = {
        f"{variant}/{name}": resolve_name(rule)(ranking, propensities, k, beta)
        for name, ranking in given.items()
        if name not in WITH_UNSEEN
        for variant, rule in sorted(rules.items())
    }
    save_rankings(rankings, ruled, meta)
