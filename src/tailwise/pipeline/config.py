"""Read, check and merge the workflow's settings."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tailwise.errors import TailwiseError, file_error, unknown_name
from tailwise.pipeline import Config, schema
from tailwise.utils.files import PathLike, write_text
from tailwise.utils.secrets import hidden, scrubbed

_SALT = Path(".snakemake", "tailwise.salt")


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
    """Read a YAML or JSON file in UTF-8 or UTF-16. Scalars stay strings."""
    try:
        raw = Path(path).read_bytes()
        text = raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise file_error(path, f"cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError as error:
        bad_line = error.object.count(b"\n", 0, error.start) + 1
        raise file_error(path, "the text is not UTF-8. Save the file as UTF-8.", bad_line) from None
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
    """The workflow's config.yaml, which also decides which keys any other config may have."""

    def __init__(self, path: PathLike) -> None:
        given = read_yaml(path)
        self._adapter = schema.adapter(given)
        self.config = self.checked(given)

    def checked(self, settings: Mapping[str, Any]) -> Config:
        """`settings` with each value in the type that the schema gives it, or a clear error."""
        try:
            return dict(self._adapter.validate_python(settings))
        except ValidationError as error:
            problem = error.errors()[0]
        *above, key = place = [x for x in problem["loc"] if isinstance(x, str) and "[" not in x]
        if problem["type"] == "extra_forbidden":
            under = f" under {'.'.join(above)}" if above else ""
            raise unknown_name(f"config key{under}:", key, self._keys_under(above))
        if problem["type"] == "literal_error":
            valid = re.findall("'(.*?)'", problem["msg"])
            raise unknown_name(f"value of {'.'.join(place)}:", problem["input"], valid)
        cause = str(
            problem.get("ctx", {}).get("error") or f"{problem['msg']}, not {problem['input']!r}"
        )
        raise TailwiseError(f"Config key {'.'.join(place)}: {scrubbed(cause, settings)}.")

    def without_secrets(self, settings: Mapping[str, Any]) -> Config:
        """A user's settings, checked, with a placeholder for each secret."""
        return dict(hidden(self.checked(settings), _salt))

    def _keys_under(self, place: list[str]) -> list[str]:
        """The keys that the schema allows at a place in the config, for an error message."""
        part = whole = self._adapter.json_schema()
        for key in place:
            part = part.get("properties", {}).get(key) or part["additionalProperties"]
            part = whole["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        return list(part["properties"])


def _salt() -> bytes:
    """Random bytes for the secrets' placeholders, kept in the private folder .snakemake/."""
    if not _SALT.exists():
        write_text(_SALT, secrets.token_hex())
    return _SALT.read_bytes()


def merged(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> Config:
    """Merge configs, of which later ones win. Mappings merge key by key, and lists are replaced."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both else value
    return result
