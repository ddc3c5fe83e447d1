"""Features of how often a label occurs together with a row's other labels in the training rows."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from tailwise.utils.csr import Csr, read_only
from tailwise.utils.kernels import kernel


class Cooccurrence:
    """Computes features for the rows `Y`, from the label matrix `train` and its row weights."""

    def __init__(self, train: sparse.csr_array, weights: np.ndarray, Y: sparse.csr_array) -> None:
        self._n_rows, self._Y = float(weights.sum()), Csr.of(Y)
        together = (train.T * weights).tocsr() @ train
        together.sort_indices()  # Otherwise `power` would sort in place, under the view below.
        self._together, self._counts = Csr.of(together), together.diagonal()
        squares = together.power(2).sum(axis=1) - self._counts**2
        #: For each label, the sum over all others of P(other | label)².
        self._company = squares / (self._counts + 1) ** 2

    def features(self, rows: np.ndarray, labels: np.ndarray, without: np.ndarray) -> np.ndarray:
        """Return (n_pairs, 9) features of `labels`, against each row's labels except `without`."""
        pairs = (read_only(x, np.int32) for x in (rows, labels, without, np.argsort(labels)))
        sums = _sum_over_others(self._together, self._counts, self._n_rows, self._Y, *pairs)
        (others, lift, present), company = sums[:, :3].T, self._company[labels]
        of_label = np.log(self._counts[labels] + 0.5), np.log1p(np.sqrt(company))
        of_pair = np.log1p(others), lift / np.sqrt(others.clip(1)), present / (company + 0.1)
        return np.column_stack([*of_label, *of_pair, np.sqrt(sums[:, 3:])]).astype(np.float32)


@kernel
def _sum_over_others(
    together: Csr,
    counts: np.ndarray,
    n_rows: float,
    Y: Csr,
    rows: np.ndarray,
    labels: np.ndarray,
    without: np.ndarray,
    by_label: np.ndarray,
) -> np.ndarray:
    """For each pair, over the row's other labels: their number; the sums of the log lift and of
    P(other | label)²; and the sum and the maximum of P(label | other) and of P(other | label)."""
    sums = np.zeros((len(rows), 7))
    # The current label's row of `together`. An entry holds only if `owner` names that label.
    shared, owner = np.zeros(len(counts)), np.full(len(counts), -1)
    for pair in by_label:
        row, label, out = rows[pair], labels[pair], sums[pair]
        if owner[label] != label:
            for at in range(together.indptr[label], together.indptr[label + 1]):
                shared[together.indices[at]], owner[together.indices[at]] = together.data[at], label
        for other in Y.indices[Y.indptr[row] : Y.indptr[row + 1]]:
            if other != without[pair]:
                both = shared[other] if owner[other] == label else 0.0
                given_other, given_label = both / (counts[other] + 1), both / (counts[label] + 1)
                out[0] += 1
                out[1] += np.log((both + 0.5) / (counts[other] * counts[label] / n_rows + 0.5))
                out[2] += given_label**2
                out[3], out[4] = out[3] + given_other, max(out[4], given_other)
                out[5], out[6] = out[5] + given_label, max(out[6], given_label)
    return sums
