"""Plan the jobs of one fit: its search, the shards of its stages, their merge and its ranking.

A fit is named after the first trial that needs it. A search or a stage that several fits share lies
in the folder of the first.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from tailwise.base.estimator import Estimator
from tailwise.base.label_text import asked_encoder
from tailwise.base.narrowing import narrowed
from tailwise.base.stages import Size, Stage
from tailwise.experiments.contract import Trial
from tailwise.pipeline import Config, resources
from tailwise.pipeline.data_jobs import Split
from tailwise.pipeline.digest import short_digest
from tailwise.pipeline.fits import Fit, stages_of
from tailwise.pipeline.graph import Graph, Job
from tailwise.pipeline.job import Needs

#: A local search cannot foresee more of its trials than about this many.
_MOST_TRIALS_AT_ONCE = 4


class FitPlanner:
    """Plans the fits of one method on one split."""

    def __init__(self, split: Split, method: str) -> None:
        self._split, self._graph = split, split.graph.within(method=method)
        self._config = split.spec.setup.config
        self._shared: dict[str, list[Job]] = {}

    def ranking(self, fit: Fit) -> Job:
        """Plan a fit, and return the job that ranks the test rows within each of its label sets."""
        split, config, (first, seed) = self._split, self._config, fit.trials[0]
        name = _name(first, fit)
        seeded = fit.estimator and fit.estimator.seeded
        graph = self._graph.named("fit", f"{name}-seed{seed}" if seeded else name, fit.identity)
        search = self.search(first, fit)
        sets = {
            (x, trial.tail_fraction, trial.head_sample)
            for trial, _ in fit.trials
            for x in trial.label_sets
        }
        settings = {"label_sets": sorted(sets, key=str), "depth": config["depth"]}
        upstream = [split.data, split.tail, *search]

        def needs(size: Size) -> Needs:
            cells = len(sets) * min(config["depth"], size.labels)
            found = resources.ranking_needs(size, fit.ranking_cost(size), cells, config["threads"])
            threads = found.threads if fit.estimator else None
            return replace(found, threads=threads, estimated=fit.rule == "rank")

        if not isinstance(fit.estimator, Estimator):
            more = {"files": fit.files, "needs": needs, "runs_plugin": bool(fit.estimator)}
            code = [f"plugins:{fit.rule}"]
            return graph.add(fit.rule, code, settings | fit.settings, upstream=upstream, **more)
        shards = self._shards(graph, fit, fit.estimator, search)
        merged = graph.add(
            "merge",
            ["merging:merge"],
            {"tail_fraction": first.tail_fraction},
            upstream=[split.tail, *shards],
            needs=lambda _: Needs(),
        )
        upstream += [*self.vectors(fit), *shards, merged]
        return graph.add(
            "rank", _code("fitting:rank", fit), settings, upstream=upstream, needs=needs
        )

    def vectors(self, fit: Fit) -> list[Job]:
        """The jobs that encode the texts, if the method uses a pretrained encoder."""
        if isinstance(fit.estimator, Estimator) and fit.estimator.encoder_name():
            return self._split.vectors(asked_encoder(fit.estimator))
        return []

    def search(self, trial: Trial, fit: Fit) -> list[Job]:
        """The job that chooses the fit's settings, in a list that is empty if it has no search.

        If the search is costly, rounds of parallel jobs first run the trials that it will probably
        ask for.
        """
        if not (search := fit.search):
            return []
        split, name, identity = self._split, _name(trial, fit), short_digest(search.settings)
        graph, is_plugin = self._graph.named("search", name, identity), fit.rule == "run_plugin"
        width = split.count_shards(search.cost)
        width = width if search.is_grid else min(width, _MOST_TRIALS_AT_ONCE)
        rounds = 1 if search.is_grid else math.ceil(search.cost(split.size).tasks / width) + 1
        rounds = rounds if width > 1 else 0

        def needs(shards: int, size: Size) -> Needs:
            """Any round may have to run every trial, though each trial runs in only one."""
            cost = search.cost(size)
            found = split.shard_needs(
                size, replace(cost, seconds=cost.seconds / shards, tasks=1), 1
            )
            return replace(found, estimated=not is_plugin, likely_share=1 / (rounds + 1))

        def add(graph: Graph, rule: str, shards: int, part: Config) -> Job:
            return graph.add(
                rule,
                _code(f"searching:{rule}", fit),
                search.settings | part,
                upstream=[split.data, split.tail, *self.vectors(fit), *earlier],
                files=fit.files,
                needs=partial(needs, shards),
                runs_plugin=is_plugin,
            )

        earlier: list[Job] = []
        for number in range(rounds):
            parts = [{"shard": shard, "shards": width} for shard in range(width)]
            earlier += [
                add(graph.within(round=number, **x), "try_settings", width, x) for x in parts
            ]
        return [add(graph, "search_settings", 1, {})]

    def _shards(self, graph: Graph, fit: Fit, method: Estimator, search: list[Job]) -> list[Job]:
        """The jobs of every stage. Fits that agree on what a stage depends on share its jobs."""
        split, vectors, jobs = self._split, self.vectors(fit), list[Job]()
        own_tail = [split.tail] if fit.settings.get("tail_fraction", 0) is None else []
        for stage, digest in stages_of(method):
            waits = bool(fit.search and stage.name not in fit.search.fixed_stages)
            searched = fit.search.settings if fit.search and waits else None
            key = short_digest([digest, searched, [job.wildcards for job in vectors]])
            if key not in self._shared:
                upstream = [split.data, *own_tail, *vectors, *(search if waits else []), *jobs]
                self._shared[key] = self._stage(graph, fit, stage, key, upstream)
            jobs += self._shared[key]
        return jobs

    def _stage(
        self, graph: Graph, fit: Fit, stage: Stage, key: str, upstream: list[Job]
    ) -> list[Job]:
        """The shards of one stage. `key` is a digest of all that their results depend on."""
        count = self._split.count_shards(lambda size: stage.cost(narrowed(size)))
        parts: list[Config] = [
            {"stage": stage.name, "shard": x, "shards": count} for x in range(count)
        ]
        return [
            graph.within(**part).add(
                "fit_shard",
                _code("fitting:fit_shard", fit),
                part | {"method": graph.wildcards["method"], "settings": fit.settings},
                upstream=upstream,
                needs=lambda size: self._split.shard_needs(size, stage.cost(narrowed(size)), count),
                identity=key,
            )
            for part in parts
        ]


def _name(trial: Trial, fit: Fit) -> str:
    name = f"{trial.variant}-{trial.label_sets[0]}" if trial.search else trial.variant
    return f"{name}-{fraction}" if (fraction := fit.settings.get("tail_fraction")) else name


def _code(function: str, fit: Fit) -> list[str]:
    """The code of a job: its function, and the module of a built-in method.

    The function finds the method by its name, so its imports do not lead there. What a plugin
    imports is traced as it runs.
    """
    is_built_in = isinstance(fit.estimator, Estimator)
    return [function, type(fit.estimator).__module__] if is_built_in else [function]
