"""Refuse work that cannot fit in memory, before the system kills the process for it."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tailwise.errors import TailwiseError

_Item = TypeVar("_Item")

#: Reading the limits takes longer than ranking one row does, so fewer bytes are not checked.
_SURELY_FITS = 2**26
_GROUPS, _HIERARCHIES = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_bytes() -> int:
    """The machine's memory, or less under a limit on this process or its control group."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(cap)
    with suppress(OSError):  # Containers and Slurm's allocations set these, on Linux.
        limits += list(_control_group_limits())
    return min(limits)


def _control_group_limits() -> Iterator[int]:
    """Those of this process's group and of each above it, in either version of cgroups."""
    for line in _GROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root, name = _HIERARCHIES, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _HIERARCHIES / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = Path(path.lstrip("/"))
        for file in (root / each / name for each in (group, *group.parents)):
            if file.exists() and (text := file.read_text().strip()).isdigit():
                yield int(text)


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    if n_bytes > _SURELY_FITS and n_bytes > (limit := usable_bytes()):
        raise TailwiseError(
            f"{what} needs at least {n_bytes / 2**30:,.1f} GiB of memory, "
            f"and there are {limit / 2**30:,.1f}. {cure}"
        )


def list_if_it_fits(items: Iterable[_Item], share: float) -> list[_Item] | None:
    """`list(items)`, or None as soon as their arrays take over a `share` of the usable memory."""
    kept, left, seen = [], share * usable_bytes(), set[int]()
    for item in items:
        kept.append(item)
        if (left := left - _array_bytes(item, seen)) < 0:
            return None
    return kept


def _array_bytes(value: object, seen: set[int]) -> int:
    """The size of the arrays in a value, its items and its attributes, but for those `seen`."""
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    within = value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values()
    return sum(_array_bytes(each, seen) for each in within)
