"""Join a table of predictions to the data's rows and labels, by their ids and names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.formats.content import Columns, csr
from tailwise.data.formats.options import Options
from tailwise.data.formats.source import shown
from tailwise.data.formats.table import Table, plain, text_of
from tailwise.data.interpret import score_matrices, separator
from tailwise.data.interpret.align import label_keys
from tailwise.data.interpret.cells import listed, name_in, name_of
from tailwise.data.interpret.roles import COUNTER
from tailwise.errors import file_error

_ROW = re.compile(rf"{COUNTER.pattern}|id|uid|key|qid|query|(?!label|tag|subject|pred).*_id")
_BEST = r"(pred\w*?_|top\d*_)?({})s?(_?ids?)?_?\d*"
_LABELS = re.compile(_BEST.format("label|tag|subject|pred|predicted|prediction|top|data|result"))
_SCORES = re.compile(_BEST.format("score|proba?|probability|probabilitie|confidence"))
_PREDICTED = re.compile("pred|top|data|result")
_NUMBER = re.compile(r"([-+.,]*\d[-+.,\deE]*|-?inf)?")


def guarded(name: str) -> str:
    """The name, after an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@'")) or name[:1] in "\t\r" else name


def read_table(table: Table, dataset: Dataset, options: Options) -> Columns:
    """Scores from a column for each label, or from columns of labels and of their scores."""
    places = _label_places(dataset, guarded_first=table.format != "jsonl")
    titles = {name: name_of(table.titles[table.place(name)]) for name in table.places}
    keys = [x for x in titles if _ROW.fullmatch(x) and titles[x] not in places]
    keys.sort(key=lambda name: (bool(COUNTER.fullmatch(name)), not name))  # An id beats a count.
    keys = [name for name in [plain(options.id_column or "none")] if name in titles] + keys
    keys = keys[::-1] if _goes_by_row(table, dataset) else keys
    key = keys[0] if keys and options.id_column != "none" else None
    names = [name for name in titles if name not in keys]
    labels, scores = (list(filter(kind.fullmatch, names)) for kind in (_LABELS, _SCORES))
    predicted = list(filter(_PREDICTED.match, labels))  # Beside these, `labels` is the truth.
    labels = predicted or labels
    is_wide = bool(names) and all(titles[name] in places for name in names)
    if "".join(names).isdecimal():  # A data frame's default header only counts its columns.
        if not all(_NUMBER.fullmatch(text_of(table.column(name)[0])) for name in names):
            labels, is_wide = names, False
        elif found := score_matrices.from_table(table, names, is_wide, dataset, options):
            return found.take(np.argsort(_row_places(table, key, dataset, repeats=False)))
    # Labels rank as they are listed only if no other column could be their scores or a prediction.
    as_listed = labels == names or (predicted and len(table.lines) == len(dataset.test))
    if is_wide or (names and titles[names[0]] in places and not labels):
        cells = ((row, titles[x], cell) for x in names for row, cell in enumerate(table.column(x)))
        entries = [entry for entry in cells if text_of(entry[2])]
    elif scores or (labels and (as_listed or "rank" in names)):
        entries = list(_entries(table, labels, scores, places))
    else:
        cause = "expected the columns row, label and score, or a column for each label."
        raise file_error(table.path, cause)
    rows = _row_places(table, key, dataset, repeats=len(labels) == 1 and not is_wide)
    return _matrix(table, entries, rows, places, dataset)


def _goes_by_row(table: Table, dataset: Dataset) -> bool:
    """Whether it is a table of `tailwise predict` whose ids do not contradict its row numbers.

    Those serve even if the ids repeat, were guarded, or are not in the file of the truth.
    """
    if table.titles != ["row", "rank", "label", "score", "id"]:
        return False
    ids = {str(row): key and guarded(key) for row, key in enumerate(dataset.test.ids or ())}
    lines = zip(*(map(text_of, table.column(name)) for name in ("row", "id")), strict=True)
    return not ids or all(ids.get(row) == key for row, key in lines)


def _matrix(
    table: Table, entries: list[Any], rows: np.ndarray, places: dict[str, int], dataset: Dataset
) -> Columns:
    """The scores of `entries`, each the place of a line in the table, a label and a score."""
    at, names, cells = ([entry[part] for entry in entries] for part in range(3))
    by_entry = replace(table, frame=table.frame.iloc[at or [0], :1])
    ids = np.array([places.get(x, places.get(x.removesuffix(".0"), -1)) for x in names], np.int32)
    for bad in np.flatnonzero(ids < 0):
        raise by_entry.error(int(bad), f"{shown(names[bad])} is not one of the data's labels.")
    scores, order = by_entry.numbers(cells, "the score"), np.argsort(rows[at], kind="stable")
    counts = np.bincount(rows[at], minlength=rows.max() + 1)
    matrix = csr(scores[order], ids[order], counts, dataset.test.Y.shape[1])
    return Columns(table.path, matrix, dataset.schema.label_names, base=dataset.schema.label_base)


def _label_places(dataset: Dataset, *, guarded_first: bool) -> dict[str, int]:
    """Each label's column by all that predictions may call it; -1 for a text that two share."""
    places: dict[str, int] = {}
    for at, text in enumerate(dataset.schema.label_texts or ()):
        places |= {text: -1 if text in places else at} if text else {}
    keys = label_keys(dataset.schema, dataset.test.Y.shape[1])
    places |= {key.removeprefix("__label__").strip("<>"): at for at, key in enumerate(keys)}
    as_is, safe = ({spell(key): at for at, key in enumerate(keys)} for spell in (str, guarded))
    return places | (as_is | safe if guarded_first else safe | as_is)


def _row_places(table: Table, key: str | None, dataset: Dataset, *, repeats: bool) -> np.ndarray:
    """The test row of each line: by its id, by its number from 0 or 1, or else by its place."""
    n_rows, ids = len(dataset.test), list(dataset.test.ids or ())
    cells = [] if key is None else list(map(text_of, table.column(key)))
    if key is None or (cells == ids and key != "row"):
        return np.arange(len(table.lines))
    distinct, only_counts = set(cells), COUNTER.fullmatch(key)
    if len(distinct) < len(cells) and not repeats:
        raise file_error(table.path, f"two lines have the same {key!r}.")
    numbers = np.array([x if re.fullmatch(r"[0-9]{1,9}(\.0*)?", x) else -9 for x in cells], float)
    numbered = numbers.min() in (0, 1) and np.ptp(numbers) + 1 == n_rows
    if distinct == set(ids) and len(distinct) == n_rows and not (numbered and only_counts):
        return np.array(list(map({name: at for at, name in enumerate(ids)}.get, cells)))
    in_order = np.all(np.diff(numbers) >= 0) and (only_counts or not distinct <= set(ids))
    if numbered and (in_order or key == "row" or (key == "query" and not ids)):
        return (numbers - numbers.min()).astype(int)
    unrelated = key != "row" and not numbered and (only_counts or not ids)
    if unrelated and len(distinct) == len(cells) == n_rows:
        return np.arange(n_rows)
    odd = min(distinct ^ set(ids), default=None) if ids else None
    example = f" ({shown(odd)} is on one side only)" if odd else ""
    raise file_error(
        table.path,
        f"the {len(distinct)} values of its column {key!r} do not match the {n_rows} test rows"
        f"{example}. Give a row without scores a line with an empty label. To go by number from 0 "
        "or 1, call the column row; to go by the order of lines, set `id_column` to none.",
    )


def _entries(
    table: Table, labels: list[str], scores: list[str], known: Collection[str]
) -> Iterator[tuple[int, str, Any]]:
    """Each line's place, labels and scores. Labels without scores rank as they are listed."""
    ranks = table.numbers(table.column("rank"), "the rank") if "rank" in table.places else None
    for row in range(len(table.lines)):
        names = [x for name in labels for x in _items(table.column(name)[row], known, "|;, ")]
        values = [x for name in scores for x in _items(table.column(name)[row], (), "|; ")]
        if values and isinstance(values[0], tuple | list | dict):
            names, values = values, []
        elif scores and len(values) != len(names):
            raise table.error(row, f"it has {len(names)} labels but {len(values)} scores.")
        for at, item in enumerate(names):
            score = values[at] if values else None
            if isinstance(item, dict):
                item, score = name_in(item), item.get("score")
            elif isinstance(item, tuple | list) and len(item) == 2:
                item, score = item
            place = row + at / len(names) if ranks is None else ranks[row]
            yield row, name_of(item), -place if score is None else score


def _items(cell: Any, known: Collection[str], separators: str) -> list[Any]:
    if isinstance(cell, str) and (cell := name_of(cell)) not in known:
        cell = listed(cell)
        if isinstance(cell, str):
            pieces = separator.split(cell, next((x for x in separators if x in cell), ""))
            cell = pieces if not known or any(x in known for x in pieces) else cell
    cells = cell.items() if isinstance(cell, dict) else cell if isinstance(cell, list) else [cell]
    return list(filter(text_of, cells))
