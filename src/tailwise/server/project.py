"""Present a model as a project of Annif's API: its description and its suggestions."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.explanations import Explanation, Reason, can_explain
from tailwise.base.reasons import NEIGHBOUR
from tailwise.base.suggestions import Request, Suggestion, has_probabilities
from tailwise.data.interpret.cells import label_key
from tailwise.errors import TailwiseError
from tailwise.server.queries import Options, Query

#: As in Annif, a larger `limit` is cut to this, unless the server's --k is larger still.
MAX_LABELS = 100
#: BCP 47's tag for an undetermined language.
_UNDETERMINED = "und"
Json = dict[str, Any]


@dataclass(frozen=True)
class Project:
    id: str
    model: Estimator
    modified: datetime
    defaults: Request
    #: Whether reasons may name training rows.
    names_rows: bool = False

    @property
    def language(self) -> str:
        return self.model.schema_.label_language or _UNDETERMINED

    def description(self) -> Json:
        size = self.model.columns_.n_labels
        vocab = {"vocab_id": self.id, "languages": [self.language], "size": size, "loaded": True}
        return {
            "project_id": self.id,
            "name": self.id,
            "language": self.language,
            "backend": {"backend_id": self.model.name},
            "vocab": vocab,
            "vocab_language": self.language,
            "is_trained": True,
            "modification_time": self.modified.isoformat(),
            "metadata_fields": [],
            "gives_probabilities": has_probabilities(self.model),
            "gives_reasons": can_explain(type(self.model)),
        }

    def suggest(self, query: Query) -> list[list[Json]]:
        """The results for each document."""
        texts = [document.text for document in query.documents]
        found = self.model.suggest(texts, *self._request(query.options))
        return [list(map(_result, each[: query.options.limit])) for each in found]

    def explain(self, query: Query) -> list[Json]:
        """The results for the one document, with their reasons."""
        (document,), options = query
        request = self._request(options)._asdict()
        found = self.model.explain(document.text, **request, reasons=options.reasons)
        return [
            _result(each) | {"total": each.total, "reasons": self._reasons(each)}
            for each in found[: options.limit]
        ]

    def _request(self, options: Options) -> Request:
        """Combine a request's options with the defaults. `k` is at least 1 even if `limit` is 0."""
        if self.language != _UNDETERMINED and options.language not in ("", self.language):
            raise TailwiseError(f"language: The labels have names in {self.language!r} only.")
        k, labels, threshold, rule = self.defaults
        return Request(
            min(options.limit or k, max(k, MAX_LABELS)),
            options.labels or labels,
            threshold if options.threshold is None else options.threshold,
            None if options.rule == "none" else options.rule or rule,
        )

    def _reasons(self, found: Explanation) -> list[Json]:
        reasons = found.reasons
        if not self.names_rows and any(each.kind == NEIGHBOUR for each in reasons):
            reasons = [each for each in reasons if each.kind not in (NEIGHBOUR, "rest")]
            if found.total is not None:
                rest = found.total - sum(each.value for each in reasons)
                reasons.append(Reason("rest", "training rows", rest))
        return [each._asdict() for each in reasons]


def _result(found: Suggestion | Explanation) -> Json:
    uri = label_key(found.label)
    return {"uri": uri, "label": found.name or uri, "notation": None, "score": found.score}
