"""The evidence for a label that a person can read. It does not add up to the network's score."""

from __future__ import annotations

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.reasons import NAME, NEIGHBOUR, WORD, Pairs, Terms
from tailwise.methods.pooled.index import Index, reweighted, shuffled_order
from tailwise.text import hashing
from tailwise.text.matching import Names
from tailwise.text.terms import folded_lines


def explain(index: Index, names: Names | None, test: Batch, pairs: Pairs) -> list[Terms]:
    """Return three kinds of evidence for each pair of a row and a label.

    These are the words of the label's name that the row has, with their shares of its idf; the
    row's features, with what each adds to the cosine with the label's centroid; and the label's
    positives, with their cosines to the row.
    """
    X = reweighted(test.X.to_scipy(), index.idf)
    train, by_label = index.X.to_scipy(), index.Y_by_label
    texts, row_numbers, none = test.texts or (), shuffled_order(index.n_rows), np.zeros(0, np.int64)
    evidence: dict[str, list] = {NAME: [], WORD: [], NEIGHBOUR: []}
    for row, label in pairs.each():
        evidence[NAME].append(_words_of_name(names, texts[row], label) if names else ([], []))
        if not index.counts[label]:
            evidence[WORD].append((none, none))
            evidence[NEIGHBOUR].append((none, none))
            continue
        members = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        entries, query = slice(*X.indptr[row : row + 2]), np.zeros(X.shape[1], np.float32)
        features, positives = X.indices[entries], train[members]
        query[features] = X.data[entries]
        sums = np.bincount(positives.indices, positives.data, X.shape[1])
        shares = query[features] * sums[features] * index.label_sums.inverse_lengths[label]
        evidence[WORD].append((features[shares != 0], shares[shares != 0]))
        evidence[NEIGHBOUR].append((row_numbers[members], positives @ query))
    return [Terms.of_each_pair(kind, found) for kind, found in evidence.items()]


def _words_of_name(names: Names, text: str, label: int) -> tuple[list[str], list[float]]:
    entries = slice(*names.shares.indptr[label : label + 2])
    share_of = dict(zip(names.shares.indices[entries], names.shares.data[entries], strict=True))
    line = folded_lines([text], names.word_rule)
    (_, size), ids, _, positions = names.words.count(hashing.Lines(line).hashes(hashing.WORD))
    found, words = [at for at in range(size) if ids[at] in share_of], line.split()
    return [words[positions[at] - 1] for at in found], [float(share_of[ids[at]]) for at in found]
