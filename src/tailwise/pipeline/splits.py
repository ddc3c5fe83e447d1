"""The jobs from a data set's name or files to the rows of a split, and what later jobs share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tailwise.base.stages import Cost, Size
from tailwise.data import catalogue
from tailwise.data.sources import files_read
from tailwise.pipeline import Config, resources, sizes
from tailwise.pipeline.graph import Graph, Job
from tailwise.pipeline.job import Needs
from tailwise.pipeline.manifests import checksum
from tailwise.pipeline.propensity_settings import propensity_files
from tailwise.pipeline.study import DataSpec
from tailwise.text.encoder import Encoder
from tailwise.text.pretrained import files_of

#: A guessed size may be far too large, so it leads to no more shards than this unless asked to.
_MOST_GUESSED_SHARDS = 16
#: It stands for a size that is not known, where a stage must not be denied the shards it asks for.
_LARGE = Size(10**6, 10**6, 10**6, 10**8, 5 * 10**6, 10**5, 10**6, 10**9)


@dataclass(frozen=True)
class Split:
    """One split of a data set. Each of its jobs is planned when it is first asked for."""

    spec: DataSpec
    #: The data set's.
    whole: Graph
    name: str = "default"
    #: The share of the default split's training rows that it keeps, if it is a sample of them.
    row_share: float | None = None

    @cached_property
    def graph(self) -> Graph:
        return self.whole.within(split=self.name)

    @cached_property
    def default(self) -> Split:
        return self if self.name == "default" else Split(self.spec, self.whole)

    @cached_property
    def size(self) -> Size:
        return sizes.listed_size(self.spec) or sizes.guessed_size(self.spec)

    def count_shards(self, cost: Callable[[Size], Cost]) -> int:
        config, is_listed = self.spec.setup.config, sizes.listed_size(self.spec) is not None
        if isinstance(config["shards"], int):
            return min(config["shards"], cost(self.size if is_listed else _LARGE).tasks) or 1
        count = resources.count_shards(cost(self.size), config["shard_seconds"])
        return count if is_listed else min(count, _MOST_GUESSED_SHARDS)

    @cached_property
    def data(self) -> Job:
        spec, add = self.spec, self.graph.add
        if self.row_share:
            more: Config = {"upstream": [self.default.data]}
            return add("sample_rows", ["splitting:sample_rows"], {"share": self.row_share}, **more)
        settings: Config
        if spec.own:
            function, settings, more = "prepare_own", {"own": spec.own}, {"files": spec.own_files()}
        elif spec.name in catalogue.CATALOGUE:
            settings = {"dataset": spec.name, "split": self.name, "label_text": spec.label_text}
            settings["options"] = spec.label_text_options
            more = {"upstream": [self._download], "files": list(map(str, files_read([], settings)))}
            function, more["identity"] = (
                "prepare_listed",
                [dict(settings), *map(checksum, more["files"])],
            )
            settings["sources"] = spec.sources
        else:
            function, settings, more = "prepare_generated", {"shape": spec.generated}, {}
        needs = resources.preparing_needs(sizes.file_bytes(spec.own_files()), self.size)
        return add("prepare", [f"preparing:{function}"], settings, needs=lambda _: needs, **more)

    @property
    def _download(self) -> Job:
        """What is pinned decides the content, wherever the files lie and however they came."""
        name, group = self.spec.name, catalogue.group_of(self.name)
        entry, present = (
            catalogue.CATALOGUE[name],
            catalogue.in_mirror(name, self.spec.sources["mirror"]),
        )
        pinned = {file for file, source in entry.files.items() if source.sha256 or source.git_blob}
        identity = [
            str(asdict(entry)),
            {x.name: checksum(x) for x in present if x.name not in pinned},
        ]
        settings = {"dataset": name, "group": group, "sources": self.spec.sources}
        return self.whole.within(files=group).add(
            "download",
            ["downloading:download"],
            settings,
            needs=lambda _: Needs(),
            identity=identity,
        )

    @cached_property
    def tail(self) -> Job:
        """Every split has the share of tail labels that the default one has."""
        spec = self.spec
        settings = {"fraction": spec.tail_fraction, "at_most": spec.tail_at_most}
        settings["by_count"] = bool(spec.own)
        return self.whole.add(
            "split_head_tail", ["splitting:split_head_tail"], settings, upstream=[self.default.data]
        )

    @cached_property
    def propensities(self) -> Job:
        setting, code = self.spec.propensities, ["propensities:fit_propensities"]
        settings, files = {"dataset": self.spec.name, "setting": setting}, propensity_files(setting)
        return self.graph.add("fit_propensities", code, settings, upstream=[self.data], files=files)

    @cached_property
    def audit(self) -> Job:
        settings = {"dataset": self.spec.name, "features": self.spec.features}
        code, upstream = ["splitting:audit_data"], [self.data, self.tail]
        return self.graph.add("audit_data", code, settings, upstream=upstream)

    def vectors(self, encoder: Encoder) -> list[Job]:
        """The jobs that encode its texts. A further split shares the default one's vectors."""
        shared = [] if self.default is self else self.default.vectors(encoder)
        if self.row_share:
            return shared
        count = 1 if shared else self.count_shards(resources.encoding_cost)
        graph = self.graph.named("encoder", Path(encoder.name).name, str(encoder))
        more: dict[str, Any] = {
            "upstream": [self.data, *[self.default.data] * bool(shared)],
            "files": list(map(str, files_of(encoder.name))),
            "needs": lambda size: replace(
                self.shard_needs(size, resources.encoding_cost(size), count), estimated=False
            ),
        }
        parts = ({"shard": shard, "shards": count} for shard in range(count))
        code = ["encoding:encode_texts"]
        return shared + [
            graph.within(**x).add("encode_texts", code, x | {"encoder": encoder}, **more)
            for x in parts
        ]

    def shard_needs(self, size: Size, cost: Cost, shards: int) -> Needs:
        return resources.shard_needs(size, cost, shards, self.spec.setup.config["threads"])
