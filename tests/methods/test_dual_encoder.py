import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise import DualEncoder, read_dataset
from tailwise.methods.dual_encoder.embedding import embed
from tailwise.methods.dual_encoder.training import adagrad_step, softmax_gradient
from tailwise.utils.csr import Csr


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def numerical_gradient(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + x) - function(at - x)) / 2e-6 for x in steps], at.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_vector_has_length_1_unless_the_text_is_empty(dtype):
    rng = np.random.default_rng(0)
    X = rng.random((5, 7)) * (rng.random((5, 7)) < 0.6)
    X[2], table = 0, rng.normal(size=(9, 6)).astype(dtype)
    found, _ = embed(Csr.of(sparse.csr_array(X)), table)
    np.testing.assert_allclose(found, unit(X @ table[:7]), atol=1e-6)


def test_every_finite_float16_is_read_as_numpy_converts_it():
    numbers = np.arange(2**16, dtype=np.uint16).view(np.float16)
    table = numbers[np.isfinite(numbers), None].repeat(2, axis=1)
    table[:, 1] = 1
    X = Csr.of(sparse.eye_array(len(table), format="csr"))
    np.testing.assert_array_equal(embed(X, table)[0], embed(X, table.astype(np.float32))[0])


def test_the_gradient_is_that_of_a_softmax_for_each_positive():
    logits = np.random.default_rng(0).normal(size=(4, 3))
    weights = np.array([[0.5, 0, 2], [0, 1, 0], [0, 0, 0], [1, 1, 1]])

    def loss(logits):
        odds = np.exp(logits)
        negatives = np.sum(odds * (weights == 0), axis=1, keepdims=True)
        return -np.sum(weights * np.log(odds / (odds + negatives)))

    found = np.exp(logits).astype(np.float32)
    softmax_gradient(found, Csr.of(sparse.csr_array(weights)))
    np.testing.assert_allclose(found, numerical_gradient(loss, logits), atol=1e-5)


def test_a_step_is_adagrad_with_one_rate_for_each_term():
    rng = np.random.default_rng(0)
    row, table, slope = np.array([[0.5, 0, 2, 1]]), rng.normal(size=(4, 5)), rng.normal(size=(1, 5))
    gradient = numerical_gradient(lambda table: np.sum(unit(row @ table) * slope), table)
    expected = table - 0.3 * gradient / np.sqrt(2 + np.sum(gradient**2, axis=1, keepdims=True))
    X, found = Csr.of(sparse.csr_array(row)), table.astype(np.float32)
    adagrad_step(
        X, *embed(X, found), slope.astype(np.float32), found, np.full(4, 2, np.float32), 0.3
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_it_learns_a_translation_that_finds_a_label_with_no_row(seed):
    colours = {"rot": "red", "blau": "blue", "gelb": "yellow", "schwarz": "black"}
    animals = {"hund": "dog", "katze": "cat", "pferd": "horse", "vogel": "bird"}
    names = {f"{x} {y}": f"{colours[x]} {animals[y]}" for x in colours for y in animals}
    texts = [text for text in names if text != "gelb katze"] * 8
    rows = pd.DataFrame({"text": texts, "labels": [names[x].replace(" ", "_") for x in texts]})
    vocabulary = {name.replace(" ", "_"): name for name in names.values()}
    model = DualEncoder(random_state=seed).fit(read_dataset(rows, rows, label_text=vocabulary))
    found = [model.suggest(text, k=1)[0].label for text in ("gelb katze", "rot hund")]
    assert found == ["yellow_cat", "red_dog"]
