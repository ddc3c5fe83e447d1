"""The estimator: its settings, its three stages, and scoring."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.label_text import asked_encoder, encoder_setting, prompt_setting
from tailwise.base.reasons import NAME, NEIGHBOUR, WORD, Pairs, Terms
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.methods.pooled.combiner import check_combiners, combiner_tasks
from tailwise.methods.pooled.costs import Costs
from tailwise.methods.pooled.cross_fitting import label_blocks
from tailwise.methods.pooled.examples import Sampler
from tailwise.methods.pooled.extractor import Search, row_blocks
from tailwise.methods.pooled.index import PLAIN_PARTS, Index, check_index, index_tasks, shuffled
from tailwise.methods.pooled.reasons import evidence_for
from tailwise.methods.pooled.scorer import Scorer
from tailwise.methods.pooled.text_index import TextIndex, check_text, text_tasks
from tailwise.ranking import Block
from tailwise.text.rows import RAW

#: The groups of features that a setting of the same name can hide from the combiner.
_GROUPS = ("geometry", "linear", "head_labels", "descriptions", "letters", "related", "titles")
#: With no more training rows than this, a search is quick enough without a budget.
_FEW_ROWS = 16_384


class Pooled(Estimator):
    """One model for all labels, which turns evidence on a row and a label into a probability.

    A label with two positives cannot learn how far to trust its centroid, its nearest positive or
    the head labels that it occurs with. All labels together can, from training rows that are each
    scored as if they were new.

    Args:
        neighbours: The number of nearest training rows that vote on a row's labels.
        shortlist: How many labels of each band of counts (1, 2 to 3, 4 to 7, ...) get a full look.
        reach: The most steps of a search for each feature of a row, or None for no limit.
        pooled_rows: The most training rows that the combiner learns from.
        networks: The number of combiners, whose logits are averaged.
        reweight: Whether to compare rows by square roots of their features times idf.
        geometry: Whether to use centroids, nearest positives and the neighbours' votes.
        linear: Whether to use ridge regression and single features that point to a label.
        head_labels: Whether to use the predictions for other, mostly frequent, labels.
        names: Whether to match rows with the labels' names, if `label_text` gives any.
        descriptions: With names, whether to match the labels' descriptions too.
        letters: With names, whether to match parts of words, as in compounds and other forms.
        related: With names, whether to compare a name with those of the neighbours' labels.
        titles: With names, whether training rows with similar first words get a vote.
        dual_encoder: With names, whether to train dual encoders of the rows' and labels' text.
        classifiers: With names, how many of the most frequent labels get a classifier on the text.
        encoder: The name or folder of a sentence-transformers model that reads rows and names.
        query_prompt, document_prompt: What goes before rows and labels, if not the encoder's own.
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
        index = {key: getattr(self, key) for key in ("reweight", "names")}
        if self.names:
            index |= {x: getattr(self, x) for x in ("dual_encoder", "classifiers", "pooled_rows")}
        index["encoder"] = self.encoder and asked_encoder(self)
        pairs = {x: getattr(self, x) for x in ("neighbours", "shortlist", "reach", "pooled_rows")}
        costs = self._costs
        return [
            Stage("index", self._index_tasks, costs.index, index, self._check_index),
            Stage("pairs", self._pair_tasks, costs.pairs, index | pairs),
            Stage("combiner", self._combiner_tasks, costs.combiner, check=self._check_combiners),
        ]

    @property
    def cross_fits(self) -> bool:
        """Whether this model has models of its own that are trained on the text."""
        return self.reads_text and self.names and bool(self.dual_encoder or self.classifiers)

    @property
    def replaces_regressions(self) -> bool:
        """Where the features are the words of a text, classifiers on that text leave the ridge
        regressions, and what rests on them, nothing to add."""
        is_same_text = self.schema_.text and self.columns_.row_text == RAW
        return self.cross_fits and is_same_text and bool(label_blocks(self))

    def _index_tasks(self, train: Rows) -> list[Task]:
        of_text = text_tasks(self, shuffled(train)) if self.reads_text else []
        return index_tasks(train, self.reweight, not self.replaces_regressions) + of_text

    def _pair_tasks(self, train: Rows) -> list[Task]:
        (index, text), total = self._indexes(len(self.counts)), min(self.pooled_rows, len(train))
        texts = shuffled(train).texts if text else None
        sampler = Sampler(index, text, self._search(index), texts, total)
        return [partial(sampler.examples, block) for block in row_blocks(total, index)]

    def _combiner_tasks(self, train: Rows) -> list[Task]:
        pairs, hidden = list(self.parts_["pairs"]), [x for x in _GROUPS if not getattr(self, x)]
        return combiner_tasks(pairs, hidden, self.networks, self.random_state, len(train))

    def _check_index(self, parts: Sequence[Part]) -> None:
        plain, of_text = parts[:PLAIN_PARTS], parts[PLAIN_PARTS:]
        check_index(plain, self.counts, self.width)
        check_text(self, of_text, plain[0]["X"].shape[0])

    def _check_combiners(self, parts: Sequence[Part]) -> None:
        check_combiners(parts, self.networks, self.reads_text)

    def _indexes(self, n_labels: int) -> tuple[Index, TextIndex | None]:
        index = Index(self.parts_["index"], n_labels if self.reads_text else 0)
        return index, TextIndex(self, index) if self.reads_text else None

    def _search(self, index: Index) -> Search:
        reach = self.reach if len(index.train) > _FEW_ROWS else None
        return Search(self.neighbours, self.shortlist, reach)

    def prepare(self) -> tuple[Index, TextIndex | None]:
        return self._indexes(self.columns_.n_labels)

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        scorer = self.cached("scorer", self._scorer)
        return scorer.score_blocks(test.X, test.texts, labels, self.threads)

    def _scorer(self) -> Scorer:
        (index, text), parts = self.prepared, self.parts_["combiner"]
        return Scorer(index, text, self._search(index), parts, self.columns_.unseen)

    def reasons(self, test: Batch, pairs: Pairs) -> list[Terms]:
        index, text = self.prepared
        by_kind = zip(*evidence_for(index, text, test, pairs), strict=True)
        return list(map(Terms.of_each_pair, (NAME, WORD, NEIGHBOUR), by_kind))

    def ranking_cost(self, size: Size) -> Cost:
        return self._costs.ranking(size)

    @property
    def _costs(self) -> Costs:
        models = self.names * self.dual_encoder, self.names * self.classifiers
        return Costs(self.pooled_rows, self.networks, self.names + bool(self.encoder), *models)
