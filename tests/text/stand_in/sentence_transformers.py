"""A stand-in for the library: a text's vector is the sum of a random vector for each word."""

import json
import os
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

#: Each batch that any model has been given.
BATCHES = []


class SentenceTransformer:
    device, max_seq_length = SimpleNamespace(type="cpu"), 256

    def __init__(self, folder, local_files_only, trust_remote_code, model_kwargs):
        assert local_files_only and not trust_remote_code and model_kwargs["use_safetensors"]
        self.seed = json.loads(Path(folder, "config.json").read_text())["seed"]
        with Path(os.environ.get("STAND_IN_LOADS", os.devnull)).open("a") as log:
            print("loaded", file=log)

    def preprocess(self, texts, task=None, prompt=""):
        lengths = np.array([len(self._words(prompt + text)) for text in texts])
        return {"attention_mask": np.arange(lengths.max()) < lengths[:, None]}

    def encode(self, texts, batch_size, show_progress_bar, task=None, prompt=""):
        texts = [prompt + text for text in texts]
        BATCHES.extend(texts[at : at + batch_size] for at in range(0, len(texts), batch_size))
        made = {text: sum(map(self._vector, self._words(text))) for text in set(texts)}
        return np.array([made[text] for text in texts], np.float32)

    def _words(self, text):
        return text.split()[: self.max_seq_length]

    def _vector(self, word):
        return np.random.default_rng([self.seed, zlib.crc32(word.encode())]).normal(size=24)
