"""XR-Linear by PECOS, as a program. PECOS uses NumPy 1, so it needs an environment of its own."""

import sys
from pathlib import Path

import numpy as np
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel
from scipy import sparse


def read(path: str) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """The features and the labels in a file of XC text."""
    header, *lines = Path(path).read_text().splitlines()
    n_rows, n_features, n_labels = map(int, header.split())
    X, Y = (sparse.lil_matrix((n_rows, n), dtype=np.float32) for n in (n_features, n_labels))
    for row, line in enumerate(lines):
        labels, _, features = line.partition(" ")
        pairs = [pair.split(":") for pair in features.split()]
        X.rows[row], X.data[row] = [int(at) for at, _ in pairs], [float(x) for _, x in pairs]
        Y.rows[row] = [int(label) for label in labels.split(",") if label]
        Y.data[row] = [1.0] * len(Y.rows[row])
    return X.tocsr(), Y.tocsr()


def main(train: str, test: str, scores: str, *settings: str) -> None:
    threads, seed, C, threshold, beam = map(float, settings)
    X, Y = read(train)
    embedded = LabelEmbeddingFactory.create(Y, X, method="pifa", threads=int(threads))
    tree = Indexer.gen(embedded, seed=int(seed), threads=int(threads))
    model = XLinearModel.train(X, Y, C=tree, Cp=C, Cn=C, threshold=threshold, threads=int(threads))
    # A leaf has at most 100 labels. All that the beam reaches are written, the tail's among them.
    reached = {"beam_size": int(beam), "only_topk": min(100 * int(beam), Y.shape[1])}
    sparse.save_npz(scores, model.predict(read(test)[0], threads=int(threads), **reached))


if __name__ == "__main__":
    main(*sys.argv[1:])
