"""Why TAIL's head scores hurt on WordNet, by experiments on validation rows."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Report, Table, dataset, title
from tailwise import TAIL
from tailwise.base.training import begin, run_stage
from tailwise.data.dataset import Rows, Schema
from tailwise.metrics.hits import hit_matrix
from tailwise.model_selection.validation import validation_split

OTHER_DATA = ("bibtex", "delicious", "cve", "citeulike-t")
VARIANTS: dict[str, dict[str, Any]] = {
    "Distances only": {"neighbours": 0},
    "head_scale=0.3": {"head_scale": 0.3},
    "head_scale=0.1": {"head_scale": 0.1},
}

METHOD = """
Tf-idf rows, seed 0. Models are fitted on 80% of the training rows and judged on the other 20%, with
the tail found again on the first part; test rows are not used. A score is the sum of a *distance
term* and a *head term*. A term's *lift* is its value less its median over the validation rows that
have a tail label. [The TAIL page](../../docs/methods/tail.md) draws the conclusions.
"""


def run() -> Report:
    wordnet = Study("wordnet")
    remedies = [wordnet.remedies(), *(Study(name).remedies() for name in OTHER_DATA)]
    return Report(
        "Why head scores hurt TAIL on WordNet",
        METHOD,
        [*diagnose(wordnet), Table("Tail P@1 (%) with the head scores scaled down.", remedies)],
    )


class Study:
    """Variants of one TAIL model, which share its head classifiers."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.train, validation = validation_split(dataset(name).train)
        self.model = TAIL(features="tfidf").fit(self.train.X, self.train.Y)
        self.tail, self.n_rows = self.model.tail_labels_, len(validation)
        # No other row can hold a hit, so no other row is scored.
        self.judged = self.with_tail_labels(validation)

    def with_tail_labels(self, rows: Rows) -> Rows:
        return rows.take(np.flatnonzero(rows.Y[:, self.tail].sum(axis=1)))

    def precision(self, scores: np.ndarray) -> float:
        best = self.tail[scores.argmax(axis=1)]
        return 100 * hit_matrix(self.judged.Y, best[:, None]).sum() / self.n_rows

    def refit(self, **settings: Any) -> float:
        model = TAIL(features="tfidf", **settings)
        begin(model, self.train, Schema())
        if not model.cross_fit:
            model.parts_["heads"] = self.model.parts_["heads"]
        for stage in model.stages():
            if stage.name not in model.parts_:
                model.parts_[stage.name] = [x for _, x in run_stage(model, stage, self.train)[1]]
        return self.precision(model.decision_function(self.judged.X, self.tail))

    def terms(self, X: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """The distance term, with the bias, and the head term."""
        rows, *parts = self.model.parts_["labels"]
        muted = copy.copy(self.model)
        silent = [part | {"head_weights": 0 * part["head_weights"]} for part in parts]
        muted.parts_ = self.model.parts_ | {"labels": [rows, *silent]}
        distance = muted.decision_function(X, self.tail)
        return distance, self.model.decision_function(X, self.tail) - distance

    def remedies(self) -> dict[str, Any]:
        default = self.precision(self.model.decision_function(self.judged.X, self.tail))
        variants = {name: self.refit(**settings) for name, settings in VARIANTS.items()}
        return {"Data": title(self.name), "Rows": self.n_rows, "Default": default, **variants}


def diagnose(study: Study) -> list[Table]:
    own = study.with_tail_labels(study.train)
    own = own.take(np.arange(0, len(own), 4))
    truth, own_truth = (rows.Y[:, study.tail].toarray() > 0 for rows in (study.judged, own))
    terms, own_terms = study.terms(study.judged.X), study.terms(own.X)
    levels = [np.median(term, axis=0) for term in terms]
    distance, head = (term - level for term, level in zip(terms, levels, strict=True))
    level, scores = sum(levels), sum(terms)
    wrongly_first = (scores == scores.max(axis=1, keepdims=True)) & ~truth
    lifts = [
        {
            "Term": name,
            "Training positives": (own_terms[at] - levels[at])[own_truth].mean(),
            "Validation positives": lift[truth].mean(),
            "Labels wrongly ranked first": lift[wrongly_first].mean(),
            "Standard deviation over all pairs": lift.std(),
        }
        for at, (name, lift) in enumerate({"Distance": distance, "Head": head}.items())
    ]
    experiments = {
        "Default": study.precision(scores),
        "Refitted on cross-fitted head scores": study.refit(cross_fit=True),
        "Every label moved to the same median score": study.precision(distance + head),
        "Head lift alone": study.precision(head),
        "Distance lift alone": study.precision(distance),
        **{
            f"Distance lift × {factor}, nothing refitted": study.precision(
                factor * distance + head + level
            )
            for factor in (3, 10)
        },
    }
    neighbours = np.concatenate([part["neighbours"] for part in study.model.parts_["labels"][1:]])
    sets = len(np.unique(np.sort(neighbours), axis=0))
    caption = (
        f"WordNet's {len(neighbours):,} tail labels have {sets:,} different sets of neighbours."
    )
    return [
        Table(f"{caption} Mean lift of each term.", lifts),
        Table(
            "WordNet, one change at a time.",
            [{"Experiment": name, "Tail P@1 (%)": value} for name, value in experiments.items()],
        ),
    ]
