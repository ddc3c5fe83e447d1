import shutil
import sys

import numpy as np
import pytest

from tailwise import TailwiseError
from tailwise.errors import DamagedFile
from tailwise.text import encoder as encoders
from tailwise.text import pretrained
from tailwise.text.encoder import GRID, Encoder, encode, fingerprint, remembering, require_same
from tailwise.text.shards import stored_vectors, write_vectors
from tests.text.support import use_stand_in, write_encoder

TEXTS = ["moths", "night moths", "", "moths", " \n", "a b c", "é \ud800"]


@pytest.fixture
def library(monkeypatch):
    return use_stand_in(monkeypatch)


@pytest.fixture
def name(tmp_path, library):
    return write_encoder(tmp_path / "encoder")


def as_in_a_new_process():
    pretrained._load.cache_clear()
    encoders._probed.cache_clear()


def test_vectors_are_the_models_at_length_one_on_the_grid(name, library, capsys):
    vectors = encode(name, TEXTS)
    model = library.SentenceTransformer(name, True, False, {"use_safetensors": True})
    (plain,) = model.encode(["night moths"], 1, False)
    assert vectors[1] == pytest.approx(plain / np.linalg.norm(plain), abs=0.51 / GRID)
    assert vectors.dtype == np.float32
    assert np.array_equal(vectors * GRID, np.rint(vectors * GRID))
    assert vectors.any(axis=1).tolist() == [bool(text.strip()) for text in TEXTS]
    assert encode(name, []).shape == (0, 24)
    assert capsys.readouterr() == ("", "")


def test_a_texts_length_alone_decides_the_shape_of_its_batch(name, library):
    texts = [f"{number} " * (1 + number % 7) for number in range(2500)]
    assert np.array_equal(encode(name, texts)[[5, 2499]], encode(name, [texts[5], texts[2499]]))
    shapes = {(len(text.split()), len(batch)) for batch in library.BATCHES for text in batch}
    assert len(shapes) == len({length for length, _ in shapes})


def test_a_text_is_cut_at_128_tokens(name):
    words = [f"w{number}" for number in range(200)]
    whole, cut, shorter = encode(name, [" ".join(words[:count]) for count in (200, 128, 127)])
    assert np.array_equal(whole, cut)
    assert not np.array_equal(cut, shorter)


def test_a_repeated_or_remembered_text_is_encoded_once(name, library):
    def batches():
        return sum("moths" in batch for batch in library.BATCHES)

    with remembering():
        first = encode(name, ["moths"] * 1000)
        with remembering():
            assert np.array_equal(encode(name, ["bats", "moths"])[1], first[0])
        assert batches() == 1
    encode(name, ["moths"])
    assert batches() == 2


def test_requests_that_overlap_do_not_pass_their_vectors_on(name, library):
    first, second = remembering(afresh=True), remembering(afresh=True)
    with first:
        encode(name, ["moths"])
        second.__enter__()
    encode(name, ["moths"])
    second.__exit__(None, None, None)
    assert sum("moths" in batch for batch in library.BATCHES) == 2


def test_stored_vectors_need_neither_the_library_nor_the_model(name, tmp_path, monkeypatch):
    expected, probe, paths = (
        encode(name, TEXTS),
        fingerprint(name),
        [tmp_path / "a", tmp_path / "b"],
    )
    for shard, path in enumerate(paths):
        write_vectors(path, Encoder(name), TEXTS[shard::2], [])
    as_in_a_new_process()
    shutil.rmtree(name)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with stored_vectors(paths):
        assert np.array_equal(Encoder(name).settled().encode_rows(TEXTS[::-1]), expected[::-1])
        require_same(name, probe)
        with pytest.raises(TailwiseError, match="neither a folder"):
            encode(name, ["another text"])
    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    with pytest.raises(DamagedFile):
        stored_vectors(paths)


def test_other_weights_under_the_same_name_are_noticed(name, tmp_path):
    probe = fingerprint(name)
    require_same(name, probe + 1 / GRID)
    write_vectors(tmp_path / "old", Encoder(name), ["moths"], [])
    write_encoder(tmp_path / "encoder", seed=1)
    as_in_a_new_process()
    write_vectors(tmp_path / "new", Encoder(name), ["bats"], [])
    with pytest.raises(TailwiseError, match="weights have changed"):
        require_same(name, probe)
    with pytest.raises(TailwiseError, match="changed between its shards"):
        stored_vectors([tmp_path / "old", tmp_path / "new"])
    with stored_vectors([tmp_path / "old"]), pytest.raises(TailwiseError, match="have changed"):
        encode(name, ["moths", "bats"])


def test_without_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(TailwiseError, match=r"pip install 'tailwise\[encoder\]'"):
        encode(name, ["moths"])


def test_a_folder_that_is_missing_pickled_or_no_model(name, tmp_path):
    with pytest.raises(TailwiseError, match="neither a folder nor a name on the hub"):
        encode(str(tmp_path / "absent"), ["moths"])
    with pytest.raises(TailwiseError, match=r"cannot be loaded .*config\.json"):
        encode(str(tmp_path), ["moths"])
    (tmp_path / "encoder" / "2_Dense").mkdir()
    (tmp_path / "encoder" / "2_Dense" / "pytorch_model.bin").touch()
    with pytest.raises(TailwiseError, match="pickled weights are never opened"):
        encode(name, ["moths"])
