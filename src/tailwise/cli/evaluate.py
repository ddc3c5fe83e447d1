"""`tailwise evaluate`: the metrics of a saved model, or of a file of predictions."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tailwise._jpv import USUAL_A, USUAL_B
from tailwise.cli import _flags, _shared
from tailwise.data.dataset import Dataset
from tailwise.data.filtering import with_filter, without_pairs
from tailwise.data.label_text import with_label_text
from tailwise.data.read import read_truth
from tailwise.data.scores import read_predictions
from tailwise.data.split import split_labels
from tailwise.errors import TailwiseError
from tailwise.metrics import Estimate, Judge, evaluate_in_detail
from tailwise.propensity import JPV
from tailwise.propensity.vector import read_propensities
from tailwise.ranking import Ranking
from tailwise.ranking.lists import rank_lists

#: The other reader options describe the training and test files.
_PREDICTION_OPTIONS = "prediction_form", "prediction_column", "id_column"
_FOR_SCORES = "train", "train_labels", "label_text"
_FOR_MODELS = "rule", "threshold", "precision", "best_f1", "keep_training_rows"


class _Subject(NamedTuple):
    """What is evaluated: a model or a file of predictions."""

    data: Dataset
    #: Each label's number of training rows, and the number of all training rows.
    counts: np.ndarray
    n_train: int | None
    #: Takes `k` and the labels to rank, or None for all of them.
    rank: Callable[[int, np.ndarray | None], Ranking]
    #: A model's own tail labels, and their share of the labels.
    tail: tuple[np.ndarray, float] | None = None


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    _flags.add_model(source, required=False)
    source.add_argument("--predictions", metavar="FILE", help="Predictions from any tool.")
    _flags.add_test_rows(parser, required=True)
    parser.add_argument("--filter-pairs", metavar="FILE", help="Row and label pairs to ignore.")
    _flags.add_label_set(parser, ("tail", "all", "seen"))
    _shared.add_tail_size(parser)
    parser.add_argument(
        "--k", type=int, nargs="+", default=[1, 3, 5], help="The k of P@k etc. (default: 1 3 5)."
    )
    parser.add_argument("--beta", type=float, default=1.0, help="The β of macro-Fβ (default: 1).")
    parser.add_argument(
        "--drop-empty-rows", action="store_true", help="Leave out rows without a true label."
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--jpv",
        type=float,
        nargs=2,
        default=[USUAL_A, USUAL_B],
        metavar=("A", "B"),
        help="The constants of the JPV propensity model, which sets how much more a rare label "
        f"counts in PSP@k (default: {USUAL_A} {USUAL_B}).",
    )
    source.add_argument("--propensities", metavar="FILE", help="Your own propensity of each label.")
    parser.add_argument("--all", action="store_true", help="Print every metric.")
    parser.add_argument("--json", action="store_true", help="Print every metric as flat JSON.")
    group = parser.add_argument_group("with --predictions")
    group.add_argument("--train", metavar="FILE", help="The training rows, for their label counts.")
    group.add_argument("--train-labels", metavar="FILE", help="A separate file of their labels.")
    group.add_argument("--label-text", metavar="FILE", help="The vocabulary used in training.")
    group = parser.add_argument_group("with --model")
    _flags.add_rule_and_threshold(group)
    _shared.add_threads(group)
    _shared.add_reader_options(parser)
    parser.epilog = (
        "P@k is the share of a row's top k labels that are right. nDCG@k also rewards their order, "
        "F1@k balances precision and recall, and PSP@k gives rare labels more weight. "
        "tail-recall@k is the share of true rare labels that are in the top k."
    )


def execute(arguments: Namespace) -> None:
    subject = _model(arguments) if arguments.model else _scores(arguments)
    data, counts, name = subject.data, subject.counts, arguments.labels or "all"
    about: dict[str, Any] = {}
    labels = np.flatnonzero(counts) if name == "seen" else np.arange(len(counts))
    if name == "tail":
        labels, about["tail_fraction"] = _tail(subject, arguments)
    propensities = _propensities(subject, arguments)
    if propensities is not None and not arguments.propensities:
        about["jpv_a"], about["jpv_b"] = arguments.jpv

    # Rank deeper by the most filtered pairs of a row, so that `k` labels are left without them.
    k = max(arguments.k)
    spare = 0 if data.filtered is None else int(np.diff(data.filtered.indptr).max())
    ranking = subject.rank(k + spare, None if name == "all" else labels)
    ranking = without_pairs(ranking, data.filtered)
    found = evaluate_in_detail(
        data.test.Y,
        ranking,
        propensities,
        arguments.k,
        labels=labels,
        label_counts=counts,
        beta=arguments.beta,
        drop_empty_rows=arguments.drop_empty_rows,
    )
    metrics = found.metrics
    if name != "tail" and counts.any():
        tail, _ = _tail(subject, arguments)
        metrics[f"tail-recall@{k}"] = Judge(data.test.Y, labels, ks=k).recall_of(ranking, tail)
    about = {"rows": found.rows, "empty_rows": found.empty_rows, "labels": len(labels)} | about
    if arguments.json:
        percents = {name: estimate.percent for name, estimate in metrics.items()}
        if propensities is None:
            names = [f"{name}@{k}" for name in ("PSP", "PSnDCG") for k in arguments.k]
            percents |= dict.fromkeys([*names, *(f"{name}-unnormalised" for name in names)])
        _shared.print_json(percents | about)
        return
    print(f"Metrics in percent with 95% intervals, on {found.rows:,} rows and {name} labels.")
    main = [f"P@{each}" for each in sorted(arguments.k)]
    main += [f"{each}@{k}" for each in ("nDCG", "F1", "PSP", "tail-recall")]
    lines = {x: _line(metrics[x]) for x in (metrics if arguments.all else main) if x in metrics}
    _shared.print_values(about | lines if arguments.all else lines)


def _scores(arguments: Namespace) -> _Subject:
    _shared.refuse_flags(arguments, _FOR_MODELS, "model")
    if not arguments.train:
        raise TailwiseError("`predictions` needs `train`, to tell which labels are rare.")
    apart = {"train_labels": arguments.train_labels, "test_labels": arguments.test_labels}
    options = _shared.reader_options(arguments)
    data = read_truth(arguments.train, arguments.test, **apart, **options)
    data = with_filter(with_label_text(data, arguments.label_text), arguments.filter_pairs)
    counts = data.train.label_counts
    own = {name: options.get(name) for name in _PREDICTION_OPTIONS}
    scores = read_predictions(arguments.predictions, data, **own)
    if unknown := np.count_nonzero(scores.indices >= len(counts)):
        _shared.note(
            f"{arguments.predictions}: {unknown:,} of its {scores.nnz:,} suggestions are of labels "
            "that the data lacks. Among all labels, they count as wrong."
        )

    def rank(k: int, labels: np.ndarray | None) -> Ranking:
        if labels is None:
            return rank_lists(scores, k, np.arange(len(counts)), len(counts))
        return rank_lists(scores, k, labels)

    return _Subject(data, counts, len(data.train), rank)


def _model(arguments: Namespace) -> _Subject:
    """A model is evaluated on what `predict` gives with the same flags."""
    # These are slow to import, and a file of predictions does not need them.
    from tailwise.base.columns import Batch
    from tailwise.base.suggestions import suggested_ranking
    from tailwise.cli import _models

    _shared.refuse_flags(arguments, _FOR_SCORES, "predictions")
    if arguments.rule and arguments.filter_pairs:
        raise TailwiseError("`rule` and `filter_pairs` cannot be used together.")
    model = _models.open_with_threads(arguments.model, arguments.threads)
    arguments.labels = arguments.labels or ("tail" if model.tail_only else "all")
    named = "all" if arguments.labels == "seen" else arguments.labels
    flags = vars(arguments) | {"k": max(arguments.k), "labels": named}
    request = _models.request_for(model, Namespace(**flags))
    (data,) = _models.read_test_rows([(arguments.model, model)], arguments, arguments.filter_pairs)
    counts = np.pad(model.label_counts_, (0, data.test.Y.shape[1] - model.columns_.n_labels))

    def rank(k: int, labels: np.ndarray | None) -> Ranking:
        return suggested_ranking(model, Batch.of(data.test), request._replace(k=k, labels=labels))

    tail = model.tail_labels_, model.label_split.fraction
    return _Subject(data, counts, model.columns_.n_rows, rank, tail)


def _tail(subject: _Subject, arguments: Namespace) -> tuple[np.ndarray, float]:
    """Return the tail labels and their share: as the flags say, or else as the model does."""
    if subject.tail and arguments.tail_fraction is None and arguments.tail_at_most is None:
        return subject.tail
    split = split_labels(subject.counts, arguments.tail_fraction, arguments.tail_at_most)
    return split.tail, split.fraction


def _propensities(subject: _Subject, arguments: Namespace) -> np.ndarray | None:
    if arguments.propensities:
        return read_propensities(arguments.propensities, len(subject.counts), subject.data.schema)
    if subject.n_train is None:
        _shared.note(f"{arguments.model} did not keep its number of rows, which PSP@k needs.")
        return None
    try:
        return JPV(*arguments.jpv).fit_counts(subject.counts, subject.n_train).propensities_
    except TailwiseError as error:
        if subject.n_train >= 3:
            raise
        source = arguments.train or arguments.model
        _shared.note(f"{source}: {error} So PSP@k and PSnDCG@k are undefined.")
        return None


def _line(estimate: Estimate) -> str:
    value = "undefined" if estimate.percent is None else f"{estimate.percent:6.2f}"
    interval = "" if estimate.low is None else f"[{estimate.low:.2f}, {estimate.high:.2f}]"
    return "  ".join(filter(None, [value, interval, estimate.note]))
