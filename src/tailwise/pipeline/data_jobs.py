"""Plan the jobs that prepare a split of a data set, and those whose results all methods share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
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
#: Stands in for an unknown size when the user sets `shards`, so that a stage gets that many.
_LARGE = Size(10**6, 10**6, 10**6, 10**8, 5 * 10**6, 10**5, 10**6, 10**9)


@dataclass(frozen=True)
class Split:
    """One split of a data set. Each of its jobs is planned when it is first asked for."""

    spec: DataSpec
    #: The graph of the whole data set, without the wildcard `split`.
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
        """How many shards a stage of this cost gets, by the config key `shards`."""
        config, is_listed = self.spec.setup.config, sizes.listed_size(self.spec) is not None
        if isinstance(config["shards"], int):
            return min(config["shards"], cost(self.size if is_listed else _LARGE).tasks) or 1
        count = resources.count_shards(cost(self.size), config["shard_seconds"])
        return count if is_listed else min(count, _MOST_GUESSED_SHARDS)

    @cached_property
    def data(self) -> Job:
        """The job that writes the split's prepared data."""
        spec, add = self.spec, self.graph.add
        if self.row_share:
            code, share = ["splitting:sample_rows"], {"share": self.row_share}
            return add("sample_rows", code, share, upstream=[self.default.data])
        needs = resources.preparing_needs(sizes.file_bytes(spec.own_files()), self.size)
        prepare = partial(add, "prepare", needs=lambda _: needs)
        if spec.own:
            return prepare(["preparing:prepare_own"], {"own": spec.own}, files=spec.own_files())
        if spec.name not in catalogue.CATALOGUE:
            return prepare(["preparing:prepare_generated"], {"shape": spec.generated})
        settings: Config = {"dataset": spec.name, "split": self.name, "label_text": spec.label_text}
        settings["options"] = spec.label_text_options
        files = list(map(str, files_read([], settings)))
        return prepare(
            ["preparing:prepare_listed"],
            settings | {"sources": spec.sources},
            upstream=[self._download],
            files=files,
            identity=[settings, *map(checksum, files)],
        )

    @property
    def _download(self) -> Job:
        """The job that fetches a catalogue data set's files.

        Its digest covers the pinned checksums and not the addresses, so another mirror reruns
        nothing.
        """
        name, group = self.spec.name, catalogue.group_of(self.name)
        entry = catalogue.CATALOGUE[name]
        present = catalogue.in_mirror(name, self.spec.sources["mirror"])
        pinned = {file for file, source in entry.files.items() if source.sha256 or source.git_blob}
        unpinned = {x.name: checksum(x) for x in present if x.name not in pinned}
        settings = {"dataset": name, "group": group, "sources": self.spec.sources}
        return self.whole.within(files=group).add(
            "download",
            ["downloading:download"],
            settings,
            needs=lambda _: Needs(),
            identity=[str(asdict(entry)), unpinned],
        )

    @cached_property
    def tail(self) -> Job:
        """The job that decides the share of tail labels, which all splits have in common."""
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
            "upstream": [self.data, self.default.data] if shared else [self.data],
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
