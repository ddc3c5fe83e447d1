"""Refuse work that cannot fit in memory, before the system kills the process for it."""

from __future__ import annotations

import os
import resource

from tailwise.errors import TailwiseError


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limit = min(limit, cap)
    if n_bytes > limit:
        raise TailwiseError(
            f"{what} needs at least {n_bytes / 2**30:,.1f} GiB of memory, "
            f"and there are {limit / 2**30:,.1f}. {cure}"
        )
