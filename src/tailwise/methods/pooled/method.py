"""The estimator: its settings, its three stages of training, and its hooks for prediction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.label_text import asked_encoder, encoder_setting, prompt_setting
from tailwise.base.reasons import Pairs, Terms
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.methods.pooled.costs import Costs
from tailwise.methods.pooled.cross_fitting import CrossFitting
from tailwise.methods.pooled.explanations import explain
from tailwise.methods.pooled.extractor import Retrieval
from tailwise.methods.pooled.index import N_INDEX_PARTS, Index, check_index, index_tasks, shuffled
from tailwise.methods.pooled.reranking.ensemble import check_ensembles, ensemble_tasks
from tailwise.methods.pooled.scorer import Scorer
from tailwise.methods.pooled.text_index import TextComponents, TextIndex
from tailwise.methods.pooled.training_pairs import PairSampler
from tailwise.ranking import Block

#: The groups of features that a setting of the same name can hide from the re-ranker.
_GROUPS = ("geometry", "linear", "head_labels", "descriptions", "letters", "related", "titles")
#: With at most this many training rows, searches are quick enough without the limit `reach`.
_FEW_ROWS = 16_384


class Pooled(Estimator):
    """Makes a shortlist of labels, and orders it with one model that learns from all labels.

    Retrieves candidate labels for a row, and re-ranks them with one model that all labels share.

    A label with two training rows has too little data for a classifier of its own. So Pooled
    describes each candidate by features such as the row's similarity to the label's training rows
    and to its name, and learns from all labels together how to turn those into a probability.

    Args:
        neighbours: The number of nearest training rows that vote on a row's labels.
        shortlist: The number of candidates from each frequency bucket (1, 2 to 3, 4 to 7, ...).
        reach: With over 16,384 training rows, a search skips a row's commonest features, so that
            it visits about this many training rows for each feature. None skips nothing.
        pooled_rows: The largest number of training rows that the re-ranker learns from.
        networks: The number of networks in the re-ranker. Their logits are averaged.
        reweight: Whether to compare rows by the square roots of their features times idf.
        geometry: Whether to use centroids, a label's nearest rows and the neighbours' votes.
        linear: Whether to use ridge regression and single features that predict a label.
        head_labels: Whether to use the predictions for other, mostly frequent, labels.
        names: Whether to match rows with the labels' text, if there is any. False also turns off
            the next six.
        descriptions: Whether to match the labels' descriptions and synonyms too.
        letters: Whether to use character n-grams, which match compounds and inflected forms.
        related: Whether to compare a label's name with the names of the neighbours' labels.
        titles: Whether training rows whose first 12 words are similar get a vote.
        dual_encoder: Whether to train dual encoders of the rows' and the labels' text.
        classifiers: How many of the most frequent labels get a linear classifier on the text.
        encoder: The name or folder of a pretrained sentence-transformers model to use as well.
        query_prompt, document_prompt: The encoder's prompts for rows and labels, if not its own.
    """

    neighbours: int = setting(128, at_least=1, at_most=4096)
    shortlist: int = setting(32, at_least=1, at_most=4096)
    reach: int | None = setting(1024, at_least=1, at_most=2**31, optional=True)
    pooled_rows: int = setting(24_000, at_least=1)
    networks: int = setting(3, at_least=1, at_most=MOST_REPEATS)
    reweight: bool = setting(True)
    geometry: bool = setting(True)
    linear: bool = setting(True)
    head_labels: bool = setting(True)
    names: bool = setting(True)
    descriptions: bool = setting(True)
    letters: bool = setting(True)
    related: bool = setting(True)
    titles: bool = setting(True)
    dual_encoder: bool = setting(True)
    classifiers: int = setting(1024, at_least=0)
    encoder: str | None = encoder_setting()
    query_prompt: str | None = prompt_setting()
    document_prompt: str | None = prompt_setting()

    name = "pooled"
    title = "Pooled"
    uses_blas = False
    reasons_add_up = False
    names_rows = True
    search_space = {"reweight": (True, False)}

    def gives_probabilities(self) -> bool:
        return True

    def wants_label_text(self) -> bool:
        return self.names or bool(self.encoder)

    def encoder_name(self) -> str | None:
        return self.encoder

    def stages(self) -> list[Stage]:
        """Index the rows, sample pairs of a row and a candidate, and train the re-ranker on them.

        The seed and the groups in `_GROUPS` matter only to the last stage, so runs that differ in
        those share the first two, which take most of the time.
        """
        index = {key: getattr(self, key) for key in ("reweight", "names")}
        if self.names:
            index |= {x: getattr(self, x) for x in ("dual_encoder", "classifiers", "pooled_rows")}
        index["encoder"] = self.encoder and asked_encoder(self)
        pairs = {x: getattr(self, x) for x in ("neighbours", "shortlist", "reach", "pooled_rows")}
        costs = self._costs
        return [
            Stage("index", self._index_tasks, costs.index, index, self._check_index),
            Stage("pairs", self._pair_tasks, costs.pairs, index | pairs),
            Stage("combiner", self._reranker_tasks, costs.reranker, check=self._check_reranker),
        ]

    def _index_tasks(self, train: Rows) -> list[Task]:
        text = self._text_components()
        text_tasks = text.tasks(shuffled(train)) if self.reads_text else []
        return index_tasks(train, self.reweight, not text.replaces_regressions) + text_tasks

    def _pair_tasks(self, train: Rows) -> list[Task]:
        retrieval, n_rows = self._retrieval(len(self.counts)), min(self.pooled_rows, len(train))
        sampler = PairSampler(retrieval, shuffled(train).texts if self.reads_text else None, n_rows)
        return [partial(sampler.sample, block) for block in retrieval.row_blocks(n_rows)]

    def _reranker_tasks(self, train: Rows) -> list[Task]:
        pairs, hidden = list(self.parts_["pairs"]), [x for x in _GROUPS if not getattr(self, x)]
        return ensemble_tasks(pairs, hidden, self.networks, self.random_state, len(train))

    def _check_index(self, parts: Sequence[Part]) -> None:
        n_rows = check_index(parts[:N_INDEX_PARTS], self.counts, self.width)
        self._text_components().check(parts[N_INDEX_PARTS:], n_rows)

    def _check_reranker(self, parts: Sequence[Part]) -> None:
        check_ensembles(parts, self.networks, self.reads_text)

    def _text_components(self) -> TextComponents:
        matches_words, fitting = self.reads_text and self.names, None
        if matches_words and (self.dual_encoder or self.classifiers):
            fitting = CrossFitting(self, self.dual_encoder, self.classifiers, self.pooled_rows)
        return TextComponents(self, matches_words, fitting)

    def _retrieval(self, n_labels: int) -> Retrieval:
        parts, text = self.parts_["index"], None
        index = Index(parts, n_labels if self.reads_text else 0)
        if self.reads_text:
            text = TextIndex(self._text_components(), parts[N_INDEX_PARTS:], index)
        reach = self.reach if index.n_rows > _FEW_ROWS else None
        return Retrieval(index, text, self.neighbours, self.shortlist, reach)

    def prepare(self) -> Retrieval:
        return self._retrieval(self.columns_.n_labels)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        scorer = self.cached("scorer", self._scorer)
        return scorer.score_blocks(test.X, test.texts, labels, self.threads)

    def _scorer(self) -> Scorer:
        return Scorer(self.prepared, self.parts_["combiner"], self.columns_.unseen)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        index, text = self.prepared.index, self.prepared.text
        return explain(index, text.words.names if text and text.words else None, test, pairs)

    def ranking_cost(self, size: Size) -> Cost:
        return self._costs.ranking(size)

    @property
    def _costs(self) -> Costs:
        models = self.names * self.dual_encoder, self.names * self.classifiers
        return Costs(self.pooled_rows, self.networks, self.names + bool(self.encoder), *models)
