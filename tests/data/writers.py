"""Write a features and labels pair in each format, with other libraries where they can."""

import csv
import json

import numpy as np
import scipy.io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file


def put(folder, content, name="data.txt"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def dense(matrix):
    return matrix.toarray().tolist()


def same(left, right):
    return left.shape == right.shape and (left != right).nnz == 0


def entries(matrix):
    for start, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        yield zip(matrix.indices[start:end].tolist(), matrix.data[start:end].tolist(), strict=True)


def pair_lines(matrix):
    return [" ".join(f"{at}:{value:.9g}" for at, value in row) for row in entries(matrix)]


def xc(folder, X, Y):
    labels = (",".join(str(at) for at, _ in row) for row in entries(Y))
    rows = "".join(f"{ids} {pairs}\n" for ids, pairs in zip(labels, pair_lines(X), strict=True))
    return put(folder, f"{X.shape[0]} {X.shape[1]} {Y.shape[1]}\n{rows}")


def libsvm(folder, X, Y, zero_based=True):
    path = folder / "data.svm"
    X, Y = sparse.csr_matrix(X, dtype=float), sparse.csr_matrix(Y)
    dump_svmlight_file(X, Y, str(path), multilabel=True, zero_based=zero_based, comment="a note")
    return path


def xc_pair(folder, X, Y):
    for name, matrix in (("trn_X_Y.txt", Y), ("trn_X_Xf.txt", X)):
        path = put(
            folder, "\n".join(["{} {}".format(*matrix.shape), *pair_lines(matrix), ""]), name
        )
    return path


def npz_pair(folder, X, Y):
    sparse.save_npz(folder / "Y.trn.npz", sparse.csc_matrix(Y))
    sparse.save_npz(folder / "X.trn.npz", X)
    return folder / "X.trn.npz"


def npz_dense(folder, X, Y):
    np.savez(folder / "data.npz", X=X.toarray(), Y=Y.toarray().astype(bool))
    return folder / "data.npz"


def mat(folder, X, Y, compress=True):
    matrices = {"X": sparse.csc_matrix(X, dtype=float), "Y": sparse.csc_matrix(Y, dtype=bool)}
    scipy.io.savemat(folder / "data.mat", {"data": matrices}, do_compression=compress)
    return folder / "data.mat"


def mat_plain(folder, X, Y):
    return mat(folder, X, Y, compress=False)


def _attributes(X, Y):
    features = "".join(f"@attribute f{at} numeric\n" for at in range(X.shape[1]))
    return features, "".join(f"@attribute 'tag {at}' {{0,1}}\n" for at in range(Y.shape[1]))


def mulan_sparse(folder, X, Y):
    labels = "".join(f'<label name="tag {at}"/>' for at in range(Y.shape[1]))
    put(folder, f'<labels xmlns="http://mulan.sourceforge.net/labels">{labels}</labels>', "set.xml")
    rows = entries(sparse.hstack([X, Y], "csr"))
    data = "".join("{" + ",".join(f"{at} {value:.9g}" for at, value in row) + "}\n" for row in rows)
    header = "".join(_attributes(X, Y))
    return put(folder, f"@relation set\n{header}@data\n{data}", "set-train.arff")


def meka_dense(folder, X, Y):
    rows = sparse.hstack([Y, X]).toarray().tolist()
    data = "".join(
        ",".join(f"{value:.9g}" if value else "0" for value in row) + "\n" for row in rows
    )
    header = "".join(reversed(_attributes(X, Y)))
    return put(folder, f"@relation 'set: -C {Y.shape[1]}'\n{header}@data\n{data}", "meka.arff")


def _as_words(X, Y):
    """Rows as text and names that sort as their columns do. `X` must hold counts."""
    for words, labels in zip(entries(X), entries(Y), strict=True):
        text = "".join(f'W{at:05}, "' * int(count) for at, count in words)
        yield text or "-", [f"tag {at:04}" for at, _ in labels]


def as_csv(folder, X, Y, name="data.csv", delimiter=","):
    with (folder / name).open("w", newline="") as out:
        rows = ((text, "|".join(labels)) for text, labels in _as_words(X, Y))
        csv.writer(out, delimiter=delimiter).writerows([("text", "labels"), *rows])
    return folder / name


def as_tsv(folder, X, Y):
    return as_csv(folder, X, Y, "data.tsv", "\t")


def as_jsonl(folder, X, Y):
    rows = (json.dumps({"labels": labels, "text": text}) for text, labels in _as_words(X, Y))
    return put(folder, "\n".join(rows), "data.jsonl")


NUMERIC = [xc, libsvm, xc_pair, npz_pair, npz_dense, mat, mat_plain, mulan_sparse, meka_dense]
TABLES = [as_csv, as_tsv, as_jsonl]
