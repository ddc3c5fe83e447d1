"""The calibration that a model stores, and the calibrated rankings that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.calibration.curves import N_CURVES, SHIFTS, Curves
from tailwise.base.calibration.judged import Judged, best_first
from tailwise.base.calibration.pairs import KINDS, ranked_pairs
from tailwise.base.columns import Batch
from tailwise.base.label_sets import Labels, label_ids
from tailwise.base.method import Method
from tailwise.errors import TailwiseError
from tailwise.metrics.hits import hit_matrix
from tailwise.metrics.thresholds import PrecisionRecallCurve
from tailwise.ranking import Ranking
from tailwise.utils.store import Group

#: The number of each validation row's best labels that are kept, in each label set.
DEPTH = 10
#: The name for all labels that the method scores.
ALL = "all"


@dataclass(frozen=True)
class Calibration:
    curves: Curves
    #: The validation rows by label set, each with probabilities from curves fitted without it.
    held_out: dict[str, Judged]
    #: The `adjustable_settings` at the time of calibration.
    settings: dict[str, Any]

    def rank(self, method: Method, rows: Batch, labels: Labels, k: int) -> Ranking:
        """Return the method's best labels, most probable first. Unscored ones get -inf."""
        ranking, pairs = ranked_pairs(method, rows, {"asked": labels}, k, {"asked"})["asked"]
        probabilities = self.curves.probabilities(pairs)
        order = np.arange(len(probabilities))[:, None], best_first(probabilities, k)
        ids, scores = ranking.labels[order], probabilities[order]
        scores[scores == 0] = -np.inf
        return Ranking(ids, scores, ranking.label_set, probabilities=True)

    def judge(self, method: Method, rows: Batch, Y: sparse.csr_array) -> Judged:
        """Compute the probabilities of the rows' best labels, and mark those that are in `Y`."""
        ranking, pairs = ranked_pairs(method, rows, {ALL: None}, 1, {ALL})[ALL]
        hits = hit_matrix(Y, ranking.labels)
        return Judged(self.curves.probabilities(pairs), hits, pairs.kind, np.diff(Y.indptr))

    def curve(self, method: Method, k: int, labels: Labels) -> PrecisionRecallCurve:
        """Return the precision and recall at every threshold, on the validation rows."""
        label_ids(method, labels)  # Refuses labels that the method cannot rank.
        if k > DEPTH or not (labels is None or isinstance(labels, str)):
            raise TailwiseError(
                f"On the validation rows, a threshold can be chosen for a `k` of up to {DEPTH}, "
                "and for the `labels` all, head, tail or unseen."
            )
        if (name := labels or ALL) not in self.held_out:
            raise TailwiseError(f"The validation rows were ranked for no {name} label.")
        return self.held_out[name].curve(k)

    def group(self) -> Group:
        sets = self.held_out.items()
        of_sets = {f"{name}.{key}": x for name, each in sets for key, x in vars(each).items()}
        return (
            vars(self.curves) | {"settings": self.settings, "sets": list(self.held_out)} | of_sets
        )

    @classmethod
    def from_group(cls, group: Group) -> Calibration:
        """Return a stored calibration. Raise ValueError if it is inconsistent."""
        knots = check.values(group, "knots", None, dtype=np.float64)
        check.require(len(knots) and np.all(np.diff(knots) > 0), "knots does not ascend")
        shape = N_CURVES, len(knots) - 1 + SHIFTS
        curves = Curves(knots, check.values(group, "coefficients", *shape, dtype=np.float64))
        check.require(ALL in group["sets"], "its validation rows are missing")
        held_out = {name: _stored_set(group, name) for name in group["sets"]}
        return cls(curves, held_out, dict(group["settings"]))


def _stored_set(group: Group, name: str) -> Judged:
    given = check.values(group, f"{name}.probabilities", None, None)
    check.require(np.all((given >= 0) & (given < 1)), "a probability is out of range")
    hits = check.values(group, f"{name}.hits", *given.shape, dtype=np.bool_)
    kinds = check.ids(group, f"{name}.kinds", *given.shape, below=len(KINDS))
    if isinstance(true_counts := group[f"{name}.true_counts"], int):
        check.require(true_counts >= hits.sum(), "it has more hits than true labels")
    else:
        check.ids(group, f"{name}.true_counts", len(given), below=2**31)
        check.require(np.all(true_counts >= hits.sum(axis=1)), "it has more hits than true labels")
    return Judged(given, hits, kinds, true_counts)


def adjustable_settings(method: Method) -> dict[str, Any]:
    """Return the settings that can change the scores or the tail without a refit."""
    best = method.with_best_params()
    keys = "tail_fraction", "tail_at_most", *method.scoring_settings
    return {key: getattr(best, key) for key in keys}


def calibration_of(method: Method) -> Calibration | None:
    """Return the model's calibration or None. Refuse one whose settings have changed since."""
    calibration: Calibration | None = vars(method).get("calibration_")
    if calibration and (now := adjustable_settings(method)) != calibration.settings:
        changed = " and ".join(key for key in now if now[key] != calibration.settings.get(key))
        raise TailwiseError(f"This model was calibrated with another {changed}. Fit it again.")
    return calibration


def required_calibration(method: Method) -> Calibration:
    if not (calibration := calibration_of(method)):
        raise TailwiseError(
            "This model is not calibrated. Fit it with --calibrate, or calibrate=True in Python."
        )
    return calibration
