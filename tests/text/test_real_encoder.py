"""With the extra `encoder` and the hub, as `.ci/encoder` has them."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from tailwise import NearestName, TailwiseError
from tailwise.text import pretrained
from tailwise.text.encoder import GRID, Encoder, encode, fingerprint, require_same
from tailwise.text.pretrained import Weights
from tests.support import named_data

library = pytest.importorskip("sentence_transformers")

NAME = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = ["war", "moths", "Zürich", "tariff", "of", "the", "poetry", "fishery", "1914", "unheard-of"]


def test_vectors_are_the_librarys_and_carry_meaning():
    texts = ["A field guide to moths", "Insects", "Customs duties", "moth " * 300]
    model = library.SentenceTransformer(NAME)
    model.max_seq_length = 128
    vectors = encode(NAME, texts)
    assert vectors == pytest.approx(model.encode(texts), abs=0.51 / GRID)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2


def test_not_one_bit_depends_on_the_other_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, rng.choice([1, 2, 5, 30]))) for _ in range(60)]
    together = pretrained.embed(Weights(NAME), texts)
    assert np.array_equal(together, pretrained.embed(Weights(NAME), texts[::-1])[::-1])
    for at in range(10):
        assert np.array_equal(together[at], pretrained.embed(Weights(NAME), [texts[at]])[0])


def test_a_saved_copy_is_the_same_encoder_until_a_weight_changes(tmp_path):
    model = library.SentenceTransformer(NAME)
    model.save(str(tmp_path / "copy"))
    require_same(str(tmp_path / "copy"), fingerprint(NAME))
    next(model.parameters()).data *= 1.1
    model.save(str(tmp_path / "other"))
    with pytest.raises(TailwiseError, match="weights have changed"):
        require_same(str(tmp_path / "other"), fingerprint(NAME))


def test_a_model_that_cannot_be_fetched(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(TailwiseError, match="could not be fetched"):
        encode("tailwise/absent", ["moths"])


def test_e5_gets_the_prompts_of_its_model_card():
    encoder = Encoder("intfloat/e5-small-v2").settled()
    model = library.SentenceTransformer(encoder.name)
    expected = model.encode(["query: night moths", "passage: night moths"])
    found = [encoder.encode_rows(["night moths"]), encoder.encode_labels(["night moths"])]
    assert np.vstack(found) == pytest.approx(expected, abs=0.51 / GRID)


@pytest.fixture
def silent_hub():
    """The address of a server that answers no request in time, and the requests that it got."""
    asked, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            over.wait(120)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        over.set()
        server.shutdown()


def test_a_model_keeps_its_revision_and_needs_the_hub_only_if_that_is_not_cached(
    tmp_path, silent_hub
):
    data, (address, asked) = named_data(), silent_hub
    model = NearestName(encoder=NAME).fit(data.train, data.train.Y, schema=data.schema)
    model.save(tmp_path / "model")
    cached = pretrained._snapshot(NAME, None).parents[1]
    copy = shutil.copytree(cached, tmp_path / "cache" / cached.name)
    (copy / "refs" / "main").write_text("0" * 40)  # The name has moved on to another commit.

    def suggested():
        code = "import tailwise; print(tailwise.load_model('model').suggest(['w1 w2']))"
        hub = {"HF_HUB_CACHE": str(copy.parent), "HF_ENDPOINT": address, "HF_HUB_ETAG_TIMEOUT": "1"}
        variables = os.environ | hub | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    assert suggested().stdout.strip() == str(model.suggest(["w1 w2"]))
    assert asked == []
    next(copy.glob("snapshots/*/model.safetensors")).unlink()
    assert "could not be fetched" in suggested().stderr
    assert len(asked) == 1
