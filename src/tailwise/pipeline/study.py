"""A study: one run's settings, checked before any job starts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tailwise._files import PathLike
from tailwise.data import catalogue
from tailwise.data.formats.companions import companions
from tailwise.data.formats.options import check_options
from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.methods.registry import make_method, method_names
from tailwise.pipeline import Config
from tailwise.pipeline.config import checked, merged, read_schema, read_yaml
from tailwise.pipeline.plugins import Plugin
from tailwise.pipeline.propensity_settings import checked_propensities, propensity_files

#: Data sets that are generated rather than read: their titles and kinds.
GENERATED = {
    "synthetic": ("Demo", "labels"),
    "wiki10-shaped": ("Wiki10-shaped", "labels"),
    "simulated-ratings": ("Simulated ratings", "ratings"),
}
FILE_KEYS = ("train", "test", "train_labels", "test_labels")
_READING_KEYS = (*FILE_KEYS, "test_share", "split_seed", "options", "synthetic")
_RESERVED_FOLDERS = ("demo", "paper", "reference", "downloads")
#: Method settings that the workflow sets, and the config key that controls each.
_MANAGED = {
    "random_state": "seeds",
    "n_jobs": "threads",
    "tail_fraction": "data.NAME.tail_fraction",
}


@dataclass(frozen=True)
class DataSpec:
    """One data set of a study, with all that applies to it."""

    name: str
    title: str
    kind: str
    credit: str
    synthetic: bool
    #: For a user's own data, its files and how to read them.
    own: Config = field(repr=False)
    splits: tuple[str, ...]
    #: None where the default depends on the data.
    features: str | None
    tail_fraction: float | None
    propensities: Config
    methods: list[str]
    seeds: list[int]
    experiments: list[str]
    settings: Config

    @property
    def groups(self) -> list[str]:
        """The sets of files to fetch."""
        ten = "splits" in self.experiments and len(self.splits) > 1
        return ["default", "xc"] if ten else ["default"]

    def own_files(self) -> list[str]:
        """The user's files, with those beside them that a reader may open too."""
        named = [self.own[key] for key in FILE_KEYS if key in self.own]
        if not named:
            return []
        beside = [str(other) for path in named for other in companions(path)]
        options = [x for x in self.own.get("options", {}).values() if os.path.isfile(str(x))]  # noqa: PTH113
        return list(dict.fromkeys([*named, *beside, *options]))


class Study:
    """The settings of the run in results/<name>/."""

    def __init__(self, name: str, config: Config, paper_sets: Iterable[str] = ()) -> None:
        self.name, self.config = name, config
        mirror = config["mirror"] or os.environ.get("TAILWISE_DATA")
        self.mirror = str(Path(mirror).expanduser()) if mirror else None
        self._check_names()
        if max(config["ks"]) > config["depth"]:
            raise TailwiseError(f"depth must be at least the largest of ks, {max(config['ks'])}.")
        self.datasets = {name: self._spec(name) for name in config["datasets"]}
        #: The papers' data sets that this run leaves out.
        self.left_out = [self._spec(name) for name in paper_sets if name not in self.datasets]
        for spec in self.datasets.values():
            self._check_settings(spec)

    def _spec(self, name: str) -> DataSpec:
        config, given = self.config, self.config["data"].get(name, {})
        own = {key: given[key] for key in _READING_KEYS if key in given}
        own |= {key: str(Path(own[key]).expanduser()) for key in FILE_KEYS if key in own}
        entry = None if own else catalogue.CATALOGUE.get(name)
        title, kind = GENERATED[name] if name in GENERATED and not own else (name, "labels")
        a, b = entry.jpv if entry else catalogue.Entry.jpv
        scored = [tool for tool, known in config["predictions"].items() if name in known["files"]]
        joined = dict.fromkeys([*config["methods"], *config["plugins"], *scored])

        def narrowed(key: str, values: Iterable[str]) -> list[str]:
            return [value for value in values if value in given.get(key, [value])]

        methods = [each for each in joined if each in scored or each not in config["predictions"]]
        return DataSpec(
            name=name,
            title=given.get("title", entry.title if entry else title),
            kind=entry.kind if entry else kind,
            credit=entry.credit if entry else "",
            synthetic=entry.synthetic if entry else own.get("synthetic", not own),
            own=own,
            splits=entry.splits if entry else ("default",),
            features=given.get("features"),
            tail_fraction=given.get("tail_fraction", entry.tail_fraction if entry else None),
            propensities=checked_propensities(given.get("propensities", {}), a, b),
            methods=narrowed("methods", methods),
            seeds=given.get("seeds", config["seeds"]),
            experiments=narrowed("experiments", config["experiments"]),
            settings=merged(config["settings"], given.get("settings", {})),
        )

    def _check_names(self) -> None:
        config = self.config
        own = [name for name, given in config["data"].items() if "train" in given]
        for name, given in config["data"].items():
            if name not in own and (stray := [key for key in _READING_KEYS if key in given]):
                raise TailwiseError(f"data.{name} has `{stray[0]}` but no `train` file.")
        scored = [name for tool in config["predictions"].values() for name in tool["files"]]
        named = [*config["datasets"], *config["data"], *scored]
        _require_known("data set", named, [*catalogue.CATALOGUE, *GENERATED, *own])

        outside = [*config["plugins"], *config["predictions"]]
        for name in outside:
            if name in (*method_names(), "perfect") or outside.count(name) > 1:
                raise TailwiseError(f"The method name {name!r} is taken. Choose another.")
        named = [*config["methods"], *config["split_methods"], *config["tail_sizes"]["methods"]]
        named += [name for given in config["data"].values() for name in given.get("methods", [])]
        _require_known("method", named, [*method_names(), *outside])
        for settings in (*self._variant_settings(), config["settings"]):
            _require_known("method", settings, [*method_names(), *config["plugins"]])
        if "default" in config["variants"]:
            raise TailwiseError("A variant cannot be named 'default': use `settings` for that.")

    def _variant_settings(self) -> list[Config]:
        config = self.config
        swept = [{"tail": {key: x}} for key, values in config["sweeps"].items() for x in values]
        return [
            config["tuned"],
            *config["ablations"].values(),
            *config["variants"].values(),
            *swept,
        ]

    def _check_settings(self, spec: DataSpec) -> None:
        _require_known("method", spec.settings, [*method_names(), *self.config["plugins"]])
        if spec.kind == "labels" and not spec.methods:
            raise TailwiseError(f"No method is left to run on {spec.name}: see `methods`.")
        check_options(spec.own.get("options", {}))
        for path in propensity_files(spec.propensities):
            _require_file(path, f"data.{spec.name}.propensities")
        for name in spec.methods:
            if plugin := self.config["plugins"].get(name):
                Plugin(plugin["class"], plugin.get("settings", {}) | spec.settings.get(name, {}))
            if tool := self.config["predictions"].get(name):
                _require_file(tool["files"][spec.name], f"predictions.{name}")
        for variant in (spec.settings, *self._variant_settings()):
            for method in variant.keys() - self.config["plugins"].keys():
                for key in variant[method].keys() & _MANAGED.keys():
                    raise TailwiseError(f"{method}: set {key} with the config key {_MANAGED[key]}.")
                make_method(method, spec.settings.get(method, {}) | variant[method])


def _require_file(path: str, key: str) -> None:
    if not Path(path).is_file():
        raise file_error(path, f"no such file, though {key} names it.")


def _require_known(kind: str, names: Iterable[str], valid: list[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown_name(kind, name, set(valid))


def load_studies(root: PathLike, overrides: Mapping[str, Any]) -> dict[str, Study]:
    """The studies `demo`, `paper` and `default`, from the workflow in `root` and a user's settings.

    `default` is the user's own study if they named any data set, and otherwise the demo.
    """
    schema = read_schema(root)
    defaults = checked(read_yaml(Path(root, "config.yaml")), schema)
    overrides = checked(overrides, schema)
    presets = merged(defaults.pop("presets"), overrides.pop("presets", {}))
    presets = {name: checked(preset, schema) for name, preset in presets.items()}
    own = merged(defaults, overrides)
    own["datasets"] = own["datasets"] or [n for n in own["data"] if "train" in own["data"][n]]
    if own["name"] in _RESERVED_FOLDERS:
        raise TailwiseError(f"results/{own['name']} is taken: choose another `name`.")
    if not overrides.get("datasets"):
        overrides.pop("datasets", None)

    paper = merged(defaults, presets["paper"], overrides)
    supplied = [name for name, entry in catalogue.CATALOGUE.items() if entry.user_supplied]
    if "datasets" not in overrides:
        mirror = paper["mirror"] or os.environ.get("TAILWISE_DATA")
        paper["datasets"] = [
            *paper["datasets"],
            *(n for n in supplied if catalogue.in_mirror(n, mirror)),
        ]
    paper_sets = [name for name in presets["paper"]["datasets"] if name not in GENERATED] + supplied
    studies = {
        "demo": Study("demo", merged(defaults, presets["demo"], overrides)),
        "paper": Study("paper", paper, paper_sets),
    }
    return studies | {"default": Study(own["name"], own) if own["datasets"] else studies["demo"]}
