"""Algorithm 1 of the TAIL paper, line by line, on dense arrays.

It shares the random numbers with the real thing, so that both draw the same rows, and it takes the
head classifiers from BR, which has tests of its own.
"""

import math
from fractions import Fraction

import numpy as np
from sklearn.svm import LinearSVC

from tailwise import BR


def split_mix(state):
    while True:
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def stream(seed, label, purpose):
    return split_mix(next(split_mix(next(split_mix(seed)) ^ (2 * int(label) + purpose))))


def distances(points, centres):
    return np.linalg.norm(points[:, None] - np.array(centres)[None], axis=2)


def kmeans(points, m, random):
    if m == 1:
        return [points.mean(axis=0)]
    centres = [points[next(random) % len(points)]]
    while len(centres) < m:
        totals = np.cumsum(distances(points, centres).min(axis=1) ** 2)
        drawn = (next(random) >> 11) / 2**53 * totals[-1]
        centres.append(points[np.searchsorted(totals, drawn, side="right")])
    for _ in range(101):
        cluster = distances(points, centres).argmin(axis=1)
        moved = [points[cluster == each].mean(axis=0) for each in range(m)]
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def svm(X, y, C=1.0, negative_weight=1.0):
    return LinearSVC(C=C, tol=1e-9, dual=False, class_weight={0: negative_weight, 1: 1}).fit(X, y)


def head_scores(X, y):
    """A function from rows to one head label's decision values."""
    model = BR(features="raw").fit(X, y[:, None])
    return lambda rows: model.decision_function(rows)[:, 0]


def tail_scores(
    X, Y, X_test, labels, heads, *, gamma=0.1, k=5, ratio=100, most=math.inf, C=1.0, seed=0
):
    """Decision values, test rows × `labels`, and each label's features of the test rows. A `gamma`
    or `k` of 0 leaves those features out."""
    rows = range(len(X))
    f = {j: head_scores(X, Y[:, j]) for j in heads}
    scores, test_features = [], []
    for i in labels:  # Line 1.
        P = [row for row in rows if Y[row, i]]  # Line 2.
        N = [row for row in rows if not Y[row, i]]
        m = math.ceil(Fraction(str(gamma)) * min(len(P), len(N)))  # Eq. 2.
        sampled, random = [], stream(seed, i, 0)
        while len(sampled) < min(len(N), ratio * len(P), max(most, len(P))):
            row = next(random) % len(X)
            if row in N and row not in sampled:
                sampled.append(row)
        random = stream(seed, i, 1)
        centres = kmeans(X[P], m, random) + kmeans(X[sampled], m, random) if m else []  # Line 3.
        far = {j: (len(X) - Y[P, j].sum(), -Y[:, j].sum(), j) for j in heads if j != i}
        nearest = sorted(far, key=far.get)[:k]  # Line 5.

        def features(x, centres=centres, nearest=nearest):
            phi = [np.linalg.norm(x - centre, axis=1) for centre in centres]  # Line 4.
            psi = [f[j](x) for j in nearest]  # Line 6.
            return np.column_stack(phi + psi)  # Line 7.

        weight = min(len(N), ratio * len(P)) / len(sampled)
        f_i = svm(features(X[P + sampled]), Y[P + sampled, i], C, weight)  # Line 8.
        test_features.append(features(X_test))
        scores.append(f_i.decision_function(test_features[-1]))
    return np.column_stack(scores), test_features
