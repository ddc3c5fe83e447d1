"""The last stage of training, and how its parts are checked and merged for prediction.

The first part holds the fallback's coefficients and the names of the networks' inputs. The networks
for the labels with a training row follow, and then, with label text, those for unseen labels.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tailwise.base import checks as check
from tailwise.base.stages import Part, Task
from tailwise.methods.pooled.reranking.fallback import fit_fallback
from tailwise.methods.pooled.reranking.forward import CLIP, UNITS_AT_ONCE, Network
from tailwise.methods.pooled.reranking.training import fit_network

#: The prefixes of the stored keys: for the two ensembles, and for the fallback's training pairs.
SEEN, UNSEEN, FALLBACK = "", "unseen_", "outside_"
#: The prior shrinks the hidden units that training has no use for. A unit that cannot change a
#: logit by this much, whatever the inputs, is dropped for prediction.
_NEGLIGIBLE = 1e-7


class Ensemble(NamedTuple):
    """Networks that read the same named features, standardised in the same way."""

    names: Sequence[str]
    networks: Sequence[Part]

    def merged(self, shift: float = 0) -> Network:
        """Return one network whose logit is the mean of the networks' logits, plus `shift`."""
        hidden, biases, output = (
            np.concatenate([each[key] for each in self.networks], axis=-1, dtype=np.float64)
            for key in ("hidden", "hidden_bias", "output")
        )
        output /= len(self.networks)
        effect = np.abs(output) * (CLIP * np.abs(hidden).sum(axis=0) + biases)
        used = np.flatnonzero(effect >= _NEGLIGIBLE)
        padding = 0, -len(used) % UNITS_AT_ONCE
        arrays = (
            np.pad(hidden.T[used], [padding, (0, 0)]),
            *(np.pad(each[used], padding) for each in (biases, output)),
            np.mean([each["direct"] for each in self.networks], axis=0),
            np.mean([each["bias"] for each in self.networks], axis=0) + shift,
            *(self.networks[0][key] for key in ("mean", "scale")),
        )
        return Network(*(np.array(each, np.float32, order="C") for each in arrays))


def ensemble_tasks(
    pairs: Sequence[Part], hidden_groups: Sequence[str], n_networks: int, seed: int, n_rows: int
) -> list[Task]:
    """Return the stage's tasks. The networks see no feature of the `hidden_groups`."""
    kinds = _kinds(pairs[0])

    def joined(key: str) -> np.ndarray:
        return np.concatenate([part[key] for part in pairs])

    def inputs(kind: str) -> list[str]:
        return [x for x in pairs[0][f"{kind}names"] if x.split("/")[0] not in hidden_groups]

    def first_part() -> Part:
        sample = {key: joined(FALLBACK + key) for key in ("counts", "truth", "weight")}
        fallback = fit_fallback(joined(f"{FALLBACK}priority"), **sample, n_rows=n_rows)
        return {"fallback": fallback} | {f"{kind}names": inputs(kind) for kind in kinds}

    def network(kind: str, number: int) -> Part:
        rng = np.random.default_rng([seed, number])
        columns = np.isin(pairs[0][f"{kind}names"], inputs(kind))
        features = joined(f"{kind}features").compress(columns, axis=1)
        return fit_network(features, joined(f"{kind}truth"), joined(f"{kind}offset"), rng)

    return [first_part, *(partial(network, kind, at) for kind in kinds for at in range(n_networks))]


def read_ensembles(parts: Sequence[Part]) -> dict[str, Ensemble]:
    """Return the ensemble for `SEEN` and, if the model has one, for `UNSEEN` labels."""
    first, *networks = parts
    kinds = _kinds(first)
    size = len(networks) // len(kinds)
    return {
        kind: Ensemble(first[f"{kind}names"], networks[at * size : (at + 1) * size])
        for at, kind in enumerate(kinds)
    }


def check_ensembles(parts: Sequence[Part], n_networks: int, reads_text: bool) -> None:
    check.count(parts, 1 + (1 + reads_text) * n_networks)
    check.values(parts[0], "fallback", 4)
    has_unseen = UNSEEN in _kinds(parts[0])
    check.require(has_unseen == reads_text, "its networks do not fit its label text")
    for names, networks in read_ensembles(parts).values():
        for network in networks:
            _check_network(network, len(names))
            alike = (np.array_equal(network[key], networks[0][key]) for key in ("mean", "scale"))
            check.require(all(alike), "its networks are scaled differently")


def _check_network(network: Part, width: int) -> None:
    hidden = check.values(network, "hidden", width, None).shape[1]
    lengths = {"hidden_bias": hidden, "output": hidden, "direct": width, "bias": 1, "mean": width}
    for key, length in lengths.items():
        check.values(network, key, length)
    check.require(np.all(check.values(network, "scale", width) > 0), "scale is not positive")


def _kinds(part: Part) -> list[str]:
    return [SEEN, UNSEEN] if f"{UNSEEN}names" in part else [SEEN]
