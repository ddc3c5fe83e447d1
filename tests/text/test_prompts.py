"""Rows get an encoder's query prompt and labels its document prompt, also after saving."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tailwise
from tailwise.text.encoder import Encoder
from tests.support import named_data
from tests.text.support import use_stand_in, write_encoder

DATA = named_data()
METHODS = [tailwise.NearestName, tailwise.Blend, partial(tailwise.Pooled, networks=1)]
OWN = {"prompts": {"query": "ask ", "document": "tell "}}


@pytest.fixture(autouse=True)
def library(monkeypatch):
    return use_stand_in(monkeypatch)


def encoder_with(folder, config):
    name = write_encoder(folder)
    (folder / "config_sentence_transformers.json").write_text(json.dumps(config))
    return name


def fitted(method, **settings):
    return method(**settings).fit(DATA.train, DATA.train.Y, schema=DATA.schema)


@pytest.mark.parametrize(
    ("folder", "config", "expected"),
    [
        ("plain", {}, ("", "")),
        ("own", OWN, ("ask ", "tell ")),
        ("passage", {"prompts": {"query": "", "document": "", "passage": "p "}}, ("", "p ")),
        ("one", {"prompts": {"query": "q "}, "default_prompt_name": "query"}, ("q ", "")),
        ("usual", {"prompts": {"sts": "s "}, "default_prompt_name": "sts"}, ("s ", "s ")),
        ("e5-small-v2", {"prompts": {"query": "", "document": ""}}, ("query: ", "passage: ")),
        ("multilingual-e5-large-instruct", {}, ("", "")),
    ],
)
def test_the_prompts_that_a_model_comes_with(folder, config, expected, tmp_path):
    encoder = Encoder(encoder_with(tmp_path / folder, config)).settled()
    assert (encoder.query_prompt, encoder.document_prompt) == expected


def test_scores_are_those_of_texts_with_the_prompts_written_before_them(tmp_path):
    model = fitted(tailwise.NearestName, encoder=encoder_with(tmp_path / "own", OWN))
    names = [name and f"tell {name}" for name in DATA.schema.label_texts]
    by_hand = tailwise.NearestName(encoder=write_encoder(tmp_path / "plain"))
    by_hand.fit(DATA.train, DATA.train.Y, schema=replace(DATA.schema, label_texts=names))
    asked = replace(DATA.test, texts=[x and f"ask {x}" for x in DATA.test.texts])
    assert np.array_equal(model.decision_function(DATA.test), by_hand.decision_function(asked))


@pytest.mark.parametrize("method", METHODS)
def test_settings_take_the_place_of_the_models_own_prompts(method, tmp_path):
    own, plain = encoder_with(tmp_path / "own", OWN), write_encoder(tmp_path / "plain")

    def scores(**settings):
        return fitted(method, **settings).decision_function(DATA.test)

    prompted, bare = scores(encoder=own), scores(encoder=plain)
    assert not np.array_equal(prompted, bare)
    assert np.array_equal(
        prompted, scores(encoder=plain, query_prompt="ask ", document_prompt="tell ")
    )
    assert np.array_equal(bare, scores(encoder=own, query_prompt="", document_prompt=""))


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_keeps_the_prompts_that_it_was_fitted_with(method, tmp_path):
    def answers(model):
        model.add_labels({"new": "w3 w4"})
        return model.suggest(["w3 w4 w9", "w17"], k=10)

    model = fitted(method, encoder=encoder_with(tmp_path / "own", OWN))
    model.save(tmp_path / "model")
    expected = answers(model)
    encoder_with(tmp_path / "own", {"prompts": {"query": "other ", "document": "words "}})
    assert answers(tailwise.load_model(tmp_path / "model")) == expected
