"""What `gather` is given: the results that count, and why any are missing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from tailwise.data import catalogue
from tailwise.pipeline import Config
from tailwise.pipeline.job import FAILURES, Job, failures_in
from tailwise.pipeline.ledger import Ledger
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.study import DataSpec, Study
from tailwise.pipeline.text_needs import left_out
from tailwise.report.results import NOT_ASKED_FOR
from tailwise.utils.secrets import masked


def gathering(
    study: Study, plans: Mapping[str, Sequence[Plan | None]], ledger: Ledger
) -> tuple[Config, Config]:
    """The inputs and settings of `gather`, from the plans of each data set's splits."""
    jobs = list(ledger.jobs.values())
    ran = {
        name: [plan for plan in (default, *further) if plan]
        for name, (default, *further) in plans.items()
        if default and default.has_results
    }
    counted = [plan for of_dataset in ran.values() for plan in of_dataset]
    evaluations = [job for plan in counted for job in plan.evaluations]
    measurements = [job for plan in counted for job in (*plan.evaluations, *plan.measurements)]
    rankings = [each for plan in counted for each in plan.rankings]
    searches = [job for plan in counted for job in plan.searches]
    inputs = {
        "lines": [job.outputs["lines"] for job in measurements],
        "audits": [job.outputs["findings"] for plan in counted for job in plan.audits],
        "usage": [job.outputs["usage"] for job, _ in rankings],
        "searches": [job.outputs["usage"] for job in searches],
        "row_hits": [job.outputs["hits"] for job in evaluations],
        "by_label": [job.outputs["by_label"] for job in evaluations],
    }
    described = []
    for name, spec in study.datasets.items():
        whole = all(plan and not plan.incomplete for plan in plans[name])
        plan = ran[name][0] if name in ran else None
        private = bool(spec.own) and not study.config["show"]["texts"]
        reason = "" if whole else _reason(ledger.folder / FAILURES / name, bool(plan), private)
        described.append(_dataset_line(spec, plan, reason))
    described += [_dataset_line(spec, None, _why_left_out(spec)) for spec in study.left_out]
    origin = {
        "config": {key: value for key, value in masked(study.config).items() if key != "mirror"},
        "data": {name: _files(name, ran[name], jobs) for name in ran},
        "seeds": study.config["seeds"],
        "code": dict(sorted({" ".join(x.code.roots): x.code.digest for x in jobs}.items())),
    }
    settings = {
        "fits": [[job.wildcards | line for line in lines] for job, lines in rankings],
        "splits": [(job.wildcards["dataset"], job.wildcards["split"]) for job in evaluations],
        "searched": [job.wildcards | {"labels": job.settings["labels"]} for job in searches],
        "described": described,
        "origin": origin,
    }
    return inputs, settings


def _dataset_line(spec: DataSpec, plan: Plan | None, reason: str) -> Config:
    return {
        "dataset": spec.name,
        "title": spec.title,
        "kind": spec.kind,
        "synthetic": spec.synthetic,
        "features": plan.features if plan else "",
        "tail_fraction": plan.tail_fraction if plan else spec.tail_fraction,
        "status": "ok" if plan else "not run",
        "reason": reason,
        "credit": spec.credit,
        "left_out": left_out(plan.unfit) if plan else "",
    }


def _reason(failures: Path, has_results: bool, private: bool) -> str:
    notes = (note["summary" if private else "cause"] for note in failures_in(failures))
    reason = " ".join(sorted(set(notes))) or "Its jobs have not all finished."
    return f"Some results are missing. {reason}" if has_results else reason


def _why_left_out(spec: DataSpec) -> str:
    if not spec.own and catalogue.CATALOGUE[spec.name].user_supplied:
        return f"It is never downloaded. {catalogue.how_to_supply(spec.name, None)}"
    return NOT_ASKED_FOR


def _files(dataset: str, plans: Sequence[Plan], jobs: Sequence[Job]) -> Config:
    """The checksum and origin of each file behind a data set's results."""
    fetched = {name: known for plan in plans for name, known in plan.status["files"].items()}
    own = {
        path: {"sha256": checksum, "origin": "own file"}
        for job in jobs
        if job.wildcards.get("dataset") == dataset
        for path, checksum in job.user_files.items()
        if not (fetched and job.rule in ("download", "prepare"))
        or path == job.settings.get("label_text")
    }
    return fetched | dict(sorted(own.items()))
