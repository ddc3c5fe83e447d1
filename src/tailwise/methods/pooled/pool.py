"""Reuse the workspaces of threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Pool(Generic[_Item]):
    """Lends each item to one thread at a time. It has no lock that a fork could inherit."""

    def __init__(self, make: Callable[[], _Item]) -> None:
        self._make, self._idle = make, [make()]

    @contextmanager
    def borrow(self) -> Iterator[_Item]:
        """An item that was in use during an error is dropped, since its state is unknown."""
        try:
            item = self._idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self._idle.append(item)
