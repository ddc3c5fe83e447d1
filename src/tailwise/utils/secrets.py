"""Keep settings that look like secrets out of all that tailwise writes or prints.

A run swaps each secret for a placeholder as it reads its config, and only a plugin or a download
swaps it back. The secrets themselves reach the jobs through the environment.
"""

from __future__ import annotations

import hmac
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, unquote

MASK = "***"

_VARIABLE = "TAILWISE_SECRETS"
_PLACEHOLDER = re.compile(r"\*\*\*[0-9a-f]{8}")
#: It is matched with a name in snake case.
_SECRET_NAME = re.compile(
    r"pass_?(word|wd|phrase|code)|secret(?!ar)|credential|authori[sz]ation|authentication|cookie"
    r"|(api|access|private|auth|app|license)_?(key|token)"
    r"|(^|_)(pass|pwd?|o?auth|creds?|bearer|jwt|sig|signature)(_|$)"
    r"|(token|(^|_)key)(_?\d+|_value|_string)?$"
)
_COUNT_NAME = re.compile(r"(^|_)(max|min|n|num|per)_(\w+_)?(token|pass)$")
_USER_IN_ADDRESS = re.compile(r"://(?P<secret>[^/\s]+)@")
#: As in an address's query, a connection string or a header. Looking ahead lets matches overlap.
_NAMED_IN_TEXT = re.compile(
    r"""(?P<name>[\w.-]+)["']?\s*[=:]\s*["']?(?i:bearer |basic )?(?=(?P<secret>[^\s&;,"'}]+))"""
)
#: A shorter secret would be found in ordinary words and numbers.
_SHORTEST_SOUGHT = 5

#: Gives what stands in for a secret.
Mask = Callable[[Any], str]


def masked(config: Any, mask: Mask = lambda _: MASK, *, all_settings: bool = False) -> Any:
    """A config with each secret masked: in `addresses`, and at any depth in a plugin's settings.

    Elsewhere a key such as `token` is the name of a data set or a table, unless `all_settings`
    says that the value holds nothing but settings.
    """
    parts = [] if all_settings else [config, *(config.get("presets") or {}).values()]
    plugins = {
        name
        for part in parts
        if isinstance(part.get("plugins"), Mapping)
        for name in part["plugins"]
    }

    def walk(value: Any, key: str, in_settings: bool, is_secret: bool) -> Any:
        if isinstance(value, Mapping):
            return {
                name: entry(each, str(name), key, in_settings, is_secret)
                for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [walk(each, key, in_settings, is_secret) for each in value]
        if is_secret and value not in (None, "") and not isinstance(value, bool):
            return mask(value)
        return _masked_within(value, mask) if in_settings and isinstance(value, str) else value

    def entry(value: Any, key: str, above: str, in_settings: bool, is_secret: bool) -> Any:
        if key in ("class", "title") and isinstance(value, str):
            return value
        if in_settings:
            return walk(value, key, True, is_secret or _names_a_secret(key))
        opens = above not in ("data", "files") and (key in plugins or key == "addresses")
        return walk(value, key, opens, False)

    return walk(config, "", all_settings, False)


def _names_a_secret(name: str) -> bool:
    snake_case = re.sub(r"(?<=[a-z\d])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")
    return bool(_SECRET_NAME.search(snake_case) and not _COUNT_NAME.search(snake_case))


def _masked_within(text: str, mask: Mask) -> str:
    found = [*_USER_IN_ADDRESS.finditer(text)]
    found += (match for match in _NAMED_IN_TEXT.finditer(text) if _names_a_secret(match["name"]))
    pieces, done = list[str](), 0
    for start, end in sorted(match.span("secret") for match in found):
        if start >= done:
            pieces += text[done:start], mask(text[start:end])
            done = end
    return "".join(pieces) + text[done:]


def hidden(config: Any, salt: Callable[[], bytes]) -> Any:
    """A config with a placeholder for each secret, which this process and its children can reveal.

    A placeholder changes with its secret, so that no result is stale. Without the salt, it says
    nothing about it.
    """
    known = _known()

    def placeholder(secret: Any) -> str:
        if secret in known:
            return str(secret)
        name = MASK + hmac.digest(salt(), json.dumps(secret).encode(), "sha256")[:4].hex()
        known[name] = secret
        os.environ[_VARIABLE] = json.dumps(known)
        return name

    return masked(config, placeholder)


def revealed(value: Any) -> Any:
    """A setting with the secret in the place of each placeholder, at any depth."""
    if isinstance(value, Mapping):
        return {key: revealed(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    if not (isinstance(value, str) and _PLACEHOLDER.search(value)):
        return value
    known = _known()
    return known.get(value, _PLACEHOLDER.sub(lambda x: str(known.get(x[0], x[0])), value))


def scrubbed(text: str, settings: Any = None) -> str:
    """A message or log without the secrets that were hidden, or that these settings hold."""
    secrets = list(_known().values())

    def collect(secret: Any) -> str:
        secrets.append(secret)
        return MASK

    masked(settings, collect, all_settings=True)
    # Of `user:password` and `Bearer token`, the last part may be quoted alone.
    parts = {
        x for each in map(str, secrets) for x in (each, re.split("[: ]", each, maxsplit=1)[-1])
    }
    spellings = {
        x for part in parts for x in (part, repr(part)[1:-1], quote(part, ""), unquote(part))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_SOUGHT:
            text = text.replace(spelling, MASK)
    return text


def _known() -> dict[str, Any]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))
