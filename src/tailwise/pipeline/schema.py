"""The shape of the workflow's settings, which config.yaml explains.

`python -m tailwise.pipeline.schema` prints workflow/schemas/config.schema.yaml, for editors.
Values arrive as text from `--config` and from `read_yaml`, and get their types here.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Required, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from tailwise.utils.text_values import parse_value

_T = TypeVar("_T")


def _as_list(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return [item.strip() for item in str(value).split(",")]
    return [] if value is None else value


def _parsed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _parsed(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_parsed, value))
    return parse_value(value) if isinstance(value, str) else value


def _matching(pattern: str, meaning: str) -> AfterValidator:
    def check(value: Any) -> Any:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(f"{value!r} is not {meaning}")
        return value

    return AfterValidator(check)


Parsed = Annotated[_T, BeforeValidator(_parsed)]
Section = Annotated[_T, BeforeValidator(lambda value: {} if value is None else value)]
List = Annotated[list[_T], BeforeValidator(_as_list)]
Set = Annotated[List[_T], AfterValidator(lambda values: list(dict.fromkeys(values)))]
Some = Annotated[_T, Field(min_length=1)]

_SIGNS = "letters, digits and the signs _ . = -"
Name = Annotated[str, _matching(r"(?a)[^\W_][\w.=-]{0,59}", f"a name of at most 60 {_SIGNS}")]
FileName = Annotated[
    str,
    _matching("[a-z0-9][a-z0-9_-]{0,59}", "a name of at most 60 small letters, digits, _ and -"),
]
Text = Some[str]
Count = Annotated[int, Field(ge=1)]
CountOrAuto = Annotated[Parsed[Any], _matching(r"auto|[1-9]\d*", "auto, or a whole number from 1")]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Seed = Annotated[int, Field(ge=0)]
Weighting = Literal["raw", "unit", "tfidf", "log-tfidf"]
#: One method's settings, which the method itself checks; and such settings by the method's name.
Values = Section[dict[str, Parsed[Any]]]
Settings = Section[dict[str, Values]]
Variants = Section[dict[Name, Settings]]
Ranges = Section[dict[str, Some[List[Parsed[Any]]]]]
Options = Section[dict[str, Parsed[str | int | bool]]]


class Learner(TypedDict, total=False):
    penalty: Some[List[Annotated[float, Field(ge=0)]]]
    step: Positive
    batch: Count
    epochs: Count
    patience: Count


class EqualTerms(TypedDict, total=False):
    trials: Count
    features: Some[Set[Weighting]]
    labels: Some[Set[Literal["tail", "all"]]]
    ranges: Section[dict[str, Ranges]]
    methods: Set[Name]
    split_methods: Set[Name]


TextSplits = TypedDict("TextSplits", {"thesaurus": Set[Text], "with-dev": Set[Text]}, total=False)


class TextTerms(TypedDict, total=False):
    without: Settings
    variants: Variants
    skip: Set[Name]
    splits: Section[TextSplits]


class PerDataset(TypedDict, total=False):
    """The keys that stand at the top of a config, and that a data set may change for itself."""

    methods: Set[Name]
    seeds: Some[Set[Seed]]
    experiments: Set[Name]
    settings: Settings
    variants: Variants
    ablations: Variants
    equal_terms: Section[EqualTerms]
    text_terms: Section[TextTerms]


class Data(PerDataset, total=False):
    train: Text
    test: Text
    train_labels: Text
    test_labels: Text
    label_text: Annotated[Parsed[Any], _matching("(?!True$|None$).+", "a file, `names` or false")]
    filter_pairs: Text
    test_share: Annotated[float, Field(gt=0, lt=1)]
    split_seed: Seed
    options: Options
    title: Text
    synthetic: bool
    features: Weighting
    tail_fraction: Fraction
    tail_at_most: Count
    propensities: Values


_Class = TypedDict("_Class", {"class": Text}, total=False)


class Plugin(_Class, total=False):
    command: Annotated[Text | Some[list[str]], Field(union_mode="left_to_right")]
    example: Text
    title: Text
    settings: Values
    search_space: Ranges
    probabilities: bool
    raw_text: bool
    options: Options
    conda: Text
    resources: Section[dict[str, Parsed[int | str]]]


class Predictions(TypedDict, total=False):
    files: Required[dict[str, Text]]
    title: Text
    probabilities: bool
    options: Options


class Figure(TypedDict, total=False):
    title: Text
    caption: Text
    methods: Set[Text]
    terms: Literal["as-published", "equal-terms"]
    datasets: Set[Name]
    metrics: Set[Text]
    labels: Some[Set[Text]]
    against: Text
    intervals: bool


class Table(Figure, total=False):
    differences: bool


class Show(TypedDict, total=False):
    tables: Section[dict[FileName, Section[Table]]]
    figures: Section[dict[FileName, Section[Figure]]]
    papers: bool
    texts: bool


class TailSizes(TypedDict, total=False):
    fractions: List[Fraction]
    methods: Set[Name]


class Simulated(TypedDict, total=False):
    users: Annotated[int, Field(ge=20)]
    items: Annotated[int, Field(ge=20)]


class Repeated(TypedDict, total=False):
    repeats: Count
    learner: Section[Learner]


class Controlled(Repeated, total=False):
    fit_target: Literal["inverse", "log"]
    leak_test_users: bool
    drop_empty_users: bool
    simulated: Section[Simulated]


class Final(TypedDict, total=False):
    labels: Literal["all", "tail"]
    metric: Text
    methods: Set[Name]
    calibrate: bool


class Presets(TypedDict, total=False):
    """Each is checked as a config of its own."""

    demo: Section[dict[str, Any]]
    paper: Section[dict[str, Any]]


class Workflow(PerDataset, total=False):
    datasets: Set[Name]
    name: Name
    data: Section[dict[Name, Section[Data]]]
    plugins: Section[dict[Name, Plugin]]
    predictions: Section[dict[Name, Predictions]]
    mirror: Parsed[str | None]
    addresses: Set[Text]
    ks: Some[Set[Count]]
    beta: Positive
    depth: Count
    compare_with: Set[Name]
    unstable_methods: Set[Name]
    show: Section[Show]
    final: Section[Final]
    tuned: Settings
    swept_method: Name
    sweeps: Section[dict[str, dict[str, List[Parsed[Any]]] | List[Parsed[Any]]]]
    head_sample: Count
    tail_sizes: Section[TailSizes]
    split_methods: Set[Name]
    controlled: Section[Controlled]
    missing_labels: Section[Repeated]
    shards: CountOrAuto
    shard_seconds: Positive
    threads: CountOrAuto
    finished_only: bool
    presets: Section[Presets]


def adapter(defaults: Mapping[str, Any]) -> TypeAdapter[Any]:
    """The Pydantic adapter that checks a config.

    A key that the `defaults` have and this module lacks must have the same shape as its default.
    """
    further = {key: _like(defaults[key]) for key in defaults.keys() - Workflow.__annotations__}
    rules = with_config(ConfigDict(extra="forbid", coerce_numbers_to_str=True))  # At every depth.
    return TypeAdapter(rules(_section(Workflow.__annotations__ | further)))


def _section(keys: Mapping[str, Any]) -> Any:
    return TypedDict("Config", keys, total=False)  # type: ignore[operator]


_Number = Parsed[int | float]
_Anything = Parsed[Any]
_SCALARS: dict[type, Any] = {bool: bool, int: _Number, float: _Number, str: str}


def _like(default: Any) -> Any:
    """The type of a key that only the defaults declare."""
    if isinstance(default, dict):
        return _section({key: _like(each) for key, each in default.items()}) if default else Values
    if isinstance(default, list):
        return List[_like(default[0] if default else None)]  # type: ignore[misc]
    return _SCALARS.get(type(_parsed(default)), _Anything)


if __name__ == "__main__":
    print("# Written by `python -m tailwise.pipeline.schema`.")
    print(
        yaml.safe_dump(adapter({}).json_schema(), sort_keys=False, default_flow_style=None), end=""
    )
