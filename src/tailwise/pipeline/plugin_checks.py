"""The checks of `tailwise check`: what a run expects of a plugin, tried on synthetic text."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from tailwise.base.plugins import ClassPlugin, Plugin, make_plugin
from tailwise.data.dataset import Dataset, Rows, Schema, as_features, as_labels
from tailwise.errors import TailwiseError
from tailwise.experiments.contract import Search
from tailwise.pipeline import Config
from tailwise.pipeline.searches import search_terms
from tailwise.ranking import Ranking

_LABELS, _ROWS, _TEST_ROWS = 30, 400, 120
#: The number of words that belong to each label, and of words that belong to none.
_OWN_WORDS, _OTHER_WORDS = 3, 60
_ALL, _TAIL = np.arange(_LABELS), np.arange(_LABELS // 2, _LABELS)


class Finding(NamedTuple):
    check: str
    outcome: Literal["ok", "FAILED", "skipped"]
    text: str


class _NotApplicable(Exception):
    pass


def check_plugin(entry: Config, settings: Config) -> Iterator[Finding]:
    """Yield a finding for each check. A plugin that cannot be imported or made raises an error."""
    subject = _Subject(make_plugin(entry, settings))
    for name, check in _CHECKS.items():
        try:
            yield Finding(name, "ok", check(subject))
        except _NotApplicable as reason:
            yield Finding(name, "skipped", str(reason))
        except (Exception, SystemExit) as error:
            yield Finding(name, "FAILED", _cause(error))
            if check is _gives_scores:  # Every other check would fail for the same cause.
                return


def _cause(error: BaseException) -> str:
    """An error in one line, with the place in the plugin's own code where it arose."""
    if isinstance(error, TailwiseError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The first frame after ours is the plugin's own; later ones may be of its libraries.
    ours = [
        at for at, x in enumerate(frames) if x.filename == ClassPlugin.fit_rows.__code__.co_filename
    ]
    frame = frames[min(ours[-1] + 1, len(frames) - 1) if ours else -1]
    return f"{frame.filename}, line {frame.lineno}, in {frame.name}: {error!r}"


class _Subject:
    """The plugin under test, which is fitted and called as a run would do it."""

    def __init__(self, plugin: Plugin, data: Dataset | None = None, threads: int = 1) -> None:
        self.plugin, self.data, self._threads = plugin, data or _synthetic(), threads
        self.test = self.data.test

    @cached_property
    def _fitted(self) -> Plugin:
        plugin = self.plugin.with_params()
        plugin.n_jobs = self._threads
        plugin.fit_rows(self.data.train, self.data.schema)
        return plugin

    def ranking(self, rows: Rows, labels: np.ndarray = _ALL, depth: int = _LABELS) -> Ranking:
        return self._fitted.rank_rows(rows, {"asked": labels}, depth, {"asked"})["asked"]

    @cached_property
    def usual(self) -> Ranking:
        return self.ranking(self.test)

    @property
    def scores(self) -> np.ndarray:
        return _by_label(self.usual)


def _by_label(ranking: Ranking) -> np.ndarray:
    return np.take_along_axis(ranking.scores, np.argsort(ranking.labels, axis=1), axis=1)


def _differing_rows(first: np.ndarray, second: np.ndarray) -> int:
    """How many rows differ by more than rounding."""
    scale = np.abs(first[np.isfinite(first)]).max(initial=0)
    return int(np.sum(~np.isclose(first, second, rtol=1e-3, atol=1e-4 * scale).all(axis=1)))


def _require_same(first: np.ndarray, second: np.ndarray, when: str) -> None:
    if count := _differing_rows(first, second):
        raise TailwiseError(f"{count} of {len(first)} rows get other scores {when}")


def _gives_scores(subject: _Subject) -> str:
    if not np.isfinite(subject.scores).any():
        raise TailwiseError("No label gets a finite score.")
    return f"It scores {_LABELS} labels, and none is NaN."


def _learns(subject: _Subject) -> str:
    truth, chance = subject.test.Y.indices, 5 / _LABELS
    found = np.mean((subject.usual.suggested[:, :5] == truth[:, None]).any(axis=1))
    text = f"The true label is in the top 5 of {found:.0%} of the rows; by chance, {chance:.0%}."
    if found < 2 * chance:
        raise TailwiseError(f"{text} Higher scores must be better, and column j must be label j.")
    return text


def _repeats(subject: _Subject) -> str:
    when = "from a second fit. Take `random_state`, and seed every random draw with it."
    _require_same(subject.scores, _Subject(subject.plugin).scores, when)
    return "A second fit with the same seed gives the same scores."


def _ignores_threads(subject: _Subject) -> str:
    if not subject.plugin.threaded:
        raise _NotApplicable("It takes no number of threads.")
    when = "with two threads. A run's results must not depend on the machine."
    _require_same(subject.scores, _Subject(subject.plugin, threads=2).scores, when)
    return "One thread and two give the same scores."


def _scores_rows_apart(subject: _Subject) -> str:
    when = "in another block. A row's scores must not depend on the rows beside it."
    blocks = np.split(np.random.default_rng(0).permutation(_TEST_ROWS), [1, 8])
    apart = [_by_label(subject.ranking(subject.test.take(rows))) for rows in blocks]
    _require_same(subject.scores[np.concatenate(blocks)], np.vstack(apart), when)
    return "A row gets the same scores alone and among others."


def _keeps_to_the_labels(subject: _Subject) -> str:
    expected = -np.sort(-subject.scores[:, _TAIL], axis=1)[:, :3]
    missed = _differing_rows(expected, subject.ranking(subject.test, _TAIL, 3).scores)
    text = f"{_TEST_ROWS - missed} of {_TEST_ROWS} rows get their best 3 of the tail labels."
    if missed > _TEST_ROWS / 10:  # An approximate search may miss a few.
        raise TailwiseError(f"{text} `top_scores` must choose among `labels` before it cuts to k.")
    return text


def _gives_probabilities(subject: _Subject) -> str:
    if not subject.plugin.gives_probabilities():
        raise _NotApplicable("It declares no probabilities, so the prediction rules leave it out.")
    given = subject.scores[subject.scores > -np.inf]
    text = f"The scores lie between {given.min():.3g} and {given.max():.3g}."
    if given.min() < 0 or given.max() > 1 + 1e-4:
        raise TailwiseError(f"{text} If they are not probabilities, set `probabilities = False`.")
    return text


def _handles_gaps(subject: _Subject) -> str:
    what = "labels with one training row or none, a row without labels, and empty rows"
    try:
        _gives_scores(_Subject(subject.plugin, _with_gaps(subject.data)))
    except Exception as error:
        raise TailwiseError(f"Real data has {what}. With those: {_cause(error)}") from None
    return f"It handles {what}."


def _can_be_tuned(subject: _Subject) -> str:
    plugin, idle = subject.plugin, []
    if not plugin.ranges():
        raise _NotApplicable("It declares none, so equal terms choose only its weighting.")
    space = search_terms(plugin.name, plugin, Search(1, ["tfidf"]))["space"]
    for key in plugin.ranges():
        changed = 0
        for value in space[key]:
            try:
                other = _Subject(plugin.with_params(**{key: value}))
                changed += _differing_rows(subject.scores, other.scores)
            except Exception as error:
                raise TailwiseError(f"With {key} = {value}: {_cause(error)}") from None
        if not changed:
            idle.append(key)
    remark = f" On this small data, no value of {' or '.join(idle)} changes a score."
    return "Every value can be fitted." + (remark if idle else "")


_CHECKS: dict[str, Callable[[_Subject], str]] = {
    "scores": _gives_scores,
    "learning": _learns,
    "repeatability": _repeats,
    "threads": _ignores_threads,
    "blocks of rows": _scores_rows_apart,
    "label sets": _keeps_to_the_labels,
    "probabilities": _gives_probabilities,
    "gaps in the data": _handles_gaps,
    "search space": _can_be_tuned,
}


def _synthetic() -> Dataset:
    """A data set whose rows contain the words of their labels.

    Each test row has one label and all labels are equally common among them, so a ranking that
    ignores the row does just as well as chance.
    """
    rng, syllables = np.random.default_rng(0), [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    own = _LABELS * _OWN_WORDS
    picked = rng.choice(len(syllables) ** 2, own + _OTHER_WORDS, replace=False)
    words = [syllables[x // len(syllables)] + syllables[x % len(syllables)] for x in picked]

    def rows(Y: np.ndarray) -> Rows:
        rates = np.pad(Y.repeat(_OWN_WORDS, axis=1) * 1.5, [(0, 0), (0, _OTHER_WORDS)])
        counts = rng.poisson(rates + 0.04)
        texts = [" ".join(np.repeat(words, row)) for row in counts]
        return Rows(as_features(counts), as_labels(Y), texts=texts)

    each = np.eye(_LABELS, dtype=bool)
    Y = rng.random((_ROWS, _LABELS)) < 0.3 / (_ALL + 1)
    Y[: 5 * _LABELS] |= each[np.arange(5 * _LABELS) % _LABELS]
    Y[~Y.any(axis=1), 0] = True
    schema = Schema(
        label_texts=[" ".join(words[at : at + 2]) for at in range(0, own, _OWN_WORDS)],
        label_descriptions=words[2:own:_OWN_WORDS],
    )
    return Dataset(rows(Y), rows(each[np.arange(_TEST_ROWS) % _LABELS]), schema, synthetic=True)


def _with_gaps(data: Dataset) -> Dataset:
    """The data with an empty row, a row without labels, and labels with one row or none."""

    def emptied(rows: Rows) -> Rows:
        X = sparse.vstack([sparse.csr_array((1, rows.X.shape[1])), rows.X[1:]])
        return replace(rows, X=as_features(X), texts=["", *list(rows.texts or ())[1:]])

    Y = data.train.Y.toarray()
    Y[1], Y[:, -2:] = 0, 0
    Y[2, -2] = 1
    train = replace(emptied(data.train), Y=as_labels(Y))
    return replace(data, train=train, test=emptied(data.test))
