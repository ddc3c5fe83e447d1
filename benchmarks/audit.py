"""How many planted label errors an audit finds, beside cleanlab, and what it costs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

import tailwise
from benchmarks import _audit_cleanlab as cleanlab
from benchmarks._audit_errors import KINDS, SHARE, SIMILAR, plant
from benchmarks.harness import Report, Table, cpu_seconds, dataset, title
from tailwise.base.label_errors.listing import DEFAULT_METHOD, FOLDS, named_method
from tailwise.data.dataset import Dataset, Rows, as_labels
from tailwise.data.holdout import fold_numbers, sample

#: The most training rows of each data set. cleanlab needs a dense matrix of rows × labels.
DATA_SETS = {"cve": 6016, "eurlex-titles": 12_000, "gutenberg": 10_000}
#: Its labels follow from a hierarchy, so that none is missing or wrong until it is planted.
CLEAN = "wordnet-text", 10_000
SEED, FIRST, RARE = 2, 50, 10
BINS = 0.05, 0.2, 0.5, 0.8, 1.0

#: For each problem, one or more rankings of cells: `row * n_labels + label`.
Lists = dict[str, list[np.ndarray]]

METHOD = f"""
Errors of all the kinds below are planted together in a random sample of each data set's training
rows, with one seed. Each kind changes about {SHARE:.0%} of the labels. No method gets label names.

| Problem | Kind | What is planted |
| --- | --- | --- |
| Missing | At random | A label is removed |
| Missing | More often if rare | The same, with a chance in proportion to 1/√(the label's rows) |
| Wrong | Uniform | A label is added, and all labels are equally likely |
| Wrong | By frequency | A label is added, with a chance in proportion to its rows |
| Both | Replaced, Confusable | A label gives way to one of its {SIMILAR} nearest, by centroid |
| Both | Displaced, Another row's | A row's labels all give way to those of another row |

A cell is **the percentage of planted errors among the first {FIRST} lines / among as many lines as
were planted**. One kind is judged on the list without the other kinds' errors. *Rare* labels have
at most {RARE} rows, and are judged on the list without other labels. The data's own errors count
as misses. With {FIRST} lines, a percentage has a standard error of up to 7 points.

- *Audit* is `tailwise audit` with its default method, and *Audit, BR* has `--method br`.
- *cleanlab* is `{cleanlab.PACKAGES[0]}` with one-vs-rest logistic regression on tf-idf features,
  and the C of {cleanlab.CS} that has the least validation log loss. Its {cleanlab.FOLDS} folds are
  plain random ones, so its classifier may learn from a row's copies.
- *cleanlab, copies apart* is the same with folds that keep copies together, as the audit's do.
- *cleanlab, Pooled* gets the audit's classifier and folds instead. Its gap to *Audit* is what the
  audit's decoys and its use of a row's other labels and of similar rows add.
- Each of cleanlab's figures is **the best of its rankings, picked after seeing the result**:
  self-confidence, adjusted or not; confidence-weighted entropy; and the pairs that confident
  learning flags first. Each is also tried without the labels that its classifier had no row of.

The audit's features and constants were chosen on Bibtex, CiteULike-t, TIB-SID and WordNet, with
other seeds. Three parts were designed on the data sets below, also with other seeds: the weighting
of copies, the decoys for *Displaced*, and the votes of similar rows. The seed here had no part in
that. *At random*, *By frequency*, *Displaced* and *Another row's* are drawn much as the audit's
decoys are, which favours it.
"""


def run() -> Report:
    cleanlab.install()
    together, by_kind, honesty, costs = [], {False: [], True: []}, [], []
    for name, size in DATA_SETS.items():
        data, planted = _planted(_sample(name, size))
        case = {"Data": title(name)}
        lists, table, cost = _compete(data)
        for rare, (problem, kinds) in product((False, True), KINDS.items()):
            judge = partial(_precisions, lists, problem, planted, data.train.label_counts, rare)
            which = case | {"Problem": problem.capitalize()}
            together.append(which | {"Labels": "Rare" if rare else "All"} | judge(kinds))
            by_kind[rare] += [which | {"Kind": kind} | judge([kind]) for kind in kinds]
        honesty += [case | row for row in _honesty(table, planted)]
        costs.append(case | cost)
    clean = _sample(*CLEAN)
    for note, (data, planted) in {"": _planted(clean), ", nothing planted": (clean, {})}.items():
        honesty += [{"Data": title(CLEAN[0]) + note} | x for x in _honesty(_audit(data), planted)]
    tables = {
        "All kinds together": together,
        "Each kind, on all labels": by_kind[False],
        "Each kind, on rare labels": by_kind[True],
        "The probabilities\n\nFor the lines in each range of `probability`: their mean probability "
        "and the share that was planted, in percent, and their number. WordNet's labels follow "
        "from a hierarchy, so it has no errors but the planted ones.": honesty,
        "Cost\n\nCPU seconds on one thread, without reading the file.": costs,
    }
    return Report("Audit", METHOD, [Table(f"## {x}", rows) for x, rows in tables.items()])


def _compete(data: Dataset) -> tuple[dict[str, Lists], pd.DataFrame, dict[str, Any]]:
    """Each contestant's lists, the default audit's table, and the costs."""
    rows, light, br = data.train, named_method(DEFAULT_METHOD, {}), tailwise.BR()
    for method in (light, br):  # Loads the kernels.
        _audit(replace(data, train=rows.take(np.arange(500))), method)
    audit, with_br = (cpu_seconds(partial(_audit, data, x)) for x in (light, br))
    fits = [cpu_seconds(partial(x.fit, data)).seconds for x in (tailwise.Pooled(), light, br)]
    regression = cleanlab.logistic_regression(rows)
    random_folds = np.random.default_rng(SEED).permutation(len(rows)) % cleanlab.FOLDS
    pooled = light.with_params(features=light.columns_.weighting.kind)
    lists = {
        "Audit": _lists(audit.result),
        "Audit, BR": _lists(with_br.result),
        "cleanlab": _cleanlab(regression, rows, random_folds),
        "cleanlab, copies apart": _cleanlab(regression, rows, fold_numbers(rows, cleanlab.FOLDS)),
        "cleanlab, Pooled": _cleanlab(pooled, rows, fold_numbers(rows, FOLDS)),
    }
    cost = {
        "Rows": len(rows),
        "Labels": rows.Y.shape[1],
        "Audit (s)": audit.seconds,
        "In fits of Pooled": audit.seconds / fits[0],
        "In fits of its lighter Pooled": audit.seconds / fits[1],
        "Audit, BR (s)": with_br.seconds,
        "In fits of BR": with_br.seconds / fits[2],
        "cleanlab's C": regression.C,
    }
    return lists, audit.result, cost


def _sample(name: str, size: int) -> Dataset:
    """Some training rows, without ids, and with only the labels that they have, as numbers."""
    data = dataset(name)
    rows = data.train
    rows = rows.take(sample(len(rows), size / len(rows), SEED)) if size < len(rows) else rows
    rows = replace(rows, Y=as_labels(rows.Y[:, np.flatnonzero(rows.label_counts)]), ids=None)
    unnamed = dict.fromkeys(("label_names", "label_texts", "label_descriptions"))
    return Dataset(rows, rows.take(np.arange(0)), replace(data.schema, label_base=0, **unnamed))


def _planted(data: Dataset) -> tuple[Dataset, dict[str, np.ndarray]]:
    rows, planted = plant(data.train, SEED)
    return replace(data, train=rows), planted


def _audit(data: Dataset, method: Any = None) -> pd.DataFrame:
    table = tailwise.audit_labels(data, method, top=data.train.Y.nnz, threshold=0)
    return table.assign(cell=table["id"] * data.train.Y.shape[1] + table["label"].astype(int))


def _lists(table: pd.DataFrame) -> Lists:
    return {problem: [lines["cell"].to_numpy()] for problem, lines in table.groupby("problem")}


def _cleanlab(method: Any, rows: Rows, folds: np.ndarray) -> Lists:
    return cleanlab.lists(rows, cleanlab.held_out_probabilities(method, rows, folds))


def _precisions(
    lists: dict[str, Lists],
    problem: str,
    planted: dict[str, np.ndarray],
    counts: np.ndarray,
    rare: bool,
    kinds: Sequence[str],
) -> dict[str, Any]:
    """Each contestant's best precisions for these `kinds` of planted error."""

    def judged(cells: np.ndarray) -> np.ndarray:
        return cells[counts[cells % len(counts)] <= RARE] if rare else cells

    sought = judged(np.concatenate([planted[kind] for kind in kinds]))
    others = np.setdiff1d(np.concatenate(list(planted.values())), sought)
    found: dict[str, Any] = {"Planted": len(sought)}
    for name, each in lists.items():
        hits = [np.isin(x[~np.isin(x, others)], sought) for x in map(judged, each[problem])]
        first, as_many = (100 * max(x[:n].sum() for x in hits) / n for n in (FIRST, len(sought)))
        found[name] = f"{first:.0f} / {as_many:.1f}"
    return found


def _honesty(table: pd.DataFrame, planted: dict[str, np.ndarray]) -> Iterator[dict[str, str]]:
    is_planted = table["cell"].isin([cell for cells in planted.values() for cell in cells])
    for problem in KINDS:
        row = {"Problem": problem.capitalize()}
        for low, high in pairwise(BINS):
            inside = (table["problem"] == problem) & table["probability"].between(
                low, high, "right"
            )
            mean, share = table["probability"][inside].mean(), is_planted[inside].mean()
            cell = f"{100 * mean:.0f}, {100 * share:.0f} ({inside.sum():,})"
            row[f"{low:g} to {high:g}"] = cell if inside.any() else "none"
        yield row
