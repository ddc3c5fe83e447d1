"""The jobs that choose the best method on validation rows, and fit it on all rows.

No test row affects the choice. The test rows join the training rows only for the last fit.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tailwise.base.calibration.fitting import LEAST_ROWS
from tailwise.base.registry import make_method, method_class
from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.data.strings import Strings
from tailwise.data.words import words
from tailwise.errors import TailwiseError
from tailwise.metrics import Judge
from tailwise.model_selection.search import spelled
from tailwise.model_selection.validation import Validation
from tailwise.pipeline import Config
from tailwise.pipeline.jobs.fitting import chosen_in, with_data_defaults
from tailwise.pipeline.records import tail_fraction_of
from tailwise.pipeline.vectors import read_vector
from tailwise.ranking.ranking import load_rankings, save_rankings
from tailwise.report.metric_names import depth_of
from tailwise.report.text import as_csv, listed
from tailwise.text.shards import stored_vectors
from tailwise.text.terms import numbered


def validate_candidate(
    data: str,
    tail: str,
    vectors: Sequence[str],
    search: Sequence[str],
    method: str,
    settings: Config,
    labels: str,
    depth: int,
    threads: int,
    ranking: str,
) -> None:
    """Rank the validation rows with the settings that the search chose, if there was one."""
    dataset, chosen = Dataset.load(data), chosen_in(search)
    validation = _validation(dataset, tail, labels)
    settings = with_data_defaults(settings, dataset) | chosen
    managed = {"n_jobs": threads, "tail_fraction": validation.tail_fraction}
    estimator = make_method(method, settings | managed)
    with stored_vectors(vectors):
        estimator.fit_rows(validation.train, dataset.schema)
        ranked = estimator.rank_rows(validation.held_out, {labels: validation.labels}, depth)
    chosen |= estimator.chosen_
    save_rankings(ranking, ranked, {"settings": settings | chosen, "chosen": chosen})


def fit_final(
    data: str,
    tail: str,
    vector: str,
    vectors: Sequence[str],
    rankings: Sequence[str],
    dataset: str,
    candidates: Sequence[Config],
    unsaved: Sequence[str],
    labels: str,
    metric: str,
    beta: float,
    calibrate: bool,
    tail_size: Config,
    threads: int,
    model: str,
    choice: str,
) -> str:
    """Fit the best candidate into `model`, and write all validation scores to `choice`.

    The first candidate wins a tie. `unsaved` names the study's methods that have no model file, and
    so cannot win.
    """
    prepared = Dataset.load(data)
    validation = _validation(prepared, tail, labels)
    judge = Judge(
        validation.held_out.Y, validation.labels, read_vector(vector)[0], depth_of(metric)
    )
    lines = []
    for candidate, path in zip(candidates, rankings, strict=True):
        ranked, about = load_rankings(path)
        found = judge.row_metrics(ranked[labels]) | judge.label_metrics(ranked[labels], beta)
        if found[metric].percent is None:
            raise TailwiseError(f"The validation rows have no label for which {metric} is defined.")
        lines.append(candidate | about | found[metric]._asdict())
    winner, *others = lines = sorted(lines, key=lambda line: -line["percent"])
    everything = with_all_rows(prepared)
    if calibrate and len(everything.train) < LEAST_ROWS:
        raise TailwiseError(
            f"Calibrating needs at least {LEAST_ROWS} rows, but there are {len(everything.train)}. "
            "To go without, set `calibrate: false` under `final`."
        )
    settings = winner["settings"] | tail_size | {"n_jobs": threads}
    with stored_vectors(vectors):
        make_method(winner["method"], settings).fit(everything, calibrate=calibrate).save(model)
    _write_choice(choice, lines, labels, metric)

    runners_up = listed([f"{_title(line)} {line['percent']:.2f}" for line in others])
    calibrated = " and calibrated" if calibrate else ""
    sentences = [
        f"The final model of {dataset} is {_title(winner)}"
        + (f" with {spelled(winner['chosen'])}." if winner["chosen"] else "."),
        f"On {judge.rows:,} validation rows, its {metric} on {labels} labels is "
        f"{winner['percent']:.2f}" + (f", against {runners_up}." if others else "."),
        f"It was fitted on all {len(everything.train):,} rows{calibrated}.",
    ]
    if unsaved:
        sentences.append(f"{listed(unsaved)} could not win, as only built-in methods are saved.")
    return " ".join(sentences)


def with_all_rows(dataset: Dataset) -> Dataset:
    """The data set with its test rows added to the training rows, and its words counted again."""
    parts, schema = (dataset.train, dataset.test), dataset.schema

    def joined(name: str) -> Strings | None:
        values = [getattr(part, name) for part in parts]
        if name == "groups" and any(values):  # A row may be in no group.
            values = [each or [""] * len(part) for each, part in zip(values, parts, strict=True)]
        return Strings.of([x for each in values for x in each]) if all(values) else None

    if (texts := joined("texts")) and schema.text:
        counts, columns = numbered(words(text, schema.word_rule) for text in texts)
        n_rows, least = np.bincount(counts.indices), schema.options.get("min_word_rows") or 1
        kept = sorted(word for word, at in columns.items() if n_rows[at] >= least)
        X, schema = counts[:, [columns[word] for word in kept]], replace(schema, feature_names=kept)
    else:
        X = sparse.vstack([part.X for part in parts])
    Y = as_labels(sparse.vstack([part.Y for part in parts]))
    dates = [part.dates for part in parts if part.dates is not None]
    all_dates = np.concatenate(dates) if len(dates) == len(parts) else None
    rows = Rows(as_features(X), Y, joined("ids"), texts, joined("groups"), all_dates)
    return Dataset(rows, Rows(rows.X[:0], Y[:0]), schema, dataset.synthetic)


def _validation(dataset: Dataset, tail: str, labels: str) -> Validation:
    return Validation.of(dataset.train, dataset.schema, labels, tail_fraction_of(tail))


def _title(line: Config) -> str:
    variant = "" if line["chosen"] or line["variant"] == "default" else f" ({line['variant']})"
    return method_class(line["method"]).title + variant


def _write_choice(path: str, lines: Sequence[Config], labels: str, metric: str) -> None:
    header = ["method", "variant", "labels", "metric", "percent", "low", "high", "settings"]
    rows = [
        [line["method"], line["variant"], labels, metric]
        + [round(line[key], 4) for key in ("percent", "low", "high")]
        + [json.dumps(line["chosen"])]
        for line in lines
    ]
    Path(path).write_text(as_csv([header, *rows]), encoding="utf-8")
