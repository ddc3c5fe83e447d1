"""TAIL's tail stage against a textbook loop over the labels."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import LinearSVC

from benchmarks.harness import Report, Table, Timing, cpu_seconds, dataset, even_sample, race, title
from tailwise import TAIL
from tailwise.base.training import run_stage
from tailwise.data.dataset import Dataset
from tailwise.linear.weights import Weights
from tailwise.methods.tail.algorithm import draw_samples
from tailwise.methods.tail.heads import HeadClassifiers
from tailwise.metrics.hits import hit_matrix

DATA = ("citeulike-t", "wordnet", "wiki10-shaped")
SAMPLED_LABELS = 12

METHOD = f"""
One thread, tf-idf rows, default settings; the mean CPU time of two interleaved runs. Both
sides use the same head classifiers, whose training is left out.

- **Ours** fits the whole tail, neighbour search included, and ranks it for all test rows. That
  includes computing the head scores and the top 5.
- **Textbook** runs scikit-learn's `KMeans`, `euclidean_distances` and `LinearSVC` (same tolerance)
  for each label, and scores all test rows. It is given its negatives, its neighbours, their scores
  and the test rows' lengths for free. It runs on an even sample of {SAMPLED_LABELS} of the tail
  labels that have a test positive.
- The textbook loop gets float64 rows, on which it is fastest. The last columns show one run, on a
  third of the sample, with the float32 rows that ours gets.

AUC is the mean over the sampled labels on the test rows. The correlation between the two sides'
scores is the lowest among those labels.
"""


def run() -> Report:
    speed, quality = zip(*(compare(name, dataset(name)) for name in DATA), strict=True)
    tables = [Table("CPU milliseconds per tail label.", speed), Table("Quality and size.", quality)]
    return Report("TAIL's tail stage", METHOD, tables)


def compare(name: str, data: Dataset) -> tuple[dict[str, Any], dict[str, Any]]:
    model = TAIL(features="tfidf").fit(data)
    tail = model.tail_labels_
    sample = even_sample(tail[data.test.label_counts[tail] > 0], SAMPLED_LABELS)
    fit_seconds = []

    def ours() -> np.ndarray:
        fitted = cpu_seconds(lambda: list(run_stage(model, model.stages()[-1], data.train)[1]))
        fit_seconds.append(fitted.seconds)
        return model.top_k(data.test.X, 5).labels

    timings = race({"ours": ours, "textbook": lambda: textbook(model, data, sample)}, repeats=2)
    ours_ms = 1000 * timings["ours"].seconds / len(tail)
    textbook_ms = 1000 * timings["textbook"].seconds / len(sample)
    single_ms = 1000 * textbook(model, data, sample[1::3], np.float32).seconds / len(sample[1::3])
    scores = model.decision_function(data.test.X, sample), timings["textbook"].result
    truth = data.test.Y[:, sample].toarray()
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        megabytes = path.stat().st_size / 1e6
    speed = {
        "Data": title(name),
        "Tail labels": len(tail),
        "Textbook": textbook_ms,
        "Ours": ours_ms,
        "of which fitting": 1000 * float(np.median(fit_seconds)) / len(tail),
        "Speed-up": f"{textbook_ms / ours_ms:.0f}×",
        "Textbook, float32": single_ms,
        "Speed-up over that": f"{single_ms / ours_ms:.0f}×",
    }
    quality = {
        "Data": title(name),
        "AUC, textbook": roc_auc_score(truth, scores[1]),
        "AUC, ours": roc_auc_score(truth, scores[0]),
        "Correlation": np.diag(np.corrcoef(*scores, rowvar=False), len(sample)).min(),
        "Our tail P@1 (%)": 100 * hit_matrix(data.test.Y, timings["ours"].result)[:, 0].mean(),
        "Heads trained": sum(len(part["labels"]) for part in model.parts_["heads"]),
        "Model (MB)": megabytes,
    }
    return speed, quality


def textbook(model: TAIL, data: Dataset, labels: np.ndarray, dtype: type = np.float64) -> Timing:
    """The test scores of `labels`, and the time of the loop alone."""
    X, X_test = (model.columns_.for_training(rows).X for rows in (data.train, data.test))
    neighbours = {
        label: heads
        for part in model.parts_["labels"][1:]
        for label, heads in zip(part["labels"], part["neighbours"], strict=True)
    }
    heads = np.unique([neighbours[label] for label in labels])
    weights = Weights.stack(list(map(HeadClassifiers(model.parts_["heads"]).weights, heads)))
    head_train, head_test = ((x @ weights.matrix.T).toarray() + weights.bias for x in (X, X_test))
    X, X_test = X.astype(dtype), X_test.astype(dtype)
    test_lengths = X_test.multiply(X_test).sum(axis=1)[:, None]
    truth = data.train.Y.T.tocsr()[labels]
    sizes = model.sample_sizes(np.diff(truth.indptr), len(data.train))
    samples = draw_samples(labels, truth, sizes, model.random_state)
    sampled = np.split(samples.rows, samples.starts[1:-1])

    def one_label(label: int, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        positives, negatives = rows[y[rows]], rows[~y[rows]]
        m = math.ceil(model.gamma * min(len(positives), len(negatives)))
        kmeans = KMeans(m, n_init=1, random_state=0)
        centres = np.vstack(
            [kmeans.fit(X[side]).cluster_centers_ for side in (positives, negatives)]
        )
        columns = np.searchsorted(heads, neighbours[label])
        features = np.hstack([euclidean_distances(X[rows], centres), head_train[rows][:, columns]])
        learner = LinearSVC(C=model.C, tol=model.tolerance, dual=False).fit(features, y[rows])
        distances = euclidean_distances(X_test, centres, X_norm_squared=test_lengths)
        return learner.decision_function(np.hstack([distances, head_test[:, columns]]))

    each = labels, truth.toarray() > 0, sampled
    return cpu_seconds(lambda: np.column_stack(list(map(one_label, *each))))
