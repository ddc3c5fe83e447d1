"""Write a features and labels pair in each format, with other libraries where they can."""

import csv
import json

import h5py
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tailwise.data.dataset import Dataset, Rows, Schema
from tailwise.data.scores import read_predictions


def put(folder, content, name="data.txt"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def dense(matrix):
    return matrix.toarray().tolist()


def label_lists(rows, schema):
    names = schema.label_names
    return [[names[at] if names else at for at, _ in row] for row in entries(rows.Y)]


def same(left, right):
    return left.shape == right.shape and (left != right).nnz == 0


def read_scores(path, rows, labels, schema=None, ids=None, **options):
    """A file's scores for a data set of this shape, whose first row has every label."""
    Y = sparse.csr_array((np.ones(labels), range(labels), [0] + [labels] * rows), (rows, labels))
    part = Rows(sparse.csr_array((rows, 0)), Y, ids)
    return read_predictions(path, Dataset(part, part, schema or Schema()), **options)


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


def mat_73(folder, X, Y):
    """As MATLAB writes HDF5: dense matrices transposed, and sparse ones as groups."""
    path, columns = folder / "data73.mat", sparse.csc_array(X)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data/Y"] = Y.toarray().T.astype(np.uint8)
        group = file.create_group("data/X")
        group.attrs["MATLAB_sparse"] = np.uint64(X.shape[0])
        group["jc"], group["ir"] = (np.uint64(x) for x in (columns.indptr, columns.indices))
        group["data"] = np.float64(columns.data)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def dense_pair(folder, X, Y):
    np.savetxt(folder / "train-labels.txt", Y.toarray())
    np.savetxt(folder / "train-features.txt", X.toarray())
    return folder / "train-features.txt"


def numeric_csv(folder, X, Y):
    parts = {"f": X.toarray().astype(float), "label": Y.toarray().astype(int) * 2 - 1}
    frames = [pd.DataFrame(values).add_prefix(name) for name, values in parts.items()]
    pd.concat(frames, axis=1).to_csv(folder / "numbers.csv")
    return folder / "numbers.csv"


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


def _frame(X, Y):
    return pd.DataFrame(_as_words(X, Y), columns=["text", "labels"])


def as_parquet(folder, X, Y):
    _frame(X, Y).to_parquet(folder / "data.parquet")
    return folder / "data.parquet"


def as_excel(folder, X, Y):
    _frame(X, Y).to_excel(folder / "data.xlsx")
    return folder / "data.xlsx"


def as_fasttext(folder, X, Y):
    rows = ((text, [f"__label__{x[4:]}" for x in labels]) for text, labels in _as_words(X, Y))
    return put(folder, "".join(f"{' '.join(labels)} {text}\n" for text, labels in rows))


def as_lines(folder, X, Y):
    texts, labels = zip(*_as_words(X, Y), strict=True)
    put(folder, "".join(f"{';'.join(row)}\n" for row in labels), "train_labels.txt")
    return put(folder, "\n".join(texts), "train_texts.txt")


def as_annif(folder, X, Y):
    rows = ({"text": t, "subjects": [{"uri": x} for x in row]} for t, row in _as_words(X, Y))
    return put(folder, "\n".join(map(json.dumps, rows)), "annif.jsonl")


def as_xc_json(folder, X, Y):
    put(folder, "{}\n" * Y.shape[1], "lbl.json")
    rows = ({"title": t, "target_ind": [int(x[4:]) for x in row]} for t, row in _as_words(X, Y))
    return put(folder, "\n".join(map(json.dumps, rows)), "trn.json")


def as_pecos(folder, X, Y):
    rows = ((text, [f"{int(x[4:])}::0.5" for x in labels]) for text, labels in _as_words(X, Y))
    return put(folder, "".join(f"{','.join(labels)}\t{text}\n" for text, labels in rows))


NUMERIC = [xc, libsvm, xc_pair, npz_pair, npz_dense, mat, mat_plain, mulan_sparse, meka_dense]
TABLES = [
    as_csv,
    as_tsv,
    as_jsonl,
    as_parquet,
    as_fasttext,
    as_lines,
    as_annif,
    as_xc_json,
    as_pecos,
]
#: These are slow to write at any real size.
SMALL_NUMERIC, SMALL_TABLES = [mat_73, dense_pair, numeric_csv], [as_excel]
