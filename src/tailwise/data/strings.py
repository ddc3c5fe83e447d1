"""Many strings in two arrays, so that they can be memory-mapped and cost nothing until read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Strings(Sequence[str]):
    """A sequence of strings that can also be indexed by an array of positions or a mask."""

    utf8: np.ndarray
    #: Where each string starts and ends in `utf8`.
    spans: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> Strings:
        utf8, ends = bytearray(), [0]
        for string in strings:
            utf8 += string.encode(errors="replace")
            ends.append(len(utf8))
        return cls(
            np.frombuffer(utf8, np.uint8), np.column_stack([ends[:-1], ends[1:]]).astype(int)
        )

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, at: Any) -> Any:
        spans = self.spans[at]
        if spans.ndim == 2:
            return Strings(self.utf8, spans)
        return str(self.utf8.data[spans[0] : spans[1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        utf8 = self.utf8.data
        return (str(utf8[start:end], "utf-8") for start, end in self.spans.tolist())


def take(strings: Sequence[str] | None, rows: np.ndarray) -> Strings | None:
    if strings is None:
        return None
    return (strings if isinstance(strings, Strings) else Strings.of(strings))[rows]
