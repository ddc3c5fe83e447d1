"""The blend is the sum of three methods, each of which has tests of its own."""

import numpy as np
import pytest

from tailwise import BM25, BR, Blend, NearestName
from tests.support import named_data
from tests.text.support import ENCODER

DATA = named_data(rows=80, features=24, labels=12)
#: All but label 11, which has neither a row nor text. Label 12 has only text.
KNOWN = [*range(11), 12]


def fitted(model):
    return model.fit(DATA.train, DATA.train.Y, schema=DATA.schema)


def scores(model):
    return fitted(model).decision_function(DATA.test, KNOWN)


@pytest.mark.parametrize(
    ("terms", "share", "encoder"), [("words", 1, None), ("letters", 1 / 4, ENCODER)]
)
def test_scores_are_the_weighted_sum(terms, share, encoder, stand_in):
    of_br, of_bm25 = {"C": 3, "features": "tfidf"}, {"idf": "labels", "k1": 2, "b": 0.5}
    expected = scores(BR(**of_br))
    expected[:, -1] = -1
    expected += 0.2 * share * scores(BM25(terms=terms, **of_bm25))
    expected += 0.7 * scores(NearestName(encoder=encoder)) if encoder else 0
    weights = {"bm25_weight": 0.2, "encoder_weight": 0.7}
    found = scores(Blend(terms=terms, encoder=encoder, **of_br, **of_bm25, **weights))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_without_weights_it_is_br():
    np.testing.assert_array_equal(scores(Blend(bm25_weight=0))[:, :-1], scores(BR())[:, :-1])


def test_the_encoders_weight_is_searched_only_with_an_encoder():
    assert Blend(encoder=ENCODER).ranges().keys() - Blend().ranges().keys() == {"encoder_weight"}


def test_listed_weights_are_chosen_on_validation_rows():
    model = fitted(Blend(bm25_weight=[1000, 0.03]))
    assert model.chosen_ == {"bm25_weight": 0.03}
    np.testing.assert_array_equal(model.decision_function(DATA.test, KNOWN), scores(Blend()))
