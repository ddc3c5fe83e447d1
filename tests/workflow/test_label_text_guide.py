"""The guide to label text, run as it is written on synthetic tickets."""

import csv
import json

import numpy as np
import pytest

import tailwise
from tests.text.support import STAND_IN, use_stand_in, write_encoder
from tests.workflow import test_guides
from tests.workflow.support import read_csv

pytestmark = pytest.mark.workflow
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def write_tickets(folder):
    """Most labels are rare, and a row holds its label's name, mostly with some ending."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice([*"abdeghiklmnoprstu"], (340, 7))]
    names, others = ["printer", *words[:299]], words[299:]
    rows = [("text", "labels")]
    for label in (280 * rng.random(700) ** 2).astype(int):
        ending = rng.choice(others)[:3] if rng.random() < 0.6 else ""
        text = [names[label] + ending, *rng.choice(others, 4)]
        rows.append((" ".join(text), f"L{label + 1}"))
    labels = [(f"L{at + 1}", name, "") for at, name in enumerate(names)]
    for name, lines in ("train", rows), ("labels", [("id", "name", "description"), *labels]):
        with (folder / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows(lines)
    # A folder of the encoder's name takes the place of the hub's model.
    (folder / ENCODER).parent.mkdir()
    write_encoder(folder / ENCODER)


def test_from_two_files_to_a_model_that_reads_names(tmp_path, monkeypatch):
    monkeypatch.setattr(test_guides, "write_text_data", write_tickets)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    folder, printed = test_guides.follow("label-text.md", tmp_path)
    piped, fitted, added = printed.splitlines()[:3]
    assert json.loads(piped)["labels"][0].items() >= {"label": "L1", "name": "printer"}.items()
    assert fitted.startswith("[Suggestion(label='L1'")
    assert added.startswith("[Suggestion(label='NEW'")

    use_stand_in(monkeypatch)
    monkeypatch.chdir(folder)
    encoded = tailwise.load_model("encoded.model")
    assert (encoded.encoder, encoded.suggest("printer", k=1)[0].label) == (ENCODER, "L1")

    tables = folder / "results" / "study" / "tables"
    gains = {line["Method"]: line for line in read_csv(tables / "pooled-label-text.csv")}
    assert float(gains["Pooled"]["Tail gain (%)"]) > 30
    assert len(read_csv(tables / "pooled-label-text-ablation.csv")) == 4
    unseen = {line["Method"]: line for line in read_csv(tables / "unseen-labels.csv")}
    assert float(unseen["Pooled"]["recall@5-micro"]) > 60
