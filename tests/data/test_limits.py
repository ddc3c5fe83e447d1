"""What a file claims costs nothing: each is read or refused under a cap on memory."""

import gzip
import subprocess
import sys

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from tests.data.writers import mat_73, put

INSPECT = """
import resource, sys
import h5py, openpyxl, pandas, pyarrow.parquet
from tailwise import TailwiseError
from tailwise.data.statistics import inspect_file
from tailwise.data.formats.lines import parse_lines

pandas.Index(["Arrow reserves its address space at its first use."])
parse_lines("", ["# So does Numba.\\n"])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, used + 2**28))
for path in sys.argv[1:]:
    try:
        print(inspect_file(path)["features"])
    except TailwiseError as error:
        print(error)
"""
TEXTS = {
    "0 0:1 99999999:1\n": "100000000",
    "1 99999999 1\n0 0:1\n": "99999999",
    "0 100000000:1 0:1\n": "the limit",
    "49999999 0:1\n": "the limit",
    "1 1 49999999\n0 0:1\n": "the limit",
    "99999999 1 1\n0 0:1\n": "the header says",
    f"{10**20} 1 1\n0 0:1\n": "the limit",
    '{"title": "red", "target_ind": [49999999]}': "the limit",
    "".join(f'{{"text": "red", "key{n}": 1}}\n' for n in range(9000)): "the limit",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_claims_are_cheap(tmp_path):
    expected = {put(tmp_path, text, f"{n}.txt"): TEXTS[text] for n, text in enumerate(TEXTS)}
    expected[put(tmp_path, gzip.compress(b"\n" * 2**24) * 20, "bomb.gz")] = "the limit"
    sparse.save_npz(tmp_path / "tall.npz", sparse.coo_array(([1], ([0], [0])), (99_999_999, 1)))
    sparse.save_npz(tmp_path / "wide.npz", sparse.coo_array(([1], ([0], [0])), (1, 99_999_999)))
    np.save(tmp_path / "empty.npy", np.zeros((99_999_999, 0)))
    book = openpyxl.Workbook()
    for row in range(1, 400):
        book.active.cell(row, 16_384, "x")
    book.save(tmp_path / "wide.xlsx")
    table = pa.table({"text": pa.nulls(9_000_000, pa.bool_())})
    parquet.write_table(table, tmp_path / "tall.parquet")
    with h5py.File(mat_73(tmp_path, *[sparse.csr_array([[1]])] * 2), "a") as file:
        file.create_dataset("Xt", (10**6, 10**6), float, chunks=True)
    refused = ("tall.npz", "empty.npy", "wide.xlsx", "tall.parquet", "data73.mat")
    expected |= {tmp_path / name: "the limit" for name in refused}
    expected[tmp_path / "wide.npz"] = "99999999"

    command = [sys.executable, "-c", INSPECT, *expected]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line, part in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert part in line
