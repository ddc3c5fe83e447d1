"""The estimator: its settings, its training, and scoring."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.label_text import check_terms, fit_terms, required_texts, term_weighting
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.linear.least_squares import label_products
from tailwise.methods.dual_encoder.embedding import Encoders, check_encoder
from tailwise.methods.dual_encoder.training import TrainingSettings, train, training_cost
from tailwise.ranking import Block
from tailwise.text.encoder import on_grid
from tailwise.text.term_weighting import TEXTS_PER_BLOCK, TermWeighting
from tailwise.utils.blocks import slices

#: A label's own vector is added to that of its text with the weight count / (count + this).
_HALF_WEIGHT_COUNT = 3


class DualEncoder(Estimator):
    """Learns to place texts near their labels' names, and suggests the nearest labels.

    Learns embeddings of words and character n-grams, and ranks labels by cosine with a row.

    It reads the first 64 words of a text, and ignores the setting `features`. Training can unlearn
    the words that only unseen labels have. With a few thousand rows, a `learning_rate` of 0.2 found
    more of those labels. The defaults were chosen on validation rows of Gutenberg and EURLEX57K.

    Args:
        dimensions: The length of an encoder's vectors.
        encoders: The number of encoders, trained separately. Their vectors are concatenated.
        epochs: The number of passes over the training rows.
        batch: The batch size. With few rows it shrinks to a 48th of them, but not below 32.
        learning_rate: The initial learning rate of Adagrad.
        scale: The inverse temperature: the softmax sees the cosines times this.
        rarity: A true label's weight in the loss is its count to the power of minus this.
        centroid_weight: How much of its rows' mean vector is added to a label's vector.
    """

    dimensions: int = setting(128, at_least=1, at_most=4096)
    encoders: int = setting(2, at_least=1, at_most=MOST_REPEATS)
    epochs: int = setting(5, at_least=1, at_most=MOST_REPEATS)
    batch: int = setting(512, at_least=1, at_most=8192)
    learning_rate: float = setting(0.8, above=0, at_most=10)
    scale: float = setting(14.0, above=0, at_most=30)
    rarity: float = setting(0.15, at_least=0, at_most=1)
    centroid_weight: float = setting(0.25, at_least=0, at_most=1e6)

    name = "dual_encoder"
    title = "Dual encoder"
    needs_label_text = True
    reads_features = False
    scoring_settings = ("centroid_weight",)
    search_space = {
        "centroid_weight": (0.0, 0.25, 0.5, 1.0, 2.0),
        "learning_rate": (0.1, 0.3, 0.8, 2.0),
        "scale": (7.0, 10.0, 14.0, 20.0),
        "rarity": (0.0, 0.15, 0.3, 0.5),
        "batch": (32, 128, 512, 2048),
    }

    def name_terms(self) -> str | None:
        return None

    def stages(self) -> list[Stage]:
        return [Stage("encoders", self._tasks, self._cost, check=self._check)]

    @property
    def _training_settings(self) -> TrainingSettings:
        return TrainingSettings(*(getattr(self, key) for key in TrainingSettings._fields))

    def _tasks(self, rows: Rows) -> list[Task]:
        texts, vocabulary = required_texts(self, rows), fit_terms(self, rows)
        terms = term_weighting(self, vocabulary)
        X, labels = terms.matrix(texts), self._label_inputs(terms)[: len(self.counts)]
        fit = partial(train, X, rows.Y, labels, np.arange(len(rows)), self._training_settings)
        seeds = np.random.SeedSequence(self.random_state).spawn(self.encoders)
        return [lambda: vocabulary, *(partial(fit, np.random.default_rng(seed)) for seed in seeds)]

    def _label_inputs(self, terms: TermWeighting) -> sparse.csr_array:
        """Return the terms of each label's text, and then a column for each label with a row."""
        seen, of_text = self.columns_.seen, terms.matrix(self.columns_.texts.sentences)
        weights = self.counts[seen] / (self.counts[seen] + _HALF_WEIGHT_COUNT)
        own = sparse.csr_array((weights, (seen, range(len(seen)))), (of_text.shape[0], len(seen)))
        return sparse.hstack([of_text, own], format="csr", dtype=np.float32)

    def _cost(self, size: Size) -> Cost:
        return training_cost(size, self._training_settings, self.encoders)

    def _check(self, parts: Sequence[Part]) -> None:
        check.count(parts, 1 + self.encoders)
        n_inputs = check_terms(parts[0]) + len(self.columns_.seen)
        for part in parts[1:]:
            check_encoder(part, n_inputs, len(self.counts), self.dimensions)

    def prepare(self) -> tuple[TermWeighting, Encoders, np.ndarray]:
        vocabulary, *parts = self.parts_["encoders"]
        terms = term_weighting(self, vocabulary)
        encoders = Encoders(parts, self._label_inputs(terms))
        return terms, encoders, on_grid(encoders.labels + self.centroid_weight * encoders.centroids)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        (terms, encoders, of_labels), texts = self.prepared, test.texts or ()
        of_rows = np.empty((len(texts), of_labels.shape[1]), np.float32)
        for rows in slices(len(texts), TEXTS_PER_BLOCK):
            of_rows[rows] = on_grid(encoders.encode(terms.transform(texts[rows])))
        return label_products(of_rows, of_labels, labels, self.threads)

    def ranking_cost(self, size: Size) -> Cost:
        width = self.encoders * self.dimensions
        megabytes = 200 + self.encoders * self._cost(size).megabytes + size.test_rows * width * 4e-6
        return Cost(1 + size.test_rows * size.labels * width * 4e-11, megabytes)
