import json
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy import sparse

from tailwise import Centroid, TailwiseError, load_model
from tailwise.data.dataset import Dataset
from tailwise.errors import DamagedFile
from tailwise.utils.files import atomic
from tailwise.utils.store import Store, write_store
from tests.support import toy_data

DATA = toy_data()


@pytest.fixture
def model(tmp_path):
    Centroid().fit(DATA.train.X, DATA.train.Y).save(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("mapped", [False, True])
def test_values_come_back_as_they_went_in(tmp_path, mapped):
    matrix = sparse.csc_array(np.eye(3, 4))
    with write_store(tmp_path / "s", "shard", {"a": 1}) as store:
        store.add(
            "g", {"t": np.arange(6).reshape(2, 3).T, "m": matrix, "e": np.zeros(0), "n": np.int8(2)}
        )
    group = Store(tmp_path / "s", "shard").read("g", mapped=mapped)
    assert group["t"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (group["m"].format, (group["m"] != matrix).nnz) == ("csc", 0)
    assert (group["e"].size, group["n"]) == (0, 2)


def test_prepared_data_is_mapped_read_only_and_aligned(tmp_path):
    DATA.save(tmp_path / "d")
    X = Dataset.load(tmp_path / "d").train.X
    assert (X != DATA.train.X).nnz == 0
    assert not X.data.flags.writeable
    assert X.data.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=99), "written by a newer tailwise"),
        (
            lambda manifest: manifest.update(tailwise="ranking"),
            "a tailwise ranking file, where a model",
        ),
        (lambda manifest: manifest["meta"].update(method="os"), "cannot open the model"),
        (lambda manifest: manifest["meta"].update(stages={"centroids": 2}), "part 1 .* is missing"),
        (lambda manifest: manifest["meta"].update(stages={}), "damaged"),
        (lambda manifest: manifest["groups"].pop("common"), "damaged"),
    ],
)
def test_a_newer_foreign_or_incomplete_model_is_refused(model, change, message):
    edit_manifest(model, change)
    with pytest.raises(TailwiseError, match=f"model: .*{message}"):
        load_model(model)


def test_a_damaged_model_gives_our_error_or_the_right_scores(model):
    content, expected = model.read_bytes(), load_model(model).decision_function(DATA.test.X)
    rng, refused = np.random.default_rng(0), 0
    for trial in range(300):
        damaged, at = bytearray(content), rng.integers(len(content))
        damaged[at] ^= rng.integers(1, 256)
        model.write_bytes(content[:at] if trial % 10 == 0 else damaged)
        try:
            np.testing.assert_array_equal(
                load_model(model).decision_function(DATA.test.X), expected
            )
        except TailwiseError as error:
            refused += str(model) in str(error)
    assert refused > 250


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "file") as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_damaged_prepared_data_is_noticed(tmp_path):
    DATA.save(path := tmp_path / "d")
    Dataset.load(path)
    content = path.read_bytes()
    values = content.index(DATA.test.X.data.tobytes())
    for damaged in (content[:values] + bytes(64) + content[values + 64 :], content[:-30], b""):
        path.write_bytes(damaged)
        with pytest.raises(DamagedFile) as raised:
            Dataset.load(path)
        assert pickle.loads(pickle.dumps(raised.value)).path == path  # As from a worker.


def test_the_next_write_clears_up_after_a_killed_one_and_spares_a_running_one(tmp_path):
    code = """if True:
        import os, pathlib, signal, sys, tailwise.utils.files as files
        model = pathlib.Path(sys.argv[1])
        with files.scratch_beside(model) as folder, files.atomic(model) as file:
            folder.mkdir(), (folder / "shard").touch(), file.touch()
            os.kill(os.getpid(), signal.SIGKILL)
    """
    killed = subprocess.run([sys.executable, "-c", code, tmp_path / "model"])
    assert (killed.returncode, len(list(tmp_path.iterdir()))) == (-signal.SIGKILL, 2)
    with atomic(tmp_path / "first") as first:
        first.touch()
        with atomic(tmp_path / "second") as second:
            second.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]
