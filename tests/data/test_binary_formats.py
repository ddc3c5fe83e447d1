import gzip
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from tailwise.data.formats import arrays, limits
from tailwise.data.read import read_dataset, read_like, read_training
from tailwise.errors import TailwiseError
from tests.data.writers import dense, put, same
from tests.support import real_data

X, Y = np.array([[1.5, 0, 2], [0, 3, 0]]), np.array([[1, 0, 0, 1], [0, 1, 0, 0]])


def read(path):
    rows, _ = read_training(path)
    return dense(rows.X), dense(rows.Y)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_npz_pairs(tmp_path, layout):
    sparse.save_npz(tmp_path / "X.npz", layout(X))
    sparse.save_npz(tmp_path / "Y.npz", layout(Y.astype(bool)))
    put(tmp_path, gzip.compress((tmp_path / "X.npz").read_bytes()), "X.npz.gz")
    assert read(tmp_path / "X.npz.gz") == read(tmp_path / "Y.npz") == (X.tolist(), Y.tolist())


def test_dense_npy_pairs(tmp_path):
    np.save(tmp_path / "X.npy", np.asfortranarray(X).astype(">f8"))
    np.save(tmp_path / "Y.npy", Y)
    assert read(tmp_path / "X.npy") == (X.tolist(), Y.tolist())


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[{}]]), Y=Y)
    for path in (tmp_path / "a.npz", put(tmp_path, pickle.dumps(X))):
        with pytest.raises(TailwiseError, match=r"pickle.*unsafe"):
            read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [0, 3]}, "indices of a sparse matrix do not fit"),
        ({"indices": [0, 2**32]}, "indices of a sparse matrix do not fit"),
        ({"indptr": [0, 9, 0]}, "indices of a sparse matrix do not fit"),
        ({"indptr": [0, 1, 3]}, "cut or damaged"),
        ({"shape": [4 * 10**9, 3]}, "cut or damaged"),
        ({"data": [1, np.nan]}, r"row 1 \(counted from 0\): feature 2 is NaN"),
        ({"data": [1j, 1]}, "complex"),
        ({"format": "dia", "data": [[1, 1, 1]], "offsets": [0]}, "Save it as CSR"),
    ],
)
def test_unsound_sparse_files_are_refused(tmp_path, change, message):
    sound = {"format": "csr", "shape": [2, 3], "data": [1, 1], "indices": [0, 2]}
    np.savez(tmp_path / "a.npz", **sound | {"indptr": [0, 1, 2]} | change)
    with pytest.raises(TailwiseError, match=message):
        read(tmp_path / "a.npz")


def test_an_array_that_claims_a_huge_shape_is_refused(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(TailwiseError, match=r"more memory|cut or damaged"):
        read(tmp_path / "a.npz")


def test_decompression_bombs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 2**20)
    zeros = {"X": np.zeros((1000, 1000))}
    np.savez_compressed(tmp_path / "a.npz", **zeros)
    scipy.io.savemat(tmp_path / "a.mat", zeros, do_compression=True)
    for name in ("a.npz", "a.mat"):
        with pytest.raises(TailwiseError, match="expands"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "variables",
    [
        {"data": {"X": X, "Y": Y, "Xt": X[:1] * 2, "Yt": Y[:1], "name": "text", "z": 1j}},
        {"train": {"X": X, "Y": Y}, "test": {"X": X[:1] * 2, "Y": Y[:1]}},
        {"X_train": X.T, "Y_train": Y.T, "X_test": X[:1].T * 2, "Y_test": Y[:1].T},
        {
            "train_data": X,
            "train_target": 2 * Y.T - 1,
            "test_data": sparse.csc_matrix(X[:1] * 2),
            "test_target": 2 * Y[:1].T - 1,
        },
    ],
)
def test_a_mat_file_holds_its_own_split(tmp_path, variables):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, variables)
    assert read(path) == (X.tolist(), Y.tolist())
    for test in (read_dataset(path).test, read_like(path, read_training(path)[1], 3, 4)):
        assert (dense(test.X), dense(test.Y)) == ([[3, 0, 4]], [[1, 0, 0, 1]])


def test_other_mat_files_are_refused_with_advice(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"foo": X, "bar": Y})
    with pytest.raises(TailwiseError, match=r"expected X and Y.*bar, foo"):
        read(tmp_path / "a.mat")
    with pytest.raises(TailwiseError, match="cut or damaged"):
        read(put(tmp_path, b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"))


def test_a_file_from_matlab_reads_as_in_scipy():
    path = real_data("bibtex/bibtex.mat")
    ours, theirs = (
        arrays.read_arrays(path, "mat", None),
        scipy.io.loadmat(path, simplify_cells=True)["data"],
    )
    assert all(same(ours[name], theirs[name]) for name in ("X", "Y", "Xt", "Yt"))


@pytest.mark.parametrize("name", ["testsparse_6.1_SOL2", "testmatrix_6.1_SOL2", "logical_sparse"])
def test_big_endian_and_logical_files_read_as_in_scipy(name):
    path = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data" / f"{name}.mat"
    if not path.exists():
        pytest.skip("SciPy was installed without its test files")
    ((variable, ours),) = arrays.read_arrays(path, "mat", None).items()
    theirs = scipy.io.loadmat(path)[variable]
    assert same(*(sparse.csr_array(each.astype(float)) for each in (ours, theirs)))
