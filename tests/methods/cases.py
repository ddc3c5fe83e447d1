"""Every method as a test case, with label text and an encoder too wherever it takes them."""

from dataclasses import dataclass, replace

import pytest

from tailwise.base.registry import method_class, method_names
from tailwise.data.dataset import Rows, Schema, as_features
from tests.support import in_words, named_data, toy_data, word_schema
from tests.text.support import ENCODER


@dataclass(frozen=True)
class Case:
    name: str
    text: bool = False
    encoder: bool = False

    def __str__(self):
        return self.name + ("+encoder" if self.encoder else "+text" if self.text else "")

    @property
    def settings(self):
        return {"encoder": ENCODER} if self.encoder else {}

    def new(self, **settings):
        return method_class(self.name)(**{"tail_fraction": 0.4} | self.settings | settings)

    def data(self, **sizes):
        return named_data(**sizes) if self.text else toy_data(**sizes)

    def rows(self, X):
        """What to give a model for these features: with label text, rows that spell them out."""
        return in_words(Rows(as_features(X), as_features(X)[:, :0])) if self.text else X

    def fit(self, model, X, Y, schema=None):
        """Without a `schema`, each label is named for one of the features."""
        if self.text and not (schema and schema.label_texts):
            names = [f"w{label % X.shape[1]}" for label in range(Y.shape[1])]
            schema = replace(word_schema(X.shape[1]), label_texts=names)
        return model.fit(self.rows(X), Y, schema=schema or Schema())

    def fit_data(self, data, **settings):
        return self.fit(self.new(**settings), data.train.X, data.train.Y, data.schema)


def _cases(name):
    method = method_class(name)()
    if not method.needs_label_text:
        yield Case(name)
    if method.wants_label_text() and not method.encoder_name():
        yield Case(name, text=True)
    if "encoder" in method.get_params():
        yield Case(name, text=True, encoder=True)


CASES = [case for name in method_names() for case in _cases(name)]


def each_case(test):
    with_cases = pytest.mark.parametrize("case", CASES, ids=str)
    return with_cases(pytest.mark.usefixtures("stand_in")(test))
