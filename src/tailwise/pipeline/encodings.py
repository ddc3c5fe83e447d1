"""The jobs that encode a split's texts, once for all the fits that ask for an encoder."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from tailwise.base.stages import Cost, Size
from tailwise.pipeline import Config, resources
from tailwise.pipeline.job import Job
from tailwise.pipeline.ledger import Ledger
from tailwise.text.encoder import Encoder
from tailwise.text.pretrained import files_of

#: A vector is found by its text, so only the texts, the encoder and this code decide it.
_DECIDING_CODE = ["tailwise.text.encoder"]
#: These fit a model of MiniLM's size in time, and one of BERT's in memory.
_TOKENS_PER_SECOND = 2500
_MODEL_MB = 2000
_MB_PER_TEXT = 0.02
#: Loading the model costs as much as encoding some hundred texts.
_LOADING_SECONDS = 10
_FEWEST_TEXTS = 100
#: A further split of the default's size may still hold other rows.
_LEAST_NEW_SHARE = 0.1


@dataclass(frozen=True)
class Encodings:
    """The texts of one prepared split, given the `status` that `prepare` wrote."""

    ledger: Ledger
    config: Config
    dataset: str
    split: str
    data: str
    status: Config
    #: For a further split, the default one, whose vectors it shares.
    default: Encodings | None = None

    def jobs(self, encoder: Encoder) -> list[Job]:
        """The jobs whose files together hold the vector of every text."""
        texts = self.status.get("texts")
        if not texts:  # Its fit will say what the data lacks.
            return []
        if not self.default:
            return self._shards(encoder, [], 1.0)
        shared, known = self.default.jobs(encoder), self.default.status["texts"]
        if known["sha256"] == texts["sha256"]:
            return shared
        new = max(1 - known["tokens"] / texts["tokens"], _LEAST_NEW_SHARE)
        return shared + self._shards(encoder, [self.default], new)

    def _shards(self, encoder: Encoder, covered: list[Encodings], share: float) -> list[Job]:
        config, texts = self.config, self.status["texts"]
        seconds = share * texts["tokens"] / _TOKENS_PER_SECOND
        cost = Cost(seconds, tasks=math.ceil(share * texts["count"] / _FEWEST_TEXTS))
        count = resources.count_shards(cost, config["shards"], config["shard_seconds"])
        megabytes = _MODEL_MB + _MB_PER_TEXT * share * texts["count"] / count
        one = Cost(seconds / count + _LOADING_SECONDS, megabytes)
        needs = resources.shard_needs(Size(**self.status["size"]), one, 1, config["threads"])
        needs = replace(needs, estimated=False)  # The model's size is not known.

        files = {"files": list(map(str, files_of(encoder.name)))}
        digests = [each.status["texts"]["sha256"] for each in (self, *covered)]
        key = self.ledger.key([self.dataset, self.split, encoder], digests, _DECIDING_CODE, files)
        place = {"dataset": self.dataset, "split": self.split, "key": key}
        code = ["jobs.encoding:encode_texts"]
        inputs = files | {"data": self.data, "covered": [each.data for each in covered]}
        parts = [{"shard": shard, "shards": count} for shard in range(count)]
        return [
            self.ledger.add(
                "encode_texts", place | x, code, inputs, x | {"encoder": encoder}, needs
            )
            for x in parts
        ]
