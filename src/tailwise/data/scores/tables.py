"""Find the rows, labels and scores in a table of predictions."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.formulas import unguarded
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, number, plain, text_of
from tailwise.data.interpret import fields, separator
from tailwise.data.interpret.cells import listed, name_in, name_of
from tailwise.data.interpret.roles import COUNTER
from tailwise.data.scores.labels import columns_by_name
from tailwise.data.scores.matrices import from_table
from tailwise.errors import file_error

_ROW = re.compile(rf"{COUNTER.pattern}|id|uid|key|qid|query|(?!label|tag|subject|pred).*_id")
_BEST = r"(pred\w*?_|top\d*_)?({})s?(_?ids?)?_?\d*"
_LABELS = re.compile(_BEST.format("label|tag|subject|pred|predicted|prediction|top|data|result"))
_SCORES = re.compile(_BEST.format("score|proba?|probability|probabilitie|confidence"))
_PREDICTED = re.compile("pred|top|data|result")
_NUMBER = re.compile(r"([-+.,]*\d[-+.,\deE]*|-?inf)?")
#: A line's place in the table, a label as the file calls it, and its score.
_Entry = tuple[int, str, Any]


def read_table(table: Table, dataset: Dataset, options: Options) -> Columns:
    """Read a table with a column for each label, or with columns of labels and of their scores."""
    known = columns_by_name(dataset)
    titles = {name: name_of(table.titles[table.place(name)]) for name in table.places}
    keys = [x for x in titles if _ROW.fullmatch(x) and titles[x] not in known]
    keys.sort(key=lambda name: (bool(COUNTER.fullmatch(name)), not name))  # An id beats a count.
    keys = [name for name in [plain(options.id_column or "none")] if name in titles] + keys
    names = [name for name in titles if name not in keys]
    keys = [] if options.id_column == "none" else keys
    is_wide = bool(names) and all(titles[name] in known for name in names)
    if "".join(names).isdecimal():  # A data frame's default header only counts its columns.
        if not all(_NUMBER.fullmatch(text_of(table.column(name)[0])) for name in names):
            is_wide = False
        elif found := from_table(table, names, is_wide, dataset, options):
            return found.take(np.argsort(_row_places(table, keys, dataset, repeats=False)))
    if is_wide:
        cells = ((row, titles[x], cell) for x in names for row, cell in enumerate(table.column(x)))
        entries = [entry for entry in cells if text_of(entry[2])]
    else:
        entries = list(_entries(table, *_roles(table, names, known, dataset, options), known))
    return _matrix(table, entries, _row_places(table, keys, dataset, repeats=not is_wide), known)


def _roles(
    table: Table, names: list[str], known: Collection[str], dataset: Dataset, options: Options
) -> tuple[list[Sequence[Any]], list[Sequence[Any]]]:
    """Return the columns that hold the labels, and those that hold their scores."""
    labels, scores = (list(filter(kind.fullmatch, names)) for kind in (_LABELS, _SCORES))
    predicted = list(filter(_PREDICTED.match, labels))  # Beside these, `labels` is the truth.
    labels = names if "".join(names).isdecimal() else predicted or labels
    if wanted := options.prediction_column or options.label_column:
        named = plain(wanted) in table.places
        cells = table.column(plain(wanted)) if named else fields.search(table, wanted, set())
        if all(cell is None for cell in cells):
            raise file_error(table.path, f"it has no column or field {wanted!r}.")
        return [cells], [] if _has_scores(cells) else list(map(table.column, scores))
    # Labels without scores are ranked in their listed order, but only if no other column could be
    # their scores or the real prediction.
    as_listed = labels == names or (predicted and len(table.lines) == len(dataset.test))
    if not (scores or (labels and (as_listed or "rank" in names))):
        labels = [name for name in names if _has_scores(table.column(name))]
    if len(labels) == 1 or scores or as_listed or (labels and "rank" in names):
        return list(map(table.column, labels)), list(map(table.column, scores))
    titles = [table.titles[table.place(name)] for name in names]
    odd = next((f" ({shown(x)} is none)" for x in titles if x not in known), "")
    cause = f"expected the columns row, label and score, or a column for each label{odd}."
    raise file_error(table.path, f"{cause} Or set `prediction_column` to the labels' column.")


def _has_scores(cells: Sequence[Any]) -> bool:
    """Whether cells hold labels with fractions for scores, as a column of true labels would not."""
    pairs = (_pair(item) for cell in cells[:1000] for item in _items(cell, (), ""))
    return any((number(text_of(score)) or 0) % 1 for _, score in pairs)


def _entries(
    table: Table, labels: list[Sequence[Any]], scores: list[Sequence[Any]], known: Collection[str]
) -> Iterator[_Entry]:
    """Yield the entries by `rank`, or else as listed. Missing scores descend in that order."""
    rows, count = np.arange(len(table.lines)), itertools.count()
    if "rank" in table.places:
        rows = np.argsort(table.numbers(table.column("rank"), "the rank"), kind="stable")
    one_a_line = "label" in table.places and len(labels) == len(scores) == 1
    for row in rows.tolist():
        values = [x for column in scores for x in _items(column[row], (), "|; ")]
        if one_a_line and len(values) == 1 and text_of(values[0]) == text_of(scores[0][row]):
            items = list(filter(text_of, [labels[0][row]]))  # It may be any label, known or not.
        else:
            items = [x for column in labels for x in _items(column[row], known, "|;, ")]
        if values and isinstance(values[0], tuple | list | dict):
            items, values = values, []
        elif scores and len(values) != len(items):
            raise table.error(row, f"it has {len(items)} labels but {len(values)} scores.")
        for name, score in zip(items, values, strict=True) if values else map(_pair, items):
            if isinstance(name, dict | list):
                raise table.error(row, f"expected a label and its score in {shown(str(name))}.")
            yield row, name_of(name), -next(count) if score is ... else score


def _items(cell: Any, known: Collection[str], separators: str) -> list[Any]:
    if isinstance(cell, str) and (cell := name_of(cell)) not in known:
        cell = listed(cell)
        if isinstance(cell, str):
            pieces = separator.split(cell, next((x for x in separators if x in cell), ""))
            cell = pieces if not known or any(x in known for x in pieces) else cell
    cells = cell.items() if isinstance(cell, dict) else cell if isinstance(cell, list) else [cell]
    return list(filter(text_of, cells))


def _pair(item: Any) -> tuple[Any, Any]:
    """A label and its score from an object or a pair; or the item and `...` if it has none."""
    if isinstance(item, dict):
        score = next((item[key] for key in item if _SCORES.fullmatch(str(key))), ...)
        has_other_measure = score is ... and float in map(type, item.values())
        return item if has_other_measure else name_in(item), score
    return (item[0], item[1]) if isinstance(item, tuple | list) and len(item) == 2 else (item, ...)


def _matrix(
    table: Table, entries: list[_Entry], rows: np.ndarray, known: Collection[str]
) -> Columns:
    at, written, cells = map(list, zip(*entries, strict=True)) if entries else ([], [], [])
    by_entry = replace(table, frame=table.frame.iloc[at or [0], :1])
    scores, order = by_entry.numbers(cells, "the score"), np.argsort(rows[at], kind="stable")
    column = {name: place for place, name in enumerate(dict.fromkeys(written))}
    labels = np.array([column[name] for name in written], int)
    counts = np.bincount(rows[at], minlength=rows.max() + 1)
    matrix = csr(scores[order], labels[order], counts, len(column))
    return Columns(table.path, matrix, [_decoded(table, name, known) for name in column])


def _decoded(table: Table, text: str, known: Collection[str]) -> str:
    """Undo the escapes that `tailwise predict` gives a label or an id in this format."""
    decoded = unquote(text) if table.format == "lines" else unguarded(text)
    return decoded if decoded in known and table.format != "jsonl" else text


def _row_places(table: Table, keys: list[str], dataset: Dataset, *, repeats: bool) -> np.ndarray:
    """Return each line's test row: by its id, by its number from 0 or 1, or else by its position.

    `keys` are the columns that may identify a row, best first. With `repeats`, several lines may
    belong to one row.
    """
    if not keys:
        return np.arange(len(table.lines))
    n_rows, ids, key = len(dataset.test), list(dataset.test.ids or ()), keys[0]
    place = {name: at for at, name in enumerate(ids)}
    cells = [_decoded(table, text_of(cell), place) for cell in table.column(key)]
    if key == "id" and "row" in keys:
        # Ids may repeat, so the row numbers are preferred if they agree with the ids.
        numbered_ids = {str(row): name for row, name in enumerate(ids)}
        if not ids or cells == [numbered_ids.get(text_of(x)) for x in table.column("row")]:
            return _row_places(table, ["row"], dataset, repeats=repeats)
    if cells == ids and key != "row":
        return np.arange(n_rows)
    distinct, only_counts = set(cells), COUNTER.fullmatch(key)
    if len(distinct) < len(cells) and not repeats:
        raise file_error(table.path, f"two lines have the same {key!r}.")
    numbers = np.array([x if re.fullmatch(r"[0-9]{1,9}(\.0*)?", x) else -9 for x in cells], float)
    numbered = numbers.min() in (0, 1) and np.ptp(numbers) + 1 == n_rows
    if distinct == place.keys() and len(distinct) == n_rows and not (numbered and only_counts):
        return np.array([place[cell] for cell in cells])
    in_order = np.all(np.diff(numbers) >= 0) and (only_counts or not distinct <= place.keys())
    if numbered and (in_order or key == "row" or (key == "query" and not ids)):
        return (numbers - numbers.min()).astype(int)
    unrelated = key != "row" and not numbered and (only_counts or not ids)
    if unrelated and len(distinct) == len(cells) == n_rows:
        return np.arange(n_rows)
    odd = min(distinct ^ place.keys(), default=None) if ids else None
    example = f" ({shown(odd)} is on one side only)" if odd else ""
    raise file_error(
        table.path,
        f"the {len(distinct)} values of its column {key!r} do not match the {n_rows} test rows"
        f"{example}. Give a row without scores a line with an empty label. To go by number from 0 "
        "or 1, call the column row; to go by the order of lines, set `id_column` to none.",
    )
