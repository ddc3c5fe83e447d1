"""What the page's table of labels is made from. labels.js shows it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.report.entrants import Entrant, Role
from tailwise.report.labels.counting import INSTEAD, SAMPLES, WHOSE, shortened
from tailwise.report.labels.writing import SHARES
from tailwise.report.results import Results, Scope, is_true, read_table

#: What keeps the page small, over all data sets: the lines of labels.csv, beyond those of the best
#: method on each label set, and the characters of the rows' texts, though each keeps a few.
_MOST_LINES = 400_000
_MOST_CHARACTERS, _LEAST_LENGTH = 5_000_000, 60
_LABEL_SETS = {
    "all": "all labels",
    "tail": "tail labels only",
    "vocabulary": "with labels that have no training row",
    "unseen": "only labels that have no training row",
}
_NUMBERS = ["suggested", "hits", *SHARES]


class _Ranking(NamedTuple):
    """A method on a label set, with the places of its lines in labels.csv."""

    scope: Scope
    entrant: Entrant
    lines: np.ndarray


def label_tables(results: Results) -> list[dict[str, Any]]:
    """One for each data set in labels.csv. Published results lack that file."""
    if not (path := results.path / "labels.csv").exists():
        return []
    rankings, samples = _rankings(path), results.table("label_samples")
    length = max(_LEAST_LENGTH, _MOST_CHARACTERS // max(1, len(samples)))
    shown = {x: _fitting(results, rankings[x], _MOST_LINES // len(rankings)) for x in rankings}
    wanted = sorted(line for each in shown.values() for x in each for line in x.lines.tolist())
    kept = {0, *(line + 1 for line in wanted)}  # The header comes first.
    lines = read_table(path, skiprows=lambda line: line not in kept).set_axis(wanted)
    return [
        _table(results, dataset, shown[dataset], lines)
        | {"leftOut": len(rankings[dataset]) - len(shown[dataset])}
        | {"rows": _rows(samples[samples["dataset"] == dataset], length)}
        for dataset in rankings
    ]


def _rankings(path: Path) -> dict[str, list[_Ranking]]:
    """By data set. The file can have millions of lines, so only a few columns are read."""
    columns, found = ["dataset", *WHOSE], dict[str, list[_Ranking]]()
    groups: Any = read_table(path, usecols=columns).groupby(columns).indices
    for key in sorted(groups, key=lambda key: groups[key][0]):
        dataset, method, variant, role, labels, fraction = key
        whose = Scope(dataset, labels, fraction=fraction), Entrant(method, variant, Role(role))
        found.setdefault(dataset, []).append(_Ranking(*whose, groups[key]))
    return found


def _fitting(results: Results, rankings: list[_Ranking], room: int) -> list[_Ranking]:
    """The leader on each label set, and while there is room the second on each, and so on."""
    metric, fields = results.at_each_k("P")[0], dict[Scope, list[_Ranking]]()
    for each in sorted(rankings, key=lambda x: -(results.mean(x.scope, x.entrant, metric) or 0)):
        fields.setdefault(each.scope, []).append(each)
    depth = 1
    while depth < len(rankings):
        if sum(len(x.lines) for field in fields.values() for x in field[: depth + 1]) > room:
            break
        depth += 1
    return [each for scope in sorted(fields) for each in fields[scope][:depth]]


def _table(
    results: Results, dataset: str, rankings: list[_Ranking], lines: pd.DataFrame
) -> dict[str, Any]:
    labels = lines[lines["dataset"] == dataset].drop_duplicates("label")
    labels = labels.set_index("label").sort_index()
    names = labels["text"].where(labels["text"] != "", labels["name"])
    return {
        "title": results.dataset_title(dataset),
        "ids": labels.index.tolist(),
        "names": names.tolist(),
        "codes": labels["name"].where(labels["name"] != names, "").tolist(),
        "tail": [int(is_true(flag)) for flag in labels["tail"]],
        "train": labels["train_rows"].tolist(),
        "test": labels["test_rows"].tolist(),
        "views": [
            {"title": _title(results, each)} | _view(lines.loc[each.lines], labels.index)
            for each in rankings
        ],
    }


def _title(results: Results, ranking: _Ranking) -> str:
    scope, entrant, _ = ranking
    terms = " (equal terms)" if entrant.role is Role.EQUAL_TERMS else ""
    method = results.plain_title(entrant)
    return f"{method}{terms}: {_LABEL_SETS.get(scope.labels, scope.labels)}"


def _view(lines: pd.DataFrame, labels: pd.Index) -> dict[str, Any]:
    """Rare labels share a few outcomes. So each label has the place of its own among the distinct
    ones, or -1 if it was not ranked."""
    lines = lines.set_index("label")
    numbers = lines[_NUMBERS].round(1)
    places = numbers.groupby(_NUMBERS, sort=False, dropna=False).ngroup()
    distinct = numbers[~places.duplicated()].astype(object)
    samples = lines[SAMPLES[0]].str.cat(lines[list(SAMPLES[1:])], sep="|").str.rstrip("|")
    return {
        "outcomes": distinct.where(distinct.notna(), None).to_dict("records"),
        "places": places.reindex(labels, fill_value=-1).tolist(),
        "samples": samples.reindex(labels, fill_value="").tolist(),
        "instead": _suggested_instead(lines) if INSTEAD in lines else {},
    }


def _suggested_instead(lines: pd.DataFrame) -> dict[str, str]:
    """The suggestions for each sample row in which a label was missed. Older runs lack them."""
    return {
        row: labels
        for rows, lists in zip(lines["missed_rows"], lines[INSTEAD], strict=True)
        for row, labels in zip(rows.split(), lists.split("|"), strict=False)
    }


def _rows(samples: pd.DataFrame, length: int) -> dict[int, tuple[str, str, str]]:
    lines = samples[["row", "id", "text", "labels"]].itertuples(index=False, name=None)
    return {row: (key, shortened(text, length), true) for row, key, text, true in lines}
