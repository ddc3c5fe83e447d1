"""A study is the settings of one run. All of them are checked before any job starts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tailwise.base.registry import make_method, method_names
from tailwise.data import catalogue
from tailwise.data.dataset import default_weighting
from tailwise.data.formats.companions import named_as_table
from tailwise.data.formats.detect import detect
from tailwise.data.formats.options import VOCABULARY_OPTIONS, Options
from tailwise.data.sources import check_options, files_read
from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.experiments.contract import Setup, Trial
from tailwise.pipeline import Config, discovery
from tailwise.pipeline.config import Defaults, merged
from tailwise.pipeline.propensity_settings import checked_propensities, propensity_files
from tailwise.pipeline.searches import plugin_for, search_terms
from tailwise.report.entrants import PERFECT
from tailwise.report.metric_names import depth_of, every_metric, lower_is_better

#: Data sets that are generated rather than read: their titles and kinds.
GENERATED = {
    "synthetic": ("Demo", "labels"),
    "wiki10-shaped": ("Wiki10-shaped", "labels"),
    "simulated-ratings": ("Simulated ratings", "ratings"),
}
_SHAPES = {"synthetic": "demo"}
_ROW_FILES = ("train", "test", "train_labels", "test_labels")
_FILE_KEYS = (*_ROW_FILES, "label_text", "filter_pairs")
_READING_KEYS = (*_FILE_KEYS, "test_share", "split_seed", "options", "synthetic")
#: Config keys of experiments that a data set may change for itself.
_OWN_TERMS = ("equal_terms", "text_terms", "ablations", "variants")
_WITHOUT_TEXT = ("xc", "libsvm", "dense", "npz", "mat", "citeulike")
_RESERVED_FOLDERS = ("demo", "paper", "reference", "downloads")
#: Method settings that the workflow sets, and the config key that controls each.
_MANAGED = {
    "random_state": "seeds",
    "n_jobs": "threads",
    "tail_fraction": "data.NAME.tail_fraction",
    "tail_at_most": "data.NAME.tail_at_most",
}


@dataclass(frozen=True)
class DataSpec:
    """One data set of a study, with every setting that applies to it."""

    name: str
    title: str
    kind: str
    credit: str
    synthetic: bool
    #: For a user's own data, its files and how to read them.
    own: Config = field(repr=False)
    #: For a catalogue data set: a file or `names` to replace its label text, or False for none.
    label_text: str | Literal[False] | None
    #: The reader options of that file.
    label_text_options: Config
    #: None where the default depends on the data.
    features: str | None
    tail_fraction: float | None
    tail_at_most: int | None
    propensities: Config
    settings: Config
    setup: Setup
    #: Where a catalogue data set is looked for: the `mirror` and the `addresses`.
    sources: Config
    #: The shape of a generated data set.
    generated: Any
    #: The label sets on which a benchmark reports results, besides all labels and the tail.
    label_sets: Sequence[str] = ()

    @cached_property
    def trials(self) -> list[Trial]:
        """The trials of all its experiments. No two may share a line of the tables."""
        trials, seen = self.setup.trials_of(*self.setup.experiments), set()
        for x in trials:
            label_sets = x.label_sets if x.search or x.adds_unseen else None
            if (line := (x.method, x.variant, x.split, x.tail_fraction, label_sets)) in seen:
                raise TailwiseError(
                    f"Two runs of {x.method} on {self.name} are both named {x.variant!r}. "
                    "Rename yours."
                )
            seen.add(line)
        return trials

    def settings_of(self, trial: Trial) -> Config:
        return dict(self.settings.get(trial.method, {}) | dict(trial.settings))

    @cached_property
    def has_raw_text(self) -> bool:
        """Whether its rows may have raw text, as far as the format of its files tells."""
        if not self.own:
            entry = catalogue.CATALOGUE.get(self.name)
            tables = entry and any(map(named_as_table, map(Path, entry.forms["default"][0])))
            return bool(entry and (entry.has_text if entry.is_corpus else tables))
        with suppress(OSError, TailwiseError):  # Reading it will say what is wrong.
            options = Options(**check_options(self.own.get("options", {})))
            return detect(Path(self.own["train"]), options) not in _WITHOUT_TEXT
        return True

    def own_files(self) -> list[str]:
        """The user's files, with those that a reader may open beside them."""
        named = [self.own[key] for key in _ROW_FILES if key in self.own]
        return list(map(str, files_read(named, self.own.get("options", {}) | self.own)))


class Study:
    """The settings of the run in results/<name>/."""

    def __init__(
        self, name: str, config: Config, defaults: Config, paper_sets: Iterable[str] = ()
    ) -> None:
        self.name, self.config, self._defaults = name, config, defaults
        for plugin, entry in config["plugins"].items():
            _check_plugin(plugin, entry)
        self._methods = [*method_names(), *config["plugins"], *config["predictions"]]
        self._check_names()
        if max(config["ks"]) > config["depth"]:
            raise TailwiseError(f"depth must be at least the largest of ks, {max(config['ks'])}.")
        self._check_final()
        self.datasets = {name: self._spec(name) for name in config["datasets"]}
        #: The papers' data sets that this run leaves out.
        self.left_out = [self._spec(name) for name in paper_sets if name not in self.datasets]
        for spec in self.datasets.values():
            self._check_files(spec)
            self._check_settings(spec)

    @property
    def samples(self) -> set[str]:
        """The names of the splits that keep a share of the training rows."""
        setups = (spec.setup for spec in self.datasets.values())
        trials = (trial for setup in setups for trial in setup.trials_of(*setup.experiments))
        return {trial.split for trial in trials if trial.row_share}

    def _spec(self, name: str) -> DataSpec:
        config, given = self.config, self.config["data"].get(name, {})
        own = {key: given[key] for key in _READING_KEYS if key in given}
        own |= {key: str(Path(own[key]).expanduser()) for key in _FILE_KEYS if own.get(key)}
        label_text = own.pop("label_text", None)
        label_text_options = {} if "train" in own else own.pop("options", {})
        own |= {"label_text": label_text} if own and label_text else {}
        entry = None if own else catalogue.CATALOGUE.get(name)
        title, kind = GENERATED[name] if name in GENERATED and not own else (name, "labels")
        title, kind = (entry.title, entry.kind) if entry else (title, kind)
        a, b = entry.jpv if entry else catalogue.Entry.jpv
        has_label_text = bool(entry and entry.has_text if label_text is None else label_text)
        if (at_most := given.get("tail_at_most")) and "tail_fraction" in given:
            raise TailwiseError(f"data.{name}: give tail_fraction or tail_at_most, not both.")
        usual_features = default_weighting(text=True) if entry and entry.is_corpus else None
        usual_fraction = entry.tail_fraction if entry and not at_most else None

        def narrowed(key: str, values: Iterable[str]) -> list[str]:
            return [value for value in dict.fromkeys(values) if value in given.get(key, [value])]

        scored = [tool for tool, known in config["predictions"].items() if name in known["files"]]
        fitted = [
            x for x in (*config["methods"], *config["plugins"]) if x not in config["predictions"]
        ]
        asked = narrowed("experiments", config["experiments"])
        experiments = {
            each.name: each
            for each in discovery.experiments().values()
            if each.kind == kind and (each.always or each.name in asked)
        }
        return DataSpec(
            name=name,
            title=given.get("title", title),
            kind=kind,
            credit=entry.credit if entry else "",
            synthetic=entry.synthetic if entry else own.get("synthetic", not own),
            own=own,
            label_text=label_text if entry else None,
            label_text_options=label_text_options,
            features=given.get("features", usual_features),
            tail_fraction=given.get("tail_fraction", usual_fraction),
            tail_at_most=at_most,
            propensities=checked_propensities(given.get("propensities", {}), a, b),
            settings=merged(config["settings"], given.get("settings", {})),
            setup=Setup(
                merged(config, {key: given[key] for key in _OWN_TERMS if key in given}),
                self._defaults,
                narrowed("methods", [*fitted, *scored]),
                self._methods,
                given.get("seeds", config["seeds"]),
                entry.resplits if entry else (),
                experiments,
                entry.special_splits if entry else (),
                has_label_text,
            ),
            sources={"mirror": _mirror_of(config), "addresses": config["addresses"]},
            generated=config["controlled"]["simulated"]
            if kind == "ratings"
            else _SHAPES.get(name, name),
            label_sets=entry.label_sets if entry else (),
        )

    def _check_names(self) -> None:
        config = self.config
        own = [name for name, given in config["data"].items() if "train" in given]
        for name, given in config["data"].items():
            entry = catalogue.CATALOGUE.get(name)
            allowed = ["label_text"] if entry and entry.kind == "labels" else []
            for_vocabulary = given.get("options", {}).keys() <= set(VOCABULARY_OPTIONS)
            if allowed and given.get("label_text") and for_vocabulary:
                allowed.append("options")
            stray = [key for key in _READING_KEYS if key in given and key not in allowed]
            if name not in own and stray:
                raise TailwiseError(f"data.{name} has `{stray[0]}` but no `train` file.")
        scored = [name for tool in config["predictions"].values() for name in tool["files"]]
        named = [*config["datasets"], *config["data"], *scored]
        _require_known("data set", named, [*catalogue.CATALOGUE, *GENERATED, *own])
        for name in self._methods:
            if name == PERFECT.method or self._methods.count(name) > 1:
                raise TailwiseError(f"The method name {name!r} is taken. Choose another.")
        optional = [name for name, each in discovery.experiments().items() if not each.always]
        for given in (config, *config["data"].values()):
            _require_known("method", given.get("methods", []), self._methods)
            _require_known("experiment", given.get("experiments", []), optional)
        _require_known("method", config["compare_with"], self._methods)

    def _check_final(self) -> None:
        terms, k = self.config["final"], depth_of(self.config["final"]["metric"])
        _require_known("method", terms["methods"], self._methods)
        names = every_metric([k], self.config["beta"])
        higher_is_better = [x for x in names if not lower_is_better(x)]
        _require_known("final.metric", [terms["metric"]], higher_is_better)
        if k > self.config["depth"]:
            raise TailwiseError(f"depth must be at least {k}, for final.metric {terms['metric']}.")

    def _check_files(self, spec: DataSpec) -> None:
        check_options(spec.own.get("options", spec.label_text_options))
        for table in files_read([], {"label_text": spec.label_text}):
            _require_file(str(table), f"data.{spec.name}.label_text")
        for path in propensity_files(spec.propensities):
            _require_file(path, f"data.{spec.name}.propensities")
        for name, tool in self.config["predictions"].items():
            if name in spec.setup.methods:
                _require_file(tool["files"][spec.name], f"predictions.{name}")

    def _check_settings(self, spec: DataSpec) -> None:
        """Make every method with the settings of every experiment, whether or not it runs."""
        if spec.kind == "labels" and not spec.setup.methods:
            raise TailwiseError(f"No method is left to run on {spec.name}: see `methods`.")
        plugins, experiments = self.config["plugins"], discovery.experiments()
        everything = replace(spec.setup, methods=self._methods, experiments=experiments)
        trials = everything.trials_of(*experiments)
        for trial in [
            *map(Trial, spec.settings),
            *(x for x in trials if x.settings),
            *map(Trial, plugins),
        ]:
            method, settings = trial.method, spec.settings_of(trial)
            _require_known("method", [method], [*method_names(), *plugins])
            if method not in plugins:
                if key := next((key for key in _MANAGED if key in settings), None):
                    raise TailwiseError(f"{method}: set {key} with the config key {_MANAGED[key]}.")
                make_method(method, settings)
            elif method in spec.setup.methods:
                plugin_for(plugins[method], settings, trial)
        for trial in trials:
            name, settings = trial.method, spec.settings.get(trial.method, {})
            if not trial.search or trial.split != "default":
                continue
            if name in plugins and name in spec.setup.methods:
                plugin, _ = plugin_for(plugins[name], settings, trial)
                search_terms(name, plugin, trial.search)
            elif name not in plugins and trial.search.ranges:
                search_terms(name, make_method(name, settings), trial.search)


def _mirror_of(config: Config) -> str | None:
    mirror = config["mirror"] or os.environ.get("TAILWISE_DATA")
    return str(Path(mirror).expanduser()) if mirror else None


def _check_plugin(name: str, entry: Config) -> None:
    if len(entry.keys() & {"class", "command", "example"}) != 1:
        raise TailwiseError(f"plugins.{name} needs one of `class`, `command` and `example`.")
    if "class" in entry and (extra := entry.keys() - {"class", "title", "settings", "resources"}):
        raise TailwiseError(
            f"plugins.{name}: `{min(extra)}` is for a program, and not for a class."
        )
    if entry.get("conda", "").endswith((".yaml", ".yml")):
        _require_file(entry["conda"], f"plugins.{name}.conda")


def _require_file(path: str, key: str) -> None:
    if not Path(path).is_file():
        raise file_error(path, f"no such file, though {key} names it.")


def _require_known(kind: str, names: Iterable[str], valid: list[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown_name(kind, name, set(valid))


def _without_overridden(preset: Config, asked: Config) -> Config:
    """A preset without those settings of its data sets that the user has set for the whole run."""

    def without(given: Config, asked: Config) -> Config:
        nested = (key for key in given if isinstance(asked.get(key), dict))
        kept = {key: value for key, value in given.items() if key not in asked}
        return kept | {key: without(given[key], asked[key]) for key in nested}

    return preset | {
        "data": {name: without(x, asked) for name, x in preset.get("data", {}).items()}
    }


def load_studies(shipped: Defaults, overrides: Mapping[str, Any]) -> dict[str, Study]:
    """The studies `demo`, `paper` and `default`, with a user's settings.

    `default` is the user's own study if they named any data set, and otherwise the demo.
    """
    defaults, overrides = dict(shipped.config), shipped.checked(overrides)
    presets = merged(defaults.pop("presets"), overrides.pop("presets", {}))
    presets = {
        name: _without_overridden(shipped.checked(x), overrides) for name, x in presets.items()
    }
    own = merged(defaults, overrides)
    own["datasets"] = own["datasets"] or [n for n in own["data"] if "train" in own["data"][n]]
    if own["name"] in _RESERVED_FOLDERS:
        raise TailwiseError(f"results/{own['name']} is taken: choose another `name`.")
    if not overrides.get("datasets"):
        overrides.pop("datasets", None)

    paper = merged(defaults, presets["paper"], overrides)
    supplied = [name for name, entry in catalogue.CATALOGUE.items() if entry.user_supplied]
    if "datasets" not in overrides:
        present = [name for name in supplied if catalogue.in_mirror(name, _mirror_of(paper))]
        paper["datasets"] = paper["datasets"] + present
    paper_sets = [name for name in presets["paper"]["datasets"] if name not in GENERATED] + supplied
    demo = Study("demo", merged(defaults, presets["demo"], overrides), defaults)
    return {
        "demo": demo,
        "paper": Study("paper", paper, defaults, paper_sets),
        "default": Study(own["name"], own, defaults) if own["datasets"] else demo,
    }
