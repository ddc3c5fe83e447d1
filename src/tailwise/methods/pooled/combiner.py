"""The last stage: networks that turn the features of a pair into a logit, and the fallback."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tailwise.base import checks as check
from tailwise.base.stages import Part, Task
from tailwise.methods.pooled.fallback import fit_fallback
from tailwise.methods.pooled.network import check_network, fit_network

#: Seen and unseen labels each have a combiner. These begin the keys of its examples and names.
SEEN, UNSEEN = "", "unseen_"


class Combiner(NamedTuple):
    """Networks that read the same named inputs, standardised alike."""

    names: Sequence[str]
    networks: Sequence[Part]


def combiner_tasks(
    examples: Sequence[Part], hidden: Sequence[str], networks: int, seed: int, n_rows: int
) -> list[Task]:
    """The fallback, then the networks of each kind, which see no feature of the `hidden` groups."""
    kinds = _kinds(examples[0])

    def joined(key: str) -> np.ndarray:
        return np.concatenate([part[key] for part in examples])

    def used(kind: str) -> list[str]:
        return [name for name in examples[0][f"{kind}names"] if name.split("/")[0] not in hidden]

    def shared() -> Part:
        keys = "priority", "counts", "truth", "weight"
        sample = {key: joined(f"outside_{key}") for key in keys}
        names = {f"{kind}names": used(kind) for kind in kinds}
        return {"fallback": fit_fallback(**sample, n_rows=n_rows)} | names

    def network(kind: str, number: int) -> Part:
        rng = np.random.default_rng([seed, number])
        columns = np.isin(examples[0][f"{kind}names"], used(kind))
        features = joined(f"{kind}features").compress(columns, axis=1)
        return fit_network(features, joined(f"{kind}truth"), joined(f"{kind}offset"), rng)

    return [shared, *(partial(network, kind, at) for kind in kinds for at in range(networks))]


def combiners(parts: Sequence[Part]) -> dict[str, Combiner]:
    shared, *networks = parts
    kinds = _kinds(shared)
    size = len(networks) // len(kinds)
    return {
        kind: Combiner(shared[f"{kind}names"], networks[at * size : (at + 1) * size])
        for at, kind in enumerate(kinds)
    }


def check_combiners(parts: Sequence[Part], networks: int, reads_text: bool) -> None:
    check.count(parts, 1 + (1 + reads_text) * networks)
    check.values(parts[0], "fallback", 4)
    check.require((UNSEEN in _kinds(parts[0])) == reads_text, "its combiners are not its own")
    for combiner in combiners(parts).values():
        for network in combiner.networks:
            check_network(network, len(combiner.names))
            alike = (np.array_equal(network[x], combiner.networks[0][x]) for x in ("mean", "scale"))
            check.require(all(alike), "its networks are scaled differently")


def _kinds(part: Part) -> list[str]:
    return [SEEN, UNSEEN] if f"{UNSEEN}names" in part else [SEEN]
