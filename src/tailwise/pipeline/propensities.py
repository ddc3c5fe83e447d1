"""The jobs that give a data set its propensities, and apply the prediction rules."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tailwise._files import PathLike, read_json, write_json
from tailwise.data.dataset import Dataset
from tailwise.data.weighting import unit_rows
from tailwise.errors import TailwiseError, file_error
from tailwise.pipeline.propensity_rows import curve, quantities, write_propensities
from tailwise.propensity import JPV, PEJL, optimise_coverage, optimise_macro_f, plug_in
from tailwise.propensity.models import fit_controlled
from tailwise.propensity.vector import read_propensities
from tailwise.ranking import load_rankings, save_rankings


def fit_propensities(
    data: PathLike, dataset: str, setting: Mapping[str, Any], vector: PathLike, table: PathLike
) -> None:
    """Write the propensities that a checked `setting` describes, and their lines of the table."""
    prepared = Dataset.load(data)
    propensities, name, parameters = propensities_for(prepared, setting)
    write_json(vector, {"name": name, "propensities": propensities.tolist()})
    counts = prepared.train.label_counts
    lines = [
        *quantities({"rows": len(prepared.train), **parameters}),
        *curve(counts, propensities),
    ]
    write_propensities(table, lines, dataset=dataset, experiment="evaluation", model=name)


def load_propensities(vector: PathLike) -> tuple[np.ndarray, str]:
    """The propensities that `fit_propensities` wrote, and their name."""
    content = read_json(vector)
    return np.array(content["propensities"], np.float64), content["name"]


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


def model_name(kind: str, parameters: Mapping[str, float]) -> str:
    """Such as `jpv(a=0.55 b=1.5)`."""
    constants = " ".join(f"{name}={value:.4g}" for name, value in parameters.items())
    return f"{kind}({constants})" if constants else kind


def apply_rules(
    source: PathLike, vector: PathLike, k: int, beta: float, rankings: PathLike
) -> None:
    """For each ranking NAME, write `plug-in/NAME`, `macro-f/NAME` and `coverage/NAME`."""
    propensities, _ = load_propensities(vector)
    given, meta = load_rankings(source)
    ruled = {}
    for name, ranking in given.items():
        try:
            ruled[f"plug-in/{name}"] = plug_in(ranking, propensities)
        except TailwiseError as error:
            raise file_error(source, str(error)) from None
        ruled[f"macro-f/{name}"] = optimise_macro_f(ranking, k, beta)
        ruled[f"coverage/{name}"] = optimise_coverage(ranking, k)
    save_rankings(rankings, ruled, meta)
