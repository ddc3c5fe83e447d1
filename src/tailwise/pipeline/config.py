"""Read, check and merge the workflow's settings."""

from __future__ import annotations

import codecs
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.pipeline import Config
from tailwise.utils.files import PathLike, write_text
from tailwise.utils.secrets import hidden, scrubbed

_SALT = Path(".snakemake", "tailwise.salt")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class _Loader(yaml.SafeLoader):
    """Reads keys as text, and refuses a repeated key, whose first value YAML would drop."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


# YAML 1.1 reads `010` as 8, `no` as false and `2024-01-01` as a date, even where they are names.
# So values stay text here, and the schema decides what each one is.
for _tag in ("int", "float", "bool", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_yaml(path: PathLike) -> Config:
    """The settings in a YAML or JSON file, however an editor saved it."""
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise file_error(path, f"cannot be read ({error.strerror}).") from None
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    try:
        content = yaml.load(re.sub(r"[ \t]+(?=\r|\n|\Z)", "", text), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if "escape" in str(error.problem):
            hint = " Put a path with backslashes in single quotes."
        raise file_error(path, f"not valid YAML: {error.problem}.{hint}", line) from None
    except yaml.YAMLError:
        raise file_error(path, "not a YAML text file.") from None
    if not isinstance(content, dict | None):
        raise file_error(path, "must hold lines of the form `key: value`.", 1)
    return content or {}


class Defaults:
    """The workflow's config.yaml, and the schema that every config is checked against."""

    def __init__(self, config: PathLike, schema: PathLike) -> None:
        given = read_yaml(config)
        self.schema: Config = yaml.safe_load(Path(schema).read_text(encoding="utf-8"))
        for key, default in given.items():
            self.schema["properties"].setdefault(key, _schema_like(default))
        self.config = checked(given, self.schema)

    @classmethod
    def of_workflow(cls, root: Path) -> Defaults:
        return cls(root / "config.yaml", root / "workflow" / "schemas" / "config.schema.yaml")


def _schema_like(default: Any) -> Config:
    """A key that the schema does not describe must have the shape of its default."""
    if isinstance(default, dict):
        known = {key: _schema_like(each) for key, each in default.items()}
        return {
            "type": "object",
            "properties": known,
            "additionalProperties": {} if not known else False,
        }
    if isinstance(default, list):
        return {"type": "array", "items": _schema_like(default[0]) if default else {}}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string"}
    kind = kinds.get(type(parse_value(default or "null")))
    return {"type": kind} if kind else {}


def checked(settings: Mapping[str, Any], schema: Config) -> Config:
    """`settings` with each value in the type that the schema gives it, or a clear error."""
    result: Config = _typed(settings, schema, "")
    problems = jsonschema.Draft202012Validator(schema).iter_errors(result)
    if (problem := jsonschema.exceptions.best_match(problems)) is not None:
        place = ".".join(map(str, problem.absolute_path))
        expected = problem.schema.get("description")
        cause = f"{problem.instance!r} is not {expected}" if expected else problem.message
        raise TailwiseError(f"Config key {place}: {scrubbed(cause, result)}.")
    return result


def without_secrets(config: Mapping[str, Any], schema: Config) -> Config:
    """A user's settings, checked, with a placeholder for each secret."""
    return dict(hidden(checked(config, schema), _salt))


def _salt() -> bytes:
    """Random bytes that last as long as Snakemake's folder, which is never shared."""
    if not _SALT.exists():
        write_text(_SALT, secrets.token_hex())
    return _SALT.read_bytes()


def merged(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> Config:
    """Later values win. Mappings are merged key by key; lists are replaced."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both else value
    return result


def parse_value(text: str) -> Any:
    """A number, true, false or null if the text spells one, and otherwise the text."""
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _WORDS.get(text.lower(), text)


def _typed(value: Any, schema: Config, place: str) -> Any:
    """Snakemake hands over nested `--config` values as text, as does `read_yaml`."""
    kinds = schema.get("type", [])
    if kinds == ["array", "object"]:
        kinds = "object" if isinstance(value, Mapping) else "array"
    if kinds == "array" and isinstance(value, str | int | float):
        value = [item.strip() for item in str(value).split(",")]
    if value is None and kinds in ("array", "object"):
        value = [] if kinds == "array" else {}
    if isinstance(value, Mapping):
        known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
        for key in value:
            if others is False and key not in known:
                raise unknown_name(f"config key{f' under {place}' if place else ''}:", key, known)
        return {
            str(key): _typed(each, known.get(key, others), f"{place}.{key}".lstrip("."))
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        items = [_typed(each, schema.get("items", {}), place) for each in value]
        named = schema.get("items", {}).get("type") in ("string", "integer")
        return [x for at, x in enumerate(items) if not (named and x in items[:at])]
    if kinds == "string" and isinstance(value, str | int | float):
        if "enum" in schema and value not in schema["enum"]:
            raise unknown_name(f"value of {place}:", value, schema["enum"])
        return str(value)
    if kinds == "boolean" and isinstance(value, str) and value.lower() in ("yes", "no"):
        return value.lower() == "yes"
    return parse_value(value) if isinstance(value, str) else value
