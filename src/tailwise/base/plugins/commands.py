"""A program's command: its words, the fields in them, and the files that it names."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from tailwise.base.plugins.adapter import files_named
from tailwise.errors import TailwiseError

_FILES = "train", "test", "scores"
#: The fields that a run fills in. Any other is one of the program's settings.
SUPPLIED = *_FILES, "seed", "threads"

_FIELD = re.compile(r"(?<!\$)\{([A-Za-z_][\w.-]*)\}")
_SHELLS = {"sh", "bash", "dash", "ksh", "zsh"}
_OPERATOR = re.compile(r"\||\|\||&&|;|[12&]?>>?(\{\w+\}|&\d)?|<(\{\w+\})?")
_QUOTED, _BARE = re.compile(r"""(?<=["'])[^"'\n]+"""), re.compile(r"[\w./~+-]+")
#: A larger text file is taken to be data, and is not searched for the names of other files.
_SCRIPT_BYTES = 100_000


class Command:
    """A list of words, or a text that is split into words once, before any field is filled."""

    def __init__(self, given: str | Sequence[str]) -> None:
        try:
            self.words = shlex.split(given) if isinstance(given, str) else list(given)
        except ValueError as error:
            raise TailwiseError(f"The command {given!r} cannot be read: {error}.") from None
        self.fields = {name for word in self.words for name in _FIELD.findall(word)}
        if missing := [name for name in _FILES if name not in self.fields]:
            raise TailwiseError(f"The command {given!r} needs {{{missing[0]}}}.")
        self.name = Path(self.words[0]).name
        has_shell = any(Path(word).name in _SHELLS for word in self.words)
        for before, word in pairwise(self.words):
            is_code = has_shell and re.fullmatch("-[a-z]*c", before) and _FIELD.search(word)
            if is_code or _OPERATOR.fullmatch(word):
                raise TailwiseError(
                    f"The command {given!r} has the shell code {word!r}. Put that in a script, "
                    'which gets the paths and settings as "$1", "$2" and so on.'
                )

    def filled(self, values: Mapping[str, Any]) -> list[str]:
        """The words with each field's value: a text as it is, and anything else as JSON."""

        def spelled(field: re.Match[str]) -> str:
            value = values[field[1]]
            return str(value) if isinstance(value, str | Path) else json.dumps(value)

        return [_FIELD.sub(spelled, word) for word in self.words]

    def files(self) -> list[str]:
        """The files that it names, and those that a script among them names in turn.

        What Python reads is traced while it runs, so its scripts need no search.
        """
        named = [x for word in self.words for x in (word, word.partition("=")[2])]
        found = set(files_named([*named, shutil.which(self.words[0])]))
        waiting = list(map(Path, found))
        while waiting:
            script = waiting.pop()
            if script.suffix == ".py" or script.stat().st_size > _SCRIPT_BYTES:
                continue
            text = script.read_bytes().decode(errors="replace")
            words = () if "\0" in text else _QUOTED.findall(text) + _BARE.findall(text)
            paths = {x for word in words for x in (word, f"{script.parent}/{word}")}
            new = {os.path.normpath(x) for x in paths if os.path.isfile(x)} - found  # noqa: PTH113 (it never raises)
            found |= new
            waiting += map(Path, new)
        return sorted(found)
