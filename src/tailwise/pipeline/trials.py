"""Which methods run on a data set, with which settings, and under which names in the tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tailwise.pipeline import Config
from tailwise.pipeline.study import DataSpec
from tailwise.report.entrants import PLAIN_POOLED

#: Splits that keep a share of the default split's training rows, and that share.
ROW_SHARES = {"rows25": 0.25, "rows50": 0.5}


@dataclass(frozen=True)
class Trial:
    """One method's lines in the metrics table. Several trials may share a fit."""

    method: str
    variant: str
    seed: int
    tail_fraction: float
    #: What this variant changes in the method's settings.
    settings: Config = field(default_factory=dict)
    label_sets: tuple[str, ...] = ("tail", "all")


def splits_of(spec: DataSpec, group: str) -> list[str]:
    """The splits that run from one group of the data set's files."""
    if group == "xc":
        return list(spec.splits[1:])
    shares = spec.kind == "labels" and "row-shares" in spec.experiments and "tail" in spec.methods
    return ["default", *(ROW_SHARES if shares else ())]


def trials(spec: DataSpec, split: str, tail_fraction: float, config: Config) -> list[Trial]:
    """The trials of one split, for every seed."""
    base = {method: Trial(method, "default", 0, tail_fraction) for method in spec.methods}
    tuned = config["tuned"] if "tuned" in spec.experiments else {}
    found = [*base.values(), *_variants(base, {"tuned": tuned})]
    seeds = spec.seeds
    if split in ROW_SHARES:
        found = [base["tail"]]
    elif split == "default":
        found += _experiments(base, spec, config)
    else:
        ablations = config["ablations"] if "ablations" in spec.experiments else {}
        # One ablation also runs on the repository's splits: it evens out the feature weighting.
        found += _variants(base, {PLAIN_POOLED.variant: ablations.get(PLAIN_POOLED.variant, {})})
        wanted = set(config["split_methods"]) - set(config["predictions"])
        found, seeds = [trial for trial in found if trial.method in wanted], seeds[:1]
    return [replace(trial, seed=seed) for trial in found for seed in seeds]


def _variants(base: dict[str, Trial], variants: Config) -> Iterator[Trial]:
    for name, of_method in variants.items():
        for method, settings in of_method.items():
            if method in base:
                yield replace(base[method], variant=name, settings=settings)


def _experiments(base: dict[str, Trial], spec: DataSpec, config: Config) -> Iterator[Trial]:
    yield from _variants(base, config["variants"])
    if "ablations" in spec.experiments:
        yield from _variants(base, config["ablations"])
    if "sweeps" in spec.experiments:
        points = [(key, value) for key, values in config["sweeps"].items() for value in values]
        yield from _variants(base, {f"{key}={x}": {"tail": {key: x}} for key, x in points})
    if "head-labels" in spec.experiments and {"tail", "br"} <= base.keys():
        on_heads = {"tail": {"head_sample": config["head_sample"]}, "br": {}}
        for trial in _variants(base, {"head-sample": on_heads}):
            yield replace(trial, label_sets=("head-sample",))
    if "tail-sizes" in spec.experiments:
        sizes = config["tail_sizes"]
        compared = {*sizes["methods"], *config["plugins"], *config["predictions"]}
        for trial in base.values():
            for fraction in sizes["fractions"] if trial.method in compared else ():
                yield replace(
                    trial, variant="tail-size", tail_fraction=fraction, label_sets=("tail",)
                )
