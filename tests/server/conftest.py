from dataclasses import replace

import pytest

import tailwise
from tests.server.support import MARKUP, serving
from tests.support import named_data, toy_data


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Saved models. `sure` is calibrated, and has URIs and English names; `plain` has neither."""
    folder, data = tmp_path_factory.mktemp("models"), named_data()
    count = data.train.Y.shape[1]
    names = [f"{MARKUP} {'W' * 80}", "Crème \ud800", *data.schema.label_texts[2:]]
    uris = [f"<http://example.org/{at}>" for at in range(count)]
    schema = replace(data.schema, label_names=uris, label_texts=names, label_language="en")
    train = replace(data.train, ids=[f"private-{row}" for row in range(len(data.train))])
    data = replace(data, train=train)
    bare = replace(data, schema=replace(data.schema, label_texts=None, label_descriptions=None))
    models = {
        "sure": tailwise.BR().fit(replace(data, schema=schema), calibrate=True),
        "plain": tailwise.BR().fit(bare),
        "near": tailwise.KNN().fit(bare),
        "pooled.v2": tailwise.Pooled(networks=1).fit(data),
        "tail": tailwise.TAIL().fit(bare),
        "numbers": tailwise.BR().fit(toy_data()),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.model")
    return folder


@pytest.fixture(scope="session")
def server(folder):
    names = "sure", "plain", "near", "pooled.v2", "tail"
    with serving(folder, " ".join(f"--model {name}.model" for name in names)) as started:
        yield started


@pytest.fixture(scope="session")
def model(folder):
    return lambda name: tailwise.load_model(folder / f"{name}.model")
